//! A sandbox's namespace, and the objects that fence it in.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Namespace, ResourceQuota, Secret, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::pod;
use crate::api::settings::Settings;
use crate::api::{ReviewRun, names};
use crate::protocol::SANDBOX_PORT;
use crate::review::policy::Policy;

/// The name of the NetworkPolicy, the ResourceQuota and the ServiceAccount.
pub const FENCE: &str = "reviewer";

pub fn typed<K: DeserializeOwned>(manifest: Value) -> K {
    serde_json::from_value(manifest).expect("our manifests fit their kinds")
}

/// With the installer's labels and annotations, which cannot replace ours.
pub fn decorated<K: ResourceExt>(mut object: K, settings: &Settings) -> K {
    *object.labels_mut() = settings.sandbox.labels.clone().into_iter().chain(object.labels().clone()).collect();
    *object.annotations_mut() =
        settings.sandbox.annotations.clone().into_iter().chain(object.annotations().clone()).collect();
    object
}

pub fn namespace(name: &str, run: &ReviewRun, settings: &Settings) -> Namespace {
    let (managed_by, us) = names::made_by_us();
    let namespace = typed(json!({"metadata": {
        "name": name,
        "labels": {
            managed_by: us,
            names::RUN_UID: run.uid().unwrap_or_default(),
            names::TEAM: run.namespace().unwrap_or_default(),
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/enforce-version": "latest",
        },
        "annotations": {names::RUN: names::reference(run)},
    }}));
    decorated(namespace, settings)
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

/// Copies of the installer's pull secrets. Only the kubelet reads them: no pod mounts one, or has an API token.
pub async fn pull_secrets(client: &kube::Client, settings: &Settings) -> kube::Result<Vec<Secret>> {
    let api = kube::Api::<Secret>::namespaced(client.clone(), &settings.namespace);
    let copy = async |name: &String| {
        let Secret { data, type_, .. } = api.get(name).await?;
        Ok(Secret { data, type_, ..typed(json!({"metadata": {"name": name}})) })
    };
    futures::future::try_join_all(settings.sandbox.image_pull_secrets.iter().map(copy)).await
}
