//! Sums what checked mode found in all processes of a run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use clutch_protocol::launch::Site;
use serde::{Deserialize, Serialize};

use crate::table::{self, row};

/// Scripts read these fields: only add.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    kind: String,
    kernel: String,
    #[serde(flatten)]
    site: Site,
    other: Option<Site>,
    message: String,
    count: u64,
}

/// The first of each kind at each place, with the count of them all. The file need not exist.
pub fn read(file: &Path) -> Result<Vec<Finding>> {
    let text = if file.exists() { std::fs::read(file)? } else { Vec::new() };
    let mut folded = BTreeMap::<_, Finding>::new();
    for finding in serde_json::Deserializer::from_slice(&text).into_iter::<Finding>().flatten() {
        let Finding { site, kernel, kind, other, count, .. } = &finding;
        let key = (
            site.file.clone(),
            site.line,
            kernel.clone(),
            kind.clone(),
            other.as_ref().map(|it| it.line),
        );
        let count = *count;
        folded.entry(key).and_modify(|first| first.count += count).or_insert(finding);
    }
    Ok(folded.into_values().collect())
}

pub fn summary(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "clutch: the checks found nothing\n".to_owned();
    }
    let rows = findings.iter().map(|it| {
        let other = it.other.as_ref().map(Site::to_string).unwrap_or_default();
        row![it.kind, it.kernel.escape_debug(), it.site, other, it.count]
    });
    let rows: Vec<_> =
        [row!["kind", "kernel", "at", "with", "count"]].into_iter().chain(rows).collect();
    format!("\n{}clutch: findings of the checks: {}\n", table::table(&rows, 4), findings.len())
}
