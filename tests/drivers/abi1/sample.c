// A sample Clutch driver in plain C: one CL_DEVICE_TYPE_CUSTOM device that works on the host's
// memory, and has one built-in kernel:
//
//     affine(global uint *data, uint factor, uint term)      data[i] = data[i] * factor + term
//
// Build it with:
//
//     cc -shared -fPIC -O2 $(pkg-config --cflags clutch-driver) -o libclutch_sample_c.so sample.c

#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <clutch_driver.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL_NAME "affine"
#define MEMORY_SIZE (256u << 20)
#define GROUP_SIZE 256
#define ALIGNMENT 128

static const clutch_host_table *host;

// Only memory has state here. All other handles point to this, as a handle must not be null.
static char stateless;

typedef struct {
    unsigned char *bytes;
    bool is_owned;
} memory;

static clutch_bytes text(const char *string) {
    return (clutch_bytes){(const uint8_t *)string, strlen(string)};
}

static clutch_status fail(clutch_status code, const char *why) {
    host->explain(host->state, text(why));
    return code;
}

static clutch_status answer(clutch_sink sink, const void *data, size_t size) {
    sink.write(sink.state, data, size);
    return CL_SUCCESS;
}
#define ANSWER(sink, type, ...) answer(sink, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define ANSWER_TEXT(sink, string) answer(sink, string, strlen(string))

static clutch_status start(const clutch_host_table *table, clutch_driver_handle *driver) {
    host = table;
    *driver = &stateless;
    return CL_SUCCESS;
}

static clutch_status devices(clutch_driver_handle driver, clutch_sink sink) {
    return ANSWER(sink, clutch_device_entry, {&stateless, CLUTCH_DOMAIN_HOST, 0});
}

static clutch_status device_query(clutch_driver_handle driver, clutch_device_handle device,
                                  uint32_t key, clutch_sink sink) {
    switch (key) {
    case CL_DEVICE_NAME: return ANSWER_TEXT(sink, "C sample");
    case CL_DEVICE_VENDOR: return ANSWER_TEXT(sink, "Clutch");
    case CL_DEVICE_TYPE: return ANSWER(sink, cl_device_type, CL_DEVICE_TYPE_CUSTOM);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(sink, cl_ulong, MEMORY_SIZE);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return ANSWER(sink, cl_uint, 8 * ALIGNMENT);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(sink, size_t, GROUP_SIZE);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return ANSWER(sink, size_t, GROUP_SIZE, 1, 1);
    case CL_DEVICE_BUILT_IN_KERNELS: return ANSWER_TEXT(sink, KERNEL_NAME);
    default: return CL_INVALID_VALUE;
    }
}

static clutch_status context_open(clutch_driver_handle driver, clutch_slice_device_handle devices,
                                  clutch_context_handle *context) {
    *context = &stateless;
    return CL_SUCCESS;
}

static void release_nothing(clutch_driver_handle driver, void *handle) {}

static clutch_status allocate(clutch_driver_handle driver, clutch_context_handle context,
                              clutch_device_handle device, const clutch_memory_request *request,
                              clutch_allocation *allocation) {
    memory *made = malloc(sizeof *made);
    void *bytes = request->host_address;
    if (!made || (!bytes && posix_memalign(&bytes, ALIGNMENT, request->length) != 0)) {
        free(made);
        return fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the host is out of memory");
    }
    *made = (memory){bytes, !request->host_address};
    *allocation = (clutch_allocation){.handle = made, .host_address = bytes};
    return CL_SUCCESS;
}

static void memory_release(clutch_driver_handle driver, clutch_memory_handle handle) {
    memory *released = handle;
    if (released->is_owned) free(released->bytes);
    free(released);
}

static clutch_status stream_create(clutch_driver_handle driver, clutch_context_handle context,
                                   clutch_device_handle device,
                                   const clutch_stream_request *request,
                                   clutch_stream_handle *stream) {
    *stream = &stateless;
    return CL_SUCCESS;
}

static unsigned char *row(const clutch_place *place, uint64_t y, uint64_t z) {
    uintptr_t base = place->memory ? (uintptr_t)((memory *)place->memory)->bytes : 0;
    return (unsigned char *)(base + place->offset + y * place->row_pitch + z * place->slice_pitch);
}

static void copy(const clutch_transfer *body) {
    for (uint64_t z = 0; z < body->extent[2]; z++)
        for (uint64_t y = 0; y < body->extent[1]; y++)
            memcpy(row(&body->target, y, z), row(&body->source, y, z), body->extent[0]);
}

static void fill(const clutch_fill *body) {
    for (uint64_t z = 0; z < body->extent[2]; z++)
        for (uint64_t y = 0; y < body->extent[1]; y++)
            for (uint64_t x = 0; x < body->extent[0]; x += body->pattern.count)
                memcpy(row(&body->target, y, z) + x, body->pattern.data, body->pattern.count);
}

