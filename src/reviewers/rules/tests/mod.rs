//! The reviewer as a whole, and helpers for the tests of each rule.

use super::*;
use crate::review::change::ChangedFile;

fn changed(path: &str, text: Text) -> ChangedFile {
    ChangedFile { path: path.to_owned(), old_path: None, content: Content::Text(text) }
}

fn reviewed(config: &RulesConfig, files: Vec<ChangedFile>) -> Outcome {
    review(&Reviewer::default(), config, &Change { files })
}

/// The lines on which one built-in rule fires.
fn lines_in(rule: &str, path: &str, text: Text) -> Vec<u32> {
    let outcome = reviewed(&RulesConfig::default(), vec![changed(path, text)]);
    assert!(outcome.is_complete(), "{:?}", outcome.cause);
    outcome.findings.iter().filter(|finding| finding.rule == rule).filter_map(|finding| finding.line).collect()
}

#[test]
fn each_rule_fires_on_its_bad_example_and_none_on_a_good_one() {
    for rule in BUILTIN {
        assert_eq!(lines_in(rule.id, rule.example_file, Text::all_added(rule.bad)), [1], "{}", rule.id);
        let good = reviewed(&RulesConfig::default(), vec![changed(rule.example_file, Text::all_added(rule.good))]);
        assert_eq!(good.findings, [], "{}", rule.id);
    }
}
