//! One launch: its arguments, its code and its grids.

use super::print::PrintBuffer;
use super::{Code, Kernel};
use crate::Cuda;
use crate::cuda::{Function, Grid, Stream};
use crate::engine::Engine;
use crate::objects::Object;
use clutch_driver_api::sdk::{Argument, Completion, Launch};
use clutch_driver_api::{Error, Result};
use clutch_driver_support::index_space::{IndexSpace, volume};
use clutch_driver_support::sub_groups;
use clutch_driver_support::variants::{Specialisable, in_background};
use clutch_protocol::launch::nvptx::{Header, MAX_GRID, ThreadBlock, WARP_SIZE};
use clutch_protocol::launch::{ALIGNMENT, Specialisation};
use opencl_sys::CL_OUT_OF_RESOURCES;
use smallvec::SmallVec;
use std::sync::Arc;

type Few<T> = SmallVec<[T; 16]>;

/// Towards a better variant, a launch counts as this many work-items at least.
const LEAST_WORK: u64 = 256;

/// The most variants that are compiled at a time while launches go on.
const BACKGROUND_COMPILATIONS: usize = 4;

/// A launch that is to be given its code.
struct Request<'a> {
    launch: &'a Launch<'a, Cuda>,
    space: IndexSpace,
}

/// A launch that has its code.
pub struct Prepared<'a> {
    function: &'a Function,
    code: &'a Code,
    space: IndexSpace,
    parameters: Few<Parameter<'a>>,
    local_memory: u32,
    launched: Launched,
}

enum Parameter<'a> {
    Bytes(&'a [u8]),
    Word([u8; 8]),
}

impl Parameter<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Word(bytes) => bytes,
        }
    }
}

fn word<'a>(value: u64) -> Parameter<'a> {
    Parameter::Word(value.to_ne_bytes())
}

/// What the report of a launch needs.
pub struct Launched {
    name: Arc<str>,
    printed: Option<PrintBuffer>,
}

impl Kernel {
    pub fn prepare<'a>(
        &'a self,
        launch: &Launch<'a, Cuda>,
        engine: &Engine,
        stream: &Stream,
    ) -> Result<Prepared<'a>> {
        let space = IndexSpace::new(launch.range(), |global| self.local_size(global));
        let code = self.code_for(&Request { launch, space })?;
        let function = code.function_for(volume(space.local), &self.module, engine)?;

        let (mut local_memory, mut parameters) = (code.compiled.local_size, Few::new());
        for argument in launch.arguments() {
            parameters.push(match argument {
                Argument::Value(bytes) => Parameter::Bytes(bytes),
                Argument::Memory { memory, offset, .. } => word(memory.address() + offset),
                Argument::Pointer(address) => word(address),
                Argument::Object(object) => word(object.slot()),
                Argument::Local(size) => {
                    let offset = local_memory.next_multiple_of(ALIGNMENT as u64);
                    local_memory = offset.saturating_add(size.min(u32::MAX.into()));
                    word(offset)
                }
                _ => return Err(Error::unsupported("this kind of argument")),
            });
        }
        let (name, limit) = (self.name.clone(), self.module.device.local_memory);
        if local_memory > limit.into() {
            let message =
                format!("kernel '{name}' needs {local_memory} bytes of local memory, of {limit}");
            return Err(Error::new(CL_OUT_OF_RESOURCES, message));
        }
        function.allow_shared_memory(local_memory as u32, limit)?;
        if let Some(size) = code.compiled.argument_block {
            let block = self.argument_block(code, size as usize, &parameters)?;
            parameters = Few::from_iter([word(stream.stage(&block)?)]);
        }
        let printed = code.compiled.prints.then(|| PrintBuffer::new(engine, stream)).transpose()?;
        let (local_memory, launched) = (local_memory as u32, Launched { name, printed });
        Ok(Prepared { function, code, space, parameters, local_memory, launched })
    }

    fn argument_block(&self, code: &Code, size: usize, values: &[Parameter]) -> Result<Vec<u8>> {
        if size > Stream::SCRATCH_BYTES {
            let message = format!("the arguments of kernel '{}' take {size} bytes", self.name);
            return Err(Error::new(CL_OUT_OF_RESOURCES, message));
        }
        let mut block = vec![0; size];
        for (slot, value) in code.compiled.arguments.iter().zip(values) {
            block[slot.offset as usize..][..value.bytes().len()].copy_from_slice(value.bytes());
        }
        Ok(block)
    }

    /// A launch that earns a better variant does not wait for it.
    fn code_for(&self, request: &Request) -> Result<&Code> {
        let choice = self.variants.choose(request)?;
        let work = volume(request.space.global).max(LEAST_WORK);
        if self.variants.record(request, &choice, &choice.code.compiled.arguments, work) {
            in_background(BACKGROUND_COMPILATIONS, || {
                let assumes = self.variants.propose()?;
                let kernel: Arc<Kernel> = Arc::clone(request.launch.kernel());
                // A failure has been logged, and the launches keep the code that they have.
                Some(move || _ = kernel.variants.add(assumes.clone(), kernel.compile(&assumes)))
            });
        }
        Ok(choice.code)
    }
}

