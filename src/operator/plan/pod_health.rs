//! Reads from a pod's status that its reviewer will never report, and why.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};

use crate::api::settings::Settings;
use crate::review::mask::mask;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::text;

/// The runner enforces the reviewer's timeout itself. This is for a runner that hangs too.
const REPORTING_TIME: Duration = Duration::from_secs(45);
/// For pulling images, once the pod has a node.
const STARTING_TIME: Duration = Duration::from_secs(15 * 60);
const IMAGE_FAULTS: [&str; 5] =
    ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"];

/// Why the pod, which was created, cannot be expected to report. It may have reported already.
pub fn trouble(pod: Option<&Pod>, reviewer: &Reviewer, settings: &Settings, now: Timestamp) -> Option<Cause> {
    let Some(pod) = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else {
        return Some(lost("it was deleted"));
    };
    let found = (evicted(pod))
        .or_else(|| containers(pod).find_map(out_of_memory))
        .or_else(|| containers(pod).find_map(cannot_start))
        .or_else(|| crashed(pod))
        .or_else(|| late(pod, reviewer, settings, now))?;
    Some(Cause { message: text::head(&mask(&found.message), 1000), ..found })
}

/// Whether none of its containers will run again.
pub fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}

/// The scheduler's words, while it finds no node.
pub fn unschedulable(pod: &Pod) -> Option<&str> {
    let scheduled = condition(pod, "PodScheduled").filter(|condition| condition.status == "False")?;
    scheduled.message.as_deref().or(scheduled.reason.as_deref())
}

fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    // Ours have no init container, but an admission webhook may add one.
    pod.status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().chain(&status.container_statuses))
        .flatten()
}

fn lost(how: &str) -> Cause {
    Cause::new("PodLost", format!("Its pod was lost ({how}). Retry the run."))
}

fn evicted(pod: &Pod) -> Option<Cause> {
    let status = pod.status.as_ref()?;
    let message = status.message.as_deref().unwrap_or_default();
    if status.reason.as_deref() == Some("Evicted") && message.contains("limit") {
        return Some(Cause::new("DiskFull", format!("{message} Raise workspace.resources.storage.")));
    }
    if let Some(disruption) = condition(pod, "DisruptionTarget").filter(|condition| condition.status == "True") {
        return Some(lost(disruption.message.as_deref().unwrap_or("disrupted")));
    }
    status.reason.as_ref().filter(|_| has_ended(pod)).map(|reason| lost(&format!("{reason}: {message}")))
}

fn out_of_memory(container: &ContainerStatus) -> Option<Cause> {
    let ended = container.state.as_ref()?.terminated.as_ref()?;
    let message = format!("The {} container ran out of memory. Raise its resources.memory.", container.name);
    // Under cgroup v1 a container keeps this reason after it has outlived a killed child.
    (ended.reason.as_deref() == Some("OOMKilled") && ended.exit_code != 0).then(|| Cause::new("OutOfMemory", message))
}

fn cannot_start(container: &ContainerStatus) -> Option<Cause> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (reason, detail) = (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
    // The kubelet's own rate limit on pulls passes by itself.
    if IMAGE_FAULTS.contains(&reason) && !detail.contains("QPS exceeded") {
        let message =
            format!("Cannot pull {}. Check its name and the pull secrets. {reason}: {detail}", container.image);
        return Some(Cause::new("ImagePullFailed", message));
    }
    let message = format!("The {} container cannot start. Check its image. {detail}", container.name);
    (reason == "CreateContainerConfigError").then(|| Cause::new("CannotStart", message))
}

