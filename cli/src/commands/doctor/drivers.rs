//! The platform's own account of its search for drivers.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use clutch_config::Config;
use serde::Deserialize;

use super::{Finding, Status, error, warning};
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
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct FoundDevice {
    name: String,
    shown: bool,
    patterns: Vec<String>,
    reason: Option<String>,
}

impl Report {
    fn of(platform: &Platform) -> Result<Self> {
        let text = platform.report.as_ref().context("the platform is not Clutch")?;
        serde_json::from_str(text).context("cannot read the platform's report")
    }
}

/// Gives the findings about drivers, and the devices if the platform started.
pub fn examine(library: &Path, config: &Config) -> Result<(Vec<Finding>, Option<Vec<Device>>)> {
    // A driver may have been mended, or broken, without a change to its own file. A cache that
    // cannot be changed has a finding of its own.
    let _ = crate::commands::cache::forget_verdicts(config);
    let limit = Duration::from_secs(config.driver_timeout().saturating_mul(2).saturating_add(5));
    let platform = match Probe::start(library, &[])?.within(limit)?.platform() {
        Ok(platform) => platform,
        Err(why) => {
            let remedy = "see below for a driver at fault; CLUTCH_LOG=debug shows each step";
            let mut findings =
                vec![error("the platform does not start", format!("{why:#}"), remedy)];
            findings.extend(culprits(library, config).unwrap_or_default());
            return Ok((findings, None));
        }
    };
    let Report { directories, files } = Report::of(&platform)?;
    let unmatched = unmatched(&files, config);
    let findings =
        directories.into_iter().map(of_directory).chain(files.into_iter().flat_map(of_file));
    Ok((findings.chain(unmatched).collect(), Some(platform.devices)))
}

/// The names and patterns in the settings that fit no driver or device.
fn unmatched(files: &[File], config: &Config) -> Vec<Finding> {
    let is_used = |key: &str, item: &str| {
        files.iter().any(|file| match key {
            "drivers.only" => driver_name(file).is_some_and(|name| name.eq_ignore_ascii_case(item)),
            _ => file.devices.iter().flat_map(|device| &device.patterns).any(|it| it == item),
        })
    };
    let chooses = |key: &&str| key.starts_with("devices.") || *key == "drivers.only";
    let keys = config.entries().map(|(key, _)| key).filter(chooses);
    let items = keys.flat_map(|key| config.list(key).into_iter().map(move |item| (key, item)));
    let remedy = "correct it, unless it is for another machine; `clutch devices` lists the names";
    let unused = items.filter(|&(key, item)| !is_used(key, item));
    unused.map(|(key, item)| warning(key, format!("{item:?} matches nothing"), remedy)).collect()
}

fn driver_name(file: &File) -> Option<&str> {
    Path::new(&file.path).file_stem()?.to_str()?.strip_prefix("libclutch_")
}

fn of_directory(Directory { path, skipped }: Directory) -> Finding {
    let remedy = "let only its owner write to it (chmod go-w), or take it out of drivers.path";
    match skipped {
        None => Status::Note.of(path, "searched"),
        Some(reason) if !Path::new(&path).exists() => Status::Note.of(path, reason),
        Some(reason) => error(path, format!("skipped: {reason}"), remedy),
    }
}

fn of_file(file: File) -> Vec<Finding> {
    let reason = file.reason.unwrap_or_default();
    let remedy = "see the driver's settings in `clutch config`";
    let warnings: Vec<_> = file.warnings.iter().map(|it| warning(&file.path, it, remedy)).collect();
    let finding = match (file.status.as_str(), file.devices.len()) {
        ("loaded", 0) => Status::Note.of(file.path, "loaded, and has no device here"),
        ("loaded", 1) => Status::Ok.of(file.path, "loaded, with 1 device"),
        ("loaded", count) => Status::Ok.of(file.path, format!("loaded, with {count} devices")),
        ("disabled", _) => Status::Note.of(file.path, format!("disabled: {reason}")),
        _ => Finding { remedy: file.remedy, ..error(file.path, format!("skipped: {reason}"), "") },
    };
    let hidden = file.devices.into_iter().filter(|device| !device.shown);
    let hidden = hidden.map(|device| {
        Status::Note.of(device.name, format!("hidden: {}", device.reason.unwrap_or_default()))
    });
    [finding].into_iter().chain(warnings).chain(hidden).collect()
}

/// Tries each driver alone. That covers our own, which the platform loads without a trial.
fn culprits(library: &Path, config: &Config) -> Result<Vec<Finding>> {
    // No driver can be called "/", so this lists every file and loads none.
    let listing = Probe::start(library, &[("CLUTCH_DRIVERS_ONLY", "/")])?.platform()?;
    let mut trials = Vec::new();
    for file in Report::of(&listing)?.files {
        if driver_name(&file).is_some_and(|name| config.driver_enabled(name)) {
            let mut trial = Command::new(library.with_file_name("clutch-trial"));
            trial.args([&file.path, &config.driver_timeout().to_string()]).stderr(Stdio::piped());
            trials.push((trial.spawn()?, file));
        }
    }
    let blame = |(trial, file): (std::process::Child, File)| {
        let verdict = String::from_utf8(trial.wait_with_output().ok()?.stderr).ok()?;
        let fault = verdict.lines().last()?.strip_prefix("failed: ")?;
        let remedy = format!("set {}.enabled = false", driver_name(&file)?);
        Some(error(file.path, fault, &remedy))
    };
    Ok(trials.into_iter().filter_map(blame).collect())
}
