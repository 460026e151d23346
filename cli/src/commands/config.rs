//! `clutch config`.

use std::process::ExitCode;

use anyhow::Result;
use clutch_config::{Config, SETTINGS, variable_name};
use serde_json::json;

use crate::table::{self, row};

#[derive(clap::Args)]
pub struct Arguments {
    /// List every setting that exists, with its variable and its meaning
    #[arg(long, conflicts_with = "json")]
    keys: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    if arguments.keys {
        let rows: Vec<_> =
            SETTINGS.iter().map(|s| row![s.key, variable_name(s.key), s.help]).collect();
        print!("{}", table::table(&rows, 3));
        return Ok(ExitCode::SUCCESS);
    }
    let config = Config::load();
    let problems: Vec<_> = config.problems().iter().map(ToString::to_string).collect();
    if arguments.json {
        let settings: serde_json::Map<_, _> = (config.entries())
            .map(|(key, entry)| {
                (key.into(), json!({"value": entry.value, "origin": entry.origin.to_string()}))
            })
            .collect();
        table::print_json(&json!({"settings": settings, "problems": problems}))?;
    } else {
        let rows: Vec<_> =
            config.entries().map(|(key, entry)| row![key, entry.value, entry.origin]).collect();
        print!("{}", table::table(&rows, 3));
        problems.iter().for_each(|problem| eprintln!("clutch: {problem}"));
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
