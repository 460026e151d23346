//! `cl_khr_command_buffer`, with mutable dispatch and several queues.

use std::ptr::{null, null_mut};

use clutch_tests::cl::*;
use clutch_tests::*;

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

#[test]
fn a_replay_has_the_recorded_arguments_and_one_event() {
    let cpu = Session::cpu();
    let (kernel, number) = (cpu.kernel(SOURCE, "append"), cpu.zeros::<i32>(1));
    let commands = Commands::new(&[cpu.queue.raw()], 0);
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

    let failing = gate(&cpu);
    let skipped = commands.enqueue(Some(&failing)).unwrap();
    open(&failing, -1);
    assert!(skipped.wait() < 0);
    commands.run();
    let event = commands.enqueue(None).unwrap();
    drop(commands);
    assert_eq!(cpu.read::<i32>(&number), [1212]);
    let time = |key| info!(cl_ulong, clGetEventProfilingInfo(event.raw(), key));
    assert!(time(CL_PROFILING_COMMAND_START) < time(CL_PROFILING_COMMAND_END));
    assert_eq!(
        info!(cl_uint, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_TYPE)),
        CL_COMMAND_COMMAND_BUFFER_KHR
    );
}

#[test]
fn an_update_is_whole_or_nothing_and_leaves_earlier_replays_alone() {
    let cpu = Session::cpu();
    let (kernel, numbers) = (cpu.kernel(SOURCE, "append"), cpu.zeros::<i32>(2));
    let commands = Commands::new(&[cpu.queue.raw()], CL_COMMAND_BUFFER_MUTABLE_KHR);
    kernel.set_arguments(&[&numbers]);
    let (_, handle) = commands.launch(null_mut(), &kernel, &[]).unwrap();
    commands.finalise();
    assert_eq!(commands.enqueue(None).unwrap_err(), CL_INVALID_OPERATION);
    check(commands.update(&[handle], 1, 1));
    let held = gate(&cpu);
    commands.enqueue(Some(&held)).unwrap();
    check(commands.update(&[handle], 2, 2));
    assert_eq!(commands.update(&[handle, null_mut()], 9, 1), CL_INVALID_MUTABLE_COMMAND_KHR);
    open(&held, CL_COMPLETE);
    commands.run();
    assert_eq!(cpu.read::<i32>(&numbers), [12, 2]);
    assert_eq!(cpu.enqueue(&kernel, None, &[1], None).unwrap_err(), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn sync_points_order_several_queues_and_survive_a_remap() {
    let cpu = Session::cpu();
    let (kernel, number) = (cpu.kernel(SOURCE, "append"), cpu.zeros::<i32>(1));
    let owners =
        [CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0].map(|properties| queue(&cpu, properties));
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
    assert_eq!(cpu.read::<i32>(&number), [12341239]);
}
