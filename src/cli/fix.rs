//! `reviewrun fix`: review and repair until the change passes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::options::{ChangeArgs, ModelArgs, NO_MODEL, RoleArgs, RoundArgs};
use super::output::{print, print_line, remark};
use super::review::review;
use crate::local::{self, git};
use crate::repair::checkpoint;
use crate::repair::fix::{Fix, FixPlan, Logs};
use crate::repair::follow::Follow;
use crate::repair::program::RepairProgram;
use crate::repair::pull::PullRequest;
use crate::repair::repairer::Repairer;
use crate::review::text::some_of;
use crate::workspace::local::SandboxMode;

#[derive(clap::Args)]
#[command(mut_args = unless_undoing)]
pub struct Args {
    /// A repository, or folders and files in one [default: the repository that you are in]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Repair with this script instead of the built-in agent. It gets the findings as JSON on standard input
    #[arg(long, value_name = "COMMAND")]
    with: Option<String>,
    /// How long that script may take in one round
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = humantime::parse_duration)]
    with_timeout: Duration,
    /// Repair at most this many times
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u32).range(1..=50))]
    max_rounds: u32,
    /// Let the repairer edit existing tests while one fails
    #[arg(long)]
    allow_test_edits: bool,
    /// Follow this pull request of origin: its check, and its failed jobs' logs
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "paths", "only"])]
    pr: Option<u32>,
    /// Commit and push the repair, and wait for the next verdict
    #[arg(long, requires = "pr")]
    push: bool,
    /// How long to wait for each of the pull request's verdicts
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = humantime::parse_duration)]
    wait: Duration,
    /// Take back the last repair, instead of repairing. Repeat it for earlier ones
    #[arg(long)]
    undo: bool,
    /// With --undo: also overwrite files that were edited after the repair. They are saved first
    #[arg(long, requires = "undo")]
    force: bool,
    #[command(flatten)]
    change: ChangeArgs,
    /// Have the model review in this role, beside the policy's reviewers
    #[arg(long, conflicts_with = "policy")]
    role: Option<String>,
    /// The commit or branch to repair. It must be the one that is checked out
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    #[arg(long, hide = true)]
    diff: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    round: RoundArgs,
}

/// Only --force goes with --undo.
fn unless_undoing(argument: clap::Arg) -> clap::Arg {
    if matches!(argument.get_id().as_str(), "undo" | "force") { argument } else { argument.conflicts_with("undo") }
}

pub fn main(mut args: Args) -> anyhow::Result<ExitCode> {
    let root = local::root_around(Path::new("."));
    if args.undo {
        return undo(&root, args.force);
    }
    ensure!(
        args.diff.is_none(),
        "after one repair a diff would no longer describe the files; apply it on a branch, and run this there"
    );
    let follow = args.pr.map(|number| follow(&args, &root, number)).transpose()?;
    if let Some(follow) = &follow {
        args.change.base = Some(follow.request.base());
    }
    let role = args.role.map(|role| RoleArgs { role: Some(role), model: args.model.model.clone() }.policy());
    let subject = args.change.open(&args.paths, role.transpose()?)?;
    if let Some(head) = &args.head {
        let commit = |name: &str| git::commit(subject.source.root(), name);
        let is_here = Some(commit(head).with_context(|| format!("--head: {head} names no commit"))?) == commit("HEAD");
        ensure!(is_here, "a repair edits the work tree, where {head} is not checked out; switch to it");
    }
    let options = args.round.options(std::slice::from_ref(&subject))?;
    if let Some(place) = &args.round.explain {
        return super::rules::explain_line(place, &[subject]);
    }
    let program = args.with.as_deref().map(|script| RepairProgram::new(script, args.with_timeout)).transpose()?;
    let account = args.model.account(&subject)?;
    let model = account.as_ref().map(|account| account.model());
    let repairer = program.as_ref().map(Repairer::Program).or(model.map(Repairer::Agent));
    let repairer = repairer.with_context(|| format!("there is no repairer: give --with COMMAND, or {NO_MODEL}"))?;

    let (max_rounds, allow_test_edits) = (args.max_rounds, args.allow_test_edits);
    let plan = FixPlan { repairer, conductor: model, max_rounds, allow_test_edits, review, remark };
    let mut fix = Fix::start(plan, subject, options)?;
    let ran = match &follow {
        Some(follow) => follow.run(&mut fix),
        None => fix.run(Logs::new()).map(drop),
    };
    if fix.has_edited {
        remark("`reviewrun fix --undo` takes back the last repair.");
    }
    ran?;
    print(&args.round.format.render(std::slice::from_ref(&fix.report)))?;
    Ok(fix.report.conclusion.verdict.exit_code().into())
}

fn follow(args: &Args, root: &Path, number: u32) -> anyhow::Result<Follow> {
    let request = PullRequest::open(root, number)?;
    ensure!(
        args.with.is_none() || request.is_the_users() || args.round.sandbox.mode() == SandboxMode::None,
        "--with would run in another author's code with all your rights; pass --no-sandbox if you trust it"
    );
    Follow::new(root, request, args.push, args.wait)
}

fn undo(root: &Path, force: bool) -> anyhow::Result<ExitCode> {
    let undone = checkpoint::undo(root, force)?;
    print_line("The last repair is taken back.")?;
    if !undone.left.is_empty() {
        let left = some_of(&undone.left);
        print_line(&format!(
            "Not taken back, since git ignores them and they were not saved or have changed again: {left}."
        ))?;
    }
    if undone.has_new_commits {
        print_line("Commits made since then stay, so this may show as uncommitted edits.")?;
    }
    if let Some(saved) = undone.saved {
        print_line(&saved.way_back())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Moves what 0.2.0 left in the repository around this folder out of a push's reach. A failure stops nothing.
pub fn retire_old_checkpoints() {
    let root = local::root_around(Path::new("."));
    if let Err(error) = checkpoint::legacy::retire(&root) {
        remark(&format!("warning: {error:#}"));
    }
}
