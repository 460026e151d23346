//! `clutch run`.

mod findings;
mod profile;

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{layout, loader};

#[derive(clap::Args)]
pub struct Arguments {
    /// Compile kernels with checks for bad accesses, races, uninitialised values and divergent barriers
    #[arg(long)]
    check: bool,
    /// Make only these checks, and those of bounds and barriers
    #[arg(long, requires = "check", value_name = "CHECK,...", value_delimiter = ',', value_parser = clap::builder::PossibleValuesParser::new(clutch_config::CHECKS))]
    checks: Vec<String>,
    /// Let a launch succeed although the checks found something, so that the program goes on
    #[arg(long, requires = "check")]
    keep_going: bool,
    /// Write what the checks found as JSON
    #[arg(long, requires = "check", value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit with 1 if the checks found anything, even if the program succeeded
    #[arg(long, requires = "check")]
    fail_on_findings: bool,
    /// When the program ends, print where the time went
    #[arg(long)]
    profile: bool,
    /// Write a timeline that Perfetto opens; %p stands for the process id
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    trace: Option<PathBuf>,
    /// Show only the devices whose driver, type or name matches
    #[arg(long, value_name = "PATTERN")]
    device: Vec<String>,
    /// Let every device call itself a GPU, for programs that take nothing else
    #[arg(long)]
    as_gpu: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (program, rest) = arguments.command.split_first().context("no program given")?;
    let cannot_run = || format!("cannot run {}", program.display());
    let mut command = Command::new(program);
    let (library, config) = (layout::library()?, clutch_config::Config::load());
    command.args(rest);
    let cache = config.path("cache.dir");
    if cache.is_none_or(|cache| loader::select_once(&mut command, &library, cache).is_err()) {
        loader::select(&mut command, library);
    }
    let (variable, value) = loader::SYCL_SETTING;
    if std::env::var_os(variable).is_none() {
        command.env(variable, value);
    }
    if !arguments.device.is_empty() {
        command.env("CLUTCH_DEVICES_ONLY", arguments.device.join(":"));
    }
    if arguments.as_gpu {
        command.env("CLUTCH_DEVICES_AS_GPU", "*");
    }
    if arguments.keep_going {
        command.env("CLUTCH_KEEP_GOING", "1");
    }
    if !arguments.checks.is_empty() {
        command.env("CLUTCH_CHECKS", arguments.checks.join(":"));
    }
    if let Some(file) = arguments.trace {
        command.env("CLUTCH_TRACE", std::path::absolute(file)?);
    }
    if !arguments.profile && !arguments.check {
        return Err(command.exec()).with_context(cannot_run);
    }

    let (traces, checked) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let record = checked.path().join("findings");
    if arguments.profile {
        command.env("CLUTCH_TRACE", traces.path().join("%p.json"));
    }
    if arguments.check {
        command.env("CLUTCH_CHECK", "1").env("CLUTCH_FINDINGS", &record);
    }
    // Whoever kills this process means the program.
    // SAFETY: the hook makes one system call.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        })
    };
    let mut child = command.spawn().with_context(cannot_run)?;
    // Ctrl-C should end only the program, so that its summary is still printed.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let status = child.wait()?;
    if arguments.profile {
        eprint!("{}", profile::of_directory(traces.path())?);
    }
    let found = findings::read(&record)?;
    if arguments.check {
        eprint!("{}", findings::summary(&found));
    }
    if let Some(file) = arguments.report {
        let report = serde_json::to_string_pretty(&serde_json::json!({"findings": found}))?;
        std::fs::write(&file, report + "\n")
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(ExitCode::from(code.max((arguments.fail_on_findings && !found.is_empty()).into())))
}
