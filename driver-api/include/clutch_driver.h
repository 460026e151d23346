// The C ABI between Clutch (the *host*) and a driver. `clutch_driver.h` is generated from the Rust
// form, in the crate `clutch-driver-api`.
//
// - **Trust.** The host validates all that the OpenCL specification lets it. A driver reports only
//   what no caller could foresee, such as a build error or a lack of memory.
// - **Errors.** A `clutch_status` is 0 or an OpenCL error code. Before it returns an error, a driver
//   gives the reason to `clutch_host_table.explain`. Nothing unwinds across the boundary.
// - **Ownership.** Who allocates, frees. Pointers are borrowed for the length of the call unless
//   stated otherwise, and results of unknown length go to a `clutch_sink`. The host releases each handle
//   once, after all that was made from it and all commands that name it have ended.
// - **Threads.** Any entry may be called from any thread, at the same time as any other, except
//   that calls of `submit` on one stream never overlap or nest.
// - **Growth.** A struct whose first field is `size` grows only at its end, and what lies beyond
//   `size` reads as zero. A null entry means "unsupported". Other structs never change. Unknown
//   flags are ignored; an unknown kind is answered with `CL_INVALID_OPERATION`.
// - **Time** is `CLOCK_MONOTONIC` in nanoseconds, on every device.

#ifndef CLUTCH_DRIVER_H
#define CLUTCH_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The ABI's major version. Additions do not change it: they show in the sizes of the tables.
#define CLUTCH_ABI_VERSION 1

// Commands on this stream may have `CLUTCH_COMMAND_TIMED`.
#define CLUTCH_STREAM_TIMED 1

// A hint: this thread will wait for the batch at once, so the driver may as well run it here.
#define CLUTCH_BATCH_BLOCKING 1

// A hint: someone holds the batch's event, and may wait for it after later batches have come.
#define CLUTCH_BATCH_WATCHED 2

// Does nothing, and has no body.
#define CLUTCH_COMMAND_MARKER 1

// The body is a `clutch_transfer`.
#define CLUTCH_COMMAND_COPY 2

// The body is a `clutch_fill`.
#define CLUTCH_COMMAND_FILL 3

// The body is a `clutch_launch`.
#define CLUTCH_COMMAND_LAUNCH 4

// The body is a `clutch_native`. Only for devices with `CL_EXEC_NATIVE_KERNEL`.
#define CLUTCH_COMMAND_NATIVE 5

// A flag of a command: its end must be reported with times.
#define CLUTCH_COMMAND_TIMED 1

// `data` points to `length` bytes, which need not be aligned.
#define CLUTCH_ARGUMENT_VALUE 1

// `data` is a `clutch_memory_handle`, of which the kernel sees `length` bytes from `offset`.
#define CLUTCH_ARGUMENT_MEMORY 2

// `data` is itself the pointer: null, or an address in shared memory.
#define CLUTCH_ARGUMENT_POINTER 3

// `length` bytes of local memory.
#define CLUTCH_ARGUMENT_LOCAL 4

// `data` is an `clutch_object_handle`: an image, sampler, pipe or on-device queue.
#define CLUTCH_ARGUMENT_OBJECT 5

// OpenCL C.
#define CLUTCH_INPUT_SOURCE 1

// A SPIR-V module.
#define CLUTCH_INPUT_SPIRV 2

// Names from `CL_DEVICE_BUILT_IN_KERNELS`, separated by semicolons.
#define CLUTCH_INPUT_BUILT_IN 3

// The result is to be linked later (`CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT`).
#define CLUTCH_OUTPUT_OBJECT 1

// The result is a library (`CL_PROGRAM_BINARY_TYPE_LIBRARY`).
#define CLUTCH_OUTPUT_LIBRARY 2

// The result has kernels (`CL_PROGRAM_BINARY_TYPE_EXECUTABLE`).
#define CLUTCH_OUTPUT_EXECUTABLE 4

// Bytes passed by value.
#define CLUTCH_PARAMETER_VALUE 1

// A pointer to global memory.
#define CLUTCH_PARAMETER_GLOBAL 2

// A pointer to constant memory.
#define CLUTCH_PARAMETER_CONSTANT 3

// A pointer to local memory.
#define CLUTCH_PARAMETER_LOCAL 4

// An image.
#define CLUTCH_PARAMETER_IMAGE 5

// A sampler.
#define CLUTCH_PARAMETER_SAMPLER 6

// A pipe.
#define CLUTCH_PARAMETER_PIPE 7

// An on-device queue.
#define CLUTCH_PARAMETER_QUEUE 8

// The kernel may read what the parameter refers to.
#define CLUTCH_ACCESS_READ 1

// The kernel may write it. Without this, copies in other memories stay fresh across a launch.
#define CLUTCH_ACCESS_WRITE 2

// The global size need not be a multiple of the local size.
#define CLUTCH_KERNEL_NON_UNIFORM 1

// `clGetKernelArgInfo` may show the parameters.
#define CLUTCH_KERNEL_ARGUMENT_INFO 2

// The kernel enqueues kernels, so it needs the default on-device queue.
#define CLUTCH_KERNEL_ENQUEUES 4

// The kernel demands a number of sub-groups in each work-group, which `kernel_query` gives for
// `CL_KERNEL_COMPILE_NUM_SUB_GROUPS`.
#define CLUTCH_KERNEL_SUB_GROUP_COUNT 8

// A key for `kernel_query`. The input is a `clutch_range`; the answer is the three `uint64_t` of the local
// size that a launch of it would get.
#define CLUTCH_KERNEL_QUERY_LOCAL_SIZE 1879048193

// Something failed.
#define CLUTCH_LOG_ERROR 1

