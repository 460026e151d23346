// A stand-in for libcuda.so.1 with two GPUs, whose memory is the host's.
//
// Work on a stream runs as late as CUDA allows: when the host waits for it, or asks about it for the
// second time. So a missing dependency shows as a wrong result. Kernels are not run, but each launch is
// described on standard output. Misuse ends the process.
//
//   FAKE_CUDA_GPUS        how many GPUs there are
//   FAKE_CUDA_FAULT       if set, the first kernel faults
//   FAKE_CUDA_ENDS        if set, the end of each kernel is printed
//   FAKE_CUDA_SLOW        if set, a launch takes its caller a millisecond
//   FAKE_CUDA_PTX         a directory that gets each loaded module
//   FAKE_CUDA_TROUBLE     one of these:
//       old               the driver is for CUDA 11.4
//       broken, busy      the first GPU has no name, or another process has it for itself
//       events            each query of an event fails
//       assembler         each module is refused
//       libraries         each library is refused, but no plain module
//       graphs            each graph is refused
//       registers         a kernel takes 160 registers unless it is limited
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, DEINITIALIZED = 4, UNAVAILABLE = 46, NO_DEVICE = 100, INVALID_PTX = 218 };
enum { NOT_READY = 600, ILLEGAL_ADDRESS = 700, RELAXED_CAPTURE = 2 };
enum { MEMORY_SIZE = 256 << 20, MOST_BLOCKS = 4096 };

typedef struct Stream Stream;
typedef struct {
    Stream *stream;
    size_t position;
    int queries;
} Event;

typedef struct {
    enum { COPY, FILL, WAIT, LAUNCH, TIME } kind;
    char *target, *source;
    size_t size;
    uint32_t word;
    Event awaited;
    double time;
} Step;

struct Stream {
    Step *steps;
    size_t count, done;
    int is_capturing;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int contexts, capture_mode;
static int fault, modules, running;
static size_t allocated;
static struct {
    char *start;
    size_t size;
} blocks[MOST_BLOCKS];

static void require(int condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "fake libcuda: %s\n", complaint);
        abort();
    }
}

static int in_trouble(const char *kind) { return !strcmp(getenv("FAKE_CUDA_TROUBLE") ?: "", kind); }

// CUDA's threads inherit the caller's mask.
static void start_threads(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    require(sigismember(&blocked, SIGUSR1), "CUDA's threads would take the application's signals");
}

static void shut_down(void) { fault = DEINITIALIZED; }

static int has_no_assembler;
static void destroy_assembler(void) { has_no_assembler = 1; }

static void unlock(int *unused) { pthread_mutex_unlock(&mutex); }
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)
#define ENTER                                                                                        \
    LOCK;                                                                                            \
    require(contexts > 0, "no context is current");                                                  \
    require(capture_mode == RELAXED_CAPTURE, "a call could ruin another library's graph capture");   \
    if (fault)                                                                                       \
    return fault

static int block_of(const char *address) {
    for (int i = 0; i < MOST_BLOCKS; i++)
        if (address >= blocks[i].start && address < blocks[i].start + blocks[i].size)
            return i;
    return -1;
}

static void run(Stream *stream, size_t end) {
    while (stream->done < end) {
        Step *step = &stream->steps[stream->done++];
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        step->time = now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
        if (step->kind == WAIT)
            run(step->awaited.stream, step->awaited.position);
        if (step->kind == COPY)
            memcpy(step->target, step->source, step->size);
        for (size_t i = 0; step->kind == FILL && i < step->size; i++)
            step->target[i] = step->word >> i % 4 * 8;
        running -= step->kind == LAUNCH;
        if (step->kind == LAUNCH && getenv("FAKE_CUDA_ENDS"))
            puts("a kernel ends"), fflush(stdout);
        if (step->kind == LAUNCH && getenv("FAKE_CUDA_FAULT"))
            fault = ILLEGAL_ADDRESS;
    }
}

static int add(Stream *stream, Step step) {
    stream->steps = realloc(stream->steps, (stream->count + 1) * sizeof step);
    stream->steps[stream->count++] = step;
    return 0;
}

// As in CUDA, a pageable source is read at once, and a pageable target is waited for.
static int copy(Stream *stream, char *target, char *source, size_t size) {
    if (size && block_of(source) < 0)
        source = memcpy(malloc(size), source, size);
    require(!size || block_of(target) == block_of(target + size - 1), "a copy leaves its block");
    add(stream, (Step){COPY, target, source, size});
    if (block_of(target) < 0)
        run(stream, stream->count);
    return fault;
}

static int allocate(char **address, size_t size) {
    ENTER;
    if (size > MEMORY_SIZE - allocated)
        return OUT_OF_MEMORY;
    int i = 0;
    while (blocks[i].size)
        require(++i < MOST_BLOCKS, "too many blocks");
    allocated += blocks[i].size = size;
    *address = blocks[i].start = aligned_alloc(256, (size + 255) / 256 * 256);
    memset(*address, 0xcd, size);
    return 0;
}

