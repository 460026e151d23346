//! Finds, checks and starts the drivers, and keeps the reason for all that it leaves out.

mod checked;
mod report;
mod search;
mod selection;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clutch_config::Config;
use clutch_driver_api::abi::HostTable;
use clutch_driver_api::host::{self, Library, Refusal};
use once_cell::sync::OnceCell;
use opencl_sys::*;

use crate::sync::Lock;
pub use checked::CheckedDevice;
use report::{DeviceReport, DirectoryReport, FileReport, Report, Status};
pub use search::own_directory;
pub use selection::{poses_as_gpu, rank};
use trial::Trial;

pub struct Registry {
    directories: Vec<DirectoryReport>,
    /// In the order of the search.
    pub files: Vec<DriverFile>,
}

/// A file that has a driver's name.
pub struct DriverFile {
    /// The types that its devices can have.
    pub device_types: cl_device_type,
    /// The driver, from when it has passed the checks until it is started.
    library: Lock<Option<Library>>,
    /// Then the driver, and all devices that it has listed. A driver is never stopped.
    started: Lock<Option<(&'static host::Driver, Vec<host::Device>)>>,
    report: Lock<FileReport>,
    identity: Arc<Identity>,
}

/// What the host's table knows of the driver that it serves.
pub struct Identity {
    pub name: OnceCell<String>,
    /// The first that it logged.
    warnings: Lock<Vec<String>>,
}

impl Identity {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { name: OnceCell::new(), warnings: Lock::new(Vec::new()) })
    }

    /// Keeps a warning for the report.
    pub fn warned(&self, message: &str) {
        const MOST_WARNINGS: usize = 16;
        let mut warnings = self.warnings.lock();
        if warnings.len() < MOST_WARNINGS {
            warnings.push(message.to_owned());
        }
    }
}

impl Registry {
    /// Loads the files, and starts no driver. `table` gives the host's table for one driver.
    pub fn load(config: &Config, table: impl Fn(Arc<Identity>) -> &'static HostTable) -> Self {
        let mut registry = Self { directories: Vec::new(), files: Vec::new() };
        let screened = |path: PathBuf| {
            let mut report = FileReport::new(&path);
            let trial = screen(&path, config, &mut report).map(|()| Trial::start(&path, config));
            (path, report, trial)
        };
        // All trials start before any is waited for, so that their time limits do not add up.
        let files = search::files(config, &mut registry.directories);
        for (path, mut report, trial) in files.into_iter().map(screened).collect::<Vec<_>>() {
            let identity = Identity::new();
            let library = trial.and_then(|trial| {
                judge(trial, &identity, &mut report)?;
                registry.open(&path, table(identity.clone()), &identity, &mut report)
            });
            let device_types =
                library.as_ref().map_or(0, |library| match library.table().device_types {
                    0 => CL_DEVICE_TYPE_ALL,
                    types if config.get("devices.as_gpu").is_some() => types | CL_DEVICE_TYPE_GPU,
                    types => types,
                });
            let (library, report) = (Lock::new(library), Lock::new(report));
            registry.files.push(DriverFile {
                device_types,
                library,
                started: Lock::new(None),
                report,
                identity,
            });
        }
        registry
    }

    fn open(
        &self,
        path: &Path,
        table: &'static HostTable,
        identity: &Identity,
        report: &mut FileReport,
    ) -> Option<Library> {
        let library = match Library::open(path, table) {
            Ok(library) => library,
            Err(refusal) => return report.skip(refusal.to_string(), remedy(&refusal)),
        };
        let name = identity.name.get_or_init(|| library.name().to_owned());
        report.driver = Some(name.clone());
        let mut earlier = self.files.iter().map(|file| file.report.lock());
        match earlier.find(|earlier| earlier.driver == report.driver) {
            Some(first) => {
                let reason = format!("it is a duplicate of the driver {name} in {}", first.path);
                report.skip(reason, "remove one of the two files")
            }
            None => Some(library),
        }
    }

