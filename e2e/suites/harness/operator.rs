//! Handles on the installation, for tests that have the cluster alone.

use std::process::Command;

use serde_json::{Value, json};

use super::{eventually, get, kubectl, try_kubectl};

pub const SYSTEM: &str = "reviewrun-system";
pub const AS_CONTROLLER: &str = "--as=system:serviceaccount:reviewrun-system:reviewrun-controller";
/// A script that runs until [`super::Run::release`].
pub const WAIT_FOR_RELEASE: &str = "until [ -e /tmp/go ]; do sleep 0.1; done";

/// Puts the cluster back when dropped, also after a failure.
pub struct Undo(pub Box<dyn FnMut()>);

impl Drop for Undo {
    fn drop(&mut self) {
        (self.0)();
    }
}

pub fn cluster_script(arguments: &[&str]) {
    assert!(
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/cluster")).args(arguments).status().unwrap().success()
    );
}

pub fn enforcer_off() -> Undo {
    cluster_script(&["enforcer", "off"]);
    Undo(Box::new(|| cluster_script(&["enforcer", "on"])))
}

fn selector(component: &str) -> String {
    format!("app.kubernetes.io/component={component}")
}

/// Gives it no time to finish anything.
pub fn kill(component: &str) {
    kubectl(&["-n", SYSTEM, "delete", "pods", "-l", &selector(component), "--grace-period=0", "--force"]);
}

pub fn stop(component: &'static str) -> Undo {
    let scale = move |replicas| {
        kubectl(&["-n", SYSTEM, "scale", &format!("deployment/reviewrun-{component}"), "--replicas", replicas])
    };
    scale("0");
    eventually("its pods to go", || {
        kubectl(&["-n", SYSTEM, "get", "pods", "-l", &selector(component)]).is_empty().then_some(())
    });
    Undo(Box::new(move || {
        scale("1");
        kubectl(&["-n", SYSTEM, "rollout", "status", &format!("deployment/reviewrun-{component}")]);
    }))
}

pub fn gateway_address() -> String {
    get(&["-n", SYSTEM, "service", "reviewrun-gateway"])["spec"]["clusterIP"].as_str().unwrap().to_owned()
}

/// Where pods reach a server that a test runs.
pub fn node_address() -> String {
    kubectl(&["get", "nodes", "-o", "jsonpath={.items[0].status.addresses[?(@.type=='InternalIP')].address}"])
}

pub fn take_right(verb: &str, resource: &str) -> Undo {
    let set = |rules: &Value| {
        kubectl(&["patch", "clusterrole", "reviewrun-controller", "-p", &json!({"rules": rules}).to_string()])
    };
    let all = get(&["clusterrole", "reviewrun-controller"])["rules"].clone();
    let mut fewer = all.clone();
    for rule in fewer
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|rule| rule["resources"].as_array().unwrap().contains(&json!(resource)))
    {
        rule["verbs"].as_array_mut().unwrap().retain(|each| each != verb);
    }
    set(&fewer);
    eventually("the right to go", || try_kubectl(&["auth", "can-i", verb, resource, "-A", AS_CONTROLLER]).err());
    Undo(Box::new(move || _ = set(&all)))
}

/// The API server's record of the operator's writes and reviews.
pub fn audit_log() -> Vec<Value> {
    let log = std::fs::read_to_string(std::env::var("AUDIT_LOG").unwrap()).unwrap();
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The names of the objects of one kind that the operator has created in a namespace.
pub fn created(resource: &str, namespace: &str) -> Vec<String> {
    let is_wanted = |entry: &Value| {
        let target = &entry["objectRef"];
        target["resource"] == resource && target["namespace"] == namespace && entry["responseStatus"]["code"] == 201
    };
    let mut names: Vec<_> = audit_log()
        .into_iter()
        .filter(is_wanted)
        .map(|entry| entry["objectRef"]["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names
}

/// The fixture server's log.
pub fn access_log() -> String {
    kubectl(&["-n", "fixtures", "exec", "server", "--", "cat", "/var/log/access.log"])
}

pub fn helm(arguments: &[&str]) -> super::Said {
    super::said(
        Command::new("helm")
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["-n", SYSTEM])
            .args(arguments)
            .output()
            .unwrap(),
    )
}

/// Installs or upgrades the chart with the tests' values and these, and waits until no pod of the last version is left.
pub fn install(values: &Value) {
    let upgrade = [
        "upgrade",
        "--install",
        "reviewrun",
        "charts/reviewrun",
        "--skip-crds",
        "--force-conflicts",
        "-f",
        "e2e/values.yaml",
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, values.to_string()).unwrap();
    let said = helm(&[&upgrade[..], &["-f", file.path().to_str().unwrap()]].concat());
    assert_eq!(said.code, 0, "{said:?}");
    kubectl(&["-n", SYSTEM, "rollout", "status", "deployment", "--timeout=180s"]);
    let is_going = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_string();
    eventually("the old pods to go", || {
        (!get(&["-n", SYSTEM, "pods"])["items"].as_array()?.iter().any(is_going)).then_some(())
    });
}

pub fn install_for_now(values: &Value) -> Undo {
    let undo = Undo(Box::new(|| install(&json!({}))));
    install(values);
    undo
}

pub fn leader() -> String {
    kubectl(&["-n", SYSTEM, "get", "lease", "reviewrun-controller", "-o", "jsonpath={.spec.holderIdentity}"])
}

pub fn metrics() -> String {
    kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{SYSTEM}/pods/{}:8080/proxy/metrics", leader())])
}

pub fn gateway_metrics() -> String {
    let address =
        kubectl(&["-n", SYSTEM, "get", "pods", "-l", &selector("gateway"), "-o", "jsonpath={.items[0].status.podIP}"]);
    super::curl(&[&format!("http://{address}:8084/metrics")]).stdout
}

/// The sum of a metric's series that have these labels.
pub fn total(metrics: &str, name: &str, labels: &[&str]) -> f64 {
    let has_labels = |line: &&str| labels.iter().all(|label| line.contains(&format!("=\"{label}\"")));
    let series = metrics.lines().filter(|line| line.starts_with(&format!("reviewrun_{name}{{"))).filter(has_labels);
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// The most memory that the controller and the gateway have each held, added up.
pub fn peak_megabytes() -> f64 {
    let of = |component| {
        let status = kubectl(&[
            "-n",
            SYSTEM,
            "exec",
            &format!("deployment/reviewrun-{component}"),
            "--",
            "cat",
            "/proc/1/status",
        ]);
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    of("controller") + of("gateway")
}
