// The kernels of the checks. Each stays within its buffers even if the driver gives it wrong ids.

#define FIELDS 23

// Each work-item counts itself, and writes all that it is told of its place. A stray one takes the
// record after the last.
kernel void where(global uint *out, uint items) {
    size_t index = 0;
    bool is_stray = false;
    for (int d = 2; d >= 0; d--) {
        size_t id = get_global_id(d) - get_global_offset(d);
        is_stray |= id >= get_global_size(d);
        index = index * get_global_size(d) + id;
    }
    out += (is_stray || index > items ? items : index) * FIELDS;
    out[0] += 1;
    out[1] = get_work_dim();
    for (int d = 0; d < 3; d++) {
        global uint *along = out + 2 + 7 * d;
        along[0] = get_global_offset(d) ^ (ulong)get_global_offset(d) >> 32;
        along[1] = get_global_size(d);
        along[2] = get_local_size(d);
        along[3] = get_num_groups(d);
        along[4] = get_global_id(d) ^ (ulong)get_global_id(d) >> 32;
        along[5] = get_group_id(d);
        along[6] = get_local_id(d);
    }
}

kernel void advance(global uint *data, uint items, uint term) {
    if (get_global_id(0) < items) data[get_global_id(0)] = data[get_global_id(0)] * 3 + term;
}

typedef struct {
    uchar bytes[300];
} record;

#define PUT(x) for (int i = 0; i < sizeof x; i++) *out++ = ((uchar *)&x)[i]

kernel void take(global uchar *out, char a, ulong b, short c, float4 d, uchar e, record f, int g,
                 global uchar *absent, constant uchar *table, uint16 h, global uchar *part, float i2) {
    PUT(a); PUT(b); PUT(c); PUT(d); PUT(e); PUT(f); PUT(g); PUT(h); PUT(i2);
    *out++ = absent == 0;
    *out++ = table[5];
    *out++ = part[7];
    part[9] = 99;
}

// Passes values round the group, through three arguments and an array that must all be apart.
kernel void shift(global uint *data, local uint *one, local uint *first, uint span, local uint *second, uint items) {
    local uint own[64];
    uint id = get_local_id(0), size = get_local_size(0), at = min((uint)get_global_id(0), items);
    uint kept = data[at], sum = 0;
    for (uint round = 1; round <= 3; round++) {
        for (uint i = id; i < span; i += size) first[i] = second[i] = ~0u;
        barrier(CLK_LOCAL_MEM_FENCE);
        first[span - 1 - id] = kept + round;
        second[id] = kept * 5;
        if (id == 0) *one = round;
        if (id < 64) own[id] = kept * 7;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint next = (id + *one) % size;
        sum = sum * 31 + first[span - 1 - next] + second[next] + own[next % 64];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[at] = sum + kept;
}

// Takes time, and much private memory.
kernel void churn(global uint *data, uint rounds) {
    uint table[4096], state = data[get_global_id(0) % 64];
    for (uint i = 0; i < 4096; i++) table[i] = i;
    for (uint i = 0; i < rounds; i++) state = state * 1664525 + table[state >> 20]++;
    data[get_global_id(0) % 64] = state;
}

__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void described(global const float *restrict source, global int *target, constant uint *table,
                      local float *shared, long number, float4 vector) {
    local int own[100];
    own[number % 100] = *source + *table + vector.x;
    *shared = own[number % 7];
    *target = *shared;
}
