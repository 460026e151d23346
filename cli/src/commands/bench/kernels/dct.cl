// The cosine transform of 8 x 8 blocks: rows, then columns, in groups narrower than most vectors.

kernel void dct(global const float *image, constant float *basis, uint side,
                global float *coefficients) {
    local float block[8][8], rows[8][8];
    uint x = get_local_id(0), y = get_local_id(1);
    uint at = get_global_id(1) * side + get_global_id(0);

    block[y][x] = image[at];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum += basis[x * 8 + k] * block[y][k];
    rows[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum += basis[y * 8 + k] * rows[k][x];
    coefficients[at] = sum;
}
