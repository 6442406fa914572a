//! What a platform team does: configure, check, upgrade, scale and remove the installation.

mod manual;
mod outbound;
mod storage;

use reviewrun::review::verdict::Verdict::{Cancelled, MustFix, Pass};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn an_upgrade_to_two_replicas_and_a_strict_sandbox_finishes_the_run_in_flight() {
    let team = Team::alone();
    let in_flight = team.start_reviewers("in-flight", json!([command("slow", WAIT_FOR_RELEASE)]));
    in_flight.running_pod("slow-1");
    let cluster_wide = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "plain"}, "handler": "runc"},
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "reviews"}, "value": -5},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull", "namespace": SYSTEM},
         "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{\"auths\": {}}"}},
    ]});
    apply(&cluster_wide);
    let _undo = install_for_now(&json!({
        "controller": {"replicas": 2}, "gateway": {"replicas": 2}, "storage": {"type": "none"}, "allowInlinePolicies": false,
        "sandbox": {
            "nodeSelector": {"kubernetes.io/os": "linux"}, "tolerations": [{"key": "reviews", "operator": "Exists"}],
            "runtimeClassName": "plain", "priorityClassName": "reviews", "imagePullSecrets": ["pull"],
            "labels": {"cost": "reviews", "pod-security.kubernetes.io/enforce": "privileged"}, "annotations": {"note": "kept"},
            "allowedImages": ["reviewrun.test/*"], "maxResources": {"memory": "256Mi"},
        },
    }));
    in_flight.release("slow-1");
    in_flight.ends(Pass);
    assert_eq!(get(&["-n", SYSTEM, "poddisruptionbudgets"])["items"].as_array().unwrap().len(), 2);

    let source = team.source(GOOD_LINE);
    let by_reference = |name: &str, reviewer: Value| {
        apply(&team.manifest("ReviewPolicy", name, json!({"reviewers": [reviewer]})));
        team.start(name, json!({"source": source, "policyRef": name}))
    };
    let run = by_reference("strict", command("tests", WAIT_FOR_RELEASE));
    let pod = run.running_pod("tests-1");
    let fields = [
        "/spec/runtimeClassName",
        "/spec/priority",
        "/spec/tolerations/0/key",
        "/spec/nodeSelector/kubernetes.io~1os",
        "/spec/containers/0/resources/limits/memory",
        "/spec/imagePullSecrets/0/name",
        "/metadata/labels/cost",
        "/metadata/annotations/note",
    ];
    assert_eq!(
        json!(fields.map(|field| pod.pointer(field))),
        json!(["plain", -5, "reviews", "linux", "256Mi", "pull", "reviews", "kept"])
    );
    assert_eq!(get(&["-n", &run.sandbox(), "secret", "pull"])["type"], "kubernetes.io/dockerconfigjson");

    // Either replica answers a delivery as the leader does.
    for pod in get(&["-n", SYSTEM, "pods", "-l", "app.kubernetes.io/component=controller"])["items"].as_array().unwrap()
    {
        let url = format!("http://{}:8090/github", pod["status"]["podIP"].as_str().unwrap());
        assert_says(&curl(&["-d", "{}", &url]).stdout, "The signature matches no");
    }

    let first = leader();
    kubectl(&["-n", SYSTEM, "delete", "pod", &first, "--wait=false"]);
    run.release("tests-1");
    run.ends(Pass);
    eventually("another leader", || Some(leader()).filter(|next| !next.is_empty() && *next != first));
    assert_eq!(created("pods", &run.sandbox()), ["tests-1"]);

    by_reference("image", with(command("a", "true"), json!({"workspace": {"image": "other.example/a"}})))
        .is_inconclusive("ImageNotAllowed");
    by_reference("memory", with(command("a", "true"), json!({"workspace": {"resources": {"memory": "1Gi"}}})))
        .is_inconclusive("ResourcesNotAllowed");
    team.start_reviewers("inline", json!([rules("rules")])).is_inconclusive("InlinePolicyForbidden");
}

