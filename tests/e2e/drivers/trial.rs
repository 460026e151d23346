//! Drivers that would take the process down.

use std::fs;

use clutch_tests::*;

use super::*;

fn with_drivers(program: impl AsRef<std::ffi::OsStr>, dir: &Path) -> std::process::Command {
    let mut command = command(program);
    command.env("CLUTCH_DRIVER_PATH", ours_and(dir)).env("CLUTCH_CACHE_DIR", dir.join("cache"));
    command.env("CLUTCH_DRIVERS_TIMEOUT", "4");
    command
}

/// Checks that the good driver is there, and gives the number of trials.
fn trials_of_clinfo(dir: &Path) -> usize {
    let outcome = run(with_drivers("clinfo", dir).arg("-l").env("CLUTCH_LOG", "info")).success();
    assert!(outcome.stdout.contains("Device #0"), "{outcome:#?}");
    assert!(outcome.stderr.contains("found device \"longer\""), "{outcome:#?}");
    outcome.stderr.matches("in a process of its own").count()
}

#[test]
fn a_driver_that_crashes_exits_or_hangs_costs_only_itself() {
    let scratch = scratch_dir();
    let dir = scratch.path();
    let [good, ..] = ["longer", "fatal", "exiting", "hanging"].map(|name| variant(name, dir));
    assert_eq!([(); 2].map(|()| trials_of_clinfo(dir)), [4, 0]);
    fs::write(&good, fs::read(&good).unwrap()).unwrap();
    assert_eq!([(); 2].map(|()| trials_of_clinfo(dir)), [1, 0]);

    let doctor = run(with_drivers(artifact("clutch"), dir).arg("doctor")).stdout;
    for line in [
        "libclutch_fatal.so: skipped: it died of SIGSEGV while loading\n",
        "libclutch_exiting.so: skipped: it exited with status 0 while starting\n",
        "libclutch_hanging.so: skipped: it hung for 4 s while listing its devices\n",
        "Errors: 3.",
    ] {
        assert!(doctor.contains(line), "{doctor}");
    }
}

/// The bridge is ours, and so has no trial until `doctor` finds the platform broken.
#[test]
fn doctor_names_the_bridge_for_a_vendor_that_is_missing_or_exits() {
    let scratch = scratch_dir();
    let (source, vendor) = (scratch.path().join("exit.c"), scratch.path().join("vendor.so"));
    let doctor = || {
        let mut doctor = with_drivers(artifact("clutch"), scratch.path());
        run(doctor.arg("doctor").env("CLUTCH_ICD_LIBRARIES", &vendor)).stdout
    };
    let report = doctor();
    let names_it = |line: &str| line.contains("WARNING") && line.contains("vendor.so");
    assert!(report.lines().any(names_it), "{report}");

    fs::write(&source, "void _exit(int); __attribute__((constructor)) void f(void) { _exit(9); }")
        .unwrap();
    run(command("cc").args(["-shared", "-fPIC", "-o"]).args([&vendor, &source])).success();
    let report = doctor();
    assert!(report.contains("libclutch_icd.so: it exited with status 9 while "), "{report}");
}
