//! A second push in the cluster, against a Job that installs and tests. `make bench ONLY=cluster_install` runs it.

#[path = "cluster/contestants.rs"]
#[allow(dead_code, reason = "the other benchmark of the cluster uses the rest")]
mod contestants;
#[path = "support/mod.rs"]
mod figures;
#[path = "../e2e/suites/harness/mod.rs"]
mod harness;
#[path = "install/project.rs"]
mod project;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use self::contestants::Arena;
use self::harness::*;
use self::support::repo::Repo;

const TRIALS: usize = 3;
const LEAST_PACKAGES: usize = 300;
const INSTALL: &str = "npm ci --no-audit";
const TEST: &str = "npx vitest run src/v3/tests/object.test.ts";
/// The fixture server, as a Job knows it.
const SERVER: &str = "10.96.0.50";

/// Where npm's cache keeps the tarball with this `integrity`.
fn cached_tarball(integrity: &str) -> PathBuf {
    let hash = hex::encode(BASE64_STANDARD.decode(integrity.trim_start_matches("sha512-")).unwrap());
    project::folder().join("npm-cache/_cacache/content-v2/sha512").join(&hash[..2]).join(&hash[2..4]).join(&hash[4..])
}

/// Puts the project's packages on the fixture server, under `files/FOLDER`, and points its lock file there.
fn serve_packages(repo: &Repo, folder: &str) -> usize {
    let mut lock: Value = serde_json::from_str(&repo.read("package-lock.json")).unwrap();
    let archive = tempfile::NamedTempFile::new().unwrap();
    let (mut tar, mut served) = (tar::Builder::new(archive.as_file()), 0);
    for (index, package) in lock["packages"].as_object_mut().unwrap().values_mut().enumerate() {
        let Some(tarball) = package["integrity"].as_str().map(cached_tarball) else { continue };
        let name = format!("files/{folder}/{index}.tgz");
        package["resolved"] = json!(format!("http://packages.example/{name}"));
        // Those for other platforms were never fetched.
        if tarball.exists() {
            tar.append_path_with_name(tarball, name).unwrap();
            served += 1;
        }
    }
    tar.finish().unwrap();
    let unpack = ["-n", "fixtures", "exec", "-i", "server", "--", "tar", "-xC", "/srv"];
    assert!(Command::new("kubectl").args(unpack).stdin(File::open(&archive).unwrap()).status().unwrap().success());
    repo.write("package-lock.json", lock.to_string());
    served
}

/// The most often that any one package was downloaded.
fn installs(folder: &str) -> f64 {
    let (log, prefix) = (access_log(), format!("/files/{folder}/"));
    let mut paths: Vec<_> = log.split_whitespace().filter(|word| word.starts_with(&prefix)).collect();
    paths.sort_unstable();
    paths.chunk_by(|a, b| a == b).map(<[_]>::len).max().expect("the server's log shows no download") as f64
}

fn median(mut times: [f64; TRIALS]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[TRIALS / 2]
}

/// Records one project's figures, and gives its second push over the Job, and its number of installs.
fn measure(name: &str) -> (f64, f64) {
    let team = Team::alone();
    let arena = Arena::new(&team);
    let repo = project::repository(name);
    let packages = serve_packages(&repo, &team.namespace);
    assert!(packages >= LEAST_PACKAGES, "the project has only {packages} packages");
    repo.branch_off("topic");

    let workspace = json!({
        "image": image("node"),
        "install": {"run": INSTALL, "inputs": ["/package.json", "/package-lock.json"]},
        "setupHosts": ["packages.example"],
    });
    let push = |names: &[&str]| {
        project::edit(&repo, "src/v3/types.ts", "//");
        repo.commit();
        let reviewer = |name| json!({"name": name, "command": {"run": TEST}, "workspace": workspace});
        let reviewers: Value = names.iter().map(reviewer).collect();
        arena.runs(vec![json!({"source": topic_of(&team.publish("app", &repo)), "policy": {"reviewers": reviewers}})])
    };
    let first_push = push(&["a", "b", "c"]);
    push(&["a", "b", "c"]);
    let installs = installs(&team.namespace);

    let url = format!("http://{SERVER}/git/{}-app.git", team.namespace);
    let script = format!("git clone --quiet --depth=1 --branch=topic {url} /work/app; cd /work/app; {INSTALL}; {TEST}");
    let job = json!({
        "restartPolicy": "Never",
        "hostAliases": [{"ip": SERVER, "hostnames": ["packages.example"]}],
        "volumes": [{"name": "work", "emptyDir": {}}],
        "containers": [{
            "name": "main", "image": image("node"), "command": ["sh", "-ec", script],
            "env": [{"name": "HOME", "value": "/work"}, {"name": "NPM_CONFIG_UPDATE_NOTIFIER", "value": "false"}],
            "volumeMounts": [{"name": "work", "mountPath": "/work"}],
        }],
    });
    let trials = [(); TRIALS].map(|()| (arena.jobs_of(&job, 1), push(&["a"])));
    let job = median(trials.map(|(job, _)| job));
    let second_push = median(trials.map(|(_, push)| push));

    let measured = [
        ("secondPushOverJob", second_push / job),
        ("installsForSixReviews", installs),
        ("packages", packages as f64),
        ("jobSeconds", job),
        ("firstPushOfThreeSeconds", first_push),
        ("secondPushSeconds", second_push),
    ];
    for (key, figure) in measured {
        figures::record(&[(&format!("install.{name}.{key}"), figure)]);
    }
    (second_push / job, installs)
}

fn main() -> ExitCode {
    assert!(
        fs::exists(project::folder().join("ready")).unwrap(),
        "run this with `make bench`, which fetches the project"
    );
    let [large, huge] = ["large", "huge"].map(measure);
    figures::goals(&[
        ("install.large.secondPushOverJob", large.0 <= 0.33),
        ("install.huge.secondPushOverJob", huge.0 <= 0.33),
        ("install.installsForSixReviews", large.1.max(huge.1) <= 1.0),
    ])
}
