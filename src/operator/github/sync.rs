//! The steps of a pass, in the order of their urgency. Each is safe to repeat.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::core::NamespaceResourceScope;
use kube::{Api, Resource, ResourceExt};

use super::Hub;
use super::records::Tracked;
use super::runs::{self, Runs};
use super::subject::Subject;
use super::trouble::{Result, Trouble};
use crate::api::{ReviewRepository, ReviewRepositoryStatus, ReviewRun};
use crate::github::Repo;
use crate::github::types::Repository;
use crate::operator::context::Context;
use crate::protocol::{self, Span};
use crate::review::digest::digest;

/// A pull request's times have whole seconds, so one that changed lately may have changed again unseen.
const SETTLING: Duration = Duration::from_secs(60);
const LOOK_ANYWAY: Duration = Duration::from_secs(600);
/// After this long spent on comments, the checks come first again.
const COMMENTING: Duration = Duration::from_secs(20);

/// What spares calls. Losing it costs only those calls.
#[derive(Default)]
pub struct Memory {
    /// With the version of its credential.
    pub repo: Option<(String, Arc<Repo>)>,
    /// By name.
    pub records: BTreeMap<String, Tracked>,
    /// By head: a digest of what its check was last seen to say.
    pub shown: HashMap<String, String>,
    /// By record: a digest of its pull request, and since when it has been so.
    pub seen: HashMap<String, (String, Instant)>,
    /// By record: a digest of its pull request when GitHub refused to merge it.
    pub unmergeable: HashMap<String, String>,
    pub lacks_rulesets: Option<Instant>,
    pub audited: Option<Instant>,
    /// It is added once only, so that an uninstall can take it off while the controller still runs.
    pub had_finalizer: bool,
}

pub struct Sync<'a> {
    hub: &'a Hub,
    pub context: &'a Context,
    pub binding: &'a ReviewRepository,
    pub repo: &'a Repo,
    pub memory: &'a mut Memory,
    pub runs: Runs<'a>,
    pub check_name: String,
    pub default_branch: String,
    troubles: Vec<Trouble>,
}

/// An open pull request or merge-queue group, and how far it has come.
pub struct Item {
    pub subject: Subject,
    pub record: Tracked,
    /// The record's current run, as the cache has it, if it is for the present head and still exists.
    pub run: Option<Arc<ReviewRun>>,
    /// Why it has no run, if it is not to have one yet.
    pub held: Option<&'static str>,
    /// Whether its comments, reviews and events may have changed.
    pub is_stirred: bool,
}

impl<'a> Sync<'a> {
    pub fn new(hub: &'a Hub, binding: &'a ReviewRepository, repo: &'a Repo, memory: &'a mut Memory) -> Self {
        let (context, check_name) = (&*hub.context, binding.spec.check_name());
        let runs = Runs::of(context, binding);
        Self { hub, context, binding, repo, memory, runs, check_name, default_branch: String::new(), troubles: vec![] }
    }

    pub async fn run(mut self, status: &mut ReviewRepositoryStatus) -> Result<Vec<Trouble>> {
        // Before GitHub is read, so that no run is older news than its pull request.
        let waiting = self.runs.matching(runs::is_unadmitted);
        self.default_branch = self.repo.get::<Repository>("").await?.default_branch;
        self.load_open_records().await?;
        let subjects = self.subjects(&waiting).await?;
        let reruns = self.hub.reruns.lock().get(&self.binding.uid().unwrap_or_default()).cloned().unwrap_or_default();

        for run in &waiting {
            let admitted = self.admit_or_refuse(run, &subjects).await;
            self.note(admitted)?;
        }
        let (mut items, mut untracked) = (Vec::new(), Vec::new());
        for subject in &subjects {
            let item = self.track(subject, &subjects, &reruns).await;
            match self.note(item)? {
                Some(item) => items.push(item),
                None => untracked.push(subject),
            }
        }
        if untracked.is_empty() {
            let mut all = self.hub.reruns.lock();
            all.entry(self.binding.uid().unwrap_or_default()).or_default().retain(|rerun| !reruns.contains(rerun));
        }
        self.show_checks(&items, &untracked).await?;
        self.close_records(&subjects).await?;
        self.release_displaced(&subjects, &items).await?;

        let started = Instant::now();
        for item in &items {
            let result =
                if started.elapsed() < COMMENTING { self.follow_through(item).await } else { Err(Trouble::Stale) };
            if self.note(result)?.is_none() {
                self.memory.seen.remove(&item.record.name);
            }
        }
        let inspected = self.inspect_branches(status).await;
        self.note(inspected)?;
        let audited = self.audit(status).await;
        self.note(audited)?;
        Ok(self.troubles)
    }

    async fn follow_through(&mut self, item: &Item) -> Result<()> {
        // No comment may announce a verdict that the check does not show.
        if self.memory.shown.contains_key(&item.subject.head) {
            self.publish(item).await?;
            self.weigh_approvals(item).await?;
            self.merge_if_allowed(item).await?;
        }
        let state = seen_as(&item.subject, &item.record);
        let is_known = |(known, since): &(String, Instant)| *known == state && since.elapsed() < LOOK_ANYWAY;
        if !self.memory.seen.get(&item.record.name).is_some_and(is_known) {
            self.memory.seen.insert(item.record.name.clone(), (state, Instant::now()));
        }
        Ok(())
    }

    pub fn is_stirred(&self, subject: &Subject, record: &Tracked) -> bool {
        let is_calm = |(known, since): &(String, Instant)| {
            *known == seen_as(subject, record) && (SETTLING..LOOK_ANYWAY).contains(&since.elapsed())
        };
        subject.pull.is_some() && !self.memory.seen.get(&record.name).is_some_and(is_calm)
    }

    /// Keeps one pull request's trouble from stopping the others.
    pub fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(outage @ Trouble::Outage(..)) => Err(outage),
            result => Ok(result.map_err(|trouble| self.troubles.push(trouble)).ok()),
        }
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.context.client.clone(), &self.binding.namespace().unwrap_or_default())
    }

    pub fn span(&self, base: &str, head: &str) -> Span {
        let (namespace, url) = (self.binding.namespace().unwrap_or_default(), self.repo.address().url());
        Span { repository: protocol::Repository { namespace, url, whole: false }, base: base.into(), head: head.into() }
    }

    pub fn link(&self, number: u32) -> String {
        format!("{}/pull/{number}", self.repo.address().url())
    }
}

fn seen_as(subject: &Subject, record: &Tracked) -> String {
    digest(&(&subject.pull, &record.current), 16)
}
