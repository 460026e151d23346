// A 3 x 3 median of 16-bit pixels: exchanges in a private array, over a range that is rounded up.

kernel void median(global const ushort *image, int width, int height, global ushort *filtered) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    ushort window[9];
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = image[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];

    for (int i = 0; i < 5; i++) {
        for (int j = i + 1; j < 9; j++) {
            ushort lower = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = lower;
        }
    }
    filtered[y * width + x] = window[4];
}
