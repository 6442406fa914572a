//! GitLab with no cluster, against the stand-in.

use reviewrun::forge::gitlab::GitLab as Client;
use reviewrun::forge::{Address, Error, Forge, MergeOutcome, Pace, people};
use reviewrun::review::pull::check::Check;
use reviewrun::review::pull::{ForgeKind, MergeMethod, ReviewState};
use reviewrun::review::round::checks::CheckState;
use reviewrun::review::verdict::Verdict::{self, *};
use serde_json::{Value, json};

use crate::support::gitlab::{GATE, GitLab, Project, token};
use crate::support::program::{reviewrun, run};
use crate::support::repo::Repo;

fn project(files: Value) -> Project {
    let project = Project::new(&GitLab::start_on("127.0.0.1"), "acme/eng/shop", files);
    project.require_pipelines();
    project
}

async fn sign_in(project: &Project, name: &str) -> Result<Client, Error> {
    Client::with_token(&Address::parse(ForgeKind::GitLab, &project.url).unwrap(), &token(name), Pace::default()).await
}

/// As the operator does it.
async fn report(gate: &Client, name: &str, head: &str, verdict: Option<Verdict>) {
    let check = Check::new(1, verdict, "run");
    let head = &head.into();
    let posted = gate.own_check(name, head).await.unwrap();
    if posted.as_ref().is_none_or(|posted| !gate.shows(posted, &check)) {
        gate.post_check(name, head, posted.as_ref(), &check, "").await.unwrap();
    }
}

#[tokio::test]
async fn our_status_can_stop_a_merge_request_and_never_makes_one_pass() {
    let project = project(json!({}));
    let gate = sign_in(&project, GATE).await.unwrap();
    let pipeline = |kind: &str, status: &str| json!({"kind": kind, "jobs": [{"name": "build", "status": status}]});
    let optional = json!({"kind": "head", "jobs": [{"name": "deploy", "status": "manual", "allow_failure": true}]});
    let cases = [
        ("it has passed", vec![pipeline("head", "success")], true),
        ("its merged result has passed", vec![pipeline("merge", "success")], true),
        ("its branch failed, and it has passed", vec![pipeline("branch", "failed")], true),
        ("it failed", vec![pipeline("head", "failed")], false),
        ("it is running", vec![pipeline("head", "running")], false),
        (
            "it failed, and its branch has passed",
            vec![pipeline("head", "failed"), pipeline("branch", "success")],
            false,
        ),
        ("its merged result failed", vec![pipeline("merge", "failed")], false),
        ("it failed in a fork", vec![pipeline("fork", "failed")], false),
        ("its configuration is invalid", vec![json!({"kind": "head", "bare": "failed"})], false),
        ("it was skipped", vec![json!({"kind": "head", "bare": "skipped"})], false),
        ("all its jobs were skipped", vec![pipeline("head", "skipped")], false),
        ("it has only an optional job", vec![optional], false),
        ("it has no pipeline yet", vec![json!({"kind": "none"})], false),
    ];
    let mut fooled = 0;
    for (index, (name, pipelines, may_pass)) in cases.into_iter().enumerate() {
        let (number, head) = project.open(&format!("topic-{index}"), json!({"a.md": name}));
        for mut wish in pipelines {
            wish["number"] = json!(number);
            project.act("pipeline", wish);
        }
        for verdict in [None, None, Some(MustFix), Some(Cancelled), Some(Pass)] {
            report(&gate, "reviewrun", &head, verdict).await;
            assert_eq!(project.is_mergeable(number), may_pass && verdict == Some(Pass), "{name}: {verdict:?}");
        }
        report(&gate, "reviewrun-observe", &head, Some(MustFix)).await;
        assert_eq!(project.is_mergeable(number), may_pass, "{name}");

        // The stand-in has the traps: a status that names no pipeline makes some of these pass.
        project.act("status", json!({"head": head, "name": "careless", "state": "success"}));
        fooled += usize::from(!may_pass && project.is_mergeable(number));
    }
    assert_eq!(fooled, 6);
    project.state();
}

#[tokio::test]
async fn a_verdict_follows_its_head_into_each_new_pipeline_and_into_no_other() {
    let project = project(json!({}));
    let gate = sign_in(&project, GATE).await.unwrap();
    let (number, head) = project.open("topic", json!({"a.md": "A."}));
    report(&gate, "reviewrun", &head, Some(Inconclusive)).await;
    let head = reviewrun::review::ids::CommitId::from(head);
    assert_eq!(gate.readiness("reviewrun", &head).await.unwrap().unwrap().verdict, Inconclusive);

    project.act("status", json!({"head": head, "name": "reviewrun", "state": "success"}));
    assert!(!gate.own_check("reviewrun", &head).await.unwrap().unwrap().is_green());
    let jobs = json!([{"name": "lint", "status": "failed", "log": "a.md:1"}, {"name": "docs", "status": "skipped"}]);
    project.act("pipeline", json!({"number": number, "kind": "merge", "jobs": jobs}));
    report(&gate, "reviewrun", &head, Some(MustFix)).await;
    let failed = gate.failed_jobs(&head, "reviewrun", 9).await.unwrap();
    assert_eq!(failed.iter().map(|job| [&*job.name, &*job.log]).collect::<Vec<_>>(), [["lint", "a.md:1"]]);
    let checks = gate.other_checks(&["lint", "docs", "build"].map(String::from), &head).await.unwrap();
    let states: Vec<_> = checks.iter().map(|check| check.state).collect();
    assert_eq!(states, [CheckState::Failed, CheckState::NotRun, CheckState::Absent]);

    let later = project.act("pushBeforePipeline", json!({"number": number}));
    report(&gate, "reviewrun", later.as_str().unwrap(), Some(Pass)).await;
    assert_eq!(project.merge_request(number)["pipeline"]["jobs"][2]["status"], "failed");
}