#[test]
fn runs_queue_fairly_and_only_our_own_expire() {
    let team = Team::alone();
    let quiet = team.neighbor();
    let _undo = install_for_now(&json!({
        "maxLivePods": 3, "retention": {"runs": "1s"}, "gateway": {"cacheSize": "20Mi"},
        "fairShare": {"maxLivePods": {&quiet.namespace: 1}, "maxReviewerTime": {"*": "5m"}},
    }));
    let sleepers = |names: &[&str]| names.iter().map(|name| command(name, WAIT_FOR_RELEASE)).collect::<Value>();
    let busy = team.start_reviewers("busy", sleepers(&["a", "b", "c"]));
    busy.running_pod("b-1");
    let later = quiet.start_reviewers("later", sleepers(&["z"]));
    later.running_pod("z-1");
    assert_eq!(created("pods", &busy.sandbox()), ["a-1", "b-1"]);
    assert_eq!(busy.status().policy.unwrap().reviewers[0].timeout.as_deref(), Some("300s"));
    let hurried = quiet.start("hurried", json!({"source": quiet.source(GOOD_LINE), "timeout": "8s"}));
    let slow = json!([with(rules("rules"), json!({"timeout": "1h"}))]);
    assert_says(&quiet.start_reviewers("slow", slow).is_inconclusive("ResourcesNotAllowed"), "maxReviewerTime");
    refuses_a_repository_larger_than_the_git_cache(&quiet);
    assert_says(&hurried.is_inconclusive("DeadlineExceeded"), "in the queue: the namespace");
    eventually("the gauges", || {
        let scraped = metrics();
        let queued =
            [total(&scraped, "pods", &["queued"]), total(&scraped, "namespace_pods", &[&team.namespace, "queued"])];
        (queued == [1.0; 2]).then_some(())
    });
    later.release("z-1");
    ["a-1", "b-1", "c-1"].iter().for_each(|pod| busy.release(pod));
    let worked: u32 = busy.ends(Pass).reviewers.iter().map(|reviewer| reviewer.row.duration_ms).sum();
    assert_eq!(total(&metrics(), "verdicts_total", &[&team.namespace, "Pass"]), 1.0);
    assert!(total(&metrics(), "pod_seconds_total", &[&team.namespace]) >= f64::from(worked) / 1000.0);

    let source = team.source(BAD_LINE);
    team.start("asks", json!({"source": source, "ttlSecondsAfterFinished": 0}));
    assert_eq!(team.cli(&["submit", "--url", source["url"].as_str().unwrap(), "--head=topic", "--base=main"]).code, 1);
    eventually("all but the applied run to expire", || {
        (team.kubectl(&["get", "rr", "-o", "name"]).trim() == "reviewrun.reviewrun.dev/busy").then_some(())
    });
}

/// Each of its files fits, and git stores so few of them one by one.
fn refuses_a_repository_larger_than_the_git_cache(team: &Team) {
    let repo = change(&[("app.js", GOOD_LINE)]);
    for part in 0..6 {
        let mut noise = vec![0; 4 << 20];
        fastrand::fill(&mut noise);
        repo.write(format!("{part}.bin"), noise);
    }
    repo.commit();
    let run = team.start("large", json!({"source": topic_of(&team.publish("large", &repo))}));
    assert_says(&run.is_inconclusive("TooLarge"), "gateway.cacheSize");
}

