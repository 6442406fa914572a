//! JavaScript and TypeScript packages and workspaces.

mod linters;
mod manager;
mod scripts;

use serde_json::Value;

use self::manager::Manager;
use self::scripts::Scripts;
use super::{Ecosystem, is_member};
use crate::local::init::folder::{Folder, entries, strings};
use crate::local::init::project::{Fallback, Project, quoted};
use crate::local::init::registries::{self, ask};
use crate::local::init::versions;

pub static NODE: Ecosystem = Ecosystem {
    languages: "javascript typescript vue svelte",
    find: |root| root.holding("package.json").collect(),
    includes,
    read,
};

/// A package manager runs these on install, and they may need any file.
const INSTALL_SCRIPTS: [&str; 5] = ["preinstall", "install", "postinstall", "prepublish", "prepare"];
const MANAGER_SETTINGS: &str = ".yarnrc .yarnrc.yml .yarn/releases .yarn/plugins .yarn/patches .yarn/cache \
    pnpm-workspace.yaml .pnpmfile.cjs patches";
const DOWNLOAD_IN_LOCK_FILE: &str = r#"(?:resolved"?:?|tarball:) +"?(?:git\+)?(http[^\s",}]+)"#;

/// A `package.json`, and what follows from it.
struct NodePackage<'a> {
    folder: Folder<'a>,
    manifest: Value,
    manager: Manager,
    /// The workspace's other packages.
    members: Vec<(Folder<'a>, Value)>,
}

fn includes(outer: Folder, inner: Folder) -> bool {
    let manifest = outer.json("package.json").unwrap_or_default();
    let pnpm = outer.yaml("pnpm-workspace.yaml").unwrap_or_default();
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"], &pnpm["packages"]];
    is_member(&lists.map(strings).concat(), outer, inner)
}

fn read(folder: Folder) -> anyhow::Result<Project> {
    let manifest = folder.json("package.json")?;
    let members =
        folder.holding("package.json").filter(|inner| inner.prefix != folder.prefix && includes(folder, *inner));
    let members = members.map(|member| Ok((member, member.json("package.json")?))).collect::<anyhow::Result<_>>()?;
    let package = NodePackage { folder, manager: Manager::of(folder, &manifest), manifest, members };

    let (tag, advice) = package.runtime();
    let mut project = Project::new(folder, "node", format!("node:{tag}"));
    project.advice.extend(advice);
    package.add_tests(&mut project);
    linters::add(&package, &mut project);
    if !project.checks.is_empty() {
        package.add_install(&mut project);
    }
    Ok(project)
}