int cuMemFree_v2(char *address) {
    ENTER;
    int i = block_of(address);
    require(i >= 0, "freeing what is no block");
    if (running)
        puts("a free waits for the GPU");
    free(address);
    allocated -= blocks[i].size;
    blocks[i].size = 0;
    return 0;
}

static int gpus(void) { return getenv("FAKE_CUDA_GPUS") ? atoi(getenv("FAKE_CUDA_GPUS")) : 2; }

int cuInit(unsigned flags) { return start_threads(), atexit(shut_down), puts("cuInit"), fflush(stdout), gpus() ? 0 : NO_DEVICE; }
int cuDriverGetVersion(int *version) { return *version = in_trouble("old") ? 11040 : 12040, 0; }
int cuDeviceGetCount(int *count) { return *count = gpus(), 0; }
int cuDeviceGet(int *gpu, int index) { return *gpu = index, 0; }
int cuDeviceGetName(char *name, int size, int gpu) { return snprintf(name, size, "Fake GPU %d", gpu), !gpu && in_trouble("broken"); }
int cuDeviceGetUuid_v2(char *uuid, int gpu) { return memset(uuid, gpu + 1, 16), 0; }
int cuDeviceTotalMem_v2(size_t *size, int gpu) { return *size = MEMORY_SIZE, 0; }
int cuCtxCreate_v2(size_t *context, unsigned flags, int gpu) { return start_threads(), !gpu && in_trouble("busy") ? UNAVAILABLE : (contexts++, 0); }
int cuCtxPushCurrent_v2(size_t context) { return contexts++, 0; }
int cuCtxPopCurrent_v2(size_t *context) { return require(contexts-- > 0, "no context to pop"), 0; }

int cuThreadExchangeStreamCaptureMode(int *mode) {
    int before = capture_mode;
    return capture_mode = *mode, *mode = before, 0;
}

int cuGetErrorString(int status, const char **text) {
    *text = status == OUT_OF_MEMORY ? "out of memory" : status == ILLEGAL_ADDRESS ? "illegal address" : "error";
    return 0;
}

int cuDeviceGetAttribute(int *value, unsigned attribute, int gpu) {
    static const int values[128] = {[12] = 65536, [13] = 1000000, [16] = 8, [38] = 1 << 20, [75] = 9, [89] = 1, [97] = 99 << 10};
    return *value = values[attribute], 0;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) { ENTER; return *free = (*total = MEMORY_SIZE) - allocated, 0; }
int cuMemAlloc_v2(char **address, size_t size) { return allocate(address, size); }
int cuMemAllocManaged(char **address, size_t size, unsigned flags) { return allocate(address, size); }
int cuMemHostAlloc(char **address, size_t size, unsigned flags) { return allocate(address, size); }
int cuMemFreeHost(char *address) { return cuMemFree_v2(address); }
int cuPointerGetAttributes(unsigned count, int *keys, unsigned **values, char *address) { LOCK; return *values[0] = block_of(address) >= 0, 0; }

int cuMemcpyAsync(char *target, char *source, size_t size, Stream *stream) { ENTER; return copy(stream, target, source, size); }
int cuMemcpyDtoHAsync_v2(char *target, char *source, size_t size, Stream *stream) { return cuMemcpyAsync(target, source, size, stream); }

typedef struct {
    size_t x, y, type, host;
    char *address;
    size_t array, pitch;
} Side;

typedef struct {
    Side source, target;
    size_t width, height;
} Copy2D;

int cuMemcpy2DAsync_v2(const Copy2D *rows, Stream *stream) {
    ENTER;
    require(rows->source.pitch >= rows->width && rows->target.pitch >= rows->width, "a pitch is too small");
    for (size_t y = 0; y < rows->height; y++)
        copy(stream, rows->target.address + y * rows->target.pitch, rows->source.address + y * rows->source.pitch, rows->width);
    return fault;
}

int cuMemsetD8Async(char *target, uint8_t value, size_t count, Stream *stream) {
    ENTER;
    return add(stream, (Step){FILL, target, .size = count, .word = value * 0x1010101u});
}

int cuMemsetD32Async(char *target, uint32_t value, size_t count, Stream *stream) {
    ENTER;
    require((uintptr_t)target % 4 == 0, "words are not aligned");
    return add(stream, (Step){FILL, target, .size = 4 * count, .word = value});
}

int cuStreamCreateWithPriority(Stream **stream, unsigned flags, int priority) { ENTER; return !(*stream = calloc(1, sizeof **stream)); }
int cuStreamDestroy_v2(Stream *stream) { ENTER; return run(stream, stream->count), 0; }
int cuStreamSynchronize(Stream *stream) { ENTER; return run(stream, stream->count), fault; }

// The host may watch the word and call nothing. Every other time the work runs at once, so that it is seen.
int cuStreamWriteValue32_v2(Stream *stream, char *target, uint32_t value, unsigned flags) {
    static int calls;
    ENTER;
    require(block_of(target) >= 0, "the GPU cannot reach a word");
    if (calls++ % 2)
        run(stream, stream->count);
    add(stream, (Step){FILL, target, .size = 4, .word = value});
    if (stream->done + 1 == stream->count && !fault)
        run(stream, stream->count);
    return 0;
}

