//! `cl_khr_command_buffer`, with mutable dispatch and several queues.

use std::ptr::{null, null_mut};

use clutch_tests::cl::*;
use clutch_tests::*;

use crate::cuda::graphs::singles_and_graphed;

const SOURCE: &str = "kernel void append(global int *p, int digit) { p[get_global_id(0)] = p[get_global_id(0)] * 10 + digit; }";

/// Calls a function of the extensions, found by its name.
macro_rules! khr {
    ($name:ident($($argument:expr),*) as $type:ty) => {{
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        // SAFETY: the function has the header's type, and the tests' handles and arrays are live.
        unsafe {
            let found = clGetExtensionFunctionAddressForPlatform(platform(), name);
            std::mem::transmute::<*mut std::ffi::c_void, $type>(found).unwrap()($($argument),*)
        }
    }};
}

/// Records a command with no sync points, given the arguments after the properties.
macro_rules! record {
    ($commands:ident, $name:ident($($argument:expr),*) as $type:ty) => {
        check(khr!($name($commands.0, null_mut(), null(), $($argument,)* 0, null(), null_mut(), null_mut()) as $type))
    };
}

struct Commands(cl_command_buffer_khr);

impl Commands {
    fn new(queues: &[cl_command_queue], flags: u64) -> Self {
        let (count, properties) =
            (queues.len() as cl_uint, [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0]);
        Self(create(|code| {
            khr!(clCreateCommandBufferKHR(count, queues.as_ptr(), properties.as_ptr(), code)
                as clCreateCommandBufferKHR_t)
        }))
    }

    fn launch(
        &self,
        queue: cl_command_queue,
        kernel: &Kernel,
        after: &[u32],
    ) -> Result<(u32, cl_mutable_command_khr), cl_int> {
        let (count, after) =
            (after.len() as cl_uint, after.first().map_or(null(), std::ptr::from_ref));
        let (mut point, mut handle) = (0, null_mut());
        match khr!(clCommandNDRangeKernelKHR(
            self.0,
            queue,
            null(),
            kernel.raw(),
            1,
            null(),
            &1,
            null(),
            count,
            after,
            &mut point,
            &mut handle
        ) as clCommandNDRangeKernelKHR_t)
        {
            CL_SUCCESS => Ok((point, handle)),
            code => Err(code),
        }
    }

    fn finalise(&self) {
        check(khr!(clFinalizeCommandBufferKHR(self.0) as clFinalizeCommandBufferKHR_t));
    }

    fn enqueue(&self, after: Option<&Event>) -> Result<Event, cl_int> {
        let (after, mut event) = (after.map(Event::raw), null_mut());
        let (count, after) =
            (after.is_some().into(), after.as_ref().map_or(null(), std::ptr::from_ref));
        match khr!(clEnqueueCommandBufferKHR(0, null_mut(), self.0, count, after, &mut event)
            as clEnqueueCommandBufferKHR_t)
        {
            // SAFETY: the event gets one owner.
            CL_SUCCESS => Ok(unsafe { Event::from_raw(event) }),
            code => Err(code),
        }
    }

    fn run(&self) {
        assert_eq!(self.enqueue(None).unwrap().wait(), CL_COMPLETE);
    }

    /// Sets the digit of each command, and gives it these work-items.
    fn update(&self, commands: &[cl_mutable_command_khr], digit: i32, items: usize) -> cl_int {
        let argument = cl_mutable_dispatch_arg_khr {
            arg_index: 1,
            arg_size: 4,
            arg_value: (&raw const digit).cast(),
        };
        // SAFETY: zeros are valid counts and null pointers.
        let empty = unsafe { std::mem::zeroed() };
        let config = |&command| cl_mutable_dispatch_config_khr {
            command,
            num_args: 1,
            arg_list: &argument,
            global_work_size: &items,
            ..empty
        };
        let configs: Vec<_> = commands.iter().map(config).collect();
        let mut pointers: Vec<_> =
            configs.iter().map(|config| std::ptr::from_ref(config).cast()).collect();
        let (count, kinds) = (configs.len() as cl_uint, vec![0; configs.len()]);
        khr!(clUpdateMutableCommandsKHR(self.0, count, kinds.as_ptr(), pointers.as_mut_ptr())
            as clUpdateMutableCommandsKHR_t)
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        khr!(clReleaseCommandBufferKHR(self.0) as clReleaseCommandBufferKHR_t);
    }
}

