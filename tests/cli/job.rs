//! `review` in a CI job: with the variables of GitHub Actions and GitLab CI, and on a real Gitea's pull request.

use std::fs;
use std::future::ready;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::gitea::{Gitea, USER};
use crate::support::gitea_project::{GATE, Project};
use crate::support::http::serve;
use crate::support::program::{ADVICE, BLOCKER, Ran, fields, reviewrun, run};
use crate::support::repo::Repo;

const TOKEN: &str = "ghs_the.jobs-token";

/// A job's checkout of a remote, on no branch, and the runner's files.
struct Runner {
    checkout: Repo,
    files: TempDir,
}

impl Runner {
    fn at(remote: &Repo, branch: &str) -> Self {
        let checkout = remote.cloned(&[]);
        checkout.git(&["switch", "--quiet", "--detach", &format!("origin/{branch}")]);
        Self { checkout, files: TempDir::new().unwrap() }
    }

    fn actions(&self, event: &Value, arguments: &str) -> Command {
        fs::write(self.files.path().join("event"), event.to_string()).unwrap();
        let mut command = reviewrun(self.checkout.path(), arguments);
        command.env("GITHUB_ACTIONS", "true").env("GITHUB_SHA", self.checkout.id("HEAD"));
        command.env("GITHUB_EVENT_PATH", self.files.path().join("event"));
        command.env("GITHUB_STEP_SUMMARY", self.files.path().join("summary"));
        command
    }
}

fn pull_request(base: &str, head: &str) -> Value {
    json!({"pull_request": {"number": 1, "base": {"ref": base}, "head": {"sha": head}}})
}

#[test]
fn a_job_of_github_actions_finds_its_base_and_leaves_annotations_and_a_summary() {
    let remote = Repo::new();
    remote.write("README.md", "A project.\n").branch_off("next").write("old.js", BLOCKER).branch_off("work");
    remote.write("app.js", format!("{ADVICE}{BLOCKER}")).commit();
    remote.switch("main");

    let runner = Runner::at(&remote, "work");
    let event = pull_request("next", &remote.id("work"));
    let ran =
        run(&mut runner.actions(&event, "review --format json")).expect(1, &["file=app.js,line=2::", "::error title="]);
    assert_eq!(fields(&ran.json()["findings"], &["file", "line"]), ["app.js 2", "app.js 1"]);
    assert!(fs::read_to_string(runner.files.path().join("summary")).unwrap().starts_with("## MustFix"));
    run(&mut runner.actions(&event, "review --base origin/main")).expect(1, &["old.js"]);
    run(&mut runner.actions(&pull_request("absent", ""), "review")).expect(2, &["fetch-depth: 0"]);
    let elsewhere =
        run(runner.actions(&event, "review").env("GITHUB_SHA", "0a".repeat(20)).env_remove("GITHUB_EVENT_PATH"));
    assert!(!elsewhere.expect(1, &["old.js"]).err.contains("::error"), "the job is another repository's");

    remote.git(&["merge", "--quiet", "--ff-only", "work"]);
    let push = json!({"ref": "refs/heads/main", "before": remote.id("next"), "repository": {"default_branch": "main"}});
    let ran = run(&mut Runner::at(&remote, "main").actions(&push, "review")).expect(1, &["app.js"]);
    assert!(!ran.out.contains("old.js") && ran.out.starts_with("::stop-commands::"), "{}", ran.out);
}

