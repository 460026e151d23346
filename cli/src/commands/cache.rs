//! `clutch cache`.

use std::process::ExitCode;

use anyhow::{Context, Result};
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
        Action::Clear => (cache::clear(dir), "clear"),
    };
    let dir = dir.display().to_string();
    let cache::Usage { entries, bytes } = usage.with_context(|| format!("cannot {verb} {dir}"))?;
    match arguments.action {
        _ if arguments.json => {
            table::print_json(
                &json!({"directory": dir, "entries": entries, "bytes": bytes, "limit": limit}),
            )?;
        }
        Action::Show => {
            let size = format!("{} of {}", table::size(bytes), table::size(limit));
            print!(
                "{}",
                table::table(
                    &[row!["directory", dir], row!["entries", entries], row!["size", size]],
                    2
                )
            );
        }
        Action::Clear => println!("Removed {entries} entries ({}) from {dir}", table::size(bytes)),
    }
    Ok(ExitCode::SUCCESS)
}
