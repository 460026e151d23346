//! Tries a driver in another process before it is let into this one, and remembers the verdict.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clutch_config::{Config, variable_name};
use clutch_driver_api::host::{self, Library};
use clutch_process::spawn::{self, Detached};
use opencl_sys::{CL_DEVICE_BUILT_IN_KERNELS, CL_DEVICE_TYPE};

use super::{Identity, search};
use crate::core::host::Services;

const PROGRAM: &str = "clutch-trial";
const OWN_DRIVERS: [&str; 3] = ["cpu", "cuda", "icd"];

pub enum Trial {
    /// With what became of the driver's process, if it failed.
    Decided(Option<String>),
    Running {
        socket: UnixStream,
        record: Option<PathBuf>,
        _process: Detached,
    },
    Impossible(io::Error),
}

impl Trial {
    /// Starts a process unless the driver is one of ours or has a verdict.
    pub fn start(driver: &Path, config: &Config) -> Self {
        let directory = search::own_directory().unwrap_or(Path::new(""));
        let is_own = OWN_DRIVERS.contains(&search::driver_name(driver))
            && driver.canonicalize().is_ok_and(|real| real.parent() == Some(directory));
        if is_own {
            return Self::Decided(None);
        }
        let record = record_of(driver, config);
        if let Some(verdict) = record.as_ref().and_then(|it| parse(&fs::read_to_string(it).ok()?)) {
            return Self::Decided(verdict);
        }
        tracing::info!("trying {} in a process of its own", driver.display());
        let (program, seconds) = (directory.join(PROGRAM), config.driver_timeout());
        let start = || {
            let limit = seconds.to_string();
            let command = [program.as_ref(), driver.as_ref(), limit.as_ref()];
            let (socket, _process) = spawn::detached(&command, |_| true)?;
            let socket = UnixStream::from(socket);
            // The program keeps to the limit by itself, unless it is stopped.
            socket.set_read_timeout(Some(Duration::from_secs(seconds.saturating_add(4))))?;
            Ok(Self::Running { socket, record, _process })
        };
        start().unwrap_or_else(Self::Impossible)
    }

    /// What became of the driver's process if it failed, or why it could not be tried.
    pub fn verdict(self) -> Result<Option<String>, String> {
        let (mut socket, record, _process) = match self {
            Self::Decided(verdict) => return Ok(verdict),
            Self::Impossible(error) => return Err(format!("{PROGRAM}: {error}")),
            Self::Running { socket, record, _process } => (socket, record, _process),
        };
        let mut text = String::new();
        socket.read_to_string(&mut text).map_err(|error| format!("{PROGRAM}: {error}"))?;
        let verdict = parse(&text).ok_or_else(|| text.trim_end().to_owned())?;
        if let Some(Err(error)) = record.map(|record| remember(&record, &text)) {
            tracing::warn!(
                "a driver will be tried at each start; its verdict is not kept: {error}"
            );
        }
        Ok(verdict)
    }
}

/// The last line counts, and only if it is whole: the dynamic loader may have spoken before it.
fn parse(text: &str) -> Option<Option<String>> {
    match text.strip_suffix('\n')?.lines().last()? {
        "passed" => Some(None),
        line => Some(Some(line.strip_prefix("failed: ")?.to_owned())),
    }
}

/// The file of the verdict on this driver as it is now, with the settings that it has now.
fn record_of(driver: &Path, config: &Config) -> Option<PathBuf> {
    let file = driver.metadata().ok()?;
    let section = format!("{}.", search::driver_name(driver));
    let settings = config.entries().filter(|(key, _)| key.starts_with(&section));
    let settings: Vec<_> = settings.map(|(key, entry)| (key, &entry.value)).collect();
    let prefix = variable_name(&section);
    let is_its = |name: &OsStr| name.as_bytes().starts_with(prefix.as_bytes());
    let variables: Vec<_> = std::env::vars_os().filter(|(name, _)| is_its(name)).collect();
    let state = (file.len(), file.ino(), file.ctime(), file.ctime_nsec());
    let conditions = (env!("CARGO_PKG_VERSION"), config.driver_timeout(), settings, variables);
    let key = format!("{:?}", (driver.canonicalize().ok()?, state, conditions));
    Some(config.verdict_dir()?.join(blake3::hash(key.as_bytes()).to_string()))
}

fn remember(record: &Path, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(record.parent().unwrap_or(record))?;
    fs::write(record, text)
}

/// The trial itself, in a child of `clutch-trial`. A driver that only refuses to work passes: it
/// will refuse again, and say why.
///
/// # Safety
/// `driver` is a C string, and `steps` an open descriptor that is given away.
#[unsafe(no_mangle)]
unsafe extern "C" fn clutch_try_driver(driver: *const c_char, steps: c_int) {
    // SAFETY: the caller's promise.
    let (driver, mut steps) = unsafe { (CStr::from_ptr(driver), File::from_raw_fd(steps)) };
    let mut begin = |step: &str| _ = writeln!(steps, "{step}");
    let mut attempt = || {
        begin("loading");
        let table = host::table(Services::new(Identity::new()));
        let library = Library::open(Path::new(OsStr::from_bytes(driver.to_bytes())), table).ok()?;
        begin("starting");
        let driver = library.start().ok()?;
        begin("listing its devices");
        let devices = driver.devices().ok()?;
        begin("describing its devices");
        for device in &devices {
            (CL_DEVICE_TYPE..=CL_DEVICE_BUILT_IN_KERNELS).for_each(|key| _ = device.query(key));
        }
        Some(())
    };
    attempt();
    begin("");
}
