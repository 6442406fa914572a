//! Each text that we post starts with a hidden marker, by which it is found again, so that none is posted twice.

use super::{Body, Comment, Issue, Review, User};

/// Writes and reads one check's markers, so that two modes on one repository keep apart.
#[derive(Clone, Copy)]
pub struct Markers<'a> {
    pub check: &'a str,
    /// Anyone can type a marker, so only one in this account's text is ours.
    pub account: &'a str,
}

/// The operator's summary comment, and what its marker says.
pub struct SummaryComment<'a> {
    pub comment: &'a Comment,
    pub head: &'a str,
    /// A digest of the record's UID.
    pub ledger: &'a str,
    /// The last round whose findings have had their comments.
    pub round: u32,
}

impl Markers<'_> {
    /// `words` are ours, and hold no space.
    pub fn mark(self, words: &[&str], text: &str) -> String {
        format!("<!-- {} {} -->\n{}", self.check, words.join(" "), text.trim_end())
    }

    /// The marker's further words if it starts with these, whoever wrote it.
    pub fn read<'b>(self, body: &'b Body, start: &[&str]) -> Option<Vec<&'b str>> {
        let marker = body.start.lines().next()?.strip_prefix("<!-- ")?.strip_suffix(" -->")?;
        let mut words = marker.split(' ');
        let starts_so = [self.check].iter().chain(start).all(|word| words.next() == Some(word));
        starts_so.then(|| words.collect())
    }

    pub fn is_us(self, user: Option<&User>) -> bool {
        user.is_some_and(|user| user.login.eq_ignore_ascii_case(self.account))
    }

    fn read_own<'b>(self, author: Option<&User>, body: &'b Body, start: &[&str]) -> Option<Vec<&'b str>> {
        if self.is_us(author) { self.read(body, start) } else { None }
    }

    /// The marker's further words, if the comment is ours and its marker starts with these.
    pub fn in_comment<'b>(self, comment: &'b Comment, start: &[&str]) -> Option<Vec<&'b str>> {
        self.read_own(comment.user.as_ref(), &comment.body, start)
    }

    pub fn is_in_review(self, review: &Review, start: &[&str]) -> bool {
        self.read_own(review.user.as_ref(), &review.body, start).is_some()
    }

    /// The number of our issue whose marker starts with these words.
    pub fn issue(self, issues: &[Issue], start: &[&str]) -> Option<u32> {
        let is_ours = |issue: &&Issue| self.read_own(issue.user.as_ref(), &issue.body, start).is_some();
        issues.iter().find(is_ours).map(|issue| issue.number)
    }

    pub fn summary<'b>(self, comments: &'b [Comment]) -> Option<SummaryComment<'b>> {
        comments.iter().find_map(|comment| {
            let [head, ledger, round] = self.in_comment(comment, &["summary"])?[..] else { return None };
            Some(SummaryComment { comment, head, ledger, round: round.parse().ok()? })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::*;
    use super::*;

    #[test]
    fn a_marker_counts_only_at_the_start_of_our_own_text_and_only_for_its_check() {
        let marked = MARKERS.mark(&["finding", "0a", "Open"], "Text");
        let observing = Markers { check: "reviewrun-observe", ..MARKERS };
        let cases = [
            ("ours", MARKERS, comment(1, "Gate", &marked), "finding", Some(vec!["0a", "Open"])),
            ("of another kind", MARKERS, comment(1, "gate", &marked), "summary", None),
            ("of the other mode", observing, comment(1, "gate", &marked), "finding", None),
            ("typed by someone", MARKERS, comment(1, "author", &marked), "finding", None),
            ("quoted", MARKERS, comment(1, "gate", &format!("Quoted:\n{marked}")), "finding", None),
        ];
        for (name, markers, comment, kind, expected) in cases {
            assert_eq!(markers.in_comment(&comment, &[kind]), expected, "{name}");
        }
    }
}
