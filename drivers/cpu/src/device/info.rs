//! The CPU's answers to `clGetDeviceInfo`. Those about the language are the support crate's.

use clutch_driver_api::sdk::Value;
use clutch_protocol::launch::{ALIGNMENT, DEFAULT_SUB_GROUP_SIZE, MAX_WORK_GROUP_SIZE};
use opencl_sys::*;

use super::Device;
use crate::execute::MOST_EVENTS;
use crate::execute::arguments::LOCAL_MEMORY;
use crate::kernel::SUB_GROUP_SIZES;
use crate::topology::system::clock_frequency;
use clutch_native::mapping::PAGE;

const QUEUES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
const SVM: u64 = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
    | CL_DEVICE_SVM_ATOMICS;
/// All of `cl_intel_unified_shared_memory`'s capabilities: access, atomics, and both concurrently.
const USM: u64 = 0xf;

impl Device {
    pub fn query(&self, key: u32) -> Option<Value> {
        let groups = [Self::identity, Self::execution, Self::memory];
        groups.into_iter().find_map(|answer| answer(self, key))
    }

    fn identity(&self, key: u32) -> Option<Value> {
        let processor = &self.hardware.processor;
        let digest = |text: &str| Value(blake3::hash(text.as_bytes()).as_bytes()[..16].into());
        Some(match key {
            CL_DEVICE_TYPE => CL_DEVICE_TYPE_CPU.into(),
            CL_DEVICE_NAME => processor.name.as_str().into(),
            CL_DEVICE_VENDOR => processor.vendor.as_str().into(),
            CL_DEVICE_VENDOR_ID => processor.vendor_id.into(),
            CL_DEVICE_VERSION => "OpenCL 3.1 Clutch".into(),
            CL_DEVICE_UUID_KHR if self.partition.is_empty() => digest(&processor.name),
            CL_DEVICE_UUID_KHR => digest(&format!("{} {:?}", processor.name, self.processors)),
            CL_DRIVER_UUID_KHR => digest(concat!("Clutch CPU ", env!("CARGO_PKG_VERSION"))),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => clock_frequency().into(),
            _ => return None,
        })
    }

    fn execution(&self, key: u32) -> Option<Value> {
        let units = self.compute_units as u32;
        let lanes = |bits: u32| Value::from(self.hardware.processor.vector_bits / bits);
        Some(match key {
            CL_DEVICE_MAX_COMPUTE_UNITS => units.into(),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => [MAX_WORK_GROUP_SIZE as usize; 3].into(),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                (DEFAULT_SUB_GROUP_SIZE as usize).into()
            }
            CL_DEVICE_MAX_NUM_SUB_GROUPS => {
                (MAX_WORK_GROUP_SIZE / SUB_GROUP_SIZES[0] as u32).into()
            }
            CL_DEVICE_SUB_GROUP_SIZES_INTEL => SUB_GROUP_SIZES.into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => lanes(8),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => lanes(16),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => lanes(32),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => lanes(64),
            CL_DEVICE_EXECUTION_CAPABILITIES => (CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL).into(),
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize.into(),
            CL_DEVICE_MAX_PARAMETER_SIZE => 4096usize.into(),
            CL_DEVICE_PRINTF_BUFFER_SIZE => (16usize << 20).into(),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
                QUEUES.into()
            }
            CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
                (CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT).into()
            }
            CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => (256u32 << 10).into(),
            CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => (16u32 << 20).into(),
            CL_DEVICE_MAX_ON_DEVICE_QUEUES => 16u32.into(),
            CL_DEVICE_MAX_ON_DEVICE_EVENTS => (MOST_EVENTS as u32).into(),
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES => if units > 1 { units } else { 0 }.into(),
            CL_DEVICE_PARTITION_PROPERTIES => {
                let ways = [
                    CL_DEVICE_PARTITION_EQUALLY,
                    CL_DEVICE_PARTITION_BY_COUNTS,
                    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                ];
                match self.affinity_domains() {
                    _ if units == 1 => [0isize].into(),
                    0 => ways[..2].into(),
                    _ => ways.into(),
                }
            }
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN => self.affinity_domains().into(),
            CL_DEVICE_PARTITION_TYPE if !self.partition.is_empty() => {
                [&self.partition[..], &[0]].concat()[..].into()
            }
            _ => return None,
        })
    }

    fn memory(&self, key: u32) -> Option<Value> {
        let (topology, page) = (&self.hardware.topology, *PAGE as u64);
        let largest = (topology.memory / 2).max(topology.memory.min(32 << 20)) / page * page;
        Some(match key {
            CL_DEVICE_GLOBAL_MEM_SIZE => topology.memory.into(),
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => largest.into(),
            CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => topology.cache_size.into(),
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => topology.cache_line.into(),
            CL_DEVICE_MEM_BASE_ADDR_ALIGN => (8 * ALIGNMENT as u32).into(),
            CL_DEVICE_HOST_UNIFIED_MEMORY => true.into(),
            CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
            CL_DEVICE_LOCAL_MEM_TYPE => CL_GLOBAL.into(),
            CL_DEVICE_LOCAL_MEM_SIZE => LOCAL_MEMORY.into(),
            CL_DEVICE_SVM_CAPABILITIES => SVM.into(),
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                ..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => USM.into(),
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into()
            }
            CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT => topology.cache_line.into(),
            CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
                ((largest / 16).clamp(1 << 16, 1 << 28) as usize).into()
            }
            CL_DEVICE_MAX_PIPE_ARGS => 16u32.into(),
            CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => 1u32.into(),
            CL_DEVICE_PIPE_MAX_PACKET_SIZE => 1024u32.into(),
            _ => return None,
        })
    }
}
