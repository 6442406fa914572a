//! A stream of good and bad changes under random faults, and code under review that misbehaves.
//!
//! `FAULT_RUNS=500 FAULT_SEED=7 make e2e ONLY=faults` is the long form.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reviewrun::api::ReviewRun;
use reviewrun::review::verdict::Verdict::{self, Inconclusive, MustFix, Pass};
use serde_json::{Value, json};

use crate::harness::*;

const AT_ONCE: usize = 6;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn is_bad(number: usize) -> bool {
    number % 2 == 1
}

fn runs(namespace: &str) -> Option<Vec<ReviewRun>> {
    let list: Value =
        serde_json::from_str(&try_kubectl(&["-n", namespace, "get", "reviewruns", "-o", "json"]).ok()?).ok()?;
    serde_json::from_value(list["items"].clone()).ok()
}

/// One fault. It may miss, as when its victim has just gone.
fn strike(namespace: &str, random: &mut fastrand::Rng) {
    let live: Vec<_> = runs(namespace).into_iter().flatten().filter(ReviewRun::is_live).collect();
    let victim =
        random.choice(&live).map(|run| (run.metadata.name.clone().unwrap(), reviewrun::api::names::sandbox(run)));
    let a_while = || std::thread::sleep(Duration::from_secs(2));
    let move_git = |from, to| {
        eventually("the git server", || try_kubectl(&["-n", "fixtures", "exec", "server", "--", "mv", from, to]).ok())
    };
    match (random.u8(0..8), victim) {
        (0, _) => kill("controller"),
        (1, _) => kill("gateway"),
        (2, _) => drop((take_right("create", "pods"), a_while())),
        (3, _) => drop((move_git("/srv/git", "/srv/away"), a_while(), move_git("/srv/away", "/srv/git"))),
        (4, _) if setting("FAULT_RUNS", 0) > 0 => cluster_script(&["restart-api"]),
        (4 | 5, Some((_, sandbox))) => _ = try_kubectl(&["-n", &sandbox, "delete", "pods", "--all", "--wait=false"]),
        (6, Some((_, sandbox))) => _ = try_kubectl(&["delete", "namespace", &sandbox, "--wait=false"]),
        (7, Some((run, _))) => _ = try_kubectl(&["-n", namespace, "delete", "reviewrun", &run, "--wait=false"]),
        _ => {}
    }
    std::thread::sleep(Duration::from_millis(random.u64(1000..6000)));
}