fn queue(session: &Session, properties: u64) -> Queue {
    let (context, list) = (session.context.raw(), [CL_QUEUE_PROPERTIES.into(), properties, 0]);
    // SAFETY: the list ends with 0, and the queue gets one owner.
    unsafe {
        Queue::from_raw(create(|code| {
            clCreateCommandQueueWithProperties(context, session.device, list.as_ptr(), code)
        }))
    }
}

fn gate(session: &Session) -> Event {
    // SAFETY: the event gets one owner.
    unsafe { Event::from_raw(create(|code| clCreateUserEvent(session.context.raw(), code))) }
}

fn open(gate: &Event, status: cl_int) {
    // SAFETY: the event is live.
    check(unsafe { clSetUserEventStatus(gate.raw(), status) });
}

on_devices!(a_replay_has_the_recorded_arguments_and_one_event: cpu, bridge, gpu);
fn a_replay_has_the_recorded_arguments_and_one_event(session: &Session) {
    let (kernel, number) = (session.kernel(SOURCE, "append"), session.zeros::<i32>(1));
    let commands = Commands::new(&[session.queue.raw()], 0);
    assert_eq!(commands.launch(null_mut(), &kernel, &[]), Err(CL_INVALID_KERNEL_ARGS));
    for digit in [1, 2] {
        kernel.set_arguments(&[&number, &digit]);
        commands.launch(null_mut(), &kernel, &[]).unwrap();
    }
    assert_eq!(
        commands.launch(null_mut(), &kernel, &[3]),
        Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)
    );
    assert_eq!(commands.enqueue(None).unwrap_err(), CL_INVALID_OPERATION);
    commands.finalise();
    assert_eq!(commands.launch(null_mut(), &kernel, &[]), Err(CL_INVALID_OPERATION));
    drop(kernel);

    let failing = gate(session);
    let skipped = commands.enqueue(Some(&failing)).unwrap();
    open(&failing, -1);
    assert!(skipped.wait() < 0);
    commands.run();
    let event = commands.enqueue(None).unwrap();
    drop(commands);
    assert_eq!(session.read::<i32>(&number), [1212]);
    let time = |key| info!(cl_ulong, clGetEventProfilingInfo(event.raw(), key));
    assert!(time(CL_PROFILING_COMMAND_START) < time(CL_PROFILING_COMMAND_END));
    assert_eq!(
        info!(cl_uint, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_TYPE)),
        CL_COMMAND_COMMAND_BUFFER_KHR
    );
}

on_devices!(an_update_is_whole_or_nothing_and_leaves_earlier_replays_alone: cpu, bridge, gpu);
fn an_update_is_whole_or_nothing_and_leaves_earlier_replays_alone(session: &Session) {
    let (kernel, numbers) = (session.kernel(SOURCE, "append"), session.zeros::<i32>(2));
    let commands = Commands::new(&[session.queue.raw()], CL_COMMAND_BUFFER_MUTABLE_KHR);
    kernel.set_arguments(&[&numbers]);
    let (_, handle) = commands.launch(null_mut(), &kernel, &[]).unwrap();
    commands.finalise();
    assert_eq!(commands.enqueue(None).unwrap_err(), CL_INVALID_OPERATION);
    check(commands.update(&[handle], 1, 1));
    let held = gate(session);
    commands.enqueue(Some(&held)).unwrap();
    check(commands.update(&[handle], 2, 2));
    assert_eq!(commands.update(&[handle, null_mut()], 9, 1), CL_INVALID_MUTABLE_COMMAND_KHR);
    open(&held, CL_COMPLETE);
    commands.run();
    assert_eq!(session.read::<i32>(&numbers), [12, 2]);
    assert_eq!(session.enqueue(&kernel, None, &[1], None).unwrap_err(), CL_INVALID_KERNEL_ARGS);
}

/// Replays 40 launches six times, and six more with the first one's digit changed. Gives the number.
fn replay_many_launches(session: &Session) -> i32 {
    let source = "kernel void fold(global uint *p, int digit) { *p = *p * 31 + digit; }";
    let (kernel, number) = (session.kernel(source, "fold"), session.zeros::<i32>(1));
    let unprofiled = queue(session, 0);
    let commands = Commands::new(&[unprofiled.raw()], CL_COMMAND_BUFFER_MUTABLE_KHR);
    let record = |digit: i32| {
        kernel.set_arguments(&[&number, &digit]);
        commands.launch(null_mut(), &kernel, &[]).unwrap().1
    };
    let handles: Vec<_> = (0..40).map(record).collect();
    commands.finalise();
    for first_digit in [0, 7] {
        check(commands.update(&handles[..1], first_digit, 1));
        (0..6).for_each(|_| commands.run());
    }
    session.read::<i32>(&number)[0]
}