impl Specialisable<Code> for Request<'_> {
    fn facts(&self, _: Option<&Code>) -> Specialisation {
        let (space, local_size) = (&self.space, self.space.uniform_size());
        let fits_grid = |axis: usize| space.global[axis] / space.local[axis] <= MAX_GRID[axis];
        Specialisation {
            local_size,
            sub_group_size: sub_groups::narrowed(
                self.launch.kernel().reflection(),
                WARP_SIZE,
                space.local,
            ),
            small_ids: local_size.is_some() && space.has_small_ids() && (0..3).all(fits_grid),
            disjoint_buffers: are_disjoint(self.launch),
            ..Specialisation::default()
        }
    }

    fn bits(&self, argument: u32) -> Option<u64> {
        match self.launch.arguments().nth(argument as usize)? {
            Argument::Object(object) => Some(object.bound_value()),
            Argument::Value(bytes) => {
                Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            }
            _ => None,
        }
    }

    fn compile(&self, assumes: &Specialisation) -> Result<Code> {
        self.launch.kernel().compile(assumes)
    }
}

fn are_disjoint(launch: &Launch<Cuda>) -> bool {
    let mut spans = Few::new();
    for argument in launch.arguments() {
        match argument {
            Argument::Memory { memory, offset, length, .. } => {
                spans.push([memory.address() + offset, memory.address() + offset + length]);
            }
            Argument::Object(object) => {
                if let Object::Image { pixels, .. } = **object {
                    spans.push(pixels);
                }
            }
            // Shared memory has no known extent, and may point anywhere.
            Argument::Pointer(1..) => return false,
            _ => {}
        }
    }
    spans.sort_unstable();
    spans.windows(2).all(|pair| pair[0][1] <= pair[1][0])
}

impl Prepared<'_> {
    /// Whether the launch needs no memory that is lent to it, so that it can be recorded.
    pub fn is_repeatable(&self) -> bool {
        !self.code.compiled.prints && self.code.compiled.argument_block.is_none()
    }

    /// Gives each of its grids to `start`.
    pub fn launch(
        self,
        is_timed: bool,
        mut start: impl FnMut(Grid) -> Result<()>,
    ) -> Result<Launched> {
        let Self { function, local_memory, launched, .. } = self;
        let Code { variables, ref compiled, .. } = *self.code;
        // A kernel's time must not include its wait for the one before.
        let starts_early = compiled.starts_early && !is_timed;
        let print_buffer = launched.printed.as_ref().map_or(0, PrintBuffer::address);
        for range in self.space.boxes(MAX_GRID) {
            let ThreadBlock { shape, layer_multiplier } = ThreadBlock::of(range.local_size);
            let header = Header { range, variables, print_buffer, layer_multiplier };
            // SAFETY: a header is all words, with no padding.
            let header = unsafe {
                std::slice::from_raw_parts((&raw const header).cast(), size_of::<Header>())
            };
            let parameters =
                [header].into_iter().chain(self.parameters.iter().map(Parameter::bytes));
            start(Grid::new(
                function,
                [range.group_count, shape],
                local_memory,
                starts_early,
                parameters,
            ))
            .map_err(|error| launched.blame("cannot launch", &error))?;
        }
        Ok(launched)
    }
}

impl Launched {
    pub fn end(self, engine: &Engine, fence: &Result<()>, completion: &Completion) -> Result<()> {
        // CUDA does not say which of the commands in flight is at fault.
        fence.as_ref().map_err(|error| self.blame("the GPU faulted in or near", error))?;
        if let Some(printed) = self.printed {
            completion.print(&printed.text(engine)?);
        }
        Ok(())
    }

    fn blame(&self, what: &str, cause: &Error) -> Error {
        Error::new(cause.code, format!("{what} kernel '{}': {}", self.name, cause.message))
    }
}
