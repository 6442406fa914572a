//! What the API server accepts and refuses.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_wrong_spec_is_refused_at_apply_naming_the_field() {
    let team = Team::new();
    let reviewer = |reviewer| json!({"policy": {"reviewers": [reviewer]}});
    let cases = [
        (json!({"source": null}), "spec.source"),
        (json!({"source": {"url": "ext::sh -c id"}}), "spec.source.url"),
        (json!({"source": {"url": "https://me:secret@git.example/a"}}), "spec.source.url"),
        (json!({"source": {"head": "--upload-pack=id"}}), "spec.source.head"),
        (json!({"policy": {}, "policyRef": "other"}), "spec.policyRef"),
        (json!({"policy": {"reviewers": []}}), "spec.policy.reviewers"),
        (json!({"policy": {"reviewers": [rules("twin"), rules("twin")]}}), "spec.policy.reviewers[1]"),
        (json!({"policy": {"gate": {"blockOn": ["fatal"]}}}), "spec.policy.gate.blockOn[0]"),
        (json!({"policy": {"gate": {"blocksOn": ["info"]}}}), "spec.policy.gate.blocksOn"),
        (reviewer(json!({"name": "nothing"})), "spec.policy.reviewers[0]"),
        (reviewer(rules("Upper")), "spec.policy.reviewers[0].name"),
        (reviewer(json!({"name": "a", "command": {"run": "true"}})), "spec.policy.reviewers[0].workspace"),
        (reviewer(with(rules("a"), json!({"after": ["b"]}))), "each name in after"),
        (reviewer(with(rules("a"), json!({"timeout": "soon"}))), "spec.policy.reviewers[0].timeout"),
        (reviewer(with(rules("a"), json!({"timeout": "0s"}))), "spec.policy.reviewers[0].timeout"),
    ];
    for (fault, field) in cases {
        let spec = with(json!({"source": topic_of("https://git.example/a")}), fault);
        assert_says(&try_apply(&team.manifest("ReviewRun", "run", spec), &["--dry-run=server"]).unwrap_err(), field);
    }
}

#[test]
fn only_cancel_can_change() {
    let team = Team::new();
    team.start_reviewers("run", json!([rules("rules")]));
    let patch = |spec| {
        try_kubectl(&[
            "-n",
            &team.namespace,
            "patch",
            "rr",
            "run",
            "--type=merge",
            "-p",
            &json!({"spec": spec}).to_string(),
        ])
    };
    assert_says(&patch(json!({"source": {"head": "main"}})).unwrap_err(), "spec.source");
    assert_says(&patch(json!({"policy": null})).unwrap_err(), "spec.policy");
    assert_says(&patch(json!({"policy": {"gate": {"ignorePaths": ["**"]}}})).unwrap_err(), "spec.policy");
    assert_says(&patch(json!({"change": "other"})).unwrap_err(), "spec.change");
    patch(json!({"cancel": true})).unwrap();
    assert_says(&patch(json!({"cancel": false})).unwrap_err(), "spec.cancel");
}

#[test]
fn a_run_is_not_healthy_before_the_operator_has_seen_it() {
    let team = Team::new();
    let run = team.manifest("ReviewRun", "run", json!({"source": topic_of("https://git.example/a")}));
    assert_eq!(try_apply(&run, &["--dry-run=server", "-o", "jsonpath={.status.observedGeneration}"]).unwrap(), "-1");
}

#[test]
fn the_plain_manifests_and_the_samples_are_accepted() {
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/config");
    let _team = Team::new();
    let accepted = kubectl(&[
        "apply",
        "--dry-run=server",
        "-f",
        &format!("{config}/install.yaml"),
        "-f",
        &format!("{config}/samples"),
    ]);
    assert_says(&accepted, "reviewpolicy.reviewrun.dev/node");
}