on_devices!(repeated_replays_keep_their_order_and_see_an_update: cpu, bridge, gpu);
fn repeated_replays_keep_their_order_and_see_an_update(session: &Session) {
    let digits =
        [[0; 6], [7; 6]].into_iter().flatten().flat_map(|first| [first].into_iter().chain(1..40));
    let expected = digits.fold(0i32, |sum, digit| sum.wrapping_mul(31).wrapping_add(digit));
    assert_eq!(replay_many_launches(session), expected);
}

#[test]
fn a_batch_that_comes_again_is_a_cuda_graph() {
    let (singles, graphed) = singles_and_graphed("", |gpu| _ = replay_many_launches(&gpu));
    assert!(singles + graphed == 480 && singles >= 80 && graphed > 0, "{singles}, {graphed}");
}

on_devices!(sync_points_order_several_queues_and_survive_a_remap: cpu, bridge, gpu);
fn sync_points_order_several_queues_and_survive_a_remap(session: &Session) {
    let (kernel, number) = (session.kernel(SOURCE, "append"), session.zeros::<i32>(1));
    let owners =
        [CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0].map(|properties| queue(session, properties));
    let queues = owners.each_ref().map(Queue::raw);
    let (commands, mut after, mut last) =
        (Commands::new(&queues, CL_COMMAND_BUFFER_MUTABLE_KHR), Vec::new(), null_mut());
    assert_eq!(commands.launch(null_mut(), &kernel, &[]), Err(CL_INVALID_COMMAND_QUEUE));
    for (digit, queue) in (1..).zip([1, 0, 0, 1]) {
        kernel.set_arguments(&[&number, &digit]);
        let (point, handle) = commands.launch(queues[queue], &kernel, &after).unwrap();
        (after, last) = (vec![point], handle);
    }
    commands.finalise();
    let (swapped, mut twin) = ([queues[1], queues[0]], null_mut());
    let copy = Commands(create(|code| {
        khr!(clRemapCommandBufferKHR(
            commands.0,
            CL_FALSE,
            2,
            swapped.as_ptr(),
            1,
            &last,
            &mut twin,
            code
        ) as clRemapCommandBufferKHR_t)
    }));
    assert_eq!(copy.update(&[last], 9, 1), CL_INVALID_MUTABLE_COMMAND_KHR);
    check(copy.update(&[twin], 9, 1));
    commands.run();
    copy.run();
    assert_eq!(session.read::<i32>(&number), [12341239]);
}

