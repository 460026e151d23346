//! Checks of making programs: from source and SPIR-V, by linking, and from binaries.

use anyhow::{Context, Result, bail, ensure};
use clutch_driver_api::abi;
use clutch_driver_api::host::{self, Compilation, Header, Input, Kernel, Output, Program, Target};
use opencl_sys::*;

use super::devices::text;
use super::launch::{row, value};
use super::rig::{NotOffered, Rig, noise, same, same_code};

/// With `TERM`, which options, a header or another object gives.
const SOURCE: &str = "
    kernel void other(global uint *data, uint factor) { *data = 0; }
    kernel void mark(global uint *data, uint factor) { *data = *data * factor + TERM; }";

/// Checks that the driver refused `what` with this code, and gave a reason.
pub fn refused<T>(outcome: host::Result<T>, what: &str, code: cl_int) -> Result<()> {
    let Err(error) = outcome else { bail!("it accepts {what}") };
    ensure!(error.is_explained(), "it refuses {what} without calling `explain`");
    same_code(what, error.code, code)
}

/// Checks what an executable says of itself and of a kernel.
fn kernel_of(program: &Program, name: &str) -> Result<Kernel> {
    let kind = program.binary_type().context("no CL_PROGRAM_BINARY_TYPE")?;
    same("an executable's CL_PROGRAM_BINARY_TYPE", kind, CL_PROGRAM_BINARY_TYPE_EXECUTABLE)?;
    let names = program.kernel_names().context("no CL_PROGRAM_KERNEL_NAMES")?;
    ensure!(names.iter().any(|known| known == name), "CL_PROGRAM_KERNEL_NAMES lacks {name}");
    let code = program.query(0x7FFF_FFF0).map_or_else(|error| error.code, |_| CL_SUCCESS);
    same_code("an unknown query of a program", code, CL_INVALID_VALUE)?;
    refused(program.kernel("no_such_kernel"), "an unknown kernel name", CL_INVALID_KERNEL_NAME)?;
    let kernel = program.kernel(name).with_context(|| format!("cannot make the kernel {name}"))?;
    ensure!(kernel.info().max_work_group_size > 0, "the kernel {name} has no max_work_group_size");
    for (index, kind) in kernel.info().parameters.iter().map(|it| it.kind).enumerate() {
        let is_known = (abi::PARAMETER_VALUE..=abi::PARAMETER_QUEUE).contains(&kind);
        ensure!(is_known, "parameter {index} of {name} has the unknown kind {kind}");
    }
    Ok(kernel)
}

/// Runs `mark`, after another object for it has been released.
fn run(rig: &Rig, program: &Program, term: u32, what: &str) -> Result<()> {
    let (kernel, data) = (kernel_of(program, "mark")?, rig.words(&[3])?);
    drop((program.kernel("mark")?, program.kernel("other")?));
    // SAFETY: the kernel touches one word.
    unsafe { rig.launch(&kernel, row(1, 0), vec![data.whole(), value(1000)]) }?;
    rig.expect_words(&data, &[3000 + term], &format!("a kernel {what} ran"))
}

fn request<'a>(source: &'a str, output: Output, options: &'a str) -> Compilation<'a> {
    Compilation::new(Input::Source(source.as_bytes()), output, options.as_bytes())
}

/// Makes each built-in kernel. None is run, since only the driver knows what it should compute.
pub fn built_in(rig: &Rig) -> Result<()> {
    let names = text(&rig.device, CL_DEVICE_BUILT_IN_KERNELS);
    ensure!(!names.is_empty(), NotOffered("built-in kernels"));
    for name in names.split(';').filter(|name| !name.is_empty()) {
        kernel_of(
            &rig.compile(&Compilation::new(Input::BuiltIn(name), Output::Executable, b""))?,
            name,
        )?;
    }
    Ok(())
}

