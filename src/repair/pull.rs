//! A pull request of the `origin` remote, seen with the user's own token.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Runtime;

use super::fix::Logs;
use super::unhooked::run;
use crate::github::types::Pull;
use crate::github::{self, Address, Error, Login, Pace, Repo};
use crate::review::mask::mask;
use crate::review::policy::OWN_CHECK;
use crate::review::text::{decode, tail};
use crate::review::verdict::Verdict;
use crate::source::address::on_the_web;

pub const REMOTE: &str = "origin";
const MARKS: [&str; 2] = ["<!-- reviewrun description -->", "<!-- end of reviewrun description -->"];
const LOG_BYTES: usize = 8000;
const LOGGED_JOBS: usize = 10;

pub struct PullRequest {
    runtime: Runtime,
    repo: Repo,
    root: PathBuf,
    /// As it was when it was opened here.
    pub pull: Pull,
}

/// What the readiness check says of one head.
pub struct Readiness {
    pub verdict: Verdict,
    pub text: String,
}

type CheckRun = github::check::CheckRun<Output>;

#[derive(Clone, Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Described {
    body: Option<String>,
}

impl Output {
    fn text(&self) -> String {
        [&self.title, &self.summary].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

impl PullRequest {
    /// Also fetches its base branch.
    pub fn open(root: &Path, number: u32) -> anyhow::Result<Self> {
        let url =
            run(root, &["config", &format!("remote.{REMOTE}.url")]).ok().context("--pr needs a remote named origin")?;
        let address = Address::parse(&on_the_web(&url)).context("origin is not a repository on GitHub")?;
        let names = token_names(&address);
        let token = names.iter().find_map(|name| std::env::var(name).ok().filter(|token| !token.trim().is_empty()));
        let token = token.with_context(|| format!("set {} to a token for {}", names[0], address.site))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let repo = call(&runtime, Login::Token(token.trim()).open(&address, Pace::default()))?;
        let pull: Option<Pull> = call(&runtime, repo.find(&format!("pulls/{number}")))?;
        let pull = pull.with_context(|| format!("{} has no pull request {number}", address.url()))?;
        let opened = Self { runtime, repo, root: root.to_owned(), pull };
        opened.fetch(&format!("+refs/heads/{}:refs/remotes/{}", opened.pull.base.branch, opened.base()))?;
        Ok(opened)
    }

    /// Its address, by which a cluster knows its record.
    pub fn address(&self) -> String {
        crate::api::names::pull_request(&self.repo.address().url(), self.pull.number)
    }

    pub fn base(&self) -> String {
        format!("{REMOTE}/{}", self.pull.base.branch)
    }

    pub fn fetch_head(&self) -> anyhow::Result<()> {
        self.fetch(&format!("refs/pull/{}/head", self.pull.number))
    }

    fn fetch(&self, refspec: &str) -> anyhow::Result<()> {
        run(&self.root, &["fetch", "--quiet", REMOTE, refspec]).map(drop)
    }

    pub fn is_the_users(&self) -> bool {
        self.pull.is_by(&self.repo.account)
    }

    fn check_runs(&self, head: &str) -> anyhow::Result<Vec<CheckRun>> {
        call(&self.runtime, self.repo.check_runs(head))
    }

    /// `None` while the check is absent or pending. An App reports it as a check run, and a token as a status.
    pub fn readiness(&self, head: &str) -> anyhow::Result<Option<Readiness>> {
        if let Some(run) =
            self.check_runs(head)?.into_iter().filter(|run| run.name == OWN_CHECK).max_by_key(|run| run.id)
        {
            return Ok(run.conclusion.and_then(|state| readiness(&state, run.output.unwrap_or_default().text())));
        }
        let statuses = call(&self.runtime, self.repo.statuses(head))?;
        let ours = statuses.into_iter().find(|status| status.context.eq_ignore_ascii_case(OWN_CHECK));
        Ok(ours.and_then(|ours| readiness(&ours.state, ours.description.unwrap_or_default())))
    }

    /// The end of each failed job's log or, where GitHub has none, the check's own summary.
    pub fn failed_jobs(&self, head: &str) -> anyhow::Result<Logs> {
        let has_failed = |run: &CheckRun| {
            run.name != OWN_CHECK && matches!(run.conclusion.as_deref(), Some("failure" | "timed_out"))
        };
        let log = |run: CheckRun| {
            let is_job = run.app.and_then(|app| app.slug).is_some_and(|slug| slug == "github-actions");
            let path = format!("actions/jobs/{}/logs", run.id);
            let log = is_job.then(|| call(&self.runtime, self.repo.bytes(&path)).ok()).flatten();
            let text = log.map_or_else(|| run.output.unwrap_or_default().text(), |log| decode(&log).into_owned());
            // After its last error, a job's log is only cleaning up.
            let end = text.rfind("##[error]").and_then(|at| Some(at + text[at..].find('\n')?)).unwrap_or(text.len());
            let plain = strip_ansi_escapes::strip_str(tail(&text[..end], 8 * LOG_BYTES));
            (run.name, tail(&mask(&plain), LOG_BYTES))
        };
        Ok(self.check_runs(head)?.into_iter().filter(has_failed).take(LOGGED_JOBS).map(log).collect())
    }

    /// Replaces our part of the description, and leaves what people wrote.
    pub fn set_description(&self, markdown: &str) -> anyhow::Result<()> {
        let path = format!("pulls/{}", self.pull.number);
        let old = call(&self.runtime, self.repo.get::<Described>(&path))?.body.unwrap_or_default();
        let new = with_description(&old, markdown);
        if new != old {
            call(&self.runtime, self.repo.patch(&path, &json!({"body": new})))?;
        }
        Ok(())
    }
}

/// The client's own remedies are for those who run the operator.
fn call<T>(runtime: &Runtime, request: impl Future<Output = github::Result<T>>) -> anyhow::Result<T> {
    runtime.block_on(request).map_err(|error| match error {
        Error::Unavailable(why) => anyhow!("GitHub did not answer ({why}); try again"),
        Error::BadCredential(why) => anyhow!("GitHub does not accept your token ({why}); set a valid one"),
        Error::RateLimited(until) => anyhow!("GitHub is rate limiting you; try again at {until:.0}"),
        error => error.into(),
    })
}

fn readiness(state: &str, text: String) -> Option<Readiness> {
    // The title is "#41 Inconclusive: …".
    let word = text.split([' ', ':']).nth(1).unwrap_or_default();
    let named = [Verdict::Inconclusive, Verdict::NeedsHuman].into_iter().find(|verdict| verdict.to_string() == word);
    let verdict = match state {
        "pending" => return None,
        "success" => Verdict::Pass,
        "action_required" => Verdict::NeedsHuman,
        "failure" => named.unwrap_or(Verdict::MustFix),
        _ => Verdict::Inconclusive,
    };
    Some(Readiness { verdict, text })
}

fn with_description(body: &str, markdown: &str) -> String {
    let [start, end] = MARKS;
    let ours = format!("{start}\n{}\n{end}", markdown.replace("<!--", "<!- -"));
    match body.rsplit_once(end).and_then(|(before, after)| Some((before.rsplit_once(start)?.0, after))) {
        Some((before, after)) => format!("{before}{ours}{after}"),
        None if body.trim().is_empty() => ours,
        None => format!("{body}\n\n{ours}"),
    }
}

/// The variables that `gh` reads, so that a token for github.com goes to no other host.
fn token_names(address: &Address) -> [&'static str; 2] {
    match address.site == "https://github.com"
        || address.site.starts_with("https://") && address.site.ends_with(".ghe.com")
    {
        true => ["GH_TOKEN", "GITHUB_TOKEN"],
        false => ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_remote_names_the_repository() {
        for remote in
            ["git@git.example:acme/shop.git", "ssh://git@git.example:22/acme/shop", "https://git.example/acme/shop"]
        {
            let address = Address::parse(&on_the_web(remote)).unwrap();
            assert_eq!(
                (address.url().as_str(), token_names(&address)[0]),
                ("https://git.example/acme/shop", "GH_ENTERPRISE_TOKEN")
            );
        }
    }

    #[test]
    fn only_our_part_of_a_description_is_replaced() {
        let first = with_description("Mine.", "old") + "\nMine too.";
        assert_eq!(with_description(&first, "new"), first.replace("old", "new"));
    }
}
