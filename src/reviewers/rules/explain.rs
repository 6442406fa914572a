//! Says why each rule did or did not fire on one line.

use super::file::File;
use super::ignore::Ignores;
use super::quote::{KnownSecrets, Quoter};
use super::set::{self, Rule};
use super::text_of;
use crate::review::change::{ChangedFile, Text};
use crate::review::policy::{Reviewer, RulesConfig};
use crate::review::text::count;

/// One `RULE: reason` for each rule, or one sentence if no rule could run there. Secrets are masked.
pub fn explain(reviewer: &Reviewer, config: &RulesConfig, file: &ChangedFile, line: u32) -> Vec<String> {
    let folder = reviewer.folder_prefix();
    let (rules, text) = match (set::rules(config, &folder), text_of(&file.content)) {
        (Ok(rules), Ok(text)) => (rules, text),
        (Err(fault), _) => return vec![format!("no rule ran: {fault}")],
        (_, Err(reason)) => return vec![format!("no rule ran on this file: {reason}")],
    };
    let lines = text.text.lines().count();
    if line == 0 || line as usize > lines {
        return vec![format!("there is no line {line}: the file has {}", count(lines, "line"))];
    }
    let this_line = Text { text: text.text.clone(), added: vec![(line, line)], removed: Vec::new() };
    let (actual, if_added) = (File::new(&file.path, text), File::new(&file.path, &this_line));
    rules.iter().map(|rule| format!("{}: {}", rule.id, reason(rule, &actual, &if_added, line))).collect()
}

fn reason(rule: &Rule, file: &File, if_added: &File, line: u32) -> String {
    if let Some(exemption) = rule.exemption(file) {
        return format!("did not run: {exemption}");
    }
    let scanned = rule.scan(file);
    if let (Some(hit), Some(severity)) = (scanned.hits.get(&line), rule.severity) {
        let fired = format!("fired ({severity}): {}", hit.message);
        let ignores = Ignores::of(file);
        let Some(request) = ignores.covering(rule.id, line, hit) else { return fired };
        return match request.reason.clone() {
            Ok(reason) => {
                let reason = Quoter::new(file, &KnownSecrets::of([file].into_iter())).excerpt(reason);
                format!("{fired}; ignored by the comment on line {}: {reason}", request.line)
            }
            Err(fault) => format!("{fired}; the ignore on line {} does not count, as it {fault}", request.line),
        };
    }
    if let Some(obstacle) = scanned.obstacle.as_deref().or(file.unparsed()) {
        return format!("could not run on this file: {obstacle}");
    }
    let alone = rule.scan(if_added);
    let why = match (alone.hits.contains_key(&line), file.is_new(line)) {
        (true, true) => "the match spans lines, and is reported on another of them",
        (true, false) => "it matches, but this is not an added line",
        (false, true) => alone.dismissed.get(&line).copied().unwrap_or("nothing here matches"),
        (false, false) => "this is not an added line",
    };
    format!("did not fire: {why}")
}
