//! `clutch check-driver`: tests a driver against the ABI's contract.
//!
//! Each check runs in a process of its own, so that a crash or a hang costs only that check.

mod devices;
mod host;
mod kernels;
mod launch;
mod memory;
mod programs;
mod rig;
mod streams;

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wait_timeout::ChildExt;

use rig::{NotOffered, Rig};

#[derive(clap::Args)]
pub struct Arguments {
    /// The driver's library
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Seconds after which a check counts as hung
    #[arg(long, default_value_t = 60, value_name = "SECONDS")]
    timeout: u64,
    /// Run one check in this process, as for a debugger
    #[arg(long, value_name = "CHECK", value_parser = clap::builder::PossibleValuesParser::new(names()))]
    in_process: Option<String>,
    /// Where a child process leaves its verdict
    #[arg(long, hide = true)]
    verdict: Option<PathBuf>,
}

/// Loading, starting and listing, which the other checks depend on.
const LOADING: &str = "loading";

type Check = fn(&Rig) -> Result<()>;

/// Each is run on every device.
const CHECKS: &[(&str, Check)] = &[
    ("queries", devices::queries),
    ("abilities", devices::abilities),
    ("allocation", memory::allocation),
    ("copies", memory::copies),
    ("fills", memory::fills),
    ("progress", streams::progress),
    ("failures", streams::failures),
    ("waits", streams::waits),
    ("re-entry", streams::reentry),
    ("threads", streams::threads),
    ("built-in-kernels", programs::built_in),
    ("source", programs::source),
    ("kernel-info", kernels::description),
    ("work-items", kernels::work_items),
    ("arguments", kernels::arguments),
    ("local-memory", kernels::local_memory),
    ("launch-order", kernels::launch_order),
    ("printf", kernels::printf),
    ("features", kernels::features),
    ("spir-v", programs::spirv),
    ("linking", programs::linking),
    ("binaries", programs::binaries),
];

fn names() -> impl Iterator<Item = &'static str> {
    std::iter::once(LOADING).chain(CHECKS.iter().map(|(name, _)| *name))
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Skipped,
    Failed,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    check: String,
    status: Status,
    detail: String,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut verdicts = Vec::new();
    for name in names().filter(|name| arguments.in_process.as_ref().is_none_or(|only| only == name))
    {
        let outcome = match arguments.in_process {
            Some(_) => check(&arguments.path, name),
            None => check_in_child(&arguments, name),
        };
        let (status, detail) =
            outcome.unwrap_or_else(|error| (Status::Failed, format!("{error:#}")));
        let verdict = Verdict { check: name.to_owned(), status, detail };
        if let Some(file) = &arguments.verdict {
            std::fs::write(file, serde_json::to_vec(&verdict)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        if !arguments.json {
            let word = match status {
                Status::Passed => "ok",
                Status::Skipped => "skipped",
                Status::Failed => "FAILED",
            };
            println!("{}", format!("{word:8} {name:17} {}", verdict.detail).trim_end());
        }
        verdicts.push(verdict);
        if name == LOADING && status == Status::Failed {
            break;
        }
    }
    if arguments.json {
        let path = arguments.path.to_string_lossy();
        crate::table::print_json(&json!({"path": path, "checks": verdicts}))?;
    } else {
        let count = |status| verdicts.iter().filter(|verdict| verdict.status == status).count();
        let [passed, skipped, failed] =
            [Status::Passed, Status::Skipped, Status::Failed].map(count);
        println!("\nPassed: {passed}. Skipped: {skipped}. Failed: {failed}.");
    }
    Ok(ExitCode::from(u8::from(verdicts.iter().any(|verdict| verdict.status == Status::Failed))))
}

fn check(path: &Path, name: &str) -> Result<(Status, String)> {
    let (driver, devices) = devices::load(path)?;
    let Some((_, check)) = CHECKS.iter().find(|(known, _)| *known == name) else {
        let names: Vec<_> = devices.iter().map(devices::name).collect();
        let mut detail = format!("driver {}, with the devices {names:?}", driver.name());
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        if !file.starts_with("libclutch_") || !file.ends_with(".so") {
            detail += "; Clutch finds it only under a name like libclutch_NAME.so";
        }
        return Ok((Status::Passed, detail));
    };
    let mut verdict = (Status::Skipped, "the driver has no device here".to_owned());
    for device in &devices {
        let rig = Rig::open(device).context("cannot open a context and a stream")?;
        match check(&rig).and_then(|()| host::no_breach()) {
            Ok(()) => verdict = (Status::Passed, String::new()),
            Err(error) if !error.is::<NotOffered>() => {
                // Commands may still be running, so nothing that they use is released.
                std::mem::forget(rig);
                return Err(error.context(devices::name(device)));
            }
            Err(why) if verdict.0 == Status::Skipped => verdict.1 = why.to_string(),
            Err(_) => {}
        }
    }
    host::no_breach().map(|()| verdict)
}

fn check_in_child(arguments: &Arguments, name: &str) -> Result<(Status, String)> {
    let (verdict, mut output) = (tempfile::NamedTempFile::new()?, tempfile::tempfile()?);
    let mut child = Command::new(std::env::current_exe()?)
        .args(["check-driver", "--in-process", name, "--verdict"])
        .args([verdict.path(), "--".as_ref(), &arguments.path])
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()?;
    let seconds = arguments.timeout;
    let Some(status) = child.wait_timeout(Duration::from_secs(seconds))? else {
        child.kill().and_then(|()| child.wait())?;
        bail!("it hung for {seconds} s: a call did not return, or a command was never reported");
    };
    let mut printed = Vec::new();
    output.rewind().and_then(|()| output.take(400).read_to_end(&mut printed))?;
    let printed = String::from_utf8_lossy(&printed);
    let verdict = serde_json::from_reader::<_, Verdict>(verdict).ok().filter(|_| status.success());
    let verdict = verdict.with_context(|| {
        let last_words =
            if printed.is_empty() { String::new() } else { format!(" after printing {printed:?}") };
        format!("it ended the process ({status}){last_words}; to debug it, add --in-process {name}")
    })?;
    ensure!(
        printed.is_empty() || verdict.status == Status::Failed,
        "it printed {printed:?}; a driver speaks only through the host's log"
    );
    Ok((verdict.status, verdict.detail))
}
