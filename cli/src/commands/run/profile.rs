//! Sums the traces of a run's processes into a table.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;
use serde::Deserialize;

use crate::table::{self, row};

/// Categories of events in the order of the table, and the most rows that each gets.
const CATEGORIES: [(&str, usize); 6] =
    [("kernel", 25), ("transfer", 10), ("build", 10), ("compile", 10), ("wait", 10), ("api", 10)];

#[derive(Deserialize)]
struct Event {
    cat: String,
    name: String,
    /// Microseconds.
    dur: f64,
    #[serde(default)]
    ts: f64,
    #[serde(default)]
    args: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    device: String,
    plan: String,
    bytes: u64,
}

#[derive(Default)]
struct Total {
    count: u64,
    microseconds: f64,
    bytes: u64,
}

impl Total {
    fn row(&self, category: &str, name: &str, device: &str, plan: &str) -> Vec<String> {
        let milliseconds = format!("{:.3}", self.microseconds / 1e3);
        let mean = format!("{:.1}", self.microseconds / self.count as f64);
        let data = if self.bytes > 0 { ByteSize(self.bytes).to_string() } else { String::new() };
        // The program chose the name, so control characters in it are escaped.
        row![
            category,
            name.escape_debug(),
            device,
            plan.escape_debug(),
            self.count,
            milliseconds,
            mean,
            data
        ]
    }

    fn add(&mut self, count: u64, microseconds: f64, bytes: u64) {
        self.count += count;
        self.microseconds += microseconds;
        self.bytes += bytes;
    }
}

#[derive(Default)]
struct Profile {
    /// By category, name, device and plan.
    totals: BTreeMap<(String, String, String, String), Total>,
    /// Microseconds in which a thread was in an OpenCL call, and those of them that other rows explain.
    waited: (f64, f64),
}

/// The length of the union of some intervals.
fn covered(mut intervals: Vec<(f64, f64)>) -> f64 {
    intervals.sort_by(|a, b| a.0.total_cmp(&b.0));
    let step = |(sum, reached): (f64, f64), (start, end): (f64, f64)| {
        (sum + (end - start.max(reached)).max(0.0), reached.max(end))
    };
    intervals.into_iter().fold((0.0, f64::MIN), step).0
}

pub fn of_directory(traces: &Path) -> Result<String> {
    let mut profile = Profile::default();
    for entry in fs::read_dir(traces)? {
        profile.add(BufReader::new(File::open(entry?.path())?))?;
    }
    Ok(profile.table())
}

impl Profile {
    /// Reads by the line, since a trace may be huge, or cut short by a crash.
    fn add(&mut self, trace: impl BufRead) -> Result<()> {
        let (mut calls, mut work) = (Vec::new(), Vec::new());
        for line in trace.split(b'\n') {
            let event = serde_json::Deserializer::from_slice(&line?).into_iter().next();
            if let Some(Ok(Event { cat, name, dur, ts, args })) = event {
                (if cat == "api" { &mut calls } else { &mut work }).push((ts, ts + dur));
                self.totals
                    .entry((cat, name, args.device, args.plan))
                    .or_default()
                    .add(1, dur, args.bytes);
            }
        }
        let [either, calls, work] = [[&calls[..], &work].concat(), calls, work].map(covered);
        self.waited = (self.waited.0 + calls, self.waited.1 + calls + work - either);
        Ok(())
    }

    fn table(&self) -> String {
        if self.totals.is_empty() {
            return "clutch: no profile: the program made no OpenCL call, or died early\n"
                .to_owned();
        }
        let mut rows =
            vec![row!["kind", "name", "device", "plan", "count", "total ms", "mean us", "data"]];
        for (category, most) in CATEGORIES {
            let mut totals: Vec<_> =
                self.totals.iter().filter(|((kind, ..), _)| kind == category).collect();
            totals.sort_by(|(_, a), (_, b)| b.microseconds.total_cmp(&a.microseconds));
            let (shown, others) = totals.split_at(most.min(totals.len()));
            rows.extend(
                shown
                    .iter()
                    .map(|((_, name, device, plan), sum)| sum.row(category, name, device, plan)),
            );
            if !others.is_empty() {
                let mut sum = Total::default();
                others.iter().for_each(|(_, it)| sum.add(it.count, it.microseconds, it.bytes));
                rows.push(sum.row(category, &format!("({} others)", others.len()), "", ""));
            }
        }
        let (table, (waited, explained)) = (table::table(&rows, 4), self.waited);
        let (waited, share) = (waited / 1e3, 100.0 * explained / waited.max(f64::MIN_POSITIVE));
        format!(
            "\n{table}\nThe program spent {waited:.3} ms in calls. The rows above `api` account for {share:.0}% of that.\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_that_was_cut_short_is_summed() {
        let trace = r#"[{"ph":"M","name":"process_name"},
{"cat":"kernel","name":"f\u001b","dur":1000,"args":{"device":"cpu"}},
{"cat":"transfer","name":"read","dur":10,"args":{"bytes":2048}},
{"cat":"api","name":"clFinish","ts":1500,"dur":2000},
{"cat":"kernel","name":"f\u001b","dur":2000,"args":{"device":"cpu"}},
{"cat":"kernel","na"#;
        let mut profile = Profile::default();
        profile.add(trace.as_bytes()).unwrap();
        let expected = r"
kind      name      device  plan  count  total ms  mean us     data
kernel    f\u{1b}   cpu               2     3.000   1500.0
transfer  read                        1     0.010     10.0  2.0 KiB
api       clFinish                    1     2.000   2000.0

The program spent 2.000 ms in calls. The rows above `api` account for 25% of that.
";
        assert_eq!(profile.table(), expected);
    }
}
