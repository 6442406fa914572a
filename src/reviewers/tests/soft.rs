//! Counts a test's failing assertions, by making it go on past each. One updated assertion could hide two dropped ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::bench::TestBench;
use super::definitions::{Definition, Grammar, TestFile};
use super::listing::TestListing;
use super::runner::{Selection, TestId, TestResult};
use crate::review::change::Side;
use crate::review::change::base::Overlay;
use crate::review::outcome::Cause;
use crate::review::search::Search;
use crate::review::text::decode;

static COUNT: Search = Search::new(&["reviewrun-soft"], r"reviewrun-soft (\d+)");
static GO_FAILURE: Search = Search::new(&[], r"(?m)^\s*(\w+_test\.go:\d+):");

/// For each of these failing tests that can be counted. `tests_overlay` puts them on the code of `code`.
pub fn failing_assertions(
    bench: &mut TestBench,
    code: Side,
    tests_overlay: &Overlay,
    tests: &[&TestResult],
) -> Result<BTreeMap<TestId, usize>, Cause> {
    let mut softened = Overlay::default();
    for file in tests_overlay.files.iter().filter(|file| tests.iter().any(|test| test.id.file == file.path)) {
        let Some(grammar) = Grammar::of(&file.path) else { continue };
        let parsed = TestFile::parse(&file.path, decode(&file.bytes).into_owned());
        let own = tests.iter().filter(|test| test.id.file == file.path);
        softened.write(&file.path, soften(grammar, &parsed, own.filter_map(|test| parsed.definition(test))));
    }
    if softened.is_empty() {
        return Ok(BTreeMap::new());
    }
    let ids: Vec<_> = tests.iter().map(|test| test.id.clone()).collect();
    let run = bench.run(code, &[tests_overlay, &softened], Selection::Tests(&ids))?;
    let listing = TestListing::of(&run, bench.suite.script);
    Ok(ids.into_iter().filter_map(|id| Some((id.clone(), count_in(listing.tests.get(&id)?)?))).collect())
}

fn count_in(test: &TestResult) -> Option<usize> {
    if Grammar::of(&test.id.file) == Some(Grammar::Go) {
        let places = GO_FAILURE.captures(&test.details).map(|found| found[1].to_vec());
        return Some(places.collect::<BTreeSet<_>>().len()).filter(|&count| count > 0);
    }
    let said = format!("{}\n{}", test.message, test.details);
    let count = COUNT.captures(&said).next()?;
    String::from_utf8_lossy(&count[1]).parse().ok().filter(|&count| count > 0)
}

/// Go's tests go on by themselves, unless they say otherwise. The others note each failure, and raise the count last.
fn soften<'a>(grammar: Grammar, file: &TestFile, definitions: impl Iterator<Item = &'a Definition>) -> String {
    if grammar == Grammar::Go {
        return file.text.replace("t.Fatal(", "t.Error(").replace("t.Fatalf(", "t.Errorf(");
    }
    let mut insertions = BTreeMap::<usize, String>::new();
    let mut done = BTreeSet::new();
    for definition in definitions.filter(|definition| done.insert(definition.bytes.start)) {
        for (offset, text) in insertions_for(grammar, &file.text, definition).unwrap_or_default() {
            insertions.entry(offset).or_default().push_str(&text);
        }
    }
    let mut text = file.text.clone();
    insertions.into_iter().rev().for_each(|(offset, inserted)| text.insert_str(offset, &inserted));
    text
}

fn insertions_for(grammar: Grammar, text: &str, definition: &Definition) -> Option<Vec<(usize, String)>> {
    let indent_at = |offset: usize| text[..offset].rsplit('\n').next().unwrap_or_default();
    let last_assertion = definition.assertions.last()?;
    let first = definition.statements.first()?;
    let last = definition.statements.iter().find(|statement| statement.contains(&last_assertion.start))?;
    let indent = indent_at(first.start);
    let (declare, raise) = match grammar {
        Grammar::Python => (
            format!("_failed = set()\n{indent}"),
            format!("\n{indent}raise AssertionError('reviewrun-' + 'soft %d' % len(_failed))"),
        ),
        Grammar::Script => (
            "const _failed = new Set(); ".to_owned(),
            "; if (_failed) throw new Error('reviewrun-' + 'soft ' + _failed.size);".to_owned(),
        ),
        Grammar::Go | Grammar::Rust => (
            "let _failed = std::sync::Mutex::new(std::collections::BTreeSet::<usize>::new()); ".to_owned(),
            r#"; if true { panic!("reviewrun-{} {}", "soft", _failed.lock().unwrap().len()) }"#.to_owned(),
        ),
    };
    let mut insertions = vec![(first.start, declare)];
    let mut outer: Option<&Range<usize>> = None;
    for (number, assertion) in definition.assertions.iter().enumerate() {
        if outer.is_some_and(|outer| outer.contains(&assertion.start)) {
            continue;
        }
        outer = Some(assertion);
        let (own_indent, own) = (indent_at(assertion.start), &text[assertion.clone()]);
        let (open, close) = match grammar {
            // A `with` takes one more context, and a simple statement fits behind one.
            Grammar::Python if own_indent.trim().is_empty() => {
                let context = format!(
                    "type('Soft', (), {{'__enter__': lambda _: None, '__exit__': lambda _, kind, *rest: kind and not _failed.add({number})}})()"
                );
                match own.starts_with("with") {
                    true => insertions.push((assertion.start + "with".len(), format!(" {context},"))),
                    false => insertions.push((assertion.start, format!("with {context}: "))),
                }
                continue;
            }
            Grammar::Python => continue,
            Grammar::Script => ("try { ".to_owned(), format!(" }} catch {{ _failed.add({number}); }}")),
            Grammar::Go | Grammar::Rust => (
                "if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| { ".to_owned(),
                format!("; }})).is_err() {{ _failed.lock().unwrap().insert({number}); }}"),
            ),
        };
        insertions.extend([(assertion.start, open), (assertion.end, close)]);
    }
    insertions.push((last.end, raise));
    Some(insertions)
}
