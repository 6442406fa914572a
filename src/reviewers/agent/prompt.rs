//! The words that models are given. Instructions are in `prompts/`; whatever others wrote is fenced as data.

use serde_json::{Value, json};

use super::roles::Role;
use crate::review::digest::digest;
use crate::review::finding::Finding;
use crate::review::mask::mask;
use crate::review::text::{head, tail};

const SYSTEM: &str = include_str!("prompts/system.md");
pub const FINDINGS: &str = concat!(include_str!("prompts/findings.md"), include_str!("prompts/finding-fields.md"));
pub const INTENT: &str = concat!(include_str!("prompts/intent.md"), include_str!("prompts/finding-fields.md"));
pub const SCORE: &str = include_str!("prompts/score.md");
pub const PROVE: &str = include_str!("prompts/prove.md");
pub const VERIFY: &str = include_str!("prompts/verify.md");
pub const ANSWER: &str = include_str!("prompts/answer.md");
pub const CHECK: &str = include_str!("prompts/check.md");

pub fn system(role: &Role) -> String {
    format!("{SYSTEM}\n# Your role\n{}", role.brief)
}

/// The fence is named by a digest of the text, which therefore cannot close it, and is the same in every round.
pub fn data(title: &str, text: &str) -> String {
    let (mark, text) = (digest(text, 16), text.trim_end());
    if text.is_empty() { String::new() } else { format!("# {title}\n<data-{mark}>\n{text}\n</data-{mark}>\n\n") }
}

/// The end of a script's output, masked before it is cut.
pub fn output(text: &str) -> String {
    data("Its output", &tail(&mask(text), 2000))
}

pub fn caption(finding: &Finding) -> String {
    let place = finding.location().unwrap_or_else(|| "the change".to_owned());
    format!("{place}: {}", head(&mask(finding.gist()), 200))
}

/// A finding as a later stage is shown it.
pub fn described(finding: &Finding) -> Value {
    let Finding { severity, rule, file, line, quote, message, trigger, consequence, suggestion, .. } = finding;
    json!({
        "severity": severity, "kind": rule, "file": file, "line": line, "quote": quote.as_deref().map(|quote| head(&mask(quote), 400)),
        "message": message, "trigger": trigger, "consequence": consequence, "suggestion": suggestion,
    })
}

/// Lines `first..` of a text, numbered and masked.
pub fn numbered(text: &str, first: usize, count: usize) -> String {
    let masked = mask(text);
    let lines = (1..).zip(masked.lines()).skip(first.saturating_sub(1)).take(count);
    lines.map(|(number, line): (usize, _)| format!("{number} {}\n", head(line, 400))).collect()
}
