//! The reviewers that suit each kind of project.

use std::path::Path;
use std::{fs, io};

use serde_json::Value;
use url::Url;

use super::read_text;
use super::registries::{self, ask};
use crate::review::policy::{CommandConfig, ReportConfig, ReportFormat, Reviewer, WorkspaceConfig};

pub struct Project<'a> {
    root: &'a Path,
    /// The names in its root folder.
    pub names: Vec<String>,
    reviewers: Vec<Reviewer>,
    advice: Vec<String>,
}

impl<'a> Project<'a> {
    pub fn at(root: &'a Path) -> io::Result<Self> {
        let mut names: Vec<_> =
            fs::read_dir(root)?.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        Ok(Self { root, names, reviewers: vec![], advice: vec![] })
    }

    /// The reviewers, and what the user must still do for them.
    pub fn reviewers(mut self) -> (Vec<Reviewer>, Vec<String>) {
        self.node();
        self.python();
        if self.has("Cargo.toml") {
            let workspace = self.workspace("cargo", "rust:1", "cargo fetch", registries::cargo(self.root), &[]);
            self.add("cargo-tests", "cargo test --offline --workspace", workspace);
        }
        if self.has("go.mod") {
            let workspace =
                self.workspace("go", "golang:1", "go mod download", some(registries::go(self.root)), &["GOPROXY"]);
            self.add("go-tests", "go test ./...", workspace);
        }
        // These two fetch a test's runner only when it runs, so setup must run the tests once.
        if self.has("pom.xml") {
            let setup = "mvn -B -q dependency:go-offline\nmvn -B -q --fail-never test";
            let workspace = self.workspace("mvn", "maven:3", setup, some(registries::maven(self.root)), &[]);
            self.add("maven-tests", "mvn -B --offline test", workspace);
        } else if self.has_any_starting(&["build.gradle", "settings.gradle"]) {
            let setup = "gradle --no-daemon -q dependencies\ngradle --no-daemon -q test || true";
            let workspace = self.workspace("gradle", "gradle:jdk21", setup, some(registries::gradle(self.root)), &[]);
            self.add("gradle-tests", "gradle --no-daemon --offline test", workspace);
        }
        (self.reviewers, self.advice)
    }

    fn node(&mut self) {
        let Ok(package) = serde_json::from_str::<Value>(&self.text("package.json")) else { return };
        let has_tests = package["scripts"]["test"].as_str().is_some_and(|test| !test.contains("no test specified"));
        let needs = ["dependencies", "devDependencies"].map(|kind| package[kind].as_object());
        let needs: Vec<_> = needs.into_iter().flatten().flat_map(|needs| needs.keys()).collect();
        let has_eslint =
            needs.iter().any(|name| *name == "eslint") && self.has_any_starting(&["eslint.config.", ".eslintrc"]);
        if !has_tests && !has_eslint {
            return;
        }
        let version = ask(self.root, "node", &["-p", "process.versions.node.split('.')[0]"]);
        let image = format!("node:{}", if version.is_empty() { "lts" } else { &version });
        let (manager, lock_file, setup) = self.node_manager(&package);
        let mut variables = vec!["npm_config_registry"];
        variables.extend(
            ["COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"].iter().filter(|_| manager == "corepack yarn"),
        );
        let workspace = match needs.is_empty() && package["workspaces"].is_null() && manager == "npm" {
            true => WorkspaceConfig { image: Some(image), ..WorkspaceConfig::default() },
            false => self.workspace("npm", &image, &setup, some(registries::npm(self.root, lock_file)), &variables),
        };
        if has_tests {
            self.add("node-tests", &format!("{manager} test"), workspace.clone());
        }
        if has_eslint {
            let setup = format!("{setup}\nnpm install --prefix ~/tools eslint-formatter-checkstyle");
            let exec = if manager == "npm" { "npx" } else { manager };
            let run = format!("{exec} eslint --format ~/tools/node_modules/eslint-formatter-checkstyle/index.js .");
            let eslint = self.add("eslint", &run, WorkspaceConfig { setup: Some(setup), ..workspace });
            report(eslint, ReportFormat::Checkstyle, None);
            eslint.paths = vec!["*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}".to_owned()];
        }
    }

    /// The manager's command, its lock file, and the script that installs with it.
    fn node_manager(&self, package: &Value) -> (&'static str, &'static str, String) {
        if self.has("pnpm-lock.yaml") {
            let pinned = package["packageManager"].as_str().and_then(|pinned| pinned.strip_prefix("pnpm@"));
            let pinned =
                pinned.map(|version| version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or(""));
            let version = pinned.map_or_else(|| ask(self.root, "pnpm", &["--version"]), str::to_owned);
            let version = if version.is_empty() { "latest" } else { &version };
            ("pnpm", "pnpm-lock.yaml", format!("npm install --global pnpm@{version}\npnpm install --frozen-lockfile"))
        } else if self.text("yarn.lock").contains("__metadata:") {
            (
                "corepack yarn",
                "yarn.lock",
                "npm install --global corepack\ncorepack yarn install --immutable".to_owned(),
            )
        } else if self.has("yarn.lock") {
            ("yarn --silent", "yarn.lock", "npm install --global yarn\nyarn install --frozen-lockfile".to_owned())
        } else {
            (
                "npm",
                "package-lock.json",
                if self.has("package-lock.json") { "npm ci" } else { "npm install" }.to_owned(),
            )
        }
    }