on_devices!(transfers_between_buffers_are_replayed_in_order_of_their_barriers);
fn transfers_between_buffers_are_replayed_in_order_of_their_barriers(session: &Session) {
    let (first, second) = (session.buffer(&[1u8, 2, 3, 4]), session.zeros::<u8>(6));
    let unordered = queue(session, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (commands, a, b) = (Commands::new(&[unordered.raw()], 0), first.raw(), second.raw());
    let barrier = || {
        record!(commands, clCommandBarrierWithWaitListKHR() as clCommandBarrierWithWaitListKHR_t)
    };
    let [zero, square] = [&[0; 3], &[2, 2, 1]].map(|it| it.as_ptr());
    record!(
        commands,
        clCommandCopyBufferRectKHR(a, b, zero, zero, square, 2, 0, 3, 0)
            as clCommandCopyBufferRectKHR_t
    );
    barrier();
    record!(
        commands,
        clCommandFillBufferKHR(a, [9u8].as_ptr().cast(), 1, 0, 2) as clCommandFillBufferKHR_t
    );
    barrier();
    record!(commands, clCommandCopyBufferKHR(a, b, 1, 5, 1) as clCommandCopyBufferKHR_t);
    commands.finalise();
    assert_eq!(session.read::<u8>(&second), [0; 6]);
    for expected in [[1, 2, 0, 3, 4, 9], [9, 9, 0, 3, 4, 9]] {
        commands.run();
        assert_eq!(session.read::<u8>(&second), expected);
    }
}

on_devices!(transfers_of_images_are_replayed: cpu, bridge, fake_cuda, gpu);
fn transfers_of_images_are_replayed(session: &Session) {
    let format =
        cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };
    // SAFETY: zeros are valid sizes and a null handle, and each image gets one owner.
    let images = [(); 2].map(|()| unsafe {
        let row = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE1D,
            image_width: 3,
            ..std::mem::zeroed()
        };
        Memory::from_raw(create(|code| {
            clCreateImage(session.context.raw(), 0, &format, &row, null_mut(), code)
        }))
    });
    let (bytes, commands) =
        (session.buffer(&[1u8, 2, 3]), Commands::new(&[session.queue.raw()], 0));
    let ([a, b], buffer) = (images.each_ref().map(Memory::raw), bytes.raw());
    let [zero, one, two, three] =
        [&[0; 3], &[1, 0, 0], &[2, 1, 1], &[3, 1, 1]].map(|it| it.as_ptr());
    record!(
        commands,
        clCommandCopyBufferToImageKHR(buffer, a, 0, zero, three) as clCommandCopyBufferToImageKHR_t
    );
    record!(
        commands,
        clCommandFillImageKHR(b, [7u32; 4].as_ptr().cast(), zero, three) as clCommandFillImageKHR_t
    );
    record!(commands, clCommandCopyImageKHR(a, b, zero, one, two) as clCommandCopyImageKHR_t);
    record!(
        commands,
        clCommandCopyImageToBufferKHR(b, buffer, zero, three, 0) as clCommandCopyImageToBufferKHR_t
    );
    commands.finalise();
    commands.run();
    assert_eq!(session.read::<u8>(&bytes), [7, 1, 2]);
}

on_devices!(transfers_of_svm_are_replayed: cpu, fake_cuda, gpu);
fn transfers_of_svm_are_replayed(session: &Session) {
    let (context, mut found) = (session.context.raw(), [0u8; 4]);
    // SAFETY: the context is live.
    let shared = unsafe { clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0) };
    let commands = Commands::new(&[session.queue.raw()], 0);
    record!(
        commands,
        clCommandSVMMemFillKHR(shared, [5u8, 6].as_ptr().cast(), 2, 4) as clCommandSVMMemFillKHR_t
    );
    record!(
        commands,
        clCommandSVMMemcpyKHR(found.as_mut_ptr().cast(), shared, 3) as clCommandSVMMemcpyKHR_t
    );
    commands.finalise();
    commands.run();
    assert_eq!(found, [5, 6, 5, 0]);
    // SAFETY: the commands have ended.
    unsafe { clSVMFree(context, shared) };
}

#[test]
fn a_command_buffer_and_its_commands_describe_themselves() {
    let cpu = Session::cpu();
    let commands = Commands::new(&[cpu.queue.raw()], CL_COMMAND_BUFFER_MUTABLE_KHR);
    let of_buffer = |name| {
        query_values::<u32>(|room, answer, size| {
            khr!(clGetCommandBufferInfoKHR(commands.0, name, room, answer, size)
                as clGetCommandBufferInfoKHR_t)
        })
    };
    check(khr!(clRetainCommandBufferKHR(commands.0) as clRetainCommandBufferKHR_t));
    assert_eq!(of_buffer(CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR), [2]);
    drop(Commands(commands.0));
    assert_eq!(of_buffer(CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR), [1]);

    let (kernel, numbers) = (cpu.kernel(SOURCE, "append"), cpu.zeros::<i32>(2));
    kernel.set_arguments(&[&numbers, &1]);
    let (_, handle) = commands.launch(null_mut(), &kernel, &[]).unwrap();
    assert_eq!(of_buffer(CL_COMMAND_BUFFER_STATE_KHR), [CL_COMMAND_BUFFER_STATE_RECORDING_KHR]);
    commands.finalise();
    assert_eq!(of_buffer(CL_COMMAND_BUFFER_STATE_KHR), [CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR]);

    let of_command = |name| {
        query_values::<usize>(|room, answer, size| {
            khr!(clGetMutableCommandInfoKHR(handle, name, room, answer, size)
                as clGetMutableCommandInfoKHR_t)
        })
    };
    assert_eq!(of_command(CL_MUTABLE_DISPATCH_KERNEL_KHR), [kernel.raw().addr()]);
    assert_eq!(of_command(CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR), [1]);
    check(commands.update(&[handle], 1, 2));
    assert_eq!(of_command(CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR), [2]);
}
