//! Clutch's compiler, for a driver: from OpenCL C and SPIR-V to kernels that it can run.
//!
//! A driver takes [`Program`] and [`Kernel`] as its own types, and passes the calls of
//! [`Driver`](super::Driver) on to the methods of the same names. For each launch it makes a
//! [`Dispatch`], and runs its work-groups. [`abi::CompilerTable`] has each contract in full.

use super::{Argument, Driver, Host, Launch, Value};
use crate::abi::{self, CompilerTable, DriverHandle, KernelHandle, ProgramHandle, Sink, Status};
use crate::{Compilation, Error, KernelInfo, Result, raw};
use std::ops::Range;
use std::ptr::null;
use std::sync::Arc;

/// What a compiler is to compile for: see [`abi::CompilerRequest`]. Build it with
/// `..Default::default()`, as it may gain fields.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// An `abi::FORM_`. The default is [`abi::FORM_LOADED`].
    pub form: u32,
    /// The work-groups that run at once.
    pub compute_units: u32,
    /// Words, separated by spaces. Extensions and features whose names hold one are left out.
    pub without: &'a str,
    /// The instructions that an object may use, or empty for this processor's.
    pub features: &'a str,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { form: abi::FORM_LOADED, compute_units: 1, without: "", features: "" }
    }
}

/// The host's compiler, set up for one kind of device. It lives as long as the process.
#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    table: &'static CompilerTable,
    handle: DriverHandle,
}

impl Compiler {
    /// Starts nothing, and is quick.
    pub fn new(host: Host, options: &Options) -> Result<Self> {
        let has_services = host.0.size > std::mem::offset_of!(abi::HostTable, service);
        // SAFETY: the entry is within the table, and this name and version give that type.
        let table = has_services.then(|| unsafe {
            (host.0.service)(host.0.state, "compiler".into(), 1).cast::<CompilerTable>().as_ref()
        });
        let too_old =
            || Error::new(opencl_sys::CL_COMPILER_NOT_AVAILABLE, "it needs a later Clutch");
        let table = table.flatten().ok_or_else(too_old)?;
        let request = abi::CompilerRequest {
            size: size_of::<abi::CompilerRequest>(),
            form: options.form,
            compute_units: options.compute_units,
            without: options.without.into(),
            features: options.features.into(),
        };
        let mut compiler = Self { table, handle: DriverHandle::default() };
        // SAFETY: the request outlives the call.
        let status = unsafe { (table.create)(host.0, &request, &mut compiler.handle) };
        compiler.check(status).map(|()| compiler)
    }

    /// Answers the queries about the language, the extensions, work-groups and sub-groups.
    pub fn device_query(self, key: u32) -> Option<Value> {
        // SAFETY: the entry does not look at the device.
        self.value(|sink| unsafe {
            (self.table.device_query)(self.handle, Default::default(), key, sink)
        })
    }

    /// Makes a program from OpenCL C or SPIR-V.
    pub fn compile(self, request: &Compilation, log: &mut String) -> Result<Program> {
        let (context, device) = Default::default();
        // SAFETY: the request outlives the call.
        self.build(log, |log, out| unsafe {
            request.with_raw(|it| (self.table.compile)(self.handle, context, device, it, log, out))
        })
    }

    /// Links to a library if the options have `-create-library`, else to an executable.
    pub fn link(
        self,
        inputs: &[Arc<Program>],
        options: &[u8],
        log: &mut String,
    ) -> Result<Program> {
        let (context, device) = Default::default();
        let inputs: Vec<_> = inputs.iter().map(|input| input.handle).collect();
        // SAFETY: the programs are alive.
        self.build(log, |log, out| unsafe {
            let (inputs, options) = (inputs[..].into(), options.into());
            (self.table.link)(self.handle, context, device, inputs, options, log, out)
        })
    }

    /// Opens what [`Program::serialise`] gave.
    pub fn load(self, binary: &[u8]) -> Result<Program> {
        let (context, device) = Default::default();
        // SAFETY: the bytes outlive the call.
        self.build(&mut String::new(), |_, out| unsafe {
            (self.table.load)(self.handle, context, device, binary.into(), out)
        })
    }

