//! A vendor's device, and the part of what it reports that works through the bridge.

use crate::in_place::InPlace;
use crate::vendor::{Context, InfoValue, Platform, version_number};
use clutch_driver_api::abi::DEVICE_QUERY_MOST_LOCAL_MEMORY;
use clutch_driver_api::sdk::Value;
use clutch_driver_api::{Error, Result};
use clutch_process::lock;
use opencl_sys::*;
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

/// Extensions that change only the kernel language or add only queries, by prefix.
const EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_async_work_group_copy_fence",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_async_copies",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp",
    "cl_khr_global_int32_",
    "cl_khr_il_program",
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_",
    "cl_khr_integer_dot_product",
    "cl_khr_kernel_clock",
    "cl_khr_local_int32_",
    "cl_khr_pci_bus_info",
    "cl_khr_spirv_",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup",
    "cl_khr_suggested_local_work_size",
    "cl_khr_work_group_uniform_arithmetic",
    "cl_ext_float_atomics",
    "cl_amd_media_ops",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroup",
    "cl_intel_spirv_subgroups",
    "cl_intel_vec_len_hint",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
    "cl_nv_pragma_unroll",
];

const LOST_FEATURES: &[&str] = &["__opencl_c_pipes", "__opencl_c_device_enqueue"];

/// The size of a `cl_name_version`.
const NAME_VERSION_SIZE: usize = 68;

type Formats = Vec<[u32; 2]>;

pub struct Device {
    pub platform: &'static Platform,
    pub id: cl_device_id,
    /// Set if it is listed in the host's memory domain.
    pub in_place: Option<InPlace>,
    /// The vendor's, such as 120.
    version: u32,
    /// By image type and flags. Asking the vendor takes a context, which can be slow to make.
    formats: Mutex<HashMap<(u32, u64), Formats>>,
}

// SAFETY: OpenCL lets any thread use a device.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

impl Device {
    /// The devices of OpenCL 1.2 or later.
    pub fn all_of(platform: &'static Platform) -> Vec<Self> {
        // SAFETY: the platform stays loaded. Having no device is an error.
        let ids = unsafe {
            list!(
                null_mut::<std::ffi::c_void>(),
                platform,
                clGetDeviceIDs(platform.id, CL_DEVICE_TYPE_ALL)
            )
        };
        let devices = ids.unwrap_or_default().into_iter().map(|id| {
            let device =
                Self { platform, id, in_place: None, version: 0, formats: Mutex::default() };
            Self {
                version: version_number(&device.ask(CL_DEVICE_VERSION).unwrap_or_default().text()),
                ..device
            }
        });
        devices.filter(|device| device.version >= 120).collect()
    }

    /// The vendor's own answer.
    pub fn ask(&self, key: u32) -> Result<InfoValue> {
        // SAFETY: a root device is always valid.
        unsafe { query!(self.platform, clGetDeviceInfo(self.id, key)) }
    }

    pub fn open(&self) -> Result<Context> {
        let properties = [CL_CONTEXT_PLATFORM, self.platform.id as cl_context_properties, 0];
        // SAFETY: the list ends with 0, and there is one device.
        unsafe {
            create!(
                Context,
                self.platform,
                clCreateContext(properties.as_ptr(), 1, &self.id, None, null_mut())
            )
        }
    }

    pub fn formats(&self, image_type: u32, flags: u64) -> Result<Formats> {
        let flags = flags
            & (CL_MEM_READ_WRITE
                | CL_MEM_READ_ONLY
                | CL_MEM_WRITE_ONLY
                | CL_MEM_KERNEL_READ_AND_WRITE);
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let mut known = lock(&self.formats);
        if let Some(formats) = known.get(&(image_type, flags)) {
            return Ok(formats.clone());
        }
        let context = self.open()?;
        // SAFETY: the context is alive, and a format is two numbers.
        let formats = unsafe {
            list!(
                [0; 2],
                self.platform,
                clGetSupportedImageFormats(context.raw(), flags, image_type)
            )
        }?;
        known.insert((image_type, flags), formats.clone());
        Ok(formats)
    }

    /// Whether the vendor answers a query with a number other than 0.
    pub fn has(&self, key: u32) -> bool {
        self.number(key) != 0
    }

    /// The vendor's answer, or 0.
    pub fn number(&self, key: u32) -> u64 {
        self.ask(key).unwrap_or_default().number()
    }

    /// OpenCL 2 demands pipes and on-device queues, so such a device is shown as 1.2.
    fn is_lowered(&self) -> bool {
        (200..300).contains(&self.version)
    }

    fn keeps_extension(&self, name: &str) -> bool {
        let is_lost = match name {
            "cl_khr_subgroup_named_barrier" => true,
            "cl_khr_il_program" => self.platform.api.clCreateProgramWithIL.is_none(),
            "cl_khr_subgroups" => {
                self.platform.api.clGetKernelSubGroupInfo.is_none() || self.is_lowered()
            }
            _ => false,
        };
        !is_lost && EXTENSIONS.iter().any(|prefix| name.starts_with(prefix))
    }

