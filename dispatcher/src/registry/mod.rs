//! Finds, checks and starts the drivers, and keeps the reason for all that it leaves out.

mod report;
mod search;
mod selection;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clutch_config::Config;
use clutch_driver_api::abi::HostTable;
use clutch_driver_api::host::{self, Library, Refusal};
use once_cell::sync::OnceCell;
use opencl_sys::*;

use report::{DeviceReport, FileReport, Report, Status};
pub use search::own_directory;

pub struct Registry {
    /// In the order that applications see.
    pub devices: Vec<Found>,
    report: Report,
}

/// A device that has answered the queries that every device must.
pub struct Found {
    pub device: host::Device,
    pub name: String,
    pub device_type: cl_device_type,
}

/// The name of a driver, once it is known.
type Name = Arc<OnceCell<String>>;

/// Why a file gives no driver, and what the user can do about it.
struct Skip {
    reason: String,
    remedy: &'static str,
}

impl Registry {
    /// `table` gives the host's table for one driver.
    pub fn load(config: &Config, table: impl Fn(Name) -> &'static HostTable) -> Self {
        let mut registry = Self { devices: Vec::new(), report: Report::default() };
        let mut names = HashMap::new();
        for path in search::files(config, &mut registry.report.directories) {
            let mut file = FileReport::new(&path);
            match start(&path, config, &table, &mut names, &mut file) {
                Ok(devices) => {
                    devices.into_iter().for_each(|it| registry.add(it, config, &mut file))
                }
                Err(Skip { reason, remedy }) => {
                    match file.status {
                        Status::Disabled => tracing::debug!("left out {}: {reason}", file.path),
                        _ => tracing::warn!("skipped {}: {reason}", file.path),
                    }
                    (file.reason, file.remedy) = (Some(reason), Some(remedy));
                }
            }
            registry.report.files.push(file);
        }
        registry.devices.sort_by_cached_key(|found| selection::rank(found, config));
        registry
    }

    /// All that was looked at, as JSON.
    pub fn report(&self) -> String {
        serde_json::to_string(&self.report).unwrap_or_default()
    }

    fn add(&mut self, device: host::Device, config: &Config, file: &mut FileReport) {
        let (name, reason) = match Found::new(device) {
            Err(reason) => (String::new(), Some(reason)),
            Ok(found) => {
                let (name, reason) = (found.name.clone(), selection::hidden(&found, config));
                self.devices.extend(reason.is_none().then_some(found));
                (name, reason)
            }
        };
        match &reason {
            Some(reason) => tracing::info!("left out device {name:?} of {}: {reason}", file.path),
            None => tracing::info!("found device {name:?} of {}", file.path),
        }
        file.devices.push(DeviceReport { name, shown: reason.is_none(), reason });
    }
}

impl Found {
    pub fn new(device: host::Device) -> Result<Self, String> {
        let answer = |key, name| device.query(key).map_err(|error| format!("no {name}: {error}"));
        let name = String::from_utf8_lossy(&answer(CL_DEVICE_NAME, "CL_DEVICE_NAME")?).into_owned();
        let device_type = answer(CL_DEVICE_TYPE, "CL_DEVICE_TYPE")?
            .try_into()
            .map_err(|_| "its CL_DEVICE_TYPE has the wrong size")?;
        let device_type = cl_device_type::from_ne_bytes(device_type) & !CL_DEVICE_TYPE_DEFAULT;
        Ok(Self { name: name.trim_end_matches('\0').to_owned(), device_type, device })
    }
}

/// `names` has the file of each driver that is running.
fn start(
    path: &Path,
    config: &Config,
    table: impl Fn(Name) -> &'static HostTable,
    names: &mut HashMap<String, PathBuf>,
    file: &mut FileReport,
) -> Result<Vec<host::Device>, Skip> {
    let name = search::driver_name(path);
    if !config.driver_enabled(name) {
        file.status = Status::Disabled;
        let reason = format!("the configuration turns the driver {name} off");
        return Err(Skip { reason, remedy: "to use it, set its `enabled` key to true" });
    }
    if let Some(reason) = search::distrust(path) {
        return Err(Skip { reason, remedy: "take that permission away with `chmod o-w`" });
    }
    let known_as = Name::default();
    let library = Library::open(path, table(known_as.clone())).map_err(|refusal| Skip {
        reason: refusal.to_string(),
        remedy: match refusal {
            Refusal::Version(_) | Refusal::Layout(_) => "rebuild the driver against this Clutch",
            Refusal::Unloadable(_) => "install the libraries that it needs, or remove the file",
            _ => "remove the file, or run `clutch check-driver` on it",
        },
    })?;
    let name = known_as.get_or_init(|| library.name().to_owned()).clone();
    file.driver = Some(name.clone());
    if let Some(first) = names.get(&name) {
        let reason = format!("it is a duplicate of the driver {name} in {}", first.display());
        return Err(Skip { reason, remedy: "remove one of the two files" });
    }
    let failed = |what, error| Skip {
        reason: format!("it failed to {what}: {error}"),
        remedy: "run `clutch check-driver` on it, or turn it off in the configuration",
    };
    let driver = library.start().map_err(|error| failed("start", error))?;
    names.insert(name, path.to_owned());
    let devices = driver.devices().map_err(|error| failed("list its devices", error))?;
    file.status = Status::Loaded;
    Ok(devices)
}
