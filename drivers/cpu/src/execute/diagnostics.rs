//! Collects what a running launch reports: `printf` output, checked mode's findings, and its failure.

use std::io::Write;
use std::path::Path;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use clutch_process::lock;
use clutch_protocol::launch::CompiledKernel;

use crate::check::finding::{Finding, Report};
use crate::error::{Error, Result, out_of_resources};
use crate::program::Toolchain;

/// Output is delivered in pieces of about this size, so there is no limit to it.
const PIECE: usize = 64 << 10;
const MOST_FINDINGS: usize = 16;

pub struct Diagnostics<'a> {
    deliver: &'a (dyn Fn(&[u8]) + Sync),
    failed: AtomicBool,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    output: Vec<u8>,
    failure: Option<Error>,
    /// The first of each kind at each place, by the address of its kernel and its key.
    findings: Vec<(Key, Report)>,
}

type Key = (usize, (&'static str, u64, u64));

impl<'a> Diagnostics<'a> {
    pub fn new(deliver: &'a (dyn Fn(&[u8]) + Sync)) -> Self {
        Self { deliver, failed: AtomicBool::new(false), notes: Mutex::default() }
    }

    pub fn print(&self, text: &[u8], at_once: bool) {
        let output = &mut lock(&self.notes).output;
        output.extend_from_slice(text);
        if at_once || output.len() >= PIECE {
            (self.deliver)(output);
            output.clear();
        }
    }

    /// Ends the launch early. The first failure counts.
    pub fn fail(&self, error: Error) {
        lock(&self.notes).failure.get_or_insert(error);
        self.failed.store(true, Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// Notes a bug that checked code found. The launch goes on, so that it shows its other bugs too.
    pub fn found(&self, kernel: &CompiledKernel, finding: &Finding) {
        let key = (std::ptr::from_ref(kernel).addr(), finding.key());
        let findings = &mut lock(&self.notes).findings;
        if let Some((_, known)) = findings.iter_mut().find(|(known, _)| *known == key) {
            known.count += 1;
        } else if findings.len() < MOST_FINDINGS {
            findings.push((key, finding.report(kernel)));
        }
    }

    /// Ends the launch for a barrier that only some work-items reach. The first report counts.
    pub fn diverged(&self, report: Report) {
        if !self.failed.swap(true, Relaxed) {
            lock(&self.notes).findings.push((Key::default(), report));
        }
    }

    /// Delivers the last output, records the findings, and gives the launch's outcome.
    pub fn close(self, toolchain: &Toolchain) -> Result<()> {
        let (record, may_pass) =
            (toolchain.findings.as_deref(), toolchain.keeps_going && !self.has_failed());
        let Notes { output, failure, findings } =
            self.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !output.is_empty() {
            (self.deliver)(&output);
        }
        if findings.is_empty() {
            return failure.map_or(Ok(()), Err);
        }
        let reports: Vec<_> = findings.into_iter().map(|(_, report)| report).collect();
        let unrecorded = record.and_then(|file| append(file, &reports).err());
        let line = |Report { message, count, .. }| match count {
            1 => message,
            _ => format!("{message} (and {} more like it)", count - 1),
        };
        let lines = reports.into_iter().map(line).chain(failure.map(|error| error.message));
        let lines =
            lines.chain(unrecorded.map(|error| format!("the findings are not recorded: {error}")));
        let text = lines.collect::<Vec<_>>().join("\n");
        if may_pass {
            toolchain.host.log(clutch_driver_api::abi::LOG_WARN, text);
            return Ok(());
        }
        Err(out_of_resources(text))
    }
}

/// In one write, since several processes may share the file.
fn append(file: &Path, reports: &[Report]) -> std::io::Result<()> {
    let lines = reports.iter().map(|report| Ok(serde_json::to_string(report)? + "\n"));
    let lines = lines.collect::<std::io::Result<String>>()?;
    std::fs::File::options().append(true).create(true).open(file)?.write_all(lines.as_bytes())
}
