//! Which drivers load, and what they can do once they have.

use std::fs;

use clutch_tests::cl::*;
use clutch_tests::*;

use super::*;

#[test]
fn both_samples_run_their_kernels_and_refuse_a_short_buffer() {
    let child = Child::named("samples").env("CLUTCH_DRIVER_PATH", samples());
    let body = || {
        assert_eq!(device_names(), ["C sample", "Rust sample 1"]);
        for device in devices(CL_DEVICE_TYPE_CUSTOM) {
            check_affine(device);
            let session = Session::on(device);
            let (kernel, short) = (built_in(&session, "affine").unwrap(), session.zeros::<u32>(3));
            kernel.set_arguments(&[&short, &1u32, &1u32]);
            assert_eq!(
                session.enqueue(&kernel, None, &[4], None).unwrap().wait(),
                CL_INVALID_KERNEL_ARGS
            );
            assert!(built_in(&session, "absent").is_none());
        }
    };
    child.run(body).success();
}

#[test]
fn a_shorter_and_a_longer_table_load() {
    let dir = scratch_dir();
    _ = ["shorter", "longer"].map(|name| variant(name, dir.path()));
    let body = || {
        check_affine(device_named("longer"));
        let session = Session::on(device_named("shorter"));
        let numbers = session.zeros::<u32>(2);
        session.write(&numbers, &[7u32, 8]);
        session.finish();
        assert_eq!(session.read::<u32>(&numbers), [7, 8]);
    };
    Child::named("tables").env("CLUTCH_DRIVER_PATH", dir.path()).run(body).success();
}

#[test]
fn bad_plugins_leave_the_good_devices_working_and_doctor_names_each() {
    let scratch = scratch_dir();
    let (dir, file) =
        (scratch.path(), |name: &str| scratch.path().join(format!("libclutch_{name}.so")));
    _ = ["future", "failing", "incomplete"].map(|name| variant(name, dir));
    let good = fs::read(variant("longer", dir)).unwrap();
    fs::write(file("longer_again"), &good).unwrap();
    fs::write(file("truncated"), &good[..5000]).unwrap();
    fs::write(file("junk"), "not a library ".repeat(20)).unwrap();
    fs::write(file("empty"), "").unwrap();
    fs::create_dir(file("directory")).unwrap();
    compile_c(
        "examples/drivers/c/sample.c",
        &["-Idriver-api/include", "-Dclutch_driver_entry=other"],
        &file("stranger"),
    );

    let body = || {
        assert_eq!(devices(CL_DEVICE_TYPE_CUSTOM).len(), 1);
        check_affine(device_named("longer"));
        let (cpu, source) = (Session::cpu(), "kernel void f(global int *p) { *p = 42; }");
        let number = cpu.zeros::<i32>(1);
        cpu.run(&cpu.kernel(source, "f"), &[&number], &[1], None);
        assert_eq!(cpu.read::<i32>(&number), [42]);
    };
    let outcome = Child::named("good").env("CLUTCH_DRIVER_PATH", ours_and(dir)).run(body).success();
    assert_eq!(outcome.stderr, "");

    let doctor =
        run(command(artifact("clutch")).env("CLUTCH_DRIVER_PATH", ours_and(dir)).arg("doctor"));
    for (name, reason) in [
        ("future", "ABI version 2"),
        ("failing", "the board is unplugged"),
        ("incomplete", "`submit`"),
        ("longer_again", "duplicate"),
        ("truncated", "is truncated"),
        ("junk", "invalid ELF header"),
        ("empty", "too short"),
        ("directory", "not a regular file"),
        ("stranger", "not a driver"),
    ] {
        let name = format!("libclutch_{name}.so");
        let mut lines = doctor.stdout.lines();
        assert!(
            lines.any(|line| line.contains(&name) && line.contains(reason)),
            "{name}: {}",
            doctor.stdout
        );
    }
}