    fn python(&mut self) {
        let pyproject = self.text("pyproject.toml");
        let is_test = |name: &str| name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py"));
        let holds_tests = |folder: &str| {
            Project::at(&self.root.join(folder)).is_ok_and(|it| it.names.iter().any(|name| is_test(name)))
        };
        let is_python = self.has("pyproject.toml") || self.has("setup.py") || self.has("requirements.txt");
        let has_tests = [".", "tests", "test"].into_iter().any(holds_tests)
            || is_python && (self.has("tests") || self.has("pytest.ini") || pyproject.contains("[tool.pytest"));
        let has_ruff = self.has("ruff.toml") || self.has(".ruff.toml") || pyproject.contains("[tool.ruff");
        if !has_tests && !has_ruff {
            return;
        }
        let version = ask(self.root, "python3", &["-Ic", "import sys; print('%d.%d' % sys.version_info[:2])"]);
        let image = format!("python:{}", if version.is_empty() { "3" } else { &version });
        let install = "python3 -m venv ~/venv\n~/venv/bin/pip install";
        let workspace = self.workspace("pip", &image, install, some(registries::pip(self.root)), &["PIP_INDEX_URL"]);
        let installing = |what: &str| WorkspaceConfig { setup: Some(format!("{install} {what}")), ..workspace.clone() };
        if has_tests {
            let run = "~/venv/bin/python -m pytest --junitxml=pytest-report.xml";
            let needs = self.python_needs(&pyproject);
            report(self.add("python-tests", run, installing(&needs)), ReportFormat::Junit, Some("pytest-report.xml"));
        }
        if has_ruff {
            let ruff = self.add("ruff", "~/venv/bin/ruff check --no-fix --output-format sarif .", installing("ruff"));
            report(ruff, ReportFormat::Sarif, None);
            ruff.paths = vec!["*.{py,pyi,ipynb}".to_owned()];
        }
    }

    /// What follows `pip install`.
    fn python_needs(&self, pyproject: &str) -> String {
        let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt"];
        let mut needs: String = lists.iter().filter(|list| self.has(list)).map(|list| format!(" -r {list}")).collect();
        let test_sets_in = |table: &str| -> Vec<&str> {
            let lines = pyproject.lines().skip_while(|line| line.trim() != table).skip(1);
            let keys = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split('=').next());
            keys.map(str::trim).filter(|key| ["test", "tests", "testing", "dev"].contains(key)).collect()
        };
        if self.has("setup.py") || pyproject.contains("[project]") || pyproject.contains("[build-system]") {
            let extras = test_sets_in("[project.optional-dependencies]").join(",");
            needs += &if extras.is_empty() { " -e .".to_owned() } else { format!(" -e '.[{extras}]'") };
        }
        match test_sets_in("[dependency-groups]").join(" --group ") {
            groups if groups.is_empty() => format!("pytest{needs}"),
            groups => format!("--upgrade pip\n~/venv/bin/pip install pytest{needs} --group {groups}"),
        }
    }

    /// Each of `variables` is set to the registry's address. `urls` is `None` if the manager would not say.
    fn workspace(
        &mut self,
        manager: &str,
        image: &str,
        setup: &str,
        urls: Option<Vec<Url>>,
        variables: &[&str],
    ) -> WorkspaceConfig {
        if urls.is_none() {
            self.advice
                .push(format!("{manager} did not say where it downloads from; list those hosts in `setupHosts`."));
        }
        let urls = urls.unwrap_or_default();
        let registry = urls.first().filter(|_| !variables.is_empty()).map(registries::without_credentials);
        if registry == Some(None) {
            self.advice.push(format!(
                "{manager}'s registry address may hold a token, so it is left out; set {} in `env`.",
                variables[0]
            ));
        }
        let registry = registry.flatten().map(|url| url.trim_end_matches('/').to_owned());
        WorkspaceConfig {
            image: Some(image.to_owned()),
            setup: Some(setup.to_owned()),
            setup_hosts: registries::hosts(&urls),
            env: variables.iter().filter_map(|name| Some((name.to_string(), registry.clone()?))).collect(),
            ..WorkspaceConfig::default()
        }
    }

    fn add(&mut self, name: &str, run: &str, workspace: WorkspaceConfig) -> &mut Reviewer {
        self.reviewers.push_mut(Reviewer {
            name: name.to_owned(),
            command: Some(CommandConfig { run: run.to_owned(), ..CommandConfig::default() }),
            workspace: Some(workspace),
            after: vec!["rules".to_owned()],
            ..Reviewer::default()
        })
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|present| present == name)
    }

    fn has_any_starting(&self, starts: &[&str]) -> bool {
        self.names.iter().any(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    fn text(&self, name: &str) -> String {
        read_text(&self.root.join(name))
    }
}

fn report(reviewer: &mut Reviewer, format: ReportFormat, path: Option<&str>) {
    let command = reviewer.command.get_or_insert_default();
    command.report = Some(ReportConfig { format, path: path.map(str::to_owned), filter: None });
}

fn some(urls: Vec<Url>) -> Option<Vec<Url>> {
    (!urls.is_empty()).then_some(urls)
}
