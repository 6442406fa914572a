//! Looks at the gated branches after the fact: commits that went around the gate, and what a policy finds in all files.

use std::time::Instant;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::PostParams;

use super::bound::BoundRepository;
use super::records::Records;
use super::trouble::Result;
use crate::api::conditions::{self, AUDITED};
use crate::api::{Audit, BranchStatus, GitSource, ReviewRepositoryStatus, ReviewRun, ReviewRunSpec};
use crate::api::{names, shown};
use crate::forge::text;
use crate::operator::setback::Setback;
use crate::protocol;
use crate::review::digest::digest;
use crate::review::finding::State;
use crate::review::ids::CommitId;
use crate::review::reason::Reason;
use crate::review::text::count;

/// Each costs a call to the forge. The next pass goes on.
const COMMITS_IN_A_PASS: usize = 100;
/// With this many listed, the audit waits for some to be accepted, so that none goes unreported.
const LISTED_COMMITS: usize = 500;
const LISTED_FINDINGS: usize = 30;

/// `audited` is when the commits were last looked through.
pub async fn audit(
    repository: &BoundRepository<'_>,
    records: &Records,
    audited: &mut Option<Instant>,
    status: &mut ReviewRepositoryStatus,
) -> Result<()> {
    let Some(audit) = &repository.binding.spec.audit else {
        status.conditions.retain(|condition| condition.type_ != AUDITED);
        return Ok(());
    };
    let is_due = audited.is_none_or(|last| last.elapsed() >= audit.commits_pause());
    let mut is_through = true;
    for branch in &mut status.branches {
        if is_due {
            is_through &= audit_commits(repository, records, branch).await?;
        }
        branch.ungated.retain(|commit| !audit.accepted.iter().any(|accepted| commit.starts_with(accepted)));
        audit_files(repository, audit, branch).await?;
    }
    if is_due && is_through {
        *audited = Some(Instant::now());
    }
    show_audited(status);
    keep_issue(repository, status).await
}

/// Whether it has reached the branch's tip.
async fn audit_commits(repository: &BoundRepository<'_>, records: &Records, branch: &mut BranchStatus) -> Result<bool> {
    let tip = repository.forge.branch_tip(&branch.name).await?;
    let Some(tip) = tip.filter(|tip| *tip != branch.audited && branch.ungated.len() < LISTED_COMMITS) else {
        return Ok(true);
    };
    let mut commits: Vec<CommitId> =
        match repository.context.ask_gateway(protocol::FIRST_PARENTS, &repository.span(&branch.audited, &tip)).await {
            Err(Setback::Final(cause)) if matches!(cause.reason, Reason::UnknownRef | Reason::NoMergeBase) => vec![],
            commits => commits?,
        };
    if commits.is_empty() {
        // The history was rewritten, which no pull request does.
        branch.ungated.push(tip.clone());
        branch.audited = tip;
    }
    commits.reverse();
    for (index, commit) in commits.iter().enumerate().take(COMMITS_IN_A_PASS) {
        let pulls = repository.forge.pulls_of_commit(commit, &commits[index + 1..]).await?;
        let merged = pulls.iter().filter(|pull| pull.merged.is_some() && pull.base == branch.name);
        let numbers: Vec<_> = merged.map(|pull| pull.number).collect();
        if records.open().any(|record| numbers.contains(&record.state.reference.number)) {
            // It was merged during this pass, and its record does not know yet.
            return Ok(false);
        }
        let mut was_gated = false;
        for number in numbers {
            was_gated |= records.was_merged_with_pass(repository, number).await?;
        }
        if !was_gated {
            branch.ungated.push(commit.clone());
        }
        branch.audited.clone_from(commit);
    }
    Ok(commits.len() <= COMMITS_IN_A_PASS)
}

