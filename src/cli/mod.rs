//! The command line.

mod cluster;
mod decide;
mod dispute;
mod eval;
mod fix;
mod helpers;
mod history;
mod hook;
mod init;
mod input;
mod investigate;
mod options;
mod output;
mod policy;
mod proof;
mod review;
mod rules;
mod serve;
mod setup;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::forge::gitea::Gitea;
use crate::forge::gitlab::GitLab;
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
    /// Review a local change, with no cluster
    Review(review::Args),
    /// Review and repair until the change passes
    Fix(fix::Args),
    /// Go from a log's stack trace to a failing test and a patch
    Investigate(investigate::Args),
    #[command(flatten)]
    Helpers(helpers::Command),
    /// Have a cluster review a pushed change, and wait for the verdict
    Submit(cluster::submit::Args),
    /// Show what a run's reviewers printed
    Logs(cluster::logs::Args),
    /// Fetch a run's full logs and artifacts
    Artifacts(cluster::artifacts::Args),
    /// Repeat what a run did not finish
    Retry(cluster::retry::Args),
    /// Say whether a commit, or the pull request that it merged, has passed
    Verify(cluster::verify::Args),
    /// Gate a GitHub repository
    #[command(subcommand)]
    Github(setup::github::Command),
    /// Gate a Gitea repository
    #[command(subcommand)]
    Gitea(setup::with_token::Command),
    /// Gate a GitLab project
    #[command(subcommand)]
    Gitlab(setup::with_token::Command),
    /// Say where a change stands, and what to do next
    Status(history::StatusArgs),
    /// Tell what was reviewed, found and decided, or show one finding in full
    Explain(history::ExplainArgs),
    /// Set a finding aside, or excuse a reviewer that cannot finish
    Waive(decide::WaiveArgs),
    /// Give a model's reviewer evidence against its finding, and have it judge again
    Dispute(dispute::Args),
    /// Print the test that proves a finding, as a patch
    Proof(proof::Args),
    /// Measure a model's precision, recall and cost on known bugs
    Eval(eval::Args),
    /// Approve this head, where a person must
    Approve(decide::ApproveArgs),
    /// Show how each rule's findings ended
    Stats(history::StatsArgs),
    /// Show a namespace's reviews, or this repository's, in the browser
    Ui(cluster::ui::Args),
    /// Check an installation, and say how to mend it
    Doctor(cluster::ClusterArgs),
    /// Write a policy for this project
    Init(init::Args),
    /// Check a policy file
    Validate {
        /// The file [default: this repository's .reviewrun.yaml]
        file: Option<std::path::PathBuf>,
    },
    /// Print the policy's JSON Schema, for editors
    Schema,
    /// Review before each push
    #[command(subcommand)]
    Hook(hook::Command),
    /// List the built-in rules, or explain one
    Rules(rules::Args),
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Shim(crate::workspace::shim::Args),
    #[command(hide = true)]
    Supervise(crate::repair::supervisor::Args),
    #[command(flatten)]
    Serve(serve::Command),
}

pub fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        output::remark(&format!("error: {error:#}"));
        ExitCode::from(EXIT_BAD_INPUT)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    if matches!(command, Command::Review(_) | Command::Fix(_) | Command::Hook(_) | Command::Status(_)) {
        fix::retire_old_checkpoints();
    }
    match command {
        Command::Review(args) => review::main(args),
        Command::Fix(args) => fix::main(args),
        Command::Investigate(args) => investigate::main(args),
        Command::Helpers(command) => helpers::run(command),
        Command::Submit(args) => cluster::submit::run(args),
        Command::Logs(args) => cluster::logs::run(&args),
        Command::Artifacts(args) => cluster::artifacts::run(&args),
        Command::Retry(args) => cluster::retry::run(&args),
        Command::Verify(args) => cluster::verify::run(args),
        Command::Doctor(args) => cluster::doctor::run(args),
        Command::Ui(args) => cluster::ui::run(&args),
        Command::Serve(command) => serve::run(command),
        Command::Github(command) => setup::github::run(command),
        Command::Gitea(command) => setup::with_token::run::<Gitea>(command),
        Command::Gitlab(command) => setup::with_token::run::<GitLab>(command),
        Command::Status(args) => history::status(args),
        Command::Explain(args) => history::explain(args),
        Command::Waive(args) => decide::waive(args),
        Command::Dispute(args) => dispute::dispute(args),
        Command::Proof(args) => proof::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Approve(args) => decide::approve(args),
        Command::Stats(args) => history::stats(args),
        Command::Init(args) => init::main(args),
        Command::Validate { file } => policy::validate(file),
        Command::Schema => policy::schema(),
        Command::Hook(command) => hook::main(command),
        Command::Shim(args) => Ok(crate::workspace::shim::main(&args)),
        Command::Supervise(args) => crate::repair::supervisor::main(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "reviewrun", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
