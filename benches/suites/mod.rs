//! Real projects with real test suites, and a review of a change to each.

#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::helpers::program::reviewrun;
use crate::helpers::repo::Repo;
use crate::helpers::tools;
use crate::support::{Cost, measure, scratch};

pub struct Suite {
    pub runner: &'static str,
    project: &'static str,
    script: &'static str,
    /// The change rewrites these lines of this file: a few whole functions.
    pub file: &'static str,
    pub lines: RangeInclusive<usize>,
    comment: &'static str,
}

pub const PYTEST: Suite = Suite {
    runner: "pytest",
    project: "sqlparse",
    script: "python -m pytest -q",
    file: "sqlparse/filters/reindent.py",
    lines: 54..=123,
    comment: "#",
};
pub const MOCHA: Suite = Suite {
    runner: "mocha",
    project: "lunr",
    script: "node_modules/.bin/mocha",
    file: "lunr.js",
    lines: 770..=900,
    comment: "//",
};
pub const VITEST: Suite = Suite {
    runner: "vitest",
    project: "zod",
    script: "node_modules/.bin/vitest run --configLoader native",
    file: "src/v3/helpers/parseUtil.ts",
    lines: 1..=1,
    comment: "//",
};
pub const CARGO: Suite = Suite {
    runner: "cargo",
    project: "strsim",
    script: "cargo test",
    file: "src/lib.rs",
    lines: 191..=296,
    comment: "//",
};

/// What the packages leave to their repositories' own settings.
const SETTINGS: [(&str, &str); 3] = [
    (
        ".mocharc.json",
        r#"{"spec": "test/*_test.js", "ui": "tdd", "require": "test/test_helper.js", "reporter": "dot"}"#,
    ),
    (
        "vitest.config.mjs",
        "export default { resolve: { alias: { 'zod/v3': import.meta.dirname + '/src/v3/index.ts' } }, \
         test: { include: ['src/v3/tests/[ab]*.test.ts'] } }",
    ),
    (".gitignore", "node_modules\ntarget\n__pycache__\n.pytest_cache\nmutants*\n.stryker-tmp\nreports\nsetup.cfg\n"),
];

fn folder() -> PathBuf {
    scratch("bench-suites")
}

pub fn set_up() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/suites/set-up");
    assert!(Command::new(script).arg(folder()).status().unwrap().success());
}

/// The published files are the head. The base differs by a space at the end of each of the suite's lines.
pub struct Project {
    pub repo: Repo,
    suite: &'static Suite,
    source: String,
    edits: Cell<u32>,
}

impl Project {
    pub fn new(suite: &'static Suite) -> Self {
        let repo = Repo::new();
        let published = folder().join("projects").join(suite.project).join(".");
        assert!(Command::new("cp").arg("-R").arg(published).arg(repo.path()).status().unwrap().success());
        SETTINGS.iter().for_each(|(path, text)| _ = repo.write(path, text));
        let source = repo.read(suite.file);
        let at_base = |(number, line)| format!("{line}{}\n", if suite.lines.contains(&number) { " " } else { "" });
        repo.write(suite.file, (1..).zip(source.lines()).map(at_base).collect::<String>()).branch_off("work");
        repo.link("node_modules", folder().join("node_modules").to_str().unwrap()).write(suite.file, &source);
        Self { repo, suite, source, edits: Cell::new(0) }
    }

    /// So that no result and no build of an earlier run serves the next.
    fn edit(&self) {
        self.edits.set(self.edits.get() + 1);
        self.repo.write(self.suite.file, format!("{}{} {}\n", self.source, self.suite.comment, self.edits.get()));
    }

    /// Its cost, and what it printed.
    fn time(&self, command: &mut Command, exit_codes: &[i32]) -> (Cost, String) {
        let own = ["venv/bin", "node_modules/.bin", "cargo/bin"].map(|bin| folder().join(bin).display().to_string());
        let path = format!("{}:{}", own.join(":"), std::env::var("PATH").unwrap());
        command.current_dir(self.repo.path()).envs(tools::variables()).env("PATH", path);
        let output = folder().join("output");
        let cost = measure(command.stderr(Stdio::null()), &output, exit_codes);
        (cost, std::fs::read_to_string(output).unwrap())
    }

    pub fn run(&self, script: &str, exit_codes: &[i32]) -> (Cost, String) {
        self.time(Command::new("sh").args(["-ec", script]).env_clear(), exit_codes)
    }

    pub fn test_by_hand(&self) -> Cost {
        self.edit();
        self.run(self.suite.script, &[0]).0
    }

    /// In a sandbox, the first review with a budget also runs the base, whose results the later ones take from the cache.
    pub fn review(&self, budget: &str, options: &str) -> (Cost, String) {
        let workspace: Value = match self.suite.runner {
            "cargo" => json!({"keep": ["target"]}),
            "pytest" => json!({}),
            _ => json!({"setup": format!("ln -s {}/node_modules .", folder().display())}),
        };
        let tests = json!({"run": self.suite.script, "budget": budget});
        let reviewer = json!({"name": "tests", "tests": tests, "workspace": workspace, "timeout": "1h"});
        self.repo.write("../policy.json", json!({"reviewers": [reviewer]}).to_string());
        self.edit();
        let arguments = format!("review --policy ../policy.json --format json {options}");
        self.time(&mut reviewrun(self.repo.path(), &arguments), &[0])
    }
}
