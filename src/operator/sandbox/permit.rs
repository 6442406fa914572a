//! Access reviews, which fail closed.

use std::marker::PhantomData;
use std::time::Duration;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use kube::Api;
use kube::api::PostParams;

use crate::api::settings::Settings;
use crate::api::{ReviewRun, names};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

const PATIENCE: Duration = Duration::from_secs(5);

/// A kind of write: its verb, API group and resource.
type Write = (&'static str, &'static str, &'static str);

/// What a permit is for.
pub trait Purpose {
    const WRITES: &[Write];
}

/// Making a sandbox, which is allowed only to one who could also remove it.
pub struct Make;
pub struct Remove;
struct CopyPullSecrets;

impl Purpose for Make {
    const WRITES: &[Write] = &[
        ("create", "", "namespaces"),
        ("create", "networking.k8s.io", "networkpolicies"),
        ("create", "", "resourcequotas"),
        ("create", "", "serviceaccounts"),
        ("create", "", "pods"),
        ("delete", "", "pods"),
        ("delete", "", "namespaces"),
    ];
}

impl Purpose for Remove {
    const WRITES: &[Write] = &[("delete", "", "pods"), ("delete", "", "namespaces")];
}

impl Purpose for CopyPullSecrets {
    const WRITES: &[Write] = &[("create", "", "secrets")];
}

/// Proof that access reviews have just allowed these writes in one namespace. Only [`decide`] makes one.
pub struct Permit<P> {
    namespace: String,
    purpose: PhantomData<P>,
}

impl<P> Permit<P> {
    pub fn namespace(&self) -> &str {
        &self.namespace
    }
}

pub async fn authorize(context: &Context, run: &ReviewRun) -> Result<Permit<Make>, Setback> {
    let namespace = names::sandbox(run);
    if !context.settings.sandbox.image_pull_secrets.is_empty() {
        ask::<CopyPullSecrets>(&context.client, &namespace).await.map_err(Setback::Denied)?;
    }
    ask(&context.client, &namespace).await.map_err(Setback::Denied)
}

/// The rights without which no run ends, each with the ServiceAccount that needs it.
pub fn needed_rights(settings: &Settings) -> Vec<(&str, ResourceAttributes)> {
    const OURS: &str = "reviewrun.dev";
    const CONTROLLER: &[Write] = &[
        ("watch", OURS, "reviewruns"),
        ("patch", OURS, "reviewruns"),
        ("list", OURS, "clusterreviewpolicies"),
        ("watch", OURS, "reviewreports"),
        ("watch", OURS, "reviewwaivers"),
        ("watch", OURS, "reviewdisputes"),
        ("update", OURS, "reviewrecords"),
        ("watch", "", "pods"),
        ("watch", "", "namespaces"),
    ];
    const GATEWAY: &[Write] = &[
        ("create", "authentication.k8s.io", "tokenreviews"),
        ("get", OURS, "reviewruns"),
        ("create", OURS, "reviewreports"),
    ];
    let copies = CopyPullSecrets::WRITES.iter().filter(|_| !settings.sandbox.image_pull_secrets.is_empty());
    let of_controller = Make::WRITES.iter().chain(CONTROLLER).chain(copies).map(|write| (&*settings.controller, write));
    let all = of_controller.chain(GATEWAY.iter().map(|write| (&*settings.gateway, write)));
    all.map(|(account, write)| (account, attributes(write, &format!("{}any", names::SANDBOX_PREFIX)))).collect()
}

pub(super) async fn ask<P: Purpose>(client: &kube::Client, namespace: &str) -> Result<Permit<P>, Cause> {
    let api = Api::<SelfSubjectAccessReview>::all(client.clone());
    let review = async |write: &Write| {
        let spec = SelfSubjectAccessReviewSpec {
            resource_attributes: Some(attributes(write, namespace)),
            ..Default::default()
        };
        let question = SelfSubjectAccessReview { spec, ..Default::default() };
        tokio::time::timeout(PATIENCE, api.create(&PostParams::default(), &question)).await.ok()?.ok()
    };
    let answers: Vec<_> = futures::future::join_all(P::WRITES.iter().map(review)).await.into_iter().flatten().collect();
    decide(namespace, &answers)
}

fn attributes(&(verb, group, resource): &Write, namespace: &str) -> ResourceAttributes {
    // A request for a namespace counts as made inside it, but one to create a namespace does not.
    let exists = (verb, resource) != ("create", "namespaces");
    ResourceAttributes {
        verb: Some(verb.to_owned()),
        group: Some(group.to_owned()).filter(|group| !group.is_empty()),
        resource: Some(resource.to_owned()),
        namespace: exists.then(|| namespace.to_owned()),
        name: (exists && resource == "namespaces").then(|| namespace.to_owned()),
        ..ResourceAttributes::default()
    }
}

/// A permit, if each write has exactly one answer and that answer is a clean yes.
fn decide<P: Purpose>(namespace: &str, answers: &[SelfSubjectAccessReview]) -> Result<Permit<P>, Cause> {
    let refusal = |write: &Write| {
        let asked = Some(attributes(write, namespace));
        let statuses: Vec<_> = answers
            .iter()
            .filter(|answer| answer.spec.resource_attributes == asked)
            .map(|answer| &answer.status)
            .collect();
        let why = match statuses[..] {
            [] | [None] => "no answer".to_owned(),
            [Some(status)] => objection(status)?,
            _ => "more than one answer".to_owned(),
        };
        Some(format!("{} {} ({why})", write.0, write.2))
    };
    let refusals: Vec<_> = P::WRITES.iter().filter_map(refusal).collect();
    if refusals.is_empty() {
        return Ok(Permit { namespace: namespace.to_owned(), purpose: PhantomData });
    }
    let message =
        format!("The operator may not {}. Restore the chart's ClusterRole and its binding.", refusals.join(", nor "));
    Err(Cause::new(Reason::AccessDenied, message))
}

fn objection(status: &SubjectAccessReviewStatus) -> Option<String> {
    match status.evaluation_error.as_deref().filter(|error| !error.is_empty()) {
        Some(error) => Some(format!("evaluation error: {error}")),
        None if status.allowed && status.denied != Some(true) => None,
        None => {
            Some(status.reason.clone().filter(|reason| !reason.is_empty()).unwrap_or_else(|| "not allowed".to_owned()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(namespace: &str) -> Vec<SelfSubjectAccessReview> {
        let answer = |write| SelfSubjectAccessReview {
            spec: SelfSubjectAccessReviewSpec {
                resource_attributes: Some(attributes(write, namespace)),
                ..Default::default()
            },
            status: Some(SubjectAccessReviewStatus { allowed: true, ..Default::default() }),
            ..Default::default()
        };
        Make::WRITES.iter().map(answer).collect()
    }

    #[test]
    fn only_one_clean_yes_for_each_write_gives_a_permit() {
        assert_eq!(decide::<Make>("box", &allowed("box")).unwrap().namespace(), "box");
        assert!(decide::<Make>("box", &allowed("other")).is_err());
        type Spoil = fn(&mut Vec<SelfSubjectAccessReview>, usize);
        let spoilers: [(&str, Spoil); 6] = [
            ("not allowed", |answers, at| answers[at].status.as_mut().unwrap().allowed = false),
            ("not allowed", |answers, at| answers[at].status.as_mut().unwrap().denied = Some(true)),
            ("evaluation error: x", |answers, at| {
                answers[at].status.as_mut().unwrap().evaluation_error = Some("x".into())
            }),
            ("no answer", |answers, at| answers[at].status = None),
            ("no answer", |answers, at| drop(answers.remove(at))),
            ("more than one answer", |answers, at| answers.push(answers[at].clone())),
        ];
        for (at, (verb, _, resource)) in Make::WRITES.iter().enumerate() {
            for (why, spoil) in spoilers {
                let mut answers = allowed("box");
                spoil(&mut answers, at);
                let message = decide::<Make>("box", &answers).err().unwrap().message;
                assert!(message.contains(&format!("may not {verb} {resource} ({why}).")), "{message}");
            }
        }
    }

    #[tokio::test]
    async fn a_server_that_never_answers_gives_no_permit() {
        let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = kube::Config::new(format!("http://{}", silent.local_addr().unwrap()).parse().unwrap());
        let client = crate::api::client::Clients::new(config).unwrap().watches;
        let message = ask::<Remove>(&client, "box").await.err().unwrap().message;
        assert!(message.contains("delete pods (no answer)"), "{message}");
    }
}
