//! What we take Gitea to do, tried on the real server with no cluster.

use std::time::Duration;

use reviewrun::forge::gitea::Gitea as Client;
use reviewrun::forge::{Address, Administer, Error, Forge, LineComment, MergeOutcome, Pace};
use reviewrun::review::pull::check::Check;
use reviewrun::review::pull::codeowners::{self, Owner};
use reviewrun::review::pull::{ForgeKind, MergeMethod, Pull, ReviewState};
use reviewrun::review::round::checks::CheckState;
use reviewrun::review::verdict::Verdict::{self, *};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::gitea::{Gitea, USER};
use crate::support::gitea_project::{GATE, Project};
use crate::support::program::{reviewrun, run};

fn project(files: Value) -> Project {
    Project::new(Gitea::start_plain(), &files)
}

async fn sign_in(project: &Project, name: &str) -> Result<Client, Error> {
    let address = Address::parse(ForgeKind::Gitea, &project.url).unwrap();
    Client::with_token(&address, project.token(name), Pace::default()).await
}

async fn pull(gate: &Client, number: u64) -> Pull {
    gate.pull(number.try_into().unwrap()).await.unwrap().unwrap().pull
}

/// Gitea puts off a merge while it checks the last push for conflicts.
async fn merge(gate: &Client, pull: &Pull) -> MergeOutcome {
    for _ in 0..300 {
        match gate.merge(pull, MergeMethod::Squash).await.unwrap() {
            MergeOutcome::NotYet => tokio::time::sleep(Duration::from_millis(200)).await,
            outcome => return outcome,
        }
    }
    MergeOutcome::NotYet
}

async fn post(gate: &Client, head: &str, verdict: Option<Verdict>) {
    let check = Check::new(1, verdict, "run");
    gate.post_check("reviewrun", &head.into(), None, &check, "").await.unwrap();
    assert!(gate.shows(&gate.own_check("reviewrun", &head.into()).await.unwrap().unwrap(), &check));
}

#[tokio::test]
async fn gitea_merges_only_a_pass_and_under_the_strong_gate_only_with_our_approval() {
    let project = project(json!({}));
    let gate = sign_in(&project, GATE).await.unwrap();
    assert!(!gate.protection("main", "reviewrun").await.unwrap().requires_check);
    gate.protect("main", "reviewrun", false).await.unwrap();
    let weak = gate.protection("main", "reviewrun").await.unwrap();
    assert_eq!((weak.requires_check, weak.requires_our_approval), (true, Some(false)));

    let (number, head) = project.open("weak", &json!({"a.js": "a();\n"}));
    assert!(project.merge(number, "merge").unwrap_err().contains("status checks"));
    for verdict in [None, Some(NeedsHuman), Some(Inconclusive), Some(MustFix), Some(Cancelled)] {
        post(&gate, &head, verdict).await;
        assert!(project.merge(number, "merge").unwrap_err().contains("status checks"), "{verdict:?}");
    }
    assert_eq!(gate.merge(&pull(&gate, number).await, MergeMethod::Merge).await, Ok(MergeOutcome::NotYet));
    post(&gate, &head, Some(Pass)).await;
    project.merge(number, "merge").unwrap();

    // Setting up the strong gate keeps what the rule asked for, and does not replace people's reviews.
    let rule = |fields| project.api(USER, "PATCH", "branch_protections/main", fields);
    rule(json!({"enable_status_check": true, "status_check_contexts": ["ci"], "required_approvals": 2}));
    assert!(gate.protect("main", "reviewrun", true).await.unwrap_err().to_string().contains("people's reviews"));
    rule(json!({"required_approvals": 0}));
    for _ in 0..2 {
        gate.protect("main", "reviewrun", true).await.unwrap();
    }
    assert_eq!(project.get("branch_protections/main")["status_check_contexts"], json!(["ci", "reviewrun"]));
    assert_eq!(gate.protection("main", "reviewrun").await.unwrap().requires_our_approval, Some(true));

    let (number, _) = project.open("strong", &json!({"b.js": "b();\n"}));
    let earlier = pull(&gate, number).await;
    let head = project.push("strong", &json!({"b.js": "b(2);\n"}));
    let lacks_our_approval = || assert!(project.merge(number, "merge").unwrap_err().contains("approvals"));
    for name in ["ci", "reviewrun"] {
        project.set_status("author", name, &head, "success");
    }
    project.await_head(number, &head);
    project.review(number, "teammate", "APPROVED");
    lacks_our_approval();
    gate.approve(&earlier, "Too late.").await.unwrap();
    lacks_our_approval();

    let current = pull(&gate, number).await;
    gate.approve(&current, "Passed.").await.unwrap();
    let ours = gate.reviews(current.number).await.unwrap().pop().unwrap();
    gate.withdraw_approval(current.number, ours.id, "No longer.").await.unwrap();
    assert_eq!(gate.reviews(current.number).await.unwrap().pop().unwrap().state, ReviewState::Dismissed);
    lacks_our_approval();
    gate.approve(&current, "Passed again.").await.unwrap();
    assert!(matches!(merge(&gate, &earlier).await, MergeOutcome::Refused(_)));
    assert_eq!(merge(&gate, &current).await, MergeOutcome::Merged);
}

