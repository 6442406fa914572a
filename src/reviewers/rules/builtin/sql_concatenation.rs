//! SQL built from values that should be parameters.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after, before};
use crate::reviewers::rules::built::{Part, names_input, outermost, parts};
use crate::reviewers::rules::language::Language;
use crate::reviewers::rules::scan::Scan;
use crate::reviewers::rules::syntax::Node;
use std::collections::HashSet;

pub static RULE: Builtin = Builtin {
    id: "sql-concatenation",
    severity: Severity::Critical,
    languages: Language::ALL,
    what: "SQL built from a value by concatenation, interpolation or formatting",
    why: "A value that holds SQL can read or change anything that the connection can.",
    suggestion: "Pass the value as a query parameter. Pick a table or column name from a fixed list.",
    example_file: "app.js",
    bad: r#"db.query("SELECT * FROM tickets WHERE title = '" + title + "'");"#,
    good: r#"db.query("SELECT * FROM tickets WHERE title = ?", [title]);"#,
    check,
};

/// Stands for a value in the statement's text.
const HOLE: &str = "\0";

static KEYWORD: Search =
    Search::new(&[], r"(?i:select|insert|update|delete|replace|where)\b|WITH |DROP |AND |OR |and ");
static OPENING: Search = Search::new(&[], r#"(?:["'`}]|--.*\n|\*/)(?:[\s(]|\\[nt\n])*$"#);
/// What follows the keyword in SQL, and seldom in prose.
static CONTINUATION: Search = Search::new(
    &[],
    r"^(?:[A-Z]+\b|(?i:select\s|(?:insert|replace)\s+into|delete\s+from|update\s+\S+\s+set|(?:where|and) +[\w.]+ *(?:=|like)))",
);
static STATEMENT: Search = Search::new(
    &[],
    r"(?sx) ^ (?:[\s(\x00] | --[^\n]*\n | /\*.*?\*/)* (?:
        SELECT\s.*\bFROM\s | DELETE\s+FROM\s | (?:INSERT|REPLACE)\s[A-Z\s]*INTO\s | WITH\s.*\bAS\s*\( | DROP\s+TABLE\s
      | (?i: select\s.*\bfrom\s.*\b(?:where\s.*(?:[=<>]|\blike\s|\bin\s*\()|order\s+by\s) | select\s+\*\s+from\s
           | delete\s+from\s+\S+\s+where\s | (?:insert|replace)\s+into\s.*\bvalues\s*\( | update\s+\S+\s+set\s.*= )
      | (?:WHERE|AND|OR)\s+[\w.]+\s*(?:[=<>!]|I?LIKE\s|IN\s*\() | (?:where|and)\s+[\w.]+(?:\s=|\slike)\s*' )",
);
static VALUE_PLACE: Search = Search::new(
    &[],
    r#"(?is)(?:(?:[=<>]|\b(?:i?like|between|limit|offset)\s|\bin\s*\(|\bvalues\s*\((?:[^()]*,)?)\s*(?:\\?["']%?)?|[\s(,=]'%?|\border\s+by\s+)$"#,
);
/// Values that are themselves SQL, such as a list of `?`.
static MADE_OF_SQL: Search =
    Search::new(&[], r#"(?i)placeholder|marks|bind|clause|sql|col(?:umn)?s\b|["'`](?:\?|%s|\$)"#);

fn check(scan: &Scan) {
    let (code, mut seen) = (scan.code(), HashSet::new());
    for keyword in KEYWORD.ranges(code) {
        if !OPENING.is_in(before(code, keyword.start, 120)) || !CONTINUATION.is_in(after(code, keyword.start, 120)) {
            continue;
        }
        let Some(literal) = scan.file.node_at(keyword.start).and_then(Node::string) else {
            scan.code_at(&keyword);
            continue;
        };
        if is_tagged(literal) {
            scan.dismiss(&literal.range(), "a tagged template passes its values as parameters");
        } else if let Some(expression) = seen.insert(literal.index).then(|| outermost(literal, &mut seen)).flatten() {
            check_statement(scan, &parts(expression), keyword);
        }
    }
}

fn is_tagged(literal: Node) -> bool {
    literal.kind() == "template_string" && literal.parent().is_some_and(|parent| parent.kind() == "call_expression")
}

fn check_statement(scan: &Scan, parts: &[Part], keyword: std::ops::Range<usize>) {
    let (code, mut statement, mut holes) = (scan.code(), String::new(), Vec::new());
    let mut text_end = keyword.start;
    for part in parts {
        match part {
            Part::Text(text) => {
                statement += &code[text.clone()].replace("\\n", "\n").replace("\\t", " ");
                text_end = text.end;
            }
            Part::Harmless(value) => {
                scan.dismiss(value, "the value is a constant, a number or escaped");
                statement += HOLE;
            }
            Part::Value(value) => {
                holes.push((statement.len(), value.clone(), text_end));
                statement += HOLE;
            }
        }
    }
    if holes.is_empty() || !STATEMENT.is_in(&statement) {
        return;
    }
    for (position, value, text_end) in holes {
        let (lead, expression) = (before(&statement, position, 400), after(&code[value.clone()], 0, 200));
        let is_qualifier = statement[position + HOLE.len()..].starts_with('.');
        let is_injected = if VALUE_PLACE.is_in(lead) && !is_qualifier {
            lead.ends_with(['\'', '%']) || !MADE_OF_SQL.is_in(expression)
        } else {
            position > 0
                && names_input(expression)
                && !lead.ends_with(['$', '?', ':', '@'])
                && !MADE_OF_SQL.is_in(expression)
        };
        if is_injected {
            let mut evidence = [text_end..text_end, value, keyword.clone()];
            // The value's own line says most, unless it stands apart as an argument of a format call.
            if evidence[1].start <= text_end + 8 {
                evidence.swap(0, 1);
            }
            scan.report(&evidence, "SQL is built from a value, which allows SQL injection");
        } else {
            scan.dismiss(&value, "the value stands where no parameter can, and is not named like input");
        }
    }
}
