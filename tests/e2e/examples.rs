//! The host programs in `examples/`, run as their comments say.

use std::ffi::OsStr;
use std::process::Command;

use clutch_tests::{artifact, build_dir, command, repository, run, scratch_dir, skip};

/// `clutch run -- PROGRAM`, with nothing else that would lead the loader to Clutch.
fn on_clutch(program: impl AsRef<OsStr>) -> Command {
    let mut clutch = command(artifact("clutch"));
    clutch.env_remove("OCL_ICD_VENDORS").current_dir(repository()).args(["run", "--"]).arg(program);
    clutch
}

#[test]
fn the_c_example_sums_a_dot_product() {
    let dir = scratch_dir();
    let program = dir.path().join("dot-product");
    let mut compile = command("cc");
    compile.current_dir(repository()).args(["-Wall", "-Wextra", "-Werror", "-o"]).arg(&program);
    run(compile.args(["examples/c/dot_product.c", "-lOpenCL"])).success();

    let output = run(&mut on_clutch(program)).success().stdout;
    let expected: i64 = (0..1 << 20).map(|i| i % 1000 * (i % 77 - 30)).sum();
    assert!(output.starts_with("Platform: Clutch\n"), "{output}");
    assert!(output.ends_with(&format!(": {expected} (correct)\n")), "{output}");
}

#[test]
fn the_rust_example_moves_a_glider() {
    let mut cargo = on_clutch(env!("CARGO"));
    cargo.args(["run", "--locked", "--manifest-path", "examples/rust/Cargo.toml", "--target-dir"]);
    let output = run(cargo.arg(build_dir().join("rust-example"))).success().stdout;
    assert!(output.ends_with("The glider moved 25 cells: correct\n"), "{output}");
}

#[test]
fn the_python_example_agrees_with_numpy() {
    let Some(python) = std::env::var_os("CLUTCH_TEST_PYTHON") else {
        return skip("CLUTCH_TEST_PYTHON names no Python with PyOpenCL; `make test` sets it");
    };
    let cache = scratch_dir();
    let mut example = on_clutch(python);
    example.env("XDG_CACHE_HOME", cache.path()).arg("examples/python/arrays.py");
    let outcome = run(&mut example).success();
    assert!(outcome.stdout.starts_with("Clutch: "), "{}", outcome.stdout);
    assert!(outcome.stdout.ends_with("arithmetic: correct\nreduction: correct\nscan: correct\n"));
    assert!(!outcome.stderr.contains("CompilerWarning"), "{}", outcome.stderr);
}
