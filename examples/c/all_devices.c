/* Splits one job over every device of the platform, whichever drivers they belong to.
 *
 *     cc -o all-devices examples/c/all_devices.c -lOpenCL && clutch run -- ./all-devices
 *
 * Each device advances its part of one buffer of random-number generators. The program copies
 * nothing between devices: each part moves by itself to the device that needs it, and back.
 */
#include "check.h"

#define MAX_DEVICES 16
#define COUNT (1u << 20)
#define FACTOR 1664525u
#define TERM 1013904223u

static const char *SOURCE = "kernel void affine(global uint *data, uint factor, uint term) {\n"
                            "    data[get_global_id(0)] = data[get_global_id(0)] * factor + term;\n"
                            "}\n";

/* A device with no compiler may have the kernel built in, as the sample drivers do. */
static cl_kernel kernel_for(cl_context context, cl_device_id device) {
    cl_bool has_compiler;
    cl_int code;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_COMPILER_AVAILABLE, sizeof has_compiler, &has_compiler,
                          NULL));
    cl_program program =
        has_compiler ? clCreateProgramWithSource(context, 1, &SOURCE, NULL, &code)
                     : clCreateProgramWithBuiltInKernels(context, 1, &device, "affine", &code);
    if (code != CL_SUCCESS) return NULL;
    if (has_compiler) CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "affine", &code);
    CHECK(code);
    CHECK(clReleaseProgram(program));
    return kernel;
}

/* Starts the kernel on `count` numbers of the buffer. */
static cl_event start(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, size_t first,
                      size_t count) {
    cl_int code;
    cl_buffer_region region = {first * sizeof(cl_uint), count * sizeof(cl_uint)};
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    CHECK(code);
    CHECK(clSetKernelArg(kernel, 0, sizeof part, &part));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){FACTOR}));
    CHECK(clSetKernelArg(kernel, 2, sizeof(cl_uint), &(cl_uint){TERM}));
    cl_event done;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, &done));
    CHECK(clFlush(queue));
    CHECK(clReleaseMemObject(part));
    return done;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id devices[MAX_DEVICES];
    cl_uint found;
    cl_int code;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &found));
    if (found > MAX_DEVICES) found = MAX_DEVICES;
    cl_context context = clCreateContext(NULL, found, devices, NULL, NULL, &code);
    CHECK(code);

    cl_kernel kernels[MAX_DEVICES];
    cl_uint used = 0;
    for (cl_uint i = 0; i < found; i++)
        if ((kernels[used] = kernel_for(context, devices[i]))) devices[used++] = devices[i];
    if (used == 0) CHECK(CL_DEVICE_NOT_FOUND);

    static cl_uint numbers[COUNT];
    for (cl_uint i = 0; i < COUNT; i++) numbers[i] = i;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &code);
    CHECK(code);

    /* Parts start on page boundaries, which suit every device's CL_DEVICE_MEM_BASE_ADDR_ALIGN. */
    size_t share = COUNT / used / 1024 * 1024;
    cl_command_queue queues[MAX_DEVICES];
    cl_event done[MAX_DEVICES];
    for (cl_uint i = 0; i < used; i++) {
        size_t count = i + 1 < used ? share : COUNT - i * share;
        queues[i] = clCreateCommandQueueWithProperties(context, devices[i], NULL, &code);
        CHECK(code);
        done[i] = start(queues[i], kernels[i], buffer, i * share, count);
        char name[256];
        CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        printf("%7zu numbers on %s\n", count, name);
    }
    CHECK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof numbers, numbers, used, done,
                              NULL));

    cl_uint wrong = 0;
    for (cl_uint i = 0; i < COUNT; i++) wrong += numbers[i] != i * FACTOR + TERM;
    printf("%u numbers in all (%s)\n", COUNT, wrong ? "WRONG" : "correct");

    for (cl_uint i = 0; i < used; i++) {
        CHECK(clReleaseEvent(done[i]));
        CHECK(clReleaseKernel(kernels[i]));
        CHECK(clReleaseCommandQueue(queues[i]));
    }
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseContext(context));
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
