//! Removes a sandbox, pods first, and says "gone" only on seeing it absent.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::{DeleteParams, ListParams, Preconditions};
use kube::{Api, ResourceExt};

use super::belongs_to;
use super::create::inside;
use super::permit::{Permit, Remove, ask};
use crate::operator::context::Context;
use crate::operator::plan::has_ended;
use crate::operator::setback::Setback;
use crate::operator::status::CLEANUP_PATIENCE;
use crate::review::text::some_of;

/// Deleting a namespace costs the API server over a hundred calls. In a burst, verdicts come first for a while.
const BUSY_PODS: usize = 12;
const YIELD_FOR: SignedDuration = SignedDuration::from_secs(30);

pub enum Cleanup {
    Gone,
    /// The name is someone else's, or was never used.
    NothingOfOurs,
    /// It is too early to call it stuck.
    Begun,
    /// With what still holds the namespace.
    UnderWay(String),
    Refused(String),
}

/// Takes the next step. Everything is read live.
pub async fn remove(context: &Context, name: &str, run_uid: &str) -> Result<Cleanup, Setback> {
    let namespaces = Api::<Namespace>::all(context.client.clone());
    let Some(namespace) = namespaces.get_opt(name).await? else { return Ok(Cleanup::Gone) };
    if !belongs_to(&namespace, run_uid) {
        return Ok(Cleanup::NothingOfOurs);
    }
    let pods = Api::<Pod>::namespaced(context.client.clone(), name).list(&ListParams::default()).await?.items;
    let undeleted: Vec<_> =
        pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).cloned().map(Arc::new).collect();
    // A namespace's objects may go in any order, and no running pod may outlive its NetworkPolicy.
    let may_go = undeleted.is_empty() && pods.iter().all(|pod| has_ended(pod) || !has_node(pod));
    let is_young = namespace.creation_timestamp().is_some_and(|created| Timestamp::now() < created.0 + YIELD_FOR);
    if may_go && is_young && context.queue.totals().0 >= BUSY_PODS {
        return Ok(Cleanup::Begun);
    }
    let deleted = namespace.metadata.deletion_timestamp.as_ref().map(|deleted| deleted.0);
    if !undeleted.is_empty() || may_go && deleted.is_none() {
        let permit = ask::<Remove>(&context.client, name).await.map_err(Setback::Denied)?;
        stop(context, &permit, &undeleted).await?;
        if may_go {
            namespaces.delete_opt(permit.namespace(), &only(&namespace)).await?;
            return Ok(Cleanup::Begun);
        }
    }
    let is_recent = deleted.is_some_and(|deleted| Timestamp::now() < deleted + CLEANUP_PATIENCE);
    Ok(if is_recent { Cleanup::Begun } else { Cleanup::UnderWay(holders(&namespace, &pods)) })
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
fn holders(namespace: &Namespace, pods: &[Pod]) -> String {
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
