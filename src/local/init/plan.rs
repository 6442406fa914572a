//! Finds a repository's projects, and puts their checks into one policy.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use super::ecosystems::{self, Ecosystem};
use super::folder::{Folder, ProjectFiles};
use super::project::{CheckKind, Project, ProjectCheck};
use crate::review::languages::Language;
use crate::review::policy::{Policy, Reviewer};
use crate::review::search::is_among;
use crate::review::text::{count, some_of};

const MOST_PROJECTS: usize = 12;
/// With this many, one more project's checks still fit in a policy.
const MOST_CHECKS: usize = 55;
const MOST_DEPTH: usize = 3;
/// A project under one of these is an example, a fixture or somebody else's.
const NOT_OURS: &str = "example examples sample samples demo demos doc docs test tests testdata fixture fixtures \
    __fixtures__ __tests__ e2e bench benches benchmark benchmarks fuzz template templates playground vendor third_party";
/// Languages that seldom have a suite of their own.
const AUXILIARY: &str = "shell batch powershell sql html";
const PREFIX_LENGTH: usize = 36;

#[derive(Default)]
pub struct InitPlan {
    pub projects: Vec<Project>,
    /// What lies outside every project's checks.
    pub gaps: Vec<String>,
}

impl InitPlan {
    pub fn of(root: &Path) -> io::Result<Self> {
        let files = ProjectFiles::under(root)?;
        let mut plan = Self::default();
        let mut found: Vec<_> = ecosystems::ALL.iter().flat_map(|it| project_folders(it, files.root())).collect();
        found.sort_by_key(|(_, folder)| folder.prefix.matches('/').count());
        let mut left_out = Vec::new();
        for &(ecosystem, folder) in &found {
            let checks: usize = plan.projects.iter().map(|project| project.all_checks().len()).sum();
            if plan.projects.len() == MOST_PROJECTS || checks > MOST_CHECKS {
                left_out.push(folder.describe());
                continue;
            }
            match (ecosystem.read)(folder) {
                Ok(project) => plan.add(project, folder),
                Err(error) => plan.gaps.push(format!("{error:#}")),
            }
        }
        if !left_out.is_empty() {
            plan.gaps.push(format!(
                "there are too many projects for one policy: {} must be added by hand",
                some_of(&left_out)
            ));
        }
        plan.gaps.extend(code_outside(&found, files.root()));
        plan.make_names_distinct();
        Ok(plan)
    }

    fn add(&mut self, project: Project, folder: Folder) {
        if !project.has_tests() {
            self.gaps.push(format!("no {} tests were found in {}", project.ecosystem, folder.describe()));
        }
        if project.checks.is_empty() {
            self.gaps.extend(project.gaps);
        } else {
            self.projects.push(project);
        }
    }

    fn make_names_distinct(&mut self) {
        let mut taken = BTreeSet::new();
        for project in &mut self.projects {
            let words = project.prefix.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let mut prefix: String = words.map(|word| word.to_ascii_lowercase() + "-").collect();
            prefix.truncate(PREFIX_LENGTH);
            for check in &mut project.checks {
                // In `python/`, the tests are `python-tests` and no more.
                let name = format!("{prefix}{}", check.name.strip_prefix(&prefix).unwrap_or(&check.name));
                check.name = name.clone();
                for number in 2.. {
                    if taken.insert(check.name.clone()) {
                        break;
                    }
                    check.name = format!("{name}-{number}");
                }
            }
        }
    }

    pub fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        for project in &self.projects {
            policy.reviewers.extend(project.all_checks().iter().map(|check| self.reviewer(project, check)));
        }
        policy
    }

    /// It is skipped only for a change to other projects alone, since its tests may read any shared file.
    pub fn reviewer(&self, project: &Project, check: &ProjectCheck) -> Reviewer {
        if matches!(check.kind, CheckKind::Behavior) {
            return Reviewer { paths: self.own_sources(project), ..check.reviewer(&project.workspace) };
        }
        let is_apart = |other: &&str| !other.starts_with(&project.prefix) && !project.prefix.starts_with(other);
        let prefixes = self.projects.iter().map(|other| other.prefix.as_str());
        let others: BTreeSet<_> = if project.reaches_outside { [].into() } else { prefixes.filter(is_apart).collect() };
        let paths = others.into_iter().map(|other| format!("!/{}", globset::escape(other))).collect();
        Reviewer { paths, ..check.reviewer(&project.workspace) }
    }

    /// A suite can account for a change only in its own project's code.
    fn own_sources(&self, project: &Project) -> Vec<String> {
        let is_nested = |other: &&Project| {
            other.ecosystem == project.ecosystem
                && other.prefix != project.prefix
                && other.prefix.starts_with(&project.prefix)
        };
        let nested =
            self.projects.iter().filter(is_nested).map(|other| format!("!/{}", globset::escape(&other.prefix)));
        let own = project.compared_files().iter().map(|name| format!("/{}**/{name}", globset::escape(&project.prefix)));
        own.chain(nested).collect()
    }
}

/// The folders with a manifest, but for those that an outer project takes care of.
fn project_folders<'a>(ecosystem: &'static Ecosystem, root: Folder<'a>) -> Vec<(&'static Ecosystem, Folder<'a>)> {
    let is_ours = |folder: &Folder| {
        let names: Vec<_> = folder.prefix.split_terminator('/').collect();
        let is_foreign = |name: &&str| name.starts_with(['.', '_']) || is_among(&name.to_ascii_lowercase(), NOT_OURS);
        names.len() <= MOST_DEPTH && !names.iter().any(is_foreign)
    };
    let mut candidates: Vec<_> = (ecosystem.find)(root).into_iter().filter(is_ours).collect();
    candidates.sort_by_key(|folder| folder.prefix);
    candidates.dedup_by_key(|folder| folder.prefix);
    let mut folders = Vec::<Folder>::new();
    for folder in candidates {
        if !folders.iter().any(|&outer| outer.contains(folder) && (ecosystem.includes)(outer, folder)) {
            folders.push(folder);
        }
    }
    folders.into_iter().map(|folder| (ecosystem, folder)).collect()
}

/// By language, the source files that lie in no project of that language.
fn code_outside(projects: &[(&Ecosystem, Folder)], root: Folder) -> Vec<String> {
    let mut by_language = BTreeMap::<_, Vec<_>>::new();
    for path in root.paths() {
        let Some(language) = Language::of(path).filter(|language| !is_among(language.name, AUXILIARY)) else {
            continue;
        };
        let covers = |(ecosystem, folder): &(&Ecosystem, Folder)| {
            path.starts_with(folder.prefix) && is_among(language.name, ecosystem.languages)
        };
        if !projects.iter().any(covers) {
            by_language.entry(language.name).or_default().push(path);
        }
    }
    let describe = |(language, paths): (&str, Vec<&str>)| {
        format!("{} in no known project, such as {}", count(paths.len(), &format!("{language} file")), paths[0])
    };
    by_language.into_iter().map(describe).collect()
}