impl NodePackage<'_> {
    fn scripts(&self) -> Scripts<'_> {
        Scripts::of(&self.manifest)
    }

    fn dependencies(&self) -> impl Iterator<Item = (&str, &Value)> {
        let kinds = ["dependencies", "devDependencies", "optionalDependencies"];
        kinds.into_iter().flat_map(|kind| entries(&self.manifest[kind]))
    }

    fn depends_on(&self, name: &str) -> bool {
        self.dependencies().any(|(dependency, _)| dependency == name)
    }

    /// The image's tag, and a warning if this machine's Node.js will not do.
    fn runtime(&self) -> (String, Option<String>) {
        let installed = versions::first_in(&ask("/".as_ref(), "node", &["--version"]));
        let pins =
            [self.folder.text(".nvmrc"), self.folder.text(".node-version"), self.manifest["volta"]["node"].to_string()];
        let pinned = pins.iter().find_map(|pin| versions::first_in(pin));
        let range = self.manifest["engines"]["node"].as_str().unwrap_or_default();
        let suitable = installed.clone().filter(|installed| versions::allows(range, installed));
        let advice = match installed {
            Some(installed) if suitable.is_none() => {
                Some(format!("package.json asks for Node.js {range}, and this machine has {installed}."))
            }
            _ => None,
        };
        let version = pinned.or(suitable).or_else(|| versions::first_in(range));
        (version.map_or("lts".to_owned(), |version| version.major.to_string()), advice)
    }

    fn add_install(&self, project: &mut Project) {
        let (folder, manager) = (self.folder, &self.manager);
        project.download_from("npm", &registries::npm(&folder.path()), manager.registry_variables());
        project.open_hosts(&registries::urls(&folder.text(manager.lock_file()), DOWNLOAD_IN_LOCK_FILE));

        let local_paths = self.dependencies().filter_map(|(_, source)| {
            let source = source.as_str()?;
            source.strip_prefix("file:").or_else(|| source.strip_prefix("link:"))
        });
        let local_paths: Vec<_> = local_paths.map(|path| path.trim_start_matches("./")).collect();
        project.reaches_outside = local_paths.iter().any(|path| path.starts_with(".."));
        if !local_paths.is_empty() {
            // A local dependency may be copied, built or linked, so the install needs all the files.
            return project.set_up(&manager.install(folder));
        }

        let mut install = Vec::new();
        let mut setup = Vec::new();
        let members = self.members.iter().map(|(member, manifest)| (&member.prefix[folder.prefix.len()..], manifest));
        for (path, manifest) in [("", &self.manifest)].into_iter().chain(members) {
            let within =
                |command: String| if path.is_empty() { command } else { format!("(cd {} && {command})", quoted(path)) };
            let scripts = Scripts::of(manifest);
            if INSTALL_SCRIPTS.iter().any(|name| scripts.has(name)) {
                install.push(within("npm pkg delete scripts".to_owned()));
            }
            let needed = ["install", "postinstall"].into_iter().filter(|name| scripts.does_work(name));
            setup.extend(needed.map(|name| within(manager.run(name))));
        }
        if !install.is_empty() {
            install.insert(0, "# The project's own install scripts need its sources, which are no input.".to_owned());
        }
        install.extend(manager.install(folder));

        let manifests = if self.members.is_empty() { "package.json" } else { "**/package.json" };
        let settings = MANAGER_SETTINGS.split_ascii_whitespace().filter(|path| folder.has(path));
        let inputs = [manifests, manager.lock_file(), ".npmrc"].into_iter().chain(settings);
        project.install(&install, inputs.map(|glob| folder.pattern(glob)).collect());
        project.set_up(&setup);
    }

    fn add_tests(&self, project: &mut Project) {
        let (scripts, manager) = (self.scripts(), &self.manager);
        let members_have = |script: &str| self.members.iter().any(|(_, member)| Scripts::of(member).does_work(script));
        let own_script = ["test", "test:unit", "unit", "tests"].into_iter().find(|name| scripts.runs_tests(name));
        let mut run = match own_script {
            Some(name) => manager.run(name),
            None if members_have("test") => manager.run_in_members("test"),
            None => return,
        };

        let steps = own_script.map(|name| scripts.steps(name)).unwrap_or_default();
        let (checks, tests): (Vec<_>, Vec<_>) = steps.iter().partition(|step| step.is_static_check());
        let tests: Vec<_> = tests.into_iter().filter(|step| !step.needs_network()).map(|step| step.text).collect();
        let tests_alone = manager.run_steps(&tests);
        if let Some(online) = steps.iter().find(|step| step.needs_network()) {
            project.gaps.push(format!("`{}` is left out of the tests, since it needs the network", online.text));
            let offline: Vec<_> = steps.iter().filter(|step| !step.needs_network()).map(|step| step.text).collect();
            run = manager.run_steps(&offline);
        }

        let mut variants = vec![(run.clone(), None)];
        if !checks.is_empty() {
            let left_out: Vec<_> = checks.iter().map(|step| format!("`{}`", step.text)).collect();
            variants.push((tests_alone, Some(format!("without {}", left_out.join(" and ")))));
        }
        let build = match ["build", "prepare"].into_iter().find(|name| scripts.does_work(name)) {
            Some(name) => Some(manager.run(name)),
            None => members_have("build").then(|| manager.run_in_members("build")),
        };
        // Building first loses nothing, so it is tried before anything is left out.
        let mut fallbacks = Vec::new();
        for (run, difference) in variants {
            fallbacks.extend(difference.clone().map(|difference| Fallback { run: run.clone(), difference }));
            if let Some(build) = &build {
                let and_also = difference.map_or(String::new(), |difference| format!(" and {difference}"));
                fallbacks.push(Fallback {
                    run: format!("{build}\n{run}"),
                    difference: format!("after `{build}`{and_also}"),
                });
            }
        }
        project.add_tests(&run, fallbacks);
    }
}