    /// All that was looked at, as JSON.
    pub fn report(&self) -> String {
        let report = |file: &DriverFile| FileReport {
            warnings: file.identity.warnings.lock().clone(),
            ..file.report.lock().clone()
        };
        let files = self.files.iter().map(report).collect();
        serde_json::to_string(&Report { directories: &self.directories, files }).unwrap_or_default()
    }
}

/// Leaves out a file whose code must not run at all.
fn screen(path: &Path, config: &Config, report: &mut FileReport) -> Option<()> {
    let name = search::driver_name(path);
    if !config.driver_enabled(name) {
        report.status = Status::Disabled;
        let reason = format!("the configuration turns the driver {name} off");
        return report.skip(reason, "to use it, set its `enabled` key to true");
    }
    match search::distrust(path) {
        Some(reason) => report.skip(reason, "take that permission away with `chmod o-w`"),
        None => Some(()),
    }
}

/// Leaves out a driver that failed its trial. Where no process can be started, it is trusted.
fn judge(trial: Trial, identity: &Identity, report: &mut FileReport) -> Option<()> {
    match trial.verdict() {
        Ok(None) => {}
        Ok(Some(fault)) => {
            let remedy = "remove it, or turn it off in the configuration; if it is only slow, \
                raise drivers.timeout. `clutch doctor` tries it again";
            return report.skip(fault, remedy);
        }
        Err(why) => {
            tracing::warn!("{} is loaded without a trial: {why}", report.path);
            identity.warned(&format!("it is loaded without a trial: {why}"));
        }
    }
    Some(())
}

fn remedy(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::Version(_) | Refusal::Layout(_) => "rebuild the driver against this Clutch",
        Refusal::Unloadable(_) => "install the libraries that it needs, or remove the file",
        _ => "remove the file, or run `clutch check-driver` on it",
    }
}

impl DriverFile {
    /// Starts the driver if need be, and gives the devices to show that no earlier call gave. Those
    /// of other `types` may come later. Calls must not overlap.
    pub fn new_devices(&self, types: cl_device_type, config: &Config) -> Vec<CheckedDevice> {
        let (library, started) = (self.library.lock().take(), self.started.lock().take());
        let started = match (library, started) {
            (Some(library), _) => library.start().map(|driver| (driver, Vec::new())),
            (None, Some(started)) => Ok(started),
            (None, None) => return Vec::new(),
        };
        let types = if config.get("devices.as_gpu").is_some() { CL_DEVICE_TYPE_ALL } else { types };
        let listed = started.map_err(|error| format!("it failed to start: {error}"));
        let listed = listed.and_then(|(driver, mut known)| {
            let mut listed = driver.devices_of_type(types);
            if let Ok(devices) = &mut listed {
                devices.retain(|device| !known.contains(device));
                known.extend_from_slice(devices);
            }
            *self.started.lock() = Some((driver, known));
            listed.map_err(|error| format!("it failed to list its devices: {error}"))
        });
        let found =
            listed.map(|devices| devices.into_iter().map(CheckedDevice::new).collect::<Vec<_>>());
        let mut report = self.report.lock();
        match found {
            Ok(found) => {
                report.status = Status::Loaded;
                found.into_iter().filter_map(|found| admit(found, config, &mut report)).collect()
            }
            Err(reason) => {
                let remedy = "run `clutch check-driver` on it, or turn it off in the configuration";
                report.skip(reason, remedy).unwrap_or_default()
            }
        }
    }
}

fn admit(
    found: Result<CheckedDevice, String>,
    config: &Config,
    file: &mut FileReport,
) -> Option<CheckedDevice> {
    let (name, reason) = match &found {
        Ok(found) => (found.name.clone(), selection::hidden(found, config)),
        Err(reason) => (String::new(), Some(reason.clone())),
    };
    match &reason {
        Some(reason) => tracing::info!("left out device {name:?} of {}: {reason}", file.path),
        None => tracing::info!("found device {name:?} of {}", file.path),
    }
    let shown = reason.is_none();
    let patterns = found.iter().flat_map(|it| selection::matching_patterns(it, config)).collect();
    file.devices.push(DeviceReport { name, shown, reason, patterns });
    found.ok().filter(|_| shown)
}
