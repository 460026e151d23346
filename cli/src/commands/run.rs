//! `clutch run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::layout;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (program, rest) = arguments.command.split_first().context("no program given")?;
    let error = Command::new(program).args(rest).env("OCL_ICD_VENDORS", layout::library()?).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}
