//! `clutch completions`, and the man pages for an install.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::CommandLine;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

pub fn completions(arguments: Completions) -> Result<ExitCode> {
    // The generators would offer hidden subcommands too.
    let all = CommandLine::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("clutch").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    clap_complete::generate(arguments.shell, &mut command, "clutch", &mut std::io::stdout());
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct ManPages {
    directory: PathBuf,
}

pub fn man_pages(ManPages { directory }: ManPages) -> Result<ExitCode> {
    clap_mangen::generate_to(CommandLine::command(), &directory)
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    Ok(ExitCode::SUCCESS)
}
