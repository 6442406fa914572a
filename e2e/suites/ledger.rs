//! A change's memory: rounds, reuse, races, waivers and retries.

use reviewrun::api::ReviewRunStatus;
use reviewrun::review::conclusion::Standing;
use reviewrun::review::finding::State;
use reviewrun::review::verdict::Verdict::{self, Cancelled, Inconclusive, MustFix, NeedsHuman, Pass};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::repo::Repo;

/// Commits the work tree, publishes it, and starts a run of the change `topic` on that commit.
fn push(team: &Team, repo: &Repo, name: &str, policy: &Value) -> Run {
    let head = repo.commit();
    let source = json!({"url": team.publish("app", repo), "base": "main", "head": head});
    team.start(name, json!({"source": source, "change": "topic", "policy": policy}))
}

fn states(status: &ReviewRunStatus) -> Vec<State> {
    status.findings.iter().map(|finding| finding.state).collect()
}

#[track_caller]
fn next_round(team: &Team, run: &Run, verdict: Verdict) -> (Run, ReviewRunStatus) {
    let next = team.run(&run.until("a further round", |status| status.followed_by.is_some()).followed_by.unwrap());
    let status = next.ends(verdict);
    (next, status)
}

/// `reviewrun` as a user who has one of the chart's roles in the team's namespace.
fn as_user(team: &Team, user: &str, role: &str, arguments: &[&str]) -> Said {
    _ = try_kubectl(&["-n", &team.namespace, "create", "rolebinding", user, "--clusterrole", role, "--user", user]);
    team.cli_as(user, arguments)
}

#[test]
fn must_fix_then_a_partial_repair_then_a_full_one() {
    let team = Team::new();
    let repo = change(&[("a.js", BAD_LINE), ("b.js", BAD_LINE)]);
    let first = push(&team, &repo, "first", &json!({})).ends(MustFix);
    assert_eq!(first.blocking, Some(2));

    repo.write("a.js", GOOD_LINE)
        .remove("b.js")
        .write("lib/c.js", format!("// Moved, and much longer than it was.\nstart();\n{BAD_LINE}"));
    let partial = push(&team, &repo, "partial", &json!({})).ends(MustFix);
    assert_eq!(states(&partial), [State::Open, State::Fixed]);
    assert_eq!((&partial.findings[0].id, partial.findings[0].line), (&first.findings[1].id, Some(3)));
    let status = team.cli(&["status", "partial", "--format", "json"]);
    assert_eq!(status.code, 1, "{status:?}");
    assert_says(&status.stdout, &first.findings[1].id);

    // The record outlives the runs.
    team.kubectl(&["delete", "reviewruns", "--all", "--wait=false"]);
    repo.write("lib/c.js", GOOD_LINE);
    let full = push(&team, &repo, "full", &json!({})).ends(Pass);
    assert_eq!((states(&full), full.round), (vec![State::Fixed], Some(3)));
    assert_says(&team.cli(&["explain", &full.record.unwrap()]).stdout, "fixed in round 2");
    assert_says(&team.cli(&["stats"]).stdout, "sql-concatenation");
}

#[test]
fn a_reviewer_with_an_open_finding_goes_first_and_is_told_what_changed() {
    let team = Team::new();
    let show = "cat \"$REVIEWRUN_OPEN_FINDINGS\" \"${REVIEWRUN_DIFF_SINCE:-/dev/null}\"";
    let script =
        format!("{show}; [ -e app.txt ] || exit 0; if grep -q wrong app.txt; then exit 1; fi; {WAIT_FOR_RELEASE}");
    let policy = json!({"reviewers": [rules("rules"), command("tests", &script)]});
    let repo = change(&[("app.txt", "wrong\n")]);
    let first = push(&team, &repo, "first", &policy).ends(MustFix);
    let second = push(&team, repo.write("app.txt", "right\n"), "second", &policy);
    second.until("rules to wait for tests", |status| {
        status.reviewers.first().is_some_and(|rules| rules.row.outcome == Standing::Waiting)
    });
    second.release("tests-1");
    second.ends(Pass);
    let output = second.report("tests").outcome.output.unwrap();
    assert_says(&output, &first.findings[0].id);
    assert_says(&output, "-wrong\n+right");
}

