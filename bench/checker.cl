// Ten kinds of kernel with one bug each, for checker.py. A bug strikes few work-items, so that the
// time is that of checking and not of reporting.

#define ID (int)get_global_id(0)
#define LID (int)get_local_id(0)
#define FIRST (get_group_id(0) == 0)

kernel void stencil(global const int *in, global int *out, int n) {
    out[ID] = in[max(ID - 1, 0)] + 2 * in[ID] + in[ID + 1];
}

kernel void reduction(global const int *in, global int *out, int n) {
    local int sums[64];
    sums[LID] = in[ID];
    for (int step = 32; step > 0; step /= 2) {
        if (step > 1 || !FIRST) barrier(CLK_LOCAL_MEM_FENCE);
        if (LID < step) sums[LID] += sums[LID + step];
    }
    if (LID == 0) out[get_group_id(0)] = sums[0];
}

kernel void histogram(global const int *in, global int *out, int n) {
    local int bins[64];
    bins[LID] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[in[ID] % 64]);
    if (!FIRST) barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[LID], bins[LID]);
}

kernel void scan(global const int *in, global int *out, int n) {
    local int sums[64];
    int sum = in[ID];
    for (int step = 1; step < 64; step *= 2) {
        sums[LID] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LID >= step) sum += sums[LID - step];
        if (!FIRST) barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[ID] = sum;
}

kernel void tiled_product(global const int *in, global int *out, int n) {
    local int tile[64];
    if (LID < 63 || !FIRST) tile[LID] = in[ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int k = 0; k < 16; k++) sum += tile[LID / 16 * 16 + k] * in[k * 64 + LID];
    out[ID] = sum;
}

kernel void scatter(global const int *in, global int *out, int n) {
    out[ID == 100 ? 0 : ID * 7 % n] = in[ID];
}

kernel void polynomial(global const int *in, global int *out, int n) {
    float x = in[ID] / 65536.0f, sum = 0;
    for (int k = 0; k < 16; k++) sum = sum * x + k;
    out[ID + 1] = sum;
}

kernel void window(global const int *in, global int *out, int n) {
    int recent[8], sum = 0;
    for (int k = ID == 5; k < 8; k++) recent[k] = in[(ID + k) % n];
    for (int k = 0; k < 8; k++) sum += recent[k];
    out[ID] = sum;
}

kernel void search(global const int *in, global int *out, int n) {
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (middle <= ID) low = middle + 1;
        else high = middle;
    }
    out[ID] = in[low];
}

kernel void transpose(global const int *in, global int *out, int n) {
    local int tile[8][8];
    int row = LID >> 3, column = LID & 7;
    tile[row][column] = in[ID];
    if (!FIRST) barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[column][row];
}
