//! `workspace.install` and `workspace.keep` in pods, with entries in the gateway's store.

use reviewrun::review::verdict::Verdict::Pass;
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::repo::Repo;

/// Calls the package server, leaves a mark that no other install has, and runs the project's own script.
const INSTALL: &str = "mkdir deps; wget -qO- http://packages.example/home?install-$TEAM >/dev/null
    cat /proc/sys/kernel/random/uuid | tee deps/mark >~/mark; . ./script.sh";
const SHOW_MARK: &str = "cmp deps/mark ~/mark; cat deps/mark";

/// A published repository whose branch `topic` gets a push for each run.
pub struct Project<'a> {
    team: &'a Team,
    repo: Repo,
    workspace: Value,
    pushes: usize,
}

impl<'a> Project<'a> {
    /// Its install leaves more than one part of an upload holds.
    pub fn large(team: &'a Team) -> Self {
        let project = Self::new(team);
        project.repo.write("script.sh", "head -c 6000000 /dev/urandom >deps/large\n");
        project
    }

    fn new(team: &'a Team) -> Self {
        let repo = Repo::new();
        repo.write("script.sh", ":\n").write("code", "base\n").branch_off("topic").write("code", "head\n");
        let workspace = json!({
            "install": {"run": INSTALL, "inputs": ["script.sh"]},
            "setupHosts": ["packages.example"],
            "env": {"TEAM": team.namespace},
        });
        Self { team, repo, workspace, pushes: 0 }
    }

    fn push(&mut self, scripts: &[&str]) -> Value {
        self.pushes += 1;
        self.repo.write("notes", self.pushes.to_string()).commit();
        let reviewer = |(index, script): (usize, &&str)| {
            with(command(&format!("r{index}"), script), json!({"workspace": self.workspace}))
        };
        let reviewers: Vec<_> = scripts.iter().enumerate().map(reviewer).collect();
        json!({"source": topic_of(&self.team.publish("app", &self.repo)), "policy": {"reviewers": reviewers}})
    }

    fn review(&mut self, scripts: &[&str]) -> Run {
        let spec = self.push(scripts);
        let run = self.team.start(&format!("push-{}", self.pushes), spec);
        run.ends(Pass);
        run
    }

    #[track_caller]
    fn output(&mut self, script: &str) -> String {
        output_of(&self.review(&[script]), "r0")
    }

    pub fn mark(&mut self) -> String {
        self.output(SHOW_MARK)
    }

    fn installs(&self) -> usize {
        access_log().matches(&format!("install-{}", self.team.namespace)).count()
    }

    /// Runs a script in the team's part of the store.
    fn in_store(&self, script: &str) -> String {
        let script = format!("cd /var/lib/reviewrun/store/caches/{}; {script}", self.team.namespace);
        kubectl(&["-n", SYSTEM, "exec", "deployment/reviewrun-gateway", "--", "sh", "-ec", &script])
    }
}

fn output_of(run: &Run, reviewer: &str) -> String {
    run.report(reviewer).outcome.output.unwrap_or_default().trim().to_owned()
}

#[test]
fn three_reviewers_and_two_pushes_share_one_install() {
    let team = Team::new();
    let mut project = Project::new(&team);
    // Long enough for all three pods to be waiting.
    project.repo.write("script.sh", "sleep 3\n");
    let runs = [(); 2].map(|()| project.review(&[SHOW_MARK; 3]));
    let marks: Vec<_> = runs.iter().flat_map(|run| ["r0", "r1", "r2"].map(|name| output_of(run, name))).collect();
    assert!(marks.iter().all(|mark| !mark.is_empty() && *mark == marks[0]), "{marks:?}");
    assert_eq!(project.installs(), 1);
    let lookups =
        ["hit", "miss"].map(|result| total(&gateway_metrics(), "cache_lookups_total", &[&team.namespace, result]));
    assert_eq!(lookups, [5.0, 1.0]);

    let again = with(project.push(&[SHOW_MARK; 3]), json!({"retry": {"of": "push-2", "failed": true}}));
    team.start("again", again).ends(Pass);
    assert_eq!(project.installs(), 2);
}

