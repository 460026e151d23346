//! Copies, fills and their order, on any GPU.

use clutch_tests::cl::*;
use clutch_tests::{Event, Memory, Queue, Session, check, create, info};
use std::ptr::{null, null_mut};

pub fn check_all(gpu: &Session) {
    // Inline, direct, and staged with a short last chunk.
    for count in [10, 100_000, 5_000_003] {
        let values: Vec<u32> = (0..count).collect();
        let buffer = gpu.zeros::<u32>(values.len());
        gpu.write(&buffer, &values);
        assert!(gpu.read::<u32>(&buffer) == values, "{count} words changed on their way");
    }
    fills(gpu);
    rectangle(gpu);
    order_across_queues(gpu);
}

fn fill(queue: &Queue, buffer: &Memory, pattern: &[u8], offset: usize, size: usize) -> Event {
    let (data, length, mut event) = (pattern.as_ptr().cast(), pattern.len(), null_mut());
    // SAFETY: the pattern has this length, and the event gets one owner.
    unsafe {
        let (queue, buffer) = (queue.raw(), buffer.raw());
        check(clEnqueueFillBuffer(
            queue,
            buffer,
            data,
            length,
            offset,
            size,
            0,
            null(),
            &mut event,
        ));
        Event::from_raw(event)
    }
}

fn fills(gpu: &Session) {
    for length in [1, 2, 4, 16, 128] {
        let pattern: Vec<u8> = (1..=length as u8).collect();
        let buffer = gpu.zeros::<u8>(length * 5002);
        let event = fill(&gpu.queue, &buffer, &pattern, length, length * 5000);
        let expected = [vec![0; length], pattern.repeat(5000), vec![0; length]].concat();
        assert!(gpu.read::<u8>(&buffer) == expected, "a pattern of {length} bytes");
        let time = |key| info!(u64, clGetEventProfilingInfo(event.raw(), key));
        let times =
            [CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END];
        assert!(times.map(time).is_sorted());
    }
}

fn rectangle(gpu: &Session) {
    let source = gpu.buffer(&Vec::from_iter(0..=255u8));
    let mut found = [0u8; 12];
    let (origin, zero, region) = ([1, 2, 1], [0; 3], [3, 2, 2]);
    // SAFETY: the read blocks, and the region has as many bytes as `found`.
    check(unsafe {
        let (queue, buffer, data) = (gpu.queue.raw(), source.raw(), found.as_mut_ptr().cast());
        let [origin, zero, region] = [&origin, &zero, &region].map(|it| it.as_ptr());
        let no_event = null_mut();
        clEnqueueReadBufferRect(
            queue,
            buffer,
            1,
            origin,
            zero,
            region,
            8,
            64,
            0,
            0,
            data,
            0,
            null(),
            no_event,
        )
    });
    assert_eq!(found, [81, 82, 83, 89, 90, 91, 145, 146, 147, 153, 154, 155]);
}

/// A value goes from buffer to buffer on two queues, and through the host between rounds.
fn order_across_queues(gpu: &Session) {
    const SIZE: usize = 100_000;
    let (context, device) = (gpu.context.raw(), gpu.device);
    let buffers = [(); 2].map(|()| gpu.zeros::<u8>(SIZE));
    let mut host = vec![vec![0u8; SIZE]; 20];
    // SAFETY: each list has one event, each event gets one owner, and `host` outlives the commands.
    unsafe {
        let other = create(|e| clCreateCommandQueueWithProperties(context, device, null(), e));
        let (first, other) = (gpu.queue.raw(), Queue::from_raw(other));
        let [a, b] = buffers.each_ref().map(Memory::raw);
        for (round, bytes) in (1..).zip(&mut host) {
            let filled = fill(&gpu.queue, &buffers[0], &[round], 0, SIZE);
            let mut raw = null_mut();
            check(clEnqueueCopyBuffer(other.raw(), a, b, 0, 0, SIZE, 1, &filled.raw(), &mut raw));
            let (copied, data) = (Event::from_raw(raw), bytes.as_mut_ptr().cast());
            check(clEnqueueReadBuffer(
                first,
                b,
                CL_FALSE,
                0,
                SIZE,
                data,
                1,
                &copied.raw(),
                null_mut(),
            ));
        }
        gpu.finish();
    }
    for (round, bytes) in (1..).zip(host) {
        assert!(bytes == [round; SIZE], "round {round} read {}", bytes[0]);
    }
}