#[test]
fn the_host_compiles_for_a_driver_with_the_features_that_it_reports() {
    const SOURCE: &str = "
        #if !defined(cl_khr_fp64) || defined(cl_khr_fp16) || defined(__IMAGE_SUPPORT__)
        #error these are not the device's features
        #endif
        kernel void marker_name(global double *p) { *p = sqrt(*p) * SCALE; }";
    let dir = scratch_dir();
    variant("translating", dir.path());
    let compiles_to = |magic: &[u8]| {
        let session = Session::on(device_named("translating"));
        let module = session.build(SOURCE, "-DSCALE=2").binaries().remove(0);
        assert!(module.starts_with(magic), "{module:?}");
        assert!(module.windows(11).any(|window| window == b"marker_name"));
        let (code, log) = session.try_build(SOURCE, "").unwrap_err();
        assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains("SCALE"), "{code}: {log}");
        assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libLLVM"));
    };
    let child = |name| Child::named(name).env("CLUTCH_DRIVER_PATH", dir.path());
    child("spirv").run(|| compiles_to(&0x0723_0203u32.to_le_bytes())).success();
    child("bitcode")
        .env("CLUTCH_TRANSLATING_BITCODE", "1")
        .run(|| compiles_to(b"BC\xC0\xDE"))
        .success();
}

#[test]
fn the_example_splits_a_job_over_all_devices() {
    let dir = scratch_dir();
    let (mut cc, program) = (command("cc"), dir.path().join("all-devices"));
    cc.current_dir(repository()).args(["-Wall", "-Wextra", "-Werror", "examples/c/all_devices.c"]);
    run(cc.args(["-lOpenCL", "-o"]).arg(&program)).success();
    let output =
        run(command(program).env("CLUTCH_DRIVER_PATH", ours_and(samples()))).success().stdout;
    assert!(
        output.lines().count() >= 4 && output.contains("numbers on Rust sample 1\n"),
        "{output}"
    );
    assert!(output.ends_with("1048576 numbers in all (correct)\n"), "{output}");
}

#[test]
fn devices_are_ordered_as_configured_and_a_world_writable_driver_is_skipped() {
    let dir = scratch_dir();
    let [_, shorter] = ["longer", "shorter"].map(|name| variant(name, dir.path()));
    let expect = |child: Child, names: &[&str]| {
        child
            .env("CLUTCH_DRIVER_PATH", dir.path())
            .run(|| assert_eq!(device_names(), names))
            .success();
    };
    expect(Child::named("by file"), &["longer", "shorter"]);
    expect(
        Child::named("ordered").env("CLUTCH_DEVICES_ORDER", "gpu:SHORT"),
        &["shorter", "longer"],
    );
    fs::set_permissions(shorter, std::os::unix::fs::PermissionsExt::from_mode(0o757)).unwrap();
    expect(Child::named("writable"), &["longer"]);
}

#[test]
fn a_driver_built_for_abi_1_still_works() {
    let dir = scratch_dir();
    let library = dir.path().join("libclutch_frozen.so");
    compile_c("tests/drivers/abi1/sample.c", &["-Itests/drivers/abi1"], &library);
    let child = Child::named("frozen").env("CLUTCH_DRIVER_PATH", dir.path());
    child.run(|| check_affine(device_named("C sample"))).success();
    run(command(artifact("clutch")).arg("check-driver").arg(library)).success();
}

/// This covers the parts of the ABI that the sample does not use.
#[test]
fn the_header_has_only_grown_since_abi_1() {
    let declarations = |path| {
        let header = fs::read_to_string(repository().join(path)).unwrap();
        let code = |block: &str| {
            let lines = block.lines().map(str::trim).filter(|line| !line.starts_with('/'));
            lines.collect::<Vec<_>>().join(" ")
        };
        header.split("\n\n").map(code).collect::<Vec<_>>()
    };
    let current = declarations("driver-api/include/clutch_driver.h");
    for frozen in declarations("tests/drivers/abi1/clutch_driver.h") {
        let grows = frozen.starts_with("typedef struct { size_t size;");
        let is_kept = |now: &String| match frozen.rsplit_once('}').filter(|_| grows) {
            Some((fields, name)) => now.starts_with(fields) && now.ends_with(name),
            None => *now == frozen,
        };
        assert!(current.iter().any(is_kept), "ABI 1 had: {frozen}");
    }
}
