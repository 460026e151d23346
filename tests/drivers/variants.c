// The C sample driver with one change, which -DVARIANT=name selects. The driver has that name.

#define _DEFAULT_SOURCE
#define clutch_driver_entry sample_entry
#include "../../examples/drivers/c/sample.c"
#undef clutch_driver_entry

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
#define IS(name) (strcmp(NAME_OF(VARIANT), name) == 0)

static clutch_status refuse_to_start(const clutch_host_table *table, clutch_driver_handle *driver) {
    host = table;
    return fail(CL_DEVICE_NOT_AVAILABLE, "the board is unplugged");
}

static clutch_status exit_at_start(const clutch_host_table *table, clutch_driver_handle *driver) {
    exit(0);
}

static clutch_status list_for_ever(clutch_driver_handle driver, clutch_sink sink) {
    while (pause()) continue;
    return CL_SUCCESS;
}

static clutch_status variant_query(clutch_driver_handle driver, clutch_device_handle device,
                                   uint32_t key, clutch_sink sink) {
    if (key == CL_DEVICE_NAME) return ANSWER_TEXT(sink, NAME_OF(VARIANT));
    if (IS("narrow") && key == CL_DEVICE_MAX_WORK_GROUP_SIZE) return ANSWER(sink, cl_uint, 1);
    if (IS("boastful") && key == CL_DEVICE_IMAGE_SUPPORT) return ANSWER(sink, cl_bool, CL_TRUE);
    if (IS("shorter") && key == CL_DEVICE_BUILT_IN_KERNELS) return CL_INVALID_VALUE;
    if (IS("translating") && key == CL_DEVICE_COMPILER_AVAILABLE) return ANSWER(sink, cl_bool, 1);
    if (IS("translating") && key == CL_DEVICE_EXTENSIONS) return ANSWER_TEXT(sink, "cl_khr_fp64");
    return device_query(driver, device, key, sink);
}

static clutch_status variant_submit(clutch_driver_handle driver, clutch_stream_handle stream,
                                    const clutch_batch *batch, clutch_ticket *ticket) {
    const clutch_command *first = batch->commands.data;
    *ticket = 0;
    if (first->kind == CLUTCH_COMMAND_FILL) {
        if (IS("crashing")) setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), raise(SIGSEGV);
        if (IS("talkative")) puts("filling");
        if (IS("repeating")) submit(driver, stream, batch, ticket);
        if (IS("sloppy")) ((clutch_fill *)first->body)->extent[1] = 1;
    }
    if (IS("forgetful") && first->kind == CLUTCH_COMMAND_MARKER) return CL_SUCCESS;
    return submit(driver, stream, batch, ticket);
}

// A program of "translating" is what the host compiled for it, and that is its binary too.
typedef struct {
    char *bytes;
    size_t length;
} module;

static void append(void *state, const void *data, size_t count) {
    module *made = state;
    made->bytes = realloc(made->bytes, made->length + count);
    memcpy(made->bytes + made->length, data, count);
    made->length += count;
}

static void release_module(clutch_driver_handle driver, clutch_program_handle program) {
    free(((module *)program)->bytes);
    free(program);
}

static clutch_status translate(clutch_driver_handle driver, clutch_context_handle context,
                               clutch_device_handle device, const clutch_compile_request *request,
                               clutch_sink log, clutch_program_handle *program) {
    module target = {0}, *made = calloc(1, sizeof *made);
    bool bitcode = host->setting(host->state, text("translating.bitcode"), (clutch_sink){&target, append});
    free(target.bytes);
    *program = made;
    clutch_status status =
        host->compile(host->state, device, request,
                      bitcode ? CLUTCH_TARGET_LLVM_BITCODE : CLUTCH_TARGET_SPIRV,
                      (clutch_sink){made, append}, log);
    if (status == CL_SUCCESS) return status;
    release_module(driver, made);
    return fail(status, "the host cannot compile it");
}

static clutch_status serialise(clutch_driver_handle driver, clutch_program_handle program,
                               clutch_sink sink) {
    return answer(sink, ((module *)program)->bytes, ((module *)program)->length);
}

const clutch_driver_table *clutch_driver_entry(const clutch_host_table *table, uint32_t oldest,
                                               uint32_t newest) {
    static struct {
        clutch_driver_table table;
        char later_entries[64];
    } driver;
    // Calling an entry that is beyond a table's size, or beyond the host's knowledge, would crash.
    memset(&driver, 0xEE, sizeof driver);
    size_t size = IS("shorter") ? offsetof(clutch_driver_table, flush) : sizeof driver.table;
    memcpy(&driver.table, sample_entry(table, oldest, newest), size);
    driver.table.size = IS("longer") ? sizeof driver : size;
    driver.table.name = NAME_OF(VARIANT);
    driver.table.device_query = variant_query;
    driver.table.submit = IS("incomplete") ? NULL : variant_submit;
    if (IS("fatal")) raise(SIGSEGV);
    if (IS("exiting")) driver.table.start = exit_at_start;
    if (IS("hanging")) driver.table.devices = list_for_ever;
    if (IS("future")) driver.table.abi_version++;
    if (IS("failing")) driver.table.start = refuse_to_start;
    if (IS("translating")) {
        driver.table.compile = translate;
        driver.table.serialise = serialise;
        driver.table.program_release = release_module;
    }
    return &driver.table;
}
