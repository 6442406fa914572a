//! A finished run, gathered for the renderers.

use std::collections::BTreeMap;

use kube::{Api, Client, ResourceExt};

use super::client::find;
use super::{DEFAULT_BRANCH, ReviewRecord, ReviewReport, ReviewRun};
use crate::render::venue::{RunAddress, quoted};
use crate::render::{Report, Venue, short_head};
use crate::review::conclusion::Conclusion;
use crate::review::record::retrospective::Retrospective;
use crate::review::record::{PastRound, Record};
use crate::review::verdict::Verdict;

/// A finished run as the renderers want it, from its status, its reports and its record.
pub async fn report(client: &Client, run: &ReviewRun) -> kube::Result<Report> {
    let reports = reports(client, run).await?;
    let records = Api::<ReviewRecord>::namespaced(client.clone(), &run.namespace().unwrap_or_default());
    let record = find(&records, run.record_name().unwrap_or_default()).await?;
    Ok(report_from(run, &reports, record.as_ref().map(|record| &record.spec.ledger)))
}

/// As [`report`], from what is already read.
pub fn report_from(run: &ReviewRun, reports: &BTreeMap<String, ReviewReport>, record: Option<&Record>) -> Report {
    let status = run.status.clone().unwrap_or_default();
    let outcomes = reports.iter().map(|(name, report)| (name.clone(), report.spec.outcome.clone())).collect();
    // The record lists more findings than a status does, as long as this run's round is its last.
    let is_own = |round: &PastRound| round.run == run.name_any() && Some(round.number) == status.round;
    let record = record.filter(|record| record.rounds.last().is_some_and(is_own));
    let findings = record.map(Record::present_findings).unwrap_or(status.findings);
    let source = run.source();
    let head = status.commits.as_ref().map_or(source.head.clone(), |commits| short_head(&commits.head));
    Report {
        repository: None,
        subject: format!("{head} against {} of {}", source.base.trim_start_matches("refs/heads/"), source.url),
        policy: status.policy_source.unwrap_or_else(|| "not resolved".to_owned()),
        commits: status.commits.unwrap_or_default(),
        conclusion: Conclusion {
            verdict: status.verdict.unwrap_or(Verdict::Inconclusive),
            round: status.round.unwrap_or_default(),
            causes: status.causes,
            caveats: status.caveats,
            reviewers: status.reviewers.into_iter().map(|reviewer| reviewer.row).collect(),
            findings,
            counts: status.counts.unwrap_or_default(),
            blocking: status.blocking.unwrap_or_default(),
            uncovered: status.uncovered,
        },
        outcomes,
        artifacts: Some(format!(
            "run `reviewrun artifacts {} -n {}`",
            run.name_any(),
            run.namespace().unwrap_or_default()
        )),
        retrospective: record.and_then(Retrospective::of),
        venue: venue(run),
    }
}

/// How commands name the run.
pub fn venue(run: &ReviewRun) -> Venue {
    let address = RunAddress { name: run.name_any(), is_deleted: false, options: namespace_option(run) };
    let Some(source) = &run.spec.source else { return Venue::PullRequest { run: address } };
    // A commit cannot hold the repair. Without `--head`, the user's checkout gives it.
    let is_commit = source.head.len() >= 40 && source.head.bytes().all(|digit| digit.is_ascii_hexdigit());
    let options = [
        ("url", Some(source.url.as_str())),
        ("base", (source.base != DEFAULT_BRANCH).then_some(source.base.as_str())),
        ("head", (!is_commit).then_some(source.head.as_str())),
        ("change", run.spec.change.as_deref()),
        ("policy-ref", run.spec.policy_ref.as_deref()),
        ("policy", run.spec.policy.as_ref().map(|_| "FILE")),
    ];
    Venue::Run { run: address, submit: submit(&options) }
}

/// How commands name a change whose last run is deleted.
pub fn venue_without_run(record: &ReviewRecord) -> Venue {
    let spec = &record.spec;
    let address = RunAddress { name: record.name_any(), is_deleted: true, options: namespace_option(record) };
    if spec.pull_request.is_some() {
        return Venue::PullRequest { run: address };
    }
    let base = spec.ledger.rounds.last().and_then(|round| round.asked.as_ref()?.base.as_deref());
    let options = [("url", Some(spec.url.as_str())), ("base", base), ("change", Some(spec.change.as_str()))];
    Venue::Run { run: address, submit: submit(&options) }
}

fn namespace_option(object: &impl ResourceExt) -> String {
    format!("-n {}", object.namespace().unwrap_or_default())
}

fn submit(options: &[(&str, Option<&str>)]) -> String {
    let given = options.iter().filter_map(|(name, value)| Some(format!(" --{name} {}", quoted((*value)?))));
    format!("reviewrun submit{}", given.collect::<String>())
}

/// By reviewer. A reused one is gone once the run that made it is.
pub async fn reports(client: &Client, run: &ReviewRun) -> kube::Result<BTreeMap<String, ReviewReport>> {
    let api = Api::<ReviewReport>::namespaced(client.clone(), &run.namespace().unwrap_or_default());
    let mut reports = BTreeMap::new();
    for reviewer in run.status.iter().flat_map(|status| &status.reviewers) {
        if let Some(name) = &reviewer.report {
            reports.extend(api.get_opt(name).await?.map(|report| (reviewer.row.name.clone(), report)));
        }
    }
    Ok(reports)
}
