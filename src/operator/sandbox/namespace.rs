//! A sandbox's namespace, and the objects that fence it in. Pure.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Namespace, ResourceQuota, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::pod;
use crate::api::{ReviewRun, names};
use crate::protocol::SANDBOX_PORT;
use crate::review::policy::Policy;

/// The name of the NetworkPolicy, the ResourceQuota and the ServiceAccount.
pub const FENCE: &str = "reviewer";

pub fn typed<K: DeserializeOwned>(manifest: Value) -> K {
    serde_json::from_value(manifest).expect("our manifests fit their kinds")
}

pub fn namespace(name: &str, run: &ReviewRun) -> Namespace {
    let (managed_by, us) = names::made_by_us();
    typed(json!({"metadata": {
        "name": name,
        "labels": {
            managed_by: us,
            names::RUN_UID: run.uid(),
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/enforce-version": "latest",
        },
        "annotations": {names::RUN: names::reference(run)},
    }}))
}

/// Nothing in, and nothing out but to one port of the gateway: not even DNS.
pub fn network_policy(gateway_namespace: &str, gateway_labels: &BTreeMap<String, String>) -> NetworkPolicy {
    typed(json!({
        "metadata": {"name": FENCE},
        "spec": {
            "podSelector": {},
            "policyTypes": ["Ingress", "Egress"],
            "egress": [{
                "to": [{
                    "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": gateway_namespace}},
                    "podSelector": {"matchLabels": gateway_labels},
                }],
                "ports": [{"protocol": "TCP", "port": SANDBOX_PORT}],
            }],
        },
    }))
}

/// Room for each reviewer twice, since an attempt may start while the last is still going away.
pub fn quota(policy: &Policy) -> ResourceQuota {
    let memory: u64 = policy.reviewers.iter().map(pod::memory_limit).sum();
    typed(json!({
        "metadata": {"name": FENCE},
        "spec": {"hard": {
            "pods": (2 * policy.reviewers.len()).to_string(),
            "limits.memory": (2 * memory).to_string(),
            "services": "0",
            "persistentvolumeclaims": "0",
        }},
    }))
}

/// It has no rights. It is ours because `default` is made some time after its namespace.
pub fn service_account() -> ServiceAccount {
    typed(json!({"metadata": {"name": FENCE}, "automountServiceAccountToken": false}))
}
