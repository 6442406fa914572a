//! A stream of good and bad changes, as runs and as pull requests at each forge, under random faults.
//!
//! `FAULT_RUNS=500 FAULT_SEED=7 make e2e ONLY=faults` is the long form.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reviewrun::api::{ReviewRun, names};
use reviewrun::review::verdict::Verdict::{self, Cancelled, Inconclusive, MustFix, Pass};
use serde_json::{Value, json};

use crate::agent::{credited, server};
use crate::gitea::site::GiteaSite;
use crate::github::forge::*;
use crate::gitlab::site::GitLabSite;
use crate::harness::*;
use crate::scenarios::{Light, Site};
use crate::support::gitea_project::GATE;
use crate::support::model::Say;
use crate::support::reviewer::{BROKEN, REPAIRED, claim, reviewer};

const AT_ONCE: usize = 6;
const KINDS_OF_FAULT: usize = 13;
const RESTART_API: usize = 4;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Every other change is bad, each time to one reviewer alone.
fn files(number: usize) -> Value {
    let (line, test, total) = match number % 6 {
        1 => (BAD_LINE, "true", REPAIRED),
        3 => (GOOD_LINE, "false", REPAIRED),
        5 => (GOOD_LINE, "true", BROKEN),
        _ => (GOOD_LINE, "true", REPAIRED),
    };
    json!({"app.js": format!("// {number}\n{line}"), "test.sh": test, "total.sh": total})
}

fn deserved(number: usize) -> Verdict {
    if number % 2 == 1 { MustFix } else { Pass }
}

fn is_pull_request(number: usize) -> bool {
    number % 5 == 1 || is_at_gitea(number) || is_at_gitlab(number)
}

fn is_at_gitlab(number: usize) -> bool {
    number.is_multiple_of(7) && number % 5 != 1 && !is_at_gitea(number)
}

fn is_at_gitea(number: usize) -> bool {
    number % 5 == 3
}

fn runs(namespace: &str) -> Option<Vec<ReviewRun>> {
    let list: Value =
        serde_json::from_str(&try_kubectl(&["-n", namespace, "get", "reviewruns", "-o", "json"]).ok()?).ok()?;
    serde_json::from_value(list["items"].clone()).ok()
}

/// The names of the runs with no verdict. It is asked often, so it takes only the table.
fn live(namespace: &str) -> Option<Vec<String>> {
    let table = try_kubectl(&["-n", namespace, "get", "reviewruns", "--no-headers"]).ok()?;
    let is_live = |row: &&str| {
        !["Pass", "MustFix", "Inconclusive", "Cancelled"].contains(&row.split_whitespace().nth(1).unwrap())
    };
    Some(table.lines().filter(is_live).map(|row| row.split(' ').next().unwrap().to_owned()).collect())
}

struct World<'a> {
    namespace: &'a str,
    forge: Forge<'a>,
    gitea: GiteaSite<'a>,
    gitlab: GitLabSite<'a>,
    /// What ails the model: `down`, `slow` or nothing.
    model: Arc<Mutex<&'static str>>,
    /// Held while the API server or Gitea restarts, and for calls to them that must not be sent twice.
    api: Mutex<()>,
}

