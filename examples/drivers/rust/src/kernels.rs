//! The built-in kernels. Each works on `uint`s, with one work-item for each.

use crate::Sample;
use clutch_driver_api::abi::{ACCESS_READ, ACCESS_WRITE, PARAMETER_GLOBAL, PARAMETER_VALUE};
use clutch_driver_api::sdk::{Argument, Error, Launch, Parameter, Result};
use opencl_sys::{CL_INVALID_KERNEL_ARGS, CL_INVALID_KERNEL_NAME};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum BuiltIn {
    /// `data[i] = data[i] * factor + term`
    Affine,
    /// `sum[i] += terms[i]`
    Accumulate,
}

impl BuiltIn {
    pub const ALL: [Self; 2] = [Self::Affine, Self::Accumulate];

    fn name(self) -> &'static str {
        match self {
            Self::Affine => "affine",
            Self::Accumulate => "accumulate",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kernel| kernel.name() == name);
        found.ok_or_else(|| {
            Error::new(CL_INVALID_KERNEL_NAME, format!("no kernel is called {name}"))
        })
    }

    pub fn parameters(self) -> Vec<Parameter> {
        let buffer = |access| Parameter { kind: PARAMETER_GLOBAL, access, ..Default::default() };
        let number = || Parameter { kind: PARAMETER_VALUE, value_size: 4, ..Default::default() };
        match self {
            Self::Affine => vec![buffer(ACCESS_READ | ACCESS_WRITE), number(), number()],
            // A buffer that is only read stays fresh in the other devices' memories.
            Self::Accumulate => vec![buffer(ACCESS_READ | ACCESS_WRITE), buffer(ACCESS_READ)],
        }
    }
}

pub fn names(kernels: &[BuiltIn]) -> String {
    kernels.iter().map(|kernel| kernel.name()).collect::<Vec<_>>().join(";")
}

pub fn launch(launch: &Launch<Sample>) -> Result<()> {
    let range = launch.range();
    let items = range.offset[0]..range.offset[0] + range.global[0];
    let arguments: Vec<_> = launch.arguments().collect();
    match (**launch.kernel(), &arguments[..]) {
        (BuiltIn::Affine, [data, Argument::Value(factor), Argument::Value(term)]) => {
            let (factor, term) = (word(factor), word(term));
            update(data, &items, |_, value| value.wrapping_mul(factor).wrapping_add(term))
        }
        (BuiltIn::Accumulate, [sum, terms]) => {
            let terms =
                with_bytes(terms, &items, |bytes| bytes.chunks(4).map(word).collect::<Vec<_>>())?;
            update(sum, &items, |index, value| value.wrapping_add(terms[index]))
        }
        _ => Err(Error::unsupported("these arguments")),
    }
}

fn word(bytes: &[u8]) -> u32 {
    u32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])
}

fn update(
    buffer: &Argument<Sample>,
    items: &Range<u64>,
    new: impl Fn(usize, u32) -> u32,
) -> Result<()> {
    with_bytes(buffer, items, |bytes| {
        for (index, element) in bytes.chunks_mut(4).enumerate() {
            element.copy_from_slice(&new(index, word(element)).to_ne_bytes());
        }
    })
}

/// Lends the work-items' part of a buffer. The host cannot know how much of it a kernel touches.
fn with_bytes<T>(
    buffer: &Argument<Sample>,
    items: &Range<u64>,
    body: impl FnOnce(&mut [u8]) -> T,
) -> Result<T> {
    match *buffer {
        Argument::Memory { memory, offset, length, .. } if items.end <= length / 4 => {
            let [start, end] = [items.start, items.end].map(|item| (offset + 4 * item) as usize);
            Ok(body(&mut memory.bytes()[start..end]))
        }
        _ => Err(Error::new(CL_INVALID_KERNEL_ARGS, "a buffer is smaller than the range")),
    }
}
