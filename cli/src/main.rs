//! The `clutch` command. Each subcommand is a module of [`commands`], with an `Arguments` type and
//! a `run` function.

mod commands;
mod layout;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Inspect, test and use the Clutch OpenCL platform
#[derive(Parser)]
#[command(name = "clutch", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program on Clutch, installed or not
    Run(commands::run::Arguments),
}

fn main() -> ExitCode {
    let result = match CommandLine::parse().command {
        Command::Run(arguments) => commands::run::run(arguments),
    };
    result.unwrap_or_else(|error| {
        eprintln!("clutch: {error:#}");
        ExitCode::FAILURE
    })
}
