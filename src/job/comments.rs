//! `review --pr N`: takes waivers and approvals from a pull request's comments, and keeps its one summary.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};

use super::environment::{Job, System, variable};
use crate::forge::text::{self, Extras};
use crate::forge::user::UserSession;
use crate::forge::{Address, Login, people};
use crate::local::{self, Options, Progress, Subject, git};
use crate::render::{Report, Venue, short_head};
use crate::review::change::outline::Outline;
use crate::review::pull::from_comments::{self, Decisions, ShownSince};
use crate::review::pull::markers::Markers;
use crate::review::pull::meaning::GivenCommand;
use crate::review::pull::{Comment, ForgeKind, Pull, approval, codeowners};
use crate::review::record::Record;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;
use crate::source::address::on_the_web;

/// Not the operator's, which may report on the same pull request.
const MARKER: &str = "reviewrun-job";
const USAGE: &str = "To go on, comment `/reviewrun waive ID REASON` or `/reviewrun approve`, and run the job again.";

pub struct Conversation {
    session: UserSession,
    pub pull: Pull,
    authors_may_decide: bool,
}

impl Conversation {
    /// Fails unless the job, or else the checkout, is on the pull request's present head.
    pub fn open(root: &Path, job: Option<&Job>, number: u32, authors_may_decide: bool) -> anyhow::Result<Self> {
        let session = sign_in(root, job)?;
        let pull = session.pull(number)?;
        let here = match job.and_then(|job| job.pull.clone()) {
            Some((own, head)) if own == u64::from(number) => head,
            _ => git::commit(root, "HEAD").unwrap_or_default(),
        };
        ensure!(
            pull.head.commit == here,
            "pull request {number} is at {}, and this is {}; review its newest commit",
            short_head(&pull.head.commit),
            short_head(&here)
        );
        Ok(Self { session, pull, authors_may_decide })
    }

    /// One round, under what people have decided. A summary that cannot be posted changes no verdict.
    pub fn review(&self, subject: &Subject, options: &Options, progress: &dyn Progress) -> anyhow::Result<Report> {
        let comments = self.session.wait(self.session.forge.comments(self.pull.number))?;
        let shown = ShownSince::read(&comments, self.markers());
        let commands = self.commands_of_writers(&comments)?;
        let mut decisions =
            Decisions::new(self.session.forge.address().forge, &self.pull, self.authors_may_decide, &shown, commands);

        let mut is_approved = false;
        let (mut report, ledger) = local::review_without_ledger(subject, options, progress, &mut |ledger| {
            let waivers = decisions.take_waivers(ledger);
            let needs_a_person = ledger.rounds.last().is_some_and(|round| round.verdict == Verdict::NeedsHuman);
            if !waivers.is_empty() || !needs_a_person || is_approved {
                return Ok(waivers);
            }
            let approval = self.approval(subject, ledger, &decisions.approvers, progress)?;
            is_approved = approval.is_some();
            Ok(Vec::from_iter(approval))
        })?;
        report.venue = Venue::Job;
        for (by, refusal) in decisions.refusals() {
            progress.remark(&format!("A command of {by} did nothing: {refusal}"));
        }
        if let Err(error) = self.post_summary(&report, &ledger) {
            progress.remark(&format!("warning: the summary was not posted: {error:#}"));
        }
        Ok(report)
    }

    fn markers(&self) -> Markers<'_> {
        Markers { check: MARKER, account: self.session.forge.account() }
    }

    /// The waivers and approvals by those who can write now.
    fn commands_of_writers<'a>(&self, comments: &'a [Comment]) -> anyhow::Result<Vec<GivenCommand<'a>>> {
        let mut writes = HashMap::new();
        let mut commands = Vec::new();
        for given in comments.iter().filter_map(GivenCommand::in_comment).filter(|given| given.command.decides()) {
            let may_write = match writes.get(given.by) {
                Some(&known) => known,
                None => self.session.wait(self.session.forge.may_write(given.by))?,
            };
            writes.insert(given.by, may_write);
            if may_write {
                commands.push(given);
            }
        }
        Ok(commands)
    }

    /// The approval of this head, if those who gave one include the owners of all that needs it.
    fn approval(
        &self,
        subject: &Subject,
        ledger: &Record,
        by_command: &[String],
        progress: &dyn Progress,
    ) -> anyhow::Result<Option<Waiver>> {
        let forge = &*self.session.forge;
        let kind = forge.address().forge;
        let reviews = self.session.wait(forge.reviews(self.pull.number))?;
        let approvers = Vec::from_iter(approval::approvers(&reviews, by_command, None, self.markers()));
        if approvers.is_empty() {
            return Ok(None);
        }
        let paths = approval::paths_to_approve(&Outline::of_names(subject.source.manifest()), &subject.policy, ledger);
        let file = codeowners::first_of(kind, &subject.source.base_files(&codeowners::patterns(kind))?);
        if let Some(lacking) = self.session.wait(people::lacking_approval(forge, &file, paths, &approvers))? {
            progress.remark(&format!("This head still needs {lacking}"));
            return Ok(None);
        }
        Ok(Some(approval::as_waiver(kind, &approvers, &self.pull.head.commit)))
    }

    fn post_summary(&self, report: &Report, ledger: &Record) -> anyhow::Result<()> {
        let Self { session, pull, .. } = self;
        // The review took a while, and a newer head's job may have finished first.
        ensure!(session.pull(pull.number)?.head.commit == pull.head.commit, "the pull request has a newer head");
        let comments = session.wait(session.forge.comments(pull.number))?;
        let words = ShownSince::read(&comments, self.markers()).marker_after(pull, ledger);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let body = self.markers().mark(&words, &text::summary(report, &Extras { usage: USAGE, ..Extras::default() }));
        session.wait(session.forge.keep_comment(pull.number, from_comments::summary(&comments, self.markers()), &body))
    }
}

fn sign_in(root: &Path, job: Option<&Job>) -> anyhow::Result<UserSession> {
    if let Some(System::Actions { repository: Some(url), .. }) = job.map(|job| &job.system) {
        let token = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN"));
        let token = token.context("--pr needs the job's token; set GH_TOKEN to ${{ github.token }}")?;
        return UserSession::with(&Address::parse(ForgeKind::GitHub, url)?, Login::Job(token.trim()));
    }
    if let Some(System::GitLab { repository: Some(url) }) = job.map(|job| &job.system) {
        let token = variable("GITLAB_TOKEN")
            .context("--pr needs an access token in GITLAB_TOKEN, since the job's own token cannot comment")?;
        return UserSession::with(&Address::parse(ForgeKind::GitLab, url)?, Login::Token(token.trim()));
    }
    let origin = git::ask(root, &["config", "remote.origin.url"]).ok().context("--pr needs a remote named origin")?;
    UserSession::open(&on_the_web(&origin))
}
