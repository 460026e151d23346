//! Checks of loading, and of what a device says of itself.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clutch_driver_api::abi;
use clutch_driver_api::host::{Device, Driver, Library};
use opencl_sys::*;

use super::host;
use super::rig::{Rig, same_code};

macro_rules! keys {
    ($($key:ident: $type:ty),* $(,)?) => { &[$(($key, stringify!($key), size_of::<$type>())),*] };
}

const REQUIRED: &[(u32, &str, usize)] = keys![
    CL_DEVICE_TYPE: cl_device_type, CL_DEVICE_GLOBAL_MEM_SIZE: cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE: cl_ulong,
];

/// Queries that a driver may leave out, and whose answers often get the wrong size.
const OPTIONAL: &[(u32, &str, usize)] = keys![
    CL_DEVICE_VENDOR_ID: cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS: cl_uint,
    CL_DEVICE_MAX_WORK_GROUP_SIZE: usize, CL_DEVICE_MAX_WORK_ITEM_SIZES: [usize; 3],
    CL_DEVICE_MAX_CLOCK_FREQUENCY: cl_uint, CL_DEVICE_ADDRESS_BITS: cl_uint,
    CL_DEVICE_IMAGE_SUPPORT: cl_bool, CL_DEVICE_IMAGE2D_MAX_WIDTH: usize,
    CL_DEVICE_MAX_PARAMETER_SIZE: usize, CL_DEVICE_MEM_BASE_ADDR_ALIGN: cl_uint,
    CL_DEVICE_SINGLE_FP_CONFIG: cl_ulong, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: cl_ulong,
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE: cl_ulong,
    CL_DEVICE_PROFILING_TIMER_RESOLUTION: usize, CL_DEVICE_AVAILABLE: cl_bool,
    CL_DEVICE_COMPILER_AVAILABLE: cl_bool, CL_DEVICE_LINKER_AVAILABLE: cl_bool,
    CL_DEVICE_EXECUTION_CAPABILITIES: cl_ulong, CL_DEVICE_SVM_CAPABILITIES: cl_ulong,
    CL_DEVICE_MAX_NUM_SUB_GROUPS: cl_uint, CL_DEVICE_PIPE_SUPPORT: cl_bool,
];

pub fn text(device: &Device, key: u32) -> String {
    crate::probe::text(device.query(key).unwrap_or_default())
}

pub fn name(device: &Device) -> String {
    text(device, CL_DEVICE_NAME)
}

pub fn load(path: &Path) -> Result<(&'static Driver, Vec<Device>)> {
    let driver = Library::open(path, host::table())?.start().context("it failed to start")?;
    let devices = driver.devices().context("it failed to list its devices")?;
    ensure!(driver.devices()? == devices, "it listed other devices the second time");
    for (index, device) in devices.iter().enumerate() {
        ensure!(!devices[..index].contains(device), "two devices have the same handle");
    }
    Ok((driver, host::DEVICES.get_or_init(|| devices).clone()))
}