impl World<'_> {
    /// One fault. It may miss, as when its victim has just gone.
    fn strike(&self, kind: usize, random: &mut fastrand::Rng) {
        let victim = random.choice(live(self.namespace).unwrap_or_default()).unwrap_or_default();
        let in_team =
            |arguments: &[&str]| try_kubectl(&[&["-n", self.namespace], arguments].concat()).unwrap_or_default();
        let sandbox = in_team(&["get", "reviewrun", &victim, "-o", "jsonpath={.status.sandbox}"]);
        let a_while = || std::thread::sleep(Duration::from_secs(3));
        let move_git = |from, to| {
            eventually("the git server", || {
                try_kubectl(&["-n", "fixtures", "exec", "server", "--", "mv", from, to]).ok()
            })
        };
        let github = |failure: &str| self.forge.act("set", json!({"failure": failure, "lost": []}));
        let stand_ins = |failure: &str| (github(failure), self.gitlab.project.act("fail", json!(failure)));
        let model = |ailment| *self.model.lock().unwrap() = ailment;
        match kind {
            0 => kill("controller"),
            1 => kill("gateway"),
            2 => drop((take_right(random.choice(["create", "delete"]).unwrap(), "pods"), a_while())),
            3 => drop((move_git("/srv/git", "/srv/away"), a_while(), move_git("/srv/away", "/srv/git"))),
            RESTART_API => drop((self.api.lock(), cluster_script(&["restart-api"]))),
            5 => drop((stand_ins(random.choice(["down", "limited"]).unwrap()), a_while(), stand_ins(""))),
            // Its git server is slow too.
            6 => drop((github("slow"), a_while(), github(""))),
            7 => drop((stand_ins("lossy"), a_while(), stand_ins(""))),
            8 => drop((model(random.choice(["down", "slow"]).unwrap()), a_while(), model(""))),
            9 => drop((self.api.lock(), self.gitea.project.gitea.crash_for(Duration::from_secs(3)))),
            _ if sandbox.is_empty() => {}
            10 => _ = try_kubectl(&["-n", &sandbox, "delete", "pods", "--all", "--wait=false"]),
            11 => _ = try_kubectl(&["delete", "namespace", &sandbox, "--wait=false"]),
            _ => _ = in_team(&["delete", "reviewrun", &victim, "--wait=false"]),
        }
    }
}