#[test]
fn a_job_of_gitlab_ci_leaves_its_reports_where_no_later_review_sees_them() {
    let (remote, outside) = (Repo::new(), TempDir::new().unwrap());
    fs::write(outside.path().join("summary.md"), "Another's.").unwrap();
    remote.write("README.md", "A project.\n").branch_off("work").write("app.js", BLOCKER);
    remote.link(".reviewrun-reports", outside.path().to_str().unwrap()).commit();
    remote.switch("main");
    let Runner { checkout, .. } = Runner::at(&remote, "work");
    let variables =
        [("GITLAB_CI", "true"), ("CI_COMMIT_SHA", &remote.id("work")), ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")];
    run(reviewrun(checkout.path(), "review").envs(variables)).expect(1, &[]);

    let quality: Value = serde_json::from_str(&checkout.read(".reviewrun-reports/code-quality.json")).unwrap();
    assert_eq!(
        (&quality[0]["severity"], &quality[0]["location"]),
        (&json!("blocker"), &json!({"path": "app.js", "lines": {"begin": 1}}))
    );
    assert!(checkout.read(".reviewrun-reports/summary.md").starts_with("## MustFix"));
    assert!(!checkout.git(&["status", "--porcelain", "--untracked-files"]).contains("??"));
    assert_eq!(fs::read_to_string(outside.path().join("summary.md")).unwrap(), "Another's.");
}

/// The few routes that a job calls at GitHub. As there, its token cannot ask who it is, and a fork's cannot write.
fn stand_in(head: String, comments: Arc<Mutex<Vec<Value>>>, is_fork: bool) -> String {
    let answer = move |method: Method, uri: Uri, sent: String| {
        let mut comments = comments.lock().unwrap();
        let side = |name| json!({"ref": name, "sha": head, "repo": {"id": 1}});
        let written = || serde_json::from_str::<Value>(&sent).unwrap()["body"].take();
        let reply = match (method.as_str(), uri.path().trim_start_matches("/api/v3/repos/acme/shop/")) {
            ("GET", "pulls/1") => json!({
                "number": 1, "state": "open", "user": {"login": "author"}, "head": side("work"), "base": side("main"),
                "updated_at": "2031-03-01T12:00:00Z", "body": null,
            }),
            ("GET", "issues/1/comments") => json!(*comments),
            ("GET", "collaborators/maintainer/permission") => json!({"permission": "write"}),
            ("POST", "issues/1/comments") if !is_fork => {
                let id = comments.len();
                comments.push(comment(id, "github-actions[bot]", written()));
                json!({})
            }
            ("PATCH", "issues/comments/0") if !is_fork => {
                comments[0]["body"] = written();
                json!({})
            }
            _ => {
                return ready((
                    StatusCode::FORBIDDEN,
                    json!({"message": "Resource not accessible by integration"}).to_string(),
                ));
            }
        };
        ready((StatusCode::OK, reply.to_string()))
    };
    serve(Router::new().fallback(answer))
}

fn comment(id: usize, by: &str, body: Value) -> Value {
    let at = format!("2031-03-01T12:00:{id:02}Z");
    json!({"id": id, "user": {"login": by}, "body": body, "created_at": at, "updated_at": at})
}

fn ids(ran: &Ran) -> Vec<String> {
    fields(&ran.json()["findings"], &["id"])
}

#[test]
fn a_waiver_lets_a_red_job_go_on_and_its_token_reaches_no_workspace() {
    // In two pieces, so that the script does not find itself.
    let search = "! { env; cat /proc/[0-9]*/environ .git/config; } 2>/dev/null | grep -a 'the.jobs-''token'";
    let policy = json!({"reviewers": [{"name": "rules", "rules": {}}, {"name": "search", "after": ["rules"], "command": {"run": search}}]});
    let remote = Repo::with_policy(&policy.to_string());
    let head = remote.write("app.js", BLOCKER).commit();
    remote.switch("main");
    let runner = Runner::at(&remote, "work");
    runner.checkout.config("http.extraheader", &format!("Authorization: Bearer {TOKEN}"));
    let comments = Arc::new(Mutex::new(Vec::new()));
    let job = |event_head: &str, is_fork, options: &str| {
        let mut command =
            runner.actions(&pull_request("main", event_head), &format!("review --pr 1 --format json {options}"));
        command.env("GITHUB_SERVER_URL", stand_in(head.clone(), comments.clone(), is_fork));
        run(command.env("GITHUB_REPOSITORY", "acme/shop").env("GH_TOKEN", TOKEN))
    };

    job(&head, true, "").expect(1, &["the summary was not posted"]);
    let id = ids(&job(&head, false, "").expect(1, &[])).remove(0);
    comments.lock().unwrap().push(comment(1, "maintainer", json!(format!("/reviewrun waive {id} it is a constant"))));
    let passed = job(&head, false, "").expect(0, &["github:maintainer"]).json();
    assert_eq!(fields(&passed["reviewers"], &["name", "outcome"]), ["rules Complete", "search Complete"]);
    let posted = comments.lock().unwrap().clone();
    assert!(posted.len() == 2 && posted[0]["body"].as_str().unwrap().contains("## Pass"), "{posted:?}");

    job(&head, false, "--no-sandbox").expect(2, &["could read the token"]);
    job(&remote.id("main"), false, "").expect(2, &["review its newest commit"]);
}

#[test]
fn at_a_real_gitea_only_an_owners_approval_of_the_head_that_was_shown_counts() {
    let base = json!({".reviewrun.yaml": "gate: {requireHuman: [db]}", "CODEOWNERS": "db/.* @acme/data\n"});
    let project = Project::new(Gitea::start_plain(), &base);
    let (number, _) = project.open("work", &json!({"db/a.js": BLOCKER}));
    let job = |options: &str| {
        let checkout = TempDir::new().unwrap();
        project.gitea.shell(checkout.path(), &format!("git clone --quiet --branch work {} .", project.url));
        let mut command = reviewrun(checkout.path(), &format!("review --pr 1 --format json {options}"));
        run(command.env("GITEA_INSTANCE_URL", project.gitea.url()).env("GITEA_TOKEN", project.token(GATE)))
    };
    // Gitea's times have whole seconds.
    let a_second = || std::thread::sleep(std::time::Duration::from_millis(1100));

    let waive = format!("/reviewrun waive {} it is a constant", ids(&job("").expect(1, &[]))[0]);
    project.say(number, "reader", &waive);
    project.say(number, "author", &waive);
    job("").expect(1, &["their own change"]);
    job("--authors-may-decide").expect(4, &[]);
    project.say(number, USER, &waive);
    project.say(number, USER, "/reviewrun approve");
    job("").expect(4, &["still needs an approval of db/a.js from one of @acme/data"]);
    project.say(number, "teammate", "/reviewrun approve");
    a_second();
    for _ in 0..2 {
        job("").expect(0, &["gitea:teammate"]);
    }

    let head = project.push("work", &json!({"db/b.js": "drop();\n"}));
    for _ in 0..2 {
        job("").expect(4, &["summary is newer than the command"]);
    }
    project.say(number, "teammate", &format!("/reviewrun approve {head}"));
    job("").expect(0, &[]);
    let comments = project.get("issues/1/comments");
    assert_eq!(comments.as_array().unwrap().iter().filter(|comment| comment["user"]["login"] == GATE).count(), 1);
}
