//! `clutch doctor`.

mod devices;
mod drivers;
mod programs;
mod setup;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clutch_config::{Config, Sources};
use serde::Serialize;
use serde_json::json;

use crate::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program or a Python interpreter that is to find Clutch [default: the system's, and python3]
    program: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Neither good nor bad.
    Note,
    /// Programs run, but not as they could.
    Warning,
    Error,
}

#[derive(Serialize)]
struct Finding {
    status: Status,
    subject: String,
    detail: String,
    remedy: Option<String>,
}

impl Status {
    fn of(self, subject: impl ToString, detail: impl ToString) -> Finding {
        let (subject, detail) = (subject.to_string(), detail.to_string());
        Finding { status: self, subject, detail, remedy: None }
    }
}

fn warning(subject: impl ToString, detail: impl ToString, remedy: &str) -> Finding {
    Finding { remedy: Some(remedy.to_owned()), ..Status::Warning.of(subject, detail) }
}

fn error(subject: impl ToString, detail: impl ToString, remedy: &str) -> Finding {
    Finding { status: Status::Error, ..warning(subject, detail, remedy) }
}

#[derive(Serialize)]
struct Section {
    name: &'static str,
    findings: Vec<Finding>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let sections = examine(arguments.program.as_deref())?;
    let findings = sections.iter().flat_map(|section| &section.findings);
    let count = |status| findings.clone().filter(|finding| finding.status == status).count();
    let (errors, warnings) = (count(Status::Error), count(Status::Warning));
    if arguments.json {
        table::print_json(&json!({"errors": errors, "warnings": warnings, "sections": sections}))?;
    } else {
        sections.iter().for_each(print);
        println!("Errors: {errors}. Warnings: {warnings}.");
    }
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(program: Option<&Path>) -> Result<Vec<Section>> {
    let sources = Sources::of_process();
    let config = Config::from_sources(&sources);
    let section = |name, findings| Section { name, findings };
    let mut sections = vec![
        section("configuration", setup::configuration(&sources, &config)),
        section("cache", vec![setup::cache(&config)]),
    ];
    let library = match crate::layout::library() {
        Ok(library) => library,
        Err(why) => {
            let missing = error("Clutch", why, "run `make`, or install Clutch again");
            sections.push(section("installation", vec![missing]));
            return Ok(sections);
        }
    };
    let (findings, usable) = setup::installation(&library, &config);
    sections.push(section("installation", findings));
    if usable {
        let (findings, found) = drivers::examine(&library, &config)?;
        sections.push(section("drivers", findings));
        if let Some(found) = found {
            sections.push(section("devices", devices::examine(&library, &found)));
            sections.push(section("programs", programs::examine(program)));
        }
    }
    Ok(sections)
}

fn print(section: &Section) {
    println!("{}", section.name);
    for Finding { status, subject, detail, remedy } in &section.findings {
        let label = match status {
            Status::Ok => "ok",
            Status::Note => "-",
            Status::Warning => "WARNING",
            Status::Error => "ERROR",
        };
        println!("  {label:<8} {subject}: {}", detail.replace('\n', "\n           "));
        if let Some(remedy) = remedy {
            println!("           To mend it: {remedy}");
        }
    }
    println!();
}
