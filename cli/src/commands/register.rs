//! `clutch register`.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::layout;
use crate::loader::{self, OWN_FILE, SYSTEM_VENDORS};

#[derive(clap::Args)]
pub struct Arguments {
    /// Take Clutch off the loader's list instead
    #[arg(long)]
    remove: bool,
    /// The directory of .icd files. Programs read another one where OCL_ICD_VENDORS names it
    #[arg(long, value_name = "DIR", default_value = SYSTEM_VENDORS)]
    vendors: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let file = arguments.vendors.join(OWN_FILE);
    let (result, done) = match arguments.remove {
        true => (fs::remove_file(&file), "Removed"),
        false => (write(&arguments.vendors, &layout::library()?), "Wrote"),
    };
    let file = file.display();
    match result {
        Ok(()) => println!("{done} {file}"),
        Err(error) if arguments.remove && error.kind() == ErrorKind::NotFound => {
            println!("There is no {file}")
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!(
                "cannot change {file}: {error}. Use sudo, or `clutch run`, which needs no registration"
            )
        }
        Err(error) => bail!("cannot change {file}: {error}"),
    }
    Ok(ExitCode::SUCCESS)
}

fn write(vendors: &Path, library: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o755).create(vendors)?;
    loader::register(vendors, library)
}