    /// The text of a record from [`abi::Imports::print`]. `image` is a copy of the device's memory
    /// from `address` on, and holds the code's constants.
    pub fn format(self, record: &[u64], image: &[u8], address: u64) -> Result<Vec<u8>> {
        // With no image the host would follow the record's addresses.
        let image = if image.is_empty() { &[0] } else { image };
        // SAFETY: the host reads only these two slices.
        self.bytes(|sink| unsafe {
            (self.table.format)(self.handle, record.into(), image.into(), address, sink)
        })
    }

    fn build(
        self,
        log: &mut String,
        call: impl FnOnce(Sink, *mut ProgramHandle) -> Status,
    ) -> Result<Program> {
        let (mut messages, mut handle) = (Vec::new(), ProgramHandle::default());
        let status = call(raw::sink(&mut messages), &mut handle);
        log.push_str(&String::from_utf8_lossy(&messages));
        self.check(status).map(|()| Program { compiler: self, handle })
    }

    fn check(self, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut reason = Vec::new();
        // SAFETY: the sink outlives the call.
        unsafe { (self.table.reason)(raw::sink(&mut reason)) };
        Err(Error::new(status, String::from_utf8_lossy(&reason)))
    }

    fn bytes(self, call: impl FnOnce(Sink) -> Status) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.check(call(raw::sink(&mut bytes))).map(|()| bytes)
    }

    fn value(self, call: impl FnOnce(Sink) -> Status) -> Option<Value> {
        self.bytes(call).ok().map(Value)
    }
}

/// A compiled object, library or executable.
#[derive(Debug)]
pub struct Program {
    compiler: Compiler,
    handle: ProgramHandle,
}

impl Program {
    /// Its binary.
    pub fn serialise(&self) -> Result<Vec<u8>> {
        let Compiler { table, handle } = self.compiler;
        // SAFETY: the program is alive.
        self.compiler.bytes(|sink| unsafe { (table.serialise)(handle, self.handle, sink) })
    }

    /// For [`Driver::program_query`].
    pub fn query(&self, key: u32) -> Option<Value> {
        let Compiler { table, handle } = self.compiler;
        // SAFETY: the program is alive.
        self.compiler.value(|sink| unsafe { (table.program_query)(handle, self.handle, key, sink) })
    }

    /// Finds a kernel.
    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<(Kernel, KernelInfo)> {
        let (compiler, mut handle, mut info) = (self.compiler, KernelHandle::default(), null());
        // SAFETY: the program is alive, and `info` is valid as long as the kernel.
        unsafe {
            let create = compiler.table.kernel_create;
            compiler.check(create(
                compiler.handle,
                self.handle,
                name.into(),
                &mut handle,
                &mut info,
            ))?;
            Ok((Kernel { program: self.clone(), handle }, KernelInfo::from_raw(info)))
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: its kernels held it, so none is left.
        unsafe { (self.compiler.table.program_release)(self.compiler.handle, self.handle) }
    }
}

/// A kernel of an executable.
#[derive(Debug)]
pub struct Kernel {
    program: Arc<Program>,
    handle: KernelHandle,
}

impl Kernel {
    /// For [`Driver::kernel_query`].
    pub fn query(&self, key: u32, input: &[u8]) -> Option<Value> {
        let compiler @ Compiler { table, handle } = self.program.compiler;
        // SAFETY: the kernel is alive, and the entry does not look at the device.
        compiler.value(|sink| unsafe {
            (table.kernel_query)(handle, self.handle, Default::default(), key, input.into(), sink)
        })
    }

    /// For [`Driver::local_size`].
    pub fn local_size(&self, range: &abi::Range) -> Option<[u64; 3]> {
        let compiler @ Compiler { table, handle } = self.program.compiler;
        let input =
            abi::Bytes { data: std::ptr::from_ref(range).cast(), count: size_of_val(range) };
        let (key, device) = (abi::KERNEL_QUERY_LOCAL_SIZE, Default::default());
        // SAFETY: as in `query`.
        let sizes = compiler.value(|sink| unsafe {
            (table.kernel_query)(handle, self.handle, device, key, input, sink)
        })?;
        Some(<[_; 3]>::try_from(sizes.0.as_chunks().0).ok()?.map(u64::from_ne_bytes))
    }

