// Measures whether ten times the queue depth, object count or kernel length costs ten times as much.
//
//     cc -O2 -o scaling tests/scaling.c -lOpenCL && clutch run -- ./scaling [PATTERN]
//
// For each pattern it prints the time at a usual size, and the factor for each step of ten times
// that, on the first device.

#include "../examples/c/check.h"
#include <string.h>
#include <time.h>
#include <unistd.h>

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

// Builds and runs a kernel that repeats `piece`, in which each # stands for the repetition's number.
static void length(size_t count, const char *piece) {
    static int builds;
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    // No two sources are alike, or the cache would answer.
    fprintf(text, "kernel void f(global int *p, int n) { local int shared[64];\n");
    fprintf(text, "int i = get_local_id(0), a = p[i], b = %d;\n", getpid() * 100 + builds++);
    for (size_t turn = 0; turn < count; turn++) {
        for (const char *at = piece; *at; at++)
            *at == '#' ? fprintf(text, "%zu", turn) : fputc(*at, text);
        fputc('\n', text);
    }
    fprintf(text, "p[i] = a + b; }");
    fclose(text);
    cl_kernel built = build_kernel(context, device, source, "f");
    cl_command_queue queue = new_queue(0);
    CHECK(clSetKernelArg(built, 0, sizeof buffer, &buffer) | clSetKernelArg(built, 1, 4, &(int){2}));
    CHECK(clEnqueueNDRangeKernel(queue, built, 1, NULL, &(size_t){64}, &(size_t){64}, 0, NULL, NULL));
    CHECK(clFinish(queue) | clReleaseKernel(built) | clReleaseCommandQueue(queue));
    free(source);
}

#define KERNEL(name, piece)                                                                        \
    static void name(size_t count) { length(count, piece); }

KERNEL(statements, "a = rotate(a, 5) + (b ^ #); b += a >> 3;")
KERNEL(accesses, "a += p[i + 64 * #]; p[i + 64 * # + 64] = a ^ b;")
KERNEL(branches, "if (a & 1) p[i + 64 * #] = b; else b += a ^ #; a += b >> 1;")
KERNEL(loops, "for (int k = 0; k < n; k++) a = a * 3 + p[k + #];")
KERNEL(uneven_loops, "for (int k = 0; k < (a & 3); k++) b = b * 3 + (k ^ #); a += b;")
KERNEL(exchanges, "shared[i] = a; barrier(CLK_LOCAL_MEM_FENCE); a += shared[(i + #) % 64];"
                  "barrier(CLK_LOCAL_MEM_FENCE);")

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

// The shortest of the runs that fit in a second.
static double seconds_for(void (*work)(size_t), size_t count) {
    double best = 1e9, begun = now();
    for (int run = 0; run < 9 && now() < begun + 1; run++) {
        double start = now();
        work(count);
        double taken = now() - start;
        if (taken < best) best = taken;
    }
    return best;
}

static void measure(const char *name, void (*work)(size_t), size_t usual, size_t most) {
    double before = seconds_for(work, usual);
    printf("%-14s %5zu: %7.2f ms", name, usual, 1e3 * before);
    for (size_t count = 10 * usual; count <= most; count *= 10) {
        double seconds = seconds_for(work, count);
        printf(" %8zu: %5.1f times", count, seconds / before);
        before = seconds;
    }
    puts("");
    fflush(stdout);
}

int main(int argc, char **argv) {
    enum { MOST = 100000 };
    held = calloc(MOST, sizeof *held);
    device = first_device(CL_DEVICE_TYPE_ALL);
    context = clCreateContext(NULL, 1, &device, print_error, NULL, NULL);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, MOST * sizeof *held, held, NULL);
    kernel = build_kernel(context, device, "kernel void f(global int *p) { atomic_inc(p); }", "f");
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
#define MEASURE(work, usual, most)                                                                 \
    (argc < 2 || !strcmp(argv[1], #work) ? measure(#work, work, usual, most) : (void)0)
#define COUNT(work) MEASURE(work, 100, MOST)
#define LENGTH(work) MEASURE(work, 10, 1000)
    COUNT(in_order), COUNT(out_of_order), COUNT(barriers), COUNT(wait_list), COUNT(callbacks);
    COUNT(maps), COUNT(fragments), COUNT(buffers), COUNT(sub_buffers), COUNT(shared_memory);
    COUNT(kernels), COUNT(queues);
    LENGTH(statements), LENGTH(accesses), LENGTH(branches), LENGTH(loops), LENGTH(uneven_loops);
    LENGTH(exchanges);
}
