//! Platforms and their devices, as plain data.

use std::ptr::null_mut;

use anyhow::Result;
use opencl_sys::*;

use super::{Loader, check, number, text};
use crate::probe::{Device, Platform};

const CL_PLATFORM_REPORT_CLUTCH: cl_platform_info = 0x10C00;
const CL_DEVICE_DRIVER_CLUTCH: cl_device_info = 0x10C01;

impl Loader {
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let describe = |platform| {
            let get = |name| info!(self.clGetPlatformInfo(platform, name)).map(text);
            let name = get(CL_PLATFORM_NAME)?;
            let is_clutch = name == "Clutch";
            let devices =
                self.device_ids(platform).into_iter().map(|device| self.device(device, is_clutch));
            Ok(Platform {
                version: get(CL_PLATFORM_VERSION)?,
                devices: devices.collect::<Result<_>>()?,
                report: is_clutch.then(|| get(CL_PLATFORM_REPORT_CLUTCH)).transpose()?,
                name,
            })
        };
        self.platform_ids().into_iter().map(describe).collect()
    }

    fn device(&self, device: cl_device_id, is_clutch: bool) -> Result<Device> {
        let get = |name| info!(self.clGetDeviceInfo(device, name));
        let kinds = [
            (CL_DEVICE_TYPE_CPU, "cpu"),
            (CL_DEVICE_TYPE_GPU, "gpu"),
            (CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
        ];
        let bits = number(get(CL_DEVICE_TYPE)?);
        Ok(Device {
            name: text(get(CL_DEVICE_NAME)?),
            kind: kinds
                .iter()
                .find(|(bit, _)| bits & bit != 0)
                .map_or("custom", |kind| kind.1)
                .to_owned(),
            driver: is_clutch.then(|| get(CL_DEVICE_DRIVER_CLUTCH).map(text)).transpose()?,
            vendor: text(get(CL_DEVICE_VENDOR)?),
            version: text(get(CL_DEVICE_VERSION)?),
            compute_units: number(get(CL_DEVICE_MAX_COMPUTE_UNITS)?) as u32,
            global_memory: number(get(CL_DEVICE_GLOBAL_MEM_SIZE)?),
            has_compiler: number(get(CL_DEVICE_COMPILER_AVAILABLE)?) != 0,
            extensions: text(get(CL_DEVICE_EXTENSIONS)?)
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
        })
    }
}