#[test]
fn under_random_faults_no_bad_change_passes_every_run_ends_and_nothing_is_left_or_posted_twice() {
    let (team, total) = (Team::alone(), setting("FAULT_RUNS", 22));
    let ailment = Arc::new(Mutex::new(""));
    let felt = ailment.clone();
    let model = server(move |request| {
        let ailment = *felt.lock().unwrap();
        std::thread::sleep(Duration::from_secs(if ailment == "slow" { 5 } else { 0 }));
        let claims: Vec<_> = request.says("sum=\n").then(|| claim(json!({}))).into_iter().collect();
        if ailment == "down" { Say::Status(503) } else { reviewer(request, &claims) }
    });
    let agent = json!({"name": "bugs", "agent": {"role": "description", "model": credited(&team, &model, "openai")}});
    let reviewers = json!({"reviewers": [rules("rules"), command("tests", "sh test.sh"), agent]});
    let forge = Forge::bound(&team, policy(reviewers.clone()), json!({"pollInterval": "2s"}));
    let gitea = GiteaSite::new(&team, policy(reviewers.clone()));
    gitea.bind_as("tea", json!({"approvePasses": true}));
    let gitlab = GitLabSite::new(&team, policy(reviewers.clone()));
    gitlab.bind_as("lab", json!({"approvePasses": true, "pollInterval": "2s"}));
    let world = World { namespace: &team.namespace, forge, gitea, gitlab, model: ailment, api: Mutex::new(()) };

    let repo = change(&[]);
    for number in (0..total).filter(|&number| !is_pull_request(number)) {
        repo.git(&["switch", "--quiet", "--create", &format!("change-{number}"), "main"]);
        files(number).as_object().unwrap().iter().for_each(|(name, content)| _ = repo.write(name, text(content)));
        repo.commit();
    }
    let url = team.publish("app", &repo);
    let is_over = Arc::new(AtomicBool::new(false));
    let (mut heads, mut gitea_heads, mut gitlab_heads) = (Vec::new(), Vec::new(), Vec::new());
    let strikes = std::thread::scope(|scope| {
        let striking = scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(setting("FAULT_SEED", 1) as u64);
            let (mut kinds, mut strikes): (Vec<_>, _) = ((0..KINDS_OF_FAULT).collect(), 0);
            while !is_over.load(Ordering::Relaxed) && strikes < total * 10 {
                if strikes % KINDS_OF_FAULT == 0 {
                    random.shuffle(&mut kinds);
                }
                // Kubernetes' own watches back off ever longer if restarts come close together.
                let (round, kind) = (strikes / KINDS_OF_FAULT, kinds[strikes % KINDS_OF_FAULT]);
                if kind != RESTART_API || round % 4 == 0 {
                    world.strike(kind, &mut random);
                }
                std::thread::sleep(Duration::from_millis(random.u64(500..5000)));
                strikes += 1;
            }
            strikes
        });
        let over = is_over.clone();
        let end = Undo(Box::new(move || over.store(true, Ordering::Relaxed)));
        for number in 0..total {
            eventually("room for a run", || (live(world.namespace)?.len() < AT_ONCE).then_some(()));
            let (branch, _api) = (format!("change-{number}"), world.api.lock());
            if is_at_gitea(number) {
                gitea_heads.push((number, world.gitea.open(&branch, files(number))));
            } else if is_at_gitlab(number) {
                gitlab_heads.push((number, world.gitlab.open(&branch, files(number))));
            } else if is_pull_request(number) {
                heads.push((number, world.forge.open(&branch, files(number))));
            } else {
                let spec = json!({"source": {"url": url, "base": "main", "head": branch}, "policy": reviewers});
                let run = team.manifest("ReviewRun", &format!("run-{number}"), spec);
                eventually("the API server", || try_apply(&run, &[]).ok());
            }
        }
        std::thread::sleep(Duration::from_secs(5));
        drop(end);
        striking.join().unwrap()
    });

    let is_decided = |state: &Value, head: &str| !["absent", "pending"].contains(&check(state, head));
    world.forge.until("every check to end", |state| heads.iter().all(|(_, (_, head))| is_decided(state, head)));
    await_statuses(&world.gitea, &gitea_heads);
    await_statuses(&world.gitlab, &gitlab_heads);
    let is_clean = |run: &ReviewRun| {
        run.metadata.finalizers.is_none() && run.status.as_ref().is_some_and(|status| status.is_true("CleanedUp"))
    };
    let ended = eventually("every run to end", || runs(world.namespace).filter(|runs| runs.iter().all(is_clean)));
    eventually("every sandbox to go", || {
        kubectl(&["get", "namespaces", "-l", names::RUN_UID]).is_empty().then_some(())
    });
    let tally = |wanted| ended.iter().filter(|run| run.verdict() == Some(wanted)).count();
    let [passed, blocked, unsure] = [Pass, MustFix, Inconclusive].map(tally);
    println!("{total} changes, about {strikes} faults: {passed} Pass, {blocked} MustFix, {unsure} Inconclusive");
    assert!(passed > 0 && blocked > 0, "the faults left nothing to judge");
    check_runs(&team, &ended, [("shop", &heads), ("tea", &gitea_heads), ("lab", &gitlab_heads)]);
    check_gitlab_posts(&world.gitlab, &gitlab_heads);
    check_gitea_posts(&world.gitea, &gitea_heads);
    check_posts(&world.forge.state(), &heads);
}

type Heads = [(usize, (u64, String))];

fn await_statuses(site: &impl Site, heads: &Heads) {
    let has_ended = |head: &str| [Light::Green, Light::Red].contains(&site.light(head));
    eventually("every status to end", || heads.iter().all(|(_, (_, head))| has_ended(head)).then_some(()));
}