// Something works, but worse than the user would expect.
#define CLUTCH_LOG_WARN 2

// A decision that a user may want to know of.
#define CLUTCH_LOG_INFO 3

// Detail for the driver's developer.
#define CLUTCH_LOG_DEBUG 4

// Detail about each command.
#define CLUTCH_LOG_TRACE 5

// The host compiles to a SPIR-V module.
#define CLUTCH_TARGET_SPIRV 1

// The host compiles to LLVM bitcode for `spir64`.
#define CLUTCH_TARGET_LLVM_BITCODE 2

// The driver made a kernel's machine code.
#define CLUTCH_TRACE_COMPILE 1

// A launch waited for that.
#define CLUTCH_TRACE_WAIT 2

// The memory domain of devices that work directly on the host's memory.
#define CLUTCH_DOMAIN_HOST 0

// The device takes `clutch_batch.waits`. Otherwise the host holds a batch back until what it depends on
// has ended or is earlier in the same stream.
#define CLUTCH_DEVICE_WAITS 1

// The device shares no handle and no shared memory with the driver's other devices, even in
// `CLUTCH_DOMAIN_HOST`. Unless it has system SVM, it reaches only shared memory that was allocated for it.
#define CLUTCH_DEVICE_APART 2

// A key for `device_query`. The answer is a `uint64_t`: the local memory up to which the host passes
// launches on, if that is more than `CL_DEVICE_LOCAL_MEM_SIZE`.
#define CLUTCH_DEVICE_QUERY_MOST_LOCAL_MEMORY 1879048194

// Coarse-grained SVM. The host may touch it whenever no command does, so a map is a marker.
#define CLUTCH_SHARED_COARSE 1

// Fine-grained SVM.
#define CLUTCH_SHARED_FINE 2

// Fine-grained SVM with atomics.
#define CLUTCH_SHARED_ATOMIC 3

// Unified shared memory that stays with the host.
#define CLUTCH_SHARED_USM_HOST 4

// Unified shared memory that only commands may touch.
#define CLUTCH_SHARED_USM_DEVICE 5

// Unified shared memory that moves.
#define CLUTCH_SHARED_USM_SHARED 6

// Host memory that the device copies from and to at full speed. A driver may refuse it.
#define CLUTCH_SHARED_STAGING 7

// The host loads the code into this process, and `clutch_compiler_table.run` runs it.
#define CLUTCH_FORM_LOADED 1

// A relocatable, position-independent ELF object for the host's architecture.
#define CLUTCH_FORM_OBJECT 2

// Bitcode of LLVM 22 for `spir64`, for a back end of the driver's own. Its address spaces must all
// be one flat, little-endian space of 64 bits.
#define CLUTCH_FORM_BITCODE 3

// The alignment of a launch's arguments, local memory and scratch memory.
#define CLUTCH_WORKER_ALIGNMENT 128

// Local memory needs so many readable bytes before and after it.
#define CLUTCH_WORKER_PADDING 1024

// 0 for success, or a negative OpenCL error code.
typedef int32_t clutch_status;

// A started driver. Like all handles it is chosen by the driver, and is never null.
typedef void *clutch_driver_handle;

// A device or a sub-device.
typedef void *clutch_device_handle;

// The driver's share of an OpenCL context: a set of its devices, opened together.
typedef void *clutch_context_handle;

// A run of bytes in one memory domain.
typedef void *clutch_memory_handle;

// An image, sampler, pipe or on-device queue.
typedef void *clutch_object_handle;

// A compiled object, library or executable for one device. It never changes.
typedef void *clutch_program_handle;

// A kernel of an executable. It holds no arguments, and may be launched on many streams at once.
typedef void *clutch_kernel_handle;

// An in-order timeline of commands on one device.
typedef void *clutch_stream_handle;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const uint8_t *data;
  // The number of elements.
  size_t count;
} clutch_slice_u8;

// Borrowed bytes or text. Text has no terminating NUL; it should be UTF-8, but source need not be.
typedef clutch_slice_u8 clutch_bytes;

// Where a result of unknown length goes. It is valid during the call that it is passed to.
typedef struct {
  // The first argument of `write`.
  void *state;
  // Appends `count` bytes. Calls must not overlap.
  void (*write)(void *state, const void *data, size_t count);
} clutch_sink;

// The host's name for a command. A driver only hands it back.
typedef uint64_t clutch_token;

// A driver's name for a batch. Tickets do not decrease along a stream, and need no release. They
// matter only to `wait` and to waits. A driver that takes waits gives each batch its own, and
// remembers those that failed as long as their stream.
typedef uint64_t clutch_ticket;

// How to make a stream.
typedef struct {
  // The size of this struct.
  size_t size;
  // `CLUTCH_STREAM_` flags.
  uint32_t flags;
  // A hint: `CL_QUEUE_PRIORITY_KHR`, or 0.
  uint32_t priority;
  // A hint: `CL_QUEUE_THROTTLE_KHR`, or 0.
  uint32_t throttle;
} clutch_stream_request;

// A submitted batch that another depends on.
typedef struct {
  // A stream of the same context and memory domain. It outlives the batch that waits.
  clutch_stream_handle stream;
  // What `submit` gave.
  clutch_ticket ticket;
} clutch_wait;

// One piece of work.
typedef struct {
  // Which type `body` has.
  uint32_t kind;
  // `CLUTCH_COMMAND_TIMED`, or 0.
  uint32_t flags;
  // What to report progress with.
  clutch_token token;
  // A struct that starts with its size.
  const void *body;
} clutch_command;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_command *data;
  // The number of elements.
  size_t count;
} clutch_slice_command;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_wait *data;
  // The number of elements.
  size_t count;
} clutch_slice_wait;

