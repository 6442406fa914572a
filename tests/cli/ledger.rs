//! A branch's memory: rounds, waivers, reuse, and the files that hold them.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;

use crate::support::program::{ADVICE, BLOCKER, fields, reviewrun, run};
use crate::support::repo::Repo;

/// A branch with one committed blocker, reviewed once, and that finding's id.
fn blocked() -> (Repo, String) {
    let repo = Repo::with_policy("");
    repo.write("src/a.js", BLOCKER).commit();
    let id = fields(&repo.review("", 1)["findings"], &["id"]).remove(0);
    (repo, id)
}

fn waived() -> Repo {
    let (repo, id) = blocked();
    repo.run(&format!("waive {id} --reason 'a constant'")).expect(0, &[]);
    repo
}

fn status(repo: &Repo, code: i32) -> Value {
    repo.run("status --format json").expect(code, &[]).json()
}

fn ledger_file(repo: &Repo) -> PathBuf {
    let mut files = fs::read_dir(repo.path().join(".git/reviewrun")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().unwrap() == "json").unwrap()
}

#[test]
fn a_blocker_keeps_its_id_until_it_is_fixed_and_when_it_returns() {
    let (repo, id) = blocked();
    let findings = |code| fields(&repo.review("", code)["findings"], &["id", "state", "line", "reopenedIn"]);
    repo.remove("src/a.js").write("b.js", format!("\n\n{BLOCKER}"));
    assert_eq!(findings(1), [format!("{id} Open 3 null")]);
    repo.write("b.js", "db.query('SELECT 1');\n");
    assert_eq!(findings(0), [format!("{id} Fixed 3 null")]);
    repo.run(&format!("waive {id} --reason late")).expect(2, &["fixed already"]);
    repo.write("b.js", BLOCKER);
    assert_eq!(findings(1), [format!("{id} Open 1 4")]);
    repo.run("explain").expect(0, &["4 rounds", "reopened in round 4"]);
    repo.run(&format!("explain {}", id[..6].to_uppercase())).expect(0, &["db.query(", "Raised by rules in round 1"]);
    repo.run("explain 000000000000").expect(2, &["no finding of this change"]);
}

#[test]
fn a_waiver_names_its_person_and_lapses() {
    let (repo, id) = blocked();
    repo.run("waive zzz --reason x").expect(2, &["no finding"]);
    repo.run(&format!("waive {id} --reason ' '")).expect(2, &["say why"]);
    repo.run(&format!("waive {id} --reason x --until 2020-01-01")).expect(2, &["in the past"]);
    repo.run(&format!("waive {id} --reason x --until 01/02/2999")).expect(2, &["2031-03-01"]);
    repo.run(&format!("waive {id} --reason 'for good'")).expect(0, &[]);
    let start = id[..4].to_uppercase();
    repo.run(&format!("waive {start} --reason constant --as false-positive --until 2999-01-01")).expect(0, &[&id]);

    assert_eq!(status(&repo, 3)["next"]["action"], "review");
    repo.run("review")
        .expect(0, &["1 blocker set aside", "dismissed as false by Test <test@reviewrun.example>: constant"]);
    let stats = repo.run("stats --format json").json();
    assert_eq!(
        fields(&stats["rules"], &["rule", "findings", "falseShare", "flagged"]),
        ["sql-concatenation 1 1.0 true"]
    );

    let file = ledger_file(&repo);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("2999-", "2001-")).unwrap();
    assert_eq!(status(&repo, 3)["stale"], true);
    repo.review("", 1);
}

#[test]
fn an_approval_and_an_excuse_hold_for_one_head() {
    let down = "{name: down, command: {run: 'true', report: {format: sarif}}}";
    let repo =
        Repo::with_policy(&format!("reviewers: [{{name: rules, rules: {{}}}}, {down}]\ngate: {{requireHuman: [db]}}"));
    repo.run("approve").expect(2, &["not been reviewed"]);
    repo.write("db/a.sql", "1").review("", 3);
    repo.run("waive --reviewer rules --reason x").expect(2, &["nothing to excuse"]);
    repo.run("waive --reviewer dwn --reason x").expect(2, &["did you mean `down`?"]);
    repo.run("waive --reviewer down --reason 'it is down'").expect(0, &[]);
    repo.run("review").expect(4, &["down did not review this head", "it is down"]);
    assert_eq!(status(&repo, 4)["next"]["action"], "approve");
    repo.run("approve --reason 'read it'").expect(0, &[]);
    repo.run("review").expect(0, &["approved by Test", "read it"]);

    repo.write("db/a.sql", "2").run("approve").expect(2, &["has changed since the last review"]);
    repo.run("review").expect(3, &["requireHuman"]);
}

