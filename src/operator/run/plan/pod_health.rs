//! Reads from a pod's status that its reviewer will never report, and why.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};

use crate::api::settings::Settings;
use crate::review::mask::mask;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::review::text;

/// The runner enforces the reviewer's timeout itself. This is for a runner that hangs too.
const REPORTING_TIME: Duration = Duration::from_secs(45);
/// For pulling images, once the pod has a node.
const STARTING_TIME: Duration = Duration::from_secs(15 * 60);
/// How long the kubelet may go on trying a pull that fails, from when it took the pod.
const PULL_PATIENCE: Duration = Duration::from_secs(5 * 60);
const PASSING_IMAGE_FAULTS: [&str; 4] =
    ["ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable"];
const LASTING_IMAGE_FAULTS: [&str; 2] = ["InvalidImageName", "ErrImageNeverPull"];
/// How registries and container runtimes say that there is no such image, or none for us.
const REGISTRY_REFUSALS: [&str; 8] = [
    "not found",
    "manifest unknown",
    "name unknown",
    "no match for platform",
    "denied",
    "unauthorized",
    "403 forbidden",
    "no basic auth credentials",
];

/// Why the pod, which was created, cannot be expected to report. It may have reported already.
pub fn trouble(pod: Option<&Pod>, reviewer: &Reviewer, settings: &Settings, now: Timestamp) -> Option<Cause> {
    let Some(pod) = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else {
        return Some(lost("it was deleted"));
    };
    let found = (evicted(pod))
        .or_else(|| containers(pod).find_map(out_of_memory))
        .or_else(|| cannot_pull(pod, now))
        .or_else(|| containers(pod).find_map(cannot_start))
        .or_else(|| crashed(pod))
        .or_else(|| late(pod, reviewer, settings, now))?;
    Some(Cause { message: text::head(&mask(&found.message), 1000), ..found })
}

/// Whether none of its containers will run again.
pub fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}

/// What keeps a pod from starting for now.
pub fn holdup(pod: &Pod) -> Option<Cause> {
    if let Some(why) = unschedulable(pod) {
        return Some(Cause::new(Reason::WaitingForNode, why));
    }
    let FailedPull { image, .. } = containers(pod).find_map(FailedPull::of)?;
    Some(Cause::new(Reason::WaitingForImage, format!("A pull of {image} failed. The kubelet tries again.")))
}

/// The scheduler's words, while it finds no node.
fn unschedulable(pod: &Pod) -> Option<&str> {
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
    Cause::new(Reason::PodLost, format!("Its pod was lost ({how}). Retry the run."))
}

fn evicted(pod: &Pod) -> Option<Cause> {
    let status = pod.status.as_ref()?;
    let message = status.message.as_deref().unwrap_or_default();
    if status.reason.as_deref() == Some("Evicted") && message.contains("limit") {
        return Some(Cause::new(Reason::DiskFull, format!("{message} Raise workspace.resources.storage.")));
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
    (ended.reason.as_deref() == Some("OOMKilled") && ended.exit_code != 0)
        .then(|| Cause::new(Reason::OutOfMemory, message))
}

struct FailedPull<'a> {
    image: &'a str,
    reason: &'a str,
    detail: &'a str,
}

impl<'a> FailedPull<'a> {
    fn of(container: &'a ContainerStatus) -> Option<Self> {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let (reason, detail) = (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
        let is_about_the_image = PASSING_IMAGE_FAULTS.contains(&reason) || LASTING_IMAGE_FAULTS.contains(&reason);
        is_about_the_image.then_some(Self { image: &container.image, reason, detail })
    }

    fn is_lasting(&self) -> bool {
        // What is quoted is the image's name or URL, which may hold any word.
        let said = self.detail.split('"').step_by(2).collect::<String>().to_lowercase();
        LASTING_IMAGE_FAULTS.contains(&self.reason) || REGISTRY_REFUSALS.iter().any(|words| said.contains(words))
    }
}

fn cannot_pull(pod: &Pod, now: Timestamp) -> Option<Cause> {
    let taken = pod.status.as_ref()?.start_time.as_ref();
    let is_late = taken.is_some_and(|taken| now >= taken.0 + PULL_PATIENCE);
    let FailedPull { image, reason, detail } =
        containers(pod).filter_map(FailedPull::of).find(|pull| is_late || pull.is_lasting())?;
    let message = format!("Cannot pull {image}. Check its name, its registry and the pull secrets. {reason}: {detail}");
    Some(Cause::new(Reason::ImagePullFailed, message))
}