pub fn source(rig: &Rig) -> Result<()> {
    // Text has no NUL at its end, so each is followed by what must not be read.
    let (padded, options) = (format!("{SOURCE} junk"), "-w -DTERM=1 -junk");
    let first = rig.build(&padded[..SOURCE.len()], &options[..11])?;
    let long = format!("/*{}*/{SOURCE}", " ".repeat(1 << 17));
    let second = rig.build(&long, &format!("{}-DTERM=2", "-DUNUSED ".repeat(200)))?;
    let third = rig.build(SOURCE, "-w -DTERM=3")?;
    run(rig, &first, 1, "that was built with -DTERM=1")?;
    run(rig, &second, 2, "of a long source with long options")?;
    run(rig, &third, 3, "that was built again with -DTERM=3")?;
    run(
        rig,
        &rig.build(&SOURCE.replace("TERM", "4444"), "-w -DTERM=3")?,
        4444,
        "of a changed source",
    )?;

    let mut log = String::new();
    let broken = request("kernel void f(void) { undeclared; }", Output::Executable, "");
    let outcome = rig.context.compile(&rig.device, &broken, &mut log);
    refused(outcome, "source with an error", CL_BUILD_PROGRAM_FAILURE)?;
    ensure!(
        log.contains("undeclared"),
        "the log of a failed build does not name the fault: {log:?}"
    );
    let unknown = request(SOURCE, Output::Executable, "-DTERM=1 -cl-no-such-option");
    let outcome = rig.context.compile(&rig.device, &unknown, &mut log);
    refused(outcome, "an unknown option", CL_INVALID_BUILD_OPTIONS)
}

pub fn spirv(rig: &Rig) -> Result<()> {
    ensure!(text(&rig.device, CL_DEVICE_IL_VERSION).contains("SPIR-V"), NotOffered("SPIR-V"));
    let source = request(SOURCE, Output::Executable, "-DTERM=5");
    let module = super::host::emit(&rig.device, &source, Target::Spirv, &mut String::new())?;
    let program = rig.compile(&Compilation::new(Input::Spirv(&module), Output::Executable, b""))?;
    run(rig, &program, 5, "from SPIR-V")
}

pub fn linking(rig: &Rig) -> Result<()> {
    ensure!(rig.number(CL_DEVICE_LINKER_AVAILABLE) != 0, NotOffered("a linker"));
    let source = format!("#include \"one.h\"\n#include \"two.h\"\n{SOURCE}");
    let mut caller = request(&source, Output::Object, "");
    caller.headers = vec![
        Header { name: b"one.h", source: b"uint first(void); uint second(void);\n" },
        Header { name: b"two.h", source: b"#define TERM (first() + second())\n" },
    ];
    let caller = rig.compile(&caller)?;
    same(
        "an object's CL_PROGRAM_BINARY_TYPE",
        caller.binary_type()?,
        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    )?;
    let link = |inputs: &[Program], options: &str| {
        rig.context.link(&rig.device, inputs, options.as_bytes(), &mut String::new())
    };
    // Each link's inputs are released before its result is used.
    let library = {
        let sources = ["uint first(void) { return 60; }", "uint second(void) { return 7; }"];
        let [first, second] = sources.map(|it| rig.compile(&request(it, Output::Object, "")));
        link(&[first?, second?], "-create-library").context("a valid link fails")?
    };
    same(
        "a library's CL_PROGRAM_BINARY_TYPE",
        library.binary_type()?,
        CL_PROGRAM_BINARY_TYPE_LIBRARY,
    )?;
    let alone = link(std::slice::from_ref(&caller), "");
    refused(alone, "a link that lacks a function", CL_BUILD_PROGRAM_FAILURE)?;
    let program = link(&[library, caller], "").context("a valid link fails")?;
    run(rig, &program, 67, "that was linked with a library")
}

pub fn binaries(rig: &Rig) -> Result<()> {
    let load = |binary: &[u8]| rig.context.load(&rig.device, binary);
    ensure!(rig.device.driver().table().load.is_some(), NotOffered("program binaries"));
    refused(load(&noise(300, 1)), "junk as a binary", CL_INVALID_BINARY)?;
    refused(load(&[1]), "one byte as a binary", CL_INVALID_BINARY)?;
    let binary_of = |output, options| {
        rig.compile(&request(SOURCE, output, options))?
            .serialise()
            .context("cannot serialise a program")
    };
    let mut binary = binary_of(Output::Executable, "-DTERM=8")?;
    ensure!(!binary.is_empty(), NotOffered("program binaries"));
    refused(load(&binary[..binary.len() / 2]), "a truncated binary", CL_INVALID_BINARY)?;
    if rig.number(CL_DEVICE_LINKER_AVAILABLE) != 0 {
        let object =
            load(&binary_of(Output::Object, "-DTERM=9")?).context("cannot load its own object")?;
        same(
            "a loaded object's CL_PROGRAM_BINARY_TYPE",
            object.binary_type()?,
            CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        )?;
    }
    let loaded = load(&binary).context("cannot load its own binary")?;
    // The bytes were only lent.
    std::hint::black_box(&mut binary).fill(0);
    run(rig, &loaded, 8, "from a binary")?;
    run(
        rig,
        &load(&loaded.serialise()?).context("cannot load a loaded program's binary")?,
        8,
        "from a binary",
    )
}
