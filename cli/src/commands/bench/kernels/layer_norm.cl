// Layer normalisation and GELU, a group for each row: block-stride loops around two sums.

#define GROUP 128

float group_sum(float value, local float *partial) {
    int lane = get_local_id(0);
    partial[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = GROUP / 2; step > 0; step >>= 1) {
        if (lane < step)
            partial[lane] += partial[lane + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float sum = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}

kernel void layer_norm_gelu(global const float *x, global const float *gain,
                            global const float *bias, int width, global float *y) {
    local float partial[GROUP];
    x += get_group_id(0) * width;
    y += get_group_id(0) * width;

    float sum = 0.0f, squares = 0.0f;
    for (int i = get_local_id(0); i < width; i += GROUP)
        sum += x[i];
    float mean = group_sum(sum, partial) / width;
    for (int i = get_local_id(0); i < width; i += GROUP)
        squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrt(group_sum(squares, partial) / width + 1e-5f);

    for (int i = get_local_id(0); i < width; i += GROUP) {
        float v = (x[i] - mean) * scale * gain[i] + bias[i];
        y[i] = 0.5f * v * (1.0f + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
    }
}
