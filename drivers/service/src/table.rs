//! The service's entries. Each relies on the driver to keep the contract of `CompilerTable`.

use std::cell::RefCell;
use std::ffi::CStr;
use std::sync::Arc;

use clutch_compiler_client::Program as Compiled;
use clutch_driver_api::abi::{self, *};
use clutch_driver_api::raw::{self, LentKernelInfo};
use clutch_driver_api::sdk::{Error, Host, Result, Value};
use clutch_driver_support::printf;
use clutch_protocol::launch::Variant;
use opencl_sys::CL_INVALID_VALUE;

use crate::compiler::Compiler;
use crate::dispatch::{Dispatch, render_here};
use crate::kernel::{Kernel, Module, Program};

pub static TABLE: CompilerTable = CompilerTable {
    size: size_of::<CompilerTable>(),
    create,
    reason,
    device_query,
    compile,
    link,
    load,
    serialise,
    program_query,
    program_release,
    kernel_create,
    kernel_query,
    kernel_release,
    dispatch,
    dispatch_release,
    run,
    code,
    variables,
    format,
};

thread_local!(static REASON: RefCell<String> = const { RefCell::new(String::new()) });

/// What a kernel's handle points to.
struct Held {
    kernel: Arc<Kernel>,
    info: LentKernelInfo,
}

fn conclude(host: Host, body: impl FnOnce() -> Result<()>) -> Status {
    let outcome = raw::catch(body);
    if let Err(error) = &outcome {
        let _ = REASON.try_with(|reason| reason.replace(error.message.clone()));
    }
    raw::status(host, outcome)
}

/// Declares entries whose bodies get the compiler itself, and give a `Result`.
macro_rules! entries {
    ($(fn $name:ident($compiler:pat $(, $parameter:tt: $ty:ty)*) $body:block)*) => {$(
        unsafe extern "C" fn $name(compiler: DriverHandle $(, $parameter: $ty)*) -> Status {
            // SAFETY: the driver's contract: handles are ours and alive, and pointers are valid.
            unsafe {
                let compiler: &'static Compiler = &*compiler.0.cast();
                conclude(compiler.host, || { let $compiler = compiler; $body })
            }
        }
    )*};
}

entries! {
    fn device_query(compiler, _: DeviceHandle, key: u32, sink: Sink) {
        answer(sink, key, compiler.device_query(key))
    }

    fn compile(compiler, _: ContextHandle, _: DeviceHandle, request: *const CompileRequest,
               log: Sink, out: *mut ProgramHandle) {
        build(compiler, log, out, |log| compiler.frontend.compile(&raw::compilation(request)?, log))
    }

    fn link(compiler, _: ContextHandle, _: DeviceHandle, inputs: Slice<ProgramHandle>,
            options: Bytes, log: Sink, out: *mut ProgramHandle) {
        let inputs: Vec<_> = inputs.get().iter().map(|&it| &program_of(it).module.compiled).collect();
        build(compiler, log, out, |log| compiler.frontend.link(&inputs, options.get(), log))
    }

    fn load(compiler, _: ContextHandle, _: DeviceHandle, binary: Bytes, out: *mut ProgramHandle) {
        let program = Program::new(Module::new(compiler, compiler.frontend.load(binary.get())?));
        out.write(ProgramHandle(Box::into_raw(Box::new(program)).cast()));
        Ok(())
    }

    fn serialise(compiler, program: ProgramHandle, sink: Sink) {
        // Libraries ask for a binary after every build, so it holds no code: the cache has that.
        let compiled = &program_of(program).module.compiled;
        raw::write(sink, &compiler.frontend.compiler.save::<Variant>(compiled, |_| Vec::new()));
        Ok(())
    }

    fn program_query(_, program: ProgramHandle, key: u32, sink: Sink) {
        let compiled = &program_of(program).module.compiled;
        answer(sink, key, clutch_driver_support::program_query(compiled, key))
    }

    fn kernel_create(_, program: ProgramHandle, name: Bytes, out: *mut KernelHandle,
                     out_info: *mut *const abi::KernelInfo) {
        let kernel = program_of(program).kernel(&raw::text(name), Kernel::new)?;
        let held = Box::into_raw(Box::new(Held { info: kernel.info().into(), kernel }));
        out.write(KernelHandle(held.cast()));
        out_info.write(&raw const (*held).info.raw);
        Ok(())
    }

    fn kernel_query(_, kernel: KernelHandle, _: DeviceHandle, key: u32, input: Bytes, sink: Sink) {
        let kernel = kernel_of(kernel);
        let value = if key == KERNEL_QUERY_LOCAL_SIZE && input.count >= size_of::<Range>() {
            Some(kernel.local_size(input.data.cast::<Range>().read_unaligned().global).into())
        } else {
            clutch_driver_support::kernel_query(kernel.reflection(), key)
        };
        answer(sink, key, value)
    }

    fn dispatch(_, launch: *const Launch, out: *mut *const abi::Dispatch) {
        let Launch { kernel, range, arguments, .. } = raw::read_sized(launch);
        let dispatch = Dispatch::new(kernel_of(kernel).clone(), &range, arguments.get())?;
        out.write(Box::into_raw(Box::new(dispatch)).cast());
        Ok(())
    }

    fn run(_, dispatch: *const abi::Dispatch, first: u64, end: u64, sink: Sink) {
        let mut output = Vec::new();
        (*dispatch.cast::<Dispatch>()).run(first..end, &mut output)?;
        if !output.is_empty() {
            raw::write(sink, &output);
        }
        Ok(())
    }

    fn code(_, kernel: KernelHandle, out: *mut *const Code) {
        out.write(&kernel_of(kernel).code()?.lent);
        Ok(())
    }

    fn variables(_, kernel: KernelHandle, address: u64, sink: Sink) {
        let code = kernel_of(kernel).code()?;
        let mut block = vec![0; code.lent.variables_size as usize];
        code.compiled.variables.iter().for_each(|it| it.initialise(&mut block, address));
        raw::write(sink, &block);
        Ok(())
    }

    fn format(_, record: Slice<u64>, image: Bytes, image_address: u64, sink: Sink) {
        let (record, image, mut text) = (record.get(), image.get(), Vec::new());
        let in_image = |address: u64| {
            let rest = image.get(address.checked_sub(image_address)? as usize..)?;
            Some(CStr::from_bytes_until_nul(rest).ok()?.to_bytes())
        };
        let rendered = match image {
            [] => render_here(record, &mut text),
            _ => printf::render(record, in_image, &mut text),
        };
        raw::write(sink, &text);
        let misfit = || Error::new(CL_INVALID_VALUE, "a format of printf does not fit its arguments");
        rendered.then_some(()).ok_or_else(misfit)
    }
}

