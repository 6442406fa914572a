//! One rule's pass over one file: what it may ask, and what it says.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::file::File;
use crate::review::search::Search;
use crate::reviewers::syntax::{Node, Region};

pub struct Scan<'a> {
    pub file: &'a File<'a>,
    result: RefCell<Scanned>,
}

#[derive(Default)]
pub struct Scanned {
    /// By line: a rule fires at most once on each.
    pub hits: BTreeMap<u32, Hit>,
    /// Why something on an added line that resembles a match is none.
    pub dismissed: BTreeMap<u32, &'static str>,
    /// Why the rule could not do its work.
    pub obstacle: Option<String>,
}

pub struct Hit {
    /// Where on its line the match is.
    pub offset: usize,
    /// The line on which the match starts, which need not be added.
    pub first_line: u32,
    pub message: String,
}

impl<'a> Scan<'a> {
    pub fn run(file: &'a File<'a>, check: impl FnOnce(&Self)) -> Scanned {
        let scan = Self { file, result: RefCell::default() };
        check(&scan);
        scan.result.into_inner()
    }

    /// The file's code, which is empty in a language that we do not parse.
    pub fn code(&self) -> &'a str {
        self.file.code.as_ref().map_or("", |code| &code.text)
    }

    /// The matches that touch an added line and start in code. The file is parsed only if there is a candidate.
    pub fn added_code(&self, search: &'static Search) -> impl Iterator<Item = (Range<usize>, Node<'a>)> {
        let added = search.ranges(self.code()).filter(|range| self.file.first_added(range).is_some());
        added.filter_map(|range| Some((range.clone(), self.code_at(&range)?)))
    }

    /// The token at which `bytes` start, unless that is in a comment or a string.
    pub fn code_at(&self, bytes: &Range<usize>) -> Option<Node<'a>> {
        let node = self.file.node_at(bytes.start)?;
        match node.region() {
            Region::Code => return Some(node),
            Region::Comment => self.dismiss(bytes, "the match is in a comment"),
            Region::String => self.dismiss(bytes, "the match is in a string"),
        }
        None
    }

    /// Reports every match of `search` in added code.
    pub fn report_code(&self, search: &'static Search, message: &str) {
        self.added_code(search).for_each(|(range, _)| self.report(&[range], message));
    }

    /// `evidence` is what makes it a match, the most telling first. It is reported on the first added line of that.
    pub fn report(&self, evidence: &[Range<usize>], message: &str) {
        let added = evidence.iter().find_map(|bytes| Some((self.file.first_added(bytes)?, bytes.start)));
        let Some((line, start)) = added else { return };
        if self.result.borrow().hits.len() == super::MOST_FINDINGS {
            return self.give_up("it has over 200,000 findings".to_owned());
        }
        self.result.borrow_mut().hits.entry(line).or_insert_with(|| Hit {
            offset: start.max(self.file.line_range(line).start),
            first_line: evidence.iter().map(|bytes| self.file.line_of(bytes.start)).min().unwrap_or(line),
            message: message.to_owned(),
        });
    }

    pub fn dismiss(&self, bytes: &Range<usize>, reason: &'static str) {
        if let Some(line) = self.file.first_added(bytes) {
            self.result.borrow_mut().dismissed.entry(line).or_insert(reason);
        }
    }

    /// Reports the match, unless there is a reason to dismiss it.
    pub fn report_unless(&self, reason: Option<&'static str>, bytes: Range<usize>, message: &str) {
        match reason {
            Some(reason) => self.dismiss(&bytes, reason),
            None => self.report(&[bytes], message),
        }
    }

    /// Leaves the file unreviewed by this rule, which makes the outcome partial.
    pub fn give_up(&self, reason: String) {
        self.result.borrow_mut().obstacle = Some(reason);
    }
}
