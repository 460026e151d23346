//! Builds kernels and launches them, for the checks.

use anyhow::{Context, Result, ensure};
use clutch_driver_api::abi::{self, Range};
use clutch_driver_api::host::{Compilation, Input, Kernel, Memory, Output, Program};
use opencl_sys::CL_DEVICE_COMPILER_AVAILABLE;

use super::rig::{NotOffered, Rig, Submitted, Work, in_memory};

pub enum Argument<'a> {
    /// With an offset and a length.
    Part(&'a Memory, u64, u64),
    Value(Vec<u8>),
    Null,
    Local(u64),
}

pub fn value(number: u32) -> Argument<'static> {
    Argument::Value(number.to_ne_bytes().into())
}

pub fn range(dimensions: u32, offset: [u64; 3], global: [u64; 3], local: [u64; 3]) -> Range {
    Range { dimensions, offset, global, local }
}

/// One dimension, with no offset. A `local` size of 0 leaves it to the driver.
pub fn row(global: u64, local: u64) -> Range {
    range(1, [0; 3], [global, 1, 1], [local, local.min(1), local.min(1)])
}

/// A buffer of 32-bit words.
pub struct Words {
    pub memory: Memory,
    length: usize,
}

impl Words {
    pub fn whole(&self) -> Argument<'_> {
        Argument::Part(&self.memory, 0, 4 * self.length as u64)
    }
}

impl Rig {
    pub fn words(&self, words: &[u32]) -> Result<Words> {
        Ok(Words { memory: self.memory_with(bytemuck::cast_slice(words))?, length: words.len() })
    }

    pub fn read_words(&self, words: &Words) -> Result<Vec<u32>> {
        Ok(bytemuck::pod_collect_to_vec(&self.read(&words.memory, vec![0xA5; 4 * words.length])?))
    }

    pub fn expect_words(&self, words: &Words, expected: &[u32], what: &str) -> Result<()> {
        self.expect(&words.memory, bytemuck::cast_slice(expected), what)
    }

    pub fn compile(&self, request: &Compilation) -> Result<Program> {
        let is_built_in = matches!(request.input, Input::BuiltIn(_));
        let has_compiler = self.number(CL_DEVICE_COMPILER_AVAILABLE) != 0;
        ensure!(is_built_in || has_compiler, NotOffered("a compiler"));
        let mut log = String::new();
        let program = self.context.compile(&self.device, request, &mut log);
        program.with_context(|| format!("a valid program does not build, with the log {log:?}"))
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let input = Input::Source(source.as_bytes());
        self.compile(&Compilation::new(input, Output::Executable, options.as_bytes()))
    }

    /// Submits launches as one batch, and then spoils their arguments: a driver must have copied them.
    ///
    /// # Safety
    /// The kernels stay within their arguments, and all outlive the batch.
    pub unsafe fn submit_launches(
        &self,
        mut launches: Vec<(&Kernel, Range, Vec<Argument>)>,
    ) -> Result<Submitted> {
        let lend = |argument: &Argument| {
            let (kind, data, offset, length) = match *argument {
                Argument::Part(memory, offset, length) => {
                    (abi::ARGUMENT_MEMORY, memory.handle().0.cast_const(), offset, length)
                }
                Argument::Value(ref bytes) => {
                    (abi::ARGUMENT_VALUE, bytes.as_ptr().cast(), 0, bytes.len() as u64)
                }
                Argument::Null => (abi::ARGUMENT_POINTER, std::ptr::null(), 0, 0),
                Argument::Local(length) => (abi::ARGUMENT_LOCAL, std::ptr::null(), 0, length),
            };
            let access = abi::ACCESS_READ | abi::ACCESS_WRITE;
            abi::Argument { kind, access, data, offset, length }
        };
        let mut lent: Vec<Vec<_>> =
            launches.iter().map(|it| it.2.iter().map(lend).collect()).collect();
        let work = launches.iter().zip(&lent).map(|((kernel, range, _), arguments)| {
            let (size, arguments) = (size_of::<abi::Launch>(), arguments[..].into());
            let (kernel, range) = (kernel.handle(), *range);
            Work::Launch(abi::Launch { size, kernel, range, arguments, ..Default::default() })
        });
        // SAFETY: the caller's promise.
        let batch = unsafe { self.submit(work.collect(), &[]) }?;
        for argument in launches.iter_mut().flat_map(|it| &mut it.2) {
            if let Argument::Value(bytes) = argument {
                bytes.fill(0xEE);
            }
        }
        lent.iter_mut().for_each(|arguments| arguments.fill(lend(&Argument::Null)));
        std::hint::black_box((&launches, &lent));
        Ok(batch)
    }

    /// Runs a kernel to its end, behind work that keeps the stream busy while it is submitted.
    ///
    /// # Safety
    /// The kernel stays within its arguments.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: Range,
        arguments: Vec<Argument>,
    ) -> Result<Submitted> {
        const BUSY_BYTES: u64 = 1 << 20;
        let busy = self.context.allocate(&self.device, BUSY_BYTES, 0)?;
        let fill = || Work::fill(in_memory(&busy), [BUSY_BYTES, 1, 1], &[1; 64]);
        // SAFETY: the caller's promise. The memory is dropped after the fills have ended.
        let (before, batch) = unsafe {
            (
                self.submit(vec![fill(), fill()], &[])?,
                self.submit_launches(vec![(kernel, range, arguments)])?,
            )
        };
        self.stream.wait(batch.ticket);
        before.succeed().and(batch.succeed()).map(|()| batch)
    }
}
