//! A file's syntax tree, laid flat: every step through it takes constant time and no stack, however deep it is.

use std::num::NonZeroU16;
use std::ops::Range;

use ast_grep_language::{LanguageExt, SupportLang};

/// The parser is handed this many bytes at a time, so that its rereading can be counted.
const CHUNK: usize = 256;
/// Some broken input makes a grammar reread the rest of the file at each token. Real code needs under 10 passes.
const MOST_PASSES: usize = 100;
/// A tree can take 200 times the memory of its text.
pub const MOST_BYTES: usize = 4 << 20;

pub struct Tree {
    pub parsed: tree_sitter::Tree,
    grammar: tree_sitter::Language,
    /// Parents before their children.
    entries: Vec<NodeData>,
    pub depth: usize,
}

struct NodeData {
    bytes: Range<u32>,
    parent: u32,
    /// The index that follows its last descendant.
    end: u32,
    kind: u16,
    field: Option<NonZeroU16>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    source: &'a str,
    pub index: u32,
}

/// What a stretch of a file is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Code,
    Comment,
    String,
}

impl Tree {
    /// Syntax errors stay local. `None` if the text is too large, or parsing would take time out of all proportion to it.
    pub fn parse(text: &str, grammar: SupportLang) -> Option<Self> {
        if text.len() > MOST_BYTES {
            return None;
        }
        let grammar = grammar.get_ts_language();
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&grammar).expect("the grammars match the library");
        let mut reads_left = MOST_PASSES * (text.len() / CHUNK + 1000);
        let mut read = |offset: usize, _| {
            reads_left = reads_left.saturating_sub(1);
            let rest = text.as_bytes().get(offset..).filter(|_| reads_left > 0).unwrap_or_default();
            &rest[..rest.len().min(CHUNK)]
        };
        let parsed = parser.parse_with_options(&mut read, None, None)?;
        (reads_left > 0).then(|| {
            let (entries, depth) = flatten(&parsed);
            Self { parsed, grammar, entries, depth }
        })
    }

    pub fn root<'a>(&'a self, source: &'a str) -> Node<'a> {
        Node { tree: self, source, index: 0 }
    }

    /// Parents before their children.
    pub fn nodes<'a>(&'a self, source: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.root(source).descendants()
    }

    /// The smallest node that holds the byte at `offset`.
    pub fn at<'a>(&'a self, source: &'a str, offset: usize) -> Node<'a> {
        let index = self.entries.partition_point(|entry| entry.bytes.start as usize <= offset).saturating_sub(1);
        let last_started = Node { tree: self, source, index: index as u32 };
        last_started.lineage().find(|node| node.range().contains(&offset)).unwrap_or(last_started.to(0))
    }
}

fn flatten(tree: &tree_sitter::Tree) -> (Vec<NodeData>, usize) {
    let mut entries = Vec::with_capacity(tree.root_node().descendant_count());
    let (mut cursor, mut open, mut depth) = (tree.walk(), Vec::new(), 0);
    loop {
        let node = cursor.node();
        let parent = open.last().copied().unwrap_or(0);
        open.push(entries.len() as u32);
        depth = depth.max(open.len());
        let bytes = node.start_byte() as u32..node.end_byte() as u32;
        entries.push(NodeData { bytes, parent, end: 0, kind: node.kind_id(), field: cursor.field_id() });
        if cursor.goto_first_child() {
            continue;
        }
        while let Some(closed) = open.pop() {
            entries[closed as usize].end = entries.len() as u32;
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                return (entries, depth);
            }
        }
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a NodeData {
        &self.tree.entries[self.index as usize]
    }

    /// Another node of the same tree.
    pub fn to(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub fn kind(self) -> &'a str {
        self.tree.grammar.node_kind_for_id(self.entry().kind).unwrap_or("ERROR")
    }

    pub fn range(self) -> Range<usize> {
        self.entry().bytes.start as usize..self.entry().bytes.end as usize
    }

    pub fn text(self) -> &'a str {
        self.source.get(self.range()).unwrap_or_default()
    }

    /// The whole file's code.
    pub fn source(self) -> &'a str {
        self.source
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.to(self.entry().parent))
    }

    /// Itself, then its ancestors.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let inside = move |index: u32| (index < self.entry().end).then(|| self.to(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.entry().end))
    }

    /// Itself and all below it, parents before their children.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.entry().end).map(move |index| self.to(index))
    }

    pub fn previous_sibling(self) -> Option<Self> {
        let parent = self.parent()?.index;
        let mut inside_it = self.to(self.index - 1).lineage().take_while(|node| node.index != parent);
        inside_it.find(|node| node.entry().parent == parent)
    }

    pub fn later_siblings(self) -> impl Iterator<Item = Self> {
        let end = self.parent().map_or(0, |parent| parent.entry().end);
        let next = move |node: &Self| (node.entry().end < end).then(|| node.to(node.entry().end));
        std::iter::successors(next(&self), next)
    }

    /// Its children but for punctuation and comments.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        let is_named = |child: &Self| child.tree.grammar.node_kind_is_named(child.entry().kind);
        self.children().filter(move |child| is_named(child) && !child.is_comment())
    }

    pub fn field(self, name: &str) -> Option<Self> {
        let field = self.tree.grammar.field_id_for_name(name)?;
        self.children().find(|child| child.entry().field == Some(field))
    }

    /// The nodes that start before it, nearest first.
    pub fn earlier(self) -> impl Iterator<Item = Self> {
        (0..self.index).rev().map(move |index| self.to(index))
    }

    pub fn is_comment(self) -> bool {
        matches!(self.kind(), "comment" | "line_comment" | "block_comment" | "html_comment" | "hash_bang_line")
    }

    pub fn is_string(self) -> bool {
        matches!(
            self.kind(),
            "string" | "template_string" | "string_literal" | "raw_string_literal" | "interpreted_string_literal"
        ) && self.children().next().is_some()
    }

    /// The string literal whose own text this node is, as opposed to code interpolated in it.
    pub fn string(self) -> Option<Self> {
        let mut own = self.lineage().take(3).take_while(|node| !node.is_interpolation());
        own.find(|node| node.is_string())
    }

    pub fn is_interpolation(self) -> bool {
        matches!(self.kind(), "template_substitution" | "interpolation")
    }

    /// For a node from [`Tree::at`]. A string or comment that is never closed hides nothing.
    pub fn region(self) -> Region {
        let is_sound = self.parent().is_some_and(|parent| parent.kind() != "ERROR");
        let is_other_text = matches!(self.kind(), "jsx_text" | "regex_pattern" | "template_literal_type");
        if self.lineage().take(3).any(Self::is_comment) {
            Region::Comment
        } else if self.string().is_some() || (is_sound && is_other_text) {
            Region::String
        } else {
            Region::Code
        }
    }
}
