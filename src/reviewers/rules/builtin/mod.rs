//! The built-in rules, one a file.

mod added_suppression;
mod bidi_character;
mod conflict_marker;
mod debug_output;
mod disabled_tls;
mod eval_of_input;
mod focused_test;
mod hardcoded_secret;
mod prefer_let;
mod shell_concatenation;
mod skipped_test;
mod sql_concatenation;
mod strict_equality;
mod swallowed_error;

use super::language::RuleLanguage;
use super::scan::Scan;
use crate::review::finding::Severity;
use crate::review::text::nearest;

/// A rule and its manual.
pub struct Builtin {
    pub id: &'static str,
    pub severity: Severity,
    /// None for a rule that runs on all text.
    pub languages: &'static [RuleLanguage],
    pub what: &'static str,
    pub why: &'static str,
    pub suggestion: &'static str,
    /// A file name for the two examples.
    pub example_file: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    pub(super) check: fn(&Scan),
}

/// The worst first.
pub static BUILTIN: [&Builtin; 14] = [
    &hardcoded_secret::RULE,
    &sql_concatenation::RULE,
    &eval_of_input::RULE,
    &conflict_marker::RULE,
    &bidi_character::RULE,
    &shell_concatenation::RULE,
    &disabled_tls::RULE,
    &debug_output::RULE,
    &focused_test::RULE,
    &skipped_test::RULE,
    &swallowed_error::RULE,
    &added_suppression::RULE,
    &prefer_let::RULE,
    &strict_equality::RULE,
];

/// The rule with this id, in any letter case. The error names the nearest one.
pub fn builtin(id: &str) -> Result<&'static Builtin, String> {
    let found = BUILTIN.into_iter().find(|rule| rule.id.eq_ignore_ascii_case(id));
    found.ok_or_else(|| unknown_rule(id, BUILTIN.map(|rule| rule.id)))
}

pub(super) fn unknown_rule<'a>(id: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = nearest(id, known).unwrap_or_default();
    format!("unknown rule `{id}`; did you mean `{nearest}`? `reviewrun rules` lists the built-in ones")
}
