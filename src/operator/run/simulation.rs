//! The real pass, played through random histories in which pods fail, caches lag, calls fail, and the controller dies.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;

use super::effects::Effects;
use super::memory::RunCache;
use super::pass::{Pass, has_finalizer};
use super::plan::{Observed, Plan, plan};
use super::queue::Queue;
use super::reconcile::is_settled;
use crate::api::conditions::CLEANED_UP;
use crate::api::settings::Settings;
use crate::api::{ReviewRecord, ReviewReportSpec, ReviewRun, ReviewRunStatus, ReviewerStatus, names};
use crate::operator::sandbox::Cleanup;
use crate::operator::setback::Setback;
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
    /// The verdict of the round in the record.
    recorded: Option<Verdict>,
    has_sandbox: bool,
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
        let mut run = ReviewRun::new("run", Default::default());
        run.metadata.generation = Some(1);
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            objector: random.bool().then(|| random.usize(0..3)),
            run,
            recorded: None,
            has_sandbox: false,
            pods: BTreeMap::new(),
            reports: BTreeMap::new(),
            random,
            policy,
        }
    }

    fn freeze(&self, status: &mut ReviewRunStatus) {
        let row = |name: &String| ReviewerRow { name: name.clone(), ..ReviewerRow::default() };
        let reviewers = self.policy.reviewers.iter();
        status.reviewers =
            reviewers.map(|each| ReviewerStatus { row: row(&each.name), ..Default::default() }).collect();
        status.policy = Some(self.policy.clone());
        status.commits = Some(Default::default());
    }

    /// What must be so after every write, since the controller can die after any.
    fn check_promises(&self) {
        let status = self.run.status.clone().unwrap_or_default();
        if self.has_sandbox {
            assert!(has_finalizer(&self.run) && status.sandbox.is_some(), "the sandbox could be forgotten");
            assert!(!status.is_true(CLEANED_UP), "the sandbox is still there");
        }
        assert!(status.verdict.is_none() || status.verdict == self.recorded, "the verdict came before its record");
    }

    /// The gateway takes a report only from the pod that the stored status names.
    fn let_a_pod_act(&mut self) {
        let index = self.random.usize(0..3);
        let Some(reviewer) = self.run.status.as_ref().and_then(|status| status.reviewers.get(index)) else { return };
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
    fn observe(&mut self, status: &ReviewRunStatus) -> Observed {
        let (mut pods, mut reports) = (BTreeMap::new(), BTreeMap::new());
        for reviewer in &status.reviewers {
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
}

/// One life of the controller.
struct Controller<'a> {
    world: &'a RefCell<World>,
    settings: Settings,
    queue: Queue,
    memory: RunCache,
}

impl<'a> Controller<'a> {
    fn start(world: &'a RefCell<World>) -> Self {
        let (queue, _) = Queue::new(2, &Default::default());
        Self { world, settings: Settings::default(), queue, memory: RunCache::default() }
    }

    /// Before and after the write, the call may fail or the controller die.
    async fn write<T>(&self, write: impl FnOnce(&mut World) -> T) -> Result<T, Setback> {
        self.risk().await?;
        let written = write(&mut self.world.borrow_mut());
        self.world.borrow().check_promises();
        self.risk().await?;
        Ok(written)
    }

    async fn risk(&self) -> Result<(), Setback> {
        let luck = self.world.borrow_mut().random.u8(0..25);
        match luck {
            0 => std::future::pending().await,
            1 => Err(Setback::Passing(Cause::new(Reason::ApiUnavailable, ""))),
            _ => Ok(()),
        }
    }

    async fn edit_run(&self, read: &ReviewRun, edit: impl FnOnce(&mut ReviewRun)) -> Result<ReviewRun, Setback> {
        self.write(|world| {
            if world.run.resource_version() != read.resource_version() {
                return Err(Setback::Stale);
            }
            edit(&mut world.run);
            world.run.metadata.resource_version = Some(world.random.u64(..).to_string());
            Ok(world.run.clone())
        })
        .await?
    }
}

impl Effects for Controller<'_> {
    type Permit = ();

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn queue(&self) -> &Queue {
        &self.queue
    }

    fn memory(&self) -> &RunCache {
        &self.memory
    }

    async fn freeze(&self, _: &ReviewRun, status: &mut ReviewRunStatus) -> Result<(), Setback> {
        self.world.borrow().freeze(status);
        Ok(())
    }

    async fn observe(&self, _: &ReviewRun, status: &ReviewRunStatus) -> Result<Observed, Setback> {
        self.risk().await?;
        Ok(self.world.borrow_mut().observe(status))
    }

    async fn authorize(&self, _: &ReviewRun) -> Result<(), Setback> {
        self.risk().await
    }

    async fn stop_pods(&self, (): &(), pods: &[Arc<Pod>]) -> Result<(), Setback> {
        for pod in pods {
            self.write(|world| world.pods.remove(&pod.name_any())).await?;
        }
        Ok(())
    }

    async fn start_pods(
        &self,
        (): &(),
        _: &ReviewRun,
        _: &Policy,
        reviewers: Vec<&mut ReviewerStatus>,
    ) -> Result<(), Setback> {
        self.write(|world| world.has_sandbox = true).await?;
        for reviewer in reviewers {
            let create = |world: &mut World| {
                let uid = world.random.u64(..).to_string();
                world.pods.entry(reviewer.pod_name()).or_insert((uid, false)).0.clone()
            };
            reviewer.pod_uid = Some(self.write(create).await?);
        }
        Ok(())
    }

    async fn remove_sandbox(&self, _: &ReviewRun, _: bool) -> Result<Cleanup, Setback> {
        if !self.world.borrow().has_sandbox {
            return Ok(Cleanup::Gone);
        }
        self.write(|world| {
            world.pods.clear();
            world.has_sandbox = world.random.bool();
            Cleanup::UnderWay
        })
        .await
    }

    async fn store_round(&self, _: &ReviewRun, _: &ReviewRecord, plan: &Plan) -> Result<(), Setback> {
        self.write(|world| world.recorded = Some(plan.conclusion.verdict)).await
    }

    async fn store_status(&self, run: &ReviewRun, status: &ReviewRunStatus) -> Result<ReviewRun, Setback> {
        self.edit_run(run, |run| run.status = Some(status.clone())).await
    }

    async fn store_finalizer(&self, run: &ReviewRun, wanted: bool) -> Result<ReviewRun, Setback> {
        self.edit_run(run, |run| run.metadata.finalizers = wanted.then(|| vec![names::FINALIZER.to_owned()])).await
    }
}

