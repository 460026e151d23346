// Tomography: each pixel sums an interpolated sample from every view.

kernel void backproject(global const float *sinogram, constant float2 *directions, int views,
                        int bins, global float *image) {
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float2 position = (float2)(x, y) - 0.5f * side;
    float sum = 0.0f;
    for (int view = 0; view < views; view++) {
        float at = dot(position, directions[view]) + 0.5f * bins;
        int bin = (int)at;
        if (bin >= 0 && bin + 1 < bins) {
            global const float *row = sinogram + view * bins;
            sum += mix(row[bin], row[bin + 1], at - bin);
        }
    }
    image[y * side + x] = sum;
}
