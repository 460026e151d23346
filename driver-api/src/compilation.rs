//! A request to compile, in safe form.

use crate::abi::{self, CompileRequest, Constant};
use crate::{Error, Result, raw};

/// What a program is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input<'a> {
    /// OpenCL C, which need not be UTF-8.
    Source(&'a [u8]),
    /// A SPIR-V module, which need not be aligned.
    Spirv(&'a [u8]),
    /// Names from `CL_DEVICE_BUILT_IN_KERNELS`, separated by semicolons.
    BuiltIn(&'a str),
}

/// How far a compilation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// To something that is linked later, as with `clCompileProgram`.
    Object,
    /// To kernels, as with `clBuildProgram`.
    Executable,
}

/// A form that the host compiles source to for a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A SPIR-V module.
    Spirv = abi::TARGET_SPIRV as isize,
    /// LLVM bitcode for `spir64`.
    LlvmBitcode = abi::TARGET_LLVM_BITCODE as isize,
}

/// A header that is embedded in a compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// What `#include` calls it.
    pub name: &'a [u8],
    /// Its text.
    pub source: &'a [u8],
}

/// What to compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation<'a> {
    /// The source, module or names.
    pub input: Input<'a>,
    /// What to make of it.
    pub output: Output,
    /// The application's options, unchecked.
    pub options: &'a [u8],
    /// Embedded headers, for source.
    pub headers: Vec<Header<'a>>,
    /// Specialisation constants, for SPIR-V.
    pub constants: &'a [Constant],
}

impl<'a> Compilation<'a> {
    /// A compilation with no headers and no constants.
    pub fn new(input: Input<'a>, output: Output, options: &'a [u8]) -> Self {
        Self { input, output, options, headers: Vec::new(), constants: &[] }
    }

    /// # Safety
    /// The request, and all that it points to, is valid for `'a`.
    pub(crate) unsafe fn from_raw(request: *const CompileRequest) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let request = raw::read_sized(request);
            let bytes = request.input.get();
            let input = match (request.input_kind, str::from_utf8(bytes)) {
                (abi::INPUT_SOURCE, _) => Input::Source(bytes),
                (abi::INPUT_SPIRV, _) => Input::Spirv(bytes),
                (abi::INPUT_BUILT_IN, Ok(names)) => Input::BuiltIn(names),
                _ => return Err(Error::unsupported("this kind of program")),
            };
            let output = match request.output_kind {
                abi::OUTPUT_OBJECT => Output::Object,
                abi::OUTPUT_EXECUTABLE => Output::Executable,
                _ => return Err(Error::unsupported("this kind of output")),
            };
            let header =
                |raw: &abi::Header| Header { name: raw.name.get(), source: raw.source.get() };
            let headers = request.headers.get().iter().map(header).collect();
            let (options, constants) = (request.options.get(), request.constants.get());
            Ok(Self { input, output, options, headers, constants })
        }
    }

    /// Lends the request in the ABI's form.
    pub(crate) fn with_raw<T>(&self, call: impl FnOnce(&CompileRequest) -> T) -> T {
        let (input_kind, input) = match self.input {
            Input::Source(source) => (abi::INPUT_SOURCE, source),
            Input::Spirv(module) => (abi::INPUT_SPIRV, module),
            Input::BuiltIn(names) => (abi::INPUT_BUILT_IN, names.as_bytes()),
        };
        let raw = |header: &Header| abi::Header {
            name: header.name.into(),
            source: header.source.into(),
        };
        let headers: Vec<_> = self.headers.iter().map(raw).collect();
        call(&CompileRequest {
            size: size_of::<CompileRequest>(),
            input_kind,
            output_kind: match self.output {
                Output::Object => abi::OUTPUT_OBJECT,
                Output::Executable => abi::OUTPUT_EXECUTABLE,
            },
            input: input.into(),
            options: self.options.into(),
            headers: headers[..].into(),
            constants: self.constants.into(),
        })
    }
}
