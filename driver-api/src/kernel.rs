//! What is known of a kernel, in owned form.

use crate::{abi, raw};

/// One parameter of a kernel. Build it with `..Default::default()`, as it may gain fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// An `abi::PARAMETER_` kind.
    pub kind: u32,
    /// `abi::ACCESS_` flags. For an image or a pipe they are its access qualifier.
    pub access: u32,
    /// The size of a value, or 0 if any size is to be accepted.
    pub value_size: u64,
    /// `CL_KERNEL_ARG_TYPE_QUALIFIER`.
    pub type_qualifiers: u64,
    /// `CL_KERNEL_ARG_NAME`, or empty.
    pub name: String,
    /// `CL_KERNEL_ARG_TYPE_NAME`, or empty.
    pub type_name: String,
}

/// What the host must know of a kernel to check its launches. Build it with
/// `..Default::default()`, as it may gain fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelInfo {
    /// `abi::KERNEL_` flags.
    pub flags: u32,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// `CL_KERNEL_WORK_GROUP_SIZE`.
    pub max_work_group_size: u64,
    /// `CL_KERNEL_COMPILE_WORK_GROUP_SIZE`, or zeros.
    pub required_work_group_size: [u64; 3],
    /// `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
    pub preferred_multiple: u64,
    /// `CL_KERNEL_LOCAL_MEM_SIZE`, without the arguments.
    pub local_memory: u64,
    /// `CL_KERNEL_PRIVATE_MEM_SIZE`.
    pub private_memory: u64,
    /// The size of all sub-groups but a work-group's last. With 0 the host asks `kernel_query`.
    pub sub_group_size: u32,
    /// The sub-group size that the source demands, or 0.
    pub required_sub_group_size: u32,
}

impl KernelInfo {
    /// # Safety
    /// `info`, and all that it points to, is readable.
    pub(crate) unsafe fn from_raw(info: *const abi::KernelInfo) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let info = raw::read_sized(info);
            let parameters = info.parameters.get().iter().map(|parameter| Parameter {
                kind: parameter.kind,
                access: parameter.access,
                value_size: parameter.value_size,
                type_qualifiers: parameter.type_qualifiers,
                name: raw::text(parameter.name),
                type_name: raw::text(parameter.type_name),
            });
            Self {
                flags: info.flags,
                parameters: parameters.collect(),
                attributes: raw::text(info.attributes),
                max_work_group_size: info.max_work_group_size,
                required_work_group_size: info.required_work_group_size,
                preferred_multiple: info.preferred_multiple,
                local_memory: info.local_memory,
                private_memory: info.private_memory,
                sub_group_size: info.sub_group_size,
                required_sub_group_size: info.required_sub_group_size,
            }
        }
    }
}

/// A [`KernelInfo`] in the ABI's form, with the heap memory that this points to.
pub struct LentKernelInfo {
    /// Valid as long as this is.
    pub raw: abi::KernelInfo,
    _storage: (KernelInfo, Vec<abi::Parameter>),
}

impl From<KernelInfo> for LentKernelInfo {
    fn from(info: KernelInfo) -> Self {
        let parameters = info.parameters.iter().map(|parameter| abi::Parameter {
            kind: parameter.kind,
            access: parameter.access,
            value_size: parameter.value_size,
            type_qualifiers: parameter.type_qualifiers,
            name: parameter.name.as_str().into(),
            type_name: parameter.type_name.as_str().into(),
        });
        let parameters: Vec<_> = parameters.collect();
        let raw = abi::KernelInfo {
            size: size_of::<abi::KernelInfo>(),
            flags: info.flags,
            parameters: parameters[..].into(),
            attributes: info.attributes.as_str().into(),
            max_work_group_size: info.max_work_group_size,
            required_work_group_size: info.required_work_group_size,
            preferred_multiple: info.preferred_multiple,
            local_memory: info.local_memory,
            private_memory: info.private_memory,
            sub_group_size: info.sub_group_size,
            required_sub_group_size: info.required_sub_group_size,
        };
        Self { raw, _storage: (info, parameters) }
    }
}
