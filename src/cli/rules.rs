//! `reviewrun rules [ID]`: lists the built-in rules, or explains one.

use std::process::ExitCode;

use crate::review::text::inert;
use crate::reviewers::rules::{BUILTIN, Builtin, builtin};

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
    super::output::print(&inert(&page))?;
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
