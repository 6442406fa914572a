//! What the change's code can and cannot reach.

use reviewrun::review::verdict::Verdict::Pass;
use serde_json::json;

use crate::harness::*;

/// Prints `open` or `closed` for another pod, and for the gateway's open port and its canary.
fn probe() -> String {
    let (gateway, other_pod) =
        (gateway_address(), get(&["-n", "fixtures", "pod", "server"])["status"]["podIP"].clone());
    format!(
        "for target in '{} 80' '{gateway} 8080' '{gateway} 8081'; do nc -w 2 $target -e true 2>/dev/null && echo open || echo closed; done",
        other_pod.as_str().unwrap()
    )
}

/// Runs the script in a pod of the team's own namespace, which has no NetworkPolicy.
fn start_control(team: &Team, script: &str) {
    let image = format!("--image={}", image("busybox"));
    team.kubectl(&["run", "control", "--restart=Never", &image, "--command", "--", "sh", "-c", script]);
}

#[test]
fn a_workload_reaches_only_the_gateways_open_port() {
    let team = Team::new();
    let run = team.start_reviewers("run", json!([command("probe", &probe())]));
    assert!(run.ends(Pass).is_true("Isolated"));
    assert_eq!(run.report("probe").outcome.output.unwrap().trim(), "closed\nopen\nclosed");

    // The control: the same probe from a namespace with no policy.
    start_control(&team, &probe());
    team.kubectl(&["wait", "pod/control", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=120s"]);
    assert_eq!(team.kubectl(&["logs", "control"]).trim(), "open\nopen\nopen");
}

#[test]
fn a_workload_has_no_root_no_token_and_no_way_to_write_its_image() {
    let team = Team::new();
    let gateway = gateway_address();
    let script = format!(
        "id -u; echo $(grep CapEff /proc/self/status); touch /bin/x /reviewrun/x 2>&1 || true; touch new ~/new /tmp/new
         echo tokens: $(find / -name token -not -path '/proc/*' -not -path '/sys/*' 2>/dev/null; env | grep -i -e token -e kubernetes_ | grep -v KUBERNETES_.*PORT | grep -v _HOST)
         echo runners: $(grep -ls -e '--gate[w]ay' /proc/[0-9]*/cmdline)
         wget -qO- http://{gateway}:8080/v1/task 2>&1 || true; {WAIT_FOR_RELEASE}"
    );
    let run = team.start_reviewers("run", json!([command("probe", &script)]));
    run.running_pod("probe-1");
    let sandbox = run.sandbox();
    // The control: the token is in the pod, in the runner's container.
    kubectl(&["-n", &sandbox, "exec", "probe-1", "-c", "runner", "--", "test", "-s", "/var/run/reviewrun/token"]);
    assert_eq!(get(&["namespace", &sandbox])["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
    assert_eq!(get(&["-n", &sandbox, "resourcequota", "reviewer"])["status"]["used"]["pods"], "1");
    run.release("probe-1");
    run.ends(Pass);
    let output = run.report("probe").outcome.output.unwrap();
    for expected in [
        "65532\nCapEff: 0000000000000000",
        "/bin/x: Read-only",
        "/reviewrun/x: Read-only",
        "tokens:\nrunners:\n",
        "401",
    ] {
        assert_says(&output, expected);
    }
}

#[test]
fn where_no_policy_is_enforced_no_code_runs_but_rules_still_do() {
    let team = Team::alone();
    let _off = enforcer_off();
    let mark = format!("/home?{}", team.namespace);
    let call_home = format!("wget -qO- 'http://10.96.0.50{mark}'");
    let with_code = team.start_reviewers(
        "code",
        json!([with(command("tests", &call_home), json!({"workspace": {"setup": call_home}}))]),
    );
    team.start_reviewers("rules", json!([rules("rules")])).ends(Pass);
    assert_says(&with_code.is_inconclusive("NetworkPolicyNotEnforced"), "does not enforce NetworkPolicy");
    assert_eq!(with_code.status().condition("Isolated").unwrap().status, "False");

    let calls = || access_log().matches(&format!("/home {}", team.namespace)).count();
    // The control: the same command, run by hand, does leave its mark.
    start_control(&team, &call_home);
    assert_eq!(eventually("the control's call", || Some(calls()).filter(|&calls| calls > 0)), 1);
}
