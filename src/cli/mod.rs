//! The command line.

mod rules;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::review::text::inert;
use crate::review::verdict::EXIT_BAD_INPUT;

/// Reviews a code change in sandboxes and decides whether it may merge.
#[derive(Parser)]
#[command(name = "reviewrun", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str =
    "Exit codes: 0 Pass, 1 MustFix, 2 bad usage or input, 3 Inconclusive or Cancelled, 4 NeedsHuman.";

#[derive(Subcommand)]
enum Command {
    /// List the built-in rules, or explain one
    Rules(rules::Args),
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Shim(crate::workspace::shim::Args),
}

pub fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("error: {}", inert(&format!("{error:#}")));
        ExitCode::from(EXIT_BAD_INPUT)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Shim(args) => Ok(crate::workspace::shim::main(&args)),
        Command::Rules(args) => rules::run(&args),
        Command::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            clap_complete::generate(shell, &mut command, "reviewrun", &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    }
}
