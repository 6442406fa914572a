//! SQL built from values that should be parameters.

use std::collections::HashSet;
use std::ops::Range;

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after, before, is_among};
use crate::reviewers::rules::built::{StringPart, names_input, outermost, parts};
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::origin::Origins;
use crate::reviewers::rules::scan::Scan;
use crate::reviewers::syntax::Node;

pub static RULE: Builtin = Builtin {
    id: "sql-concatenation",
    severity: Severity::Critical,
    languages: RuleLanguage::ALL,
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

/// A string that is handed to a database, or kept in a variable named for SQL. The group is its first word.
static HANDED_OVER: Search = Search::new(
    &[],
    r##"(?x) (?: \b(?: execute\w* | (?:query|Query|Exec|prepare|Prepare)\w* | raw | fetch(?:row|val)
                  | (?:db|conn|connection|database|tx)\.(?:exec|run|all|get) ) \(\s* (?:ctx,\s*)?
              | (?i:sql|stmt) \s* [:+]?= \s* )
    (?: &?[\w.:!]*\(\s* )? [a-zA-Z]{0,2} \#* ["'`]+ (?:[\s(]|\\[nt])* ([a-zA-Z]+) (?:\s|\\n)"##,
);
/// The words that start a statement in the common dialects.
const VERBS: &str = "select insert update delete replace merge upsert with values call exec execute do declare begin \
    alter create drop truncate rename comment grant revoke deny copy load unload import export set reset show use \
    pragma explain describe desc attach detach vacuum analyze optimize reindex refresh cluster lock unlock notify listen \
    unlisten kill flush prepare deallocate fetch savepoint release rollback backup restore";
/// In any other string, a word that may start a statement or a clause.
static KEYWORD: Search = Search::new(
    &[],
    r"(?x) (?i:select|insert|update|delete|replace|where)\b | and\x20
    | (?: WITH|DROP|AND|OR|CALL|EXEC|EXECUTE|ALTER|CREATE|TRUNCATE|MERGE|GRANT|REVOKE|COPY|SET|SHOW|PRAGMA|EXPLAIN|ATTACH
        | COMMENT|ORDER|HAVING|LIMIT|OFFSET )\x20",
);
static OPENING: Search = Search::new(&[], r#"(?:["'`}]|--.*\n|\*/)(?:[\s(]|\\[nt\n])*$"#);
/// What follows the keyword in SQL, and seldom in prose.
static CONTINUATION: Search = Search::new(
    &[],
    r#"(?x)^(?: [A-Z]+\b
    | (?i: select\s | (?:insert|replace)\s+into | delete\s+from | update\s+\S+\s+set
         | (?:where|and)\s+[\w.]+\s*(?:=|like) ))"#,
);
static STATEMENT: Search = Search::new(
    &[],
    r"(?sx) ^ (?:[\s(\x00] | --[^\n]*\n | /\*.*?\*/)* (?:
        SELECT\s.*\bFROM\s | DELETE\s+FROM\s | (?:INSERT|REPLACE)\s[A-Z\s]*INTO\s | WITH\s.*\bAS\s*\(
      | (?:SELECT|CALL)\s+[\w.]+\s*\( | EXEC(?:UTE)?\s+[\w.]+\s+[@'] | MERGE\s+INTO\s | COMMENT\s+ON\s
      | (?:ALTER|CREATE|DROP|TRUNCATE|SHOW|EXPLAIN|ATTACH)\s+[A-Z]{2,}\s | PRAGMA\s+\w
      | (?:GRANT|REVOKE|COPY)\s.*\s(?:TO|FROM)\s | SET\s+[\w.\s]+\s(?:=|TO)\s
      | ORDER\s+BY\s | HAVING\s.*[=<>] | (?:LIMIT|OFFSET)\s+\x00\s*(?:$|[,;]|OFFSET\s)
      | (?i: select\s.*\bfrom\s.*\b(?:where\s.*(?:[=<>]|\blike\s|\bin\s*\()|(?:order|group)\s+by\s|limit\s+[\d\x00])
           | select\s+\*\s+from\s
           | delete\s+from\s+\S+\s+where\s | (?:insert|replace)\s+into\s.*\bvalues\s*\( | update\s+\S+\s+set\s.*= )
      | (?:WHERE|AND|OR)\s+[\w.]+\s*(?:[=<>!]|I?LIKE\s|IN\s*\() | (?:where|and)\s+[\w.]+(?:\s=|\slike)\s*' )",
);
/// What stands before a value that could have been a parameter.
static VALUE_PLACE: Search = Search::new(
    &[],
    r#"(?x)(?is)(?:
      (?: [=<>] | \b(?:i?like|between|limit|offset)\s | \bin\s*\( | (?:\bvalues|\bcall\s+[\w.]+)\s*\((?:[^()]*,)? )
      \s* (?:\\?["']%?)?
    )$"#,
);
static INSIDE_QUOTES: Search = Search::new(&[], r"[\s(,=][NE]?'[^'\s]*$");
static ORDER_PLACE: Search = Search::new(&[], r"(?i)\border\s+by\s+$");
/// Values that are themselves SQL, such as a list of `?`.
static MADE_OF_SQL: Search =
    Search::new(&[], r#"(?i)placeholder|marks|bind|clause|sql|col(?:umn)?s\b|["'`](?:\?|%s|\$)"#);

fn check(scan: &Scan) {
    let code = scan.code();
    let verbs = HANDED_OVER.captures(code).filter_map(|found| {
        let word = found.get(1)?.range();
        // The call itself may stand in a string, as in a template of code.
        let is_call = || scan.code_at(&found.get_match().range()).is_some();
        (is_among(&code[word.clone()].to_ascii_lowercase(), VERBS) && is_call()).then_some(word)
    });
    let keywords = KEYWORD.ranges(code).filter(|keyword| {
        OPENING.is_in(before(code, keyword.start, 120)) && CONTINUATION.is_in(after(code, keyword.start, 120))
    });
    let candidates = verbs.map(|verb| (verb, Certainty::Sql)).chain(keywords.map(|word| (word, Certainty::MayBeProse)));

    let origins = Origins::new(scan);
    let mut seen = HashSet::new();
    for (keyword, certainty) in candidates {
        let Some(literal) = scan.file.node_at(keyword.start).and_then(Node::string) else {
            scan.code_at(&keyword);
            continue;
        };
        if is_tagged(literal) {
            scan.dismiss(&literal.range(), "a tagged template passes its values as parameters");
        } else if let Some(expression) = seen.insert(literal.index).then(|| outermost(literal, &mut seen)).flatten() {
            check_statement(scan, &origins, &parts(expression), keyword, certainty);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Sql,
    MayBeProse,
}

fn is_tagged(literal: Node) -> bool {
    literal.kind() == "template_string" && literal.parent().is_some_and(|parent| parent.kind() == "call_expression")
}

fn check_statement(scan: &Scan, origins: &Origins, parts: &[StringPart], keyword: Range<usize>, certainty: Certainty) {
    let (code, mut statement, mut holes) = (scan.code(), String::new(), Vec::new());
    let mut text_end = keyword.start;
    for part in parts {
        match part {
            StringPart::Text(text) => {
                statement += &code[text.clone()].replace("\\n", "\n").replace("\\t", " ");
                text_end = text.end;
            }
            StringPart::Harmless(value) => {
                scan.dismiss(value, "the value is a constant, a number or escaped");
                statement += HOLE;
            }
            StringPart::Value(value) => {
                holes.push((statement.len(), value.clone(), text_end));
                statement += HOLE;
            }
        }
    }
    if holes.is_empty() || (certainty == Certainty::MayBeProse && !STATEMENT.is_in(&statement)) {
        return;
    }
    for (position, value, text_end) in holes {
        let expression = after(&code[value.clone()], 0, 200);
        let is_input = || names_input(expression) || origins.is_input(&value);
        if origins.is_closed(&value) {
            scan.dismiss(&value, "the value is a number, or text from this file");
        } else if is_injected(&statement, position, expression, is_input) {
            let evidence = [text_end..text_end, value, keyword.clone()];
            scan.report(&evidence, "SQL is built from a value, which allows SQL injection");
        } else {
            scan.dismiss(&value, "the value is itself SQL, or a name that does not look like input");
        }
    }
}

/// Whether the hole at `position` takes what should be a parameter, or a name that comes from outside.
fn is_injected(statement: &str, position: usize, expression: &str, is_input: impl Fn() -> bool) -> bool {
    let (lead, rest) = (before(statement, position, 400), &statement[position + HOLE.len()..]);
    let is_data = !MADE_OF_SQL.is_in(expression);
    if INSIDE_QUOTES.is_in(lead) {
        return true;
    }
    if VALUE_PLACE.is_in(lead) && !rest.starts_with('.') {
        return is_data || lead.ends_with(['\'', '%']);
    }
    let is_parameter_number = lead.ends_with(['$', '?', ':', '@']);
    let is_sort_key = ORDER_PLACE.is_in(lead) && is_among(expression, "column col field order direction");
    position > 0 && is_data && !is_parameter_number && (is_sort_key || is_input())
}
