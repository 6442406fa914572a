//! `reviewrun eval`: how well a user's own model reviews a set of known bugs, and what that costs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::input;
use super::options::{RoleArgs, SandboxArgs};
use super::output::{Plain, print_line, remark};
use crate::local::{Options, Subject};
use crate::review::conclusion::Standing;
use crate::review::finding::Finding;
use crate::review::outcome::cost::Cost;
use crate::review::policy::Policy;
use crate::review::verdict::Verdict;
use crate::source::git::{self, Git};
use crate::source::{ScratchFolder, Source};
use crate::workspace::normalize;

const BUILT_IN: &str = include_str!("eval/cases.yaml");
/// A finding this many lines from a bug is taken to be about it.
const NEAR: u32 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file of cases [default: the built-in set]
    set: Option<PathBuf>,
    #[command(flatten)]
    role: RoleArgs,
    /// Measure this policy's reviewers instead
    #[arg(long, value_name = "FILE", conflicts_with = "role")]
    policy: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EvalCase {
    name: String,
    base: BTreeMap<String, String>,
    /// The files that the change writes.
    head: BTreeMap<String, String>,
    /// Empty for a change that is right.
    bugs: Vec<Bug>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bug {
    file: String,
    line: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Measured {
    name: String,
    is_complete: bool,
    bugs: usize,
    /// Bugs that a blocking finding names, and then those that any finding does.
    blocked: usize,
    noticed: usize,
    /// Blocking findings that name no bug, or one that another has named.
    false_blocks: usize,
    cost: Cost,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let cases = cases(args.set.as_deref())?;
    let policy = match &args.policy {
        Some(path) => (super::policy::read(path)?, path.display().to_string()),
        None => args.role.policy()?,
    };
    let options = Options { sandbox: args.sandbox.mode(), ..Options::default() };
    let measured = cases.iter().map(|case| measure(case, &policy, &options).with_context(|| case.name.clone()));
    let measured = measured.collect::<anyhow::Result<Vec<_>>>()?;

    let sum = |of: fn(&Measured) -> usize| measured.iter().map(of).sum::<usize>();
    let (bugs, blocked, noticed) = (sum(|case| case.bugs), sum(|case| case.blocked), sum(|case| case.noticed));
    let (blocks, unfinished) = (blocked + sum(|case| case.false_blocks), sum(|case| usize::from(!case.is_complete)));
    let cost: Cost = measured.iter().map(|case| case.cost).sum();
    if args.format == Plain::Json {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let summary = serde_json::json!({
            "precision": share(blocked, blocks), "recall": share(blocked, bugs), "recallWithAdvice": share(noticed, bugs),
            "unfinished": unfinished, "cost": cost, "cases": measured,
        });
        print_line(&summary.to_string())?;
    } else {
        print_line(&format!("Precision: {blocked} of {blocks} blocking findings name a known bug"))?;
        print_line(&format!("Recall: {blocked} of {bugs} known bugs are blocked, and {noticed} are noticed"))?;
        print_line(&format!("Unfinished: {unfinished} of {} reviews", measured.len()))?;
        print_line(&format!("Cost: {cost}"))?;
    }
    Ok(if unfinished == 0 { Verdict::Pass } else { Verdict::Inconclusive }.exit_code().into())
}

fn cases(path: Option<&Path>) -> anyhow::Result<Vec<EvalCase>> {
    let parse = || {
        let cases: Vec<EvalCase> = serde_saphyr::from_str(&path.map_or(Ok(BUILT_IN.to_owned()), input::text)?)?;
        ensure!(!cases.is_empty(), "it has no case");
        cases.iter().try_for_each(|case| case.check().with_context(|| case.name.clone())).map(|()| cases)
    };
    parse().with_context(|| format!("cannot use {}", path.unwrap_or(Path::new("the built-in set")).display()))
}

impl EvalCase {
    fn check(&self) -> anyhow::Result<()> {
        for path in self.base.keys().chain(self.head.keys()) {
            let is_inside = normalize(path).as_ref() == Some(path)
                && !path.split('/').any(|name| name.eq_ignore_ascii_case(".git"));
            ensure!(is_inside, "`{path}` must be a plain relative path");
        }
        for Bug { file, line } in &self.bugs {
            let Some(text) = self.head.get(file).or(self.base.get(file)) else { bail!("it has no file {file}") };
            ensure!((1..=text.lines().count()).contains(&(*line as usize)), "{file} has no line {line}");
        }
        Ok(())
    }
}

fn measure(case: &EvalCase, policy: &(Policy, String), options: &Options) -> anyhow::Result<Measured> {
    let folder = ScratchFolder::new("eval")?;
    let git = |arguments: &[&str]| {
        let mut git = git::sealed(&folder.path().join(".git"));
        git.current_dir(folder.path()).settings(["user.name=reviewrun", "user.email=reviewrun@localhost"]);
        git.args(arguments).run()
    };
    git(&["init", "--quiet"])?;
    for files in [&case.base, &case.head] {
        for (name, text) in files {
            let path = folder.path().join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text))?;
        }
        git(&["add", "--all", "--force"])?;
        // The case's name would give the bug away.
        git(&["commit", "--quiet", "--allow-empty", "--message=Update the code"])?;
    }
    let subject = Subject::of(Source::revision(folder.path(), Some("HEAD~"), "HEAD")?, Some(policy))?;
    let conclusion = super::review::review(&subject, options)?.conclusion;

    let names = |finding: &Finding, bug: &Bug| {
        finding.file.as_ref() == Some(&bug.file) && finding.line.is_some_and(|line| line.abs_diff(bug.line) <= NEAR)
    };
    let mut blockers: Vec<_> = conclusion.findings.iter().filter(|finding| finding.blocking).collect();
    let mut take_blocker =
        |bug| blockers.iter().position(|finding| names(finding, bug)).map(|index| blockers.remove(index));
    let blocked = case.bugs.iter().filter(|bug| take_blocker(bug).is_some()).count();
    let unfinished =
        conclusion.reviewers.iter().find(|row| matches!(row.outcome, Standing::Partial | Standing::Failed));
    let why = unfinished.map(|row| format!("; unfinished: {}", row.message)).unwrap_or_default();
    remark(&format!("{}: blocked {blocked} of {}, and {} more{why}", case.name, case.bugs.len(), blockers.len()));
    Ok(Measured {
        name: case.name.clone(),
        is_complete: unfinished.is_none(),
        bugs: case.bugs.len(),
        blocked,
        noticed: case.bugs.iter().filter(|bug| conclusion.findings.iter().any(|finding| names(finding, bug))).count(),
        false_blocks: blockers.len(),
        cost: conclusion.reviewers.iter().map(|row| row.cost).sum(),
    })
}
