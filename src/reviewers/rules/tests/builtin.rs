//! What each built-in rule finds and leaves. The cases are in `cases/RULE.txt`.
//!
//! A case is a line: `+` if the rule must fire or `-` if not, a file name, and its text with `⏎` for a newline.

use super::*;
use crate::review::mask::tests::{private_key, provider_samples};

#[test]
fn each_rule_fires_on_its_cases_and_no_others() {
    let mut wrong = Vec::new();
    for rule in BUILTIN {
        let path = format!("{}/src/reviewers/rules/tests/cases/{}.txt", env!("CARGO_MANIFEST_DIR"), rule.id);
        for case in std::fs::read_to_string(path).unwrap().lines() {
            let [sign, path, text] = case.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("bad case: {case}") };
            let text = text.replace("<RLO>", "\u{202e}").replace("<FSI>", "\u{2068}").replace("<PDI>", "\u{2069}");
            for newline in ["\n", "\r\n"] {
                let fired = lines_in(rule.id, path, Text::all_added(text.replace('⏎', newline) + newline));
                if fired.len() != usize::from(sign == "+") {
                    wrong.push(format!("{} with {newline:?} fired on {fired:?}: {case}", rule.id));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_providers_secret_is_found_in_any_file_even_in_a_comment() {
    for sample in provider_samples().into_iter().chain([private_key("\n")]) {
        for path in ["notes.txt", "test/fixtures/a.js"] {
            assert_eq!(lines_in("hardcoded-secret", path, Text::all_added(format!("\n// {sample}"))), [2], "{sample}");
        }
    }
}

#[test]
fn a_private_key_replaced_between_its_old_markers_is_found() {
    assert_eq!(lines_in("hardcoded-secret", "id.pem", only_added(&private_key("\n"), 3)), [3]);
}

#[test]
fn var_is_left_alone_in_a_file_that_already_uses_it() {
    assert!(lines_in("prefer-let", "a.js", only_added("var a;\nvar b;\n", 2)).is_empty());
    assert_eq!(lines_in("prefer-let", "a.js", only_added("// var a;\nvar b;\n", 2)), [2]);
}