#[test]
fn unchanged_inputs_are_reused_with_no_pod_but_never_across_namespaces() {
    let team = Team::new();
    let policy = json!({"reviewers": [with(rules("rules"), json!({"paths": ["*.js"]})), command("tests", "true")]});
    let repo = change(&[("app.js", BAD_LINE)]);
    let first = push(&team, &repo, "first", &policy);
    let ids = |status: &ReviewRunStatus| status.findings.iter().map(|finding| finding.id.clone()).collect::<Vec<_>>();
    let reused =
        |status: &ReviewRunStatus| status.reviewers.iter().map(|reviewer| reviewer.row.reused).collect::<Vec<_>>();
    let found = first.ends(MustFix);

    let same = push(&team, &repo, "same", &policy).ends(MustFix);
    assert_eq!((reused(&same), &same.sandbox, ids(&same)), (vec![true, true], &None, ids(&found)));
    assert_eq!(reused(&push(&team, repo.write("notes.md", "More.\n"), "notes", &policy).ends(MustFix)), [true, false]);
    let neighbor = team.neighbor();
    assert_eq!(reused(&neighbor.start("run", json!(first.object().spec)).ends(MustFix)), [false, false]);
}

#[test]
fn a_newer_push_cancels_the_older_run_which_never_writes_the_record() {
    let team = Team::new();
    let policy =
        json!({"reviewers": [command("tests", &format!("if [ -e slow ]; then {WAIT_FOR_RELEASE}; else exit 1; fi"))]});
    let repo = change(&[("slow", "")]);
    let older = push(&team, &repo, "older", &policy);
    older.running_pod("tests-1");
    push(&team, repo.remove("slow").write("app.js", GOOD_LINE), "newer", &policy).ends(MustFix);
    assert_says(&older.ends(Cancelled).causes[0].message, "newer");
    assert_eq!(team.cli(&["retry", "older"]).code, 3);
    let record = team.list("reviewrecords").remove(0);
    assert_eq!(
        (&record["spec"]["current"]["name"], record["spec"]["rounds"].as_array().unwrap().len()),
        (&json!("newer"), 1)
    );
}

#[test]
fn of_two_pushes_in_one_second_the_later_commit_wins() {
    let team = Team::new();
    let repo = change(&[("app.js", GOOD_LINE)]);
    let (earlier, later) = (repo.id("HEAD"), repo.write("app.js", BAD_LINE).commit());
    let url = team.publish("app", &repo);
    let mut race = 0;
    let mut run_both = |heads: [&String; 2]| {
        race += 1;
        let name = |head: &String| format!("race-{race}-{}", &head[..7]);
        let spec =
            |head| json!({"source": {"url": url, "base": "main", "head": head}, "change": format!("race-{race}")});
        apply(
            &json!({"apiVersion": "v1", "kind": "List", "items": heads.map(|head| team.manifest("ReviewRun", &name(head), spec(head)))}),
        );
        let runs = heads.map(|head| team.run(&name(head)));
        let statuses = runs.each_ref().map(|run| run.until("a verdict", |status| status.verdict.is_some()));
        let is_tie = runs[0].object().metadata.creation_timestamp == runs[1].object().metadata.creation_timestamp;
        let record = statuses.iter().find_map(|status| status.record.clone()).unwrap();
        let current = get(&["-n", &team.namespace, "reviewrecord", &record])["spec"]["current"].clone();
        assert_eq!(current["head"], json!(if is_tie { &later } else { heads[1] }));
        is_tie
    };
    for heads in [[&earlier, &later], [&later, &earlier], [&later, &earlier]] {
        eventually("two runs of one second", || run_both(heads).then_some(()));
    }
}

#[test]
fn only_a_user_with_the_role_can_waive_and_only_in_their_own_name() {
    let team = Team::new();
    let run = team.start("run", json!({"source": team.source(BAD_LINE)}));
    let blocked = run.ends(MustFix);
    let waive =
        ["waive", &blocked.findings[0].id[..8], "--run", "run", "--reason", "id is a number", "--as", "false-positive"];
    for refused in
        [&waive[..], &["approve", "run"]].map(|arguments| as_user(&team, "author", "reviewrun-submit", arguments))
    {
        assert_eq!(refused.code, 2);
        assert_says(&refused.stderr, "reviewrun-waive");
    }
    assert_eq!(as_user(&team, "lead", "reviewrun-waive", &waive).code, 0);
    let (second, waived) = next_round(&team, &run, Pass);
    assert_eq!((states(&waived), &*waived.findings[0].closure.as_ref().unwrap().by), (vec![State::Refuted], "lead"));
    assert_says(&waived.condition("Ready").unwrap().message, "by lead");
    assert_eq!(run.status().verdict, Some(MustFix));

    let spec =
        json!({"recordRef": blocked.record, "finding": blocked.findings[0].id, "by": "someone-else", "reason": "r"});
    assert_says(
        &try_apply(&team.manifest("ReviewWaiver", "forged", spec), &["--as=lead"]).unwrap_err(),
        "your own name",
    );
    team.kubectl(&["delete", "reviewwaivers", "--all"]);
    next_round(&team, &second, MustFix);
}

