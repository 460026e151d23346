//! Runs LLVM's passes, and shows the IR between stages to those who ask.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use clutch_llvm::{OwnedModule, TargetMachine};

use crate::Result;

/// Where each stage's IR and the machine code are to be written, if anywhere.
pub static DUMP_DIRECTORY: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::path::absolute(std::env::var_os("CLUTCH_COMPILER_DUMP")?).ok());

/// What no pass takes as a parameter. They hold for the whole process, which is ours.
const LLVM_OPTIONS: &[&std::ffi::CStr] = &[
    c"-unroll-threshold-default=300",
    // Only the NVPTX back end unrolls in part.
    c"-unroll-partial-threshold=300",
    // A peeled iteration only gives the vectoriser more code.
    c"-unroll-allow-peeling=false",
    // So does a second copy of a loop, with a test of its addresses before it.
    c"-runtime-check-per-loop-load-elim=0",
    c"-loop-load-elimination-scev-check-threshold=0",
    // A GPU has no library to convert 128-bit integers with.
    c"-expand-fp-convert-bits=64",
    // Unoptimised AArch64 code would get a second instruction selector, which knows fewer vector types.
    c"-global-isel=0",
];

/// One module on its way to one target.
pub struct Passes<'a, 'context> {
    pub module: &'a OwnedModule<'context>,
    pub machine: TargetMachine,
    dump: Option<Dump>,
}

struct Dump {
    directory: PathBuf,
    stages: Cell<u32>,
    since: Cell<Instant>,
}

impl<'a, 'context> Passes<'a, 'context> {
    /// Gives the module the triple and layout of `machine`, which must agree with those of `spir64`
    /// on the size and alignment of every type of OpenCL C.
    pub fn new(module: &'a OwnedModule<'context>, machine: TargetMachine, kernel: &str) -> Self {
        static COMPILATIONS: AtomicU32 = AtomicU32::new(0);
        clutch_llvm::set_options(LLVM_OPTIONS);
        machine.retarget(module);
        let dump = DUMP_DIRECTORY.as_ref().map(|path| {
            let number = COMPILATIONS.fetch_add(1, Ordering::Relaxed);
            let kernel = kernel.replace(|letter: char| !letter.is_alphanumeric(), "_");
            let name = format!("{kernel}-{}-{number}", std::process::id());
            let directory = path.join(name);
            Dump { directory, stages: Cell::new(0), since: Cell::new(Instant::now()) }
        });
        Self { module, machine, dump }
    }

    /// Runs a pipeline in the syntax of `opt -passes`.
    pub fn run(&self, pipeline: &str) -> Result<()> {
        // By name, instcombine aborts if one round leaves work for a second.
        let pipeline = pipeline.replace("instcombine", "instcombine<no-verify-fixpoint>");
        let outcome = self.machine.run_passes(self.module, &pipeline);
        outcome.map_err(|error| format!("internal error: {error}"))
    }

    /// Ends a stage. A build with assertions verifies the IR.
    pub fn stage(&self, name: &str) -> Result<()> {
        self.dump(&format!("{name}.ll"), || self.module.to_text().into_bytes());
        if cfg!(debug_assertions) || self.dump.is_some() {
            self.module.verify().map_err(|why| format!("internal error after '{name}': {why}"))?;
        }
        Ok(())
    }

    /// Writes a file to the dump directory, if there is one, and notes the time since the last.
    pub fn dump(&self, name: &str, contents: impl FnOnce() -> Vec<u8>) {
        use std::io::Write;
        let Some(Dump { directory, stages, since }) = &self.dump else { return };
        let (took, number) = (since.get().elapsed(), stages.replace(stages.get() + 1));
        // A dump that cannot be written must not fail the build.
        let _ = std::fs::create_dir_all(directory).and_then(|()| {
            std::fs::write(directory.join(format!("{number}-{name}")), contents())?;
            let times =
                std::fs::File::options().append(true).create(true).open(directory.join("times"));
            writeln!(times?, "{name} {took:.1?}")
        });
        since.set(Instant::now());
    }
}
