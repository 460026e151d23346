//! What the compiler does for each kind of request.

use std::path::Path;

use clutch_llvm::{Context, Module, OwnedModule, Value, space};
use clutch_protocol::message::{self, Answer, Product, Request};
use clutch_protocol::{BackEnd, Error, Flags, Format, Input, KernelRequest, Result, Target};

use crate::clang::{self, Purpose, Source};
use crate::neutral::Unit;
use crate::prepare::variables;
use crate::target::nvptx;
use crate::{cpu, link, reflect, spirv};

/// Serves an application whose working directory is `directory`.
pub fn answer(request: &Request, directory: &Path) -> Result<Answer> {
    let context = Context::default();
    let open = |stored: &clutch_protocol::Module| read(&context, &stored.bitcode);
    let translate = |input: &Input, options, profile, purpose, is_object| match input {
        Input::Source { text, headers } => {
            let source = Source { text, headers, directory, is_object };
            clang::compile(&context, &source, options, profile, purpose)
        }
        Input::SpirV { module, constants } => {
            spirv::read(&context, module, constants, options, profile)
        }
    };
    let with_log = |product, Unit { log, dependencies, repeatable, .. }| {
        Ok(Answer { product, log, dependencies, repeatable })
    };
    let product = match request {
        Request::Compile { input, options, profile, executable } => {
            let unit = translate(input, options, profile, Purpose::Run, !executable)?;
            if *executable {
                link::complete(*unit.module)
                    .map_err(|error| Error::new(error.kind, unit.log.clone() + &error.message))?;
            }
            return with_log(program(&unit.module, options.flags), unit);
        }
        Request::Emit { input, options, profile, format } => {
            let unit = translate(input, options, profile, Purpose::Export, false)?;
            let bytes = match format {
                Format::Bitcode => Ok(unit.module.to_bitcode()),
                Format::SpirV => spirv::write(*unit.module, options.flags, profile),
            };
            return with_log(Product::Bytes(bytes.map_err(Error::failed)?), unit);
        }
        Request::Link { modules, options } => {
            let flags: Vec<_> = modules.iter().map(|stored| stored.flags).collect();
            let module = link::join(modules.iter().map(|it| open(it)).collect::<Result<_>>()?)?;
            if !options.create_library {
                link::complete(*module)?;
            }
            program(&module, link::join_flags(&flags, options))
        }
        Request::Reflect { module } => program(&open(module)?, module.flags),
        Request::Variables { module } => {
            let block = variables::lay_out(*open(module)?).map_err(Error::failed)?;
            Product::Bytes(message::encode(&block))
        }
        Request::Kernel { module, request } => {
            let part = read_kernel(&context, &module.bitcode, &request.kernel)?;
            Product::Bytes(match request.back_end {
                BackEnd::HOST => generate(part, module.flags, request, cpu::compile)?,
                BackEnd::Nvptx => generate(part, module.flags, request, nvptx::compile)?,
                other => {
                    return Err(Error::failed(format!(
                        "this compiler makes no code for {other:?}"
                    )));
                }
            })
        }
    };
    Ok(Answer::new(product))
}

fn read<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<OwnedModule<'ctx>> {
    let explain = |cause| Error::failed(format!("the program's IR cannot be read: {cause}"));
    context.read_bitcode(bitcode).map_err(explain)
}

/// Reads no more of a program than one kernel needs, so that a kernel's cost does not grow with the
/// number of others.
fn read_kernel<'ctx>(
    context: &'ctx Context,
    bitcode: &[u8],
    name: &str,
) -> Result<OwnedModule<'ctx>> {
    let part = context.empty_module("program");
    let export_kernel = |whole: Module| {
        whole.definitions().into_iter().for_each(|it| it.set_exported(it.name() == name));
        // All kernels must see all of the program's variables, in one order.
        let is_shared =
            |it: Value| it.ty().space() == Some(space::GLOBAL) || variables::is_overaligned(it);
        !whole.variables().into_iter().any(is_shared)
    };
    if part.link_lazily(bitcode, export_kernel) { Ok(part) } else { read(context, bitcode) }
}

fn program(module: &OwnedModule, flags: Flags) -> Product {
    let has_assembly = module.instructions().into_iter().any(Value::is_assembly);
    let flags = Flags { has_assembly, ..flags };
    let stored = clutch_protocol::Module { bitcode: module.to_bitcode(), flags };
    Product::Program(stored, reflect::describe(**module))
}

/// Decodes a request's target for a back end, and encodes the code that it makes.
fn generate<T: Target>(
    module: OwnedModule,
    flags: Flags,
    request: &KernelRequest,
    back_end: fn(OwnedModule, &str, Flags, &T) -> crate::Result<T::Code>,
) -> Result<Vec<u8>> {
    let target = message::decode(&request.target).filter(|_| request.version == T::VERSION);
    let target = target
        .ok_or_else(|| Error::failed("the driver and the compiler are of different releases"))?;
    let code = back_end(module, &request.kernel, flags, &target)
        .map_err(|cause| Error::failed(format!("kernel '{}': {cause}", request.kernel)))?;
    Ok(message::encode(&code))
}
