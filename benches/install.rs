//! Reviews on a laptop whose installs are cached, against the same commands by hand. `make bench ONLY=install` runs it.

#[path = "support/mod.rs"]
mod figures;
#[path = "install/project.rs"]
mod project;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, ExitCode};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::figures::measure;
use self::support::repo::Repo;

const TRIALS: usize = 3;

struct Project {
    name: &'static str,
    install: &'static str,
    inputs: &'static [&'static str],
    keep: &'static [&'static str],
    commands: &'static [&'static str],
    edited: &'static str,
    comment_mark: &'static str,
}

const SMALL: Project = Project {
    name: "small",
    install: "npm ci --no-audit",
    inputs: &["/package.json", "/package-lock.json"],
    keep: &[],
    commands: &["node --test invariant.test.js", "npx tsc --noEmit --strict --skipLibCheck src/tiny-invariant.ts"],
    edited: "src/tiny-invariant.ts",
    comment_mark: "//",
};
const LARGE: Project = Project {
    name: "large",
    commands: &[
        "npx vitest run --no-isolate src/v3/tests",
        "npx tsc --noEmit --strict --skipLibCheck --target es2020 --module nodenext src/v3/index.ts",
    ],
    edited: "src/v3/types.ts",
    ..SMALL
};
const PYTHON: Project = Project {
    name: "python",
    install: "python3 -m venv .venv; .venv/bin/pip install --quiet -r requirements.txt",
    inputs: &["/requirements.txt"],
    keep: &[".mypy_cache"],
    commands: &["PYTHONPATH=src .venv/bin/pytest -q", ".venv/bin/mypy src"],
    edited: "src/itsdangerous/signer.py",
    comment_mark: "#",
};
const RUST: Project = Project {
    name: "rust",
    install: "mkdir src; touch src/lib.rs src/main.rs; cargo fetch --locked",
    inputs: &["/Cargo.toml", "/Cargo.lock"],
    keep: &["target"],
    commands: &["cargo test --offline"],
    edited: "src/lib.rs",
    comment_mark: "//",
};

/// A project on a branch, and a user with an empty cache.
struct Laptop<'a> {
    project: &'a Project,
    repo: Repo,
    folder: TempDir,
}

impl<'a> Laptop<'a> {
    fn new(project: &'a Project) -> Self {
        let hosts = fs::read_to_string(project::folder().join(format!("{}.hosts", project.name))).unwrap();
        let workspace = json!({
            "install": {"run": project.install, "inputs": project.inputs},
            "keep": project.keep,
            "setupHosts": hosts.lines().collect::<Vec<_>>(),
        });
        let reviewer =
            |(index, script)| json!({"name": format!("r{index}"), "command": {"run": script}, "workspace": workspace});
        let reviewers: Value = project.commands.iter().enumerate().map(reviewer).collect();
        let repo = project::repository(project.name);
        repo.write(".reviewrun.yaml", json!({"reviewers": reviewers}).to_string()).branch_off("work");
        Self { project, repo, folder: TempDir::new().unwrap() }
    }

    fn time_after_edit(&self, command: &mut Command) -> f64 {
        project::edit(&self.repo, self.project.edited, self.project.comment_mark);
        measure(command.current_dir(self.repo.path()), &project::folder().join("output"), &[0]).seconds
    }

    fn review(&self, cache_size: &str) -> f64 {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reviewrun"));
        command.args(["review", "--sandbox=bubblewrap"]);
        self.time_after_edit(command.env("XDG_CACHE_HOME", self.folder.path()).env("REVIEWRUN_CACHE_SIZE", cache_size))
    }

    fn by_hand(&self, script: &str) -> f64 {
        self.time_after_edit(Command::new("sh").args(["-ec", script]))
    }
}

fn least(times: impl IntoIterator<Item = f64>) -> f64 {
    times.into_iter().fold(f64::INFINITY, f64::min)
}

/// The seconds of a review over those of its commands, run one after the other in an installed checkout.
fn over_by_hand(project: &Project) -> f64 {
    let (laptop, commands) = (Laptop::new(project), project.commands.join("\n"));
    laptop.by_hand(&format!("{}\n{commands}", project.install));
    laptop.review("20Gi");
    let trials = [(); TRIALS].map(|()| (laptop.by_hand(&commands), laptop.review("20Gi")));
    let by_hand = least(trials.map(|(by_hand, _)| by_hand));
    let review = least(trials.map(|(_, review)| review));
    let name = project.name;
    figures::record(&[
        (&format!("install.{name}ByHandSeconds"), by_hand),
        (&format!("install.{name}ReviewSeconds"), review),
    ]);
    review / by_hand
}

/// The cold review has no cache. One that fills the cache builds the base too, and would flatter the ratio.
fn warm_over_cold(project: &Project) -> f64 {
    let laptop = Laptop::new(project);
    let cold = laptop.review("0");
    let filling = laptop.review("20Gi");
    let warm = least([(); TRIALS].map(|()| laptop.review("20Gi")));
    figures::record(&[
        ("install.rustColdSeconds", cold),
        ("install.rustFillingSeconds", filling),
        ("install.rustWarmSeconds", warm),
    ]);
    warm / cold
}

fn main() -> ExitCode {
    let set_up = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/install/set-up");
    assert!(Command::new(set_up).arg(project::folder()).status().unwrap().success());
    let ratios = [
        ("install.smallOverByHand", over_by_hand(&SMALL), 1.5),
        ("install.pythonOverByHand", over_by_hand(&PYTHON), 1.5),
        ("install.largeOverByHand", over_by_hand(&LARGE), 1.5),
        ("install.rustWarmOverCold", warm_over_cold(&RUST), 0.2),
    ];
    figures::record(&ratios.map(|(key, figure, _)| (key, figure)));
    figures::goals(&ratios.map(|(key, figure, limit)| (key, figure <= limit)))
}
