use super::*;

const UNORDERED: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[test]
fn a_user_event_holds_an_in_order_queue_and_launches_keep_their_arguments() {
    let cpu = Session::cpu();
    let (fold, word, gate) = (cpu.kernel(FOLD, "fold"), cpu.zeros::<u32>(1), user_event(&cpu));
    let first = task(&cpu.queue, &fold, &[&word, &1], &[&gate]);
    let second = task(&cpu.queue, &fold, &[&word, &2], &[]);
    assert_eq!([first.status(), second.status()], [CL_QUEUED; 2]);
    set_status(&gate, CL_COMPLETE);
    assert_eq!(unsafe { clSetUserEventStatus(gate.raw(), CL_COMPLETE) }, CL_INVALID_OPERATION);
    assert_eq!((second.wait(), first.status()), (CL_COMPLETE, CL_COMPLETE));
    assert_eq!(cpu.read::<u32>(&word), [folded([1, 2])]);
}

#[test]
fn an_unordered_queue_passes_a_held_command_but_not_a_barrier() {
    let cpu = Session::cpu();
    let (fold, word, gate) = (cpu.kernel(FOLD, "fold"), cpu.zeros::<u32>(1), user_event(&cpu));
    let queue = queue(&cpu, UNORDERED);
    let _held = task(&queue, &fold, &[&word, &1], &[&gate]);
    for x in 2..12 {
        assert_eq!(task(&queue, &fold, &[&word, &x], &[]).wait(), CL_COMPLETE);
    }
    let all = marker(&queue, &[]);
    check(unsafe { clEnqueueBarrierWithWaitList(queue.raw(), 0, null(), null_mut()) });
    let last = task(&queue, &fold, &[&word, &12], &[]);
    assert_eq!([all.status(), last.status()], [CL_QUEUED; 2]);
    set_status(&gate, CL_COMPLETE);
    check(unsafe { clFinish(queue.raw()) });
    assert_eq!(cpu.read::<u32>(&word), [folded((2..12).chain([1, 12]))]);
}

#[test]
fn a_failure_reaches_its_dependants_and_no_others() {
    let cpu = Session::cpu();
    let (fold, word, gate) = (cpu.kernel(FOLD, "fold"), cpu.zeros::<u32>(1), user_event(&cpu));
    let direct = task(&cpu.queue, &fold, &[&word, &1], &[&gate]);
    let indirect = task(&queue(&cpu, UNORDERED), &fold, &[&word, &2], &[&direct]);
    let later = task(&cpu.queue, &fold, &[&word, &3], &[]);
    set_status(&gate, -99);
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(
        [&gate, &direct, &indirect, &later].map(Event::wait),
        [-99, failed, failed, CL_COMPLETE]
    );
    assert_eq!(marker(&cpu.queue, &[&gate]).wait(), failed);
    assert_eq!(cpu.read::<u32>(&word), [3]);
}

#[test]
fn a_failure_with_no_event_is_told_once_by_the_queue() {
    let source = "kernel void f(global uint *p) { if (get_local_id(0) < *p) barrier(CLK_GLOBAL_MEM_FENCE); }";
    in_child(&[("CLUTCH_CPU_EXECUTOR", "fibers")], || {
        let cpu = Session::cpu();
        let (kernel, one) = (cpu.kernel(source, "f"), cpu.buffer(&[1]));
        kernel.set_arguments(&[&one]);
        let (queue, kernel) = (cpu.queue.raw(), kernel.raw());
        unsafe {
            check(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &2, &2, 0, null(), null_mut()));
            assert_eq!([clFinish(queue), clFinish(queue)], [CL_OUT_OF_RESOURCES, CL_SUCCESS]);
        }
    });
}

#[test]
fn a_long_chain_needs_no_stack() {
    let cpu = Session::cpu();
    let (queues, gate) = ([queue(&cpu, 0), queue(&cpu, UNORDERED)], user_event(&cpu));
    let first = marker(&queues[0], &[&gate]);
    let last = (1..20_000).fold(first, |before, index| marker(&queues[index % 2], &[&before]));
    std::thread::scope(|scope| {
        let small = || std::thread::Builder::new().stack_size(128 << 10);
        let waiter = small().spawn_scoped(scope, || last.wait()).unwrap();
        small().spawn_scoped(scope, || set_status(&gate, CL_COMPLETE)).unwrap();
        assert_eq!(waiter.join().unwrap(), CL_COMPLETE);
    });
}

#[test]
fn each_callback_gets_the_status_that_it_asked_for() {
    extern "C" fn note(_: cl_event, status: cl_int, data: *mut c_void) {
        Mailbox::send(data, status);
    }
    let (cpu, statuses) = (Session::cpu(), Mailbox::<cl_int>::new());
    let gate = user_event(&cpu);
    let event = marker(&cpu.queue, &[&gate]);
    let ask =
        |status| unsafe { clSetEventCallback(event.raw(), status, Some(note), statuses.data()) };
    assert_eq!(
        [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING, CL_QUEUED].map(ask),
        [0, 0, 0, CL_INVALID_VALUE]
    );
    assert!(statuses.is_empty());
    set_status(&gate, CL_COMPLETE);
    assert_eq!([(); 3].map(|()| statuses.next()), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
    check(ask(CL_RUNNING));
    assert_eq!(statuses.next(), CL_RUNNING);
}

#[test]
fn profiles_are_ordered_and_only_for_profiled_queues() {
    let cpu = Session::cpu();
    let (fold, word) = (cpu.kernel(FOLD, "fold"), cpu.zeros::<u32>(1));
    let now = || {
        let mut time = 0;
        check(unsafe { clGetHostTimer(cpu.device, &mut time) });
        time
    };
    let mut times = vec![now()];
    let events = [task(&cpu.queue, &fold, &[&word, &1], &[]), marker(&cpu.queue, &[])];
    cpu.finish();
    let time = |event: &Event, name| info!(u64, clGetEventProfilingInfo(event.raw(), name));
    times.extend(
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE)
            .map(|name| time(&events[0], name)),
    );
    times.extend([time(&events[1], CL_PROFILING_COMMAND_END), now()]);
    assert!(times.is_sorted(), "{times:?}");

    let plain = marker(&queue(&cpu, 0), &[]);
    plain.wait();
    let code = unsafe {
        clGetEventProfilingInfo(plain.raw(), CL_PROFILING_COMMAND_END, 0, null_mut(), &mut 0)
    };
    assert_eq!(code, CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn threads_share_one_queue() {
    let cpu = Session::cpu();
    let program = cpu.build("kernel void add(global uint *p, uint x) { *p += x; }", "");
    let word = cpu.zeros::<u32>(1);
    std::thread::scope(|scope| {
        for thread in 1..=4u32 {
            let (cpu, add, word) = (&cpu, program.kernel("add"), &word);
            scope.spawn(move || {
                (0..500).for_each(|_| drop(task(&cpu.queue, &add, &[word, &thread], &[])))
            });
        }
    });
    assert_eq!(cpu.read::<u32>(&word), [500 * (1 + 2 + 3 + 4)]);
}