int cuStreamWaitEvent(Stream *stream, Event *event, unsigned flags) { ENTER; return add(stream, (Step){WAIT, .awaited = *event}); }

int cuEventCreate(Event **event, unsigned flags) { ENTER; return !(*event = calloc(1, sizeof **event)); }
int cuEventDestroy_v2(Event *event) { ENTER; return free(event), 0; }
int cuEventRecord(Event *event, Stream *stream) { ENTER; return *event = (Event){stream, stream->count + 1}, add(stream, (Step){TIME}); }
int cuEventSynchronize(Event *event) { ENTER; return run(event->stream, event->position), fault; }

int cuEventQuery(Event *event) {
    ENTER;
    if (in_trouble("events"))
        return INVALID_VALUE;
    if (event->queries++)
        run(event->stream, event->position);
    return fault ? fault : event->stream->done < event->position ? NOT_READY : 0;
}

int cuEventElapsedTime(float *milliseconds, Event *start, Event *end) {
    ENTER;
    require(start->stream->done >= start->position && end->stream->done >= end->position, "an event has not passed");
    *milliseconds = end->stream->steps[end->position - 1].time - start->stream->steps[start->position - 1].time;
    return 0;
}

// A module's handle, and that of its function, is the number of its registers.
int cuModuleLoadDataEx(size_t *module, const char *ptx, unsigned count, void *options, void *values) {
    ENTER;
    require(!has_no_assembler, "the assembler has been destroyed");
    if (!modules)
        atexit(destroy_assembler);
    if (in_trouble("assembler"))
        return INVALID_PTX;
    const char *limit = strstr(ptx, ".maxnreg ");
    *module = limit ? atoi(limit + 9) : in_trouble("registers") && !strstr(ptx, ".reqntid") ? 160 : 32;
    modules++;
    if (getenv("FAKE_CUDA_PTX")) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d.ptx", getenv("FAKE_CUDA_PTX"), modules);
        FILE *file = fopen(path, "w");
        require(file && fputs(ptx, file) >= 0 && !fclose(file), "cannot write PTX");
    }
    return 0;
}

int cuLibraryLoadData(size_t *library, const char *ptx) { return in_trouble("libraries") ?: cuModuleLoadDataEx(library, ptx, 0, NULL, NULL); }
int cuLibraryGetModule(size_t *module, size_t library) { ENTER; return *module = library, 0; }
int cuLibraryUnload(size_t library) { ENTER; return 0; }
int cuModuleUnload(size_t module) { ENTER; return 0; }
int cuModuleGetFunction(size_t *function, size_t module, const char *name) { ENTER; return *function = module, 0; }
static unsigned most_threads(size_t registers) { return registers <= 64 ? 1024 : 65536 / registers / 128 * 128; }
int cuFuncGetAttribute(int *value, int attribute, size_t function) { ENTER; return *value = attribute == 0 ? most_threads(function) : attribute == 4 ? function : 0, 0; }
int cuFuncSetAttribute(size_t function, int attribute, int value) { ENTER; return 0; }

typedef struct {
    unsigned x, y, z, u, v, w, shared;
    Stream *stream;
} LaunchConfig;

int cuLaunchKernelEx(const LaunchConfig *config, size_t function, void **parameters, void *extra) {
    ENTER;
    unsigned x = config->x, y = config->y, z = config->z, u = config->u, v = config->v, w = config->w;
    require(x < 1u << 31 && y < 65536 && z < 65536 && u * v * w <= most_threads(function) && w <= 64, "the grid is too large");
    if (config->stream->is_capturing)
        return config->stream->is_capturing++, 0;
    if (getenv("FAKE_CUDA_SLOW"))
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    printf("launch %ux%ux%u of %ux%ux%u with %u\n", x, y, z, u, v, w, config->shared);
    fflush(stdout);
    running++;
    return add(config->stream, (Step){LAUNCH});
}

// A graph's handle is the number of its launches.
int cuStreamBeginCapture_v2(Stream *stream, int mode) { ENTER; return stream->is_capturing = 1, mode != RELAXED_CAPTURE; }
int cuStreamEndCapture(Stream *stream, size_t *graph) { ENTER; return *graph = stream->is_capturing - 1, stream->is_capturing = 0; }
int cuGraphInstantiateWithFlags(size_t *executable, size_t graph, uint64_t flags) { ENTER; return *executable = graph, in_trouble("graphs"); }
int cuGraphDestroy(size_t graph) { ENTER; return 0; }
int cuGraphExecDestroy(size_t executable) { ENTER; return 0; }

int cuGraphLaunch(size_t executable, Stream *stream) {
    ENTER;
    printf("graph of %zu\n", executable);
    fflush(stdout);
    running++;
    return add(stream, (Step){LAUNCH});
}
