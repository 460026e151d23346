// Symmetric tridiagonal systems in double precision, one for each work-item. The systems are
// interleaved, so each work-item walks down a column and back up.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void solve(global const double *beside, global const double *diagonal,
                  global const double *right, int length, global double *factors,
                  global double *x) {
    int system = get_global_id(0), systems = get_global_size(0);
    double below = 0.0, factor = 0.0, value = 0.0;
    for (int row = 0; row < length; row++) {
        int at = row * systems + system;
        double scale = 1.0 / (diagonal[at] - below * factor);
        x[at] = value = (right[at] - below * value) * scale;
        below = beside[at];
        factors[at] = factor = below * scale;
    }
    for (int row = length - 2; row >= 0; row--) {
        int at = row * systems + system;
        x[at] = value = x[at] - factors[at] * value;
    }
}
