//! Removes a sandbox, pods first, and says "gone" only on seeing it absent.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::{DeleteParams, ListParams, Preconditions};
use kube::runtime::reflector::ObjectRef;
use kube::{Api, ResourceExt};

use super::belongs_to;
use super::create::inside;
use super::permit::{Permit, Remove, ask};
use crate::operator::context::{Context, WatchCaches};
use crate::operator::run::plan::has_ended;
use crate::operator::setback::Setback;
use crate::review::text::some_of;

/// Deleting a sandbox costs the API server over a hundred calls. Among this many, verdicts come first for a while.
const CROWD: usize = 12;
const YIELD_FOR: SignedDuration = SignedDuration::from_secs(30);
/// A namespace takes about 6 s to go.
const PATIENCE: SignedDuration = SignedDuration::from_secs(20);

#[derive(Debug, PartialEq)]
pub enum Cleanup {
    Gone,
    /// The name is someone else's, or was never used.
    NothingOfOurs,
    UnderWay,
    /// With what still holds the namespace.
    Stuck(String),
    Refused(String),
}

#[derive(Debug, PartialEq)]
enum CleanupStep {
    DeletePods,
    DeleteNamespace,
    Say(Cleanup),
}

/// Takes the next step. The caches can only say to wait: all else is read live.
///
/// `is_spent` says that the pods ran none of the change's code and have reported, so that they end by themselves.
pub async fn remove(context: &Context, name: &str, run_uid: &str, is_spent: bool) -> Result<Cleanup, Setback> {
    let WatchCaches { sandboxes, pods, .. } = &context.caches;
    if let Some(namespace) = sandboxes.get(&ObjectRef::new(name)) {
        let pods = pods.state_filter(|pod| pod.metadata.namespace.as_deref() == Some(name));
        let is_young = namespace.creation_timestamp().is_some_and(|created| Timestamp::now() < created.0 + YIELD_FOR);
        let is_crowded = sandboxes.len() >= CROWD && context.queue.usage().values().any(|pods| pods.live > 0);
        let yields = is_young && is_crowded && (is_spent || pods.iter().all(|pod| has_ended(pod)));
        if yields || next_step(&namespace, &pods, Timestamp::now()) == CleanupStep::Say(Cleanup::UnderWay) {
            return Ok(Cleanup::UnderWay);
        }
    }
    let namespaces = Api::<Namespace>::all(context.client.clone());
    let Some(namespace) = namespaces.get_opt(name).await? else { return Ok(Cleanup::Gone) };
    if !belongs_to(&namespace, run_uid) {
        return Ok(Cleanup::NothingOfOurs);
    }
    let pods = Api::<Pod>::namespaced(context.client.clone(), name).list(&ListParams::default()).await?;
    let mut pods: Vec<_> = pods.into_iter().map(Arc::new).collect();
    let permit = async || ask::<Remove>(&context.client, name).await.map_err(Setback::Denied);
    match next_step(&namespace, &pods, Timestamp::now()) {
        CleanupStep::Say(progress) => return Ok(progress),
        CleanupStep::DeletePods => {
            pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
            stop(context, &permit().await?, &pods).await?;
        }
        CleanupStep::DeleteNamespace => {
            drop(namespaces.delete_opt(permit().await?.namespace(), &only(&namespace)).await?)
        }
    }
    Ok(Cleanup::UnderWay)
}

fn next_step(namespace: &Namespace, pods: &[Arc<Pod>], now: Timestamp) -> CleanupStep {
    if pods.iter().any(|pod| pod.metadata.deletion_timestamp.is_none()) {
        return CleanupStep::DeletePods;
    }
    // A namespace's objects may go in any order, and no running pod may outlive its NetworkPolicy.
    if namespace.metadata.deletion_timestamp.is_none() && pods.iter().all(|pod| has_ended(pod) || !has_node(pod)) {
        return CleanupStep::DeleteNamespace;
    }
    let objects = pods.iter().map(|pod| &pod.metadata).chain([&namespace.metadata]);
    let is_recent = objects.flat_map(|object| &object.deletion_timestamp).any(|deleted| now < deleted.0 + PATIENCE);
    CleanupStep::Say(if is_recent { Cleanup::UnderWay } else { Cleanup::Stuck(holders(namespace, pods)) })
}

pub async fn stop<P>(context: &Context, permit: &Permit<P>, pods: &[Arc<Pod>]) -> Result<(), Setback> {
    let api = inside::<Pod, P>(context, permit);
    for pod in pods {
        api.delete_opt(&pod.name_any(), &only(&**pod)).await?;
    }
    Ok(())
}

/// Deletes this very object, never a later one of its name.
pub fn only(object: &impl ResourceExt) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { uid: object.uid(), resource_version: None })
}

fn has_node(pod: &Pod) -> bool {
    pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some())
}

/// The namespace's own conditions can claim that all is removed while a pod remains, so pods are named too.
fn holders(namespace: &Namespace, pods: &[Arc<Pod>]) -> String {
    let pods = pods.iter().map(|pod| match pod.finalizers() {
        [] => format!("the pod {}, which its node has not yet stopped", pod.name_any()),
        finalizers => format!("the finalizer {} on the pod {}", some_of(finalizers), pod.name_any()),
    });
    let finalizers = namespace.finalizers().iter().map(|finalizer| format!("its finalizer {finalizer}"));
    let conditions = namespace.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let faults =
        conditions.filter(|condition| condition.status == "True").filter_map(|condition| condition.message.clone());
    let holders: Vec<_> = pods.chain(finalizers).chain(faults).collect();
    if holders.is_empty() { "the namespace controller, which has not finished".to_owned() } else { some_of(&holders) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::namespace::typed;
    use super::*;

    #[test]
    fn pods_stop_before_their_namespace_goes_and_a_long_wait_is_named() {
        let (long_ago, now) = (Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH + PATIENCE);
        let stuck = |holder: &str| CleanupStep::Say(Cleanup::Stuck(holder.to_owned()));
        let cases = [
            (None, Some(("Succeeded", None)), CleanupStep::DeletePods),
            (Some(now), Some(("Running", None)), CleanupStep::DeletePods),
            (None, Some(("Running", Some(now))), CleanupStep::Say(Cleanup::UnderWay)),
            (None, Some(("Running", Some(long_ago))), stuck("the pod a-1, which its node has not yet stopped")),
            (None, Some(("Failed", Some(long_ago))), CleanupStep::DeleteNamespace),
            (None, None, CleanupStep::DeleteNamespace),
            (Some(now), Some(("Failed", Some(long_ago))), CleanupStep::Say(Cleanup::UnderWay)),
            (Some(long_ago), None, stuck("the namespace controller, which has not finished")),
        ];
        for (deleted, pod, expected) in cases {
            let pod = pod.map(|(phase, deleted)| {
                let metadata = json!({"name": "a-1", "deletionTimestamp": deleted});
                let spec = json!({"nodeName": "node", "containers": []});
                Arc::new(typed(json!({"metadata": metadata, "spec": spec, "status": {"phase": phase}})))
            });
            let namespace = typed(json!({"metadata": {"deletionTimestamp": deleted}}));
            assert_eq!(next_step(&namespace, pod.as_slice(), now), expected, "{deleted:?} {pod:?}");
        }
    }
}
