//! Repairs a pull request until its readiness check is green.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::checkpoint;
use super::describe::describe;
use super::fix::{Fix, Logs};
use super::pull::{PullRequest, REMOTE};
use crate::forge::Readiness;
use crate::local::git;
use crate::render::short_head;
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::review::policy::OWN_CHECK;
use crate::review::reason::Reason;
use crate::review::text::some_of;
use crate::review::verdict::Verdict;

const TRIES: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub struct Follow {
    pub request: PullRequest,
    /// Where repairs are pushed, if they are.
    remote: Option<String>,
    wait: Duration,
}

impl Follow {
    /// Fails unless the checkout is the pull request's branch, with all its commits.
    pub fn new(root: &Path, request: PullRequest, push: bool, wait: Duration) -> anyhow::Result<Self> {
        let (number, head) = (request.pull.number, &request.pull.head);
        ensure!(request.pull.is_open, "pull request {number} is closed");
        ensure!(checkpoint::branch(root)? == head.branch, "pull request {number} is on {}; switch to it", head.branch);
        let has_all = git::ask_unhooked(root, &["merge-base", "--is-ancestor", &head.commit, "HEAD"]).is_ok();
        ensure!(has_all, "pull request {number} has commits that this branch lacks; pull them first");
        ensure!(!push || is_clean(root)?, "--push would publish your uncommitted work; commit or stash it first");
        let setting = |key: &str| git::ask_unhooked(root, &["config", &format!("branch.{}.{key}", head.branch)]).ok();
        let remote = match push && request.pull.is_from_fork {
            false => REMOTE.to_owned(),
            true => (setting("pushRemote").or_else(|| setting("remote")).filter(|remote| remote != REMOTE))
                .context("the pull request is from a fork; make the branch track that fork")?,
        };
        Ok(Self { request, remote: push.then_some(remote), wait })
    }

    /// Leaves `Pass` in the report only if the review here and the check on the same commit both gave it.
    pub fn run(&self, fix: &mut Fix) -> anyhow::Result<()> {
        let (root, mut pushed) = (fix.root(), self.request.pull.head.commit.clone());
        let is_ahead =
            |pushed: &str| anyhow::Ok(!is_clean(&root)? || git::ask_unhooked(&root, &["rev-parse", "HEAD"])? != pushed);
        loop {
            // The check on an older commit says nothing of this one, and what is red here needs no waiting.
            let is_current = !is_ahead(&pushed)?;
            let patience = if fix.report.conclusion.verdict == Verdict::MustFix { Duration::ZERO } else { self.wait };
            let readiness = if is_current { self.await_check(fix, &pushed, patience)? } else { None };
            let mut logs = if is_current { self.request.failed_jobs(&pushed)? } else { Logs::new() };
            let red = readiness.as_ref().filter(|readiness| readiness.verdict == Verdict::MustFix);
            logs.extend(red.map(|red| (OWN_CHECK.to_owned(), red.text.clone())));
            let failing: Vec<_> = logs.keys().cloned().collect();
            if !fix.run(logs)? {
                return Ok(());
            }
            let (verdict, message) = match (is_ahead(&pushed)?, &self.remote) {
                (true, Some(remote)) => {
                    pushed = self.push(fix, remote)?.into();
                    continue;
                }
                (true, None) => {
                    (Verdict::Inconclusive, "The pull request lacks what is here. Push it, or pass --push.".to_owned())
                }
                (false, _) if !failing.is_empty() => (
                    Verdict::MustFix,
                    format!("The repairer changed nothing, and these checks fail: {}.", some_of(&failing)),
                ),
                (false, _) => match readiness {
                    Some(Readiness { verdict, text }) => {
                        (verdict, format!("The pull request's check says: {}", text.lines().next().unwrap_or_default()))
                    }
                    None => (
                        Verdict::Inconclusive,
                        format!("The check `{OWN_CHECK}` gave no verdict in time; raise --wait."),
                    ),
                },
            };
            if verdict != Verdict::Pass {
                fix.conclude(
                    verdict.max(fix.report.conclusion.verdict),
                    Cause::new(Reason::PullRequestNotReady, message),
                );
            }
            return Ok(());
        }
    }

    fn await_check(&self, fix: &Fix, head: &CommitId, patience: Duration) -> anyhow::Result<Option<Readiness>> {
        let (started, mut pause, mut failures) = (Instant::now(), Duration::from_secs(1), 0);
        (fix.plan.remark)(&format!("Asking for the verdict on {}.", short_head(head)));
        loop {
            let (readiness, left) = (self.request.readiness(head), patience.saturating_sub(started.elapsed()));
            failures = if readiness.is_err() { failures + 1 } else { 0 };
            match readiness {
                Ok(Some(_)) => return readiness,
                _ if left.is_zero() || failures == TRIES => return readiness,
                _ => std::thread::sleep(pause.min(left)),
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Never by force: if somebody else has pushed, git refuses and the commit stays here.
    fn push(&self, fix: &mut Fix, remote: &str) -> anyhow::Result<String> {
        let root = fix.root();
        if !is_clean(&root)? {
            git::ask_unhooked(&root, &["add", "--all"])?;
            git::ask_unhooked(&root, &["commit", "--quiet", "--message=Repair what the review found"])?;
        }
        let head = git::ask_unhooked(&root, &["rev-parse", "HEAD"])?;
        git::ask_unhooked(
            &root,
            &["push", "--quiet", "--", remote, &format!("{head}:refs/heads/{}", self.request.pull.head.branch)],
        )
        .context("the repair is committed here, but the push was refused; pull, and run this again")?;
        (fix.plan.remark)(&format!("Pushed {}.", short_head(&head)));
        if let Some(model) = fix.plan.conductor {
            let described = describe(model, &fix.subject.source, "");
            if let Err(error) = described.and_then(|description| self.request.set_description(&description.markdown()))
            {
                (fix.plan.remark)(&format!("The description was not updated: {error:#}."));
            }
        }
        Ok(head)
    }
}

fn is_clean(root: &Path) -> anyhow::Result<bool> {
    Ok(git::ask_unhooked(root, &["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"])?
        .is_empty())
}