unsafe extern "C" fn create(
    host: *const HostTable,
    request: *const CompilerRequest,
    out: *mut DriverHandle,
) -> Status {
    // SAFETY: the driver's contract.
    unsafe {
        let host = raw::host(host);
        conclude(host, || {
            let CompilerRequest { form, compute_units, without, features, .. } =
                raw::read_sized(request);
            let compiler =
                Compiler::new(host, form, compute_units, &raw::text(without), raw::text(features))?;
            out.write(DriverHandle(Box::into_raw(Box::new(compiler)).cast()));
            Ok(())
        })
    }
}

unsafe extern "C" fn reason(sink: Sink) {
    // SAFETY: the driver's contract.
    let _ = REASON.try_with(|reason| unsafe { raw::write(sink, reason.borrow().as_bytes()) });
}

unsafe extern "C" fn program_release(_: DriverHandle, program: ProgramHandle) {
    // SAFETY: the driver's contract.
    drop(unsafe { Box::<Program>::from_raw(program.0.cast()) });
}

unsafe extern "C" fn kernel_release(_: DriverHandle, kernel: KernelHandle) {
    // SAFETY: the driver's contract.
    drop(unsafe { Box::<Held>::from_raw(kernel.0.cast()) });
}

unsafe extern "C" fn dispatch_release(_: DriverHandle, dispatch: *const abi::Dispatch) {
    // SAFETY: the driver's contract.
    drop(unsafe { Box::<Dispatch>::from_raw(dispatch.cast_mut().cast()) });
}

/// # Safety
/// The handle is a program's that is not released during `'a`.
unsafe fn program_of<'a>(handle: ProgramHandle) -> &'a Program {
    // SAFETY: the caller's promise.
    unsafe { &*handle.0.cast() }
}

/// # Safety
/// The handle is a kernel's that is not released during `'a`.
unsafe fn kernel_of<'a>(handle: KernelHandle) -> &'a Arc<Kernel> {
    // SAFETY: the caller's promise.
    unsafe { &(*handle.0.cast::<Held>()).kernel }
}

/// # Safety
/// The sink belongs to the call in progress.
unsafe fn answer(sink: Sink, key: u32, value: Option<Value>) -> Result<()> {
    let unknown = || Error::new(CL_INVALID_VALUE, format!("the query {key:#x} has no answer"));
    // SAFETY: the caller's promise.
    value.map(|value| unsafe { raw::write(sink, &value.0) }).ok_or_else(unknown)
}

/// Hands over the log of a build, whatever its outcome, and the program if there is one.
///
/// # Safety
/// `sink` and `out` belong to the call in progress.
unsafe fn build(
    compiler: &'static Compiler,
    sink: Sink,
    out: *mut ProgramHandle,
    body: impl FnOnce(&mut String) -> Result<Compiled>,
) -> Result<()> {
    let mut log = String::new();
    let program = body(&mut log).and_then(|compiled| compiler.admit(compiled, &mut log));
    // SAFETY: the caller's promise.
    unsafe {
        raw::write(sink, log.as_bytes());
        out.write(ProgramHandle(Box::into_raw(Box::new(program?)).cast()));
    }
    Ok(())
}
