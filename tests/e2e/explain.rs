//! `clutch explain`, and through it the vectoriser's plans.

use clutch_tests::{Outcome, artifact, command, run, scratch_dir};

const SOURCE: &str = "kernel void scale(global float *data, int stride, float by) {
    data[get_global_id(0) * stride] *= by;
}
kernel void look_up(global int *out, global const int *table, global const int *keys) {
    int key = keys[get_global_id(0)];
    int value = table[key];
    while (value > 1)
        value = value & 1 ? 3 * value + 1 : value / 2, key++;
    out[get_global_id(0)] = key;
}
__attribute__((reqd_work_group_size(512, 1, 1)))
kernel void reverse(global int *data) {
    local int tile[512];
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[511 - get_local_id(0)];
}";

fn explain(arguments: &str) -> Outcome {
    let directory = scratch_dir();
    let file = directory.path().join("kernels.cl");
    std::fs::write(&file, SOURCE).unwrap();
    run(command(artifact("clutch")).arg("explain").arg(file).args(arguments.split_whitespace()))
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[test]
fn slow_accesses_and_loops_are_named_by_line() {
    let text = explain("--kernel look_up").success().stdout;
    assert_has(
        &text,
        &[
            "kernel look_up, local size 256x1x1",
            "width ",
            "line 6: gather",
            "line 7: divergent loop",
        ],
    );
    assert!(!text.contains("line 5") && !text.contains("scatter"), "{text}");
}

#[test]
fn a_fixed_stride_makes_accesses_contiguous() {
    assert_has(&explain("-k scale").success().stdout, &["(see --arg): stride"]);
    let text = explain("-k scale --arg stride=1").success().stdout;
    assert!(
        text.contains("width ") && !text.contains("line ") && !text.contains("--arg"),
        "{text}"
    );
}

#[test]
fn a_barrier_makes_two_regions_at_the_required_size() {
    let text = explain("-k reverse --local-size 4,4").success().stdout;
    assert_has(&text, &["local size 512x1x1"]);
    assert!(text.contains("region 2:") || text.contains("regions 1 to 2:"), "{text}");
    assert!(!text.contains("gather"), "{text}");
}

#[test]
fn a_fallback_to_fibers_has_its_reason() {
    assert_has(&explain("-k scale -- -g").success().stdout, &["runs on fibers", "-g"]);
    assert_has(&explain("-k scale --json -- -g").success().stdout, &["\"width\": null"]);
}

#[test]
fn mistakes_are_named() {
    let mistakes = [
        ("-k absent", "no kernel named 'absent'"),
        ("--arg by=1", "integer argument 'by'"),
        ("--arg stride=4294967296", "does not fit"),
        ("--local-size 64,64", "1 to 1024 work-items"),
        ("-- -Dtile=1", "kernels.cl:13:"),
    ];
    for (arguments, message) in mistakes {
        let outcome = explain(arguments);
        assert!(!outcome.status.success(), "{arguments}");
        assert_has(&outcome.stderr, &[message]);
    }
}
