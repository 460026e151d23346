//! Checks of running kernels: their ids, arguments, local memory, barriers, order and output.

use anyhow::{Context, Result, anyhow, ensure};
use clutch_driver_api::abi::{self, Range};
use clutch_driver_api::host::Kernel;
use opencl_sys::*;

use super::devices::text;
use super::host;
use super::launch::{Argument, range, row, value};
use super::rig::{Rig, noise, same};

pub const SOURCE: &str = include_str!("kernels.cl");

/// What `where` writes: twice for the launch, and then for each dimension.
const FIELDS: usize = 23;
const OF_LAUNCH: [&str; 2] = ["the number of its runs", "get_work_dim()"];
const OF_DIMENSION: [&str; 7] = [
    "global_offset",
    "global_size",
    "local_size",
    "num_groups",
    "global_id",
    "group_id",
    "local_id",
];

fn kernel(rig: &Rig, name: &str) -> Result<Kernel> {
    Ok(rig.build(SOURCE, "")?.kernel(name)?)
}

/// The most work-items along each dimension, and in a group.
fn limits(rig: &Rig, kernel: &Kernel) -> ([u64; 3], u64) {
    let largest = kernel.info().max_work_group_size;
    let sizes = rig.device.query(CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap_or_default();
    let sizes: Vec<u64> = bytemuck::pod_collect_to_vec(&sizes);
    ([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(largest).min(largest)), largest)
}

fn fits(rig: &Rig, kernel: &Kernel, local: [u64; 3]) -> bool {
    let (sizes, largest) = limits(rig, kernel);
    local.iter().product::<u64>() <= largest && (0..3).all(|axis| local[axis] <= sizes[axis])
}

pub fn work_items(rig: &Rig) -> Result<()> {
    let uniform = kernel(rig, "where")?;
    let widest = limits(rig, &uniform).0[0];
    let mut ranges = vec![
        row(1, 1),
        row(7, 1),
        row(1009, 0),
        row(widest * 3, widest),
        row(70_001, 1),
        range(1, [1 << 33 | 5, 0, 0], [24, 1, 1], [8, 1, 1]),
        range(2, [3, 100, 0], [12, 15, 1], [4, 3, 1]),
        range(2, [0; 3], [20, 1, 1], [0; 3]),
        range(2, [0, 7, 0], [33, 14, 1], [0; 3]),
        range(3, [5, 70, 900], [10, 9, 28], [2, 3, 4]),
        range(3, [0; 3], [3, 5, 7], [1; 3]),
        range(3, [1, 2, 3], [6, 10, 9], [0; 3]),
    ];
    ranges.retain(|it| it.offset[0] < 1 << 32 || rig.number(CL_DEVICE_ADDRESS_BITS) != 32);
    for range in ranges.into_iter().filter(|it| fits(rig, &uniform, it.local)) {
        check_ids(rig, &uniform, range).with_context(|| format!("with {range:?}"))?;
    }
    if rig.number(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0 {
        let uneven = rig.build(SOURCE, "-cl-std=CL3.0")?.kernel("where")?;
        let is_flagged = uneven.info().flags & abi::KERNEL_NON_UNIFORM != 0;
        ensure!(is_flagged, "a kernel of OpenCL C 3.0 lacks KERNEL_NON_UNIFORM");
        let ranges = [
            row(37, 8),
            row(3, 8),
            range(2, [1, 2, 0], [16, 10, 1], [4, 3, 1]),
            range(3, [9, 0, 4], [11, 7, 9], [4, 3, 2]),
        ];
        for range in ranges.into_iter().filter(|it| fits(rig, &uneven, it.local)) {
            check_ids(rig, &uneven, range).with_context(|| format!("with the uneven {range:?}"))?;
        }
    }
    Ok(())
}

fn check_ids(rig: &Rig, kernel: &Kernel, range: Range) -> Result<()> {
    let Range { offset, global, .. } = range;
    let items = global.iter().product::<u64>();
    let out = rig.words(&vec![0; (items as usize + 1) * FIELDS])?;
    // SAFETY: the kernel keeps to the records that it is told of.
    unsafe { rig.launch(kernel, range, vec![out.whole(), value(items as u32)]) }?;
    let found = rig.read_words(&out)?;
    same("the number of stray work-items", found[items as usize * FIELDS], 0)?;
    let mut local = range.local;
    if local == [0; 3] {
        local = [0, 1, 2].map(|axis| u64::from(found[4 + 7 * axis].max(1)));
        let divides = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        let may_not_divide = kernel.info().flags & abi::KERNEL_NON_UNIFORM != 0;
        ensure!(
            (divides || may_not_divide) && fits(rig, kernel, local),
            "it chose groups of {local:?}"
        );
        let foretold = kernel.local_size(&rig.device, &range).unwrap_or(local);
        same("the answer to KERNEL_QUERY_LOCAL_SIZE", foretold, local)?;
    }
    for (index, record) in (0..items).zip(found.chunks(FIELDS)) {
        let place =
            [index % global[0], index / global[0] % global[1], index / global[0] / global[1]];
        let along = (0..3).flat_map(|axis| {
            let (id, global, local) = (place[axis], global[axis], local[axis]);
            let size = local.min(global - id / local * local);
            [
                offset[axis],
                global,
                size,
                global.div_ceil(local),
                offset[axis] + id,
                id / local,
                id % local,
            ]
        });
        let expected = [1, range.dimensions.into()].into_iter().chain(along);
        for (field, (&found, expected)) in record.iter().zip(expected).enumerate() {
            let expected = (expected ^ expected >> 32) as u32;
            let name = || match field.checked_sub(OF_LAUNCH.len()) {
                None => OF_LAUNCH[field].to_owned(),
                Some(at) => format!("get_{}({})", OF_DIMENSION[at % 7], at / 7),
            };
            ensure!(
                found == expected,
                "in work-item {place:?}, {} is {found} and should be {expected}",
                name()
            );
        }
    }
    Ok(())
}

pub fn arguments(rig: &Rig) -> Result<()> {
    let take = kernel(rig, "take")?;
    let alignment = (rig.number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(128);
    // The second launch shows whether the driver has kept anything of the first.
    for seed in [1, 40] {
        // Bytes under 128 make no NaN, which a copy may change.
        let bytes =
            |length, index| noise(length, seed + index).iter().map(|it| it & 0x3f).collect();
        let values: Vec<Vec<u8>> = [1, 8, 2, 16, 1, 300, 4, 64, 4]
            .into_iter()
            .zip(0..)
            .map(|(n, i)| bytes(n, i))
            .collect();
        let mut shared = noise(4 * alignment as usize, seed + 20);
        let (memory, out) = (rig.memory_with(&shared)?, rig.memory_with(&[0xCC; 512])?);
        let mut list: Vec<_> = values.iter().cloned().map(Argument::Value).collect();
        list.insert(0, Argument::Part(&out, 0, 512));
        list.splice(8..8, [Argument::Null, Argument::Part(&memory, alignment, 100)]);
        list.insert(11, Argument::Part(&memory, 3 * alignment, 100));
        // SAFETY: the arguments suit the kernel.
        unsafe { rig.launch(&take, row(1, 1), list) }?;
        let [table, part] = [1, 3].map(|place| place * alignment as usize);
        rig.expect(
            &out,
            &values.concat(),
            "a kernel copied its arguments of 1, 8, 2, 16, 1, 300, 4, 64 and 4 bytes",
        )?;
        let rest = &rig.read(&out, vec![0; 512])?[values.concat().len()..];
        ensure!(rest[0] == 1, "a null ARGUMENT_POINTER is not null in the kernel");
        let is_offset = rest[1..3] == [shared[table + 5], shared[part + 7]];
        ensure!(
            is_offset,
            "a kernel read the wrong bytes of an ARGUMENT_MEMORY; was its `offset` added?"
        );
        shared[part + 9] = 99;
        rig.expect(&memory, &shared, "a kernel wrote to part of a memory")?;
    }
    most_arguments(rig)
}

/// Fills the 1024 bytes of parameters that every device must take, with values and buffers in turn.
fn most_arguments(rig: &Rig) -> Result<()> {
    let parameters =
        (0..64).map(|at| format!("global uint *p{at}, ulong n{at}")).collect::<Vec<_>>();
    let body = (0..64).map(|at| format!("*p{at} += n{at} >> 32;")).collect::<String>();
    let kernel = rig
        .build(&format!("kernel void f({}) {{ {body} }}", parameters.join(",")), "")?
        .kernel("f")?;
    let buffers = (0..64).map(|at| rig.words(&[at])).collect::<Result<Vec<_>>>()?;
    let number = |at: u64| Argument::Value(((1000 * at + 1) << 32).to_ne_bytes().into());
    let list = buffers.iter().zip(0..).flat_map(|(buffer, at)| [buffer.whole(), number(at)]);
    // SAFETY: the kernel touches one word of each buffer.
    unsafe { rig.launch(&kernel, row(1, 1), list.collect()) }?;
    let check =
        |(buffer, at)| rig.expect_words(buffer, &[1001 * at + 1], "a launch with 128 arguments");
    buffers.iter().zip(0u32..).try_for_each(check)
}

pub fn local_memory(rig: &Rig) -> Result<()> {
    let shift = kernel(rig, "shift")?;
    let widest = limits(rig, &shift).0[0];
    let most = match rig.number(CL_DEVICE_LOCAL_MEM_SIZE) {
        0 => 32 << 10,
        bytes => bytes,
    };
    // Two arguments take nearly all that the device reports.
    let longest = most.saturating_sub(shift.info().local_memory + 640) / 8;
    for (size, span, groups) in [(1, 1, 3), (13, 13, 5), (64, 67, 2000), (widest, longest, 8)] {
        let size = size.min(widest).min(span);
        let input: Vec<u32> =
            bytemuck::pod_collect_to_vec(&noise(4 * (size * groups + 1) as usize, 3));
        let data = rig.words(&input)?;
        let (local, items) = (|| Argument::Local(4 * span), (size * groups) as u32);
        let list = vec![
            data.whole(),
            Argument::Local(4),
            local(),
            value(span as u32),
            local(),
            value(items),
        ];
        // SAFETY: the arguments suit the kernel.
        unsafe { rig.launch(&shift, row(size * groups, size), list) }?;
        let result = |group: &[u32], id: usize| {
            let sum = (1..=3).fold(0u32, |sum, round| {
                let next = (id + round) % group.len();
                let terms =
                    [group[next].wrapping_mul(6), round as u32, group[next % 64].wrapping_mul(7)];
                terms.into_iter().fold(sum.wrapping_mul(31), u32::wrapping_add)
            });
            sum.wrapping_add(group[id])
        };
        let groups = input[..items as usize].chunks(size as usize);
        let expected: Vec<_> =
            groups.flat_map(|it| (0..it.len()).map(move |id| result(it, id))).collect();
        let what =
            format!("groups of {size} passed values through {} bytes of local memory", 8 * span);
        rig.expect_words(&data, &expected, &what)?;
    }
    Ok(())
}

/// A kernel holds no arguments, and each launch sees all of the one before.
pub fn launch_order(rig: &Rig) -> Result<()> {
    const ITEMS: u32 = 1 << 15;
    let program = rig.build(SOURCE, "")?;
    let advance = program.kernel("advance")?;
    let chain = |rig: &Rig, seed: u32| {
        let (data, mut expected) = (rig.words(&[seed; ITEMS as usize])?, seed);
        let mut launch = |term: u32| {
            expected = expected.wrapping_mul(3).wrapping_add(seed + term);
            (&advance, row(ITEMS.into(), 0), vec![data.whole(), value(ITEMS), value(seed + term)])
        };
        // SAFETY: the kernel keeps to its items, and the buffer outlives the batches.
        let batches = (0..100)
            .map(|n| unsafe { rig.submit_launches((n..=n + n % 3).map(&mut launch).collect()) });
        let batches = batches.collect::<Result<Vec<_>>>()?;
        rig.expect_words(
            &data,
            &[expected; ITEMS as usize],
            "launches that each build on the last",
        )?;
        batches.iter().try_for_each(|batch| batch.succeed())
    };
    chain(rig, 1)?;
    std::thread::scope(|scope| {
        let threads =
            [1000, 2000, 3000].map(|seed| scope.spawn(move || chain(&rig.sibling()?, seed)));
        threads
            .into_iter()
            .try_for_each(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?)
    })
    .context("with one kernel on three streams at once")?;
    long_launch(rig, &program.kernel("churn")?)
}

/// A launch is reported when its last work-item has ended, and its times span its work.
fn long_launch(rig: &Rig, churn: &Kernel) -> Result<()> {
    const ROUNDS: u32 = 100_000;
    let result = |mut state: u32| {
        let mut table: Vec<u32> = (0..4096).collect();
        for _ in 0..ROUNDS {
            let entry = &mut table[state as usize >> 20];
            (state, *entry) = (state.wrapping_mul(1_664_525).wrapping_add(*entry), *entry + 1);
        }
        state
    };
    let (input, other): (Vec<u32>, _) = ((0..64).collect(), rig.sibling()?);
    let (data, expected) =
        (rig.words(&input)?, input.iter().copied().map(result).collect::<Vec<_>>());
    // SAFETY: the kernel keeps to 64 words.
    let batch = unsafe { rig.launch(churn, row(64, 1), vec![data.whole(), value(ROUNDS)]) }?;
    other.expect_words(
        &data,
        &expected,
        "a launch was reported as ended, and another stream read",
    )?;
    let times = host::end_of(batch.tokens[0])?.times;
    // No processor does so many dependent steps in 10 µs.
    ensure!(times.end > times.start + 10_000, "a long launch has {times:?}");
    Ok(())
}

pub fn printf(rig: &Rig) -> Result<()> {
    let source = r#"kernel void say(uint n) { printf("%s %u:%.1f\n", "item", (uint)get_global_id(0) + n, 0.5f); }"#;
    let say = rig.build(source, "")?.kernel("say")?;
    for (items, first) in [(1u32, 7), (600, 1000)] {
        // SAFETY: the kernel has no buffers.
        let batch = unsafe { rig.launch(&say, row(items.into(), 1), vec![value(first)]) }?;
        let printed = host::printed_by(batch.tokens[0]);
        let mut lines: Vec<_> = printed.split_inclusive('\n').collect();
        lines.sort_unstable();
        same("the number of lines that `print` got for a launch", lines.len(), items as usize)?;
        for (line, item) in lines.into_iter().zip(first..) {
            same("a line of printf", line, &format!("item {item}:0.5\n"))?;
        }
    }
    Ok(())
}

/// The optional features of the language that a driver has a hand in.
pub fn features(rig: &Rig) -> Result<()> {
    let run = |source: &str, options: &str, kernels: &[&str], expected: u32, what: &str| {
        let (program, out) = (rig.build(source, options)?, rig.words(&[0])?);
        for name in kernels {
            // SAFETY: each kernel touches one word.
            unsafe { rig.launch(&program.kernel(name)?, row(1, 1), vec![out.whole()]) }?;
        }
        rig.expect_words(&out, &[expected], what)
    };
    let source = "constant uint primes[] = {2, 3, 5};
        kernel void f(global uint *p) { *p = primes[*p + 2] * (uint)(exp(*p + 1.0f) * 100); }";
    run(source, "", &["f"], 5 * 271, "a kernel read a constant table and called exp")?;
    if text(&rig.device, CL_DEVICE_EXTENSIONS).contains("cl_khr_fp64") {
        let source = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable
            kernel void f(global uint *p) { *p = (*p + 1e15 + 3) - 1e15; }";
        run(source, "", &["f"], 3, "a kernel used double precision")?;
    }
    if rig.number(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) != 0 {
        let source = "global uint total = 40, *global pointer = &total;
            kernel void add(global uint *p) { ++*pointer; }
            kernel void get(global uint *p) { *p = total; }";
        // A second program starts afresh.
        for _ in 0..2 {
            run(source, "-cl-std=CL3.0", &["add", "add", "get"], 42, "kernels shared a variable")?;
        }
    }
    Ok(())
}

pub fn description(rig: &Rig) -> Result<()> {
    let program = rig.build(SOURCE, "-cl-kernel-arg-info")?;
    let mut names = program.kernel_names()?;
    names.sort();
    same("CL_PROGRAM_KERNEL_NAMES", &*names.join(";"), "advance;churn;described;shift;take;where")?;
    for name in ["advanc", "advance2", "WHERE"] {
        ensure!(program.kernel(name).is_err(), "it finds a kernel by the wrong name {name}");
    }
    let (plain, described) = (program.kernel("advance")?, program.kernel("described")?);
    let (plain, info) = (plain.info(), described.info());
    same("the required work-group size", info.required_work_group_size, [1; 3])?;
    same(
        "the required work-group size of a kernel with none",
        plain.required_work_group_size,
        [0; 3],
    )?;
    ensure!(
        plain.flags & abi::KERNEL_NON_UNIFORM == 0,
        "a kernel of OpenCL C 1.2 has KERNEL_NON_UNIFORM"
    );
    let most = rig.number(CL_DEVICE_MAX_WORK_GROUP_SIZE).max(1);
    ensure!(
        plain.max_work_group_size <= most,
        "a kernel's max_work_group_size is above the device's"
    );
    ensure!(plain.preferred_multiple > 0, "a kernel's preferred_multiple is 0");
    let local = program.kernel("shift")?.info().local_memory;
    ensure!(local >= 256, "a kernel with a local array of 256 bytes has a local_memory of {local}");

    let (read, write) = (abi::ACCESS_READ, abi::ACCESS_WRITE);
    let declared = [
        ("source", "float*", abi::PARAMETER_GLOBAL, read, 0),
        ("target", "int*", abi::PARAMETER_GLOBAL, write, 0),
        ("table", "uint*", abi::PARAMETER_CONSTANT, read, 0),
        ("shared", "float*", abi::PARAMETER_LOCAL, 0, 0),
        ("number", "long", abi::PARAMETER_VALUE, 0, 8),
        ("vector", "float4", abi::PARAMETER_VALUE, 0, 16),
    ];
    same("the number of a kernel's parameters", info.parameters.len(), declared.len())?;
    for (found, (name, type_name, kind, access, size)) in info.parameters.iter().zip(declared) {
        same(&format!("the kind of the parameter `{name}`"), found.kind, kind)?;
        same(&format!("the needed part of the access of `{name}`"), found.access & access, access)?;
        if kind == abi::PARAMETER_VALUE && found.value_size != 0 {
            same(&format!("the value_size of `{name}`"), found.value_size, size)?;
        }
        if info.flags & abi::KERNEL_ARGUMENT_INFO != 0 {
            same(
                "a parameter's name and type",
                (&*found.name, &*found.type_name),
                (name, type_name),
            )?;
        }
    }
    Ok(())
}
