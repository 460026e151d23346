//! Names loaded code in `/tmp/perf-PID.map`, where profilers look for it.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use super::Loaded;

impl Loaded {
    /// Lists the object's functions, each under the name that `label` makes of its symbol.
    pub fn add_to_perf_map(&self, label: impl Fn(&str) -> String) -> io::Result<()> {
        let mut file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(format!("/tmp/perf-{}.map", std::process::id()))?;
        // Anyone can create files in /tmp.
        // SAFETY: `geteuid` has no preconditions.
        if file.metadata()?.uid() != unsafe { libc::geteuid() } {
            return Err(io::Error::other("the file belongs to another user"));
        }
        // perf passes over names of fewer than three characters.
        let line = |function: &super::Function| {
            let name = label(&function.name).replace('\n', " ");
            format!("{:x} {:x} {name:<3}\n", function.address, function.size)
        };
        let lines: BTreeSet<_> = self.functions.iter().map(line).collect();
        file.write_all(String::from_iter(lines).as_bytes())
    }
}
