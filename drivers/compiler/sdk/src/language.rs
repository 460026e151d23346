//! The versions, features and extensions of OpenCL C and SPIR-V that a device accepts.

use std::ffi::CStr;

use clutch_compiler_client::Profile;
use clutch_driver_api::sdk::Value;
use opencl_sys::*;

// Depending on the library's crate would make each driver wait for its bitcode to be built.
#[path = "../../builtins/src/extensions.rs"]
mod library;

/// What the compiler itself implements, on any device.
const COMPILER_EXTENSIONS: &[&str] = &[
    "cl_intel_required_subgroup_size",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
];

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;

/// Stands for an extension or feature in the tables below.
const ALWAYS: &str = "";

const SPIRV_EXTENSIONS: &[(&str, &[&CStr])] = &[
    (ALWAYS, &[c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration"]),
    ("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"]),
    ("cl_khr_expect_assume", &[c"SPV_KHR_expect_assume"]),
    ("cl_khr_integer_dot_product", &[c"SPV_KHR_integer_dot_product"]),
    ("cl_khr_kernel_clock", &[c"SPV_KHR_shader_clock"]),
    ("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"]),
    ("cl_khr_work_group_uniform_arithmetic", &[c"SPV_KHR_uniform_group_instructions"]),
    (
        "cl_ext_float_atomics",
        &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"],
    ),
    ("__opencl_c_ext_fp16_global_atomic_add", &[c"SPV_EXT_shader_atomic_float16_add"]),
    ("cl_intel_subgroups", &[c"SPV_INTEL_subgroups"]),
];

const SPIRV_CAPABILITIES: &[(&str, &[u32])] = &[
    // Addresses, Linkage, Kernel, Vector16, Float16Buffer, Int64, Int16, Int8
    (ALWAYS, &[4, 5, 6, 7, 8, 11, 22, 39]),
    ("cl_khr_fp16", &[9]),
    ("cl_khr_fp64", &[10]),
    ("cl_khr_int64_base_atomics", &[12]),
    // ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer
    ("__opencl_c_images", &[13, 20, 43, 44, 46, 47]),
    ("__opencl_c_read_write_images", &[14]),
    // Pipes
    ("__opencl_c_pipes", &[17]),
    // Groups
    ("__opencl_c_subgroups", &[18]),
    // DeviceEnqueue, SubgroupDispatch
    ("__opencl_c_device_enqueue", &[19, 58]),
    ("__opencl_c_generic_address_space", &[38]),
    // GroupNonUniform and its kin
    ("cl_khr_subgroup_non_uniform_vote", &[61, 62]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[63]),
    ("cl_khr_subgroup_ballot", &[64]),
    ("cl_khr_subgroup_shuffle", &[65]),
    ("cl_khr_subgroup_shuffle_relative", &[66]),
    ("cl_khr_subgroup_clustered_reduce", &[67]),
    ("cl_khr_kernel_clock", &[5055]),
    ("cl_intel_subgroups", &[5568, 5569, 5570]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", &[5612]),
    ("__opencl_c_ext_fp64_global_atomic_min_max", &[5613]),
    ("__opencl_c_ext_fp16_global_atomic_min_max", &[5616]),
    ("cl_khr_expect_assume", &[5629]),
    // DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProduct
    ("cl_khr_integer_dot_product", &[6017, 6018, 6019]),
    ("cl_khr_extended_bit_ops", &[6025]),
    ("cl_khr_subgroup_rotate", &[6026]),
    ("__opencl_c_ext_fp32_global_atomic_add", &[6033]),
    ("__opencl_c_ext_fp64_global_atomic_add", &[6034]),
    ("__opencl_c_ext_fp16_global_atomic_add", &[6095]),
    ("cl_khr_work_group_uniform_arithmetic", &[6400]),
];

const SPIRV_MINOR_VERSIONS: [u32; 5] = [0, 1, 2, 3, 4];

/// OpenCL 3.1 with the driver's `own` extensions, and with all that the compiler and its library
/// implement and the device `supports`.
pub fn profile(own: &[&str], supports: impl Fn(&str) -> bool) -> Profile {
    let offered =
        library::EXTENSIONS.iter().chain(COMPILER_EXTENSIONS).filter(|name| supports(name));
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

fn offered<'a, T>(profile: &'a Profile, table: &'a [(&str, &[T])]) -> impl Iterator<Item = &'a T> {
    table
        .iter()
        .filter(|(needed, _)| *needed == ALWAYS || profile.has(needed))
        .flat_map(|(_, entries)| *entries)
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
    Some(match key {
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 ".into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let has_2_0 = ["__opencl_c_device_enqueue", "__opencl_c_pipes"]
                .iter()
                .all(|name| profile.has(name));
            let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)].into_iter();
            let versions = versions.filter(|&(major, _)| major != 2 || has_2_0);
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
            SPIRV_MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}")).join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            Value::name_versions(SPIRV_MINOR_VERSIONS.map(|minor| ("SPIR-V", version(1, minor))))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => addresses([c"OpenCL.std"].iter()),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => addresses(offered(profile, SPIRV_EXTENSIONS)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => {
            offered(profile, SPIRV_CAPABILITIES).copied().collect::<Vec<_>>()[..].into()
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
