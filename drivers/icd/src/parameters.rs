//! What a vendor says of a kernel's parameters.

use crate::vendor::Kernel;
use clutch_driver_api::abi::*;
use clutch_driver_api::{Error, Parameter, Result};
use opencl_sys::*;
use serde::{Deserialize, Serialize};

pub type Signature = Vec<Declared>;

/// The answers of `clGetKernelArgInfo`. Program binaries store them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    address_space: u32,
    access: u32,
    qualifiers: u64,
    type_name: String,
    name: String,
}

pub fn signature(kernel: &Kernel) -> Result<Signature> {
    // SAFETY: the kernel is alive.
    let count =
        unsafe { query!(kernel.platform, clGetKernelInfo(kernel.raw(), CL_KERNEL_NUM_ARGS)) }?
            .number();
    let declared = |index| {
        // SAFETY: as above.
        let ask =
            |key| unsafe { query!(kernel.platform, clGetKernelArgInfo(kernel.raw(), index, key)) };
        Ok(Declared {
            address_space: ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.number() as u32,
            access: ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.number() as u32,
            qualifiers: ask(CL_KERNEL_ARG_TYPE_QUALIFIER).unwrap_or_default().number(),
            type_name: ask(CL_KERNEL_ARG_TYPE_NAME).unwrap_or_default().text(),
            name: ask(CL_KERNEL_ARG_NAME).unwrap_or_default().text(),
        })
    };
    (0..count as u32).map(declared).collect::<Result<_>>().map_err(|_| {
        let why = format!(
            "{} does not describe the kernel's parameters, which the bridge needs",
            kernel.platform.name
        );
        Error::new(CL_INVALID_KERNEL_DEFINITION, why)
    })
}

impl Declared {
    pub fn parameter(&self) -> Parameter {
        // `const` alone can be cast away, and a write that the host does not know of would be lost.
        const NEVER_WRITTEN: u64 = (CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT) as u64;
        let qualified = match self.access {
            CL_KERNEL_ARG_ACCESS_READ_ONLY => ACCESS_READ,
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY => ACCESS_WRITE,
            CL_KERNEL_ARG_ACCESS_READ_WRITE => ACCESS_READ | ACCESS_WRITE,
            _ => 0,
        };
        let (kind, access) = match self.address_space {
            _ if self.qualifiers & u64::from(CL_KERNEL_ARG_TYPE_PIPE) != 0 => {
                (PARAMETER_PIPE, qualified)
            }
            _ if self.type_name == "sampler_t" => (PARAMETER_SAMPLER, 0),
            _ if self.type_name == "queue_t" => (PARAMETER_QUEUE, 0),
            CL_KERNEL_ARG_ADDRESS_LOCAL => (PARAMETER_LOCAL, 0),
            CL_KERNEL_ARG_ADDRESS_CONSTANT => (PARAMETER_CONSTANT, ACCESS_READ),
            _ if qualified != 0 && !self.type_name.ends_with('*') => (PARAMETER_IMAGE, qualified),
            CL_KERNEL_ARG_ADDRESS_PRIVATE => (PARAMETER_VALUE, 0),
            _ if self.qualifiers & NEVER_WRITTEN == NEVER_WRITTEN => {
                (PARAMETER_GLOBAL, ACCESS_READ)
            }
            _ => (PARAMETER_GLOBAL, ACCESS_READ | ACCESS_WRITE),
        };
        let value_size =
            value_size(&self.type_name).filter(|_| kind == PARAMETER_VALUE).unwrap_or(0);
        Parameter {
            kind,
            access,
            value_size,
            type_qualifiers: self.qualifiers,
            name: self.name.clone(),
            type_name: self.type_name.clone(),
        }
    }
}

/// The size of a built-in scalar or vector type. The vendor checks the others, at the launch.
fn value_size(type_name: &str) -> Option<u64> {
    let scalar = type_name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let size = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    match &type_name[scalar.len()..] {
        "" => Some(size),
        "2" => Some(2 * size),
        "3" | "4" => Some(4 * size),
        "8" => Some(8 * size),
        "16" => Some(16 * size),
        _ => None,
    }
}