fn cannot_start(container: &ContainerStatus) -> Option<Cause> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (reason, detail) = (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
    let message = format!("The {} container cannot start. Check its image. {detail}", container.name);
    (reason == "CreateContainerConfigError").then(|| Cause::new(Reason::CannotStart, message))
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
        return Some(Cause::new(
            Reason::CannotStart,
            format!("{message} {}", end.message.as_deref().unwrap_or_default()),
        ));
    }
    let last_words = text::tail(&mask(end.message.as_deref().unwrap_or_default().trim()), 700);
    let message = format!(
        "The {name} container ended with exit code {} and no report. Retry the run. {last_words}",
        end.exit_code
    );
    Some(Cause::new(Reason::Crashed, message.trim_end()))
}

fn late(pod: &Pod, reviewer: &Reviewer, settings: &Settings, now: Timestamp) -> Option<Cause> {
    let created = pod.metadata.creation_timestamp.as_ref()?.0;
    let patience = settings.sandbox.schedule_timeout;
    if let Some(why) = unschedulable(pod) {
        let message = format!("No node took its pod in {patience:#}. Lower its resources, or add room. {why}");
        return (now >= created + patience).then(|| Cause::new(Reason::Unschedulable, message));
    }
    let runner = containers(pod).find(|container| container.name == "runner");
    match runner.and_then(|runner| runner.state.as_ref()?.running.as_ref()?.started_at.as_ref()) {
        Some(started) => (now >= started.0 + reviewer.time_limit() + REPORTING_TIME).then(|| {
            let limit = humantime::format_duration(reviewer.time_limit());
            Cause::new(
                Reason::TimedOut,
                format!("It did not report within its timeout of {limit}. Raise timeout, or retry the run."),
            )
        }),
        None => (now >= created + patience + STARTING_TIME).then(|| {
            Cause::new(
                Reason::CannotStart,
                "Its pod did not start in 15 minutes. Check the node's kubelet and network plugin.",
            )
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn reason(status: Value, age: i64) -> Option<Reason> {
        let pod = json!({"metadata": {"creationTimestamp": Timestamp::UNIX_EPOCH}, "status": status});
        let mut settings = Settings::default();
        settings.sandbox.schedule_timeout = jiff::SignedDuration::from_mins(5);
        let now = Timestamp::from_second(age).unwrap();
        trouble(Some(&serde_json::from_value(pod).unwrap()), &Reviewer::default(), &settings, now)
            .map(|cause| cause.reason)
    }

    fn container(name: &str, state: Value) -> Value {
        json!({"startTime": Timestamp::UNIX_EPOCH, "containerStatuses": [{"name": name, "state": state}]})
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
            (container("runner", running), 700, Some(Reason::TimedOut)),
            (container("runner", ended(0, "Completed")), 1, Some(Reason::Crashed)),
            (container("workload", ended(0, "OOMKilled")), 1, None),
            (container("workload", ended(137, "OOMKilled")), 1, Some(Reason::OutOfMemory)),
            (container("workload", ended(128, "StartError")), 1, Some(Reason::CannotStart)),
            (container("workload", waiting("ErrImagePull", "not found")), 1, Some(Reason::ImagePullFailed)),
            (container("workload", waiting("ErrImagePull", "pull QPS exceeded")), 1, None),
            (container("workload", waiting("ErrImagePull", "pull access denied")), 1, Some(Reason::ImagePullFailed)),
            (container("workload", waiting("ErrImagePull", "pull \"denied:1\": 503 Service Unavailable")), 1, None),
            (container("workload", waiting("ImagePullBackOff", "Back-off pulling image")), 299, None),
            (
                container("workload", waiting("ImagePullBackOff", "Back-off pulling image")),
                300,
                Some(Reason::ImagePullFailed),
            ),
            (container("workload", waiting("InvalidImageName", "")), 1, Some(Reason::ImagePullFailed)),
            (container("runner", waiting("ContainerCreating", "")), 2000, Some(Reason::CannotStart)),
            (no_node.clone(), 299, None),
            (no_node, 300, Some(Reason::Unschedulable)),
            (evicted("The node was low on resource: memory."), 1, Some(Reason::PodLost)),
            (evicted("Usage of EmptyDir volume exceeds the limit 1Gi."), 1, Some(Reason::DiskFull)),
        ];
        for (status, age, expected) in cases {
            assert_eq!(reason(status.clone(), age), expected, "{status}");
        }
    }
}
