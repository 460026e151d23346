//! The answers to device queries that a driver need not give.

use opencl_sys::*;

use super::{Device, Versioned, version};

/// The name of the device's driver, as text.
const CL_DEVICE_DRIVER_CLUTCH: cl_device_info = 0x10C01;

pub fn is_text(key: cl_device_info) -> bool {
    matches!(
        key,
        CL_DEVICE_NAME
            | CL_DEVICE_VENDOR
            | CL_DRIVER_VERSION
            | CL_DEVICE_PROFILE
            | CL_DEVICE_VERSION
            | CL_DEVICE_EXTENSIONS
            | CL_DEVICE_OPENCL_C_VERSION
            | CL_DEVICE_BUILT_IN_KERNELS
            | CL_DEVICE_IL_VERSION
            | CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED
            | CL_DEVICE_DRIVER_CLUTCH
    )
}

fn uint(value: cl_uint) -> Vec<u8> {
    value.to_ne_bytes().into()
}

fn ulong(value: cl_ulong) -> Vec<u8> {
    value.to_ne_bytes().into()
}

fn sizes(values: impl IntoIterator<Item = usize>) -> Vec<u8> {
    values.into_iter().flat_map(usize::to_ne_bytes).collect()
}

/// The first `MAJOR.MINOR` among the words of `text`.
fn version_in(text: &str) -> Option<[u32; 3]> {
    text.split([' ', '_']).find_map(|word| {
        let (major, minor) = word.split_once('.')?;
        Some([major.parse().ok()?, minor.parse().ok()?, 0])
    })
}

impl Device {
    /// What the dispatcher knows better than the driver.
    pub(super) fn own_answer(&self, key: cl_device_info) -> Option<Vec<u8>> {
        Some(match key {
            CL_DEVICE_TYPE => ulong(self.device_type),
            CL_DEVICE_DRIVER_CLUTCH => self.backend.driver().name().into(),
            CL_DEVICE_EXTENSIONS => Versioned::names(self.extensions()).into(),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => Versioned::encode(self.extensions()),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
                ulong(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
            }
            CL_DEVICE_AVAILABLE if self.is_lost() => uint(CL_FALSE),
            CL_DEVICE_PARTITION_TYPE => match &self.partition {
                None => Vec::new(),
                Some(partition) => {
                    let resolved =
                        self.driver_answer(key).filter(|list| list.len() > size_of::<isize>());
                    let asked = partition.properties.iter().map(|&property| property as usize);
                    resolved.unwrap_or_else(|| sizes(asked.chain([0])))
                }
            },
            _ => return None,
        })
    }

    /// What follows from the driver's other answers, or else the least that OpenCL allows.
    pub(super) fn default(&self, key: cl_device_info) -> Option<Vec<u8>> {
        self.derived(key).or_else(|| least(key))
    }

    fn derived(&self, key: cl_device_info) -> Option<Vec<u8>> {
        let numeric = |key| version_in(&self.text(key)).unwrap_or_default();
        let table = self.backend.driver().table();
        Some(match key {
            CL_DEVICE_VENDOR => self.backend.driver().name().into(),
            CL_DEVICE_NUMERIC_VERSION => uint(version(numeric(CL_DEVICE_VERSION))),
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
                uint(version(numeric(CL_DEVICE_OPENCL_C_VERSION)))
            }
            CL_DEVICE_OPENCL_C_VERSION if self.flag(CL_DEVICE_COMPILER_AVAILABLE) => {
                "OpenCL C 1.2 ".into()
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                let newest = numeric(CL_DEVICE_OPENCL_C_VERSION);
                let known = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [2, 0, 0]].into_iter();
                let known = known.filter(|known| *known <= newest);
                Versioned::encode(
                    &known.map(|it| Versioned::new("OpenCL C", it)).collect::<Vec<_>>(),
                )
            }
            CL_DEVICE_ILS_WITH_VERSION => {
                let il =
                    |word: &str| Some(Versioned::new(word.rsplit_once('_')?.0, version_in(word)?));
                let text = self.text(CL_DEVICE_IL_VERSION);
                Versioned::encode(&text.split(' ').filter_map(il).collect::<Vec<_>>())
            }
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
                let names = self.built_in_kernels();
                let kernels = names.iter().map(|name| Versioned::new(name, [1, 0, 0]));
                Versioned::encode(&kernels.collect::<Vec<_>>())
            }
            CL_DEVICE_LINKER_AVAILABLE => {
                uint((table.link.is_some() && self.flag(CL_DEVICE_COMPILER_AVAILABLE)).into())
            }
            CL_DEVICE_HOST_UNIFIED_MEMORY => uint(self.uses_host_memory().into()),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => {
                sizes([self.number(CL_DEVICE_MAX_WORK_GROUP_SIZE) as usize; 3])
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
                ulong(if offered && self.has_host_addresses() { all } else { 0 })
            }
            _ => return None,
        })
    }

    pub fn built_in_kernels(&self) -> Vec<String> {
        let text = self.text(CL_DEVICE_BUILT_IN_KERNELS);
        text.split(';').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }
}

fn least(key: cl_device_info) -> Option<Vec<u8>> {
    Some(match key {
        CL_DEVICE_VERSION => "OpenCL 3.0 Clutch".into(),
        CL_DRIVER_VERSION => "1.0".into(),
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_OPENCL_C_VERSION
        | CL_DEVICE_BUILT_IN_KERNELS
        | CL_DEVICE_IL_VERSION
        | CL_DEVICE_OPENCL_C_FEATURES => Vec::new(),

        CL_DEVICE_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_MAX_COMPUTE_UNITS
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => uint(1),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => uint(3),
        CL_DEVICE_ADDRESS_BITS => uint(usize::BITS),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => uint(1024),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => uint(128),
        CL_DEVICE_MAX_CONSTANT_ARGS => uint(8),
        CL_DEVICE_LOCAL_MEM_TYPE => uint(CL_GLOBAL),
        CL_DEVICE_VENDOR_ID
        | CL_DEVICE_MAX_CLOCK_FREQUENCY
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
        | CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_GLOBAL_MEM_CACHE_TYPE
        | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE
        | CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_MAX_NUM_SUB_GROUPS
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_PIPE_SUPPORT => uint(0),

        CL_DEVICE_SINGLE_FP_CONFIG => ulong(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN),
        CL_DEVICE_EXECUTION_CAPABILITIES => ulong(CL_EXEC_KERNEL),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => ulong(64 << 10),
        CL_DEVICE_LOCAL_MEM_SIZE => ulong(32 << 10),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => {
            ulong(CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP)
        }
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ulong(
            CL_DEVICE_ATOMIC_ORDER_RELAXED
                | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        ),
        CL_DEVICE_GLOBAL_MEM_SIZE
        | CL_DEVICE_MAX_MEM_ALLOC_SIZE
        | CL_DEVICE_DOUBLE_FP_CONFIG
        | CL_DEVICE_HALF_FP_CONFIG
        | CL_DEVICE_GLOBAL_MEM_CACHE_SIZE
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_SVM_CAPABILITIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => ulong(0),

        CL_DEVICE_MAX_WORK_GROUP_SIZE
        | CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        | CL_DEVICE_PROFILING_TIMER_RESOLUTION => sizes([1]),
        CL_DEVICE_MAX_PARAMETER_SIZE => sizes([1024]),
        CL_DEVICE_PRINTF_BUFFER_SIZE => sizes([1 << 20]),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => sizes([0]),
        _ => return None,
    })
}
