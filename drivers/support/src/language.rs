//! The versions, features and extensions of OpenCL C and SPIR-V that a device accepts.

use std::ffi::CStr;

use clutch_compiler_client::Profile;
use clutch_compiler_client::spirv::{self, offered};
use clutch_driver_api::sdk::Value;
use clutch_protocol::extensions::EXTENSIONS;
use opencl_sys::*;

/// What the compiler itself implements, on any device.
const COMPILER_EXTENSIONS: &[&str] = &[
    "cl_intel_required_subgroup_size",
    "cl_intel_spirv_subgroups",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
];

/// What OpenCL C 2.0 requires, and 3.0 made optional.
const FEATURES_OF_2_0: &[&str] = &[
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_work_group_collective_functions",
];

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;

/// OpenCL 3.1 with the driver's `own` extensions, and with all that the compiler and its library
/// implement and the device `supports`.
pub fn profile(own: &[&str], supports: impl Fn(&str) -> bool) -> Profile {
    let offered = EXTENSIONS.iter().chain(COMPILER_EXTENSIONS).filter(|name| supports(name));
    let mut names: Vec<String> = offered.chain(own).map(|&name| name.into()).collect();
    names.sort_unstable();
    names.dedup();
    let (features, extensions) = names.into_iter().partition(|name| name.starts_with("__"));
    Profile { version: 310, extensions, features }
}

const fn version(major: u32, minor: u32) -> u32 {
    major << 22 | minor << 12
}

fn extension_version(name: &str) -> u32 {
    if name == "cl_khr_integer_dot_product" { version(2, 0) } else { version(1, 0) }
}

fn addresses<'a>(names: impl Iterator<Item = &'a &'static CStr>) -> Value {
    names.map(|name| name.as_ptr().expose_provenance()).collect::<Vec<_>>()[..].into()
}

pub fn query(profile: &Profile, key: u32) -> Option<Value> {
    // Each name that the device has sets the next bit, from `first` on.
    let bits = |first: u32, names: &[&str]| -> u64 {
        (first..).zip(names).map(|(bit, name)| u64::from(profile.has(name)) << bit).sum()
    };
    let float_atomics = |width: u32| {
        let space = |first, space| {
            let name = |operation| format!("__opencl_c_ext_fp{width}_{space}_atomic_{operation}");
            // Single and double precision are loaded and stored wherever the extension is.
            let basic =
                if width == 16 { name("load_store") } else { "cl_ext_float_atomics".into() };
            bits(first, &[&basic, &name("add"), &name("min_max")])
        };
        Value::from(space(0, "global") | space(16, "local"))
    };
    let has_2_0 = || FEATURES_OF_2_0.iter().all(|name| profile.has(name));
    Some(match key {
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_OPENCL_C_VERSION => {
            if has_2_0() { "OpenCL C 2.0 " } else { "OpenCL C 1.2 " }.into()
        }
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)].into_iter();
            let versions = versions.filter(|&(major, minor)| {
                (major != 2 || has_2_0()) && 100 * major + 10 * minor <= profile.version
            });
            Value::name_versions(versions.map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            Value::name_versions(profile.features.iter().map(|name| (name.as_str(), version(3, 0))))
        }
        CL_DEVICE_EXTENSIONS => profile.extensions.join(" ").into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Value::name_versions(
            profile.extensions.iter().map(|name| (name.as_str(), extension_version(name))),
        ),
        CL_DEVICE_IL_VERSION => {
            spirv::MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}")).join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            Value::name_versions(spirv::MINOR_VERSIONS.map(|minor| ("SPIR-V", version(1, minor))))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => addresses([c"OpenCL.std"].iter()),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => addresses(offered(profile, spirv::EXTENSIONS)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => {
            offered(profile, spirv::CAPABILITIES).copied().collect::<Vec<_>>()[..].into()
        }
        CL_DEVICE_IMAGE_SUPPORT => profile.has("__opencl_c_images").into(),
        CL_DEVICE_PIPE_SUPPORT => profile.has("__opencl_c_pipes").into(),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            profile.has("__opencl_c_generic_address_space").into()
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            profile.has("__opencl_c_work_group_collective_functions").into()
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(32),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(64),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(16),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => {
            let prefix = "__opencl_c_integer_dot_product_input_4x8bit";
            bits(0, &[&format!("{prefix}_packed"), prefix]).into()
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => {
            let scopes = ["device", "work_group", "sub_group"]
                .map(|scope| format!("__opencl_c_kernel_clock_scope_{scope}"));
            bits(0, &scopes.each_ref().map(String::as_str)).into()
        }
        _ => return None,
    })
}
