// One step of a D2Q9 fluid on a torus: nine streams in, nine out, and a branch at walls.

constant int X[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int Y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
constant float WEIGHT[9] = {4.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9, 1.0f / 9,
                            1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

kernel void stream_and_collide(global const float *before, global const uchar *walls, int side,
                               float omega, global float *after) {
    int x = get_global_id(0), y = get_global_id(1);
    int cell = y * side + x, cells = side * side;
    float f[9], density = 0.0f, u = 0.0f, v = 0.0f;
    for (int i = 0; i < 9; i++) {
        f[i] = before[i * cells + (y - Y[i] + side) % side * side + (x - X[i] + side) % side];
        density += f[i];
        u += X[i] * f[i];
        v += Y[i] * f[i];
    }

    if (walls[cell]) {
        for (int i = 0; i < 9; i++)
            after[i * cells + cell] = f[OPPOSITE[i]];
        return;
    }
    u /= density;
    v /= density;
    for (int i = 0; i < 9; i++) {
        float along = 3.0f * (X[i] * u + Y[i] * v);
        float settled = WEIGHT[i] * density * (1.0f + along + 0.5f * along * along - 1.5f * (u * u + v * v));
        after[i * cells + cell] = f[i] + omega * (settled - f[i]);
    }
}