#[tokio::test]
async fn writers_owners_and_forks_are_those_that_gitea_means() {
    let file = "# Ours.\ndb/.*\\\\.sql @maintainer # and no one else\n!(db|docs)/.* @teammate\n*.md @reader\n";
    let project = project(json!({".gitea/CODEOWNERS": file}));
    let gate = sign_in(&project, GATE).await.unwrap();
    assert!(sign_in(&project, "reader").await.err().unwrap().to_string().contains("write access"));
    assert!(
        sign_in(&project, "author")
            .await
            .unwrap()
            .check_rights_to_gate()
            .unwrap_err()
            .to_string()
            .contains("administrator")
    );
    gate.check_rights_to_gate().unwrap();

    project.add_team("triage", "read", &["reader", GATE]);
    for (login, writes) in [(USER, true), ("author", true), ("teammate", true), ("reader", false), ("nobody", false)] {
        assert_eq!(gate.may_write(login).await, Ok(writes), "{login}");
    }
    let cases = [
        ("@acme/Data", "teammate", true),
        ("@acme/data", "author", false),
        ("@other/data", "teammate", false),
        ("@Author", "author", true),
    ];
    for (owner, login, expected) in cases {
        assert_eq!(gate.is_owner(Owner::parse(owner), login).await, Ok(expected), "{owner} {login}");
    }
    assert_eq!(gate.hidden_teams().await, Ok(vec![]));
    project.add_team("closed", "write", &[]);
    assert_eq!((gate.hidden_teams().await, gate.may_write("reader").await), (Ok(vec!["closed".into()]), Ok(false)));

    // Gitea asks the owners of a new pull request's files for their review.
    for (index, path) in ["db/a.sql", "db/asql", "src/a.js", "docs/a.md"].into_iter().enumerate() {
        let (number, _) = project.open(&format!("topic-{index}"), &json!({path: "Text.\n"}));
        let asked = project.list(&format!("pulls/{number}/reviews?"));
        let asked: Vec<_> =
            asked.iter().map(|request| format!("@{}", request["user"]["login"].as_str().unwrap())).collect();
        assert_eq!(codeowners::owners(ForgeKind::Gitea, file, &[path.to_owned()]), [asked], "{path}");
    }

    project.open_from_fork("forked", &json!({"fork.js": "a();\n"}));
    let as_reader = project.url.replace("://", &format!("://reader:{}@", project.token("reader")));
    let script = format!(
        "git clone -q {as_reader} .; echo a >a.js; git add a.js; git commit -qm Add; git push -q origin HEAD:refs/for/main/topic-0"
    );
    project.gitea.shell(TempDir::new().unwrap().path(), &script);
    let open = gate.open_pulls().await.unwrap();
    assert_eq!(open.iter().map(|pull| pull.is_from_fork).collect::<Vec<_>>(), [false, false, false, false, true, true]);
}

#[tokio::test]
async fn lists_are_read_whole_and_our_posts_are_found_again() {
    let project = project(json!({}));
    let gate = sign_in(&project, GATE).await.unwrap();
    let (number, head) = project.open("topic", &json!({"a.js": "a();\nb();\n"}));
    let pull = pull(&gate, number).await;

    // Another's unsent review is taken out of the first page.
    project.api("teammate", "POST", "pulls/1/reviews", json!({"event": "PENDING", "body": "Not yet."}));
    let comment = |line| LineComment { path: "a.js".into(), line, text: format!("Line {line}.") };
    gate.add_line_comments(&pull, "Two findings.", &[comment(1), comment(2)]).await.unwrap();
    for event in ["COMMENT", "APPROVED", "COMMENT", "REQUEST_CHANGES"] {
        project.review(number, USER, event);
    }
    let states: Vec<_> = gate.reviews(1).await.unwrap().iter().map(|review| format!("{:?}", review.state)).collect();
    assert_eq!(states, ["Commented", "Commented", "Dismissed", "Commented", "ChangesRequested"]);
    let first = gate.line_comments(1).await.unwrap().into_iter().min_by_key(|comment| comment.id).unwrap();
    gate.edit_line_comment(1, first.id, "Fixed.").await.unwrap();
    let mut texts: Vec<_> =
        gate.line_comments(1).await.unwrap().into_iter().map(|comment| comment.body.start).collect();
    texts.sort();
    assert_eq!(texts, ["Fixed.", "Line 2."]);

    for index in 0..60 {
        gate.add_comment(1, &format!("Comment {index}.")).await.unwrap();
    }
    assert_eq!((gate.comments(1).await.unwrap().len(), gate.last_restart(1).await), (60, Ok(0)));
    project.push("next", &json!({"next.md": "Next.\n"}));
    let mut restart = 0;
    for edits in [vec![json!({"state": "closed"}), json!({"state": "open"})], vec![json!({"base": "next"})]] {
        for edit in edits {
            project.api("author", "PATCH", "pulls/1", edit);
        }
        let before = std::mem::replace(&mut restart, gate.last_restart(1).await.unwrap());
        assert!(restart > before);
    }

    let states = ["success", "pending", "failure", "error", "warning", "skipped"];
    for state in states {
        project.set_status("author", state, &head, "failure");
        project.set_status("author", state, &head, state);
    }
    let names: Vec<_> = states.into_iter().chain(["absent"]).map(String::from).collect();
    let read: Vec<_> =
        gate.other_checks(&names, &head.as_str().into()).await.unwrap().into_iter().map(|check| check.state).collect();
    use CheckState::*;
    assert_eq!(read, [Passed, Pending, Failed, Failed, NotRun, NotRun, Absent]);
    assert!(gate.own_check("reviewrun", &"0a".repeat(20).into()).await.unwrap().is_none(), "an unknown commit");

    for index in 0..4 {
        gate.open_issue("Ours", &format!("Issue {index}.")).await.unwrap();
    }
    project.api("author", "POST", "issues", json!({"title": "Theirs"}));
    assert_eq!(
        (gate.edit_issue(2, "Done.", false).await, gate.edit_issue(99, "Gone.", false).await),
        (Ok(true), Ok(false))
    );
    assert_eq!(gate.own_issues(Some(pull.updated_at)).await.unwrap().len(), 4);
}