#[tokio::test]
async fn people_events_and_texts_are_read_and_written_as_gitlab_has_them() {
    let project = project(json!({}));
    let refusal = sign_in(&project, "reader").await.err().unwrap().to_string();
    assert!(refusal.contains("the role Developer"), "{refusal}");
    let gate = sign_in(&project, GATE).await.unwrap();
    let (number, head) = project.open("topic", json!({"db/a.sql": "A."}));

    let file = "[Data][2]\ndb/ @acme/data @@maintainer @acme/nobody\n[All]\n* @author";
    let cases: [(&[&str], _); 3] = [
        (&["author", "teammate"], Some("2 approvals of db/a.sql from among @acme/data")),
        (&["maintainer", "teammate"], Some("an approval of db/a.sql from one of @author")),
        (&["author", "maintainer", "teammate"], None),
    ];
    for (approvers, expected) in cases {
        let approvers: Vec<_> = approvers.iter().map(ToString::to_string).collect();
        let lacking = people::lacking_approval(&gate, file, vec!["db/a.sql".into()], &approvers).await.unwrap();
        assert_eq!(lacking.as_deref().map(|text| text.split([',']).next().unwrap().trim_end_matches('.')), expected);
    }

    project.act("approve", json!({"number": number, "by": "teammate"}));
    project.push("topic", json!({"db/a.sql": "B."}));
    project.act("requestChanges", json!({"number": number, "by": "maintainer"}));
    let reviews = gate.reviews(1).await.unwrap();
    let reviews: Vec<_> = reviews.iter().map(|review| (review.state, review.commit.as_deref())).collect();
    assert_eq!(reviews, [(ReviewState::Approved, Some(&*head)), (ReviewState::ChangesRequested, None)]);

    let mut restarts = vec![gate.last_restart(1).await.unwrap()];
    for action in ["reopen", "retarget", "reopen"] {
        project.act(action, json!({"number": number, "base": "main"}));
        restarts.push(gate.last_restart(1).await.unwrap());
    }
    assert!(restarts[0] == 0 && restarts.is_sorted_by(|a, b| a < b), "{restarts:?}");

    let output = "```\n/merge\n```";
    gate.add_comment(1, output).await.unwrap();
    gate.set_description(1, output).await.unwrap();
    let issue = gate.open_issue("Title", output).await.unwrap();
    assert_eq!(
        (gate.edit_issue(issue, output, false).await, gate.edit_issue(9, "", true).await),
        (Ok(true), Ok(false))
    );
    assert_eq!(gate.description(1).await.unwrap(), "```\n /merge\n```");
    assert_eq!((gate.comments(1).await.unwrap().len(), gate.branch_names().await.unwrap().len()), (1, 2));

    let mut pull = gate.pull(1).await.unwrap().unwrap().pull;
    let present = std::mem::replace(&mut pull.head.commit, head.into());
    assert!(matches!(gate.merge(&pull, MergeMethod::Merge).await, Ok(MergeOutcome::Refused(_))));
    pull.head.commit = present;
    assert_eq!(gate.merge(&pull, MergeMethod::Merge).await, Ok(MergeOutcome::Merged));
    project.state();
}

#[test]
fn a_job_of_gitlab_ci_keeps_one_summary_and_goes_on_after_a_waiver() {
    let project = project(json!({}));
    let (number, head) = project.open("topic", json!({"app.js": "db.query(\"SELECT * FROM t WHERE id = \" + id);\n"}));
    let checkout = Repo::new();
    checkout.git(&["fetch", "--quiet", &project.git_url("author"), "+refs/heads/*:refs/remotes/origin/*"]);
    checkout.git(&["switch", "--quiet", "--detach", &head]);
    let job = |token: &str| {
        let mut command = reviewrun(checkout.path(), "review --pr 1 --format json");
        command.envs([("GITLAB_CI", "true"), ("CI_COMMIT_SHA", &head), ("CI_MERGE_REQUEST_IID", "1")]);
        run(command.env("CI_MERGE_REQUEST_PROJECT_URL", &project.url).env("GITLAB_TOKEN", token))
    };
    job("").expect(2, &["an access token in GITLAB_TOKEN"]);
    let report = job(&token(GATE)).expect(1, &[]).json();
    let waive = format!("/reviewrun waive {} it is a constant", report["findings"][0]["id"].as_str().unwrap());
    project.say(number, "reader", &waive);
    project.say(number, "author", &waive);
    job(&token(GATE)).expect(1, &["their own change"]);
    project.say(number, "teammate", &waive);
    job(&token(GATE)).expect(0, &["gitlab:teammate"]);
    let notes = project.our_notes(number, Value::Null);
    assert!(notes.len() == 1 && notes[0]["body"].as_str().unwrap().contains("## Pass"), "{notes:?}");
}