// Commands that are submitted together, and run in order after the stream's earlier ones.
//
// When a command fails, the rest of its batch and the batches that wait for it do not run, and end
// with `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`. The stream's other batches run as usual.
//
// The batch, its commands, their bodies, arguments and patterns are valid only during `submit`.
// The handles, and the host memory that is copied or filled, are valid until the command ends.
typedef struct {
  // The size of this struct.
  size_t size;
  // `CLUTCH_BATCH_` flags.
  uint32_t flags;
  // At least one command.
  clutch_slice_command commands;
  // What must end first. Empty unless the device has `CLUTCH_DEVICE_WAITS`.
  clutch_slice_wait waits;
} clutch_batch;

// One side of a copy: byte (x, y, z) is at `offset + x + y * row_pitch + z * slice_pitch`.
typedef struct {
  // Memory in the domain of the stream's device, or null.
  clutch_memory_handle memory;
  // Where in `memory`; without it, an address in host or shared memory.
  uint64_t offset;
  // Meaningless if there is one row.
  uint64_t row_pitch;
  // Meaningless if there is one slice.
  uint64_t slice_pitch;
} clutch_place;

// A read, a write or a copy. The bytes of the two sides do not overlap.
typedef struct {
  // The size of this struct.
  size_t size;
  // What is read.
  clutch_place source;
  // What is written.
  clutch_place target;
  // Bytes in a row, rows and slices; none is 0.
  uint64_t extent[3];
} clutch_transfer;

// Repeats a pattern along each row.
typedef struct {
  // The size of this struct.
  size_t size;
  // What is written.
  clutch_place target;
  // Bytes in a row (a multiple of the pattern's length), rows and slices; none is 0.
  uint64_t extent[3];
  // 1 to 128 bytes.
  clutch_bytes pattern;
} clutch_fill;

// One argument of a launch. Its kind suits the parameter.
typedef struct {
  // An `CLUTCH_ARGUMENT_` kind, which gives the other fields their meaning.
  uint32_t kind;
  // For memory, the `CLUTCH_ACCESS_` that the application's flags allow to kernels.
  uint32_t access;
  // A pointer or a handle.
  const void *data;
  // In bytes.
  uint64_t offset;
  // In bytes.
  uint64_t length;
} clutch_argument;

// The work-items of a launch. Unused dimensions have offset 0 and size 1.
typedef struct {
  // 1 to 3.
  uint32_t dimensions;
  // The first global id.
  uint64_t offset[3];
  // Never 0: the host turns an empty launch into a marker.
  uint64_t global[3];
  // All 0 if the driver is to choose. It divides `global` unless `CLUTCH_KERNEL_NON_UNIFORM` is set.
  uint64_t local[3];
} clutch_range;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_argument *data;
  // The number of elements.
  size_t count;
} clutch_slice_argument;

// Runs a kernel. It ends after the kernels that it enqueues.
typedef struct {
  // The size of this struct.
  size_t size;
  // A kernel that was built for the stream's device, or for one that it is a sub-device of.
  clutch_kernel_handle kernel;
  // The work-items.
  clutch_range range;
  // One for each parameter.
  clutch_slice_argument arguments;
  // The default on-device queue, or null.
  clutch_object_handle default_queue;
} clutch_launch;

// Calls a function on the host's processor.
typedef struct {
  // The size of this struct.
  size_t size;
  // The application's function.
  void (*function)(void *argument);
  // Its argument, with buffers already replaced by addresses. Valid until the command ends.
  void *argument;
} clutch_native;

// A header that is embedded in a compilation.
typedef struct {
  // What `#include` calls it.
  clutch_bytes name;
  // Its text.
  clutch_bytes source;
} clutch_header;

// The value of a SPIR-V specialisation constant.
typedef struct {
  // Its `SpecId`.
  uint32_t id;
  // How many bytes the application gave.
  uint32_t width;
  // Those bytes, extended with zeros.
  uint64_t value;
} clutch_constant;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_header *data;
  // The number of elements.
  size_t count;
} clutch_slice_header;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_constant *data;
  // The number of elements.
  size_t count;
} clutch_slice_constant;

// What to compile.
typedef struct {
  // The size of this struct.
  size_t size;
  // An `CLUTCH_INPUT_` kind that the device reports it can take.
  uint32_t input_kind;
  // `CLUTCH_OUTPUT_OBJECT` or `CLUTCH_OUTPUT_EXECUTABLE`.
  uint32_t output_kind;
  // The source, module or names.
  clutch_bytes input;
  // The application's options, unchecked.
  clutch_bytes options;
  // Embedded headers, for source.
  clutch_slice_header headers;
  // Specialisation constants, for SPIR-V.
  clutch_slice_constant constants;
} clutch_compile_request;

// One parameter of a kernel.
typedef struct {
  // A `CLUTCH_PARAMETER_` kind.
  uint32_t kind;
  // `CLUTCH_ACCESS_` flags. For an image or a pipe they are its access qualifier.
  uint32_t access;
  // The size of a value, or 0 if any size is to be accepted.
  uint64_t value_size;
  // `CL_KERNEL_ARG_TYPE_QUALIFIER`.
  uint64_t type_qualifiers;
  // `CL_KERNEL_ARG_NAME`, or empty.
  clutch_bytes name;
  // `CL_KERNEL_ARG_TYPE_NAME`, or empty.
  clutch_bytes type_name;
} clutch_parameter;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_parameter *data;
  // The number of elements.
  size_t count;
} clutch_slice_parameter;

