//! One reviewer's pod. Pure.

use std::net::{IpAddr, SocketAddr};

use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::namespace::{FENCE, decorated, typed};
use crate::api::names;
use crate::api::settings::Settings;
use crate::operator::run::limits::{amount, granted};
use crate::protocol::{
    AUDIENCE, SANDBOX_PORT, SHIM_FOLDER, SHIM_NAME, SHIM_SOCKET, TOKEN_FILE, WORKLOAD_CONTAINER, WORKSPACE_FOLDER,
};
use crate::review::policy::{Resources, Reviewer, Service};

const USER: u32 = 65532;
const RUNNER_MEMORY: &str = "2Gi";
const WORKLOAD_MEMORY: &str = "4Gi";
const SERVICE_MEMORY: &str = "1Gi";
const STORAGE: &str = "10Gi";
/// Where storage is reserved, a pod's containers share a ceiling.
const RESERVED_SERVICE_STORAGE: &str = "1Gi";
/// For the shim and the log.
const RUNNER_STORAGE: &str = "256Mi";
/// A node that is drained to save money takes the review with it. The installer may replace these.
const KEEP_NODE: [(&str, &str); 2] =
    [("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), ("karpenter.sh/do-not-disrupt", "true")];

pub fn pod(name: &str, reviewer: &Reviewer, namespace: &Namespace, gateway: IpAddr, settings: &Settings) -> Pod {
    let run = namespace.annotations().get(names::RUN);
    let label = |name| namespace.labels().get(name).cloned().unwrap_or_default();
    let (token_folder, token_name) = TOKEN_FILE.rsplit_once('/').unwrap_or_default();
    let mut parts = PodParts { settings, containers: vec![], volumes: vec![] };
    let mut mounts = vec![json!({"name": "token", "mountPath": token_folder, "readOnly": true})];
    mounts.extend(reviewer.runs_code().then(|| json!({"name": "shim", "mountPath": SHIM_FOLDER})));
    let runner_resources = json!({"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": RUNNER_MEMORY}});
    parts.containers.push(container(json!({
        "name": "runner",
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "args": ["runner", "--gateway", SocketAddr::new(gateway, SANDBOX_PORT), "--run", run],
        "resources": with_storage(runner_resources, RUNNER_STORAGE, settings),
        "volumeMounts": mounts,
    })));
    let token = json!({"serviceAccountToken": {"audience": AUDIENCE, "expirationSeconds": 3600, "path": token_name}});
    parts.volumes.push(json!({"name": "token", "projected": {"sources": [token]}}));
    if reviewer.runs_code() {
        parts.add_workload(reviewer);
        services_of(reviewer).iter().for_each(|service| parts.add_service(service));
    }
    let sandbox = &settings.sandbox;
    let if_set = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
    let user = (!settings.assigned_user_ids).then_some(USER);
    let pod = typed(json!({
        "metadata": {
            "name": name,
            "labels": {names::RUN_UID: label(names::RUN_UID), names::TEAM: label(names::TEAM), names::REVIEWER: reviewer.name},
            "annotations": {names::RUN: run},
            // Some network plugins apply no policy to a pod without an owner.
            "ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": namespace.name_any(), "uid": namespace.uid()}],
        },
        "spec": {
            "restartPolicy": "Never",
            "serviceAccountName": FENCE,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            // With 0 the object would go before its processes do.
            "terminationGracePeriodSeconds": 1,
            // No name server can be reached. A lookup then fails at once instead of timing out.
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": user,
                "runAsGroup": user,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "nodeSelector": sandbox.node_selector,
            "tolerations": sandbox.tolerations,
            "runtimeClassName": if_set(&sandbox.runtime_class_name),
            "priorityClassName": if_set(&sandbox.priority_class_name),
            "imagePullSecrets": sandbox.image_pull_secrets.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
            "containers": parts.containers,
            "volumes": parts.volumes,
        },
    }));
    let mut pod: Pod = decorated(pod, settings);
    for (name, value) in KEEP_NODE {
        pod.annotations_mut().entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }
    pod
}

struct PodParts<'a> {
    settings: &'a Settings,
    containers: Vec<Value>,
    volumes: Vec<Value>,
}

