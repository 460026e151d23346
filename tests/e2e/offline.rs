//! Programs that are compiled ahead or kept, which must behave as their source does.

use std::fs;
use std::path::Path;

use clutch_tests::cl::*;
use clutch_tests::{
    Outcome, Program, Session, artifact, command, create, in_child, run, scratch_dir,
};

const SOURCE: &str = include_str!("offline.cl");
const OPTIONS: &str = "-cl-std=CL3.0";

fn compile(directory: &Path, arguments: &[&str]) -> Outcome {
    run(command(artifact("clutch")).current_dir(directory).arg("compile").args(arguments))
}

fn from_spirv(cpu: &Session, module: &[u8]) -> Program {
    // SAFETY: the pointer and length are a slice's, and the new program is ours.
    unsafe {
        Program::from_raw(create(|code| {
            clCreateProgramWithIL(cpu.context.raw(), module.as_ptr().cast(), module.len(), code)
        }))
    }
}

fn results(cpu: &Session, program: &Program, name: &str) -> Vec<u32> {
    let inputs: Vec<_> = (1..=64u32).map(|n| n.wrapping_mul(0x9e37_79b9).rotate_left(n)).collect();
    let results = cpu.zeros::<u32>(64 * 8);
    cpu.run(&program.kernel(name), &[&results, &cpu.buffer(&inputs)], &[64], Some(&[16]));
    cpu.read(&results)
}

#[test]
fn spirv_and_binaries_give_the_results_of_the_source() {
    let directory = scratch_dir();
    fs::write(directory.path().join("all.cl"), SOURCE).unwrap();
    compile(directory.path(), &["all.cl", "-o", "all.spv", "--", OPTIONS]).success();
    compile(directory.path(), &["all.spv"]).success();
    let read = |name| fs::read(directory.path().join(name)).unwrap();

    let cpu = Session::cpu();
    let source = cpu.build(SOURCE, OPTIONS);
    let others = [from_spirv(&cpu, &read("all.spv")), cpu.from_binary(&read("all.bin")).unwrap()];
    others.iter().for_each(|program| cpu.build_program(program, "").unwrap());
    for name in SOURCE.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next()) {
        let expected = results(&cpu, &source, name);
        for program in &others {
            assert_eq!(results(&cpu, program, name), expected, "{name}");
        }
    }
}

#[test]
fn a_binary_of_the_first_release_still_runs() {
    // Made by `clutch compile` from the source below, less its machine code. Never make it again.
    //     kernel void k(global float *out) { out[get_global_id(0)] = sqrt(out[get_global_id(0)]); }
    check_square_roots(include_bytes!("release-0.1.bin"));
}

#[test]
fn a_binary_runs_on_another_architecture() {
    // Made from the same source, with their machine code.
    check_square_roots(include_bytes!("made-on-aarch64.bin"));
    check_square_roots(include_bytes!("made-on-x86-64.bin"));
}

fn check_square_roots(binary: &[u8]) {
    let cpu = Session::cpu();
    let program = cpu.from_binary(binary).unwrap();
    cpu.build_program(&program, "").unwrap();
    let out = cpu.buffer(&[4.0f32, 9.0]);
    cpu.run(&program.kernel("k"), &[&out], &[2], None);
    assert_eq!(cpu.read::<f32>(&out), [2.0, 3.0]);
}

#[test]
fn a_cache_with_no_room_is_only_a_miss() {
    let cache = scratch_dir();
    in_child(&[("CLUTCH_CACHE_DIR", cache.path().to_str().unwrap())], || {
        // SAFETY: the pointer is to a live structure.
        unsafe {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1000, rlim_max: 1000 })
        };
        let cpu = Session::cpu();
        let out = cpu.zeros::<i32>(1);
        cpu.run(
            &cpu.kernel("kernel void k(global int *out) { *out = 5; }", "k"),
            &[&out],
            &[1],
            None,
        );
        assert_eq!(cpu.read::<i32>(&out), [5]);
    })
    .success();
    assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
}

#[test]
fn the_conformance_suite_can_call_it() {
    let directory = scratch_dir();
    let write = |name, text| fs::write(directory.path().join(name), text).unwrap();
    write(
        "k.cl",
        "#ifdef cl_khr_fp64\n#error\n#endif\nkernel void k(global int *out) { *out = VALUE; }",
    );
    write(
        "device.txt",
        "# Device\nCL_DEVICE_ADDRESS_BITS=64\nCL_DEVICE_EXTENSIONS=\"cl_khr_fp16\"\nCL_DEVICE_IMAGE_SUPPORT=0\n",
    );
    let flags =
        ["--mode=spir-v", "--source=k.cl", "--output=out", "--cl-device-info=device.txt", "--"];
    let options =
        ["-DVALUE=(40 + 2)", "-cl-fp16-enable", "-cl-fp64-enable", "-cl-zero-init-local-mem-vars"];
    compile(directory.path(), &[&flags[..], &options].concat()).success();

    let cpu = Session::cpu();
    let program = from_spirv(&cpu, &fs::read(directory.path().join("out")).unwrap());
    cpu.build_program(&program, "").unwrap();
    let out = cpu.zeros::<i32>(1);
    cpu.run(&program.kernel("k"), &[&out], &[1], None);
    assert_eq!(cpu.read::<i32>(&out), [42]);
}

#[test]
fn an_error_names_the_file_and_writes_nothing() {
    let directory = scratch_dir();
    fs::create_dir(directory.path().join("my kernels")).unwrap();
    fs::write(directory.path().join("my kernels/near.h"), "").unwrap();
    fs::write(
        directory.path().join("my kernels/bad.cl"),
        "#include \"near.h\"\nkernel void k() { oops; }",
    )
    .unwrap();
    for output in ["out.bin", "out.spv", "out.bc"] {
        let outcome = compile(directory.path(), &["my kernels/bad.cl", "-o", output]);
        assert!(outcome.stderr.contains("my kernels/bad.cl:2:19: error"), "{}", outcome.stderr);
        assert!(!outcome.status.success() && !directory.path().join(output).exists());
    }
}
