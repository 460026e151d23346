//! What a vendor says of a kernel's parameters.

use crate::vendor::Kernel;
use clutch_driver_api::abi::*;
use clutch_driver_api::{Parameter, Result};
use opencl_sys::*;
use serde::{Deserialize, Serialize};

const HANDLE_SIZE: usize = size_of::<cl_mem>();

pub type Signature = Vec<Declared>;

/// The answers of `clGetKernelArgInfo`. Program binaries store them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    address_space: u32,
    access: u32,
    qualifiers: u64,
    is_sampler: bool,
    type_name: String,
    name: String,
}

/// It may set arguments, so `kernel` is not one that is launched or asked for its local memory.
pub fn signature(kernel: &Kernel) -> Result<Signature> {
    // SAFETY: the kernel is alive.
    let count =
        unsafe { query!(kernel.platform, clGetKernelInfo(kernel.raw(), CL_KERNEL_NUM_ARGS)) }?
            .number();
    Ok((0..count as u32)
        .map(|index| declared(kernel, index).unwrap_or_else(|_| probed(kernel, index)))
        .collect())
}

fn declared(kernel: &Kernel, index: u32) -> Result<Declared> {
    // SAFETY: the kernel is alive.
    let ask =
        |key| unsafe { query!(kernel.platform, clGetKernelArgInfo(kernel.raw(), index, key)) };
    let address_space = ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.number() as u32;
    let type_name = ask(CL_KERNEL_ARG_TYPE_NAME).unwrap_or_default().text();
    // A typedef hides a sampler.
    let may_be_sampler =
        address_space == CL_KERNEL_ARG_ADDRESS_PRIVATE && value_size(&type_name).is_none();
    Ok(Declared {
        address_space,
        access: ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.number() as u32,
        qualifiers: ask(CL_KERNEL_ARG_TYPE_QUALIFIER).unwrap_or_default().number(),
        is_sampler: type_name == "sampler_t"
            || may_be_sampler
                && matches!(try_null(kernel, index, HANDLE_SIZE), CL_SUCCESS | CL_INVALID_SAMPLER),
        type_name,
        name: ask(CL_KERNEL_ARG_NAME).unwrap_or_default().text(),
    })
}

/// Where a vendor will not describe a parameter, as after some links, its answer to a null argument
/// still tells the kind.
fn probed(kernel: &Kernel, index: u32) -> Declared {
    let (is_local, answer) =
        (try_null(kernel, index, 3) == CL_SUCCESS, try_null(kernel, index, HANDLE_SIZE));
    let (address_space, access) = match answer {
        _ if is_local => (CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ACCESS_NONE),
        CL_SUCCESS => (CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_NONE),
        CL_INVALID_MEM_OBJECT => (CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_READ_WRITE),
        _ => (CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ACCESS_NONE),
    };
    Declared {
        address_space,
        access,
        is_sampler: answer == CL_INVALID_SAMPLER,
        ..Declared::default()
    }
}

fn try_null(kernel: &Kernel, index: u32, size: usize) -> cl_int {
    // SAFETY: the kernel is alive, and OpenCL defines the answer to a null value for every parameter.
    let outcome = unsafe {
        call!(kernel.platform, clSetKernelArg(kernel.raw(), index, size, std::ptr::null()))
    };
    outcome.map_or_else(|error| error.code, |()| CL_SUCCESS)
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
            _ if self.is_sampler => (PARAMETER_SAMPLER, 0),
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