#[test]
fn doctor_passes_a_sound_installation_and_names_each_fault() {
    let _team = Team::alone();
    let doctor = || said(cli().arg("doctor").output().unwrap());
    let sound = doctor();
    assert_eq!(sound.code, 0, "{sound:?}");
    assert_says(&sound.stdout, "ok      NetworkPolicy: enforced; the same probe got through without the policy");
    assert_says(&sound.stdout, "ok      Routes");

    let crds = concat!(env!("CARGO_MANIFEST_DIR"), "/crds");
    let mend = Undo(Box::new(move || {
        kubectl(&["apply", "--server-side", "--force-conflicts", "-f", crds]);
        kubectl(&["-n", SYSTEM, "delete", "secret", "typo", "--ignore-not-found"]);
    }));
    let _faults = (enforcer_off(), take_right("create", "resourcequotas"), mend);
    let outdate =
        json!([{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/notes"}]);
    kubectl(&["patch", "crd", "reviewreports.reviewrun.dev", "--type=json", "-p", &outdate.to_string()]);
    let metadata = json!({"name": "typo", "namespace": SYSTEM, "labels": {"reviewrun.dev/credential": "true"}});
    apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"url": "https://git.example", "token": "t"}}),
    );
    let broken = doctor();
    assert_eq!(broken.code, 1);
    for fault in [
        "is outdated: it lacks spec.notes",
        "may not create resourcequotas",
        "typo has no urls",
        "NetworkPolicy: not enforced",
    ] {
        assert_says(&broken.stdout, fault);
    }
    kill("controller");
    let logs = || try_kubectl(&["-n", SYSTEM, "logs", "deployment/reviewrun-controller"]).ok();
    eventually("the controller to name the CRD", || {
        logs().filter(|logs| logs.contains("reviewreports.reviewrun.dev is outdated"))
    });
    drop(_faults);
    kill("controller");
    kubectl(&["-n", SYSTEM, "rollout", "status", "deployment", "--timeout=180s"]);
}

#[test]
fn uninstalling_with_a_run_in_flight_leaves_no_namespace_and_no_finalizer() {
    let team = Team::alone();
    let finished = team.start("finished", json!({"source": team.source(BAD_LINE)}));
    finished.ends(MustFix);
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE)]));
    run.running_pod("slow-1");
    apply(&team.manifest("ReviewRepository", "shop", json!({"url": "https://github.example/acme/shop"})));
    let finalizers = || team.list("reviewrepositories")[0]["metadata"].get("finalizers").cloned();
    eventually("the binding's finalizer", finalizers);
    let _undo = Undo(Box::new(|| install(&json!({}))));
    let said = helm(&["uninstall", "reviewrun", "--wait"]);
    assert_eq!(said.code, 0, "{said:?}");
    assert_eq!(finalizers(), None);
    assert_eq!(kubectl(&["get", "namespaces", "-l", "reviewrun.dev/run-uid"]), "");
    assert_eq!((run.status().verdict, run.object().metadata.finalizers), (Some(Cancelled), None));
    assert_eq!(finished.status().verdict, Some(MustFix));
}

#[test]
fn a_mistyped_value_is_refused() {
    let said = helm(&[
        "template",
        "reviewrun",
        "charts/reviewrun",
        "--kube-version=1.34.0",
        "--set",
        "sandbox.nodeSelectors.a=b",
    ]);
    assert_ne!(said.code, 0);
    assert_says(&said.stderr, "nodeSelectors");
}

#[test]
fn the_sample_job_gets_a_verdict_with_only_the_submit_role() {
    let team = Team::new();
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/config");
    let url = team.publish("app", &change(&[("app.js", BAD_LINE)]));
    let job = std::fs::read_to_string(format!("{samples}/ci/job.yaml")).unwrap();
    let job = job
        .replace("registry.example/reviewrun:0.3.0", &image("reviewrun"))
        .replace("https://git.example/acme/shop", &url);
    team.kubectl(&["apply", "-f", &format!("{samples}/ci/account.yaml")]);
    apply(&with(serde_saphyr::from_str(&job).unwrap(), json!({"metadata": {"namespace": team.namespace}})));
    team.kubectl(&["wait", "job/review", "--for=condition=Failed", "--timeout=180s"]);
    assert_says(&team.kubectl(&["logs", "job/review"]), "sql-concatenation");
    assert_eq!(team.list("pods")[0]["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"], 1);
    team.kubectl(&["apply", "--dry-run=server", "-f", &format!("{samples}/gitops/argocd.yaml")]);
}
