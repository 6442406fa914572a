//! Who is calling. A handler that takes one of these types is reached by no one else.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use kube::Api;
use kube::api::PostParams;

use super::Gateway;
use super::refusal::Refusal;
use crate::api::{ReviewRun, ReviewerStatus, names};
use crate::protocol::{AUDIENCE, RUN_HEADER, RepositoryRef};
use crate::review::change::Commits;
use crate::review::policy::{Gate, Reviewer};
use crate::review::reason::Reason;

pub struct Controller;

/// The runner of a live run's reviewer, in the very pod that the run's status names.
pub struct RunnerCaller {
    pub run: ReviewRun,
    pub commits: Commits,
    pub reviewer: Reviewer,
    pub gate: Gate,
    pub status: ReviewerStatus,
}

impl FromRequestParts<Arc<Gateway>> for Controller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let controller =
            format!("system:serviceaccount:{}:{}", gateway.settings.namespace, gateway.settings.controller);
        let is_controller = authenticate(request, gateway).await?.username == Some(controller);
        is_controller.then_some(Self).ok_or_else(Refusal::unknown_caller)
    }
}

impl FromRequestParts<Arc<Gateway>> for RunnerCaller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let user = authenticate(request, gateway).await?;
        let claim = header(request, RUN_HEADER).and_then(|run| run.split_once('/'));
        let (namespace, name) = claim
            .filter(|(namespace, name)| names::is_name(namespace) && names::is_name(name))
            .ok_or_else(not_yours)?;
        // Read live: a token outlasts its pod by up to a minute.
        let run = gateway.api::<ReviewRun>(namespace).get_opt(name).await?;
        Self::recognize(run.ok_or_else(not_yours)?, &user)
    }
}

impl RunnerCaller {
    fn recognize(run: ReviewRun, user: &UserInfo) -> Result<Self, Refusal> {
        let sandbox = format!("system:serviceaccount:{}:", names::sandbox(&run));
        if !user.username.as_ref().is_some_and(|name| name.starts_with(&sandbox)) {
            return Err(not_yours());
        }
        if !run.is_live() {
            return Err(Refusal::forbidden(Reason::RunEnded, "The run has ended."));
        }
        let claim = |key: &str| user.extra.as_ref()?.get(&format!("authentication.kubernetes.io/{key}"))?.first();
        let found = run.status.as_ref().and_then(|stored| {
            let status = stored.reviewers.iter().find(|reviewer| Some(&reviewer.pod_name()) == claim("pod-name"))?;
            let policy = stored.policy.as_ref()?;
            Some((
                stored.commits.clone()?,
                policy.reviewer(&status.row.name)?.clone(),
                policy.gate.clone(),
                status.clone(),
            ))
        });
        match found {
            Some((commits, reviewer, gate, status)) if status.pod_uid.is_some() => {
                let is_awaited = status.pod_uid.as_ref() == claim("pod-uid") && status.failure.is_none();
                is_awaited.then_some(Self { run, commits, reviewer, gate, status }).ok_or_else(not_yours)
            }
            // The controller writes down a pod just after creating it.
            _ => Err(Refusal::for_now(Reason::PodNotRecorded, "The run's status does not name this pod.")),
        }
    }

    pub fn repository(&self) -> RepositoryRef {
        RepositoryRef::of(&self.run)
    }
}

fn not_yours() -> Refusal {
    Refusal::forbidden(Reason::NotYourRun, "This pod is no present reviewer of the run that it names.")
}

pub fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

async fn authenticate(request: &Parts, gateway: &Gateway) -> Result<UserInfo, Refusal> {
    let token = header(request, "authorization").and_then(|value| value.strip_prefix("Bearer "));
    let token = token.filter(|token| !token.is_empty()).ok_or_else(Refusal::unknown_caller)?;
    let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: Some(vec![AUDIENCE.to_owned()]) };
    let question = TokenReview { spec, ..TokenReview::default() };
    let answer =
        Api::all(gateway.client.clone()).create(&PostParams::default(), &question).await?.status.unwrap_or_default();
    let is_for_us = answer.audiences.iter().flatten().any(|audience| audience == AUDIENCE);
    answer.user.filter(|_| answer.authenticated == Some(true) && is_for_us).ok_or_else(Refusal::unknown_caller)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_recorded_pod_of_a_live_run_is_served() {
        let run = json!({
            "metadata": {"name": "run", "uid": "u1"},
            "spec": {"source": {"url": "https://git.example/a", "base": "main", "head": "topic"}},
            "status": {
                "commits": {"base": "b", "mergeBase": "b", "head": "h"},
                "policy": {},
                "reviewers": [{"name": "rules", "outcome": "Running", "inputs": "i", "podUid": "p1"}],
            },
        });
        let cases = [
            ("u1", "rules-1", "p1", false, None),
            ("u2", "rules-1", "p1", false, Some(Reason::NotYourRun)),
            ("u1", "rules-1", "p2", false, Some(Reason::NotYourRun)),
            ("u1", "rules-2", "p1", false, Some(Reason::PodNotRecorded)),
            ("u1", "rules-1", "p1", true, Some(Reason::RunEnded)),
        ];
        for (sandbox, pod, uid, cancel, refusal) in cases {
            let mut run: ReviewRun = serde_json::from_value(run.clone()).unwrap();
            run.spec.cancel = cancel;
            let user = json!({
                "username": format!("system:serviceaccount:reviewrun-sandbox-{sandbox}:reviewer"),
                "extra": {"authentication.kubernetes.io/pod-name": [pod], "authentication.kubernetes.io/pod-uid": [uid]},
            });
            let recognized = RunnerCaller::recognize(run, &serde_json::from_value(user).unwrap());
            assert_eq!(recognized.err().map(|refusal| refusal.1.reason), refusal);
        }
    }
}
