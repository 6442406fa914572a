//! Values assigned to secret-like names, in code, settings files and logs.

use std::ops::Range;

use super::look::Look;
use super::name::{self, Name};
use super::syntax::{self, Assigned};
use super::{Plausibility, Secret, SecretForm, value};
use crate::review::search::{Search, before, is_among};

static KEYWORD: Search = Search::new(&[], r"(?i)pass|pwd|secret|token|key|cred|auth\b|pw\b|psk\b|_pat\b");

pub fn find(text: &str) -> Vec<Secret> {
    let (mut secrets, mut done) = (Vec::new(), 0);
    for keyword in KEYWORD.ranges(text) {
        if keyword.start < done {
            continue;
        }
        let label = name_around(text, done, keyword);
        done = label.end;
        let Some(name) = name::classify(&text[label.clone()], before(text, label.start, 12)) else { continue };
        let Some(assigned) = syntax::assigned(text, &label) else { continue };
        let secret = judge(text, label, name, &assigned);
        // A literal may hold further assignments, but reading a bare value again for each would be quadratic.
        let is_hidden = secret.as_ref().is_some_and(|secret| secret.standing != Plausibility::Reference);
        if !assigned.is_quoted && (is_hidden || assigned.value.len() > 200) {
            done = assigned.value.end;
        }
        secrets.extend(secret);
    }
    secrets
}

/// The whole name that a keyword is part of. It starts at `earliest` or later.
fn name_around(text: &str, earliest: usize, keyword: Range<usize>) -> Range<usize> {
    let in_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
    let mut start = earliest + text[earliest..keyword.start].trim_end_matches(in_name).len();
    let end = text.len() - text[keyword.end..].trim_start_matches(in_name).len();
    // The letter of an escape such as `\n` is no part of it.
    if start < keyword.start && text[..start].ends_with('\\') && text[start..].starts_with(['n', 'r', 't']) {
        start += 1;
    }
    end - text[start..end].trim_start_matches('-').len()..end
}

fn judge(text: &str, label: Range<usize>, name: Name, assigned: &Assigned) -> Option<Secret> {
    let Assigned { value, form, is_quoted, least } = assigned;
    let found = &text[value.clone()];
    let needed = name.least.unwrap_or(Look::Word).max(least.unwrap_or(Look::Plain));
    let is_tight = &text[label.end..value.start] == "=";
    let may_be_code = !is_quoted && *form != SecretForm::Variable;
    let standing = match value::standing(found, needed) {
        // Hiding `password = user.password` or "unexpected token: comma" would spoil a quote or a log.
        _ if may_be_code && syntax::is_call_or_path(found) => Plausibility::Reference,
        Plausibility::Real if name.least.is_none() || repeats_name(found, &text[label.clone()]) => {
            Plausibility::Doubtful
        }
        Plausibility::Real => Plausibility::Real,
        _ if least.is_some() || !name.hides_all => return None,
        _ if may_be_code && !is_tight && is_prose(&text[label.start..value.end], found) => Plausibility::Reference,
        standing => standing,
    };
    Some(Secret { value: value.start..value.start + data_length(found), label, form: *form, standing })
}

/// A value's first line, and those after it that could be more of a key.
///
/// A stray quote in a comment opens a literal too, and must not hide the code below it from a reviewer.
fn data_length(value: &str) -> usize {
    let is_data =
        |line: &&str| line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.".contains(&byte));
    let mut lines = value.split_inclusive('\n');
    let first = lines.next().map_or(0, str::len);
    value[..first + lines.take_while(is_data).map(str::len).sum::<usize>()].trim_end().len()
}

/// As in `Sha256Password => "sha256_password"`.
fn repeats_name(value: &str, name: &str) -> bool {
    let plain = |text: &str| text.replace(['_', '-'], "").to_ascii_lowercase();
    plain(name).ends_with(&plain(value))
}

fn is_prose(assignment: &str, value: &str) -> bool {
    let is_password = assignment.to_ascii_lowercase().starts_with("password: ");
    let is_type_or_state = is_among(&value.to_ascii_lowercase(), "string str none null true false required password");
    is_type_or_state || value.len() < 4 || !(is_password || value.contains(|digit: char| digit.is_ascii_digit()))
}