fn check_runs(team: &Team, ended: &[ReviewRun], by_binding: [(&str, &Heads); 3]) {
    let stored = team.kubectl(&["get", "reviewreports", "-o", "jsonpath={.items[*].metadata.name}"]);
    let stored: BTreeSet<_> = stored.split(' ').collect();
    for run in ended {
        let number = match &run.spec.pull_request {
            Some(named) => {
                let (_, heads) = by_binding.iter().find(|(binding, _)| *binding == named.repository_ref).unwrap();
                heads.iter().find(|(_, (pull, _))| *pull == u64::from(named.number)).unwrap().0
            }
            None => run.metadata.name.as_ref().unwrap()["run-".len()..].parse().unwrap(),
        };
        let verdict = run.verdict().unwrap();
        // A pull request's run that was made twice, around a crash, gives way to the other.
        assert!(
            [Inconclusive, deserved(number)].contains(&verdict) || verdict == Cancelled && is_pull_request(number),
            "{run:#?}"
        );
        for reviewer in run.status.iter().filter(|_| verdict != Cancelled).flat_map(|status| &status.reviewers) {
            let is_stored = stored.contains(&*names::report(run, reviewer));
            assert!(!is_stored || reviewer.report.is_some(), "a stored report was passed over: {run:#?}");
        }
    }
}

fn check_posts(state: &Value, heads: &Heads) {
    for (number, (pull, head)) in heads {
        let checks: Vec<_> = items(&state["checkRuns"]).filter(|run| run["head_sha"] == *head).collect();
        assert!(checks.iter().all(|run| run["conclusion"].is_string()), "a check is left pending: {checks:#?}");
        assert!(deserved(*number) == Pass || checks.iter().all(|run| run["conclusion"] != "success"), "{checks:#?}");
        let words: BTreeSet<_> =
            checks.iter().map(|run| format!("{} {}", run["external_id"], run["conclusion"])).collect();
        assert_eq!(words.len(), checks.len(), "a check was posted twice: {checks:#?}");
        for kind in ["comments", "reviews"] {
            let posts: Vec<_> = items(&state[kind]).filter(|post| post["number"] == *pull).collect();
            assert!(posts.len() <= 1, "posted twice: {posts:#?}");
        }
    }
}

fn check_gitea_posts(gitea: &GiteaSite, heads: &Heads) {
    for (number, (pull, head)) in heads {
        let statuses = gitea.project.list(&format!("statuses/{head}?"));
        let reviews = gitea.reviews_by(*pull, GATE);
        let was_let_through = statuses.iter().any(|status| status["status"] == "success")
            || reviews.iter().any(|review| review["state"] == "APPROVED");
        assert!(deserved(*number) == Pass || !was_let_through, "{statuses:#?} {reviews:#?}");
        assert_eq!(gitea.has_our_approval(*pull), gitea.light(head) == Light::Green, "{statuses:#?} {reviews:#?}");
        let ends: Vec<_> = statuses
            .iter()
            .filter(|status| status["status"] != "pending")
            .map(|status| text(&status["description"]))
            .collect();
        assert_eq!(BTreeSet::from_iter(&ends).len(), ends.len(), "a status was posted twice: {statuses:#?}");
        assert!(
            gitea.our_comments(*pull).len() <= 1 && gitea.line_comments(*pull).len() <= 1,
            "posted twice on #{pull}"
        );
    }
}

fn check_gitlab_posts(gitlab: &GitLabSite, heads: &Heads) {
    let state = gitlab.project.state();
    for (number, (request, head)) in heads {
        let statuses = items(&state["statuses"]).filter(|status| status["sha"] == *head);
        let ends: Vec<_> = statuses.filter(|status| status["status"] != "pending").collect();
        assert!(deserved(*number) == Pass || ends.iter().all(|end| end["status"] != "success"), "{ends:#?}");
        assert_eq!(gitlab.has_our_approval(*request), gitlab.light(head) == Light::Green, "{ends:#?}");
        let words: BTreeSet<_> = ends.iter().map(|end| text(&end["description"])).collect();
        assert_eq!(words.len(), ends.len(), "a status was posted twice: {ends:#?}");
        let is_once = gitlab.our_comments(*request).len() <= 1 && gitlab.line_comments(*request).len() <= 1;
        assert!(is_once, "posted twice on !{request}");
    }
}
