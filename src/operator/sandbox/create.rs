//! Makes a sandbox and starts pods in it.

use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Pod, ResourceQuota};
use kube::core::NamespaceResourceScope;
use kube::runtime::reflector::ObjectRef;
use kube::{Api, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::permit::{Make, Permit};
use super::{belongs_to, namespace, pod, refusal};
use crate::api::client::{create_once, create_or_get};
use crate::api::{ReviewRun, ReviewerStatus};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::policy::Policy;
use crate::review::reason::Reason;

/// The run's own namespace, with its NetworkPolicy in place and its quota in force.
pub struct Fenced(Namespace);

pub async fn prepare(
    context: &Context,
    permit: &Permit<Make>,
    run: &ReviewRun,
    policy: &Policy,
) -> Result<Fenced, Setback> {
    let gateway_labels = context.gateway_service.pod_labels().ok_or_else(|| context.no_gateway())?;
    let exists = context.caches.sandboxes.get(&ObjectRef::new(permit.namespace())).is_some();
    let made = ensure(
        Api::all(context.client.clone()),
        namespace::namespace(permit.namespace(), run, &context.settings),
        exists,
    )
    .await
    .map_err(setback_of)?;
    if !belongs_to(&made, &run.uid().unwrap_or_default()) {
        let message = format!(
            "A namespace {} exists and is not this run's. It is left alone: create another run.",
            made.name_any()
        );
        return Err(Setback::Final(Cause::new(Reason::ForeignNamespace, message)));
    }
    if made.metadata.deletion_timestamp.is_some() {
        let message = "Someone deleted the sandbox. It is made again once it is gone.";
        return Err(Setback::Passing(Cause::new(Reason::SandboxDeleted, message)));
    }
    let quota = async {
        let quota = ensure(inside(context, permit), namespace::quota(policy), exists).await?;
        wait_until_in_force(inside(context, permit), quota).await
    };
    tokio::try_join!(
        ensure(
            inside(context, permit),
            namespace::network_policy(&context.settings.namespace, &gateway_labels),
            exists
        ),
        ensure(inside(context, permit), namespace::service_account(), exists),
        quota,
        copy_pull_secrets(context, permit),
    )
    .map_err(setback_of)?;
    Ok(Fenced(made))
}

/// Not by [`ensure`], since we may read no Secret outside our own namespace.
async fn copy_pull_secrets(context: &Context, permit: &Permit<Make>) -> kube::Result<()> {
    for secret in namespace::pull_secrets(&context.client, &context.settings).await? {
        create_once(&inside(context, permit), &secret).await?;
    }
    Ok(())
}

/// Creates the present attempt's pod, and notes in `reviewer` its UID or why there will be none.
pub async fn start(
    context: &Context,
    permit: &Permit<Make>,
    Fenced(namespace): &Fenced,
    policy: &Policy,
    reviewer: &mut ReviewerStatus,
) -> Result<(), Setback> {
    let gateway = context.gateway_service.address().ok_or_else(|| context.no_gateway())?;
    let Some(config) = policy.reviewer(&reviewer.row.name) else { return Ok(()) };
    let pod = pod::pod(&reviewer.pod_name(), config, namespace, gateway, &context.settings);
    match ensure::<Pod>(inside(context, permit), pod, false).await {
        Ok(pod) => reviewer.pod_uid = pod.uid(),
        Err(error) => reviewer.failure = Some(refusal::lasting(&error, Reason::PodRefused, "its pod").ok_or(error)?),
    }
    Ok(())
}

fn setback_of(error: kube::Error) -> Setback {
    refusal::lasting(&error, Reason::SandboxRefused, "the run's sandbox").map_or_else(|| error.into(), Setback::Final)
}

pub(super) fn inside<K, P>(context: &Context, permit: &Permit<P>) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
{
    Api::namespaced(context.client.clone(), permit.namespace())
}

/// A read is cheaper than a create that fails.
async fn ensure<K>(api: Api<K>, wanted: K, probably_exists: bool) -> kube::Result<K>
where
    K: Resource + Clone + Debug + Serialize + DeserializeOwned,
{
    if probably_exists && let Some(existing) = api.get_opt(&wanted.name_any()).await? {
        return Ok(existing);
    }
    create_or_get(&api, &wanted).await
}

/// Admission ignores a quota until the quota controller has given it a status.
async fn wait_until_in_force(api: Api<ResourceQuota>, mut quota: ResourceQuota) -> kube::Result<()> {
    for pause in (0..10).map(|round| Duration::from_millis(4 << round)) {
        if quota.status.as_ref().is_some_and(|status| status.hard.is_some() && status.used.is_some()) {
            return Ok(());
        }
        tokio::time::sleep(pause).await;
        quota = api.get(&quota.name_any()).await?;
    }
    let message = "the sandbox's ResourceQuota has no status yet; check kube-controller-manager";
    Err(kube::Error::Api(kube::core::Status::failure(message, "Timeout").boxed()))
}
