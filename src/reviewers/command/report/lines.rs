//! The `text` format: `file:line[:column]: [severity:] message [rule]`, as compilers and type checkers print it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{ReportEntry, ReportedPlace, TEXT_BYTES, ToolReport, severity};
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::review::text;

/// A path ends in an extension, or else has no space and ends in a letter: a time of day is no place.
const DIAGNOSTIC_PATTERN: &str = r#"(?x) ^\s* (?:vet:\ )?
    (?<path> [^\s:|"][^:|"]*?\.[[:alpha:]][[:word:]+]* | [^\s:|"]*[[:alpha:]] )
    (?: :(?<line>[0-9]+) (?::[0-9]+){0,3} (?::|\ -) | \((?<tsc_line>[0-9]+),[0-9]+\): | :cell\ [0-9:]+ ) \s+
    (?: (?:fatal\ )? (?<severity>(?i-u:error|warning|information|info|note|help))
        (?: \[(?<rustc_code>[[:word:]-]+)\]:? | \ (?<tsc_code>[A-Z]+[0-9]+): | : ) \s*
      | (?<flake8_code>[A-Z]+[0-9]+) :?\ (?:\[\*\]\ )? )?
    (?<message>.*)"#;

static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| Regex::new(DIAGNOSTIC_PATTERN).expect("the pattern is valid"));
/// As mypy and gcc name a rule, and as pyright does.
static RULE_AT_END: Search = Search::new(&[], r"\s+(?:\[[a-z-][\w=+,./-]*\]|\(report\w+\))$");
/// An error with no place, or a crash. What was printed before it is not all that there is to find.
static STOPPED: Search = Search::new(
    &[],
    r"(?x) ^(?:[^\s:]+:\ )? (?:fatal\ )? error (?:\ TS\d+|\[\w+\])?: | ^Traceback\ \(most | ^panic:\ | ^go:\ error
    | errors\ prevented\ further\ checking | INTERNAL\ ERROR | internal\ compiler\ error",
);
/// Cargo and rustc repeat that there were errors.
static SUMMARY: Search = Search::new(&[], r"^error: (?:could not compile .*|aborting) due to ");
static OTHER_FORMAT: Search = Search::new(&[], r#"\A(?:\s*>.*\n)*\s*(?:\[?\s*\{\s*"|<\?xml|<checkstyle|<testsuite)"#);

pub fn read(output: &str, report: &mut ToolReport) -> Result<(), String> {
    let output = text::plain(output.as_bytes());
    if OTHER_FORMAT.is_in(&output) {
        return Err("is JSON or XML, not lines of text".to_owned());
    }
    let mut lines = output.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(found) = DIAGNOSTIC.captures(line) else {
            if report.unfinished.is_none() && STOPPED.is_in(line) && !SUMMARY.is_in(line) {
                report.unfinished = Some(text::head(line, TEXT_BYTES));
            }
            continue;
        };
        let is_detail = |next: &&str| indent(next) > indent(line) && !DIAGNOSTIC.is_match(next);
        let details: Vec<_> = std::iter::from_fn(|| lines.next_if(is_detail)).collect();
        // A note only explains the diagnostic before it.
        let is_note = found.name("severity").is_some_and(|word| matches!(word.as_str(), "note" | "help"));
        if !is_note {
            report.add(entry(&found, &details))?;
        }
    }
    Ok(())
}

fn entry(found: &Captures, details: &[&str]) -> ReportEntry {
    let first_of = |names: &[&str]| names.iter().find_map(|name| found.name(name)).map(|part| part.as_str());
    let (message, rule) = match first_of(&["rustc_code", "tsc_code", "flake8_code"]) {
        Some(code) => (&found["message"], Some(code)),
        None => split_rule(&found["message"]),
    };
    let rule = rule.or_else(|| split_rule(details.last()?).1.filter(|rule| rule.starts_with("report")));
    let line = first_of(&["line", "tsc_line"]).and_then(|line| line.parse().ok()).unwrap_or(0);
    let severity = first_of(&["severity"]).and_then(severity).unwrap_or(Severity::Critical);
    let mut entry = ReportEntry::new(rule, severity, message, ReportedPlace::path(&found["path"], line, 0));
    if !details.is_empty() {
        entry.finding.proof = Some(text::head(&details.join("\n"), TEXT_BYTES));
    }
    entry
}

/// The message, and the rule that it ends in.
fn split_rule(message: &str) -> (&str, Option<&str>) {
    let message = message.trim_end();
    match RULE_AT_END.ranges(message).next() {
        Some(rule) => (&message[..rule.start], Some(message[rule].trim().trim_matches(['[', ']', '(', ')']))),
        None => (message, None),
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
