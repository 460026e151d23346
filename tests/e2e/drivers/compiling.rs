//! Drivers that use the host's compiler.

use clutch_tests::cl::*;
use clutch_tests::*;

use super::*;

#[test]
fn the_accelerator_and_the_cpu_take_turns_on_one_buffer() {
    // The lock is a loop that lanes could not run, and `-g` asks for what only the CPU has.
    const SOURCE: &str = "kernel void sum(global int *p, volatile global int *lock) {
        local int total;
        if (get_local_id(0) == 15) total = 256 * p[1];
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_cmpxchg(lock, 0, 1)) continue;
        atomic_add(p, total);
        atomic_xchg(lock, 0);
    }";
    let body = || {
        let sessions =
            joined(&[device_named("Simulated accelerator"), devices(CL_DEVICE_TYPE_CPU)[0]]);
        let (numbers, lock) = (sessions[0].buffer(&[1i32; 17]), sessions[0].zeros::<i32>(1));
        for session in sessions.iter().cycle().take(3) {
            let program = session.build(SOURCE, "-cl-std=CL3.0 -g");
            session.run(&program.kernel("sum"), &[&numbers, &lock], &[32], Some(&[16]));
            session.finish();
        }
        assert_eq!(sessions[1].read::<i32>(&numbers)[0], 1 + 3 * 32 * 256);
    };
    Child::named("both").env("CLUTCH_DRIVER_PATH", ours_and(accelerator())).run(body).success();
}

#[test]
fn a_driver_can_link_objects_and_bitcode_itself() {
    let dir = scratch_dir();
    let library = dir.path().join("libclutch_linking.so");
    compile_c("tests/drivers/linking.c", &["-Idriver-api/include"], &library);
    let clang =
        std::env::var("LLVM_SYS_221_PREFIX").map_or("clang-22".into(), |it| it + "/bin/clang");
    let bitcode = format!("{clang} -w -O1 -target {}-linux-gnu -x ir", std::env::consts::ARCH);
    for (form, linker) in [("object", "cc"), ("bitcode", &bitcode)] {
        let mut check = command(artifact("clutch"));
        check.env("CLUTCH_LINKING_FORM", form).env("CLUTCH_LINKING_LINKER", linker);
        check.current_dir(dir.path()).args(["check-driver", "--timeout", "600"]);
        let report = run(check.arg(&library)).success().stdout;
        assert!(report.contains("ok       features\n"), "{report}");
    }
}

#[test]
fn spirv_keeps_the_qualifiers_and_type_names_of_parameters() {
    let dir = scratch_dir();
    let (source, module) = (dir.path().join("a.cl"), dir.path().join("a.spv"));
    let text = "typedef struct { int a; } pair;
        kernel void f(global const uint *a, global volatile pair *b, global const int *c, uchar4 d) {
            b->a = *a + d.x;
            *(global int *)c = 1;
        }";
    std::fs::write(&source, text).unwrap();
    run(command(artifact("clutch")).arg("compile").arg(source).arg("-o").arg(&module)).success();
    let (cpu, module) = (Session::cpu(), std::fs::read(module).unwrap());
    let words: Vec<_> = module.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    // `OpDecorate FuncParamAttr NoWrite`, and `OpName`.
    let is_unwritten = |id| words.windows(4).any(|it| it == [0x0004_0047, id, 38, 6]);
    let named =
        |name: u8| words.windows(3).find(|it| it[0] == 0x0003_0005 && it[2] == u32::from(name));
    assert_eq!([b'a', b'c'].map(|name| is_unwritten(named(name).unwrap()[1])), [true, false]);

    // SAFETY: the module is as long as stated, and the program gets one owner.
    let program = unsafe {
        let (context, bytes) = (cpu.context.raw(), module.as_ptr().cast());
        let program = create(|code| clCreateProgramWithIL(context, bytes, module.len(), code));
        check(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        Program::from_raw(program)
    };
    let kernel = program.kernel("f");
    let described = [0, 1, 2, 3].map(|index| {
        let name = info!(String, clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_TYPE_NAME));
        format!(
            "{name} {}",
            info!(u64, clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_TYPE_QUALIFIER))
        )
    });
    assert_eq!(described, ["uint* 1", "pair* 4", "int* 1", "uchar4 0"]);
}