// What the host must know of a kernel to check its launches.
typedef struct {
  // The size of this struct.
  size_t size;
  // `CLUTCH_KERNEL_` flags.
  uint32_t flags;
  // The parameters, in order.
  clutch_slice_parameter parameters;
  // `CL_KERNEL_ATTRIBUTES`.
  clutch_bytes attributes;
  // `CL_KERNEL_WORK_GROUP_SIZE`.
  uint64_t max_work_group_size;
  // `CL_KERNEL_COMPILE_WORK_GROUP_SIZE`, or zeros.
  uint64_t required_work_group_size[3];
  // `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
  uint64_t preferred_multiple;
  // `CL_KERNEL_LOCAL_MEM_SIZE`, without the arguments.
  uint64_t local_memory;
  // `CL_KERNEL_PRIVATE_MEM_SIZE`.
  uint64_t private_memory;
  // The size of all sub-groups but a work-group's last, from which the host answers the sub-group
  // queries. With 0 it passes them to `kernel_query`. Where the size depends on the local size,
  // `kernel_query` answers `CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE`, and that counts.
  uint32_t sub_group_size;
  // The sub-group size that the source demands, or 0.
  uint32_t required_sub_group_size;
} clutch_kernel_info;

// When a command ran. All zero if it was not measured.
typedef struct {
  // It began.
  uint64_t start;
  // It ended, apart from the kernels that it enqueued.
  uint64_t end;
  // Those ended too.
  uint64_t complete;
} clutch_times;

// News of one command.
typedef struct {
  // The size of this struct.
  size_t size;
  // The command's token.
  clutch_token token;
  // `CLUTCH_PROGRESS_RUNNING`; or the end: `CLUTCH_PROGRESS_COMPLETE` or an error code.
  clutch_status status;
  // Needed with `CLUTCH_PROGRESS_COMPLETE`, for a command that has `CLUTCH_COMMAND_TIMED`.
  clutch_times times;
  // Why the command failed. For a launch that ends well it may say how it ran, for the trace.
  clutch_bytes message;
} clutch_progress;

// The host's services. The table lives as long as the process, any thread may call it, and no entry
// within `size` is null.
typedef struct {
  // The size of this struct.
  size_t size;
  // The first argument of each entry.
  void *state;
  // The most detailed `CLUTCH_LOG_` level that is recorded, or 0 for none.
  uint32_t log_level;
  // Records a line at a `CLUTCH_LOG_` level.
  void (*log)(void *state, uint32_t level, clutch_bytes message);
  // Says why the entry that this thread is in is about to return an error.
  void (*explain)(void *state, clutch_bytes message);
  // Writes a setting such as `cpu.threads` as text, or returns false if it is not set. Sizes are
  // in bytes, switches are `true` or `false`, and lists are separated by colons. The key
  // `compiler.dir` gives the directory that holds `clutch-compiler`.
  bool (*setting)(void *state, clutch_bytes key, clutch_sink value);
  // Reports on a command. Each accepted command ends exactly once, from any thread, even inside
  // `submit`. Reports that different threads make may overtake one another.
  //
  // From inside this call the host may call `submit`, `flush`, `poll`, `allocate`, the queries, the
  // makers of images and samplers, and the release of anything but streams, contexts and devices.
  // So hold no lock that those take. It never waits there, and runs no code of the application.
  void (*progress)(void *state, const clutch_progress *progress);
  // Delivers the output of `printf` in a command that has not ended yet.
  void (*print)(void *state, clutch_token token, clutch_bytes text);
  // Says that a device will do no more work. Its commands must still end, with an error.
  void (*device_lost)(void *state, clutch_device_handle device, clutch_bytes why);
  // Compiles OpenCL C to a `CLUTCH_TARGET_` form, for the features that `device` reports.
  clutch_status (*compile)(void *state,
                    clutch_device_handle device,
                    const clutch_compile_request *request,
                    uint32_t target,
                    clutch_sink output,
                    clutch_sink log);
  // Returns the table of a service, which lives as long as the process, or null. There is one:
  // `compiler`, version 1, a `clutch_compiler_table`. The first release's table ends before this entry.
  const void *(*service)(void *state, clutch_bytes name, uint32_t version);
  // Adds to the user's timeline and profile a `CLUTCH_TRACE_` activity of this thread, from `start` until
  // now. `kernel` is a name, and `plan` is empty or says how it runs. It does nothing unless the
  // setting `trace` is set.
  void (*trace)(void *state, uint32_t kind, clutch_bytes kernel, clutch_bytes plan, uint64_t start);
} clutch_host_table;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_device_handle *data;
  // The number of elements.
  size_t count;
} clutch_slice_device_handle;

// What to allocate.
typedef struct {
  // The size of this struct.
  size_t size;
  // In bytes; not 0.
  uint64_t length;
  // A hint: the application's `cl_mem_flags`.
  uint64_t flags;
  // Null, or in `CLUTCH_DOMAIN_HOST` the bytes to use in place. They may have any alignment, and outlive
  // the handle.
  void *host_address;
} clutch_memory_request;

// What was allocated. Its contents are undefined.
typedef struct {
  // What commands call it.
  clutch_memory_handle handle;
  // In `CLUTCH_DOMAIN_HOST` its address, where the host reads and writes it between commands; else null.
  void *host_address;
  // Its address as kernels see it, or 0 if that is not fixed.
  uint64_t device_address;
} clutch_allocation;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_program_handle *data;
  // The number of elements.
  size_t count;
} clutch_slice_program_handle;

