//! `clutch cache`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clutch_compiler_client::cache;
use clutch_config::Config;
use serde_json::json;

use crate::table::{self, row};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the cache's place and size
    Show,
    /// Remove every entry; running programs are not disturbed
    Clear,
}

/// Has every third-party driver tried again.
pub fn forget_verdicts(config: &Config) -> std::io::Result<()> {
    config.verdict_dir().filter(|dir| dir.exists()).map_or(Ok(()), std::fs::remove_dir_all)
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::load();
    for problem in config.problems() {
        eprintln!("clutch: {problem}");
    }
    let dir =
        config.path("cache.dir").context("there is no cache: set CLUTCH_CACHE_DIR or HOME")?;
    let limit = config.number("cache.size").unwrap_or(cache::DEFAULT_SIZE);
    let (usage, verb) = match arguments.action {
        Action::Show => (cache::usage(dir), "read"),
        Action::Clear => (forget_verdicts(&config).and_then(|()| cache::clear(dir)), "clear"),
    };
    let dir = dir.display().to_string();
    let cache::Usage { entries, bytes } = usage.with_context(|| format!("cannot {verb} {dir}"))?;
    let report = json!({"directory": dir, "entries": entries, "bytes": bytes, "limit": limit});
    let size = format!("{} of {}", ByteSize(bytes), ByteSize(limit));
    let rows = [row!["directory", dir], row!["entries", entries], row!["size", size]];
    match arguments.action {
        _ if arguments.json => table::print_json(&report)?,
        Action::Show => print!("{}", table::table(&rows, 2)),
        Action::Clear => println!("Removed {entries} entries ({}) from {dir}", ByteSize(bytes)),
    }
    Ok(ExitCode::SUCCESS)
}
