//! `clutch check-driver`.

use std::path::Path;

use clutch_tests::*;

use super::{accelerator, samples, variant};

fn check_driver(library: &Path, options: &[&str]) -> Outcome {
    run(command(artifact("clutch")).arg("check-driver").arg(library).args(options))
}

#[test]
fn our_drivers_keep_the_contract() {
    for (library, last_check) in [
        (samples().join("libclutch_sample_c.so"), "built-in-kernels"),
        (samples().join("libclutch_sample_rust.so"), "built-in-kernels"),
        (accelerator().join("libclutch_accelerator.so"), "binaries"),
        (artifact("libclutch_cpu.so"), "binaries"),
    ] {
        let report = check_driver(&library, &[]).success().stdout;
        assert!(report.contains(&format!("ok       {last_check}\n")), "{report}");
    }
}

fn assert_fails(name: &str, timeout: &str, check: &str, reason: &str) {
    let dir = scratch_dir();
    let outcome = check_driver(&variant(name, dir.path()), &["--timeout", timeout]);
    let is_it =
        |line: &str| line.starts_with(&format!("FAILED   {check} ")) && line.contains(reason);
    assert!(outcome.stdout.lines().any(is_it), "{name}: {outcome:#?}");
    assert_eq!(outcome.status.code(), Some(1));
}

#[test]
fn each_fault_is_named_by_its_check() {
    for (name, check, reason) in [
        ("future", "loading", "ABI version 2"),
        ("failing", "loading", "the board is unplugged"),
        ("narrow", "queries", "CL_DEVICE_MAX_WORK_GROUP_SIZE has 4 bytes and should have 8"),
        ("boastful", "abilities", "reports CL_DEVICE_IMAGE_SUPPORT but lacks"),
        ("sloppy", "fills", "after a fill of [24, 5, 1] bytes"),
        ("repeating", "fills", "a command that had already ended"),
        ("talkative", "fills", "it printed \"filling"),
        ("crashing", "fills", "SIGSEGV"),
    ] {
        assert_fails(name, "600", check, reason);
    }
}

#[test]
fn a_hang_is_named_by_its_check() {
    assert_fails("forgetful", "2", "progress", "it hung for 2 s");
}

#[test]
fn a_missing_file_is_reported_in_json() {
    let outcome = check_driver(Path::new("absent.so"), &["--json"]);
    assert!(
        outcome.stdout.contains(r#""status": "failed""#) && outcome.stdout.contains("No such file"),
        "{outcome:#?}"
    );
}
