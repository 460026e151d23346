//! The local size of a launch for which the application gives none.

use clutch_compiler_client::Kernel;
use clutch_protocol::launch::MAX_WORK_GROUP_SIZE;

use crate::index_space::volume;

/// What the choice depends on, beside the global size.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    pub compute_units: u64,
    pub largest_group: u64,
    /// The global size need not be a multiple of the local size.
    pub may_be_non_uniform: bool,
    /// The kernel has barriers or collectives.
    pub cooperates: bool,
}

impl Constraints {
    pub fn of(kernel: &Kernel, compute_units: u64) -> Self {
        Self {
            compute_units,
            largest_group: largest_group(kernel),
            may_be_non_uniform: !kernel.uniform_work_groups,
            cooperates: kernel.uses_group_functions,
        }
    }
}

/// The private memory of one work-group, in bytes, where all its work-items are alive at once.
const GROUP_PRIVATE_MEMORY: u64 = 256 << 20;

/// The most work-items that one thread can run as a group of this kernel.
pub fn largest_group(kernel: &Kernel) -> u64 {
    let private = if kernel.uses_group_functions { kernel.private_memory_size } else { 0 };
    let fitting = (GROUP_PRIVATE_MEMORY / private.max(1)).clamp(1, MAX_WORK_GROUP_SIZE.into());
    1 << fitting.ilog2()
}

/// The size that the kernel requires, or else that of [`choose`].
pub fn for_kernel(kernel: &Kernel, global: [u64; 3], compute_units: u64) -> [u64; 3] {
    match kernel.required_work_group_size {
        Some(required) => required.map(u64::from),
        None => choose(global, Constraints::of(kernel, compute_units)),
    }
}

/// The lanes of one vector of the commonest types, at most.
const VECTOR: u64 = 16;
/// Rows of this many work-items fill all the vectors that SIMD code runs side by side.
const FULL_ROW: u64 = 64;

/// Rows fill the lanes where the range allows, each core gets several groups, and few sizes
/// ever come out, since each costs a compilation.
pub fn choose(global: [u64; 3], constraints: Constraints) -> [u64; 3] {
    let items = volume(global);
    // Authors of such kernels tend to count on a small range being one group.
    if constraints.cooperates && items <= constraints.largest_group.min(256) {
        return global;
    }
    let (widest, largest) = if global[0] == items { (256, 256) } else { (FULL_ROW, 512) };
    let share = items / constraints.compute_units;
    let budget =
        (share / 4).max(share.min(FULL_ROW)).clamp(1, largest).min(constraints.largest_group);
    let budget = 1 << budget.ilog2();

    let x = row_length(global[0], budget.min(widest), constraints.may_be_non_uniform);
    // A few rows let neighbours share what they load. Short rows need more to fill the lanes.
    let rows = (budget / x).min((FULL_ROW / x).max(8));
    let y = match (1 << global[1].trailing_zeros()).min(1 << rows.ilog2()) {
        even if even > 1 && x * even >= FULL_ROW => even,
        _ => largest_divisor(global[1], rows),
    };
    let z = if x * y < FULL_ROW { largest_divisor(global[2], rows / y) } else { 1 };
    [x, y, z]
}

fn row_length(size: u64, limit: u64, may_be_non_uniform: bool) -> u64 {
    let power_of_two = (1 << size.trailing_zeros()).min(limit);
    if power_of_two >= VECTOR.min(limit) {
        return power_of_two;
    }
    // In sixteenths: the share of lanes that have work.
    let filled = |length: u64| length * 16 / length.next_multiple_of(VECTOR);
    let divisors = (1..=limit.min(size)).filter(|&length| size.is_multiple_of(length));
    let best = divisors.max_by_key(|&length| filled(length)).unwrap_or(1);
    if may_be_non_uniform && filled(best) < 12 && size > limit { limit } else { best }
}

fn largest_divisor(size: u64, limit: u64) -> u64 {
    (1..=limit.min(size)).rev().find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Constraints = Constraints {
        compute_units: 8,
        largest_group: 1024,
        may_be_non_uniform: false,
        cooperates: false,
    };

    #[test]
    fn usual_ranges_get_full_rows() {
        assert_eq!(choose([1 << 20, 1, 1], PLAIN), [256, 1, 1]);
        assert_eq!(choose([64 * 1001, 1, 1], PLAIN), [64, 1, 1]);
        assert_eq!(choose([1920, 1080, 1], PLAIN), [64, 8, 1]);
        assert_eq!(choose([1_000_000, 1, 1], PLAIN), [64, 1, 1]);
        assert_eq!(choose([4, 4096, 1], PLAIN), [4, 16, 1]);
        assert_eq!(choose([256, 1, 1], PLAIN), [32, 1, 1]);
        assert_eq!(choose([8, 1, 1], PLAIN), [1, 1, 1]);
    }

    #[test]
    fn a_prime_range_is_non_uniform_only_where_allowed() {
        assert_eq!(choose([1_000_003, 1, 1], PLAIN), [1, 1, 1]);
        assert_eq!(
            choose([1_000_003, 1, 1], Constraints { may_be_non_uniform: true, ..PLAIN }),
            [256, 1, 1]
        );
    }

    #[test]
    fn every_choice_divides_and_fits() {
        let sizes = [1, 2, 3, 7, 16, 48, 100, 255, 256, 1009, 4096, 1 << 40];
        for index in 0..sizes.len().pow(3) {
            let global = [0, 1, 2].map(|digit| sizes[index / sizes.len().pow(digit) % sizes.len()]);
            for (largest_group, cooperates) in [(1, false), (24, true), (1024, false), (1024, true)]
            {
                let local = choose(global, Constraints { largest_group, cooperates, ..PLAIN });
                assert!(local.iter().product::<u64>() <= largest_group, "{global:?}: {local:?}");
                assert!(
                    (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
                    "{global:?}: {local:?}"
                );
            }
        }
    }
}