#[test]
fn a_hostile_install_or_command_reaches_no_other_change_or_namespace() {
    let team = Team::new();
    let mut project = Project::new(&team);
    let spoil = "echo bad | tee deps/mark >~/mark";
    let honest = project.output(&format!("{SHOW_MARK}; {spoil}"));
    project.repo.write("script.sh", spoil);
    assert_eq!(project.mark(), "bad");
    project.repo.write("script.sh", ":\n");
    assert_eq!(project.mark(), honest);

    let neighbor = team.neighbor();
    let run = neighbor.start("run", project.push(&[SHOW_MARK]));
    run.ends(Pass);
    assert_ne!(output_of(&run, "r0"), honest);
    assert_eq!(project.installs(), 3);

    // Not even the namespace's own readers get an entry.
    let key = team.kubectl(&["get", "reviewarchive", "archive", "-o", "jsonpath={.spec.key}"]);
    let url =
        format!("http://{}:8083/v1/stored/list?area=caches&namespace={}&path=", gateway_address(), team.namespace);
    assert_says(&curl(&["-H", &format!("reviewrun-key: {key}"), &url]).stdout, "NotReadable");
}

#[test]
fn an_install_on_one_image_does_not_serve_the_next_under_that_tag() {
    let team = Team::new();
    let mut project = Project::new(&team);
    project.workspace["image"] = json!(image(&team.namespace));
    project.workspace["install"]["run"] = json!("mkdir deps; cat /proc/sys/kernel/random/uuid | tee deps/mark >~/mark");
    let marks = ["busybox", "busybox", "python"].map(|content| {
        cluster_script(&["image", &format!("{content}={}", team.namespace)]);
        project.output("cat deps/mark")
    });
    assert!(marks[0] == marks[1] && marks[1] != marks[2], "{marks:?}");
}

#[test]
fn a_damaged_or_evicted_entry_costs_only_an_install() {
    let team = Team::new();
    let mut project = Project::new(&team);
    let mut mark = project.mark();
    for damage in [format!("sed -i s/{mark}/{}/ */*/entry", "x".repeat(mark.len())), "rm -r ./*".to_owned()] {
        project.in_store(&damage);
        let next = project.mark();
        assert!(next != mark && !next.contains('x'), "{damage}: {next}");
        mark = next;
    }
    assert_eq!((project.mark(), project.installs()), (mark, 3));
}

#[test]
fn only_the_base_writes_what_is_kept_and_it_leaves_nothing_else_in_the_pod() {
    let team = Team::new();
    let mut project = Project::new(&team);
    project.workspace["keep"] = json!(["out"]);
    let script = "mkdir -p out; touch out/log; echo kept $(cat out/log) left $(ls -A .. ~ /tmp /dev/shm | grep trace) \
            $(pidof sleep)
        cat code >>out/log; touch ../trace ~/trace /tmp/trace /dev/shm/trace; (sleep 600 &)";
    assert_eq!([project.output(script), project.output(script)], ["kept base left"; 2]);
    assert_eq!(project.installs(), 1);
}

#[test]
fn a_run_that_is_cancelled_while_it_installs_keeps_nobody_waiting() {
    let team = Team::new();
    let mut project = Project::new(&team);
    project.repo.write("script.sh", WAIT_FOR_RELEASE);
    let first = team.start("first", project.push(&[SHOW_MARK]));
    eventually("the first install", || (project.installs() == 1).then_some(()));
    let second = team.start("second", project.push(&[SHOW_MARK]));
    second.running_pod("r0-1");
    team.kubectl(&["delete", "reviewrun", &first.name, "--wait=false"]);
    eventually("the second install", || (project.installs() == 2).then_some(()));
    second.release("r0-1");
    second.ends(Pass);
}

#[test]
fn entries_fit_the_charts_limit() {
    let team = Team::alone();
    let _undo = install_for_now(&json!({"storage": {"maxCaches": "8Mi"}}));
    let mut project = Project::large(&team);
    project.mark();
    project.workspace["env"]["MODE"] = json!("other");
    project.mark();
    assert_eq!(project.in_store("ls */*/entry").lines().count(), 1);

    project.repo.write("script.sh", "head -c 9000000 /dev/urandom >deps/large\n");
    let run = project.review(&[SHOW_MARK]);
    assert_says(&run.report("r0").outcome.notes.join("\n"), "storage.maxCaches");
}
