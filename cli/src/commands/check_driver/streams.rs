//! Checks of the order, the reports and the threads of commands.

use std::sync::{Arc, Mutex, mpsc};

use anyhow::{Context, Result, anyhow, ensure};
use clutch_driver_api::abi::{Place, Times, Wait};
use clutch_driver_api::host::Memory;
use clutch_driver_api::now;
use opencl_sys::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST as SKIPPED, CL_INVALID_OPERATION};

use super::host;
use super::programs::refused;
use super::rig::{NotOffered, Rig, Submitted, Work, in_memory, noise, same_code};

/// Large enough for a fill to be overtaken if the order is not kept.
const LENGTH: usize = 1 << 18;

fn fill(memory: &Memory, value: &'static [u8]) -> Work {
    Work::fill(in_memory(memory), [LENGTH as u64, 1, 1], value)
}

fn copy(source: &Memory, target: &Memory) -> Work {
    Work::copy(in_memory(source), in_memory(target), [LENGTH as u64, 1, 1])
}

fn two_memories(rig: &Rig) -> Result<[Memory; 2]> {
    let zeros = vec![0; LENGTH];
    Ok([rig.memory_with(&zeros)?, rig.memory_with(&zeros)?])
}

fn large_memory(rig: &Rig) -> Result<(Memory, u64)> {
    let length = rig.number(opencl_sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(32 << 20) / 2;
    Ok((rig.context.allocate(&rig.device, 2 * length, 0)?, length))
}

/// A batch that takes many time slices of a busy machine before it gets to `last`.
fn slowly((memory, length): &(Memory, u64), last: Work) -> Vec<Work> {
    let second_half = Place { offset: *length, ..in_memory(memory) };
    (0..100)
        .map(|_| Work::copy(in_memory(memory), second_half, [*length, 1, 1]))
        .chain([last])
        .collect()
}

/// Commands must end, in order, whichever one of `wait`, `flush` and `poll` the host calls.
pub fn progress(rig: &Rig) -> Result<()> {
    let ([first, second], mut last_ticket) = (two_memories(rig)?, 0);
    for (way, value) in [("wait", &[1]), ("flush", &[2]), ("poll", &[3])] {
        let before = now();
        // SAFETY: the memories outlive the commands.
        let batches = unsafe {
            [
                rig.submit(vec![Work::Marker, fill(&first, &[9]), fill(&first, value)], &[])?,
                rig.submit(vec![copy(&first, &second), Work::Marker], &[])?,
            ]
        };
        let tokens = [&batches[0].tokens[..], &batches[1].tokens].concat();
        match way {
            "wait" => rig.stream.wait(batches[1].ticket),
            "flush" => rig.stream.flush(),
            _ => {
                while !tokens.iter().all(|&token| host::has_ended(token)) {
                    rig.stream.poll();
                    host::no_breach()?;
                    std::thread::yield_now();
                }
            }
        }
        for batch @ &Submitted { ticket, .. } in &batches {
            batch.succeed()?;
            ensure!(ticket >= last_ticket, "ticket {ticket} came after ticket {last_ticket}");
            last_ticket = ticket;
        }
        let mut last_end = 0;
        for token in tokens {
            let times @ Times { start, end, complete } = host::end_of(token)?.times;
            // A driver can match its device's clock to the host's only approximately.
            const SLACK: u64 = 1_000_000;
            ensure!(
                [before - SLACK, start, end, complete, now() + SLACK].is_sorted(),
                "a timed command that was submitted at {before} has {times:?}; times are CLOCK_MONOTONIC nanoseconds"
            );
            // A device's clock may tick less often than its commands start.
            ensure!(
                start + 2000 >= last_end,
                "a command has {times:?}, after one that ended at {last_end}"
            );
            last_end = end;
        }
        rig.expect(&second, &value.repeat(LENGTH), "commands that must run in order")?;
    }
    let large = large_memory(rig)?;
    // SAFETY: the memories outlive the commands.
    let running = unsafe { rig.submit(slowly(&large, fill(&first, &[5])), &[]) }?;
    rig.stream.flush();
    std::thread::sleep(std::time::Duration::from_millis(10));
    rig.expect(&first, &[5; 16], "a blocking read that came while a long batch was running")?;
    running.succeed()?;
    // More than a ring of commands or of batches is likely to hold.
    let byte = |at: usize| Place { offset: at as u64, ..in_memory(&first) };
    let pass_on = |at: usize| Work::copy(byte(at), byte(at + 1), [1; 3]);
    // SAFETY: the memory outlives the commands.
    let batches = unsafe {
        let mut batches = vec![rig.submit(vec![Work::fill(byte(0), [1; 3], &[8])], &[])?];
        batches.push(rig.submit((0..1500).map(pass_on).collect(), &[])?);
        for at in 1500..3000 {
            batches.push(rig.submit(vec![pass_on(at)], &[])?);
        }
        batches
    };
    rig.expect(&first, &[8; 3001], "3000 copies that each take the last one's byte")?;
    batches.iter().try_for_each(Submitted::succeed)
}

pub fn failures(rig: &Rig) -> Result<()> {
    let [first, second] = two_memories(rig)?;
    // SAFETY: the memories outlive the commands.
    let failing =
        unsafe { rig.submit(vec![Work::Unknown, fill(&first, &[1]), fill(&first, &[1])], &[]) };
    // SAFETY: as above.
    unsafe { rig.run(vec![fill(&second, &[2])]) }
        .context("after a batch that failed, the next must run")?;
    match failing {
        Err(refusal) => {
            refused::<()>(Err(refusal.downcast()?), "an unknown command", CL_INVALID_OPERATION)?
        }
        Ok(batch) => {
            let unknown = host::end_of(batch.tokens[0])?;
            same_code("an unknown command", unknown.status, CL_INVALID_OPERATION)?;
            ensure!(!unknown.message.is_empty(), "a command failed with no message");
            for &token in &batch.tokens[1..] {
                same_code("a command after one that failed", host::end_of(token)?.status, SKIPPED)?;
            }
        }
    }
    rig.expect(&first, &[0; 16], "a fill that follows a failure in its batch")?;
    rig.expect(&second, &[2; 16], "a fill in the batch after a failure")
}

pub fn waits(rig: &Rig) -> Result<()> {
    ensure!(rig.device.takes_waits(), NotOffered("waits between streams"));
    let (other, [first, second]) = (rig.sibling()?, two_memories(rig)?);
    let on = |ticket| [Wait { stream: rig.stream.handle(), ticket }];
    // SAFETY: the memories and the streams outlive the commands.
    unsafe {
        let earlier = rig.submit(
            (0..20).map(|_| fill(&first, &[1])).chain([fill(&first, &[2])]).collect(),
            &[],
        )?;
        other.finish(&other.submit(vec![copy(&first, &second)], &on(earlier.ticket))?)?;
        earlier.succeed()?;
        other.expect(&second, &vec![2; LENGTH], "a copy that waits for another stream")?;

        // Each of several waits counts, wherever the slow one stands in the list.
        let (third, large) = (rig.sibling()?, large_memory(rig)?);
        for (slow, value) in [(0, &[3]), (1, &[4])] {
            let quick = third.submit(vec![Work::Marker], &[])?;
            let earlier = rig.submit(slowly(&large, fill(&first, value)), &[])?;
            let mut both = vec![Wait { stream: third.stream.handle(), ticket: quick.ticket }];
            both.insert(slow, on(earlier.ticket)[0]);
            other.finish(&other.submit(vec![copy(&first, &second)], &both)?)?;
            earlier.succeed().and(quick.succeed())?;
            other.expect(&second, &value.repeat(LENGTH), "a copy that waits for two streams")?;
        }

        let Ok(failing) = rig.submit(vec![Work::Unknown], &[]) else { return Ok(()) };
        let dependent = other.submit(vec![Work::Marker], &on(failing.ticket))?;
        other.stream.wait(dependent.ticket);
        let end = host::end_of(failing.tokens[0]).and(host::end_of(dependent.tokens[0]))?;
        same_code("a batch that waits for a failed one", end.status, SKIPPED)
    }
}

/// A driver must accept calls from inside `progress`, where the host starts dependent work.
pub fn reentry(rig: &Rig) -> Result<()> {
    let (other, token) = (Arc::new(rig.sibling()?), host::new_token());
    let ([first, released], (sender, receiver)) = (two_memories(rig)?, mpsc::channel());
    let (first, reacting) = (Arc::new(first), other.clone());
    let source = first.clone();
    let react = move || {
        drop(released);
        let target = reacting.context.allocate(&reacting.device, LENGTH as u64, 0)?;
        // SAFETY: the check keeps both memories and the stream until the copy has ended.
        let batch = unsafe { reacting.submit(vec![copy(&source, &target)], &[]) }?;
        reacting.stream.flush();
        anyhow::Ok((batch, target))
    };
    host::on_end(token, Box::new(move || drop(sender.send(react()))));
    // SAFETY: the memory outlives the command.
    rig.finish(&unsafe { rig.submit_as(vec![token], vec![fill(&first, &[7])], &[], 0) }?)?;
    let (batch, target) = receiver.recv()?.context("inside `progress`")?;
    batch.succeed()?;
    other.expect(&target, &vec![7; LENGTH], "a copy that was submitted from inside `progress`")?;
    // The host does not nest calls of `submit`, so it does this only for a report that comes later.
    let (token, (sender, receiver)) = (host::new_token(), mpsc::channel());
    let (same_stream, submitting) = (other.clone(), Arc::new(Mutex::new(())));
    let is_free = submitting.clone();
    let react = move || {
        // SAFETY: a marker names nothing, and the lock shows that no other call is under way.
        is_free.try_lock().ok().map(|_free| unsafe { same_stream.submit(vec![Work::Marker], &[]) })
    };
    host::on_end(token, Box::new(move || drop(sender.send(react()))));
    let batch = {
        let _busy = submitting.lock();
        // SAFETY: the memory outlives the command.
        unsafe { other.submit_as(vec![token], vec![fill(&first, &[7])], &[], 0) }?
    };
    other.finish(&batch)?;
    receiver.recv()?.map_or(Ok(()), |batch| other.finish(&batch.context("inside `progress`")?))
}

pub fn threads(rig: &Rig) -> Result<()> {
    let work = |value: &'static [u8]| {
        // Half of them open and close a context of their own meanwhile.
        let own = if value[0].is_multiple_of(2) { rig.sibling()? } else { Rig::open(&rig.device)? };
        let bytes = noise(8 * LENGTH, value[0].into());
        (0..30).try_for_each(|_| {
            let [first, second] = two_memories(&own)?;
            // SAFETY: the memories outlive the commands.
            unsafe { own.run(vec![fill(&first, value), copy(&first, &second)]) }?;
            own.expect(&second, &value.repeat(LENGTH), "work on four streams at once")?;
            own.expect(
                &own.memory_with(&bytes)?,
                &bytes,
                "writes and reads on four streams at once",
            )
        })
    };
    std::thread::scope(|scope| {
        let threads = [&[1], &[2], &[3], &[4]].map(|value| scope.spawn(|| work(value)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
    })?;
    let [first, _] = two_memories(rig).context("after other contexts were closed")?;
    rig.expect(&first, &[0; 16], "other contexts were closed")
}
