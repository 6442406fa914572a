//! The operator against bare pods and Jobs, on one cluster and in one run. `make bench ONLY=cluster` runs it.

#[path = "cluster/contestants.rs"]
mod contestants;
#[path = "support/mod.rs"]
mod figures;
#[path = "../e2e/suites/github/forge.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod forge;
#[path = "../e2e/suites/harness/mod.rs"]
mod harness;
#[path = "cluster/interfaces.rs"]
mod interfaces;
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use self::contestants::Arena;
use self::harness::*;
use self::support::repo::Repo;

const TRIALS: usize = 9;
const BURST: usize = 30;
const STORED_RUNS: usize = 5000;

/// A published repository with a branch of its own for each run, so that nothing is reused.
struct Changes {
    url: String,
    used: usize,
}

impl Changes {
    fn publish(team: &Team, name: &str, files: usize, branches: usize) -> Self {
        let repo = Repo::new();
        for file in 0..files {
            repo.write(format!("src/{}/{file}.js", file / 100), format!("export const value = {file};\n"));
        }
        repo.commit();
        let commit = |branch| {
            let lines: String =
                (0..50).map(|line| format!("export const {name}{line} = compute({branch});\n")).collect();
            let header = "committer Bench <bench@reviewrun.example> 0 +0000\ndata 0\nfrom refs/heads/main";
            format!(
                "commit refs/heads/change-{branch}\n{header}\nM 644 inline src/0/new.js\ndata {}\n{lines}\n",
                lines.len()
            )
        };
        repo.git_with_input(&["fast-import", "--quiet"], (1..=branches).map(commit).collect::<String>());
        repo.git(&["repack", "-adq"]);
        Self { url: team.publish(name, &repo), used: 0 }
    }

    fn next(&mut self, reviewer: fn(&str) -> Value) -> Value {
        self.used += 1;
        let source = json!({"url": self.url, "base": "main", "head": format!("change-{}", self.used)});
        json!({"source": source, "policy": {"reviewers": (["a", "b", "c"].map(reviewer))}})
    }
}

/// Runs the contestants in turn, so that the machine's moods fall on all alike, and gives each one's median.
fn medians<const N: usize>(mut trial: impl FnMut() -> [f64; N]) -> [f64; N] {
    trial();
    let trials: Vec<_> = (0..TRIALS).map(|_| trial()).collect();
    std::array::from_fn(|contestant| {
        let mut times: Vec<_> = trials.iter().map(|trial| trial[contestant]).collect();
        times.sort_by(f64::total_cmp);
        times[TRIALS / 2]
    })
}

/// Stored writes since the log had `skipped` entries. Reviews store nothing.
fn writes_since(skipped: usize) -> f64 {
    let is_stored = |entry: &&Value| {
        let resource = entry["objectRef"]["resource"].as_str().unwrap_or_default();
        let is_aside = ["events", "leases", "tokenreviews", "selfsubjectaccessreviews"].contains(&resource);
        !is_aside && entry["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300)
    };
    audit_log()[skipped..].iter().filter(is_stored).count() as f64
}

fn peak_megabytes() -> f64 {
    let of = |component| {
        let status = kubectl(&[
            "-n",
            SYSTEM,
            "exec",
            &format!("deployment/reviewrun-{component}"),
            "--",
            "cat",
            "/proc/1/status",
        ]);
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    of("controller") + of("gateway")
}

/// Conversations with the git server about one repository.
fn fetches(url: &str) -> f64 {
    let path = format!("GET {}/info/refs", url.trim_start_matches("https://git.example"));
    access_log().lines().filter(|line| line.contains(&path)).count() as f64
}

fn main() -> ExitCode {
    let team = Team::alone();
    let arena = Arena::new(&team);
    let mut small = Changes::publish(&team, "few", 200, 60);
    let mut large = Changes::publish(&team, "many", 20_000, 10);
    let mut crowded = Changes::publish(&team, "crowded", 200, BURST);

    let [bare, one, rerun, in_large] = medians(|| {
        let spec = small.next(rules);
        [
            arena.bare_pods(1),
            arena.runs(vec![spec.clone()]),
            arena.runs(vec![spec]),
            arena.runs(vec![large.next(rules)]),
        ]
    });
    let [jobs, workload] = medians(|| [arena.jobs(), arena.runs(vec![small.next(|name| command(name, "true"))])]);

    let before = audit_log().len();
    let (bare_burst, burst) = (arena.bare_pods(BURST), arena.runs((0..BURST).map(|_| crowded.next(rules)).collect()));
    let (writes, memory) = (writes_since(before) / BURST as f64, peak_megabytes());

    [("small", 2), ("large", 500)].into_iter().for_each(|(name, size)| interfaces::start_run(&team, name, size));
    let record_times = |times: interfaces::Times, size: &str| {
        times
            .into_iter()
            .for_each(|(name, seconds)| figures::record(&[(&format!("cluster.{name}{size}Seconds"), seconds)]));
    };
    record_times(interfaces::read(&team, "small"), "Small");

    arena.store_finished_runs(STORED_RUNS, &small.next(rules));
    let [bare_later, among_stored] = medians(|| [arena.bare_pods(1), arena.runs(vec![small.next(rules)])]);
    let before = audit_log().len();
    std::thread::sleep(Duration::from_secs(30));

    let idle_writes = writes_since(before);
    record_times(interfaces::read(&team, "large"), "Large");
    record_times(vec![("webhook", interfaces::webhook(&team))], "");

    let ratios = [
        ("oneRunOverBarePods", one / bare, 1.5),
        ("burstOverBarePods", burst / bare_burst, 1.5),
        ("workloadRunOverJobs", workload / jobs, 0.5),
        ("rerunOverBarePods", rerun / bare, 0.25),
        ("runInLargeOverSmallRepository", in_large / one, 1.5),
        ("runAmongStoredRunsOverAlone", (among_stored / bare_later) / (one / bare), 1.1),
        ("peakRssMb", memory, 60.0),
        ("writesPerRun", writes, 25.0),
        ("idleWrites", idle_writes, 0.0),
    ];
    figures::record(&ratios.map(|(key, figure, _)| (key, figure)));
    figures::record(&[
        ("barePodsSeconds", bare),
        ("oneRunSeconds", one),
        ("rerunSeconds", rerun),
        ("barePodsBurstSeconds", bare_burst),
        ("burstSeconds", burst),
        ("jobsSeconds", jobs),
        ("workloadRunSeconds", workload),
        ("fetchesInBurst", fetches(&crowded.url)),
        ("peakRssMbWithStoredRuns", peak_megabytes()),
    ]);
    figures::goals(&ratios.map(|(key, figure, limit)| (key, figure <= limit)))
}
