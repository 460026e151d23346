//! Where the rest of Clutch lies, seen from this program.
//!
//! `libclutch.so`, the drivers and `clutch-compiler` always share one directory. In a build tree
//! this program is there too; installed, it is in `PREFIX/bin` and they are in `PREFIX/lib/clutch`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

const LIBRARY: &str = "libclutch.so";

/// The directory of `libclutch.so`, the drivers and `clutch-compiler`.
pub fn library_dir() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find this program's own path")?;
    let beside = program.parent().context("this program is in no directory")?;
    let installed = beside.with_file_name("lib").join("clutch");
    match [beside, &installed].into_iter().find(|dir| dir.join(LIBRARY).exists()) {
        Some(dir) => Ok(dir.to_owned()),
        None => bail!("{LIBRARY} is in neither {} nor {}", beside.display(), installed.display()),
    }
}

/// The ICD library.
pub fn library() -> Result<PathBuf> {
    Ok(library_dir()?.join(LIBRARY))
}