#[test]
fn status_is_green_only_for_a_whole_review_of_what_is_there() {
    let repo = Repo::with_policy("reviewers: [{name: a, rules: {}}, {name: b, rules: {}}]");
    assert_eq!(status(&repo, 3)["verdict"], Value::Null);
    repo.write("a.js", BLOCKER).review("", 1);
    let blocked = status(&repo, 1);
    assert_eq!((fields(&blocked["blockers"], &["file"]).len(), &blocked["next"]["action"]), (2, &"fix".into()));
    repo.write("a.js", ADVICE);
    assert_eq!(status(&repo, 3)["stale"], true);
    for (options, code) in [("", 0), ("--only a", 3), ("a.js", 3), ("--base main", 0)] {
        repo.review(options, 0);
        assert_eq!(status(&repo, code)["stale"], code == 3, "{options}");
    }
}

#[test]
fn only_a_complete_outcome_with_the_same_inputs_is_reused() {
    let repo = Repo::with_policy(
        "reviewers:
          - {name: rules, paths: ['*.js'], rules: {}}
          - {name: tests, command: {run: 'true'}}
          - {name: down, required: false, command: {run: 'true', report: {format: sarif}}}",
    );
    let reused = |review: Value| fields(&review["reviewers"], &["reused"]).join(" ");
    repo.write("a.js", ADVICE);
    assert_eq!(reused(repo.review("", 0)), "null null null");
    repo.commit();
    assert_eq!(reused(repo.review("", 0)), "true true null");
    assert_eq!(reused(repo.review("--fresh", 0)), "null null null");
    assert_eq!(reused(repo.review("--no-sandbox", 0)), "true null null");
    let other_tools = format!("/opt/other:{}", std::env::var("PATH").unwrap());
    assert_eq!(
        reused(run(reviewrun(repo.path(), "review --format json").env("PATH", other_tools)).json()),
        "true null null"
    );
    repo.write("b.txt", "b");
    assert_eq!(reused(repo.review("", 0)), "true null null");
}

#[test]
fn a_narrower_review_neither_closes_nor_passes_over_findings_elsewhere() {
    let (repo, id) = blocked();
    repo.write("src/b.js", ADVICE).review("", 1);
    repo.write("web/c.js", ADVICE).write("unread.js", BLOCKER.repeat(2));
    let narrowed = repo.review("web", 1);
    assert_eq!(fields(&narrowed["findings"], &["file", "state"]), ["src/a.js Open", "web/c.js Open"]);
    repo.remove("src/a.js").write("lib/moved.js", format!("\n{BLOCKER}")).remove("unread.js");
    assert_eq!(fields(&repo.review("web", 1)["findings"], &["id", "file"])[0], format!("{id} lib/moved.js"));

    repo.commit();
    repo.write("d.js", "1;\n").review("--base HEAD", 0);
    assert_eq!(fields(&repo.review("", 1)["findings"], &["state", "reopenedIn"]), ["Open null"; 3]);
}

#[test]
fn a_command_that_failed_on_other_files_is_not_cleared_by_a_narrower_review() {
    let repo = Repo::with_policy("reviewers: [{name: lint, command: {run: '! grep -q bad \"$REVIEWRUN_DIFF\"'}}]");
    repo.write("a.txt", "bad\n").write("b.txt", "good\n").review("b.txt", 0);
    repo.review("", 1);
    repo.review("b.txt", 1);
}

#[test]
fn a_ledger_follows_its_branch_and_not_its_name() {
    let repo = waived();
    let long = format!("Feature/größe/{}", "x".repeat(200));
    repo.git(&["branch", "--move", &long]);
    repo.git(&["switch", "--quiet", "--create", "work"]);
    repo.git(&["reset", "--quiet", "--soft", "main"]);
    assert_eq!(repo.review("", 1)["round"], 1);
    repo.commit();
    assert_eq!(repo.switch(&long).review("", 0)["round"], 2);

    let commit = repo.id("HEAD");
    let again = |start: &str| {
        repo.switch("main").git(&["branch", "--delete", "--force", &long]);
        repo.git(&["switch", "--quiet", "--create", &long, start]);
    };
    again(&commit);
    assert_eq!(repo.review("", 0)["round"], 3);
    repo.switch("main").git(&["merge", "--quiet", &long]);
    again("main");
    assert_eq!(repo.write("new.js", ADVICE).review("", 0)["round"], 1);
    assert_eq!(repo.run("stats --format json").json()["changes"], 3);
}

#[test]
fn linked_work_trees_share_the_ledgers() {
    let repo = waived();
    repo.switch("main").git(&["worktree", "add", "--quiet", "../linked", "work"]);
    run(&mut reviewrun(&repo.path().join("../linked"), "review")).expect(0, &["set aside"]);
}

