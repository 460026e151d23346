//! Sub-group and work-group collectives.

use clutch_tests::Session;

/// A work-item, with the values that the items of its work-group and of its sub-group pass.
struct Item<'a> {
    group: &'a [i64],
    index: usize,
    lanes: &'a [i64],
    lane: usize,
    max_lanes: usize,
}

type Rule = fn(&Item) -> Option<i64>;

/// Checks statements that set `r` from `v`. The groups have 42 items, so their last sub-group is short.
#[track_caller]
fn check(cases: &[(&str, Rule)]) {
    const GROUP: usize = 42;
    let cpu = Session::cpu();
    let blocks: Vec<_> =
        cases.iter().map(|(statement, _)| format!("r = 0; {statement}; *out++ = r;")).collect();
    let source = format!(
        "kernel void f(global long *in, global long *out, global uint *size) {{
            size_t i = get_global_linear_id();
            uint lane = get_sub_group_local_id();
            long v = in[i], r;
            if (i == 0) *size = get_max_sub_group_size();
            out += i * {};
            {}
        }}",
        cases.len(),
        blocks.join("\n")
    );
    let values: Vec<i64> =
        (0..2 * GROUP as i64).map(|i| (i * 37 % 23 - 9) * 0x1_0000_0001).collect();
    let (out, size) = (cpu.zeros::<i64>(values.len() * cases.len()), cpu.zeros::<u32>(1));
    let kernel = cpu.build(&source, "-cl-std=CL3.0").kernel("f");
    cpu.run(&kernel, &[&cpu.buffer(&values), &out, &size], &[7, 12], Some(&[7, 6]));

    let max_lanes = cpu.read::<u32>(&size)[0] as usize;
    for (i, results) in cpu.read::<i64>(&out).chunks(cases.len()).enumerate() {
        let (group, index) = (values.chunks(GROUP).nth(i / GROUP).unwrap(), i % GROUP);
        let lanes = group.chunks(max_lanes).nth(index / max_lanes).unwrap();
        let item = Item { group, index, lanes, lane: index % max_lanes, max_lanes };
        for ((statement, rule), &result) in cases.iter().zip(results) {
            assert_eq!(result, rule(&item).unwrap_or(result), "{statement} in item {i}");
        }
    }
}

impl Item<'_> {
    /// Applies `rule` to the positive values among some lanes, if the item's own is positive.
    fn among_positive(&self, lanes: &[i64], rule: fn(Vec<i64>) -> i64) -> Option<i64> {
        let positive = lanes.iter().copied().filter(|&value| value > 0).collect();
        Some(if self.lanes[self.lane] > 0 { rule(positive) } else { 0 })
    }
}

fn sum(values: Vec<i64>) -> i64 {
    values.iter().sum()
}

#[test]
fn whole_sub_groups_reduce_scan_and_shuffle() {
    check(&[
        ("r = sub_group_reduce_add(v)", |it| Some(it.lanes.iter().sum())),
        ("r = sub_group_reduce_min((double)v)", |it| it.lanes.iter().copied().min()),
        ("r = sub_group_reduce_max((char)v)", |it| it.lanes.iter().map(|&v| v as i8 as i64).max()),
        ("r = sub_group_scan_inclusive_add(v)", |it| Some(it.lanes[..=it.lane].iter().sum())),
        ("r = sub_group_scan_exclusive_min(v)", |it| {
            Some(it.lanes[..it.lane].iter().copied().min().unwrap_or(i64::MAX))
        }),
        ("r = sub_group_broadcast((long2)(0, v), 1).y", |it| Some(it.lanes[1])),
        ("r = sub_group_shuffle_xor(v, 3)", |it| it.lanes.get(it.lane ^ 3).copied()),
        ("r = sub_group_rotate(v, -1)", |it| {
            it.lanes.get((it.lane + it.max_lanes - 1) % it.max_lanes).copied()
        }),
        ("r = sub_group_ballot(v < 0).x", |it| {
            Some(it.lanes.iter().rev().fold(0, |bits, &v| bits * 2 + i64::from(v < 0)))
        }),
        ("r = intel_sub_group_reduce_min((short)v)", |it| {
            it.lanes.iter().map(|&v| v as i16 as i64).min()
        }),
        ("r = intel_sub_group_shuffle_up(-v, v, 1)", |it| match it.lane {
            0 => it.lanes.get(it.max_lanes - 1).map(|v| -v),
            lane => Some(it.lanes[lane - 1]),
        }),
        ("r = intel_sub_group_shuffle_down(v, -v, 2)", |it| {
            let sign = if it.lane + 2 < it.max_lanes { 1 } else { -1 };
            it.lanes.get((it.lane + 2) % it.max_lanes).map(|v| v * sign)
        }),
    ]);
}

#[test]
fn divergent_lanes_combine_only_with_active_ones() {
    check(&[
        ("if (v > 0) r = sub_group_non_uniform_reduce_add(v)", |it| {
            it.among_positive(it.lanes, sum)
        }),
        ("if (v > 0) r = sub_group_non_uniform_scan_exclusive_add(v)", |it| {
            it.among_positive(&it.lanes[..it.lane], sum)
        }),
        ("if (v > 0) r = sub_group_clustered_reduce_add(v, 4)", |it| {
            it.among_positive(it.lanes.chunks(4).nth(it.lane / 4)?, sum)
        }),
        ("if (v > 0) r = sub_group_broadcast_first(v)", |it| {
            it.among_positive(it.lanes, |all| all[0])
        }),
        ("if (v > 0) r = sub_group_elect()", |it| {
            it.among_positive(&it.lanes[..it.lane], |before| before.is_empty().into())
        }),
    ]);
}

#[test]
fn work_group_collectives_may_follow_one_another() {
    check(&[
        ("r = work_group_reduce_add(v)", |it| Some(it.group.iter().sum())),
        ("r = work_group_scan_inclusive_add(v)", |it| Some(it.group[..=it.index].iter().sum())),
        ("r = work_group_scan_exclusive_max(v)", |it| {
            Some(it.group[..it.index].iter().copied().max().unwrap_or(i64::MIN))
        }),
        ("r = work_group_broadcast(v, 3, 5)", |it| Some(it.group[38])),
        ("r = work_group_broadcast(v, 1, 0)", |it| Some(it.group[1])),
        ("r = work_group_reduce_xor(v)", |it| it.group.iter().copied().reduce(|a, b| a ^ b)),
        ("r = work_group_scan_exclusive_mul(v | 1)", |it| {
            Some(it.group[..it.index].iter().fold(1, |product, v| product.wrapping_mul(v | 1)))
        }),
        ("r = work_group_scan_exclusive_logical_and((int)v)", |it| {
            Some(it.group[..it.index].iter().all(|&v| v != 0).into())
        }),
        ("r = work_group_all(v > 0) + 2 * work_group_any(v > 0)", |_| Some(2)),
    ]);
}
