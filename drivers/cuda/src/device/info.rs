//! What a GPU says of itself. The compiler's side answers for the language.

use super::Device;
use crate::cuda::{Attribute, Block, driver_version};
use crate::kernel::SUB_GROUP_SIZES;
use clutch_driver_api::abi::DEVICE_QUERY_MOST_LOCAL_MEMORY;
use clutch_driver_api::sdk::Value;
use clutch_protocol::launch::MAX_WORK_GROUP_SIZE;
use clutch_protocol::launch::nvptx::WARP_SIZE;
use opencl_sys::*;

const NVIDIA: u32 = 0x10de;
const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
const USM_WITH_ATOMICS: u64 =
    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
/// The `CUcomputemode` of a GPU that no process may use.
const PROHIBITED: u32 = 2;
// What NVIDIA's platform answers as part of `cl_nv_device_attribute_query`, and headers lack.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400a;
const CL_DEVICE_MAX_LOCAL_MEMORY_PER_SM_NV: u32 = 0x400b;
/// Of the local arena, for the work-group collectives and for the alignment of arguments.
const RESERVED_LOCAL_MEMORY: u32 = 10 << 10;
/// What NVIDIA's platform reports. A program that fills all the local memory that it is told of
/// would leave room for only one work-group on a multiprocessor.
const USUAL_LOCAL_MEMORY: u64 = 48 << 10;

impl Device {
    pub fn query(&self, key: u32) -> Option<Value> {
        let answer =
            self.identity(key).or_else(|| self.execution(key)).or_else(|| self.memory(key));
        answer.or_else(|| self.nvidia_attribute(key)).or_else(|| self.frontend.device_query(key))
    }

    fn nvidia_attribute(&self, key: u32) -> Option<Value> {
        let attribute = match key {
            CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => Attribute::CapabilityMajor,
            CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => Attribute::CapabilityMinor,
            CL_DEVICE_REGISTERS_PER_BLOCK_NV => Attribute::RegistersPerBlock,
            CL_DEVICE_WARP_SIZE_NV => return Some(WARP_SIZE.into()),
            CL_DEVICE_GPU_OVERLAP_NV => Attribute::CopiesOverlap,
            CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => Attribute::HasTimeLimit,
            CL_DEVICE_INTEGRATED_MEMORY_NV => Attribute::Integrated,
            CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => Attribute::CopyEngines,
            CL_DEVICE_PCI_BUS_ID_NV => Attribute::PciBus,
            CL_DEVICE_PCI_SLOT_ID_NV => Attribute::PciDevice,
            CL_DEVICE_PCI_DOMAIN_ID_NV => Attribute::PciDomain,
            CL_DEVICE_MAX_LOCAL_MEMORY_PER_SM_NV => Attribute::SharedMemoryPerMultiprocessor,
            _ => return None,
        };
        Some(self.gpu.attribute(attribute).into())
    }

    fn identity(&self, key: u32) -> Option<Value> {
        let attribute = |which| self.gpu.attribute(which);
        Some(match key {
            CL_DEVICE_TYPE => CL_DEVICE_TYPE_GPU.into(),
            CL_DEVICE_NAME => self.name.as_str().into(),
            CL_DEVICE_VENDOR => "NVIDIA Corporation".into(),
            CL_DEVICE_VENDOR_ID => NVIDIA.into(),
            CL_DEVICE_VERSION => format!("OpenCL 3.1 Clutch on {}", driver_version()).into(),
            CL_DEVICE_UUID_KHR => self.uuid.into(),
            CL_DRIVER_UUID_KHR => (*b"Clutch for CUDA\0").into(),
            CL_DEVICE_PCI_BUS_INFO_KHR => {
                let address = [Attribute::PciDomain, Attribute::PciBus, Attribute::PciDevice];
                let [domain, bus, device] = address.map(attribute);
                [domain, bus, device, 0].into()
            }
            CL_DEVICE_AVAILABLE => (!self.loss.is_completed()
                && attribute(Attribute::ComputeMode) != PROHIBITED)
                .into(),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => (attribute(Attribute::ClockKilohertz) / 1000).into(),
            _ => return None,
        })
    }

    fn execution(&self, key: u32) -> Option<Value> {
        Some(match key {
            CL_DEVICE_MAX_COMPUTE_UNITS => self.multiprocessors.into(),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => [MAX_WORK_GROUP_SIZE as usize; 3].into(),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => u64::from(WARP_SIZE).into(),
            CL_DEVICE_MAX_NUM_SUB_GROUPS => {
                (MAX_WORK_GROUP_SIZE / SUB_GROUP_SIZES[0] as u32).into()
            }
            CL_DEVICE_SUB_GROUP_SIZES_INTEL => SUB_GROUP_SIZES.into(),
            CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
                (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE).into()
            }
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1000usize.into(),
            // What programs written for NVIDIA's platform count on. With any padding it can be staged.
            CL_DEVICE_MAX_PARAMETER_SIZE => 32764usize.into(),
            CL_DEVICE_PRINTF_BUFFER_SIZE => (1usize << 20).into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
                1u32.into()
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => 2u32.into(),
            _ => return None,
        })
    }

    fn memory(&self, key: u32) -> Option<Value> {
        let attribute = |which| self.gpu.attribute(which);
        // Elsewhere the host must not touch managed memory while any kernel runs.
        let has_managed_memory = || attribute(Attribute::ConcurrentManagedAccess) == 1;
        let largest_allocation = (self.memory / 2) & !4095;
        let most_local_memory = u64::from(self.local_memory - RESERVED_LOCAL_MEMORY);
        Some(match key {
            CL_DEVICE_GLOBAL_MEM_SIZE => self.memory.into(),
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => largest_allocation.into(),
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
                (largest_allocation / 16).clamp(1 << 16, 1 << 28).into()
            }
            CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => u64::from(attribute(Attribute::CacheSize)).into(),
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 128u32.into(),
            CL_DEVICE_MEM_BASE_ADDR_ALIGN => (8 * Block::ALIGNMENT as u32).into(),
            CL_DEVICE_HOST_UNIFIED_MEMORY => attribute(Attribute::Integrated).into(),
            CL_DEVICE_ERROR_CORRECTION_SUPPORT => attribute(Attribute::ErrorCorrection).into(),
            CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL.into(),
            CL_DEVICE_LOCAL_MEM_SIZE => {
                let chosen = self.host.setting("cuda.local_memory").and_then(|it| it.parse().ok());
                chosen.unwrap_or(USUAL_LOCAL_MEMORY).min(most_local_memory).into()
            }
            DEVICE_QUERY_MOST_LOCAL_MEMORY => most_local_memory.into(),
            CL_DEVICE_SVM_CAPABILITIES if has_managed_memory() => {
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER.into()
            }
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL.into(),
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => USM_WITH_ATOMICS.into(),
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL if has_managed_memory() => {
                USM_WITH_ATOMICS.into()
            }
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into()
            }
            _ => return None,
        })
    }
}