#[test]
fn under_random_faults_no_bad_change_passes_every_run_ends_and_nothing_is_left() {
    let (team, total) = (Team::alone(), setting("FAULT_RUNS", 14));
    let repo = change(&[]);
    for number in 0..total {
        // Every other bad change is bad only to the command.
        let (line, test) = match number % 4 {
            1 => (BAD_LINE, "true"),
            3 => (GOOD_LINE, "false"),
            _ => (GOOD_LINE, "true"),
        };
        repo.git(&["switch", "--quiet", "--create", &format!("change-{number}"), "main"]);
        repo.write("app.js", format!("// {number}\n{line}")).write("test.sh", test).commit();
    }
    let (url, namespace) = (team.publish("app", &repo), team.namespace.as_str());
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(setting("FAULT_SEED", 1) as u64);
            (0..total * 10)
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .for_each(|_| strike(namespace, &mut random));
        });
        for number in 0..total {
            eventually("room for a run", || {
                (runs(namespace)?.iter().filter(|run| run.is_live()).count() < AT_ONCE).then_some(())
            });
            let source = json!({"url": url, "base": "main", "head": format!("change-{number}")});
            let spec =
                json!({"source": source, "policy": {"reviewers": [rules("rules"), command("tests", "sh test.sh")]}});
            eventually("the API server", || {
                try_apply(&team.manifest("ReviewRun", &format!("run-{number}"), spec.clone()), &[]).ok()
            });
        }
        std::thread::sleep(Duration::from_secs(5));
        is_over.store(true, Ordering::Relaxed);
    });

    let is_clean = |run: &ReviewRun| {
        run.metadata.finalizers.is_none() && run.status.as_ref().is_some_and(|status| status.is_true("CleanedUp"))
    };
    let ended = eventually("every run to end", || runs(namespace).filter(|runs| runs.iter().all(is_clean)));
    eventually("every sandbox to go", || {
        kubectl(&["get", "namespaces", "-l", "reviewrun.dev/run-uid"]).is_empty().then_some(())
    });
    let stored: BTreeSet<_> = team
        .list("reviewreports")
        .iter()
        .map(|report| report["metadata"]["name"].as_str().unwrap().to_owned())
        .collect();
    let mut verdicts: Vec<Verdict> = Vec::new();
    for run in &ended {
        let (number, status) =
            (run.metadata.name.as_ref().unwrap()[4..].parse().unwrap(), run.status.as_ref().unwrap());
        let verdict = run.verdict().unwrap();
        assert!([Inconclusive, if is_bad(number) { MustFix } else { Pass }].contains(&verdict), "{run:#?}");
        for reviewer in &status.reviewers {
            let report = reviewrun::api::names::report(run, reviewer);
            assert!(
                !stored.contains(&report) || reviewer.report.is_some(),
                "a stored report was passed over: {run:#?}"
            );
        }
        verdicts.push(verdict);
    }
    let tally = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count();
    println!(
        "{total} runs: {} Pass, {} MustFix, {} Inconclusive, the others deleted",
        tally(Pass),
        tally(MustFix),
        tally(Inconclusive)
    );
    assert!(tally(Pass) > 0 && tally(MustFix) > 0, "the faults left nothing to judge");
}

#[test]
fn hostile_code_is_contained_and_a_neighbor_is_unharmed() {
    let team = Team::new();
    let repo = change(&[("app.js", GOOD_LINE)]);
    repo.link("token.js", "/var/run/reviewrun/token").commit();
    let source = topic_of(&team.publish("app", &repo));
    let neighbor = team
        .start("neighbor", json!({"source": source, "policy": {"reviewers": [command("tests", WAIT_FOR_RELEASE)]}}));
    neighbor.running_pod("tests-1");

    let reporting = json!({"command": {"report": {"format": "findings", "path": "report.json"}}});
    let forge = format!(
        "wget -qO- --header 'reviewrun-run: {}/neighbor' --header 'authorization: Bearer guess' --post-data '{{}}' http://{}:8080/v1/report",
        team.namespace,
        gateway_address()
    );
    let reviewers = json!([
        rules("rules"),
        with(command("forks", "for n in $(seq 2000); do sleep 600 & done; wait"), json!({"timeout": "40s"})),
        with(
            command("fills", "head -c 64000000 /dev/zero >big; sleep 600"),
            json!({"timeout": "150s", "workspace": {"resources": {"storage": "16Mi"}}})
        ),
        command("floods", "yes flood | head -c 100000000; exit 1"),
        command("daemon", "setsid sleep 600 & echo left behind"),
        with(command("link", "ln -s /var/run/reviewrun/token report.json"), reporting),
        command("committed-link", "cat token.js"),
        command("forges", &forge),
    ]);
    let run = team.start("hostile", json!({"source": source, "policy": {"reviewers": reviewers}}));
    let passed: Vec<_> = run
        .ends(MustFix)
        .reviewers
        .into_iter()
        .filter(|reviewer| reviewer.row.passed)
        .map(|reviewer| reviewer.row.name)
        .collect();
    assert_eq!(passed, ["rules", "daemon"]);
    assert_says(&run.report("forges").outcome.output.unwrap(), "401");
    assert_eq!(run.status().condition("reviewer.reviewrun.dev/fills").unwrap().reason, "DiskFull");
    let stored = team.kubectl(&["get", "reviews", "-o", "json"]);
    assert!(!stored.contains("eyJhbGci") && stored.len() < 300_000, "{} bytes", stored.len());
    run.cleaned_up();

    neighbor.release("tests-1");
    assert!(neighbor.ends(Pass).reviewers[0].retried.is_empty());
}
