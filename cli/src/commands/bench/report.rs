//! The figures of a run, as JSON or as a table that grows by a line for each workload.

use std::ffi::OsString;

use serde::Serialize;

#[derive(Serialize)]
pub struct Contender {
    pub name: String,
    pub version: String,
    pub device: String,
    #[serde(skip)]
    pub is_clutch: bool,
    #[serde(skip)]
    pub library: OsString,
    /// Of the device, among the platform's.
    #[serde(skip)]
    pub index: usize,
}

#[derive(Serialize)]
pub struct Outcome {
    /// Absent after an error, and where results were only checked.
    seconds: Option<f64>,
    error: Option<String>,
}

impl From<anyhow::Result<Option<f64>>> for Outcome {
    fn from(result: anyhow::Result<Option<f64>>) -> Self {
        match result {
            Ok(seconds) => Self { seconds, error: None },
            Err(error) => Self { seconds: None, error: Some(format!("{error:#}")) },
        }
    }
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    /// One for each platform.
    results: Vec<Outcome>,
    /// The fastest correct peer's time, divided by Clutch's.
    ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Report {
    /// Clutch is first.
    pub platforms: Vec<Contender>,
    workloads: Vec<Row>,
    geometric_mean: Option<f64>,
}

fn line(name: &str, cells: impl Iterator<Item = String>) -> String {
    let cells: String = cells.map(|cell| format!(" {cell:>13}")).collect();
    format!("{name:<18}{}\n", cells.trim_end())
}

impl Report {
    pub fn new(platforms: Vec<Contender>) -> Self {
        Self { platforms, workloads: Vec::new(), geometric_mean: None }
    }

    pub fn heading(&self) -> String {
        let describe = |p: &Contender| format!("{}: {}, {}\n", p.name, p.device, p.version);
        let names = self.platforms.iter().map(|platform| format!("{} ms", platform.name));
        let ratio = (self.platforms.len() > 1).then(|| "peer/clutch".to_owned());
        let platforms: String = self.platforms.iter().map(describe).collect();
        format!("{platforms}\n{}", line("workload", names.chain(ratio)))
    }

    /// Gives the new line of the table.
    pub fn add(&mut self, name: &'static str, results: Vec<Outcome>) -> String {
        let best_peer = results[1..].iter().filter_map(|peer| peer.seconds).reduce(f64::min);
        let ratio = best_peer.zip(results[0].seconds).map(|(peer, ours)| peer / ours);
        let cells = results.iter().map(|outcome| match outcome {
            Outcome { error: Some(_), .. } => "failed".to_owned(),
            Outcome { seconds: Some(seconds), .. } => format!("{:.3}", seconds * 1e3),
            _ => "correct".to_owned(),
        });
        let line = line(name, cells.chain(ratio.map(|ratio| format!("{ratio:.2}"))));

        self.workloads.push(Row { name, results, ratio });
        let logs: Vec<_> = self.workloads.iter().filter_map(|row| row.ratio).map(f64::ln).collect();
        self.geometric_mean =
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp());
        line
    }

    pub fn summary(&self) -> String {
        let mut text = String::new();
        if let Some(mean) = self.geometric_mean {
            let blanks = self.platforms.iter().map(|_| String::new());
            text += &line("geometric mean", blanks.chain([format!("{mean:.2}")]));
        }
        for row in &self.workloads {
            for (platform, outcome) in self.platforms.iter().zip(&row.results) {
                if let Some(error) = &outcome.error {
                    text += &format!("{} failed on {}: {error}\n", platform.name, row.name);
                }
            }
        }
        text
    }

    pub fn clutch_is_correct(&self) -> bool {
        self.workloads.iter().all(|row| row.results[0].error.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_over_the_fastest_correct_peer() {
        let timed = |seconds| Outcome::from(Ok(Some(seconds)));
        let failed = || Outcome::from(Err(anyhow::anyhow!("wrong")));
        let mut report = Report::new(Vec::new());
        report.add("fast", vec![timed(1.0), timed(9.0), timed(8.0)]);
        report.add("slow", vec![timed(2.0), failed(), timed(1.0)]);
        report.add("alone", vec![timed(2.0), failed(), failed()]);
        assert!((report.geometric_mean.unwrap() - 2.0).abs() < 1e-12);
        assert!(report.clutch_is_correct());
        report.add("broken", vec![failed(), timed(1.0), timed(1.0)]);
        assert!(!report.clutch_is_correct());
    }
}
