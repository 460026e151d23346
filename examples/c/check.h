/* What the C examples share: error checks, and building a kernel. */
#ifndef EXAMPLE_CHECK_H
#define EXAMPLE_CHECK_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program unless an OpenCL call succeeded. */
#define CHECK(code) check_at((code), __FILE__, __LINE__)

static inline void check_at(cl_int code, const char *file, int line) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s:%d: OpenCL error %d\n", file, line, code);
        exit(EXIT_FAILURE);
    }
}

/* A context's callback, which gets a sentence for each error. */
static inline void CL_CALLBACK print_error(const char *message, const void *details, size_t size,
                                           void *user_data) {
    (void)details, (void)size, (void)user_data;
    fprintf(stderr, "OpenCL: %s\n", message);
}

/* The first device of a type on the first platform. */
static inline cl_device_id first_device(cl_device_type type) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, type, 1, &device, NULL));
    return device;
}

/* Builds source for all of a context's devices. A failure prints the log for `device`. */
static inline cl_kernel build_kernel(cl_context context, cl_device_id device, const char *source,
                                     const char *name) {
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    CHECK(code);
    code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    CHECK(code);
    cl_kernel kernel = clCreateKernel(program, name, &code);
    CHECK(code);
    CHECK(clReleaseProgram(program));
    return kernel;
}

#endif
