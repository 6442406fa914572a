//! Comments of the form `reviewrun: ignore RULE reason`.

use std::collections::HashMap;
use std::ops::Range;

use super::file::File;
use super::scan::Hit;
use crate::review::search::{Search, after, before};
use crate::reviewers::syntax::Region;

static REQUEST: Search = Search::new(&[], r"(?i)reviewrun: *ignore +([\w-]+(?:, *[\w-]+)*)");
const COMMENT_MARKS: [&str; 7] = ["#", "//", "/*", "<!--", "--", ";", "%"];
const LONGEST_REASON: usize = 1000;

/// A file's requests, by line and rule.
pub struct Ignores(HashMap<(u32, String), IgnoreComment>);

#[derive(Clone)]
pub struct IgnoreComment {
    pub line: u32,
    /// The reason's bytes, or why the request does not count.
    pub reason: Result<Range<usize>, &'static str>,
    stands_alone: bool,
}

impl Ignores {
    pub fn of(file: &File) -> Self {
        let (text, mut requests) = (file.text(), HashMap::new());
        for found in REQUEST.captures(text) {
            let (Some(rules), start) = (found.get(1), found.get_match().start()) else { continue };
            let lead = before(text, start, 1000).rsplit('\n').next().unwrap_or_default();
            let reason = match is_in_comment(file, start, lead) {
                true => reason(text, rules.end()).ok_or("gives no reason"),
                false => Err("is not in a comment"),
            };
            let line = file.line_of(start);
            let request = IgnoreComment { line, reason, stands_alone: !lead.contains(char::is_alphanumeric) };
            for rule in text[rules.range()].split(',') {
                requests.insert((line, rule.trim().to_ascii_lowercase()), request.clone());
            }
        }
        Self(requests)
    }

    /// The request on the hit's line or its first line, or alone on the line above either. One that counts wins.
    pub fn covering(&self, rule: &str, line: u32, hit: &Hit) -> Option<&IgnoreComment> {
        let on = |line: u32| self.0.get(&(line, rule.to_owned()));
        let near = |line: u32| on(line).into_iter().chain(on(line - 1).filter(|above| above.stands_alone));
        near(line).chain(near(hit.first_line)).min_by_key(|request| request.reason.is_err())
    }
}

fn is_in_comment(file: &File, offset: usize, lead: &str) -> bool {
    if file.code.as_ref().is_some_and(|code| code.text.as_bytes()[offset] != b' ') {
        return file.node_at(offset).is_some_and(|node| node.region() == Region::Comment);
    }
    // With no grammar, a comment is a mark just before the request, outside quotes.
    let open_quote = lead.chars().fold(None, |open, character| match open {
        None if matches!(character, '"' | '\'') => Some(character),
        Some(quote) if quote == character => None,
        _ => open,
    });
    open_quote.is_none() && COMMENT_MARKS.iter().any(|mark| lead.trim_end().ends_with(mark))
}

fn reason(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = after(text, start, LONGEST_REASON);
    let end = ["\n", "\r", "*/", "-->"].iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len());
    let reason = rest[..end].trim_start_matches([' ', '\t', ':', '-']);
    let from = start + end - reason.len();
    reason.contains(char::is_alphanumeric).then(|| from..from + reason.trim_end().len())
}
