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

const BURST: usize = 30;
const BURSTS: usize = 3;
/// Of a file that does not compress, by which the server's log shows who was sent the whole repository.
const BALLAST_BYTES: usize = 1 << 20;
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
        let ballast: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(BALLAST_BYTES).collect();
        repo.write("ballast.bin", ballast).commit();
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

/// Runs the contestants in turn, so that the machine's moods fall on all alike, and gives the mean of each one's middle half.
/// The kubelet polls, so times fall in clusters, between which a median jumps.
fn typical<const N: usize>(trials: usize, mut trial: impl FnMut() -> [f64; N]) -> [f64; N] {
    let trials: Vec<_> = (0..trials).map(|_| trial()).collect();
    std::array::from_fn(|contestant| {
        let mut times: Vec<_> = trials.iter().map(|trial| trial[contestant]).collect();
        times.sort_by(f64::total_cmp);
        eprintln!("{times:.2?}");
        let middle = &times[times.len() / 4..times.len() - times.len() / 4];
        middle.iter().sum::<f64>() / middle.len() as f64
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

/// How often the git server sent the whole repository, and how often it was asked for its refs.
fn fetches(url: &str) -> [f64; 2] {
    let (log, path) = (access_log(), url.trim_start_matches("https://git.example"));
    let requests = || log.lines().filter(|line| line.contains(path));
    let is_whole = |line: &&str| line.split(' ').nth(2).unwrap().parse().is_ok_and(|sent: usize| sent >= BALLAST_BYTES);
    [requests().filter(is_whole).count(), requests().filter(|line| line.contains("/info/refs")).count()]
        .map(|n| n as f64)
}

fn main() -> ExitCode {
    let team = Team::alone();
    let arena = Arena::new(&team);
    let mut small = Changes::publish(&team, "few", 200, 80);
    let mut large = Changes::publish(&team, "many", 20_000, 10);
    let mut crowded: [_; BURSTS] = std::array::from_fn(|n| Changes::publish(&team, &format!("crowded{n}"), 200, BURST));
    // Fills the git cache.
    arena.runs(vec![small.next(rules), large.next(rules)]);

    let [in_small, rerun, in_large] = typical(8, || {
        let spec = small.next(rules);
        [arena.runs(vec![spec.clone()]), arena.runs(vec![spec]), arena.runs(vec![large.next(rules)])]
    });
    let [jobs, workload] = typical(8, || [arena.jobs(), arena.runs(vec![small.next(|name| command(name, "true"))])]);
    let one_run = |changes: &mut Changes| typical(20, || [arena.bare_pods(1), arena.runs(vec![changes.next(rules)])]);

    let (before, mut uncached) = (audit_log().len(), crowded.iter_mut());
    let [bare_burst, burst] = typical(BURSTS, || {
        let changes = uncached.next().unwrap();
        [arena.bare_pods(BURST), arena.runs((0..BURST).map(|_| changes.next(rules)).collect())]
    });
    let (writes, memory) = (writes_since(before) / (BURSTS * BURST) as f64, peak_megabytes());
    let most = |which: usize| crowded.iter().map(|changes| fetches(&changes.url)[which]).fold(0.0, f64::max);
    let (whole_fetches, ref_lookups) = (most(0), most(1));
    assert!(whole_fetches > 0.0, "the server's log shows no fetch");
    let [bare, one] = one_run(&mut small);

    [("small", 2), ("large", 500)].into_iter().for_each(|(name, size)| interfaces::start_run(&team, name, size));
    let record_times = |times: interfaces::Times, size: &str| {
        times
            .into_iter()
            .for_each(|(name, seconds)| figures::record(&[(&format!("cluster.{name}{size}Seconds"), seconds)]));
    };
    record_times(interfaces::read(&team, "small"), "Small");

    arena.store_finished_runs(STORED_RUNS, &small.next(rules));
    let [bare_later, among_stored] = one_run(&mut small);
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
        ("runInLargeOverSmallRepository", in_large / in_small, 1.5),
        ("runAmongStoredRunsOverAlone", (among_stored / bare_later) / (one / bare), 1.1),
        ("peakRssMb", memory, 60.0),
        ("writesPerRun", writes, 25.0),
        ("idleWrites", idle_writes, 0.0),
        ("wholeFetchesInBurst", whole_fetches, 1.0),
    ];
    figures::record(&ratios.map(|(key, figure, _)| (key, figure)));
    figures::record(&[
        ("barePodsSeconds", bare),
        ("oneRunSeconds", one),
        ("barePodsAmongStoredRunsSeconds", bare_later),
        ("runAmongStoredRunsSeconds", among_stored),
        ("rerunSeconds", rerun),
        ("barePodsBurstSeconds", bare_burst),
        ("burstSeconds", burst),
        ("jobsSeconds", jobs),
        ("workloadRunSeconds", workload),
        ("refLookupsInBurst", ref_lookups),
        ("peakRssMbWithStoredRuns", peak_megabytes()),
    ]);
    figures::goals(&ratios.map(|(key, figure, limit)| (key, figure <= limit)))
}
