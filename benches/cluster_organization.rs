//! What 500 idle repositories cost, on each forge. `make bench ONLY=cluster_organization` runs it.
//!
//! FORGES names fewer of them, such as `GitHub`, and REPOSITORIES another number.

#[path = "support/mod.rs"]
mod figures;
#[path = "../e2e/suites/github/forge.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod forge;
#[path = "../e2e/suites/harness/mod.rs"]
mod harness;
#[path = "../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::harness::*;
use self::support::gitea::Gitea;
use self::support::gitlab::{self, GitLab};

/// The default.
const POLL: Duration = Duration::from_secs(30);
const POLLS: u32 = 2;
/// A resting binding looks for itself every 15 to 30 minutes.
const LOOKS_AN_HOUR: f64 = 60.0 / 22.5;
const PATIENCE: Duration = Duration::from_secs(1800);

/// An organization at a forge.
struct Site {
    url: String,
    credential: Value,
    /// The calls so far, and how many of them counted toward a rate limit.
    calls: Box<dyn Fn() -> [u64; 2]>,
}

fn repositories() -> usize {
    std::env::var("REPOSITORIES").map_or(500, |number| number.parse().expect("REPOSITORIES must be a number"))
}

fn at_github(team: &Team) -> Site {
    let organization = team.namespace.clone();
    let keys = forge::create(&organization);
    let first = format!("{organization}/shop");
    forge::create(&first);
    forge::control("push", &first, &json!({"branch": "main", "files": {"a.md": "A."}}));
    forge::control("copy", &first, &json!({"times": repositories() - 1}));
    let url = format!("http://10.96.0.60/{organization}");
    let calls = move || {
        let totals = forge::control("totals", &organization, &Value::Null);
        assert_eq!(totals["faults"], json!([]));
        ["requests", "spent"].map(|key| totals[key].as_u64().unwrap())
    };
    Site { url, credential: with(keys, json!({"token": ""})), calls: Box::new(calls) }
}

fn at_gitea() -> Site {
    let gitea = Gitea::start_on(&node_address(), Some(&PathBuf::from(std::env::var("FIXTURES_CA").unwrap())));
    gitea.use_full_pages();
    for index in 0..repositories() {
        gitea.api("POST", "orgs/acme/repos", &json!({"name": format!("shop-{index}"), "auto_init": true}));
    }
    let (url, credential) = (format!("{}/acme", gitea.url()), json!({"token": gitea.token}));
    Site { url, credential, calls: Box::new(move || [gitea.requests(); 2]) }
}

fn at_gitlab() -> Site {
    let server = GitLab::start_on(&node_address());
    gitlab::Project::new(&server, "acme/eng/shop", json!({})).act("copy", json!({"times": repositories() - 1}));
    let (url, credential) = (format!("{}/acme", server.site), json!({"token": gitlab::token(gitlab::GATE)}));
    Site { url, credential, calls: Box::new(move || [server.requests(); 2]) }
}

/// Waits until `is_done` says so. It is asked every few seconds.
fn wait(what: &str, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_secs(5));
    }
}

fn await_quiet(site: &Site) {
    let mut last = 0;
    wait("the calls to end", || {
        let now = (site.calls)()[0];
        std::mem::replace(&mut last, now) == now
    });
}

/// What was called during this, and what of it counted.
fn cost_of(site: &Site, action: impl FnOnce()) -> [f64; 2] {
    let before = (site.calls)();
    action();
    let after = (site.calls)();
    [0, 1].map(|which| (after[which] - before[which]) as f64)
}

/// Gives the rate limit that an idle hour uses, and the operator's peak memory.
fn measure(team: &Team, forge: &str, site: &Site) -> [f64; 2] {
    // Each forge meets a controller that has seen no other.
    drop(stop("controller"));
    team.credential("acme", with(site.credential.clone(), json!({"urls": site.url})));
    let [start, _] = cost_of(site, || {
        apply(&team.manifest("ReviewOrganization", "acme", json!({"url": site.url, "forge": forge, "audit": {}})));
        wait("all to be ready", || {
            let status = team.list("revieworganizations")[0]["status"].take();
            status["repositories"] == repositories() && status["conditions"][0]["reason"] == "Reporting"
        });
        await_quiet(site);
    });
    let polls = cost_of(site, || std::thread::sleep(POLL * POLLS)).map(|calls| calls / f64::from(POLLS));
    // Any change has a binding look, as the end of its rest does.
    let looks = cost_of(site, || {
        team.kubectl(&["annotate", "reviewrepositories", "--all", "reviewrun.dev/look=now"]);
        await_quiet(site);
    });
    let polls_an_hour = 3600.0 / POLL.as_secs_f64();
    let [requests, counted] = [0, 1].map(|which| polls[which] * polls_an_hour + looks[which] * LOOKS_AN_HOUR);
    let memory = peak_megabytes();

    let figures = [
        ("StartRequests", start),
        ("RequestsPerPoll", polls[0]),
        ("RequestsPerLookAtAll", looks[0]),
        ("RequestsPerHour", requests),
        ("CountedPerHour", counted),
        ("PeakRssMb", memory),
    ];
    for (name, figure) in figures {
        figures::record(&[(&format!("organization.{forge}{name}"), figure)]);
    }
    team.kubectl(&["delete", "revieworganization", "acme"]);
    wait("the bindings to go", || team.kubectl(&["get", "reviewrepositories", "-o", "name"]).is_empty());
    [counted, memory]
}

fn main() -> ExitCode {
    let forges = std::env::var("FORGES").unwrap_or_else(|_| "GitHub Gitea GitLab".to_owned());
    let mut goals = Vec::new();
    for forge in forges.split_whitespace() {
        let team = Team::alone();
        let site = match forge {
            "GitHub" => at_github(&team),
            "Gitea" => at_gitea(),
            "GitLab" => at_gitlab(),
            other => panic!("FORGES names {other}, which is none of GitHub, Gitea and GitLab"),
        };
        let [counted, memory] = measure(&team, forge, &site);
        if forge == "GitHub" {
            goals.extend([("noRateLimitUsed", counted == 0.0), ("peakRssMbUnder100", memory < 100.0)]);
        }
    }
    figures::goals(&goals)
}
