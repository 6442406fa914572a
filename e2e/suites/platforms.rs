//! The chart under the rules of GKE, Autopilot, OpenShift and EKS, which the admission policies in `e2e/platforms` play.
//!
//! Each policy selects only namespaces that carry its label.

mod aws;

use reviewrun::review::verdict::Verdict::Pass;
use serde_json::{Value, json};

use crate::harness::*;

const POLICIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/platforms");
/// GKE comes after those whose readers it would refuse.
const PLATFORMS: [&str; 4] = ["openshift", "eks", "gke", "autopilot"];

fn label(platform: &str) -> String {
    format!("platforms.reviewrun.test/{platform}")
}

fn put_on(team: &Team, platform: &str) {
    kubectl(&["label", "namespace", &team.namespace, &format!("{}=true", label(platform))]);
}

fn values_of(platform: &str) -> String {
    format!("--values=config/platforms/{platform}.yaml")
}

/// The chart's objects for this team's namespace, hooks included.
fn render(team: &Team, options: &[String]) -> Vec<Value> {
    let mut arguments =
        vec!["template", "reviewrun", "charts/reviewrun", "--kube-version=1.34.0", "-n", &team.namespace];
    arguments.extend(options.iter().map(String::as_str));
    let said = helm(&arguments);
    assert_eq!(said.code, 0, "{said:?}");
    serde_saphyr::from_multiple(&said.stdout).unwrap()
}

fn list(items: Vec<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// Has the API server judge the chart's namespaced objects, and the pods that they would make.
fn admit(team: &Team, options: &[String]) -> Result<String, String> {
    let mut objects = render(team, options);
    objects.retain(|object| object["metadata"]["namespace"].is_string());
    for object in objects.iter_mut().filter(|object| object["spec"]["template"].is_object()) {
        // A dry run stores no service account.
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": object["metadata"], "spec": {"serviceAccountName": "default"}});
        *object = with(object["spec"]["template"].take(), pod);
    }
    try_apply(&list(objects), &["--server-side", "--dry-run=server"])
}

fn assert_each_platform_takes_its_values(team: &Team) {
    let cases = [
        ("gke", "storage.readerGroups={system:authenticated}", "GKE forbids"),
        ("autopilot", "gateway.cacheSize=20Gi", "would evict"),
        ("openshift", "assignedUserIds=false", "range of ids"),
        ("eks", "gateway.serviceAccountAnnotations=null", "IRSA"),
    ];
    for (platform, mistake, refusal) in cases {
        let trial = team.neighbor();
        put_on(&trial, platform);
        // A policy takes a moment to come into force.
        eventually(&format!("{platform} to take its values, and refuse {mistake}"), || {
            let refused = admit(&trial, &[values_of(platform), format!("--set={mistake}")]).err()?;
            refused.contains(refusal).then_some(())?;
            admit(&trial, &[values_of(platform)]).inspect_err(|error| eprintln!("{error}")).ok()
        });
    }
    // No policy can select a ClusterRoleBinding by its namespace.
    assert!(!list(render(team, &[])).to_string().contains("system:authenticated"));
}

/// Moves the installation to the team's namespace, with every platform's values and these.
fn install_in(team: &Team, values: &Value) -> Undo {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, values.to_string()).unwrap();
    let mut options = vec!["--no-hooks".to_owned(), "--values=e2e/values.yaml".to_owned()];
    options.extend(PLATFORMS.map(values_of));
    options.push(format!("--values={}", file.path().display()));
    let authority = format!("--from-file=ca.crt={}", std::env::var("FIXTURES_CA").unwrap());
    team.kubectl(&["create", "configmap", "fixtures-ca", &authority]);

    let usual_controller = stop("controller");
    let namespace = team.namespace.clone();
    let undo = Undo(Box::new(move || {
        let _restarted_after_this = &usual_controller;
        kubectl(&["-n", &namespace, "delete", "deployments", "--all"]);
        install(&json!({}));
    }));
    // The cluster-wide objects have fixed names. Helm takes them back.
    try_apply(&list(render(team, &options)), &["--server-side", "--force-conflicts"]).unwrap();
    team.kubectl(&["rollout", "status", "deployment", "--timeout=120s"]);
    undo
}

#[test]
fn the_chart_installs_and_reviews_under_each_platforms_rules() {
    let team = Team::alone();
    let _policies = Undo(Box::new(|| _ = kubectl(&["delete", "--ignore-not-found", "-f", POLICIES])));
    kubectl(&["apply", "-f", POLICIES]);
    assert_each_platform_takes_its_values(&team);

    let system = team.neighbor();
    PLATFORMS.iter().for_each(|platform| put_on(&system, platform));
    let aws = aws::StandIn::start(&system);
    let labels: Value = PLATFORMS.iter().map(|platform| (label(platform), "true")).collect();
    let _installed = install_in(&system, &with(aws.values(), json!({"sandbox": {"labels": labels}})));

    let service =
        json!({"name": "web", "image": image("busybox"), "args": ["httpd", "-f", "-p", "8000"], "port": 8000});
    let tests = command("tests", "touch here /tmp/there; echo user $(id -u) is here");
    let run = team.start_reviewers("run", json!([with(tests, json!({"workspace": {"services": [service]}}))]));
    run.ends(Pass);
    run.cleaned_up();
    aws.assert_stored_with_the_roles_keys("user 1000680000 is here");

    team.kubectl(&["create", "rolebinding", "viewers", "--clusterrole=reviewrun-view", "--user=viewer"]);
    assert_says(&team.cli_as("viewer", &["artifacts", "run", "--list"]).stderr, "storage.readerGroups");
    let proxy = ["auth", "can-i", "get", "services/reviewrun-gateway:readers", "--subresource=proxy"];
    system.kubectl(&[&proxy[..], &["--as=viewer", "--as-group=developers@acme.example"]].concat());
}
