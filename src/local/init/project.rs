//! One project in a repository: its workspace, and the commands that check it.

use url::Url;

use super::folder::Folder;
use super::registries;
use crate::review::policy::{
    BehaviorConfig, CommandConfig, Install, ReportConfig, ReportFormat, Reviewer, TestsConfig, WorkspaceConfig,
};

/// Probes slow a suite down, and proofs run it again.
const BEHAVIOR_TIME_MARGIN: u32 = 2;

pub struct Project {
    /// Its folder from the root, with a closing slash. Empty for the root.
    pub prefix: String,
    /// Such as `node`. It names the workspace and the tests.
    pub ecosystem: &'static str,
    /// Whether it depends on files outside its folder.
    pub reaches_outside: bool,
    pub workspace: WorkspaceConfig,
    pub checks: Vec<ProjectCheck>,
    /// What the user must still do.
    pub advice: Vec<String>,
    /// What none of its checks covers.
    pub gaps: Vec<String>,
}

#[derive(Clone)]
pub struct ProjectCheck {
    pub name: String,
    pub run: String,
    pub kind: CheckKind,
    /// An image that has its tool, if the project's does not.
    pub image: Option<&'static str>,
    pub is_required: bool,
    pub timeout: Option<String>,
}

#[derive(Clone)]
pub enum CheckKind {
    /// With what to try, in order, if the suite fails on the base.
    Tests(Vec<Fallback>),
    /// A suite that lists no test, or whose runner does not get on with our hooks. Only its exit code counts.
    PlainSuite,
    /// Compares base and head from the calls of a suite.
    Behavior,
    /// A linter or a type checker.
    Linter(ReportFormat),
}

#[derive(Clone)]
pub struct Fallback {
    pub run: String,
    /// How it differs, as in "it passes …".
    pub difference: String,
}

impl Project {
    pub fn new(folder: Folder, ecosystem: &'static str, image: String) -> Self {
        let dir = folder.prefix.strip_suffix('/').map(str::to_owned);
        Self {
            prefix: folder.prefix.to_owned(),
            ecosystem,
            reaches_outside: false,
            workspace: WorkspaceConfig { image: Some(image), dir, ..WorkspaceConfig::default() },
            checks: Vec::new(),
            advice: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn install(&mut self, lines: &[String], inputs: Vec<String>) {
        self.workspace.install = Some(Install { run: lines.join("\n"), inputs });
    }

    pub fn set_up(&mut self, lines: &[String]) {
        self.workspace.setup = (!lines.is_empty()).then(|| lines.join("\n"));
    }

    /// Opens the hosts that `manager` named, and sets each of `variables` to the first, which is its registry.
    pub fn download_from(&mut self, manager: &str, urls: &[Url], variables: &[&str]) {
        self.open_hosts(urls);
        let Some(registry) = urls.first() else {
            self.advice
                .push(format!("{manager} did not say where it downloads from; list those hosts in `setupHosts`."));
            return;
        };
        match (registries::without_credentials(registry), variables) {
            (Some(address), _) => {
                let address = address.trim_end_matches('/');
                self.workspace.env.extend(variables.iter().map(|name| (name.to_string(), address.to_owned())));
            }
            (None, [variable, ..]) => self.advice.push(format!(
                "{manager}'s registry address may hold a token, so it is left out; set {variable} in `env`."
            )),
            (None, []) => {}
        }
    }

    pub fn open_hosts(&mut self, urls: &[Url]) {
        for host in urls.iter().filter_map(registries::host) {
            if !self.workspace.setup_hosts.contains(&host) {
                self.workspace.setup_hosts.push(host);
            }
        }
    }

    pub fn add_tests(&mut self, run: &str, fallbacks: Vec<Fallback>) {
        self.add(&format!("{}-tests", self.ecosystem), run, CheckKind::Tests(fallbacks));
    }

    pub fn add_linter(&mut self, name: &str, run: &str, format: ReportFormat) -> &mut ProjectCheck {
        self.add(name, run, CheckKind::Linter(format))
    }

    fn add(&mut self, name: &str, run: &str, kind: CheckKind) -> &mut ProjectCheck {
        let check = ProjectCheck {
            name: name.to_owned(),
            run: run.to_owned(),
            kind,
            image: None,
            is_required: true,
            timeout: None,
        };
        self.checks.push_mut(check)
    }

    /// Its checks, and after each suite one of behavior. That follows the suite's last form, and needs no trial.
    pub fn all_checks(&self) -> Vec<ProjectCheck> {
        let mut all = Vec::new();
        for check in &self.checks {
            all.push(check.clone());
            if matches!(check.kind, CheckKind::Tests(_) | CheckKind::PlainSuite) && !self.compared_files().is_empty() {
                let name = check.name.rsplit_once("tests").map(|(before, after)| format!("{before}behavior{after}"));
                let minutes = check.timeout.as_ref().and_then(|timeout| timeout.trim_end_matches('m').parse().ok());
                let timeout = minutes.map(|minutes: u32| format!("{}m", minutes * BEHAVIOR_TIME_MARGIN));
                all.extend(name.map(|name| ProjectCheck { name, kind: CheckKind::Behavior, timeout, ..check.clone() }));
            }
        }
        all
    }

    /// The patterns of its source files, if `behavior` can compare them.
    pub fn compared_files(&self) -> &'static [&'static str] {
        match self.ecosystem {
            "node" => &["*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"],
            "python" => &["*.py"],
            "go" => &["*.go"],
            "cargo" => &["*.rs"],
            _ => &[],
        }
    }

    pub fn has_tests(&self) -> bool {
        self.checks.iter().any(|check| matches!(check.kind, CheckKind::Tests(_)))
    }
}

impl ProjectCheck {
    pub fn reviewer(&self, workspace: &WorkspaceConfig) -> Reviewer {
        let mut workspace = workspace.clone();
        workspace.image = self.image.map(str::to_owned).or(workspace.image);
        let common = Reviewer {
            name: self.name.clone(),
            workspace: Some(workspace),
            after: vec!["rules".to_owned()],
            timeout: self.timeout.clone(),
            required: (!self.is_required).then_some(false),
            ..Reviewer::default()
        };
        let command = CommandConfig { run: self.run.clone(), ..CommandConfig::default() };
        match self.kind {
            CheckKind::Tests(_) => {
                Reviewer { tests: Some(TestsConfig { run: command.run, ..TestsConfig::default() }), ..common }
            }
            CheckKind::Behavior => {
                Reviewer { behavior: Some(BehaviorConfig { test: command.run, ..BehaviorConfig::default() }), ..common }
            }
            CheckKind::PlainSuite => Reviewer { command: Some(command), ..common },
            CheckKind::Linter(format) => {
                let report = Some(ReportConfig { format, path: None, filter: None });
                Reviewer { command: Some(CommandConfig { report, ..command }), ..common }
            }
        }
    }
}

/// The word as a shell must be given it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".to_owned(), Into::into)
}