fn crashed(pod: &Pod) -> Option<Cause> {
    let ends = containers(pod)
        .filter_map(|container| Some((&*container.name, container.state.as_ref()?.terminated.as_ref()?)));
    let ends = ends.filter(|(name, end)| end.exit_code != 0 || *name == "runner");
    // The runner ends because its workload did, so the others come first.
    let (name, end) = ends.min_by_key(|(name, _)| *name == "runner")?;
    if end.reason.as_deref() == Some("StartError") {
        let message =
            format!("The {name} container cannot start. Check its image, which for a workload must have /bin/sh.");
        return Some(Cause::new("CannotStart", format!("{message} {}", end.message.as_deref().unwrap_or_default())));
    }
    let last_words = text::tail(&mask(end.message.as_deref().unwrap_or_default().trim()), 700);
    let message = format!(
        "The {name} container ended with exit code {} and no report. Retry the run. {last_words}",
        end.exit_code
    );
    Some(Cause::new("Crashed", message.trim_end()))
}

fn late(pod: &Pod, reviewer: &Reviewer, settings: &Settings, now: Timestamp) -> Option<Cause> {
    let created = pod.metadata.creation_timestamp.as_ref()?.0;
    let patience = settings.sandbox.schedule_timeout;
    if let Some(why) = unschedulable(pod) {
        let message = format!("No node took its pod in {patience:#}. Lower its resources, or add room. {why}");
        return (now >= created + patience).then(|| Cause::new("Unschedulable", message));
    }
    let runner = containers(pod).find(|container| container.name == "runner");
    match runner.and_then(|runner| runner.state.as_ref()?.running.as_ref()?.started_at.as_ref()) {
        Some(started) => (now >= started.0 + reviewer.time_limit() + REPORTING_TIME).then(|| {
            let limit = humantime::format_duration(reviewer.time_limit());
            Cause::new(
                "TimedOut",
                format!("It did not report within its timeout of {limit}. Raise timeout, or retry the run."),
            )
        }),
        None => (now >= created + patience + STARTING_TIME).then(|| {
            Cause::new(
                "CannotStart",
                "Its pod did not start in 15 minutes. Check the node's kubelet and network plugin.",
            )
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn reason(status: Value, age: i64) -> Option<String> {
        let pod = json!({"metadata": {"creationTimestamp": Timestamp::UNIX_EPOCH}, "status": status});
        let mut settings = Settings::default();
        settings.sandbox.schedule_timeout = jiff::SignedDuration::from_mins(5);
        let now = Timestamp::from_second(age).unwrap();
        trouble(Some(&serde_json::from_value(pod).unwrap()), &Reviewer::default(), &settings, now)
            .map(|cause| cause.reason)
    }

    fn container(name: &str, state: Value) -> Value {
        json!({"containerStatuses": [{"name": name, "state": state}]})
    }

    #[test]
    fn each_way_for_a_pod_to_fail_has_its_cause() {
        let ended = |code, reason| json!({"terminated": {"exitCode": code, "reason": reason}});
        let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
        let running = json!({"running": {"startedAt": Timestamp::UNIX_EPOCH}});
        let no_node = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes"}]});
        let evicted = |message| json!({"phase": "Failed", "reason": "Evicted", "message": message});
        let cases = [
            (container("runner", running.clone()), 600, None),
            (container("runner", running), 700, Some("TimedOut")),
            (container("runner", ended(0, "Completed")), 1, Some("Crashed")),
            (container("workload", ended(0, "OOMKilled")), 1, None),
            (container("workload", ended(137, "OOMKilled")), 1, Some("OutOfMemory")),
            (container("workload", ended(128, "StartError")), 1, Some("CannotStart")),
            (container("workload", waiting("ErrImagePull", "not found")), 1, Some("ImagePullFailed")),
            (container("workload", waiting("ErrImagePull", "pull QPS exceeded")), 1, None),
            (container("runner", waiting("ContainerCreating", "")), 2000, Some("CannotStart")),
            (no_node.clone(), 299, None),
            (no_node, 300, Some("Unschedulable")),
            (evicted("The node was low on resource: memory."), 1, Some("PodLost")),
            (evicted("Usage of EmptyDir volume exceeds the limit 1Gi."), 1, Some("DiskFull")),
        ];
        for (status, age, expected) in cases {
            assert_eq!(reason(status.clone(), age).as_deref(), expected, "{status}");
        }
    }
}
