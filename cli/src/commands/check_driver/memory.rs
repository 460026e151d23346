//! Checks of allocation, copies and fills.

use anyhow::{Context, Result, ensure};
use clutch_driver_api::abi::{DOMAIN_HOST, Place};
use opencl_sys::*;

use super::rig::{Rig, Work, compare, in_host, in_memory, noise};

const LENGTH: usize = 4096;

/// Copies to try: an extent, then the offset, row pitch and slice pitch of the source and the target.
/// A pitch that the extent never uses has a silly value, which the driver must ignore.
const SHAPES: [([u64; 3], [u64; 3], [u64; 3]); 8] = [
    ([16, 4, 3], [0, 16, 64], [32, 16, 80]),
    ([16, 4, 3], [7, 16, 96], [0, 16, 64]),
    ([32, 3, 2], [0, 32, 96], [64, 48, 200]),
    ([1, 1, 1], [0, 0, 0], [4095, 0, 0]),
    ([1001, 1, 1], [3, 1, 1], [77, 7, 7]),
    ([24, 5, 1], [8, 40, 0], [101, 24, 0]),
    ([12, 1, 6], [5, 0, 50], [16, 0, 12]),
    ([36, 4, 3], [1, 50, 211], [300, 64, 512]),
];

fn place(base: Place, [offset, row_pitch, slice_pitch]: [u64; 3]) -> Place {
    Place { offset: base.offset + offset, row_pitch, slice_pitch, ..base }
}

/// The offset of each byte that a copy with this extent and these pitches touches.
fn offsets(
    [width, rows, slices]: [u64; 3],
    [offset, row_pitch, slice_pitch]: [u64; 3],
) -> impl Iterator<Item = usize> {
    (0..width * rows * slices).map(move |i| {
        (offset + i % width + i / width % rows * row_pitch + i / width / rows * slice_pitch)
            as usize
    })
}

pub fn allocation(rig: &Rig) -> Result<()> {
    let alignment = match rig.number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8 {
        0 => 128,
        bytes => bytes,
    };
    let contents = [1, 100, LENGTH, 100_003].map(|length| noise(length, length as u32 % 64));
    let memories =
        contents.iter().map(|bytes| rig.memory_with(bytes)).collect::<Result<Vec<_>>>()?;
    for (memory, bytes) in memories.iter().zip(&contents) {
        rig.expect(memory, bytes, "writing several allocations")?;
        for address in [memory.host_address() as u64, memory.device_address()] {
            ensure!(
                address.is_multiple_of(alignment),
                "memory at {address:#x} is not aligned to CL_DEVICE_MEM_BASE_ADDR_ALIGN"
            );
        }
        if rig.device.memory_domain() == DOMAIN_HOST {
            // SAFETY: in this domain the host may read the memory between commands.
            let found = unsafe { std::slice::from_raw_parts(memory.host_address(), bytes.len()) };
            compare(found, bytes, "a write, at the memory's host address")?;
        }
    }
    if rig.device.memory_domain() == DOMAIN_HOST {
        let mut bytes = noise(LENGTH, 1);
        let odd = bytes[1..].as_mut_ptr();
        // SAFETY: `bytes` is long enough, and outlives the memory.
        let memory =
            unsafe { rig.context.allocate_at(&rig.device, 100, CL_MEM_USE_HOST_PTR, odd.cast()) }
                .context("cannot use the host's bytes")?;
        ensure!(memory.host_address() == odd, "it does not use the request's bytes in place");
        rig.expect(&memory, &noise(LENGTH, 1)[1..101], "wrapping the host's bytes")?;
    }
    reuse(rig)?;
    releases(rig)?;
    exhaustion(rig)
}

/// Allocations of many lengths come and go, and those that live keep their bytes.
fn reuse(rig: &Rig) -> Result<()> {
    let mut live = Vec::new();
    for (round, random) in (0..).zip(noise(3 * 300, 5).as_chunks::<3>().0) {
        if live.len() >= 12 {
            let (memory, bytes): (_, Vec<u8>) =
                live.swap_remove(usize::from(random[0]) % live.len());
            rig.expect(&memory, &bytes, "other allocations were made and released")?;
        }
        let bytes = noise((usize::from(random[1]) + 1) << (random[2] % 3 * 4), round);
        live.push((rig.memory_with(&bytes)?, bytes));
    }
    Ok(())
}

/// A device that is full says so. A large one is spared, since others may be using it.
fn exhaustion(rig: &Rig) -> Result<()> {
    let [total, largest] =
        [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE].map(|it| rig.number(it));
    let mut held = Vec::new();
    while total <= 2 << 30 && held.len() as u64 <= (total / largest.max(1)).min(64) {
        let memory = match rig.context.allocate(&rig.device, largest, CL_MEM_READ_WRITE) {
            Err(error) if held.is_empty() => {
                return Err(error).context("cannot allocate CL_DEVICE_MAX_MEM_ALLOC_SIZE");
            }
            Err(error) => {
                let codes = CL_OUT_OF_HOST_MEMORY..=CL_MEM_OBJECT_ALLOCATION_FAILURE;
                ensure!(
                    codes.contains(&error.code) && error.is_explained(),
                    "a full device answers {error}"
                );
                break;
            }
            Ok(memory) => memory,
        };
        let (last, mut found) = (Place { offset: largest - 1, ..in_memory(&memory) }, [0]);
        // SAFETY: both sides have that byte.
        let outcome = unsafe {
            rig.run(vec![
                Work::fill(last, [1; 3], &[7]),
                Work::copy(last, in_host(found.as_mut_ptr()), [1; 3]),
            ])
        };
        // A driver may take the memory only when it is first used.
        if outcome.is_err() && !held.is_empty() {
            break;
        }
        outcome.and(compare(&found, &[7], "a fill of a largest allocation's last byte"))?;
        held.push(memory);
    }
    Ok(())
}