pub fn queries(rig: &Rig) -> Result<()> {
    ensure!(!name(&rig.device).is_empty(), "it does not answer CL_DEVICE_NAME");
    for query @ &(key, name, size) in REQUIRED.iter().chain(OPTIONAL) {
        match rig.device.query(key).map(|bytes| bytes.len()) {
            Ok(found) => ensure!(found == size, "{name} has {found} bytes and should have {size}"),
            Err(_) if REQUIRED.contains(query) => bail!("it does not answer {name}"),
            Err(error) => ensure!(error.code == CL_INVALID_VALUE, "{name} failed: {error}"),
        }
    }
    let kinds = CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    ensure!(rig.number(CL_DEVICE_TYPE) & kinds != 0, "CL_DEVICE_TYPE names no type");
    let fits = (1..=rig.number(CL_DEVICE_GLOBAL_MEM_SIZE))
        .contains(&rig.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    ensure!(fits, "CL_DEVICE_MAX_MEM_ALLOC_SIZE is 0, or more than CL_DEVICE_GLOBAL_MEM_SIZE");
    let alignment = rig.number(CL_DEVICE_MEM_BASE_ADDR_ALIGN);
    let is_sound = alignment == 0 || alignment.is_power_of_two() && alignment >= 512;
    ensure!(
        is_sound,
        "CL_DEVICE_MEM_BASE_ADDR_ALIGN is {alignment}; it is in bits, and at least 512"
    );
    let is_zero = |key| rig.device.query(key).is_ok() && rig.number(key) == 0;
    let sizes = [CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_WORK_GROUP_SIZE];
    ensure!(
        !sizes.into_iter().any(is_zero),
        "it has no compute units, or no work-items in a group"
    );
    let code = rig.device.query(0x7FFF_FFF0).map_or_else(|error| error.code, |_| CL_SUCCESS);
    same_code("an unknown query", code, CL_INVALID_VALUE)
}

/// A driver must have the entries for each feature that its device reports.
pub fn abilities(rig: &Rig) -> Result<()> {
    let (driver, table) = (rig.device.driver(), rig.device.driver().table());
    let has_programs =
        table.compile.is_some() && table.program_query.is_some() && table.kernel_create.is_some();
    macro_rules! needs {
        ($($key:ident => $has:expr, $what:literal;)*) => {$(
            let is_reported = rig.device.query($key).is_ok_and(|bytes| bytes.iter().any(|&byte| byte != 0));
            ensure!(!is_reported || $has, "it reports {} but lacks {}", stringify!($key), $what);
        )*};
    }
    needs! {
        CL_DEVICE_COMPILER_AVAILABLE => has_programs, "`compile`, `program_query` or `kernel_create`";
        CL_DEVICE_BUILT_IN_KERNELS => has_programs, "`compile`, `program_query` or `kernel_create`";
        CL_DEVICE_LINKER_AVAILABLE => table.link.is_some(), "`link`";
        CL_DEVICE_IMAGE_SUPPORT => driver.has_images() && table.object_release.is_some(), "the ability `images` or `object_release`";
        CL_DEVICE_SVM_CAPABILITIES => driver.has_shared_memory(), "the ability `shared_memory`";
        CL_DEVICE_PARTITION_PROPERTIES => driver.has_sub_devices(), "the ability `sub_devices`";
        CL_DEVICE_PIPE_SUPPORT => driver.has_pipes(), "the ability `pipes`";
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => driver.has_device_queues(), "the ability `device_queues`";
    }
    let is_silent = rig.device.query(CL_DEVICE_COMPILER_AVAILABLE).is_err();
    ensure!(
        !(is_silent && host::has_lent_compiler()),
        "it uses the service `compiler`, and does not pass CL_DEVICE_COMPILER_AVAILABLE to its `device_query`"
    );
    if rig.number(CL_DEVICE_IMAGE_SUPPORT) != 0 {
        images(rig)?;
    }
    if rig.number(CL_DEVICE_SVM_CAPABILITIES) != 0 {
        let memory = rig
            .context
            .allocate_shared(&rig.device, abi::SHARED_COARSE, 100, 128)
            .context("cannot allocate SVM")?;
        let address = memory.host_address() as usize;
        let is_sound = address != 0 && address.is_multiple_of(128);
        ensure!(is_sound, "SVM at {address:#x} is null or not aligned as asked");
    }
    Ok(())
}

fn images(rig: &Rig) -> Result<()> {
    let formats = rig.device.image_formats(CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_ONLY);
    let has_rgba =
        formats.context("cannot list image formats")?.contains(&[CL_RGBA, CL_UNORM_INT8]);
    ensure!(has_rgba, "it lacks CL_RGBA with CL_UNORM_INT8, which OpenCL requires");
    let memory = rig.memory_with(&[0; 4096])?;
    let request = abi::ImageRequest {
        memory: memory.handle(),
        image_type: CL_MEM_OBJECT_IMAGE2D,
        channel_order: CL_RGBA,
        channel_type: CL_UNORM_INT8,
        pixel_size: 4,
        access: abi::ACCESS_READ,
        extent: [128, 8, 1],
        row_pitch: 512,
        slice_pitch: 4096,
        ..Default::default()
    };
    // SAFETY: the memory holds the pixels, and the image is dropped at once.
    unsafe { rig.context.image(&rig.device, &request) }.context("cannot make an image")?;
    let request = abi::SamplerRequest {
        addressing: CL_ADDRESS_CLAMP,
        filter: CL_FILTER_NEAREST,
        ..Default::default()
    };
    rig.context.sampler(&rig.device, &request).context("cannot make a sampler")?;
    Ok(())
}
