//! Answers device queries: from what the dispatcher knows, else from the driver, else by default.

use std::sync::Arc;

use clutch_driver_api::sdk::Value;
use opencl_sys::*;

use super::defaults::{CL_DEVICE_DRIVER_CLUTCH, is_text, least};
use super::{Device, Limits, Versioned};
use crate::core::memory::Format;

/// The extensions that the dispatcher implements by itself.
const ON_EVERY_DEVICE: &[(&str, [u32; 3])] = &[
    ("cl_khr_command_buffer", [0, 9, 8]),
    ("cl_khr_command_buffer_multi_device", [0, 9, 2]),
    ("cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
    ("cl_khr_create_command_queue", [1, 0, 0]),
    ("cl_khr_extended_versioning", [1, 0, 0]),
    ("cl_khr_priority_hints", [1, 0, 0]),
    ("cl_khr_suggested_local_work_size", [1, 0, 0]),
    ("cl_khr_throttle_hints", [1, 0, 0]),
];

/// The platform's own extensions, and those that all of `devices` have.
pub fn platform_extensions(devices: &[Arc<Device>]) -> Vec<Versioned> {
    let own = ON_EVERY_DEVICE.iter().map(|&(name, numbers)| Versioned::new(name, numbers));
    let mut common =
        devices.first().map_or_else(|| own.collect(), |first| first.extensions().to_vec());
    common.retain(|extension| devices.iter().all(|device| device.has_extension(&extension.name)));
    common.insert(0, Versioned::new("cl_khr_icd", [1, 0, 0]));
    common
}

/// The first `MAJOR.MINOR` among the words of `text`.
fn version_in(text: &str) -> Option<cl_version> {
    text.split([' ', '_']).find_map(|word| {
        let (major, minor) = word.split_once('.')?;
        Some(make_version(major.parse().ok()?, minor.parse().ok()?, 0))
    })
}

/// The `size_t`s in the bytes of a query.
pub fn sizes_in(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes)
}

impl Device {
    /// The value of a `cl_device_info` as `clGetDeviceInfo` gives it, if the device has one.
    pub fn query(&self, key: cl_device_info) -> Option<Vec<u8>> {
        let Value(mut value) = self
            .own_answer(key)
            .or_else(|| self.driver_answer(key).map(Value))
            .or_else(|| self.derived(key))
            .or_else(|| least(key))?;
        if is_text(key) && value.last() != Some(&0) {
            value.push(0);
        }
        Some(value)
    }

    fn driver_answer(&self, key: cl_device_info) -> Option<Vec<u8>> {
        self.backend.query(key).ok()
    }

    /// The value of a query that has one number of any width; 0 if there is none.
    pub fn number(&self, key: cl_device_info) -> u64 {
        let value = self.query(key).unwrap_or_default();
        match (value.first_chunk(), value.first_chunk()) {
            (Some(&wide), _) => u64::from_ne_bytes(wide),
            (None, Some(&narrow)) => u32::from_ne_bytes(narrow).into(),
            (None, None) => 0,
        }
    }

    pub fn flag(&self, key: cl_device_info) -> bool {
        self.number(key) != 0
    }

    pub fn sizes(&self, key: cl_device_info) -> Vec<usize> {
        sizes_in(&self.query(key).unwrap_or_default()).collect()
    }

