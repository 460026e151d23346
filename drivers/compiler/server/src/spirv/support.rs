//! Refuses a module that asks for what the reader or the device lacks.

use super::Result;
use super::words::Instruction;
use clutch_compiler_client::Profile;
use rspirv::spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, Op};

const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
];

pub fn check(instructions: &[Instruction], profile: &Profile) -> Result<()> {
    for instruction in instructions {
        match instruction.op {
            Op::Capability => check_capability(instruction.word(0)?, profile)?,
            Op::Extension if !EXTENSIONS.contains(&instruction.string(0).as_str()) => {
                return Err(format!("the extension {} is not supported", instruction.string(0)));
            }
            Op::EntryPoint if instruction.word(0)? != ExecutionModel::Kernel as u32 => {
                return Err(format!("the entry point '{}' is not a kernel", instruction.string(2)));
            }
            _ => {}
        }
    }
    let wanted = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
    match instructions.iter().find(|instruction| instruction.op == Op::MemoryModel) {
        Some(models) if models.operands == wanted => Ok(()),
        _ => {
            Err("it must declare the Physical64 addressing model and the OpenCL memory model"
                .into())
        }
    }
}

fn check_capability(number: u32, profile: &Profile) -> Result<()> {
    use Capability::*;
    let capability = Capability::from_u32(number)
        .ok_or_else(|| format!("the capability {number} is unknown"))?;
    let needed = match capability {
        Addresses | Linkage | Kernel | Vector16 | Float16Buffer | Int8 | Int16 | Int64 | Groups
        | GroupNonUniform | SubgroupDispatch | ExpectAssumeKHR => return Ok(()),
        Float16 => "cl_khr_fp16",
        Float64 => "cl_khr_fp64",
        Int64Atomics => "cl_khr_int64_base_atomics",
        ImageBasic | LiteralSampler | Sampled1D | Image1D | SampledBuffer | ImageBuffer => {
            "__opencl_c_images"
        }
        ImageReadWrite => "__opencl_c_read_write_images",
        GenericPointer => "__opencl_c_generic_address_space",
        Pipes => "__opencl_c_pipes",
        DeviceEnqueue => "__opencl_c_device_enqueue",
        GroupNonUniformVote => "cl_khr_subgroup_non_uniform_vote",
        GroupNonUniformBallot => "cl_khr_subgroup_ballot",
        GroupNonUniformArithmetic => "cl_khr_subgroup_non_uniform_arithmetic",
        GroupNonUniformClustered => "cl_khr_subgroup_clustered_reduce",
        GroupNonUniformShuffle => "cl_khr_subgroup_shuffle",
        GroupNonUniformShuffleRelative => "cl_khr_subgroup_shuffle_relative",
        GroupNonUniformRotateKHR => "cl_khr_subgroup_rotate",
        BitInstructions => "cl_khr_extended_bit_ops",
        DotProduct | DotProductInput4x8Bit | DotProductInput4x8BitPacked => {
            "cl_khr_integer_dot_product"
        }
        ShaderClockKHR => "cl_khr_kernel_clock",
        AtomicFloat16AddEXT
        | AtomicFloat32AddEXT
        | AtomicFloat64AddEXT
        | AtomicFloat16MinMaxEXT
        | AtomicFloat32MinMaxEXT
        | AtomicFloat64MinMaxEXT => "cl_ext_float_atomics",
        _ => return Err(format!("the capability {capability:?} is not supported")),
    };
    if profile.has(needed) {
        Ok(())
    } else {
        Err(format!("the capability {capability:?} needs {needed}, which the device lacks"))
    }
}
