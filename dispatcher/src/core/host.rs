//! The services that the dispatcher gives drivers: log, settings, reports, `printf` and the compiler.

use std::sync::Arc;

use clutch_compiler_client::{Compiler, Settings};
use clutch_driver_api::abi;
use clutch_driver_api::host::{self, Compilation, Report, Target};
use once_cell::sync::OnceCell;
use opencl_sys::*;
use tracing::Level;

use super::device::Device;
use super::schedule;
use crate::observe::trace::{self, Category, Slice, Track};
use crate::registry::{self, Identity};
use crate::settings;

/// Each driver has its own, since its handles may equal another's.
pub struct Services {
    driver: Arc<Identity>,
}

impl Services {
    pub fn new(driver: Arc<Identity>) -> Self {
        Self { driver }
    }
    fn device(&self, handle: abi::DeviceHandle) -> Option<Arc<Device>> {
        Device::find(self.driver.name.get()?, handle)
    }
}

impl host::Services for Services {
    fn log_level(&self) -> u32 {
        let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];
        let most = tracing::level_filters::LevelFilter::current();
        // Warnings are always kept, for `clutch doctor`.
        (levels.iter().filter(|&level| *level <= most).count() as u32).max(abi::LOG_WARN)
    }

    fn log(&self, level: u32, message: &str) {
        if level <= abi::LOG_WARN {
            self.driver.warned(message);
            crate::observe::log::failure_in_checked_mode(message);
        }
        match level {
            abi::LOG_ERROR => tracing::error!(target: "driver", "{message}"),
            abi::LOG_WARN => tracing::warn!(target: "driver", "{message}"),
            abi::LOG_INFO => tracing::info!(target: "driver", "{message}"),
            abi::LOG_DEBUG => tracing::debug!(target: "driver", "{message}"),
            _ => tracing::trace!(target: "driver", "{message}"),
        }
    }

    fn setting(&self, key: &str) -> Option<String> {
        match key {
            "compiler.dir" => Some(registry::own_directory()?.to_str()?.to_owned()),
            _ => settings::config().get(key).map(str::to_owned),
        }
    }

    fn progress(&self, report: Report) {
        // SAFETY: the ABI's contract.
        unsafe { schedule::progress(report) }
    }

    /// Goes through C's `stdout`, to come after what the application has printed so far.
    fn print(&self, _: abi::Token, text: &[u8]) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        // SAFETY: C's streams lock themselves, and `text` has this many bytes.
        let written = unsafe {
            let written = libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
            written
        };
        if written < text.len() {
            tracing::warn!("standard output does not take the output of printf");
        }
    }

    fn device_lost(&self, handle: abi::DeviceHandle, why: &str) {
        tracing::error!("a device is lost: {why}");
        if let Some(device) = self.device(handle) {
            device.lose();
        }
    }

    fn trace(&self, kind: u32, name: &str, plan: &str, start: u64) {
        let category = match kind {
            abi::TRACE_COMPILE => Category::Compile,
            abi::TRACE_WAIT => Category::Wait,
            _ => return,
        };
        let (end, device) = (clutch_driver_api::now(), None);
        trace::record(
            Track::this_thread(),
            &Slice { category, name, start, end, device, plan, bytes: None },
        );
    }

    fn compiler(&self) -> Option<&'static abi::CompilerTable> {
        Some(&clutch_compiler_service::TABLE)
    }

    fn compile(
        &self,
        device: abi::DeviceHandle,
        request: &Compilation,
        target: Target,
        log: &mut String,
    ) -> host::Result<Vec<u8>> {
        static COMPILER: OnceCell<Compiler> = OnceCell::new();
        let unknown =
            || host::Error::new(CL_INVALID_DEVICE, "the driver has listed no such device");
        let device = self.device(device).ok_or_else(unknown)?;
        let compiler = COMPILER.get_or_init(|| {
            let directory = self.setting("compiler.dir").unwrap_or_default();
            Compiler::new(Settings::configured(directory, |key| self.setting(key)))
        });
        clutch_driver_support::emit(compiler, &device.backend, request, target, log)
    }
}