static clutch_status affine(const clutch_launch *launch, clutch_bytes *why) {
    const clutch_argument *data = &launch->arguments.data[0];
    uint64_t first = launch->range.offset[0], end = first + launch->range.global[0];
    if (data->kind != CLUTCH_ARGUMENT_MEMORY || end > data->length / sizeof(cl_uint)) {
        *why = text("the buffer is smaller than the range");
        return CL_INVALID_KERNEL_ARGS;
    }
    // Neither values nor the application's own memory need be aligned.
    cl_uint factor, term, value;
    memcpy(&factor, launch->arguments.data[1].data, sizeof factor);
    memcpy(&term, launch->arguments.data[2].data, sizeof term);
    unsigned char *bytes = ((const memory *)data->data)->bytes + data->offset;
    for (uint64_t i = first; i < end; i++) {
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        value = value * factor + term;
        memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
    return CL_SUCCESS;
}

static clutch_status run(const clutch_command *command, clutch_bytes *why) {
    switch (command->kind) {
    case CLUTCH_COMMAND_MARKER: return CL_SUCCESS;
    case CLUTCH_COMMAND_COPY: copy(command->body); return CL_SUCCESS;
    case CLUTCH_COMMAND_FILL: fill(command->body); return CL_SUCCESS;
    case CLUTCH_COMMAND_LAUNCH: return affine(command->body, why);
    default: *why = text("the device does not know this command"); return CL_INVALID_OPERATION;
    }
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// Runs the batch at once, so the driver needs no `flush`, `poll` or `wait`.
static clutch_status submit(clutch_driver_handle driver, clutch_stream_handle stream,
                            const clutch_batch *batch, clutch_ticket *ticket) {
    bool has_failed = false;
    for (size_t i = 0; i < batch->commands.count; i++) {
        const clutch_command *command = &batch->commands.data[i];
        clutch_progress progress = {.size = sizeof progress, .token = command->token};
        progress.times.start = now();
        progress.status = has_failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                                     : run(command, &progress.message);
        progress.times.end = progress.times.complete = now();
        has_failed = progress.status != CL_SUCCESS;
        host->progress(host->state, &progress);
    }
    *ticket = 0;
    return CL_SUCCESS;
}

// The host has checked the names, and asks for no source as the device reports no compiler.
static clutch_status compile(clutch_driver_handle driver, clutch_context_handle context,
                             clutch_device_handle device, const clutch_compile_request *request,
                             clutch_sink log, clutch_program_handle *program) {
    if (request->input_kind != CLUTCH_INPUT_BUILT_IN)
        return fail(CL_INVALID_OPERATION, "the device has only built-in kernels");
    *program = &stateless;
    return CL_SUCCESS;
}

static clutch_status program_query(clutch_driver_handle driver, clutch_program_handle program,
                                   uint32_t key, clutch_sink sink) {
    switch (key) {
    case CL_PROGRAM_BINARY_TYPE: return ANSWER(sink, cl_uint, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    case CL_PROGRAM_KERNEL_NAMES: return ANSWER_TEXT(sink, KERNEL_NAME);
    default: return CL_INVALID_VALUE;
    }
}

static clutch_status kernel_create(clutch_driver_handle driver, clutch_program_handle program,
                                   clutch_bytes name, clutch_kernel_handle *kernel,
                                   const clutch_kernel_info **info) {
    static const clutch_parameter parameters[] = {
        {.kind = CLUTCH_PARAMETER_GLOBAL, .access = CLUTCH_ACCESS_READ | CLUTCH_ACCESS_WRITE},
        {.kind = CLUTCH_PARAMETER_VALUE, .value_size = sizeof(cl_uint)},
        {.kind = CLUTCH_PARAMETER_VALUE, .value_size = sizeof(cl_uint)},
    };
    static const clutch_kernel_info affine_info = {
        .size = sizeof affine_info,
        .parameters = {parameters, sizeof parameters / sizeof *parameters},
        .max_work_group_size = GROUP_SIZE,
        .preferred_multiple = 1,
    };
    if (name.count != strlen(KERNEL_NAME) || memcmp(name.data, KERNEL_NAME, name.count) != 0)
        return fail(CL_INVALID_KERNEL_NAME, "the only kernel is " KERNEL_NAME);
    *kernel = &stateless;
    *info = &affine_info;
    return CL_SUCCESS;
}

const clutch_driver_table *clutch_driver_entry(const clutch_host_table *table, uint32_t oldest,
                                               uint32_t newest) {
    static const clutch_driver_table driver = {
        .size = sizeof driver,
        .abi_version = CLUTCH_ABI_VERSION,
        .name = "sample_c",
        .start = start,
        .devices = devices,
        .device_query = device_query,
        .context_open = context_open,
        .context_close = release_nothing,
        .allocate = allocate,
        .memory_release = memory_release,
        .stream_create = stream_create,
        .stream_release = release_nothing,
        .submit = submit,
        .compile = compile,
        .program_query = program_query,
        .kernel_create = kernel_create,
    };
    return &driver;
}
