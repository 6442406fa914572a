//! `reviewrun hook`: a review before each push.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context, ensure};

use super::options::SandboxArgs;
use super::output::{print, print_line};
use super::review::review;
use crate::local::hook::{self, Blame, Leaks, Push, PushRemote, Submission};
use crate::local::{self, Options};
use crate::render::{Format, Report};
use crate::repair::checkpoint::legacy;
use crate::review::verdict::Verdict;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install git's pre-push hook; an existing one is kept and runs first
    Install,
    /// Review the commits that git lists on standard input, or else the current branch; the hook runs this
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
        Command::PrePush { remote, sandbox } => {
            pre_push(&remote, &Options { sandbox: sandbox.mode(), ..Options::default() })
        }
    }
}

fn pre_push(arguments: &[String], options: &Options) -> anyhow::Result<ExitCode> {
    let root = local::root_around(Path::new("."));
    let name = arguments.first().cloned().or_else(|| env::var("PRE_COMMIT_REMOTE_NAME").ok());
    let name = name.unwrap_or_else(|| PushRemote::default_name(&root));
    let address = arguments.get(1).cloned().or_else(|| env::var("PRE_COMMIT_REMOTE_URL").ok());
    let listed = listed_pushes(&root)?;
    let is_guessed = listed.is_none();
    let pushes = listed.unwrap_or_else(|| vec![Push::of_head(&root, &name)]);
    ensure!(
        !pushes.iter().any(|push| push.local_ref.starts_with(legacy::REFS)),
        "this push holds checkpoints of `reviewrun fix`, with your uncommitted files. They have been moved; push again"
    );
    let remote = PushRemote::of(&root, &name, address.as_deref(), &pushes)?;

    let (mut worst, mut reviewed) = (Verdict::Pass, Vec::new());
    for push in &pushes {
        let submission = Submission::of(push, &remote).with_context(|| format!("cannot review {}", push.local_ref))?;
        let Some(submission) = submission else { continue };
        // A branch and the tags on its head are one change.
        let source = &submission.subject.source;
        let change = (source.branch(), source.manifest().commits.clone(), submission.is_to_base);
        if !reviewed.contains(&change) {
            reviewed.push(change);
            worst = worst.max(judge(&submission, options)?);
        }
    }
    if is_guessed && reviewed.is_empty() {
        print_line(&format!("Nothing was reviewed: the hook got no input, and {name} has all of the current branch."))?;
    }
    if worst != Verdict::Pass {
        print_line("The push is stopped. `git push --no-verify` skips this review.")?;
    }
    Ok(worst.exit_code().into())
}

/// Reviews one ref, and gives the verdict that stops its push, or else `Pass`.
fn judge(submission: &Submission, options: &Options) -> anyhow::Result<Verdict> {
    let (mut verdict, mut findings) = (Verdict::Pass, Vec::new());
    if submission.subject.nothing_to_review().is_none() {
        let report = review(&submission.subject, options)?;
        verdict = show_review(submission, &report, options)?;
        findings = report.conclusion.findings;
    }
    let leaks = Leaks::of(submission, &findings)?.explain();
    leaks.iter().try_for_each(|line| print_line(line))?;
    Ok(if leaks.is_empty() { verdict } else { Verdict::MustFix })
}

fn show_review(submission: &Submission, report: &Report, options: &Options) -> anyhow::Result<Verdict> {
    let show = |report: &Report| print(&Format::Text.render(std::slice::from_ref(report)));
    let verdict = report.conclusion.verdict;
    let (stops, advice) = match verdict {
        Verdict::Pass => (false, None),
        Verdict::NeedsHuman if submission.needs_approval_first(&report.conclusion) => (
            true,
            Some(
                "No pull request follows a push to the base branch. Open one, or run `reviewrun approve` and push again.",
            ),
        ),
        Verdict::NeedsHuman if submission.is_to_base => {
            (false, Some("This is the first policy, so it needs no approval."))
        }
        Verdict::NeedsHuman => (false, Some("The push goes ahead; a person must approve the change before it merges.")),
        Verdict::MustFix | Verdict::Inconclusive | Verdict::Cancelled => {
            match Blame::of(submission, report, |new| review(new, options))? {
                Blame::AllIsNew => (true, None),
                Blame::NewCommits => (true, Some("Only what the commits being pushed bring stops the push.")),
                Blame::PublishedCommits(new) => {
                    if let Some(new) = new {
                        show(&Report { subject: "the commits being pushed".to_owned(), ..*new })?;
                    }
                    print_line(&format!(
                        "With the commits that the remote already has, the branch is {verdict}. \
                         That does not stop the push; `reviewrun explain` says why."
                    ))?;
                    return Ok(Verdict::Pass);
                }
            }
        }
    };
    show(report)?;
    advice.into_iter().try_for_each(print_line)?;
    Ok(if stops { verdict } else { Verdict::Pass })
}

/// `None` if nobody says what is being pushed, as under a hook manager that keeps git's input to itself.
fn listed_pushes(root: &Path) -> anyhow::Result<Option<Vec<Push>>> {
    // The pre-commit tool reads git's input itself, and hands on one push in variables.
    if let Ok(local_ref) = env::var("PRE_COMMIT_LOCAL_BRANCH") {
        return Ok(Some(vec![Push {
            commit: env::var("PRE_COMMIT_TO_REF").unwrap_or_else(|_| local_ref.clone()),
            remote_ref: env::var("PRE_COMMIT_REMOTE_BRANCH").unwrap_or_else(|_| local_ref.clone()),
            replaces: env::var("PRE_COMMIT_FROM_REF").ok(),
            local_ref,
        }]));
    }
    let input = if io::stdin().is_terminal() { String::new() } else { io::read_to_string(io::stdin())? };
    // Git runs the hook even if it has nothing to push, and our own script hands on all that it is given.
    let is_from_our_script = || env::var_os("GIT_EXEC_PATH").is_some() && hook::is_installed(root);
    if input.trim().is_empty() && !is_from_our_script() {
        return Ok(None);
    }
    input.lines().filter_map(|line| Push::parse(line).transpose()).collect::<anyhow::Result<_>>().map(Some)
}