// A driver's entries. Those up to `submit` are required.
typedef struct {
  // The size of this struct.
  size_t size;
  // `CLUTCH_ABI_VERSION`. This field and `size` are the same in every version.
  uint32_t abi_version;
  // A short name such as `cpu`, with a NUL. Of two drivers with one name, the first is used.
  const char *name;
  // Starts the driver, once, before any other entry. A driver is never stopped or unloaded.
  clutch_status (*start)(const clutch_host_table *host, clutch_driver_handle *driver);
  // Writes a `clutch_device_entry` for each device, in a stable order. Having none is no error.
  clutch_status (*devices)(clutch_driver_handle driver, clutch_sink devices);
  // Writes the value of a `cl_device_info` as `clGetDeviceInfo` would, but text needs no NUL.
  // On `CL_INVALID_VALUE` the host gives the least that OpenCL allows. A device must answer
  // `CL_DEVICE_NAME`, `CL_DEVICE_TYPE`, `CL_DEVICE_GLOBAL_MEM_SIZE` and
  // `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
  clutch_status (*device_query)(clutch_driver_handle driver, clutch_device_handle device, uint32_t key, clutch_sink value);
  // Opens one or more different devices for an OpenCL context. A driver with no state for a
  // context may give the same handle each time.
  clutch_status (*context_open)(clutch_driver_handle driver, clutch_slice_device_handle devices, clutch_context_handle *context);
  // Closes a context.
  void (*context_close)(clutch_driver_handle driver, clutch_context_handle context);
  // Allocates in the memory domain of `device`, aligned to `CL_DEVICE_MEM_BASE_ADDR_ALIGN`. That
  // is in bits; for a driver that does not answer it, it is 128 bytes.
  clutch_status (*allocate)(clutch_driver_handle driver,
                     clutch_context_handle context,
                     clutch_device_handle device,
                     const clutch_memory_request *request,
                     clutch_allocation *allocation);
  // Frees memory.
  void (*memory_release)(clutch_driver_handle driver, clutch_memory_handle memory);
  // Makes a stream.
  clutch_status (*stream_create)(clutch_driver_handle driver,
                          clutch_context_handle context,
                          clutch_device_handle device,
                          const clutch_stream_request *request,
                          clutch_stream_handle *stream);
  // Frees a stream whose commands have all been reported as ended. The thread that reported the
  // last may still be on its way out of `progress`. This is never called from inside `progress`,
  // so it may join that thread.
  void (*stream_release)(clutch_driver_handle driver, clutch_stream_handle stream);
  // Accepts a batch, and may run it before it returns. On an error it has accepted and reported
  // nothing. Work may be held back until `flush`, `poll` or `wait`.
  clutch_status (*submit)(clutch_driver_handle driver, clutch_stream_handle stream, const clutch_batch *batch, clutch_ticket *ticket);
  // Sees to it that all batches so far, and those that they wait for, end and are reported with no
  // further call from the host. Null if `submit` does that.
  void (*flush)(clutch_driver_handle driver, clutch_stream_handle stream);
  // Flushes, and reports what has ended, without blocking. The host also calls it when a callback or
  // a command waits for a report, so the rest should be prompt. Null if reports are never late.
  void (*poll)(clutch_driver_handle driver, clutch_stream_handle stream);
  // Lends this thread to the driver, which flushes and may run commands on it. It returns when the
  // batch has ended, or sooner if it has no use for the thread: the host goes by `progress` alone,
  // and sleeps until then. If this is null the host flushes and sleeps.
  void (*wait)(clutch_driver_handle driver, clutch_stream_handle stream, clutch_ticket ticket);
  // Makes a program from source, SPIR-V or built-in kernels. Bad input gives
  // `CL_BUILD_PROGRAM_FAILURE` and bad options `CL_INVALID_BUILD_OPTIONS`, here and in `link`;
  // the host turns them into the codes of the call that the application made.
  clutch_status (*compile)(clutch_driver_handle driver,
                    clutch_context_handle context,
                    clutch_device_handle device,
                    const clutch_compile_request *request,
                    clutch_sink log,
                    clutch_program_handle *program);
  // Links objects and libraries: to a library if the options have `-create-library`, else to an
  // executable. The result does not depend on the inputs staying alive.
  clutch_status (*link)(clutch_driver_handle driver,
                 clutch_context_handle context,
                 clutch_device_handle device,
                 clutch_slice_program_handle inputs,
                 clutch_bytes options,
                 clutch_sink log,
                 clutch_program_handle *program);
  // Makes a program from what `serialise` wrote. The bytes come from the application, unchecked:
  // the answer to bad ones is `CL_INVALID_BINARY`.
  clutch_status (*load)(clutch_driver_handle driver,
                 clutch_context_handle context,
                 clutch_device_handle device,
                 clutch_bytes binary,
                 clutch_program_handle *program);
  // Writes a program's binary.
  clutch_status (*serialise)(clutch_driver_handle driver, clutch_program_handle program, clutch_sink binary);
  // Like `device_query`. A program must answer `CL_PROGRAM_BINARY_TYPE`, and an executable
  // `CL_PROGRAM_KERNEL_NAMES`; `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE` is optional.
  clutch_status (*program_query)(clutch_driver_handle driver, clutch_program_handle program, uint32_t key, clutch_sink value);
  // Frees a program.
  void (*program_release)(clutch_driver_handle driver, clutch_program_handle program);
  // Finds a kernel of an executable, or returns `CL_INVALID_KERNEL_NAME`. `info`, and all that it
  // points to, is the driver's and stays valid until the kernel is released.
  clutch_status (*kernel_create)(clutch_driver_handle driver,
                          clutch_program_handle program,
                          clutch_bytes name,
                          clutch_kernel_handle *kernel,
                          const clutch_kernel_info **info);
  // Answers `CLUTCH_KERNEL_QUERY_LOCAL_SIZE`, and any `cl_kernel_work_group_info` or
  // `cl_kernel_sub_group_info` that `clutch_kernel_info` does not, or returns `CL_INVALID_VALUE`. For
  // `CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT` it gives three sizes, of which only the first may
  // exceed 1. An answer to `CL_KERNEL_WORK_GROUP_SIZE` lowers what the application is told, but
  // not what a launch may have. `device` is where the kernel would run.
  clutch_status (*kernel_query)(clutch_driver_handle driver,
                         clutch_kernel_handle kernel,
                         clutch_device_handle device,
                         uint32_t key,
                         clutch_bytes input,
                         clutch_sink value);
  // Frees a kernel.
  void (*kernel_release)(clutch_driver_handle driver, clutch_kernel_handle kernel);
  // Returns the table of an optional ability, which lives as long as the process, or null.
  const void *(*ability)(clutch_driver_handle driver, clutch_bytes name, uint32_t version);
  // Frees an image, sampler, pipe or on-device queue. Required if an ability makes them.
  void (*object_release)(clutch_driver_handle driver, clutch_object_handle object);
  // A hint: the `cl_device_type`s that its devices can have, or 0 for any. The host need not start
  // the driver until an application asks for one of them.
  uint64_t device_types;
  // Like `devices`, but it may leave out those that have none of these `cl_device_type`s, and so
  // need not start them. A device has the same handle in every list.
  clutch_status (*devices_of_type)(clutch_driver_handle driver, uint64_t types, clutch_sink devices);
} clutch_driver_table;

