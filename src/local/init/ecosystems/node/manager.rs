//! The package manager that a project uses, and how to call it.

use serde_json::Value;

use crate::local::init::folder::Folder;
use crate::local::init::project::quoted;
use crate::local::init::versions;

/// Each but npm has the version to install.
pub enum Manager {
    Npm,
    Pnpm(String),
    YarnClassic,
    Yarn(String),
}

impl Manager {
    /// By `packageManager`, or else by the lock file.
    pub fn of(folder: Folder, manifest: &Value) -> Self {
        let declared = manifest["packageManager"].as_str().and_then(|declared| declared.split_once('@'));
        match declared.and_then(|(name, version)| Some((name, versions::first_in(version)?))) {
            Some(("pnpm", version)) => Self::Pnpm(version.to_string()),
            Some(("yarn", version)) if version.major == 1 => Self::YarnClassic,
            Some(("yarn", version)) => Self::Yarn(version.to_string()),
            Some(("npm", _)) => Self::Npm,
            _ if folder.has_any(&["pnpm-lock.yaml", "pnpm-workspace.yaml"]) => Self::Pnpm(pnpm_for_lock_file(folder)),
            _ if folder.text("yarn.lock").contains("\n__metadata:") => Self::Yarn("latest".to_owned()),
            _ if folder.has("yarn.lock") => Self::YarnClassic,
            _ => Self::Npm,
        }
    }

    pub fn lock_file(&self) -> &'static str {
        match self {
            Self::Npm => "package-lock.json",
            Self::Pnpm(_) => "pnpm-lock.yaml",
            Self::YarnClassic | Self::Yarn(_) => "yarn.lock",
        }
    }

    pub fn registry_variables(&self) -> &'static [&'static str] {
        match self {
            Self::Npm | Self::Pnpm(_) => &["npm_config_registry"],
            Self::YarnClassic => &["npm_config_registry", "YARN_REGISTRY"],
            Self::Yarn(_) => &["npm_config_registry", "YARN_NPM_REGISTRY_SERVER"],
        }
    }

    /// The lines that install the manager itself, and then the dependencies.
    pub fn install(&self, folder: Folder) -> Vec<String> {
        let (package, locked, unlocked) = match self {
            Self::Npm => (None, "npm ci --no-audit", "npm install --no-audit"),
            Self::Pnpm(version) => (Some(format!("pnpm@{version}")), "pnpm install --frozen-lockfile", "pnpm install"),
            Self::YarnClassic => (Some("yarn@1".to_owned()), "yarn install --frozen-lockfile", "yarn install"),
            Self::Yarn(version) => (
                Some(format!("@yarnpkg/cli-dist@{version}")),
                "yarn install --immutable",
                "yarn install --no-immutable",
            ),
        };
        let dependencies = if folder.has(self.lock_file()) { locked } else { unlocked };
        let itself = package.map(|package| format!("npm install --global {package}"));
        itself.into_iter().chain([dependencies.to_owned()]).collect()
    }

    pub fn run(&self, script: &str) -> String {
        let program = match self {
            Self::Npm => "npm",
            Self::Pnpm(_) => "pnpm",
            Self::YarnClassic | Self::Yarn(_) => "yarn",
        };
        if script == "test" { format!("{program} test") } else { format!("{program} run {script}") }
    }

    pub fn run_in_members(&self, script: &str) -> String {
        match self {
            Self::Npm => format!("npm run {script} --workspaces --if-present"),
            Self::Pnpm(_) => format!("pnpm --recursive run {script}"),
            Self::YarnClassic => format!("yarn workspaces run {script}"),
            Self::Yarn(_) => format!("yarn workspaces foreach --all --topological run {script}"),
        }
    }

    /// A command whose first word is a dependency's program.
    pub fn exec(&self, command: &str) -> String {
        match self {
            // It may have no `node_modules`.
            Self::Yarn(_) => format!("yarn run {command}"),
            Self::Npm | Self::Pnpm(_) | Self::YarnClassic => format!("node_modules/.bin/{command}"),
        }
    }

    /// Parts of scripts, with the dependencies' programs on PATH as they expect.
    pub fn run_steps(&self, steps: &[&str]) -> String {
        match self {
            Self::Yarn(_) => format!("yarn exec {}", quoted(&steps.join(" && "))),
            Self::Npm | Self::Pnpm(_) | Self::YarnClassic => {
                format!("export PATH=\"$PWD/node_modules/.bin:$PATH\"\n{}", steps.join("\n"))
            }
        }
    }
}

/// The major version that writes the lock file's format.
fn pnpm_for_lock_file(folder: Folder) -> String {
    let format = versions::first_in(folder.text("pnpm-lock.yaml").lines().next().unwrap_or_default());
    let major = match format.map(|format| format.major) {
        Some(5) => "7",
        Some(6) => "8",
        _ => "10",
    };
    major.to_owned()
}
