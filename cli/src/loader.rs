//! What ICD loaders read: the `.icd` files, and the variables that replace them.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
pub const OWN_FILE: &str = "clutch.icd";
pub const SYSTEM_LOADER: &str = "libOpenCL.so.1";

/// Makes `library` the only platform that `command` sees.
pub fn select(command: &mut Command, library: impl AsRef<OsStr>) {
    // ocl-icd takes a library in the first variable. Khronos's loader finds no directory there, and
    // takes the library from the second.
    command.env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
}

/// As [`select`], for a program with any loader. Some read both of those variables and would list
/// the platform twice, whereas all read a directory. It is kept in `cache`, as it must outlast us.
pub fn select_once(command: &mut Command, library: &Path, cache: &Path) -> io::Result<()> {
    let name = blake3::hash(library.as_os_str().as_bytes()).to_hex();
    let vendors = std::path::absolute(cache)?.join("vendors").join(&name[..16]);
    if library_of(&vendors.join(OWN_FILE)).ok().as_deref() != Some(library) {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&vendors)?;
        register(&vendors, library)?;
    }
    command.env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    Ok(())
}

/// Writes Clutch's `.icd` file, which no program ever sees in part.
pub fn register(vendors: &Path, library: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(vendors)?;
    file.write_all(&[library.as_os_str().as_bytes(), b"\n"].concat())?;
    // Every user's programs must read it, whatever the administrator's umask.
    file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
    file.persist(vendors.join(OWN_FILE))?;
    Ok(())
}

/// The `.icd` files that this environment's loader reads.
pub fn icd_files() -> Vec<PathBuf> {
    let chosen = std::env::var_os("OCL_ICD_VENDORS").filter(|path| Path::new(path).is_dir());
    let entries =
        fs::read_dir(chosen.unwrap_or(SYSTEM_VENDORS.into())).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| is_icd_file(path)).collect();
    files.sort();
    files
}

fn is_icd_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

/// The library that an `.icd` file names. Any other path is a library already.
pub fn library_of(path: &Path) -> Result<PathBuf> {
    if !is_icd_file(path) {
        return Ok(path.to_owned());
    }
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().into())
}

/// Without it DPC++'s runtime takes only the OpenCL platforms of Intel.
pub const SYCL_SETTING: (&str, &str) = ("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
