//! The platform's own account of its search for drivers.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Finding, Status};
use crate::probe::{Device, Platform, Probe};

#[derive(Deserialize)]
struct Report {
    directories: Vec<Directory>,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct Directory {
    path: String,
    skipped: Option<String>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    status: String,
    reason: Option<String>,
    remedy: Option<String>,
    devices: Vec<FoundDevice>,
}

#[derive(Deserialize)]
struct FoundDevice {
    name: String,
    shown: bool,
    reason: Option<String>,
}

impl Report {
    fn of(platform: &Platform) -> Result<Self> {
        let text = platform.report.as_ref().context("the platform is not Clutch")?;
        serde_json::from_str(text).context("cannot read the platform's report")
    }
}

/// Also gives the devices, if the platform started.
pub fn examine(library: &Path) -> Result<(Vec<Finding>, Option<Vec<Device>>)> {
    let platform = match Probe::start(Some(library.as_ref()), &[])?.platform() {
        Ok(platform) => platform,
        Err(error) => {
            let failure = Status::Error
                .of("the platform does not start", format!("{error:#}"))
                .remedy("see below for a driver at fault; CLUTCH_LOG=debug shows each step");
            return Ok((
                [failure].into_iter().chain(culprits(library).unwrap_or_default()).collect(),
                None,
            ));
        }
    };
    let report = Report::of(&platform)?;
    let directories =
        report.directories.into_iter().map(|Directory { path, skipped }| match skipped {
            None => Status::Note.of(path, "searched"),
            Some(reason) if !Path::new(&path).exists() => Status::Note.of(path, reason),
            Some(reason) => Status::Error.of(path, format!("skipped: {reason}")).remedy(
                "let only its owner write to it (chmod go-w), or take it out of drivers.path",
            ),
        });
    Ok((
        directories.chain(report.files.into_iter().flat_map(of_file)).collect(),
        Some(platform.devices),
    ))
}

fn of_file(file: File) -> Vec<Finding> {
    let reason = file.reason.unwrap_or_default();
    let finding = match (file.status.as_str(), file.devices.len()) {
        ("loaded", 0) => Status::Note.of(file.path, "loaded, and has no device here"),
        ("loaded", 1) => Status::Ok.of(file.path, "loaded, with 1 device"),
        ("loaded", count) => Status::Ok.of(file.path, format!("loaded, with {count} devices")),
        ("disabled", _) => Status::Note.of(file.path, format!("disabled: {reason}")),
        _ => Finding {
            remedy: file.remedy,
            ..Status::Error.of(file.path, format!("skipped: {reason}"))
        },
    };
    let hidden = file.devices.into_iter().filter(|device| !device.shown);
    let hidden = hidden.map(|device| {
        Status::Note.of(device.name, format!("hidden: {}", device.reason.unwrap_or_default()))
    });
    [finding].into_iter().chain(hidden).collect()
}

/// Loads the drivers one at a time, to find those that take the process down.
fn culprits(library: &Path) -> Result<Vec<Finding>> {
    let with_only = |name: &str| {
        Probe::start(Some(library.as_ref()), &[("CLUTCH_DRIVERS_ONLY", name.as_ref())])?.platform()
    };
    // No file has a slash in its name, so all are listed and none is loaded.
    let files = Report::of(&with_only("/")?)?.files;
    let blame = |file: File| {
        let name = Path::new(&file.path).file_stem()?.to_str()?.strip_prefix("libclutch_")?;
        let error = with_only(name).err()?;
        let remedy = format!(
            "remove it, or set {name}.enabled = false; `clutch check-driver` tests it further"
        );
        Some(
            Status::Error
                .of(file.path, format!("with this driver alone, {error:#}"))
                .remedy(remedy),
        )
    };
    Ok(files.into_iter().filter_map(blame).collect())
}
