//! The doctor's checks that need no OpenCL call: settings, cache, compiler and loader.

use std::fs;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clutch_compiler_client::{EXECUTABLE, cache};
use clutch_config::{Config, Origin, Sources};
use libloading::os::unix::{Library, RTLD_NOW};

use super::{Finding, Status, error, warning};
use crate::loader;

pub fn configuration(sources: &Sources, config: &Config) -> Vec<Finding> {
    let files = sources.files.iter().map(|file| {
        Status::Note.of(file.display(), if file.exists() { "found" } else { "absent" })
    });
    let settings = config.entries().filter(|(_, entry)| entry.origin != Origin::Default);
    let settings = settings
        .map(|(key, entry)| Status::Ok.of(&entry.origin, format!("{key} = {}", entry.value)));
    let remedy = "correct it; `clutch config --keys` lists the settings";
    let problems = config.problems().iter().map(|it| error(&it.origin, &it.message, remedy));
    files.chain(settings).chain(problems).collect()
}

pub fn cache(config: &Config) -> Finding {
    let unusable = |subject: &str, reason| {
        let remedy = "set cache.dir or CLUTCH_CACHE_DIR to a directory that you may write to";
        warning(subject, format!("{reason}, so every run compiles its kernels again"), remedy)
    };
    let Some(dir) = config.path("cache.dir") else {
        return unusable("cache.dir", "it and HOME are not set".to_owned());
    };
    if config.number("cache.size") == Some(0) {
        return Status::Note.of(dir.display(), "turned off by cache.size");
    }
    // The cache is made on first use. Until then, the nearest directory above it must be writable.
    let existing = dir.ancestors().find(|above| above.exists()).unwrap_or(Path::new("."));
    match tempfile::tempfile_in(existing).and_then(|_| cache::usage(dir)) {
        Ok(cache::Usage { entries, bytes }) => {
            Status::Ok.of(dir.display(), format!("{entries} entries, {}", ByteSize(bytes)))
        }
        Err(why) => {
            unusable(&dir.to_string_lossy(), format!("it cannot be written ({})", why.kind()))
        }
    }
}

/// Gives the findings, and whether Clutch and the loader both load, which later checks need.
pub fn installation(library: &Path, config: &Config) -> (Vec<Finding>, bool) {
    let loads = |path: &Path, remedy| {
        // SAFETY: neither a loader nor Clutch does anything before the first OpenCL call.
        match unsafe { Library::open(Some(path), RTLD_NOW) }.map(std::mem::forget) {
            Ok(()) => Status::Ok.of(path.display(), "loads"),
            Err(why) => error(path.display(), why, remedy),
        }
    };
    let remedy = "install an ICD loader, such as Debian's ocl-icd-libopencl1";
    let mut findings =
        vec![loads(library, "install Clutch again"), loads(loader::SYSTEM_LOADER.as_ref(), remedy)];
    let usable = findings.iter().all(|finding| finding.status == Status::Ok);

    let compiler =
        config.path("compiler.path").map_or(library.with_file_name(EXECUTABLE), Path::to_owned);
    findings.push(match fs::metadata(&compiler) {
        Ok(_) => Status::Ok.of(compiler.display(), "found"),
        Err(why) => {
            error(compiler.display(), why, "install Clutch again, or correct compiler.path")
        }
    });
    findings.extend(registration(library));
    findings.push(sycl());
    (findings, usable)
}

fn sycl() -> Finding {
    let (variable, value) = loader::SYCL_SETTING;
    if std::env::var(variable).is_ok_and(|set| set == value) {
        return Status::Ok.of("SYCL", format!("{variable} lets DPC++ programs see Clutch"));
    }
    let note =
        Status::Note.of("SYCL", "DPC++ programs and dpnp hide platforms that are not Intel's");
    Finding {
        remedy: Some(format!("set {variable}={value}, or start them with `clutch run`")),
        ..note
    }
}

fn registration(library: &Path) -> Vec<Finding> {
    const REMEDY: &str = "run `sudo clutch register`, or start programs with `clutch run`";
    let is_this = |other: &Path| fs::canonicalize(other).ok() == fs::canonicalize(library).ok();
    let chosen = std::env::var_os("OCL_ICD_VENDORS")
        .filter(|path| !path.is_empty() && !Path::new(path).is_dir());
    let files = chosen.map_or_else(loader::icd_files, |path| vec![path.into()]);

    let finding = |file: &PathBuf| match (file.display(), loader::library_of(file)) {
        (file, Ok(named)) if is_this(&named) => Status::Ok.of(file, "leads to this Clutch"),
        (file, Ok(named)) if named.file_name() == library.file_name() => {
            let state = if named.exists() { "another Clutch" } else { "a Clutch that is gone" };
            warning(file, format!("leads to {state}, {}", named.display()), REMEDY)
        }
        (file, Ok(named)) => {
            Status::Note.of(file, format!("another platform, {}", named.display()))
        }
        (file, Err(why)) => Status::Note.of(file, format!("{why:#}")),
    };
    let mut findings: Vec<_> = files.iter().map(finding).collect();
    let named = std::env::var_os("OCL_ICD_FILENAMES").unwrap_or_default();
    if std::env::split_paths(&named).any(|path| is_this(&path)) {
        findings.push(Status::Ok.of("OCL_ICD_FILENAMES", "leads newer loaders to this Clutch"));
    }
    if findings.iter().all(|finding| finding.status != Status::Ok) {
        findings.push(warning(
            "ICD loader",
            "programs do not find this Clutch by themselves",
            REMEDY,
        ));
    }
    findings
}
