//! Names loaded code in `/tmp/perf-PID.map`, where profilers look for it.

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
        let line = |function: &super::Function| {
            format!(
                "{:x} {:x} {}\n",
                function.address,
                function.size,
                label(&function.name).replace('\n', " ")
            )
        };
        file.write_all(self.functions.iter().map(line).collect::<String>().as_bytes())
    }
}