impl PodParts<'_> {
    fn add_workload(&mut self, reviewer: &Reviewer) {
        let settings = self.settings;
        let shim = format!("{SHIM_FOLDER}/{SHIM_NAME}");
        let given = resources_of(reviewer);
        self.volumes.push(json!({"name": "shim", "emptyDir": {}}));
        // The runner puts the shim there. An init container would cost every pod about a second.
        let wait = "until [ -e \"$0\" ]; do sleep 0.02 2>/dev/null || sleep 1; done; exec \"$0\" \"$@\"";
        let size = storage(given, STORAGE, settings);
        let mut mounts = self.scratch("workload", [WORKSPACE_FOLDER, "/tmp"], size);
        mounts.push(json!({"name": "shim", "mountPath": SHIM_FOLDER, "readOnly": true}));
        // First, since containers start in order: the runner's clock then does not run while this image is pulled.
        self.containers.insert(
            0,
            container(json!({
                "name": WORKLOAD_CONTAINER,
                "image": reviewer.image(),
                "command": ["/bin/sh", "-c", wait, shim, "--connect", SHIM_SOCKET, "--root", WORKSPACE_FOLDER],
                "workingDir": WORKSPACE_FOLDER,
                "resources": with_storage(resources(given, WORKLOAD_MEMORY, settings), size, settings),
                "volumeMounts": mounts,
            })),
        );
    }

    fn add_service(&mut self, service: &Service) {
        let name = format!("service-{}", service.name);
        let needs = service.needs();
        // The kubelet would expand `$(NAME)` and `$$`.
        let literal = |text: &String| text.replace('$', "$$");
        let (given, settings) = (service.resources.as_ref(), self.settings);
        let default_size = if settings.sandbox.reserve_storage { RESERVED_SERVICE_STORAGE } else { STORAGE };
        let size = storage(given, default_size, settings);
        let mounts = self.scratch(&name, needs.writable.iter().map(String::as_str), size);
        self.containers.insert(0, container(json!({
            "name": name,
            "image": service.image,
            "args": service.args.iter().map(literal).collect::<Vec<_>>(),
            "env": needs.env.iter().map(|(name, value)| json!({"name": name, "value": literal(value)})).collect::<Vec<_>>(),
            "resources": with_storage(resources(given, SERVICE_MEMORY, settings), size, settings),
            "volumeMounts": mounts,
        })));
    }

    /// Adds an empty volume for each folder, and returns the mounts.
    fn scratch<'a>(&mut self, owner: &str, folders: impl IntoIterator<Item = &'a str>, size: &str) -> Vec<Value> {
        let mount = |(index, folder)| {
            let name = format!("{owner}-{index}");
            self.volumes.push(json!({"name": name, "emptyDir": {"sizeLimit": size}}));
            json!({"name": name, "mountPath": folder})
        };
        folders.into_iter().enumerate().map(mount).collect()
    }
}

fn container(mut container: Value) -> Value {
    container["terminationMessagePolicy"] = json!("FallbackToLogsOnError");
    container["securityContext"] =
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
    container
}

/// What the policy asks for is reserved. The defaults reserve little, and only cap.
fn resources(given: Option<&Resources>, default_memory: &str, settings: &Settings) -> Value {
    let (Resources { cpu, memory, .. }, most) = (given.cloned().unwrap_or_default(), &settings.sandbox.max_resources);
    let both = |default_cpu, default_memory| {
        json!({
            "cpu": granted(cpu.as_deref(), default_cpu, most.cpu.as_deref()),
            "memory": granted(memory.as_deref(), default_memory, most.memory.as_deref()),
        })
    };
    json!({"requests": both("50m", "128Mi"), "limits": both("2", default_memory)})
}

fn storage<'a>(given: Option<&'a Resources>, default: &'a str, settings: &'a Settings) -> &'a str {
    let most = settings.sandbox.max_resources.storage.as_deref();
    granted(given.and_then(|given| given.storage.as_deref()), default, most)
}

fn with_storage(mut resources: Value, size: &str, settings: &Settings) -> Value {
    if settings.sandbox.reserve_storage {
        resources["requests"]["ephemeral-storage"] = json!(size);
        resources["limits"]["ephemeral-storage"] = json!(size);
    }
    resources
}

fn resources_of(reviewer: &Reviewer) -> Option<&Resources> {
    reviewer.workspace.as_ref()?.resources.as_ref()
}

fn services_of(reviewer: &Reviewer) -> &[Service] {
    reviewer.workspace.as_ref().map_or(&[], |workspace| &workspace.services)
}

/// No less than the sum of the pod's memory limits, in bytes.
pub fn memory_limit(reviewer: &Reviewer) -> u64 {
    let bytes = |given: Option<&Resources>, default: &str| {
        let size = given.and_then(|given| given.memory.as_deref()).unwrap_or(default);
        amount(size) as u64
    };
    let workload = if reviewer.runs_code() { bytes(resources_of(reviewer), WORKLOAD_MEMORY) } else { 0 };
    let services = services_of(reviewer).iter().map(|service| bytes(service.resources.as_ref(), SERVICE_MEMORY));
    bytes(None, RUNNER_MEMORY) + workload + services.sum::<u64>()
}