#[test]
fn a_waiver_that_lapses_starts_a_further_round() {
    let team = Team::new();
    let run = team.start("run", json!({"source": team.source(BAD_LINE), "change": "topic"}));
    let id = run.ends(MustFix).findings.remove(0).id;
    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(25)).to_string();
    assert_eq!(team.cli(&["waive", &id, "--run=run", "--reason=until Monday", "--until", &soon]).code, 0);
    let (second, _) = next_round(&team, &run, Pass);
    next_round(&team, &second, MustFix);
}

#[test]
fn an_approval_and_an_excuse_hold_for_one_head() {
    let team = Team::new();
    let down = with(command("down", "true"), json!({"workspace": {"setup": "false"}}));
    let optional = with(command("advice", "false"), json!({"required": false}));
    let policy = json!({"reviewers": [rules("rules"), down, optional], "gate": {"requireHuman": ["auth/**"]}});
    let repo = change(&[("auth/login.js", GOOD_LINE)]);
    let first = push(&team, &repo, "first", &policy);
    first.is_inconclusive("SetupFailed");
    assert_eq!(team.cli(&["waive", "--reviewer=down", "--run=first", "--reason=the registry is down"]).code, 0);
    let (second, _) = next_round(&team, &first, NeedsHuman);
    assert_eq!(team.cli(&["approve", &second.name]).code, 0);
    let (_, approved) = next_round(&team, &second, Pass);
    assert_says(&approved.condition("Ready").unwrap().message, "down did not review this head");

    let later = push(&team, repo.write("auth/login.js", GOOD_LINE.repeat(2)), "later", &policy).ends(Inconclusive);
    assert!(later.causes.iter().any(|cause| cause.reason.as_str() == "ProtectedPaths"));
}

#[test]
fn retry_repeats_what_did_not_finish_and_with_failed_a_flaky_test() {
    let team = Team::new();
    let reviewers = json!([
        rules("rules"),
        command("flaky", "false"),
        with(command("unready", "true"), json!({"workspace": {"setup": "false"}}))
    ]);
    team.start_reviewers("run", reviewers).ends(MustFix);
    for (options, pods) in [(&[][..], &["unready-1"][..]), (&["--failed"], &["flaky-1", "unready-1"])] {
        let retry = team.run(team.cli(&[&["retry", "run", "--no-wait"], options].concat()).stdout.trim());
        retry.ends(MustFix);
        assert_eq!(created("pods", &retry.sandbox()), pods);
    }
}

#[test]
fn a_lax_base_closes_nothing_and_the_default_branch_by_any_name_can() {
    let team = Team::new();
    let repo = change(&[("app.js", BAD_LINE)]);
    repo.git(&["switch", "--quiet", "--create", "lax", "main"]);
    repo.write(".reviewrun.yaml", "reviewers: [{name: rules, rules: {severities: {sql-concatenation: off}}}]").commit();
    let submit = |name: &str, base: &str| {
        let head = repo.switch("topic").commit();
        let url = team.publish("app", repo.switch("main"));
        team.start(name, json!({"source": {"url": url, "base": base, "head": head}, "change": "topic"}))
    };
    submit("first", "main").ends(MustFix);
    let lax = submit("lax", "lax").ends(NeedsHuman);
    assert_eq!((states(&lax), lax.causes[0].reason.as_str()), (vec![State::Open], "RaisedUnderOtherTerms"));

    repo.switch("main").write("news.md", "News.\n").commit();
    repo.switch("topic").git(&["rebase", "--quiet", "main"]);
    repo.write("app.js", GOOD_LINE);
    assert_eq!(states(&submit("repaired", &repo.id("main")).ends(Pass)), [State::Fixed]);
}
