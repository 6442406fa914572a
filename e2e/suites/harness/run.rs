//! One ReviewRun, watched from outside.

use reviewrun::api::{ReviewReport, ReviewReportSpec, ReviewRun, ReviewRunStatus, names};
use reviewrun::review::verdict::Verdict;
use serde_json::Value;

use super::{eventually, get, kubectl};

pub struct Run {
    pub namespace: String,
    pub name: String,
}

impl Run {
    pub fn object(&self) -> ReviewRun {
        serde_json::from_value(get(&["-n", &self.namespace, "reviewrun", &self.name])).unwrap()
    }

    /// Every status that any test sees is checked on the way.
    pub fn status(&self) -> ReviewRunStatus {
        let status = self.object().status.expect("the CRD gives a default status");
        check_invariants(&status);
        status
    }

    pub fn until(&self, what: &str, reached: impl Fn(&ReviewRunStatus) -> bool) -> ReviewRunStatus {
        eventually(&format!("{}: {what}", self.name), || Some(self.status()).filter(&reached))
    }

    #[track_caller]
    pub fn ends(&self, verdict: Verdict) -> ReviewRunStatus {
        let status = self.until("a verdict", |status| status.verdict.is_some());
        assert_eq!(status.verdict, Some(verdict), "{}: {:#?} {:#?}", self.name, status.causes, status.findings);
        status
    }

    /// Waits for `Inconclusive` with this reason, and returns the message.
    #[track_caller]
    pub fn is_inconclusive(&self, reason: &str) -> String {
        let cause = self.ends(Verdict::Inconclusive).causes.remove(0);
        assert_eq!(cause.reason.as_str(), reason, "{cause}");
        cause.message
    }

    pub fn cleaned_up(&self) -> ReviewRunStatus {
        let status = self.until("CleanedUp", |status| status.is_true("CleanedUp"));
        assert!(!self.has_sandbox());
        status
    }

    pub fn sandbox(&self) -> String {
        names::sandbox(&self.object())
    }

    pub fn has_sandbox(&self) -> bool {
        !kubectl(&["get", "namespace", &self.sandbox(), "--ignore-not-found"]).is_empty()
    }

    /// Waits until all of the pod's containers run.
    pub fn running_pod(&self, name: &str) -> Value {
        let sandbox = self.sandbox();
        eventually(&format!("the pod {name}"), || {
            let pods = get(&["-n", &sandbox, "pods"])["items"].as_array()?.clone();
            pods.into_iter().find(|pod| pod["metadata"]["name"] == name && pod["status"]["phase"] == "Running")
        })
    }

    /// Lets a reviewer whose script is [`super::WAIT_FOR_RELEASE`] go on.
    pub fn release(&self, pod: &str) {
        self.running_pod(pod);
        kubectl(&["-n", &self.sandbox(), "exec", pod, "-c", "workload", "--", "touch", "/tmp/go"]);
    }

    pub fn report(&self, reviewer: &str) -> ReviewReportSpec {
        let name = self.status().reviewers.into_iter().find(|each| each.row.name == reviewer).unwrap().report.unwrap();
        serde_json::from_value::<ReviewReport>(get(&["-n", &self.namespace, "reviewreport", &name])).unwrap().spec
    }
}

/// What kstatus and people rely on.
fn check_invariants(status: &ReviewRunStatus) {
    let (has_verdict, passed) = (status.verdict.is_some(), status.verdict == Some(Verdict::Pass));
    assert_eq!(status.is_true("Ready"), passed, "{status:#?}");
    assert_eq!(status.is_true("Complete"), has_verdict, "{status:#?}");
    assert_eq!(status.is_true("Stalled"), has_verdict && !passed, "{status:#?}");
    assert_eq!(status.is_true("Reconciling") || status.observed_generation == -1, !has_verdict, "{status:#?}");
    assert!(status.conditions.iter().all(|condition| !condition.reason.is_empty() && !condition.message.is_empty()));
}