    /// What the bridged device reports. With `None` the host gives the least that OpenCL allows.
    pub fn report(&self, key: u32) -> Option<Value> {
        if key == DEVICE_QUERY_MOST_LOCAL_MEMORY {
            // Vendors run more than they report, or count a kernel's share otherwise.
            return Some(u64::MAX.into());
        }
        if !is_passed_on(key) {
            return None;
        }
        let answer = self.ask(key).ok()?;
        Some(match key {
            CL_DEVICE_TYPE => (answer.number() & !CL_DEVICE_TYPE_DEFAULT).into(),
            CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
            CL_DEVICE_HOST_UNIFIED_MEMORY => self.in_place.is_some().into(),
            CL_DEVICE_SVM_CAPABILITIES => self.svm().into(),
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                ..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
                if !self.has_usm() =>
            {
                return None;
            }
            CL_DEVICE_VERSION if self.is_lowered() => {
                format!("OpenCL 1.2 ({})", answer.text()).into()
            }
            CL_DEVICE_NUMERIC_VERSION if self.is_lowered() => make_version(1, 2, 0).into(),
            CL_DEVICE_OPENCL_C_VERSION if answer.text().starts_with("OpenCL C 2") => {
                "OpenCL C 1.2 ".into()
            }
            CL_DEVICE_IL_VERSION | CL_DEVICE_ILS_WITH_VERSION
                if self.platform.api.clCreateProgramWithIL.is_none() =>
            {
                return None;
            }
            CL_DEVICE_EXTENSIONS => {
                let names = answer.text();
                names
                    .split_whitespace()
                    .filter(|name| self.keeps_extension(name))
                    .collect::<Vec<_>>()
                    .join(" ")
                    .into()
            }
            CL_DEVICE_EXTENSIONS_WITH_VERSION => {
                retain(&answer, |name, _| self.keeps_extension(name))
            }
            CL_DEVICE_OPENCL_C_FEATURES => {
                retain(&answer, |name, _| !LOST_FEATURES.contains(&name))
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                retain(&answer, |_, version| version_major(version) != 2)
            }
            _ => Value(answer.0),
        })
    }
}

fn is_passed_on(key: u32) -> bool {
    const NVIDIA_ATTRIBUTES: std::ops::RangeInclusive<u32> = 0x4000..=0x400A;
    const FLOAT_ATOMICS: std::ops::RangeInclusive<u32> = 0x4231..=0x4233;
    match key {
        // Handles that mean nothing to the application, and what the bridge does not carry.
        CL_DEVICE_PLATFORM
        | CL_DEVICE_PARENT_DEVICE..=CL_DEVICE_REFERENCE_COUNT
        | CL_DEVICE_BUILT_IN_KERNELS
        | CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PIPE_SUPPORT
        // What the vendor passed says nothing of the bridge.
        | CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => false,
        CL_DEVICE_TYPE..=CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR
        | CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS..=CL_DEVICE_SPIRV_CAPABILITIES
        | CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SUB_GROUP_SIZES_INTEL
        | CL_DEVICE_PCI_BUS_INFO_KHR => true,
        _ => NVIDIA_ATTRIBUTES.contains(&key) || FLOAT_ATOMICS.contains(&key),
    }
}

/// Filters an array of `cl_name_version`.
fn retain(answer: &InfoValue, keep: impl Fn(&str, u32) -> bool) -> Value {
    let entries =
        answer.0.as_chunks::<NAME_VERSION_SIZE>().0.iter().filter(|[a, b, c, d, name @ ..]| {
            let name = std::ffi::CStr::from_bytes_until_nul(name).unwrap_or_default();
            keep(&name.to_string_lossy(), u32::from_ne_bytes([*a, *b, *c, *d]))
        });
    Value(entries.flatten().copied().collect())
}

/// A device with a vendor's context of its own.
pub struct Opened {
    pub device: Arc<Device>,
    pub context: Context,
    /// What the device offers, asked once.
    pub svm: cl_device_svm_capabilities,
    pub has_usm: bool,
    pub svm_allocations: Mutex<Vec<usize>>,
    pub has_allocated_usm: AtomicBool,
}

/// One for each device of a context of the host's.
pub struct Contexts(Vec<Arc<Opened>>);

impl Contexts {
    pub fn open(devices: &[Arc<Device>]) -> Result<Self> {
        let open = |device: &Arc<Device>| {
            Ok(Arc::new(Opened {
                device: device.clone(),
                context: device.open()?,
                svm: device.svm(),
                has_usm: device.has_usm(),
                svm_allocations: Mutex::default(),
                has_allocated_usm: AtomicBool::new(false),
            }))
        };
        devices.iter().map(open).collect::<Result<_>>().map(Self)
    }

    pub fn of(&self, device: &Arc<Device>) -> Result<&Context> {
        Ok(&self.opened(device)?.context)
    }

    pub fn opened(&self, device: &Arc<Device>) -> Result<&Arc<Opened>> {
        let found = self.0.iter().find(|opened| Arc::ptr_eq(&opened.device, device));
        found.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the device is not in the context"))
    }
}