    /// Takes a launch's range and arguments. `address_of` gives a memory's address on the device.
    /// The first call makes the kernel's code, or takes it from the cache.
    pub fn dispatch<D: Driver>(
        &self,
        launch: &Launch<D>,
        address_of: impl Fn(&D::Memory) -> u64,
    ) -> Result<Dispatch> {
        let plain = |kind, data: u64, length| {
            Ok(abi::Argument { kind, access: 0, data: data as *const _, offset: 0, length })
        };
        let arguments = launch.arguments().map(|argument| match argument {
            Argument::Value(it) => plain(abi::ARGUMENT_VALUE, it.as_ptr() as u64, it.len() as u64),
            Argument::Memory { memory, offset, .. } => {
                plain(abi::ARGUMENT_POINTER, address_of(memory) + offset, 0)
            }
            Argument::Pointer(address) => plain(abi::ARGUMENT_POINTER, address, 0),
            Argument::Local(length) => plain(abi::ARGUMENT_LOCAL, 0, length),
            _ => Err(Error::unsupported("this kind of argument")),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let launch = abi::Launch {
            size: size_of::<abi::Launch>(),
            kernel: self.handle,
            range: *launch.range(),
            arguments: arguments[..].into(),
            ..Default::default()
        };
        let (compiler, mut raw) = (self.program.compiler, null());
        // SAFETY: the kernel is alive, and the arguments outlive the call.
        compiler.check(unsafe { (compiler.table.dispatch)(compiler.handle, &launch, &mut raw) })?;
        Ok(Dispatch { compiler, raw })
    }

    /// Its object or bitcode, and what that needs.
    pub fn code(&self) -> Result<(&[u8], abi::Code)> {
        let (compiler, mut code) = (self.program.compiler, null());
        // SAFETY: the kernel is alive, and its code is valid as long.
        unsafe {
            compiler.check((compiler.table.code)(compiler.handle, self.handle, &mut code))?;
            let code = raw::read_sized(code);
            Ok((code.bytes.get(), code))
        }
    }

    /// The first contents of the program's block of variables, if that is at `address`.
    pub fn variables(&self, address: u64) -> Result<Vec<u8>> {
        let compiler @ Compiler { table, handle } = self.program.compiler;
        // SAFETY: the kernel is alive.
        compiler.bytes(|sink| unsafe { (table.variables)(handle, self.handle, address, sink) })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let Compiler { table, handle } = self.program.compiler;
        // SAFETY: this is its one release.
        unsafe { (table.kernel_release)(handle, self.handle) }
    }
}

/// A launch that is ready to run.
#[derive(Debug)]
pub struct Dispatch {
    compiler: Compiler,
    raw: *const abi::Dispatch,
}

// SAFETY: a dispatch never changes, and the ABI lets any thread use it.
unsafe impl Send for Dispatch {}
// SAFETY: as above.
unsafe impl Sync for Dispatch {}

impl Dispatch {
    /// The number of its work-groups.
    pub fn groups(&self) -> u64 {
        self.layout().groups
    }

    /// What an [`abi::Worker`] is filled from. Its slices are valid as long as this is.
    pub fn layout(&self) -> abi::Dispatch {
        // SAFETY: the dispatch is alive.
        unsafe { raw::read_sized(self.raw) }
    }

    /// Runs some of the work-groups on this thread, and gives what they printed.
    ///
    /// # Safety
    /// The addresses in its arguments are of live memory in this process, to which no reference is
    /// held. The kernel is the application's code, and is trusted as that is.
    pub unsafe fn run(&self, groups: Range<u64>) -> Result<Vec<u8>> {
        let Compiler { table, handle } = self.compiler;
        // SAFETY: the caller's promise.
        self.compiler
            .bytes(|sink| unsafe { (table.run)(handle, self.raw, groups.start, groups.end, sink) })
    }
}

impl Drop for Dispatch {
    fn drop(&mut self) {
        // SAFETY: this is its one release.
        unsafe { (self.compiler.table.dispatch_release)(self.compiler.handle, self.raw) }
    }
}