/// Released memory must come back, to the device and to the system.
fn releases(rig: &Rig) -> Result<()> {
    const ROUNDS: u64 = 24;
    let resident = || -> Result<u64> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(line.unwrap_or("0").trim().parse::<u64>()? << 10)
    };
    let (before, largest) = (resident()?, rig.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    let length = largest.min(16 << 20) / 128 * 128;
    for round in 0..ROUNDS {
        // Memory that is only ever reserved shows when the device's is used up.
        let asked = if round % 2 == 0 { length } else { (largest / 2).clamp(length, 256 << 20) };
        let memory = rig.context.allocate(&rig.device, asked, CL_MEM_READ_WRITE);
        let memory = memory.context("cannot allocate, though all earlier memory was released")?;
        // SAFETY: the memory has that length, and outlives the command.
        unsafe { rig.run(vec![Work::fill(in_memory(&memory), [length, 1, 1], &[1; 128])]) }?;
    }
    let grown = resident()?.saturating_sub(before);
    ensure!(
        grown < (ROUNDS * length / 2).max(128 << 20),
        "{grown} bytes of released memory are still held"
    );
    Ok(())
}

pub fn copies(rig: &Rig) -> Result<()> {
    let (source, before) = (noise(LENGTH, 1), noise(LENGTH, 2));
    let source_memory = rig.memory_with(&source)?;
    for (extent, from, to) in SHAPES {
        let mut expected = before.clone();
        offsets(extent, from)
            .zip(offsets(extent, to))
            .for_each(|(from, to)| expected[to] = source[from]);
        // SAFETY: each shape lies within `LENGTH` bytes, which every side has.
        let copy = |source, target| unsafe {
            rig.run(vec![Work::copy(place(source, from), place(target, to), extent)])
        };
        for (source, what) in
            [(in_host(source.as_ptr()), "write"), (in_memory(&source_memory), "copy")]
        {
            let target = rig.memory_with(&before)?;
            copy(source, in_memory(&target))?;
            rig.expect(&target, &expected, &format!("a {what} of {extent:?} bytes"))?;
        }
        let mut target = before.clone();
        copy(in_memory(&source_memory), in_host(target.as_mut_ptr()))?;
        compare(&target, &expected, &format!("a read of {extent:?} bytes"))?;
    }
    rig.expect(&source_memory, &source, "copies from a memory")?;
    long_transfers(rig)
}

/// Drivers cut long transfers into pieces, and the last is a short one.
fn long_transfers(rig: &Rig) -> Result<()> {
    let half = (rig.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 2).min((17 << 20) + 4099) as usize;
    let mut expected = noise(2 * half, 3);
    let memory = rig.memory_with(&expected)?;
    let at = |offset: usize| Place { offset: offset as u64, ..in_memory(&memory) };
    let (rows, filled) = (half / 64, half / 3 * 3 - 3);
    let pitched = |offset, row_pitch| Place { row_pitch, ..at(offset) };
    // SAFETY: all lies within the memory, and the two sides of each copy are apart.
    unsafe {
        rig.run(vec![
            Work::copy(at(1), at(half + 2), [half as u64 - 5, 1, 1]),
            Work::fill(at(3), [filled as u64, 1, 1], &[7, 8, 9]),
            Work::copy(pitched(half, 40), pitched(0, 64), [5, rows as u64, 1]),
        ])
    }?;
    expected.copy_within(1..half - 4, half + 2);
    expected[3..][..filled].copy_from_slice(&[7, 8, 9].repeat(filled / 3));
    (0..rows).for_each(|row| expected.copy_within(half + 40 * row..half + 40 * row + 5, 64 * row));
    rig.expect(&memory, &expected, "a long write, fill and read, and copies within one memory")
}

pub fn fills(rig: &Rig) -> Result<()> {
    let flat = [1, 2, 3, 4, 8, 16, 32, 64, 128]
        .map(|length| ([length * 7, 1, 1], [length * 2, 0, 0], length));
    for (extent, to, length) in
        flat.into_iter().chain([([24, 5, 1], [8, 40, 0], 8), ([36, 4, 3], [12, 48, 240], 12)])
    {
        let (mut expected, mut pattern) = (noise(LENGTH, 1), noise(length as usize, 2));
        let memory = rig.memory_with(&expected)?;
        offsets(extent, to).zip(pattern.iter().cycle()).for_each(|(to, byte)| expected[to] = *byte);
        // SAFETY: the shape lies within the memory, which outlives the command.
        let batch = unsafe {
            rig.submit(vec![Work::fill(place(in_memory(&memory), to), extent, &pattern)], &[])
        }?;
        // A driver must copy the pattern during `submit`. Spoiling it catches one that did not.
        std::hint::black_box(&mut pattern).fill(0);
        rig.finish(&batch)?;
        let what = format!("a fill of {extent:?} bytes with a pattern of {length}");
        rig.expect(&memory, &expected, &what)?;
    }
    // Drivers look for patterns that a narrower fill can make. Each of these only nearly is one.
    let memory = rig.memory_with(&[9; 256])?;
    for (length, odd) in
        [4, 8, 16, 128].into_iter().flat_map(|n| [0, 1, n / 2, n - 1].map(|odd| (n, odd)))
    {
        let mut pattern = vec![0; length];
        pattern[odd] = 0x80 | length as u8;
        // SAFETY: the memory has that length.
        unsafe { rig.run(vec![Work::fill(in_memory(&memory), [256, 1, 1], &pattern)]) }?;
        rig.expect(&memory, &pattern.repeat(256 / length), &format!("a fill with {pattern:?}"))?;
    }
    Ok(())
}
