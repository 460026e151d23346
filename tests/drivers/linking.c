// The C sample with the host's compiler, in the forms whose code a driver loads itself. It has the
// command in CLUTCH_LINKING_LINKER make a shared library of each kernel, in the working directory.

#define clutch_driver_entry sample_entry
#include "../../examples/drivers/c/sample.c"
#undef clutch_driver_entry

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define MOST_KERNELS 256

static const clutch_compiler_table *service;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Programs are never released, so that a handle or a code's address names one thing for good.
static struct linked {
    const clutch_code *code;
    clutch_groups_function function;
} linked[MOST_KERNELS];
static struct owner {
    clutch_kernel_handle kernel;
    clutch_program_handle program;
    void *variables;
} owners[MOST_KERNELS];
static int linked_count, owner_count;

typedef struct {
    clutch_driver_handle compiler;
    clutch_token token;
} printer;

static void *aligned(size_t size) {
    void *bytes;
    return posix_memalign(&bytes, 4096, size + 1) ? NULL : bytes;
}

static clutch_status start_compiler(const clutch_host_table *table, clutch_driver_handle *driver) {
    host = table;
    bool is_bitcode = strcmp(getenv("CLUTCH_LINKING_FORM"), "bitcode") == 0;
    clutch_compiler_request request = {sizeof request, is_bitcode ? CLUTCH_FORM_BITCODE : CLUTCH_FORM_OBJECT};
    return service->create(host, &request, driver);
}

static clutch_status query(clutch_driver_handle driver, clutch_device_handle device, uint32_t key,
                           clutch_sink sink) {
    if (key == CL_DEVICE_BUILT_IN_KERNELS) return CL_INVALID_VALUE;
    if (service->device_query(driver, device, key, sink) == CL_SUCCESS) return CL_SUCCESS;
    return key == CL_DEVICE_MAX_WORK_ITEM_SIZES ? CL_INVALID_VALUE : device_query(driver, device, key, sink);
}

static clutch_status create_kernel(clutch_driver_handle driver, clutch_program_handle program,
                                   clutch_bytes name, clutch_kernel_handle *kernel,
                                   const clutch_kernel_info **info) {
    clutch_status status = service->kernel_create(driver, program, name, kernel, info);
    if (status == CL_SUCCESS) owners[owner_count++] = (struct owner){*kernel, program, NULL};
    return status;
}

static clutch_groups_function function_of(const clutch_code *code) {
    for (int i = 0; i < linked_count; i++)
        if (linked[i].code == code) return linked[i].function;
    char line[1024];
    FILE *file = fopen("kernel.o", "w");
    fwrite(code->bytes.data, 1, code->bytes.count, file);
    fclose(file);
    sprintf(line, "%s kernel.o -shared -fPIC -lm -o kernel-%d.so", getenv("CLUTCH_LINKING_LINKER"), linked_count);
    if (system(line) != 0) abort();
    sprintf(line, "./kernel-%d.so", linked_count);
    void *library = dlopen(line, RTLD_NOW);
    linked[linked_count].code = code;
    *(void **)&linked[linked_count].function = dlsym(library, "__clutch_entry");
    return linked[linked_count++].function;
}

static void write_block(void *block, const void *data, size_t count) { memcpy(block, data, count); }

static void *variables_of(clutch_driver_handle driver, clutch_kernel_handle kernel, const clutch_code *code) {
    struct owner *own = owners, *first = owners;
    while (own->kernel != kernel) own++;
    while (first->program != own->program) first++;
    if (code->variables_size && !first->variables) {
        first->variables = aligned(code->variables_size);
        service->variables(driver, kernel, (uintptr_t)first->variables, (clutch_sink){first->variables, write_block});
    }
    return first->variables;
}

static void deliver(void *state, const void *data, size_t count) {
    host->print(host->state, ((printer *)state)->token, (clutch_bytes){data, count});
}

static int32_t print(const void *worker, const uint64_t *record, uint64_t words) {
    printer *to = ((const clutch_worker *)worker)->driver;
    clutch_slice_u64 slice = {record, words};
    return service->format(to->compiler, slice, (clutch_bytes){0}, 0, (clutch_sink){to, deliver}) ? -1 : 0;
}

static clutch_status launch(clutch_driver_handle driver, const clutch_command *command) {
    clutch_launch body = *(const clutch_launch *)command->body;
    clutch_argument arguments[128];
    for (size_t i = 0; i < body.arguments.count; i++) {
        clutch_argument it = body.arguments.data[i];
        if (it.kind == CLUTCH_ARGUMENT_MEMORY)
            it = (clutch_argument){CLUTCH_ARGUMENT_POINTER, 0, ((memory *)it.data)->bytes + it.offset};
        arguments[i] = it;
    }
    body.arguments.data = arguments;
    const clutch_dispatch *dispatch;
    const clutch_code *code;
    clutch_status status = service->code(driver, body.kernel, &code);
    if (status || (status = service->dispatch(driver, &body, &dispatch))) return status;

    pthread_mutex_lock(&lock);
    clutch_groups_function function = function_of(code);
    void *variables = variables_of(driver, body.kernel, code);
    pthread_mutex_unlock(&lock);
    char *local = aligned(dispatch->local_size + 2 * CLUTCH_WORKER_PADDING);
    clutch_worker worker = {
        .arguments = dispatch->arguments.data,
        .local = local + CLUTCH_WORKER_PADDING,
        .local_size = dispatch->local_size,
        .scratch = aligned(dispatch->scratch_size),
        .variables = variables,
        .imports = &(clutch_imports){.print = print},
        .driver = &(printer){driver, command->token},
    };
    for (size_t i = 0; i < dispatch->boxes.count; i++) {
        worker.group_box = &dispatch->boxes.data[i];
        const uint64_t *count = worker.group_box->group_count;
        function(&worker, 0, count[0] * count[1] * count[2]);
    }
    free(local);
    free(worker.scratch);
    service->dispatch_release(driver, dispatch);
    return CL_SUCCESS;
}

static clutch_status submit_any(clutch_driver_handle driver, clutch_stream_handle stream,
                                const clutch_batch *batch, clutch_ticket *ticket) {
    if (batch->commands.data->kind != CLUTCH_COMMAND_LAUNCH) return submit(driver, stream, batch, ticket);
    for (size_t i = 0; i < batch->commands.count; i++) {
        clutch_progress progress = {.size = sizeof progress, .token = batch->commands.data[i].token};
        progress.times.start = now();
        progress.status = launch(driver, &batch->commands.data[i]);
        progress.times.end = progress.times.complete = now();
        host->progress(host->state, &progress);
    }
    *ticket = 0;
    return CL_SUCCESS;
}

const clutch_driver_table *clutch_driver_entry(const clutch_host_table *table, uint32_t oldest,
                                               uint32_t newest) {
    static clutch_driver_table driver;
    service = table->service(table->state, text("compiler"), 1);
    driver = *sample_entry(table, oldest, newest);
    driver.name = "linking";
    driver.start = start_compiler;
    driver.device_query = query;
    driver.submit = submit_any;
    driver.compile = service->compile;
    driver.link = service->link;
    driver.load = service->load;
    driver.serialise = service->serialise;
    driver.program_query = service->program_query;
    driver.kernel_create = create_kernel;
    driver.kernel_query = service->kernel_query;
    return &driver;
}
