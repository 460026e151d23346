//! Sums the traces of a run's processes into a table.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::table::{self, row};

/// Categories of events in the order of the table, and the most rows that each gets.
const CATEGORIES: [(&str, usize); 4] =
    [("kernel", 25), ("transfer", 10), ("build", 10), ("api", 10)];

#[derive(Deserialize)]
struct Event {
    cat: String,
    name: String,
    /// Microseconds.
    dur: f64,
    #[serde(default)]
    args: Details,
}

#[derive(Default, Deserialize)]
struct Details {
    device: Option<String>,
    bytes: Option<u64>,
}

#[derive(Default)]
struct Total {
    count: u64,
    microseconds: f64,
    bytes: u64,
}

/// By category, name and device.
#[derive(Default)]
struct Profile(BTreeMap<(String, String, String), Total>);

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
        for line in trace.split(b'\n') {
            if let Some(Ok(event)) =
                serde_json::Deserializer::from_slice(&line?).into_iter::<Event>().next()
            {
                let total = self
                    .0
                    .entry((event.cat, event.name, event.args.device.unwrap_or_default()))
                    .or_default();
                total.count += 1;
                total.microseconds += event.dur;
                total.bytes += event.args.bytes.unwrap_or(0);
            }
        }
        Ok(())
    }

    fn table(&self) -> String {
        if self.0.is_empty() {
            return "clutch: no profile: the program made no OpenCL call, or died early\n"
                .to_owned();
        }
        let mut rows = vec![row!["kind", "name", "device", "count", "total ms", "mean us", "data"]];
        for (category, most) in CATEGORIES {
            let mut totals: Vec<_> =
                self.0.iter().filter(|((kind, ..), _)| kind == category).collect();
            totals.sort_by(|(_, a), (_, b)| b.microseconds.total_cmp(&a.microseconds));
            for ((_, name, device), total) in totals.iter().take(most) {
                let milliseconds = format!("{:.3}", total.microseconds / 1e3);
                let mean = format!("{:.1}", total.microseconds / total.count as f64);
                let data = if total.bytes > 0 { table::size(total.bytes) } else { String::new() };
                // A name is the program's to choose, and must not drive the terminal.
                rows.push(row![
                    category,
                    name.escape_debug(),
                    device,
                    total.count,
                    milliseconds,
                    mean,
                    data
                ]);
            }
            if let Some(rest @ [_, ..]) = totals.get(most..) {
                let (count, microseconds) = rest
                    .iter()
                    .fold((0, 0.0), |sum, (_, t)| (sum.0 + t.count, sum.1 + t.microseconds));
                rows.push(row![
                    category,
                    format!("({} others)", rest.len()),
                    "",
                    count,
                    format!("{:.3}", microseconds / 1e3)
                ]);
            }
        }
        format!("\n{}", table::table(&rows, 3))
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
{"cat":"kernel","name":"f\u001b","dur":2000,"args":{"device":"cpu"}},
{"cat":"kernel","na"#;
        let mut profile = Profile::default();
        profile.add(trace.as_bytes()).unwrap();
        let expected = r"
kind      name     device  count  total ms  mean us     data
kernel    f\u{1b}  cpu         2     3.000   1500.0
transfer  read                 1     0.010     10.0  2.0 KiB
";
        assert_eq!(profile.table(), expected);
    }
}
