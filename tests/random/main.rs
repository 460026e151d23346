//! Random race-free kernels give the same results on fibers, as SIMD code, and on the host.
//! `docs/testing.md` lists the `RANDOM_KERNELS_*` variables.

mod evaluate;
mod executor;
mod generate;
mod judge;
mod print;
mod shrink;
mod tree;
mod types;

use std::collections::BTreeMap;

use evaluate::{Undefined, evaluate, evaluate_launches};
use executor::Executor;
use generate::generate;
use judge::{Failure, describe, judge, program};
use tree::{Action, Case, Expression, Space};

/// Kernels that share one run of the front end.
const PER_PROGRAM: usize = 8;
const LEAST_VECTORISED_PERCENT: u64 = 95;

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("RANDOM_KERNELS_{name}")).ok()
}

fn number(name: &str, default: u64) -> u64 {
    setting(name).map_or(default, |text| text.parse().expect("a number"))
}

fn list(name: &str, default: &str) -> Vec<String> {
    setting(name).as_deref().unwrap_or(default).split_terminator(',').map(str::to_owned).collect()
}

/// Why the vectoriser declined a kernel, from what the CPU driver logged at its first launch.
fn fallback_reason(log: &str) -> Option<String> {
    const PLANS: [&str; 3] = ["runs as SIMD code", "runs a plain loop", "runs one work-item at"];
    match log.lines().find_map(|line| line.split_once("runs on fibers")) {
        Some((_, reason)) => Some(reason.split(", for ").next()?.trim().to_owned()),
        None if PLANS.iter().any(|plan| log.contains(plan)) => None,
        None => Some("the log does not say how it ran".to_owned()),
    }
}

fn print_shrunk(executors: &mut [Executor], case: Case, mut failure: Failure) {
    let mut runs = 0..number("SHRINK", 300);
    let case = shrink::shrink(case, |smaller| {
        let Ok(expected) = evaluate_launches(smaller) else { return Some(false) };
        runs.next()?;
        let found = judge(executors, &program([smaller]), smaller, &expected).err();
        Some(
            found.filter(|found| found.kind == failure.kind).map(|found| failure = found).is_some(),
        )
    });
    println!("\n{}\n{}: {}\n{}", describe(&case), failure.kind.0, failure.message, failure.log);
}

#[test]
fn executors_agree_with_the_host() {
    executor::serve_if_asked();
    let (first, count, without) = (number("FIRST", 0), number("COUNT", 200), list("WITHOUT", ""));
    let wanted = list("EXECUTORS", "fibers,checked,checking,rival,unoptimised,simd");
    let names = ["gpu", "fibers", "checked", "binary", "checking", "rival", "unoptimised", "simd"]
        .into_iter()
        .filter(|name| wanted.iter().any(|w| w == name));
    let mut executors: Vec<_> = names.map(Executor::start).collect();
    assert_eq!(
        executors.len(),
        wanted.len(),
        "the executors are gpu, fibers, checked, binary, checking, rival, unoptimised and simd"
    );

    let (mut failed, mut first_failure, mut vectorised) = (Vec::new(), None, 0);
    let mut fallbacks = BTreeMap::<String, Vec<u64>>::new();
    for seeds in Vec::from_iter(first..first + count).chunks(PER_PROGRAM) {
        let cases: Vec<_> = seeds.iter().map(|&seed| generate(seed, &without)).collect();
        let together = program(cases.iter().map(|(case, _)| case));
        for (case, expected) in cases {
            let verdict = judge(&mut executors, &together, &case, &expected).map_err(|failure| {
                // Alone, a build error or a crash is surely this kernel's.
                judge(&mut executors, &program([&case]), &case, &expected).err().unwrap_or(
                    Failure {
                        message: format!("only in a program with others: {}", failure.message),
                        ..failure
                    },
                )
            });
            if setting("SHOW").is_some() {
                println!(
                    "{}{}",
                    describe(&case),
                    verdict.as_ref().unwrap_or_else(|failure| &failure.log)
                );
            }
            match verdict.map(|log| fallback_reason(&log)) {
                Ok(None) => vectorised += 1,
                Ok(Some(reason)) => fallbacks.entry(reason).or_default().push(case.seed),
                Err(failure) => {
                    println!("seed {}, {}: {}", case.seed, failure.kind.0, failure.message);
                    failed.push(case.seed);
                    first_failure.get_or_insert((case, failure));
                }
            }
        }
    }

    for (reason, seeds) in &fallbacks {
        println!("{} on fibers, such as seed {}: {reason}", seeds.len(), seeds[0]);
    }
    println!("{count} kernels: {} failed, {vectorised} correct and vectorised", failed.len());
    if let Some((case, failure)) = first_failure {
        print_shrunk(&mut executors, case, failure);
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if wanted.iter().any(|name| name == "simd") {
        let waiting = fallbacks.iter().filter(|(reason, _)| reason.contains("wait for"));
        let count = count - waiting.map(|(_, seeds)| seeds.len() as u64).sum::<u64>();
        assert!(vectorised * 100 >= count * LEAST_VECTORISED_PERCENT, "too few were vectorised");
    }
}

/// Were it to let one through, a failure above could be the kernel's own fault.
#[test]
fn the_evaluator_refuses_undefined_behaviour() {
    let several = |(case, _): &(Case, _)| case.range.group_shape()[0] > 1;
    let (case, _) = (0..).map(|seed| generate(seed, &[])).find(several).unwrap();
    let array = case.arrays.iter().position(|array| array.space == Space::Global).unwrap();
    let value = Expression::number(case.arrays[array].element, 1);
    let store = |index| Action::Store(array).of([index, value.clone()]);
    let (id, greatest) =
        (Expression::query("local_id", 0), Expression::number(types::Scalar::Int, i32::MAX));
    let barrier = Action::Barrier { fences_global: true }.of([]);
    for (statement, reason) in [
        (store(id.clone().with("/", 2)), "a race"),
        (store(id.clone().with("-", 1)), "an access out of bounds"),
        (store(id.clone().with("/", 0)), "division by zero"),
        (store(greatest.with("+", 1)), "signed overflow"),
        (barrier.only_if(id.with("==", 0)), "a divergent barrier"),
    ] {
        assert_eq!(
            evaluate(&Case { body: vec![statement], ..case.clone() }),
            Err(Undefined(reason))
        );
    }
}
