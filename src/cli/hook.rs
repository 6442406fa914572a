//! `reviewrun hook`: a review before each push.

use std::path::Path;
use std::process::ExitCode;
use std::{env, io};

use anyhow::Context;

use super::options::SandboxArgs;
use super::output::{print, print_line};
use super::review::review;
use crate::local::{Options, hook};
use crate::render::Format;
use crate::review::verdict::Verdict;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install git's pre-push hook; an existing one is kept and runs first
    Install,
    /// Review the commits that git lists on standard input; the hook runs this
    PrePush {
        /// The remote's name and address, as git gives them
        #[arg(num_args = 0..=2)]
        remote: Vec<String>,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
}

pub fn main(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Install => {
            let (hook, earlier) = hook::install(Path::new("."))?;
            print_line(&format!("Installed {}. `git push --no-verify` skips it.", hook.display()))?;
            earlier.iter().try_for_each(|earlier| print_line(&format!("{} runs first.", earlier.display())))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::PrePush { sandbox, .. } => pre_push(&Options { sandbox: sandbox.mode(), ..Options::default() }),
    }
}

fn pre_push(options: &Options) -> anyhow::Result<ExitCode> {
    let (mut worst, mut reviewed) = (Verdict::Pass, Vec::new());
    for push in pushes()? {
        let subject = push.subject(Path::new("."));
        let Some(subject) = subject.with_context(|| format!("cannot review {}", push.local_ref))? else { continue };
        // A branch and the tags on its head are one change.
        let change = (subject.source.branch(), subject.source.manifest().commits.clone());
        if reviewed.contains(&change) {
            continue;
        }
        reviewed.push(change);
        let report = review(&subject, options)?;
        worst = worst.max(report.conclusion.verdict);
        print(&Format::Text.render(&[report]))?;
    }
    match worst {
        Verdict::Pass => {}
        Verdict::NeedsHuman => print_line("The push goes ahead; a person must approve the change before it merges.")?,
        Verdict::MustFix | Verdict::Inconclusive | Verdict::Cancelled => {
            print_line("The push is stopped. `git push --no-verify` skips this review.")?;
            return Ok(worst.exit_code().into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The pre-commit tool reads git's input itself, and hands on one push in variables.
fn pushes() -> anyhow::Result<Vec<hook::Push>> {
    if let Ok(local_ref) = env::var("PRE_COMMIT_LOCAL_BRANCH") {
        let commit = env::var("PRE_COMMIT_TO_REF").unwrap_or_else(|_| local_ref.clone());
        return Ok(vec![hook::Push { local_ref, commit, replaces: env::var("PRE_COMMIT_FROM_REF").ok() }]);
    }
    io::read_to_string(io::stdin())?.lines().filter_map(|line| hook::Push::parse(line).transpose()).collect()
}