/// The world once the run is settled.
fn play(seed: u64) -> World {
    let world = RefCell::new(World::new(seed));
    let mut controller = Controller::start(&world);
    for _ in 0..400 {
        (0..3).for_each(|_| world.borrow_mut().let_a_pod_act());
        let run = world.borrow().run.clone();
        if is_settled(&run) {
            return world.into_inner();
        }
        let has_died = Pass::new(&controller, run).make().now_or_never().is_none();
        if has_died {
            controller = Controller::start(&world);
        }
    }
    panic!("seed {seed} never ends");
}

#[test]
fn every_history_ends_cleaned_up_and_passes_only_on_clean_complete_reports() {
    let mut seen = BTreeMap::new();
    for seed in 0..2_000 {
        let world = play(seed);
        let status = world.run.status.unwrap();
        let verdict = status.verdict.unwrap();
        let complete: Vec<_> = world.reports.iter().filter(|(_, report)| report.outcome.is_complete()).collect();
        let objected = complete.iter().any(|(_, report)| !report.outcome.findings.is_empty());
        assert_eq!(verdict == Verdict::Pass, complete.len() == 3 && !objected, "seed {seed}");
        assert_eq!(verdict == Verdict::MustFix, objected, "seed {seed}");
        let is_used = |name: &String| status.reviewers.iter().any(|reviewer| reviewer.report.as_ref() == Some(name));
        assert!(complete.iter().all(|(name, _)| is_used(name)), "seed {seed} lost a report");
        assert!(status.reviewers.iter().all(|reviewer| reviewer.attempt() <= 4), "seed {seed}");
        *seen.entry(verdict).or_insert(0) += 1;
    }
    assert!(seen.len() == 3 && seen.values().all(|&histories| histories > 20), "{seen:?}");
}

#[test]
fn a_report_that_is_first_seen_after_the_deadline_counts() {
    let mut world = World::new(0);
    let mut status = ReviewRunStatus::default();
    world.freeze(&mut status);
    status.reviewers[0].pod_uid = Some("uid".into());
    let outcome = Outcome::complete(vec![Finding::new("rule", Severity::Critical, "bad")]);
    let name = names::report(&world.run, &status.reviewers[0]);
    world.reports.insert(name, Arc::new(ReviewReportSpec { outcome, ..Default::default() }));
    let overdue = Some(Cause::new(Reason::DeadlineExceeded, "It is late."));
    let observed = Observed { overdue: overdue.clone(), ..world.observe(&status) };
    let plan = plan(&world.run, &status, &observed, &Settings::default());
    assert!(plan.is_finished() && plan.start.is_empty());
    assert_eq!(plan.conclusion.verdict, Verdict::MustFix);
    assert_eq!([&plan.reviewers[0].failure, &plan.reviewers[1].failure], [&None, &overdue]);
}