// The type of `clutch_driver_entry`, the one function that a driver exports. It returns a table
// that lives as long as the process, for an ABI version from `oldest` to `newest` if it can, and
// else for its own, so that the host can say why it refuses. It starts nothing, but may ask for a
// `service`. The host copies the table at once, so entries that are set later are not seen.
typedef const clutch_driver_table *(*clutch_entry)(const clutch_host_table *host, uint32_t oldest, uint32_t newest);

// A device, as it is listed.
typedef struct {
  // Valid as long as the process.
  clutch_device_handle handle;
  // `CLUTCH_DOMAIN_HOST`, which all drivers share, or a number of this driver's own. Devices of one
  // driver and one domain share their allocations; the host copies between domains.
  uint32_t memory_domain;
  // `CLUTCH_DEVICE_` flags.
  uint32_t flags;
} clutch_device_entry;

// An image, as a view of linear memory. The host reads, writes, copies and fills an image through
// that memory, so a driver that keeps pixels in another form must keep the two in step.
typedef struct {
  // The size of this struct.
  size_t size;
  // Holds the pixels.
  clutch_memory_handle memory;
  // Where the first pixel is.
  uint64_t offset;
  // A `cl_mem_object_type`.
  uint32_t image_type;
  // A `cl_channel_order`.
  uint32_t channel_order;
  // A `cl_channel_type`.
  uint32_t channel_type;
  // The bytes of one pixel.
  uint32_t pixel_size;
  // The `CLUTCH_ACCESS_` that the application's flags allow to kernels.
  uint32_t access;
  // Width, height, and depth or layers (of a 1D array too); 1 where there is none.
  uint64_t extent[3];
  // Bytes from row to row; never 0.
  uint64_t row_pitch;
  // Bytes from slice to slice, or layer to layer; never 0.
  uint64_t slice_pitch;
} clutch_image_request;

// How a sampler reads.
typedef struct {
  // The size of this struct.
  size_t size;
  // 1 if coordinates are normalised, else 0.
  uint32_t normalised;
  // A `cl_addressing_mode`.
  uint32_t addressing;
  // A `cl_filter_mode`.
  uint32_t filter;
} clutch_sampler_request;

// The ability `images`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Writes the `cl_image_format`s for a `cl_mem_object_type` and `cl_mem_flags`.
  clutch_status (*formats)(clutch_driver_handle driver,
                    clutch_device_handle device,
                    uint32_t image_type,
                    uint64_t flags,
                    clutch_sink formats);
  // Makes an image for all devices in the memory domain of `device`.
  clutch_status (*image_create)(clutch_driver_handle driver,
                         clutch_context_handle context,
                         clutch_device_handle device,
                         const clutch_image_request *request,
                         clutch_object_handle *image);
  // Makes a sampler for all devices in the memory domain of `device`.
  clutch_status (*sampler_create)(clutch_driver_handle driver,
                           clutch_context_handle context,
                           clutch_device_handle device,
                           const clutch_sampler_request *request,
                           clutch_object_handle *sampler);
} clutch_image_table;

// Memory with one address for the host and all devices of a context.
typedef struct {
  // The size of this struct.
  size_t size;
  // A `CLUTCH_SHARED_` kind.
  uint32_t kind;
  // In bytes; not 0.
  uint64_t length;
  // A power of two.
  uint64_t alignment;
} clutch_shared_request;

// The ability `shared_memory`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Allocates near `device`. The handle is freed with `memory_release`.
  clutch_status (*allocate)(clutch_driver_handle driver,
                     clutch_context_handle context,
                     clutch_device_handle device,
                     const clutch_shared_request *request,
                     clutch_memory_handle *memory,
                     void **address);
} clutch_shared_memory_table;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const ptrdiff_t *data;
  // The number of elements.
  size_t count;
} clutch_slice_isize;

// The ability `sub_devices`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Writes the `clutch_device_handle`s of new sub-devices, which have the flags and the memory domain of
  // their parent. `properties` is the list of `clCreateSubDevices` without its last 0. Each answers
  // `CL_DEVICE_PARTITION_TYPE` itself if it has resolved `NEXT_PARTITIONABLE`.
  clutch_status (*partition)(clutch_driver_handle driver, clutch_device_handle device, clutch_slice_isize properties, clutch_sink devices);
  // Frees a sub-device.
  void (*release)(clutch_driver_handle driver, clutch_device_handle device);
} clutch_sub_device_table;