#[tokio::test]
async fn each_commit_of_a_merge_belongs_to_its_pull_request_and_a_direct_push_to_none() {
    let project = project(json!({}));
    let gate = sign_in(&project, GATE).await.unwrap();
    let mut expected = Vec::new();
    for (method, commits) in [("rebase", 2), ("squash", 1), ("merge", 1)] {
        let (number, _) = project.open(method, &json!({format!("{method}-1"): "1\n"}));
        let head = project.push(method, &json!({format!("{method}-2"): "2\n"}));
        project.push("main", &json!({format!("{method}-direct"): "Pushed.\n"}));
        project.await_head(number, &head);
        project.merge(number, method).unwrap();
        expected.push(None);
        expected.extend(vec![Some(number); commits]);

        project.push(method, &json!({"later": "After the merge.\n"}));
        assert_eq!(pull(&gate, number).await.head.commit, head);
        project.api("author", "DELETE", &format!("branches/{method}"), Value::Null);
        let merged = pull(&gate, number).await;
        assert_eq!((&*merged.head.branch, merged.is_from_fork), (method, false));
    }
    let log = format!("git clone -q {} .; git log --first-parent --reverse --format=%H", project.url);
    let log = project.gitea.shell(TempDir::new().unwrap().path(), &log);
    let commits: Vec<_> = log.lines().skip(1).map(Into::into).collect();
    let mut found = Vec::new();
    for (index, commit) in commits.iter().enumerate() {
        let pulls = gate.pulls_of_commit(commit, &commits[index + 1..]).await.unwrap();
        found.push(pulls.first().map(|pull| u64::from(pull.number)));
    }
    assert_eq!(found, expected);
}

#[test]
fn fix_repairs_what_a_failed_status_names_and_pushes_it() {
    let project = project(json!({}));
    let (_, head) = project.open("work", &json!({"app.js": "broken();\n"}));
    project.set_status(GATE, "reviewrun", &head, "success");
    let failure = json!({"context": "build", "state": "failure", "description": "broken is not defined"});
    project.api(USER, "POST", &format!("statuses/{head}"), failure);
    let (clone, home) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let as_author = project.url.replace("://", &format!("://author:{}@", project.token("author")));
    project.gitea.shell(clone.path(), &format!("git clone -q --branch work {as_author} ."));

    let fix = |site: &str| {
        let repair = "grep -q 'broken is not defined' && echo 'mended();' >app.js";
        let mut command = reviewrun(clone.path(), &format!("fix --pr 1 --push --wait 2m --with \"{repair}\""));
        run(command
            .envs(project.gitea.user_at(home.path()))
            .env("GITEA_INSTANCE_URL", site)
            .env("GITEA_TOKEN", project.token("author")))
    };
    fix("https://other.example").expect(2, &["GITEA_INSTANCE_URL"]);
    std::thread::scope(|scope| {
        let fixing = scope.spawn(|| fix(&project.gitea.url()));
        while !fixing.is_finished() {
            let pushed = project.get("pulls/1")["head"]["sha"].clone();
            if pushed != head {
                project.set_status(GATE, "reviewrun", pushed.as_str().unwrap(), "success");
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        fixing.join().unwrap().expect(0, &["Pushed"]);
    });
}
