//! The planner, played through random histories in which pods fail, caches lag and the controller dies at any step.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::{Observed, plan};
use crate::api::settings::Settings;
use crate::api::{ReviewRecord, ReviewReportSpec, ReviewRun, ReviewRunStatus, ReviewerStatus, names};
use crate::review::change::{ChangedPath, Manifest};
use crate::review::conclusion::ReviewerRow;
use crate::review::finding::{Finding, Severity};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::Policy;
use crate::review::reason::Reason;
use crate::review::verdict::Verdict;

/// What the API server holds.
struct World {
    random: fastrand::Rng,
    run: ReviewRun,
    policy: Policy,
    status: ReviewRunStatus,
    /// By name: the pod's UID, and whether it has crashed.
    pods: BTreeMap<String, (String, bool)>,
    reports: BTreeMap<String, Arc<ReviewReportSpec>>,
    /// The reviewer that finds a blocker whenever it gets to its end.
    objector: Option<usize>,
}

impl World {
    fn new(seed: u64) -> Self {
        let policy = json!({"reviewers": [{"name": "a", "rules": {}}, {"name": "b", "rules": {}}, {"name": "c", "rules": {}, "after": ["a"]}]});
        let policy: Policy = serde_json::from_value(policy).unwrap();
        let row = |name: &String| ReviewerRow { name: name.clone(), ..ReviewerRow::default() };
        let reviewers =
            policy.reviewers.iter().map(|each| ReviewerStatus { row: row(&each.name), ..Default::default() }).collect();
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            objector: random.bool().then(|| random.usize(0..3)),
            status: ReviewRunStatus { reviewers, ..Default::default() },
            run: ReviewRun::new("run", Default::default()),
            pods: BTreeMap::new(),
            reports: BTreeMap::new(),
            random,
            policy,
        }
    }

    /// The gateway takes a report only from the pod that the stored status names.
    fn let_a_pod_act(&mut self) {
        let index = self.random.usize(0..3);
        let reviewer = &self.status.reviewers[index];
        let Some((uid, false)) = self.pods.get(&reviewer.pod_name()).cloned() else { return };
        let blocker = (self.objector == Some(index)).then(|| Finding::new("rule", Severity::Critical, "bad"));
        let outcome = match self.random.u8(0..12) {
            0 => return drop(self.pods.remove(&reviewer.pod_name())),
            1 => return drop(self.pods.insert(reviewer.pod_name(), (uid, true))),
            2 => Outcome::failed(Cause::new(Reason::OutOfMemory, "")),
            _ => Outcome::complete(blocker.into_iter().collect()),
        };
        if reviewer.pod_uid == Some(uid) && reviewer.failure.is_none() {
            let report = Arc::new(ReviewReportSpec { outcome, ..Default::default() });
            self.reports.entry(names::report(&self.run, reviewer)).or_insert(report);
        }
    }

    /// As `observe` does: a healthy pod's report may be late in the cache, but never that of a pod in trouble.
    fn observe(&mut self) -> Observed {
        let (mut pods, mut reports) = (BTreeMap::new(), BTreeMap::new());
        for reviewer in &self.status.reviewers {
            let pod = self.pods.get(&reviewer.pod_name()).filter(|(uid, _)| Some(uid) == reviewer.pod_uid.as_ref());
            let is_late = reviewer.report.is_none() && matches!(pod, Some((_, false))) && self.random.bool();
            let name = names::report(&self.run, reviewer);
            reports.extend(self.reports.get(&name).filter(|_| !is_late).map(|report| (name, report.clone())));
            pods.extend(pod.map(|&(_, has_crashed)| {
                let ended = has_crashed.then(|| json!([{"name": "runner", "state": {"terminated": {"exitCode": 1}}}]));
                let pod = json!({"metadata": {"name": reviewer.pod_name()}, "status": {"containerStatuses": ended}});
                (reviewer.row.name.clone(), Arc::new(serde_json::from_value(pod).unwrap()))
            }));
        }
        let files = vec![ChangedPath { path: "a.js".into(), after: Some("new".into()), ..Default::default() }];
        Observed {
            at: jiff::Timestamp::UNIX_EPOCH,
            overdue: None,
            policy: self.policy.clone(),
            manifest: Arc::new(Manifest { files, ..Default::default() }),
            record: Arc::new(ReviewRecord::new("record", Default::default())),
            waivers: vec![],
            reports,
            pods,
        }
    }

    /// One pass, which dies before any of its writes with a chance of one in five.
    fn reconcile(&mut self) -> Option<Verdict> {
        let observed = self.observe();
        let mut plan = plan(&self.run, &self.status, &observed, &Settings::default());
        let mut survives = || (self.random.u8(0..5) > 0).then(|| self.random.u64(..).to_string());
        for pod in &plan.stop {
            survives()?;
            self.pods.remove(pod.metadata.name.as_ref().unwrap());
        }
        for reviewer in plan.reviewers.iter_mut().filter(|reviewer| plan.start.contains(&reviewer.row.name)) {
            let uid = survives()?;
            reviewer.pod_uid = Some(self.pods.entry(reviewer.pod_name()).or_insert((uid, false)).0.clone());
        }
        survives()?;
        self.status.reviewers.clone_from(&plan.reviewers);
        plan.is_finished().then_some(plan.conclusion.verdict)
    }
}

#[test]
fn every_history_ends_and_passes_only_on_clean_complete_reports() {
    let mut seen = BTreeMap::new();
    for seed in 0..10_000 {
        let mut world = World::new(seed);
        let verdict = (0..400).find_map(|_| {
            (0..3).for_each(|_| world.let_a_pod_act());
            world.reconcile()
        });
        let verdict = verdict.unwrap_or_else(|| panic!("seed {seed} never ends"));
        let complete: Vec<_> = world.reports.iter().filter(|(_, report)| report.outcome.is_complete()).collect();
        let objected = complete.iter().any(|(_, report)| !report.outcome.findings.is_empty());
        assert_eq!(verdict == Verdict::Pass, complete.len() == 3 && !objected, "seed {seed}");
        assert_eq!(verdict == Verdict::MustFix, objected, "seed {seed}");
        let is_used =
            |name: &String| world.status.reviewers.iter().any(|reviewer| reviewer.report.as_ref() == Some(name));
        assert!(complete.iter().all(|(name, _)| is_used(name)), "seed {seed} lost a report");
        assert!(world.status.reviewers.iter().all(|reviewer| reviewer.attempt() <= 4), "seed {seed}");
        *seen.entry(verdict).or_insert(0) += 1;
    }
    assert!(seen.len() == 3 && seen.values().all(|&histories| histories > 100), "{seen:?}");
}

#[test]
fn a_report_that_is_first_seen_after_the_deadline_counts() {
    let mut world = World::new(0);
    world.status.reviewers[0].pod_uid = Some("uid".into());
    let outcome = Outcome::complete(vec![Finding::new("rule", Severity::Critical, "bad")]);
    let name = names::report(&world.run, &world.status.reviewers[0]);
    world.reports.insert(name, Arc::new(ReviewReportSpec { outcome, ..Default::default() }));
    let overdue = Some(Cause::new(Reason::DeadlineExceeded, "It is late."));
    let observed = Observed { overdue: overdue.clone(), ..world.observe() };
    let plan = plan(&world.run, &world.status, &observed, &Settings::default());
    assert!(plan.is_finished() && plan.start.is_empty());
    assert_eq!(plan.conclusion.verdict, Verdict::MustFix);
    assert_eq!([&plan.reviewers[0].failure, &plan.reviewers[1].failure], [&None, &overdue]);
}