    pub fn text(&self, key: cl_device_info) -> String {
        let value = self.query(key).unwrap_or_default();
        String::from_utf8_lossy(&value).trim_end_matches('\0').to_owned()
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        self.limits.get_or_init(|| {
            let size = |key| self.number(key) as usize;
            let items = self.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
            Limits {
                max_allocation: size(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                base_alignment: (size(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1),
                max_work_item_sizes: [0, 1, 2].map(|axis| items.get(axis).copied().unwrap_or(1)),
                local_memory: self
                    .number(CL_DEVICE_LOCAL_MEM_SIZE)
                    .max(self.number(clutch_driver_api::abi::DEVICE_QUERY_MOST_LOCAL_MEMORY)),
                svm: self.number(CL_DEVICE_SVM_CAPABILITIES),
                images: self.flag(CL_DEVICE_IMAGE_SUPPORT) && self.backend.driver().has_images(),
                max_image_2d: [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(size),
                max_image_3d: [
                    CL_DEVICE_IMAGE3D_MAX_WIDTH,
                    CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                    CL_DEVICE_IMAGE3D_MAX_DEPTH,
                ]
                .map(size),
                max_image_layers: size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
                max_image_buffer: size(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
            }
        })
    }

    pub fn takes_il(&self) -> bool {
        !self.text(CL_DEVICE_IL_VERSION).is_empty()
    }

    /// Whether kernels take SVM or USM pointers.
    pub fn takes_pointers(&self) -> bool {
        self.limits().svm != 0 || self.flag(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)
    }

    pub fn image_formats(
        &self,
        image_type: cl_mem_object_type,
        flags: cl_mem_flags,
    ) -> Vec<Format> {
        let formats = self.limits().images.then(|| self.backend.image_formats(image_type, flags));
        let formats = formats.and_then(|formats| formats.ok()).unwrap_or_default();
        formats
            .into_iter()
            .filter_map(|[order, data_type]| Format::new(order, data_type).ok())
            .collect()
    }

    /// What the dispatcher knows better than the driver.
    fn own_answer(&self, key: cl_device_info) -> Option<Value> {
        Some(match key {
            // Programs compare it for equality, so one that poses as a GPU is nothing else.
            CL_DEVICE_TYPE if self.device_type & CL_DEVICE_TYPE_GPU != 0 => {
                CL_DEVICE_TYPE_GPU.into()
            }
            CL_DEVICE_TYPE => self.device_type.into(),
            CL_DEVICE_DRIVER_CLUTCH => self.backend.driver().name().into(),
            CL_DEVICE_EXTENSIONS => Versioned::names(self.extensions()).into(),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => Versioned::encode(self.extensions()),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
                (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE).into()
            }
            CL_DEVICE_AVAILABLE if self.is_lost() => false.into(),
            CL_DEVICE_PARTITION_TYPE => match &self.partition {
                None => Value::default(),
                Some(partition) => {
                    let resolved =
                        self.driver_answer(key).filter(|list| list.len() > size_of::<isize>());
                    let asked = || [&partition.properties[..], &[0]].concat()[..].into();
                    resolved.map_or_else(asked, Value)
                }
            },
            _ => return None,
        })
    }

    /// What follows from the driver's other answers.
    fn derived(&self, key: cl_device_info) -> Option<Value> {
        let numeric = |key| version_in(&self.text(key)).unwrap_or_default();
        let table = self.backend.driver().table();
        Some(match key {
            CL_DEVICE_VENDOR => self.backend.driver().name().into(),
            CL_DEVICE_NUMERIC_VERSION => numeric(CL_DEVICE_VERSION).into(),
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => numeric(CL_DEVICE_OPENCL_C_VERSION).into(),
            CL_DEVICE_OPENCL_C_VERSION if self.flag(CL_DEVICE_COMPILER_AVAILABLE) => {
                "OpenCL C 1.2 ".into()
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                let newest = numeric(CL_DEVICE_OPENCL_C_VERSION);
                let known = [(1, 0), (1, 1), (1, 2), (2, 0)].into_iter();
                let known = known.map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0)));
                Value::name_versions(known.filter(|&(_, version)| version <= newest))
            }
            CL_DEVICE_ILS_WITH_VERSION => {
                let text = self.text(CL_DEVICE_IL_VERSION);
                let il = |word| Some((str::rsplit_once(word, '_')?.0, version_in(word)?));
                Value::name_versions(text.split(' ').filter_map(il))
            }
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
                let names = self.built_in_kernels();
                Value::name_versions(names.iter().map(|name| (&**name, make_version(1, 0, 0))))
            }
            CL_DEVICE_LINKER_AVAILABLE => {
                (table.link.is_some() && self.flag(CL_DEVICE_COMPILER_AVAILABLE)).into()
            }
            CL_DEVICE_HOST_UNIFIED_MEMORY => self.uses_host_memory().into(),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => {
                [self.number(CL_DEVICE_MAX_WORK_GROUP_SIZE) as usize; 3].into()
            }
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                ..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
                let system =
                    self.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
                let offered = key != CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL || system != 0;
                let all = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
                Value::from(if offered && self.has_host_addresses() { all } else { 0u64 })
            }
            _ => return None,
        })
    }

    pub fn built_in_kernels(&self) -> Vec<String> {
        let text = self.text(CL_DEVICE_BUILT_IN_KERNELS);
        text.split(';').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    pub fn extensions(&self) -> &[Versioned] {
        self.extensions.get_or_init(|| {
            let answer = |key| self.driver_answer(key).unwrap_or_default();
            let mut list = Versioned::decode(&answer(CL_DEVICE_EXTENSIONS_WITH_VERSION));
            let names = String::from_utf8_lossy(&answer(CL_DEVICE_EXTENSIONS)).into_owned();
            let names = names.split([' ', '\0']).filter(|name| !name.is_empty());
            for (name, numbers) in self.added().chain(names.map(|name| (name, [1, 0, 0]))) {
                if list.iter().all(|known| known.name != name) {
                    list.push(Versioned::new(name, numbers));
                }
            }
            // It belongs to the platform, not to a device.
            list.retain(|extension| extension.name != "cl_khr_icd");
            list
        })
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions().iter().any(|extension| extension.name == name)
    }

    /// Whether kernels take the host's addresses of memory that the driver shares.
    fn has_host_addresses(&self) -> bool {
        self.reaches_host_allocations()
            && self.backend.driver().has_shared_memory()
            && self.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0
    }

    fn added<'a>(&self) -> impl Iterator<Item = (&'a str, [u32; 3])> {
        let usm = self.flag(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL);
        [
            (self.takes_il(), "cl_khr_il_program", [1, 0, 0]),
            (self.has_host_addresses(), "cl_ext_buffer_device_address", [1, 0, 2]),
            (usm, "cl_intel_unified_shared_memory", [1, 1, 0]),
        ]
        .into_iter()
        .filter_map(|(offered, name, numbers)| offered.then_some((name, numbers)))
        .chain(ON_EVERY_DEVICE.iter().copied())
    }
}