// The ability `pipes`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Makes an empty pipe for all devices in the memory domain of `device`. It never leaves them.
  clutch_status (*create)(clutch_driver_handle driver,
                   clutch_context_handle context,
                   clutch_device_handle device,
                   uint32_t packet_size,
                   uint32_t packets,
                   clutch_object_handle *pipe);
} clutch_pipe_table;

// The ability `device_queues`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Makes an on-device queue of `length` bytes with these `cl_command_queue_properties`.
  clutch_status (*create)(clutch_driver_handle driver,
                   clutch_context_handle context,
                   clutch_device_handle device,
                   uint64_t properties,
                   uint32_t length,
                   clutch_object_handle *queue);
} clutch_device_queue_table;

// The ability `program_variables`, version 1.
typedef struct {
  // The size of this struct.
  size_t size;
  // Gives the address and the size of an executable's variable in global memory, or
  // `CL_INVALID_ARG_VALUE` if it has none of that name. The address lasts as long as the program,
  // and copies take it in a `clutch_place` without memory.
  clutch_status (*find)(clutch_driver_handle driver,
                 clutch_program_handle program,
                 clutch_bytes name,
                 uint64_t *address,
                 uint64_t *length);
} clutch_program_variable_table;

// What a compiler is to compile for.
typedef struct {
  // The size of this struct.
  size_t size;
  // The `CLUTCH_FORM_` of kernels' code.
  uint32_t form;
  // The work-groups that run at once. It is `CL_DEVICE_MAX_COMPUTE_UNITS`; 0 means 1.
  uint32_t compute_units;
  // Words, separated by spaces. Each extension and feature of OpenCL C whose name holds one is
  // left out, so `fp64 subgroup` leaves out all of double precision and of sub-groups. Images,
  // pipes, enqueueing and clocks are always left out.
  clutch_bytes without;
  // For `CLUTCH_FORM_OBJECT`, the instructions to use, as LLVM spells them: `+avx2,+fma`. Empty means
  // those of the processor that this runs on.
  clutch_bytes features;
} clutch_compiler_request;

// Work-groups of one size. A launch is one box, or up to eight if its work-groups are not uniform.
// A driver needs only `group_count`, and passes the rest on.
typedef struct {
  // 1 to 3.
  uint64_t dimensions;
  // The launch's first global id.
  uint64_t global_offset[3];
  // The launch's size.
  uint64_t global_size[3];
  // The size of the launch's whole work-groups.
  uint64_t enqueued_local_size[3];
  // The work-groups of the launch.
  uint64_t launch_groups[3];
  // The size of this box's work-groups.
  uint64_t local_size[3];
  // The id of this box's first work-group.
  uint64_t first_group[3];
  // The work-groups of this box.
  uint64_t group_count[3];
} clutch_group_box;

// The functions by which a kernel's code calls the driver.
typedef struct {
  // Zero.
  size_t reserved[4];
  // Takes one call of `printf`, for `clutch_compiler_table.format`. `worker` is the `clutch_worker` that the
  // code was given. Returns 0, or -1 on failure.
  int32_t (*print)(const void *worker, const uint64_t *record, uint64_t words);
} clutch_imports;

// What one thread needs to run a kernel's code. All its addresses are the device's.
typedef struct {
  // The bytes of `clutch_dispatch.arguments`, aligned to `CLUTCH_WORKER_ALIGNMENT`.
  const void *arguments;
  // One of `clutch_dispatch.boxes`.
  const clutch_group_box *group_box;
  // `local_size` bytes of this thread's own, aligned, with `CLUTCH_WORKER_PADDING` on both sides.
  void *local;
  // `clutch_dispatch.local_size`.
  uint64_t local_size;
  // `clutch_dispatch.scratch_size` bytes of this thread's own, aligned.
  void *scratch;
  // The program's block of variables, or null if `clutch_code.variables_size` is 0.
  void *variables;
  // For `printf`.
  const clutch_imports *imports;
  // Zero.
  uint64_t reserved[2];
  // The driver's own.
  void *driver;
} clutch_worker;

// The type of `__clutch_entry`, the one global symbol of a kernel's code. It runs the work-groups
// from `first` up to `end` of the worker's box, with their barriers. The floating-point unit must
// round to nearest, keep denormals and not trap.
typedef void (*clutch_groups_function)(const clutch_worker *worker, uint64_t first, uint64_t end);

// A kernel's code, for any launch, with OpenCL's built-in functions linked in. Its undefined symbols
// are the helpers that LLVM calls: `memcpy` and its kin, and those of libm and libgcc.
typedef struct {
  // The size of this struct.
  size_t size;
  // The object or the bitcode.
  clutch_bytes bytes;
  // The stack that a call of an object needs, apart from `clutch_imports.print`.
  uint64_t stack_size;
  // The size of the block of variables at program scope, or 0 if this kernel uses none. All
  // kernels of a program share one block.
  uint64_t variables_size;
  // Its alignment.
  uint64_t variables_alignment;
} clutch_code;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const clutch_group_box *data;
  // The number of elements.
  size_t count;
} clutch_slice_group_box;

// A launch that is ready to run. It holds a copy of the arguments, and does not need its kernel.
typedef struct {
  // The size of this struct.
  size_t size;
  // The work-groups of all boxes.
  uint64_t groups;
  // Where those are.
  clutch_slice_group_box boxes;
  // The packed arguments, aligned to `CLUTCH_WORKER_ALIGNMENT`.
  clutch_bytes arguments;
  // The local memory of one work-group.
  uint64_t local_size;
  // The scratch memory of one thread, where private values wait at barriers.
  uint64_t scratch_size;
} clutch_dispatch;

