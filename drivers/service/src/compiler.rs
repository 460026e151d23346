//! A compiler for one kind of device, and the queries that follow from it.

use clutch_compiler_client::{Profile, Program as Compiled};
use clutch_driver_api::abi;
use clutch_driver_api::sdk::{Error, Host, Result, Value};
use clutch_driver_support::processor::Processor;
use clutch_driver_support::{Frontend, sub_groups};
use clutch_protocol::launch::{
    DEFAULT_SUB_GROUP_SIZE, Executor, MAX_WORK_GROUP_SIZE, PlanId, Target, Variant,
};
use opencl_sys::*;

use crate::kernel::{Module, Program};

/// What would need more of a driver than memory and `printf`.
const NEVER: &str = "image pipes enqueue clock all_devices intel";

pub struct Compiler {
    pub host: Host,
    pub frontend: Frontend,
    pub variant: Variant,
    pub form: u32,
    pub compute_units: u32,
}

impl Compiler {
    pub fn new(host: Host, form: u32, units: u32, without: &str, features: String) -> Result<Self> {
        let own = || Processor::identify(None).target;
        let (target, executor) = match form {
            abi::FORM_OBJECT if !features.is_empty() => {
                (Target { features, ..Target::default() }, Executor::Groups)
            }
            abi::FORM_LOADED | abi::FORM_OBJECT => (own(), Executor::Groups),
            abi::FORM_BITCODE => (Target::default(), Executor::GroupsAsBitcode),
            _ => {
                return Err(Error::new(CL_INVALID_OPERATION, format!("{form} is no form of code")));
            }
        };
        let words = || NEVER.split(' ').chain(without.split_whitespace());
        let offered =
            clutch_driver_support::profile(&[], |it| !words().any(|word| it.contains(word)));
        // OpenCL 3.1 requires some of what a driver may leave out.
        let frontend = Frontend::new(host, Profile { version: 300, ..offered });
        let variant = Variant { target, executor, plan: PlanId::Estimated, ..Variant::default() };
        Ok(Self { host, frontend, variant, form, compute_units: units.max(1) })
    }

    /// Fails the build of a program that demands what the device does not have.
    pub fn admit(&'static self, compiled: Compiled, log: &mut String) -> Result<Program> {
        sub_groups::check_required(&compiled, &[DEFAULT_SUB_GROUP_SIZE as usize], log)?;
        Ok(Program::new(Module::new(self, compiled)))
    }

    pub fn device_query(&self, key: u32) -> Option<Value> {
        let has = |name| self.frontend.profile.has(name);
        let atomics = || -> u64 {
            let optional = [
                ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
                ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
                ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
            ];
            let offered = optional.into_iter().filter(|(name, _)| has(name)).map(|(_, bit)| bit);
            offered.sum::<u64>()
                | CL_DEVICE_ATOMIC_ORDER_RELAXED
                | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        };
        let lacks = |name| !has(name);
        Some(match key {
            CL_DEVICE_MAX_COMPUTE_UNITS => self.compute_units.into(),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                (DEFAULT_SUB_GROUP_SIZE as usize).into()
            }
            CL_DEVICE_MAX_NUM_SUB_GROUPS if has("__opencl_c_subgroups") => {
                (MAX_WORK_GROUP_SIZE / DEFAULT_SUB_GROUP_SIZE).into()
            }
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics().into(),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                (atomics() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL).into()
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => {
                has("cl_khr_fp64").into()
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => {
                has("cl_khr_fp16").into()
            }
            // For these the host's own answer, the least that OpenCL allows, is right.
            CL_DEVICE_DOUBLE_FP_CONFIG if lacks("cl_khr_fp64") => return None,
            CL_DEVICE_HALF_FP_CONFIG if lacks("cl_khr_fp16") => return None,
            CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
                if lacks("__opencl_c_program_scope_global_variables") =>
            {
                return None;
            }
            CL_DEVICE_NUMERIC_VERSION
            | CL_DRIVER_VERSION
            | CL_DEVICE_GLOBAL_MEM_CACHE_TYPE
            | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
            | CL_DEVICE_MAX_READ_IMAGE_ARGS
            | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
            | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
            | CL_DEVICE_MAX_SAMPLERS
            | CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
            | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
            | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
            | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => return None,
            _ => return self.frontend.device_query(key),
        })
    }
}
