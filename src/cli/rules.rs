//! `reviewrun rules [ID]` and `--explain`: what the rules look for, and what they made of one line.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::output::{print, print_line};
use crate::local::Subject;
use crate::review::change::scope::Scope;
use crate::review::text::inert;
use crate::reviewers::rules::{self, BUILTIN, Builtin, builtin};

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain, with examples
    id: Option<String>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let page = match &args.id {
        Some(id) => manual(builtin(id).map_err(anyhow::Error::msg)?),
        None => list(),
    };
    print(&inert(&page))?;
    Ok(ExitCode::SUCCESS)
}

fn list() -> String {
    let rows = BUILTIN.map(|rule| format!("{:<21}{:<10}{}\n", rule.id, rule.severity.to_string(), rule.what));
    format!("{:<21}{:<10}FINDS\n{}\n`reviewrun rules ID` explains one.\n", "RULE", "SEVERITY", rows.concat())
}

fn manual(rule: &Builtin) -> String {
    let Builtin { id, severity, what, why, suggestion, example_file, .. } = rule;
    let languages: Vec<_> = rule.languages.iter().map(ToString::to_string).collect();
    let languages = if languages.is_empty() { "every text file".to_owned() } else { languages.join(", ") };
    let [bad, good] = [rule.bad, rule.good].map(|example| example.replace('\n', "\n    "));
    format!(
        "{id}: {what}.\n\n{why}\n{suggestion}\n\nDefault severity: {severity}\nRuns on: {languages}\n\n\
         Bad ({example_file}):\n    {bad}\n\nGood:\n    {good}\n\n\
         To ignore one finding, put `reviewrun: ignore {id} REASON` in a comment on its line or the line above.\n"
    )
}

pub fn explain_line(place: &str, subjects: &[Subject]) -> anyhow::Result<ExitCode> {
    let parsed = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
    let (name, line) = parsed.context("--explain takes FILE:LINE, such as src/app.js:12")?;
    let on_disk = Path::new(name).canonicalize().ok();
    let mut files =
        subjects.iter().flat_map(|subject| subject.source.manifest().files.iter().map(move |file| (subject, file)));
    let from_here = files.clone().find(|(subject, file)| Some(subject.source.root().join(&file.path)) == on_disk);
    let Some((subject, file)) = from_here.or_else(|| files.find(|(_, file)| file.path == name)) else {
        ensure!(on_disk.is_some(), "there is no file {name}");
        print_line(&format!("No rule ran on {name}: it is not part of the change."))?;
        return Ok(ExitCode::SUCCESS);
    };
    let policy = &subject.policy;
    if policy.reviewers.iter().all(|reviewer| reviewer.rules.is_none()) {
        print_line("No rule ran: the policy has no `rules` reviewer.")?;
    }
    for (reviewer, config) in policy.reviewers.iter().filter_map(|reviewer| Some((reviewer, reviewer.rules.as_ref()?)))
    {
        print_line(&format!("{}:{line}, reviewer {}", file.path, reviewer.name))?;
        let selected = Scope::of(reviewer, &policy.gate).select(std::slice::from_ref(file));
        let reasons = match subject.source.read(&selected)?.files.first() {
            Some(file) => rules::explain(reviewer, config, file, line),
            None => vec!["no rule ran: its `paths` or `gate.ignorePaths` leave this file out".to_owned()],
        };
        reasons.iter().try_for_each(|reason| print_line(&format!("  {reason}")))?;
    }
    Ok(ExitCode::SUCCESS)
}
