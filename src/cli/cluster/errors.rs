//! What the user is told when a cluster cannot be found or reached, or says no.

use anyhow::anyhow;
use kube::config::KubeconfigError;

use crate::api::client::in_words;

/// One of the chart's roles for people.
#[derive(Clone, Copy)]
pub enum ChartRole {
    View,
    Submit,
    Waive,
}

/// Only the first line of the kubeconfig's fault: the others quote the file, which holds credentials.
pub fn no_cluster(error: anyhow::Error) -> anyhow::Error {
    let of_kubeconfig = error.chain().find_map(|cause| cause.downcast_ref::<KubeconfigError>());
    if let Some(KubeconfigError::ParseNoProxy(fault)) = of_kubeconfig {
        return anyhow!(
            "NO_PROXY cannot be read ({fault}); list hosts and networks in it, with one comma between them"
        );
    }
    let fault = of_kubeconfig.map_or_else(|| error.root_cause().to_string(), ToString::to_string);
    let fault = fault.lines().next().unwrap_or_default();
    anyhow!("found no cluster ({fault}); set KUBECONFIG, or use `reviewrun review`, which needs none")
}

pub fn in_plain_words(error: anyhow::Error, role: ChartRole, namespace: &str, is_proxied: bool) -> anyhow::Error {
    let status = match error.downcast_ref() {
        None => return error,
        Some(kube::Error::Api(status)) => status,
        Some(other) => {
            let suspects = if is_proxied { "your kubeconfig, HTTPS_PROXY and NO_PROXY" } else { "your kubeconfig" };
            return anyhow!("cannot reach the cluster ({}); check {suspects}", in_words(other));
        }
    };
    let message = &status.message;
    match status.code {
        401 => anyhow!(
            "the cluster does not accept the login in your kubeconfig; it is wrong or has expired, so log in again"
        ),
        403 if message.contains("\"system:anonymous\"") => {
            anyhow!("your kubeconfig holds no login for this cluster; log in, or choose another --context")
        }
        403 => match role_that_helps(message, role) {
            Some(role) => anyhow!("{message}; ask for the role {role} in the namespace {namespace}"),
            None => anyhow!("{message}; ask the cluster's administrator"),
        },
        404 if status.details.as_ref().is_none_or(|about| about.name.is_empty()) => {
            anyhow!("this cluster does not know reviewrun's resources; install the chart")
        }
        _ => anyhow!("{message}"),
    }
}

/// `None` unless RBAC refused one of our own resources.
fn role_that_helps(refusal: &str, needed: ChartRole) -> Option<&'static str> {
    let (_, asked) = refusal.split_once(" cannot ")?;
    let (verb, resource) = asked.split_once(" resource \"")?;
    let (resource, _) = resource.split_once("\" in API group \"reviewrun.dev\"")?;
    let writes = !["get", "list", "watch"].contains(&verb);
    Some(match needed {
        _ if writes && ["reviewrepositories", "reviewpolicies"].contains(&resource) => "reviewrun-admin",
        ChartRole::View => "reviewrun-view",
        ChartRole::Submit => "reviewrun-submit",
        ChartRole::Waive => "reviewrun-waive",
    })
}

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[test]
    fn a_refusal_names_the_one_thing_that_would_help() {
        let rbac = |user, verb, resource, group| {
            format!(
                "{resource} is forbidden: User \"{user}\" cannot {verb} resource \"{resource}\" in API group \"{group}\""
            )
        };
        let ours = |verb, resource| rbac("dev", verb, resource, "reviewrun.dev");
        let cases = [
            (403, ours("get", "reviewruns"), ChartRole::View, "role reviewrun-view in the namespace shop"),
            (403, ours("get", "reviewruns"), ChartRole::Waive, "role reviewrun-waive in the namespace shop"),
            (403, ours("patch", "reviewrepositories"), ChartRole::View, "role reviewrun-admin in the namespace shop"),
            (403, rbac("dev", "create", "secrets", ""), ChartRole::View, "ask the cluster's administrator"),
            (403, "exceeded quota: runs".to_owned(), ChartRole::Submit, "ask the cluster's administrator"),
            (403, rbac("system:anonymous", "get", "reviewruns", "reviewrun.dev"), ChartRole::View, "another --context"),
            (401, "Unauthorized".to_owned(), ChartRole::View, "log in again"),
        ];
        for (code, message, role, advice) in cases {
            let error = kube::Error::Api(Status::failure(&message, "").with_code(code).boxed());
            let told = in_plain_words(error.into(), role, "shop", false).to_string();
            assert!(told.ends_with(advice), "{told}");
        }
    }
}
