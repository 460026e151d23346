// Measures whether ten times the queue depth or object count costs ten times as much.
//
//     cc -O2 -o scaling tests/scaling.c -lOpenCL && clutch run -- ./scaling [COUNT]
//
// It prints the processor time for COUNT and for ten times COUNT, on the first device.

#include "../examples/c/check.h"
#include <time.h>

static cl_device_id device;
static cl_context context;
static cl_kernel kernel;
static cl_mem buffer;
static void **held;

static cl_command_queue new_queue(cl_queue_properties properties) {
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, properties, 0};
    return clCreateCommandQueueWithProperties(context, device, list, NULL);
}

static void launch(cl_command_queue queue, cl_event *after, cl_event *event) {
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, !!after, after, event));
}

// Piles up commands behind a user event.
static void depth(size_t count, cl_queue_properties properties, int barrier_every) {
    cl_command_queue queue = new_queue(properties);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (size_t i = 0; i < count; i++) {
        launch(queue, &gate, NULL);
        if (barrier_every && i % barrier_every == 0)
            CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue) | clReleaseEvent(gate) | clReleaseCommandQueue(queue));
}

static void in_order(size_t count) { depth(count, 0, 0); }
static void out_of_order(size_t count) { depth(count, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0); }
static void barriers(size_t count) { depth(count, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 3); }

static void wait_list(size_t count) {
    cl_command_queue queue = new_queue(0);
    for (size_t i = 0; i < count; i++) held[i] = clCreateUserEvent(context, NULL);
    CHECK(clEnqueueMarkerWithWaitList(queue, count, (cl_event *)held, NULL));
    for (size_t i = 0; i < count; i++)
        CHECK(clSetUserEventStatus(held[i], CL_COMPLETE) | clReleaseEvent(held[i]));
    CHECK(clFinish(queue) | clReleaseCommandQueue(queue));
}

static void ignore(cl_event event, cl_int status, void *data) {}

static void callbacks(size_t count) {
    cl_event gate = clCreateUserEvent(context, NULL);
    for (size_t i = 0; i < count; i++) CHECK(clSetEventCallback(gate, CL_COMPLETE, ignore, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
}

static void maps(size_t count) {
    cl_command_queue queue = new_queue(0);
    for (size_t i = 0; i < count; i++)
        held[i] = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, i, 1, 0, NULL, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        CHECK(clEnqueueUnmapMemObject(queue, buffer, held[i], 0, NULL, NULL));
    CHECK(clFinish(queue) | clReleaseCommandQueue(queue));
}

// On a device with its own memory, this splits the record of where the bytes are.
static void fragments(size_t count) {
    cl_command_queue queue = new_queue(0);
    cl_mem target = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 2 * count, held, NULL);
    for (size_t i = count; i--;)
        CHECK(clEnqueueFillBuffer(queue, target, "x", 1, 2 * i, 1, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, target, CL_TRUE, 0, 2 * count, held, 0, NULL, NULL));
    CHECK(clReleaseMemObject(target) | clReleaseCommandQueue(queue));
}

#define OBJECTS(name, make, release)                                                               \
    static void name(size_t count) {                                                               \
        for (size_t i = 0; i < count; i++) held[i] = make;                                         \
        for (size_t i = 0; i < count; i++) release;                                                \
    }

OBJECTS(buffers, clCreateBuffer(context, 0, 64, NULL, NULL), clReleaseMemObject(held[i]))
OBJECTS(sub_buffers,
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, i + 1},
                          NULL),
        clReleaseMemObject(held[i]))
OBJECTS(shared_memory, clSVMAlloc(context, 0, 64, 0), clSVMFree(context, held[i]))
OBJECTS(kernels, clCloneKernel(kernel, NULL), clReleaseKernel(held[i]))
OBJECTS(queues, new_queue(0), clReleaseCommandQueue(held[i]))

static void measure(const char *name, void (*work)(size_t), size_t count) {
    double seconds[2] = {1e9, 1e9};
    for (int run = 0; run < 6; run++) {
        clock_t start = clock();
        work(run % 2 ? 10 * count : count);
        double taken = (double)(clock() - start) / CLOCKS_PER_SEC;
        if (taken < seconds[run % 2]) seconds[run % 2] = taken;
    }
    printf("%-14s %9.1f ms %9.1f ms %6.1f times\n", name, 1e3 * seconds[0], 1e3 * seconds[1],
           seconds[1] / seconds[0]);
    fflush(stdout);
}

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 10000;
    held = calloc(10 * count, sizeof *held);
    device = first_device(CL_DEVICE_TYPE_ALL);
    context = clCreateContext(NULL, 1, &device, print_error, NULL, NULL);
    buffer = clCreateBuffer(context, 0, 10 * count, NULL, NULL);
    kernel = build_kernel(context, device, "kernel void f(global int *p) { atomic_inc(p); }", "f");
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
#define MEASURE(work) measure(#work, work, count)
    MEASURE(in_order), MEASURE(out_of_order), MEASURE(barriers), MEASURE(wait_list);
    MEASURE(callbacks), MEASURE(maps), MEASURE(fragments), MEASURE(buffers), MEASURE(sub_buffers);
    MEASURE(shared_memory), MEASURE(kernels), MEASURE(queues);
}
