//! All that a pass reads from the cluster and does to it. The simulation puts its own in the cluster's place.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{PatchParams, PostParams};

use super::memory::RunCache;
use super::plan::{Observed, Plan};
use super::queue::Queue;
use super::{events, freeze, observe, records};
use crate::api::settings::Settings;
use crate::api::{ReviewRecord, ReviewRun, ReviewRunStatus, ReviewerStatus, names};
use crate::operator::context::Context;
use crate::operator::sandbox::{self, Cleanup, Make, Permit};
use crate::operator::setback::Setback;
use crate::review::policy::Policy;

pub trait Effects {
    /// Proof that access reviews have just allowed both making and removing the sandbox.
    type Permit;

    fn settings(&self) -> &Settings;
    fn queue(&self) -> &Queue;
    fn memory(&self) -> &RunCache;

    async fn freeze(&self, run: &ReviewRun, status: &mut ReviewRunStatus) -> Result<(), Setback>;
    async fn observe(&self, run: &ReviewRun, status: &ReviewRunStatus) -> Result<Observed, Setback>;
    async fn authorize(&self, run: &ReviewRun) -> Result<Self::Permit, Setback>;
    async fn stop_pods(&self, permit: &Self::Permit, pods: &[Arc<Pod>]) -> Result<(), Setback>;
    /// Makes the sandbox if it is missing, and gives each reviewer its pod's UID or its failure.
    async fn start_pods(
        &self,
        permit: &Self::Permit,
        run: &ReviewRun,
        policy: &Policy,
        reviewers: Vec<&mut ReviewerStatus>,
    ) -> Result<(), Setback>;
    async fn remove_sandbox(&self, run: &ReviewRun, is_spent: bool) -> Result<Cleanup, Setback>;
    async fn store_round(&self, run: &ReviewRun, record: &ReviewRecord, plan: &Plan) -> Result<(), Setback>;
    /// Fails if the stored run is no longer this version.
    async fn store_status(&self, run: &ReviewRun, status: &ReviewRunStatus) -> Result<ReviewRun, Setback>;
    async fn store_finalizer(&self, run: &ReviewRun, wanted: bool) -> Result<ReviewRun, Setback>;
}

impl Effects for Context {
    type Permit = Permit<Make>;

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn queue(&self) -> &Queue {
        &self.queue
    }

    fn memory(&self) -> &RunCache {
        &self.memory
    }

    async fn freeze(&self, run: &ReviewRun, status: &mut ReviewRunStatus) -> Result<(), Setback> {
        freeze::freeze(self, run, status).await
    }

    async fn observe(&self, run: &ReviewRun, status: &ReviewRunStatus) -> Result<Observed, Setback> {
        observe::observe(self, run, status).await
    }

    async fn authorize(&self, run: &ReviewRun) -> Result<Self::Permit, Setback> {
        sandbox::authorize(self, run).await
    }

    async fn stop_pods(&self, permit: &Self::Permit, pods: &[Arc<Pod>]) -> Result<(), Setback> {
        sandbox::stop(self, permit, pods).await
    }

    async fn start_pods(
        &self,
        permit: &Self::Permit,
        run: &ReviewRun,
        policy: &Policy,
        reviewers: Vec<&mut ReviewerStatus>,
    ) -> Result<(), Setback> {
        let namespace = sandbox::prepare(self, permit, run, policy).await?;
        let mut starts = Vec::new();
        for reviewer in reviewers {
            starts.push(sandbox::start(self, permit, &namespace, policy, reviewer));
        }
        futures::future::join_all(starts).await.into_iter().collect()
    }

    async fn remove_sandbox(&self, run: &ReviewRun, is_spent: bool) -> Result<Cleanup, Setback> {
        sandbox::remove(self, &names::sandbox(run), &run.uid().unwrap_or_default(), is_spent).await
    }

    async fn store_round(&self, run: &ReviewRun, record: &ReviewRecord, plan: &Plan) -> Result<(), Setback> {
        records::conclude(self, run, record, plan).await
    }

    async fn store_status(&self, run: &ReviewRun, status: &ReviewRunStatus) -> Result<ReviewRun, Setback> {
        let next = ReviewRun { status: Some(status.clone()), ..run.clone() };
        let stored =
            self.beside::<ReviewRun>(run).replace_status(&run.name_any(), &PostParams::default(), &next).await?;
        events::announce(self, &stored, run.status.as_ref());
        Ok(stored)
    }

    async fn store_finalizer(&self, run: &ReviewRun, wanted: bool) -> Result<ReviewRun, Setback> {
        let patch = names::finalizer_patch(run, names::FINALIZER, wanted);
        Ok(self.beside::<ReviewRun>(run).patch(&run.name_any(), &PatchParams::default(), &patch).await?)
    }
}
