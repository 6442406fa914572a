//! One changed text file, with what rules need of it worked out once and only on demand.

use std::ops::Range;
use std::sync::OnceLock;

use super::language::{FileCode, RuleLanguage};
use crate::review::change::Text;
use crate::review::mask::{Secret, secrets};
use crate::reviewers::new_lines::new_lines;
use crate::reviewers::syntax::{MOST_BYTES, Node, Tree};

pub struct File<'a> {
    pub path: &'a str,
    pub extension: String,
    pub content: &'a Text,
    pub code: Option<FileCode<'a>>,
    new_lines: OnceLock<Vec<(u32, u32)>>,
    line_starts: OnceLock<Vec<usize>>,
    secrets: OnceLock<Vec<Secret>>,
    tree: OnceLock<Option<Tree>>,
}

/// In lower case. For a name with no dot, the name.
pub fn extension_of(path: &str) -> String {
    path.rsplit(['.', '/']).next().unwrap_or_default().to_ascii_lowercase()
}

impl<'a> File<'a> {
    pub fn new(path: &'a str, content: &'a Text) -> Self {
        let extension = extension_of(path);
        let code = FileCode::of(&extension, &content.text);
        let (new_lines, line_starts, secrets, tree) = Default::default();
        Self { path, extension, content, code, new_lines, line_starts, secrets, tree }
    }

    pub fn text(&self) -> &'a str {
        &self.content.text
    }

    pub fn language(&self) -> Option<RuleLanguage> {
        self.code.as_ref().map(|code| code.language)
    }

    pub fn secrets(&self) -> &[Secret] {
        self.secrets.get_or_init(|| secrets(self.text()))
    }

    pub fn tree(&self) -> Option<&Tree> {
        let code = self.code.as_ref()?;
        self.tree.get_or_init(|| Tree::parse(&code.text, code.grammar)).as_ref()
    }

    /// Why a rule that needed the tree could not have it.
    pub fn unparsed(&self) -> Option<&'static str> {
        self.tree.get().filter(|tree| tree.is_none()).map(|_| match self.text().len() > MOST_BYTES {
            true => "a rule must parse it, and it is over 4 MiB",
            false => "its syntax is too broken to parse in reasonable time",
        })
    }

    /// Frees the tree, which is many times the size of the text.
    pub fn forget_tree(&mut self) {
        self.tree.take();
    }

    pub fn node_at(&self, offset: usize) -> Option<Node<'_>> {
        Some(self.tree()?.at(&self.code.as_ref()?.text, offset))
    }

    fn line_starts(&self) -> &[usize] {
        let ends = || memchr::memchr_iter(b'\n', self.text().as_bytes());
        self.line_starts.get_or_init(|| std::iter::once(0).chain(ends().map(|end| end + 1)).collect())
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The first and last line that the bytes touch.
    pub fn lines_of(&self, bytes: &Range<usize>) -> (u32, u32) {
        (self.line_of(bytes.start), self.line_of(bytes.end.saturating_sub(1).max(bytes.start)))
    }

    /// The bytes of a line that exists, without its LF.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let starts = self.line_starts();
        starts[line as usize - 1]..starts.get(line as usize).map_or(self.text().len(), |next| next - 1)
    }

    /// The first new line that the bytes touch: one that the change adds, or turns into code.
    pub fn first_added(&self, bytes: &Range<usize>) -> Option<u32> {
        let (first, last) = self.lines_of(bytes);
        self.first_new(first, last)
    }

    pub fn is_new(&self, line: u32) -> bool {
        self.first_new(line, line).is_some()
    }

    fn first_new(&self, first: u32, last: u32) -> Option<u32> {
        let new = self.new_lines.get_or_init(|| new_lines(self.path, self.content));
        let &(start, _) = new.get(new.partition_point(|&(_, end)| end < first))?;
        (start <= last).then_some(start.max(first))
    }
}