#[test]
fn reviews_at_once_lose_no_round() {
    let repo = waived();
    let reviews: Vec<_> = (0..5)
        .map(|_| reviewrun(repo.path(), "review").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
        .collect();
    reviews.into_iter().for_each(|mut review| assert!(review.wait().unwrap().success()));
    assert_eq!(status(&repo, 0)["round"], 6);
}

#[test]
fn a_damaged_or_newer_file_is_an_error_and_is_left_as_it_is() {
    let repo = waived();
    let file = ledger_file(&repo);
    let whole = fs::read_to_string(&file).unwrap();
    let newer = whole.replacen(r#""format":1"#, r#""format":2"#, 1);
    for (text, fault) in [(&whole[..100], "damaged"), ("", "damaged"), (&newer, "upgrade")] {
        fs::write(&file, text).unwrap();
        for command in ["review", "approve", "status", "stats"] {
            repo.run(command).expect(2, &[fault, file.file_name().unwrap().to_str().unwrap()]);
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

/// A branch whose committed suite fails with the text of `said`, reviewed once, and that finding's id.
fn failing() -> (Repo, String) {
    let run = r#"if [ -s said ]; then cat said; echo "took 0.$(date +%N)s"; exit 1; fi"#;
    let repo = Repo::with_policy(&format!("reviewers: [{{name: tests, command: {{run: '{run}'}}}}]"));
    repo.write("said", "FAIL rounding\n").commit();
    let id = fields(&repo.review("", 1)["findings"], &["id"]).remove(0);
    (repo, id)
}

#[test]
fn a_waived_failure_is_waived_on_its_head_only_and_is_shown() {
    let (repo, id) = failing();
    repo.run(&format!("waive {id} --reason flaky")).expect(0, &[&repo.id("HEAD")[..7], "only"]);
    let passed = repo.run("review --fresh").expect(0, &["Pass: nothing blocks", "1 blocker set aside"]);
    assert!(!passed.out.contains("no findings"), "{}", passed.out);

    repo.write("notes.md", "More.\n").commit();
    repo.run("review").expect(1, &[&format!("The waiver of {id} was for another head")]);
    repo.write("said", "FAIL parsing\n").commit();
    let findings = fields(&repo.review("", 1)["findings"], &["id", "state"]);
    assert!(findings[0].ends_with("Open") && !findings[0].contains(&id), "{findings:?}");
}

#[test]
fn a_lax_policy_closes_nothing_however_it_is_chosen() {
    let lax = "reviewers: [{name: tests, command: {run: 'true'}}]";
    let (repo, id) = failing();
    repo.git(&["switch", "--quiet", "--create", "lax", "main"]);
    repo.write(".reviewrun.yaml", lax).commit();
    repo.switch("work").write(".git/lax.yaml", lax);
    let stays_open = |options: &str, choice: &str| {
        let review = repo.review(options, 4);
        assert_eq!(fields(&review["findings"], &["id", "state"]), [format!("{id} Open")], "{choice}");
        assert_eq!(review["caveats"][0], format!("It was reviewed under {choice}."));
        status(&repo, 4);
    };
    stays_open("--base lax", "--base lax");
    stays_open("--policy .git/lax.yaml", "--policy .git/lax.yaml");
    repo.write(".reviewrun.yaml", lax);
    stays_open("", "your uncommitted policy");

    repo.git(&["checkout", ".reviewrun.yaml"]);
    repo.write("said", "");
    assert_eq!(fields(&repo.review("--base main", 0)["findings"], &["state"]), ["Fixed"]);
}

#[test]
fn a_policy_that_is_being_written_closes_what_its_last_draft_raised() {
    let repo = Repo::new();
    repo.write("a.txt", "a\n").branch_off("work");
    repo.write(".reviewrun.yaml", "reviewers: [{name: tests, command: {run: 'test -f b.txt'}}]").review("", 1);
    repo.write(".reviewrun.yaml", "reviewers: [{name: tests, command: {run: 'test -f a.txt'}}]").review("", 0);
    status(&repo, 0);
}

#[test]
fn a_side_review_that_passes_does_not_make_status_green() {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}}]");
    let lax = "reviewers: [{name: rules, rules: {severities: {sql-concatenation: info}}}]";
    repo.write("a.js", BLOCKER).write(".git/lax.yaml", lax).commit();
    repo.git(&["branch", "parent"]);
    repo.write("b.js", ADVICE).commit();
    let status_after = |options: &str, code| {
        repo.review(options, 0);
        status(&repo, code)
    };
    assert_eq!(status_after("--base parent", 0)["caveats"][0], "It was reviewed under --base parent.");
    for options in ["--base HEAD~1", "--policy .git/lax.yaml"] {
        let next = status_after(options, 3)["next"]["message"].to_string();
        assert!(next.contains("Run `reviewrun review`"), "{next}");
    }
    repo.write(".reviewrun.yaml", lax);
    status_after("", 3);
    repo.git(&["checkout", ".reviewrun.yaml"]);
    repo.review("", 1);
    status_after("--base parent", 3);
}

#[test]
fn a_failure_that_0_2_0_waived_stays_waived_on_its_head_and_no_further() {
    let (repo, id) = failing();
    let file = ledger_file(&repo);
    let mut stored: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    stored["ledger"]["record"]["findings"][0]["fingerprint"] =
        reviewrun::review::digest::digest("exit code", 12).as_str().into();
    stored["ledger"]["waivers"] = serde_json::json!([{"by": "Test", "reason": "flaky", "finding": id}]);
    fs::write(&file, stored.to_string()).unwrap();
    assert_eq!(fields(&repo.review("--fresh", 0)["findings"], &["id", "state"]), [format!("{id} Waived")]);
    repo.write("notes.md", "More.\n").review("", 1);
    repo.review("", 1);
}
