//! Third-party drivers, the bridge, and contexts that span drivers.

mod bridge;
mod check_driver;
mod compiling;
mod loading;
mod model;
mod random;
mod trial;
mod tutorial;

use std::ffi::{CString, OsString};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use clutch_tests::cl::*;
use clutch_tests::*;

/// Where cargo keeps what it builds for the Rust sample and the tutorial.
fn outside_build_dir() -> PathBuf {
    build_dir().join("outside-drivers")
}

fn compile_c(source: &str, options: &[&str], library: &Path) {
    let mut cc = command("cc");
    cc.current_dir(repository()).args([
        "-shared",
        "-fPIC",
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Werror",
    ]);
    run(cc.args(options).args([source, "-o"]).arg(library)).success();
}

/// Builds one of the drivers of `tests/drivers/variants.c` in `dir`.
fn variant(name: &str, dir: &Path) -> PathBuf {
    let library = dir.join(format!("libclutch_{name}.so"));
    compile_c(
        "tests/drivers/variants.c",
        &["-Idriver-api/include", &format!("-DVARIANT={name}")],
        &library,
    );
    library
}

/// Builds a sample of `examples/drivers` as a stranger would, and gives its directory.
fn build_in_rust(sample: &str) -> PathBuf {
    let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let top = outside_build_dir().join(sample);
    // A child finds it built, and must not rewrite what its siblings have loaded.
    if !is_child() {
        let mut cargo = command(env!("CARGO"));
        cargo.current_dir(repository().join("examples/drivers").join(sample));
        cargo
            .env("CARGO_BUILD_BUILD_DIR", outside_build_dir())
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        run(cargo.args(["build", "--locked", "--target", &triple, "--target-dir"]).arg(&top))
            .success();
    }
    top.join(triple).join("debug")
}

/// A directory with the two samples that have built-in kernels.
pub fn samples() -> &'static Path {
    static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
    DIRECTORY.get_or_init(|| {
        let dir = build_in_rust("rust");
        if !is_child() {
            let library = dir.join("libclutch_sample_c.so");
            compile_c("examples/drivers/c/sample.c", &["-Idriver-api/include"], &library);
        }
        dir
    })
}

/// A directory with the sample that compiles.
pub fn accelerator() -> &'static Path {
    static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
    DIRECTORY.get_or_init(|| build_in_rust("accelerator"))
}

/// A `CLUTCH_DRIVER_PATH` of our own drivers and those in `dir`.
fn ours_and(dir: &Path) -> OsString {
    std::env::join_paths([&build_dir(), dir]).unwrap()
}

/// What to bridge: `CLUTCH_TEST_PEER`, or else the PoCL that `make test` installs.
pub fn peers() -> String {
    std::env::var("CLUTCH_TEST_PEER").unwrap_or("libpocl.so.2".into())
}

fn name_of(device: cl_device_id) -> String {
    info!(String, clGetDeviceInfo(device, CL_DEVICE_NAME))
}

fn device_names() -> Vec<String> {
    devices(CL_DEVICE_TYPE_ALL).into_iter().map(name_of).collect()
}

fn device_named(name: &str) -> cl_device_id {
    let found = devices(CL_DEVICE_TYPE_ALL).into_iter().find(|&device| name_of(device) == name);
    found.unwrap_or_else(|| panic!("{name} is not among {:?}", device_names()))
}

/// A session on each device, all in one context.
fn joined(devices: &[cl_device_id]) -> Vec<Session> {
    let (count, list) = (devices.len() as cl_uint, devices.as_ptr());
    // SAFETY: the list is as long as stated, and each reference gets one owner.
    unsafe {
        let context = Context::from_raw(create(|code| {
            clCreateContext(null(), count, list, None, null_mut(), code)
        }));
        let session = |&device| {
            check(clRetainContext(context.raw()));
            let queue = create(|code| {
                clCreateCommandQueueWithProperties(context.raw(), device, null(), code)
            });
            Session {
                queue: Queue::from_raw(queue),
                context: Context::from_raw(context.raw()),
                device,
            }
        };
        devices.iter().map(session).collect()
    }
}

fn built_in(session: &Session, name: &str) -> Option<Kernel> {
    let (context, names) = (session.context.raw(), CString::new(name).unwrap());
    // SAFETY: there is one device, and the program gets one owner.
    unsafe {
        let program = try_create(|code| {
            clCreateProgramWithBuiltInKernels(context, 1, &session.device, names.as_ptr(), code)
        });
        Some(Program::from_raw(program.ok()?).kernel(name))
    }
}

/// Runs the samples' kernel `affine`.
fn check_affine(device: cl_device_id) {
    let session = Session::on(device);
    let numbers = session.buffer(&[1u32, 2, 3]);
    session.run(&built_in(&session, "affine").unwrap(), &[&numbers, &10u32, &5u32], &[3], None);
    assert_eq!(session.read::<u32>(&numbers), [15, 25, 35]);
}