/// An ordinary run for each period, named by it.
async fn audit_files(repository: &BoundRepository<'_>, audit: &Audit, branch: &mut BranchStatus) -> Result<()> {
    if audit.policy_ref.is_none() {
        (branch.run, branch.finding_count, branch.findings, branch.unfinished) = Default::default();
        return Ok(());
    }
    let born = repository.binding.creation_timestamp().map(|created| created.0).unwrap_or_default();
    let period = born.duration_until(Timestamp::now()).as_secs().unsigned_abs() / audit.policy_pause().as_secs();
    let name = |period: u64| {
        let id = digest(&(repository.binding.uid(), &branch.name, &audit.policy_ref, period), 8);
        format!("{}-audit-{id}", names::slug(&repository.binding.name_any(), 30))
    };
    // A run that outlasts its period is waited for.
    let late = period
        .checked_sub(1)
        .map(name)
        .filter(|last| Some(last) != branch.run.as_ref() && repository.runs.cached(last).is_some());
    let name = name(period);
    if branch.run.as_ref() == Some(&name) {
        return Ok(());
    }
    let name = late.unwrap_or(name);
    let tip = format!("refs/heads/{}", branch.name);
    let spec = ReviewRunSpec {
        source: Some(GitSource { url: repository.forge.address().url(), base: tip.clone(), head: tip, whole: true }),
        change: Some(format!("audit {}", digest(&(repository.binding.name_any(), &branch.name), 8))),
        policy_ref: audit.policy_ref.clone(),
        ..Default::default()
    };
    let Some(cached) = repository.runs.cached(&name) else {
        let mut run = ReviewRun::new(&name, spec);
        run.labels_mut().extend([names::made_by_us()]);
        return Ok(repository.runs.api.create(&PostParams::default(), &run).await.map(drop)?);
    };
    let finished = if cached.verdict().is_some() { repository.runs.live(&cached).await? } else { None };
    let Some(run) = finished else { return Ok(()) };
    let conclusion = shown::report(&repository.context.client, &run).await?.conclusion;
    let open = conclusion.findings.iter().filter(|finding| finding.state == State::Open);
    let is_concluded = run.status.as_ref().is_some_and(|status| status.waivers.is_some());
    branch.unfinished = match conclusion.reviewers.iter().find(|row| row.outcome.is_unfinished()) {
        _ if run.spec != spec => Some(format!("The run {name} was changed or cancelled.")),
        Some(row) => Some(format!("{}: {}", row.name, row.message)),
        None => conclusion.causes.first().filter(|_| !is_concluded).map(|cause| cause.message.clone()),
    };
    if is_concluded && run.spec == spec {
        branch.findings = open.take(LISTED_FINDINGS).map(text::audit_line).collect();
        branch.finding_count = conclusion.counts.total();
    }
    branch.run = Some(name);
    Ok(())
}

/// One issue, open while there is something to report.
async fn keep_issue(repository: &BoundRepository<'_>, status: &mut ReviewRepositoryStatus) -> Result<()> {
    let report = text::audit(&status.branches);
    let report_digest = report.as_ref().map(|report| digest(report, 16));
    if report_digest == status.audit_digest {
        return Ok(());
    }
    let body = repository.markers().mark(&["audit"], report.as_deref().unwrap_or("The audit has nothing to report."));
    if status.audit_issue.is_none() {
        status.audit_issue = repository.markers().issue(&repository.forge.own_issues(None).await?, &["audit"]);
    }
    if let Some(number) = status.audit_issue
        && !repository.forge.edit_issue(number, &body, report.is_some()).await?
    {
        status.audit_issue = None;
    }
    if status.audit_issue.is_none() && report.is_some() {
        status.audit_issue = Some(repository.forge.open_issue("Audit of the gated branches", &body).await?);
    }
    status.audit_digest = report_digest;
    Ok(())
}

fn show_audited(status: &mut ReviewRepositoryStatus) {
    let [commits, findings] = status.audit_totals();
    let found =
        format!("{} with no Pass, and {}. See status.branches.", count(commits, "commit"), count(findings, "finding"));
    let (reason, message) = match status.branches.iter().find_map(|branch| branch.unfinished.clone()) {
        _ if commits > 0 => (Reason::UngatedCommits, found),
        _ if findings > 0 => (Reason::Findings, found),
        Some(why) => (Reason::Unfinished, why),
        None => (Reason::Clean, "The audit has nothing to report.".to_owned()),
    };
    conditions::set(&mut status.conditions, AUDITED, Some(reason == Reason::Clean), reason, &message, Timestamp::now());
}
