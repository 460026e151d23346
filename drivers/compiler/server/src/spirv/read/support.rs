//! Refuses a module that asks for what the reader or the device lacks.

use super::Result;
use super::words::Instruction;
use clutch_compiler_client::Profile;
use clutch_compiler_client::spirv::{CAPABILITIES, EXTENSIONS, offered};
use rspirv::spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, Op};

pub fn check(instructions: &[Instruction], profile: &Profile) -> Result<()> {
    for instruction in instructions {
        match instruction.op {
            Op::Capability => check_capability(instruction.word(0)?, profile)?,
            Op::Extension
                if !offered(profile, EXTENSIONS)
                    .any(|name| name.to_bytes() == instruction.string(0).as_bytes()) =>
            {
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
    if offered(profile, CAPABILITIES).any(|&known| known == number) {
        return Ok(());
    }
    let name =
        Capability::from_u32(number).map_or(number.to_string(), |known| format!("{known:?}"));
    Err(match CAPABILITIES.iter().find(|(_, numbers)| numbers.contains(&number)) {
        Some((needed, _)) => {
            format!("the capability {name} needs {needed}, which the device lacks")
        }
        None => format!("the capability {name} is not supported"),
    })
}