// A borrowed array. `data` may be null if `count` is 0.
typedef struct {
  // The first element.
  const uint64_t *data;
  // The number of elements.
  size_t count;
} clutch_slice_u64;

// The service `compiler`, version 1.
//
// The entries from `device_query` to `kernel_release` have the types and the contracts of those in
// `clutch_driver_table`, with the compiler as `driver`. They do not look at a context or a device. So a driver
// either passes its own calls on, or puts them in its table in `clutch_driver_entry` and gives the
// compiler as its own handle in `start`.
//
// An entry that fails has called `explain`. Any thread may call any entry at any time.
typedef struct {
  // The size of this struct.
  size_t size;
  // Makes a compiler, which lives as long as the process. This starts nothing, and is quick.
  clutch_status (*create)(const clutch_host_table *host, const clutch_compiler_request *request, clutch_driver_handle *compiler);
  // Writes why this thread's last call failed, as for the message of a `clutch_progress`.
  void (*reason)(clutch_sink reason);
  // Answers the queries about the language, the extensions, work-groups and sub-groups. Ask it
  // what the driver has no answer to.
  clutch_status (*device_query)(clutch_driver_handle compiler, clutch_device_handle device, uint32_t key, clutch_sink value);
  // Takes OpenCL C and SPIR-V.
  clutch_status (*compile)(clutch_driver_handle compiler,
                    clutch_context_handle context,
                    clutch_device_handle device,
                    const clutch_compile_request *request,
                    clutch_sink log,
                    clutch_program_handle *program);
  // Links programs of this compiler.
  clutch_status (*link)(clutch_driver_handle compiler,
                 clutch_context_handle context,
                 clutch_device_handle device,
                 clutch_slice_program_handle inputs,
                 clutch_bytes options,
                 clutch_sink log,
                 clutch_program_handle *program);
  // Opens a binary of this or an earlier release.
  clutch_status (*load)(clutch_driver_handle compiler,
                 clutch_context_handle context,
                 clutch_device_handle device,
                 clutch_bytes binary,
                 clutch_program_handle *program);
  // Writes a binary.
  clutch_status (*serialise)(clutch_driver_handle compiler, clutch_program_handle program, clutch_sink binary);
  // Answers for a program.
  clutch_status (*program_query)(clutch_driver_handle compiler, clutch_program_handle program, uint32_t key, clutch_sink value);
  // Frees a program.
  void (*program_release)(clutch_driver_handle compiler, clutch_program_handle program);
  // Finds a kernel, and describes its parameters.
  clutch_status (*kernel_create)(clutch_driver_handle compiler,
                          clutch_program_handle program,
                          clutch_bytes name,
                          clutch_kernel_handle *kernel,
                          const clutch_kernel_info **info);
  // Answers for a kernel.
  clutch_status (*kernel_query)(clutch_driver_handle compiler,
                         clutch_kernel_handle kernel,
                         clutch_device_handle device,
                         uint32_t key,
                         clutch_bytes input,
                         clutch_sink value);
  // Frees a kernel.
  void (*kernel_release)(clutch_driver_handle compiler, clutch_kernel_handle kernel);
  // Copies and packs a launch's arguments, chooses a local size if it has none, and cuts it into
  // boxes. A kernel's first launch makes its code, or takes that from the cache.
  //
  // The launch's kernel is this compiler's. In place of each `CLUTCH_ARGUMENT_MEMORY` the driver gives an
  // `CLUTCH_ARGUMENT_POINTER`: `data` is the address on the device, with the offset added, and the other
  // fields are not read.
  clutch_status (*dispatch)(clutch_driver_handle compiler, const clutch_launch *launch, const clutch_dispatch **dispatch);
  // Frees a dispatch.
  void (*dispatch_release)(clutch_driver_handle compiler, const clutch_dispatch *dispatch);
  // For `CLUTCH_FORM_LOADED`: runs the work-groups from `first` up to `end`, of `clutch_dispatch.groups`, on this
  // thread. It provides the stack, local memory and program variables. Threads may run different
  // spans at once. What `printf` prints goes to `output`, for the host's `print`.
  clutch_status (*run)(clutch_driver_handle compiler,
                const clutch_dispatch *dispatch,
                uint64_t first,
                uint64_t end,
                clutch_sink output);
  // For the other forms: a kernel's code, which is valid until the kernel is released. The driver
  // loads it, and calls its `clutch_groups_function` for each box of a dispatch.
  clutch_status (*code)(clutch_driver_handle compiler, clutch_kernel_handle kernel, const clutch_code **code);
  // Writes the first contents of the block of variables, for a block at this address on the device.
  clutch_status (*variables)(clutch_driver_handle compiler, clutch_kernel_handle kernel, uint64_t address, clutch_sink contents);
  // Writes the text of a record from `clutch_imports.print`. Its strings are constants of the code:
  // `image` is a copy of the device's memory from `image_address` on that holds them. With an empty
  // image they are read in this process.
  clutch_status (*format)(clutch_driver_handle compiler,
                   clutch_slice_u64 record,
                   clutch_bytes image,
                   uint64_t image_address,
                   clutch_sink text);
} clutch_compiler_table;

// The command has ended well (`CL_COMPLETE`).
#define CLUTCH_PROGRESS_COMPLETE 0

// The command has started (`CL_RUNNING`). A driver need not report this.
#define CLUTCH_PROGRESS_RUNNING 1

/* The one function that a driver exports; see `clutch_entry`. */
__attribute__((visibility("default")))
const clutch_driver_table *clutch_driver_entry(const clutch_host_table *host, uint32_t oldest, uint32_t newest);

#ifdef __cplusplus
}
#endif

#endif
