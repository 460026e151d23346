/* A dot product, summed in local memory as on a GPU, and checked on the host.
 *
 *     cc examples/c/dot_product.c -lOpenCL -o dot-product && clutch run -- ./dot-product
 */
#include "check.h"

enum { GROUP_SIZE = 256, GROUPS = 4096, COUNT = GROUP_SIZE * GROUPS };

static const char *SOURCE =
    "kernel void dot_product(global const int *a, global const int *b, global long *sums,\n"
    "                        local long *partial) {\n"
    "    size_t i = get_global_id(0), lane = get_local_id(0);\n"
    "    partial[lane] = (long)a[i] * b[i];\n"
    "    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (lane < step) partial[lane] += partial[lane + step];\n"
    "    }\n"
    "    if (lane == 0) sums[get_group_id(0)] = partial[0];\n"
    "}\n";

static cl_int a[COUNT], b[COUNT];
static cl_long sums[GROUPS];

static void print_names(cl_device_id device) {
    char name[256];
    cl_platform_id platform;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    printf("Platform: %s\n", name);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("Device:   %s\n", name);
}

static cl_mem buffer_argument(cl_context context, cl_kernel kernel, cl_uint index, void *data,
                              size_t size) {
    cl_int code;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, &code);
    CHECK(code);
    CHECK(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
    return buffer;
}

int main(void) {
    long long expected = 0, found = 0;
    for (int i = 0; i < COUNT; i++) {
        a[i] = i % 1000;
        b[i] = i % 77 - 30;
        expected += (long long)a[i] * b[i];
    }

    cl_int code;
    cl_device_id device = first_device(CL_DEVICE_TYPE_DEFAULT);
    print_names(device);
    cl_context context = clCreateContext(NULL, 1, &device, print_error, NULL, &code);
    CHECK(code);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    CHECK(code);

    cl_kernel kernel = build_kernel(context, device, SOURCE, "dot_product");
    cl_mem buffers[] = {
        buffer_argument(context, kernel, 0, a, sizeof a),
        buffer_argument(context, kernel, 1, b, sizeof b),
        buffer_argument(context, kernel, 2, sums, sizeof sums),
    };
    CHECK(clSetKernelArg(kernel, 3, GROUP_SIZE * sizeof(cl_long), NULL));

    size_t global = COUNT, local = GROUP_SIZE;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    for (int group = 0; group < GROUPS; group++) found += sums[group];
    printf("Dot product of %d numbers: %lld (%s)\n", COUNT, found,
           found == expected ? "correct" : "WRONG");

    for (int i = 0; i < 3; i++) CHECK(clReleaseMemObject(buffers[i]));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    return found == expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
