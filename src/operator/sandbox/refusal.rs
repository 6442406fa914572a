//! Tells the API server's refusals that pass by themselves from those that last. Pure.

use kube::core::Status;

use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text;

/// A missing right, which has a wait of its own, and a namespace that is not quite there or is going.
const PASSING: [&str; 7] = [
    "cannot create resource",
    "cannot get resource",
    "being terminated",
    "error looking up service account",
    "status unknown for quota",
    "not yet ready to handle request",
    // OpenShift gives a new namespace its range of user ids a moment later.
    "unable to find annotation openshift.io/sa.scc",
];

/// The cause, if asking again for `what` cannot help.
pub fn lasting(error: &kube::Error, reason: Reason, what: &str) -> Option<Cause> {
    let kube::Error::Api(status) = error else { return None };
    let message = format!(
        "The cluster refused {what}. Mend the policy, the chart's sandbox values or the cluster's rule. {}",
        status.message
    );
    is_lasting(status).then(|| Cause::new(reason, text::head(&message, 1000)))
}

fn is_lasting(status: &Status) -> bool {
    let says = |words: &&str| status.message.contains(words);
    match status.code {
        400 | 413 | 422 => true,
        403 if says(&"exceeded quota") => is_over_an_unused_quota(&status.message),
        403 => !PASSING.iter().any(says),
        // A webhook may deny with any code.
        _ => says(&"denied the request"),
    }
}

/// A quota that other pods use has room again when they end.
fn is_over_an_unused_quota(message: &str) -> bool {
    let used = message.split_once("used: ").and_then(|(_, rest)| rest.split_once(", limited: "));
    used.is_some_and(|(used, _)| used.split(',').all(|amount| amount.ends_with("=0")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_lasts_unless_it_is_known_to_pass() {
        let cases = [
            (403, "maximum memory usage per Container is 1Gi, but limit is 2Gi", true),
            (403, "no PriorityClass with name reviews was found", true),
            (403, "pod rejected: RuntimeClass \"gvisor\" not found", true),
            (403, "failed quota: company: must specify limits.cpu for: runner", true),
            (
                403,
                "exceeded quota: company, requested: limits.memory=6Gi, used: limits.memory=0, limited: limits.memory=1Gi",
                true,
            ),
            (403, "exceeded quota: reviewer, requested: pods=1, used: pods=20, limited: pods=20", false),
            (403, "User \"controller\" cannot create resource \"pods\" in API group \"\"", false),
            (403, "unable to create new content in namespace a because it is being terminated", false),
            (403, "error looking up service account a/reviewer: serviceaccount \"reviewer\" not found", false),
            (422, "ValidatingAdmissionPolicy 'a' with binding 'a' denied request", true),
            (500, "failed calling webhook \"a.example\"", false),
            (404, "namespaces \"a\" not found", false),
            (429, "too many requests", false),
        ];
        for (code, message, expected) in cases {
            assert_eq!(is_lasting(&Status::failure(message, "").with_code(code)), expected, "{message}");
        }
    }
}
