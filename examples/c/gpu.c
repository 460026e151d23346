/* Runs a kernel on the first platform's GPU, and shows how errors reach the context's callback.
 *
 *     cc examples/c/gpu.c -lOpenCL -o gpu && clutch run -- ./gpu
 */
#include "check.h"

enum { COUNT = 1 << 20 };

static const char *SOURCE = "kernel void squares(global ulong *out) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    out[i] = i * i;\n"
                            "}\n";

static cl_ulong squares[COUNT];

int main(void) {
    char name[256];
    cl_int code;
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    CHECK(clGetDeviceInfo(gpu, CL_DEVICE_NAME, sizeof name, name, NULL));
    cl_context context = clCreateContext(NULL, 1, &gpu, print_error, NULL, &code);
    CHECK(code);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, gpu, NULL, &code);
    CHECK(code);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof squares, NULL, &code);
    CHECK(code);
    cl_kernel kernel = build_kernel(context, gpu, SOURCE, "squares");
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));

    size_t global = COUNT, too_large = COUNT;
    puts("Asking for a work-group that is too large:");
    fflush(stdout);
    cl_int refusal = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &too_large, 0, NULL, NULL);

    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof squares, squares, 0, NULL, NULL));
    int wrong = 0;
    for (cl_ulong i = 0; i < COUNT; i++) wrong += squares[i] != i * i;
    printf("%d squares on %s: %d wrong\n", COUNT, name, wrong);

    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    return wrong == 0 && refusal != CL_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
