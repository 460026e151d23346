/* Pipelines a buffer through the CPU, the GPU and the CPU again, in one context.
 *
 * Each slice goes through the three stages in turn, so both devices work at once. The program says
 * only what waits for what; Clutch moves the bytes.
 *
 *     cc examples/c/pipeline.c -lOpenCL -o pipeline && clutch run -- ./pipeline
 */
#include "check.h"

enum { SLICES = 8, SLICE = 1 << 18, COUNT = SLICES * SLICE, STAGES = 3, ROUNDS = 16 };

static const char *SOURCE = "kernel void stir(global uint *values, uint stage, int rounds) {\n"
                            "    uint value = values[get_global_id(0)];\n"
                            "    for (int i = 0; i < rounds; i++) value = (value ^ value >> 15) * 2654435761u + stage;\n"
                            "    values[get_global_id(0)] = value;\n"
                            "}\n";

static cl_uint values[COUNT];

static cl_uint expected(cl_uint value) {
    for (int i = 0; i < STAGES * ROUNDS; i++) value = (value ^ value >> 15) * 2654435761u + i / ROUNDS;
    return value;
}

int main(void) {
    cl_int code, rounds = ROUNDS;
    cl_device_id devices[] = {first_device(CL_DEVICE_TYPE_CPU), first_device(CL_DEVICE_TYPE_GPU)};
    cl_context context = clCreateContext(NULL, 2, devices, print_error, NULL, &code);
    CHECK(code);
    cl_command_queue queues[STAGES];
    for (int stage = 0; stage < STAGES; stage++) {
        queues[stage] = clCreateCommandQueueWithProperties(context, devices[stage % 2], NULL, &code);
        CHECK(code);
    }
    cl_kernel stir = build_kernel(context, devices[1], SOURCE, "stir");
    CHECK(clSetKernelArg(stir, 2, sizeof rounds, &rounds));
    for (cl_uint i = 0; i < COUNT; i++) values[i] = i;
    cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &code);
    CHECK(code);

    for (size_t index = 0, global = SLICE; index < SLICES; index++) {
        cl_buffer_region region = {index * SLICE * sizeof(cl_uint), SLICE * sizeof(cl_uint)};
        cl_mem slice = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
        CHECK(code);
        CHECK(clSetKernelArg(stir, 0, sizeof slice, &slice));
        cl_event done[STAGES];
        for (cl_uint stage = 0; stage < STAGES; stage++) {
            const cl_event *before = stage > 0 ? &done[stage - 1] : NULL;
            CHECK(clSetKernelArg(stir, 1, sizeof stage, &stage));
            CHECK(clEnqueueNDRangeKernel(queues[stage], stir, 1, NULL, &global, NULL, stage > 0, before, &done[stage]));
            CHECK(clFlush(queues[stage]));
        }
        for (int stage = 0; stage < STAGES; stage++) CHECK(clReleaseEvent(done[stage]));
        CHECK(clReleaseMemObject(slice));
    }

    CHECK(clEnqueueReadBuffer(queues[STAGES - 1], whole, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    int wrong = 0;
    for (cl_uint i = 0; i < COUNT; i++) wrong += values[i] != expected(i);
    printf("%d slices through CPU, GPU and CPU: %d wrong\n", SLICES, wrong);

    for (int stage = 0; stage < STAGES; stage++) CHECK(clReleaseCommandQueue(queues[stage]));
    CHECK(clReleaseMemObject(whole));
    CHECK(clReleaseKernel(stir));
    CHECK(clReleaseContext(context));
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
