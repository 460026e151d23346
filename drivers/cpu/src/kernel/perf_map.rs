//! Names loaded code in `/tmp/perf-PID.map`, where profilers look for it.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// Lists functions, each with its name and addresses.
pub fn add_to_perf_map<'a>(
    functions: impl Iterator<Item = (&'a str, &'a Range<usize>)>,
) -> io::Result<()> {
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(format!("/tmp/perf-{}.map", std::process::id()))?;
    // Anyone can create files in /tmp.
    if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("the file belongs to another user"));
    }
    // perf passes over names of fewer than three characters.
    let lines: BTreeSet<_> = functions
        .map(|(name, at)| format!("{:x} {:x} {:<3}\n", at.start, at.len(), name.replace('\n', " ")))
        .collect();
    file.write_all(String::from_iter(lines).as_bytes())
}
