//! The places where the two sides' code differs, and the lines that run when each of them matters.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::dictionary::Dictionary;
use super::sides::{BOTH, BySide};
use super::tokens::{self, Token};
use crate::review::change::Side;
use crate::review::digest::digest;
use crate::review::ids::Digest;

/// How many constants may lie between an edited one and the function that uses it.
const MOST_INDIRECTIONS: usize = 3;

/// A changed file of source code. A side that lacks it has no path, and an empty text.
#[derive(Clone, Debug, Default)]
pub struct SourceFile {
    pub paths: BySide<Option<String>>,
    pub texts: BySide<String>,
}

impl SourceFile {
    pub fn path(&self, side: Side) -> Option<&str> {
        self.paths[side].as_deref()
    }

    pub fn text(&self, side: Side) -> &str {
        &self.texts[side]
    }

    /// Its path at the head, or its last.
    pub fn name(&self) -> &str {
        self.path(Side::Head).or(self.path(Side::Base)).unwrap_or_default()
    }
}

/// A file's index, and a line in it.
pub type FileLine = (usize, u32);

/// One stretch of edited code in one definition.
#[derive(Default)]
pub struct CodeHunk {
    pub file: usize,
    /// That of its definition. Empty for an import, and for a statement that defines nothing.
    pub name: String,
    pub is_in_function: bool,
    /// Whether its whole definition is new or gone.
    pub is_one_sided: bool,
    /// Whether it edits a function's parameters, which matter to every call.
    pub is_signature: bool,
    pub edited: BySide<Vec<u32>>,
    /// The lines that run when it matters: its own, its neighbors, or those that use it. None, if that is not known.
    pub lines: BySide<Vec<FileLine>>,
    /// The lines of the functions that hold those.
    pub near: BySide<Vec<FileLine>>,
    /// Changes with any edit of its definition.
    pub context: Digest,
    pub dictionary: Dictionary,
}

/// One side of one file.
pub struct FileSide<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The indices of each definition's tokens.
    definitions: BTreeMap<String, Vec<usize>>,
}

impl<'a> FileSide<'a> {
    fn of(file: &'a SourceFile, side: Side) -> Self {
        let tokens = tokens::of(file.name(), file.text(side));
        let mut definitions = BTreeMap::<_, Vec<_>>::new();
        for (index, token) in tokens.iter().enumerate() {
            definitions.entry(token.owner.name.clone()).or_default().push(index);
        }
        Self { tokens, definitions }
    }

    pub fn definition(&self, name: &str) -> Vec<&Token<'a>> {
        self.definitions.get(name).into_iter().flatten().map(|&index| &self.tokens[index]).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    fn lines(&self) -> Vec<&[Token<'a>]> {
        self.tokens.chunk_by(|first, second| first.line == second.line).collect()
    }
}

fn texts<'a>(tokens: &[&Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

fn lines_of(file: usize, tokens: &[&Token]) -> Vec<FileLine> {
    let mut lines: Vec<_> = tokens.iter().map(|token| (file, token.line)).collect();
    lines.dedup();
    lines
}

pub fn find(files: &[SourceFile]) -> Vec<CodeHunk> {
    let code: Vec<_> = files.iter().map(|file| BySide::of(|side| FileSide::of(file, side))).collect();
    let mut hunks = Vec::new();
    for (file, sides) in code.iter().enumerate() {
        let lines = BySide::of(|side| sides[side].lines());
        for stretch in differing(&lines) {
            let tokens = BySide::of(|side| lines[side][stretch[side].clone()].iter().copied().flatten());
            let names: BTreeSet<_> = tokens.base.clone().chain(tokens.head.clone()).map(|it| &it.owner.name).collect();
            for name in names {
                let is_own = |token: &&Token| token.owner.name == *name;
                let edited = BySide::of(|side| tokens[side].clone().filter(is_own).collect());
                let neighbors = BySide::of(|side| {
                    let around = [stretch[side].start.wrapping_sub(1), stretch[side].end];
                    around.iter().filter_map(|&index| lines[side].get(index)?.first()).filter(is_own).collect()
                });
                hunks.extend(HunkEdit { code: &code, file, name, edited, neighbors }.hunk());
            }
        }
    }
    hunks
}

fn differing(lines: &BySide<Vec<&[Token]>>) -> Vec<BySide<Range<usize>>> {
    let text = |line: &&[Token]| line.iter().map(|token| token.text).collect::<Vec<_>>().join("\n");
    let mut input = InternedInput::<String>::default();
    input.update_before(lines.base.iter().map(text));
    input.update_after(lines.head.iter().map(text));
    let indices = |range: Range<u32>| range.start as usize..range.end as usize;
    let diff = Diff::compute(Algorithm::Histogram, &input);
    diff.hunks().map(|hunk| BySide { base: indices(hunk.before), head: indices(hunk.after) }).collect()
}

struct HunkEdit<'a> {
    code: &'a [BySide<FileSide<'a>>],
    file: usize,
    name: &'a str,
    edited: BySide<Vec<&'a Token<'a>>>,
    neighbors: BySide<Vec<&'a Token<'a>>>,
}

impl<'a> HunkEdit<'a> {
    /// `None` if it cannot change what the code does.
    fn hunk(&self) -> Option<CodeHunk> {
        let whole = BySide::of(|side| self.code[self.file][side].definition(self.name));
        let is_a_label = ["version", "all"].contains(&self.name.trim_matches('_').to_lowercase().as_str());
        let is_in_function = self.tokens().any(|token| token.is_in_function);
        let is_moved = texts(&whole.base) == texts(&whole.head);
        if is_moved || texts(&self.edited.base) == texts(&self.edited.head) || is_a_label && !is_in_function {
            return None;
        }
        let parameters =
            BySide::of(|side| self.edited[side].iter().copied().filter(|token| token.is_parameter).collect::<Vec<_>>());
        let mut hunk = CodeHunk {
            file: self.file,
            name: self.name.to_owned(),
            is_in_function,
            is_signature: texts(&parameters.base) != texts(&parameters.head),
            is_one_sided: !self.name.is_empty() && (whole.base.is_empty() || whole.head.is_empty()),
            edited: BySide::of(|side| lines_of(self.file, &self.edited[side]).iter().map(|line| line.1).collect()),
            context: digest(&(texts(&whole.base), texts(&whole.head)), 8),
            ..CodeHunk::default()
        };
        let mut near = BySide::<Vec<_>>::default();
        for side in BOTH {
            if is_in_function {
                let standing = match () {
                    () if hunk.is_signature => &whole[side],
                    () if self.edited[side].is_empty() => &self.neighbors[side],
                    () => &self.edited[side],
                };
                hunk.lines[side] = lines_of(self.file, standing);
                hunk.near[side] = lines_of(self.file, &whole[side]);
                near[side].clone_from(&whole[side]);
                continue;
            }
            let mut users = BTreeSet::new();
            for (file, token) in self.uses(side) {
                hunk.lines[side].push((file, token.line));
                if users.insert((file, &token.owner.name)) {
                    let user = self.code[file][side].definition(&token.owner.name);
                    hunk.near[side].extend(lines_of(file, &user));
                    near[side].extend(user);
                }
            }
        }
        // Only a file that changed too could use a new name.
        let is_unused = hunk.lines.base.is_empty() && hunk.lines.head.is_empty() && !is_in_function;
        let is_new_name = hunk.is_one_sided && !self.name.contains('.');
        if is_unused && (is_new_name || self.tokens().all(|token| token.owner.is_import)) {
            return None;
        }
        hunk.dictionary = Dictionary::of(&self.edited, &near, &self.code[self.file]);
        Some(hunk)
    }

    fn tokens(&self) -> impl Iterator<Item = &'a Token<'a>> {
        self.edited.base.iter().chain(&self.edited.head).copied()
    }

    /// Where functions of the changed files use an edited constant or import, be it through other constants.
    fn uses(&self, side: Side) -> Vec<(usize, &'a Token<'a>)> {
        let mut words: BTreeSet<_> = self.tokens().map(|token| token.owner.word()).collect();
        let imported = BySide::of(|side| {
            let tokens = self.edited[side].iter().filter(|token| token.owner.is_import && token.literal.is_none());
            tokens.map(|token| token.text).collect::<BTreeSet<_>>()
        });
        let is_a_name = |word: &&&str| word.starts_with(char::is_alphabetic) && !["from", "const", "as"].contains(word);
        words.extend(imported.base.symmetric_difference(&imported.head).filter(is_a_name));

        let code = self.code;
        let all = || code.iter().enumerate().flat_map(|(file, it)| it[side].tokens.iter().map(move |it| (file, it)));
        for _ in 0..MOST_INDIRECTIONS {
            words.remove("");
            let users = all().filter(|(_, token)| !token.is_in_function && words.contains(token.text));
            let more: Vec<_> = users.map(|(_, token)| token.owner.word()).collect();
            words.extend(more);
        }
        words.remove("");
        all().filter(|(_, token)| token.is_in_function && words.contains(token.text)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(path: &str, text: &str, old: &str, new: &str) -> Vec<String> {
        let texts = BySide { base: text.to_owned(), head: text.replace(old, new) };
        let file = SourceFile { paths: BySide::of(|_| Some(path.to_owned())), texts };
        find(&[file]).into_iter().map(|hunk| hunk.name).collect()
    }

    #[test]
    fn only_edits_that_can_change_behavior_count() {
        let cases: [(_, _, _, _, &[&str]); 11] = [
            ("a.js", "function f(n) { return n; }", "n; }", "n\n}", &[]),
            ("a.js", "const f = () => 'a';", "'a'", "\"a\"", &[]),
            ("a.ts", "class A { f(n: number) { return n } }", "number", "1 | 2", &[]),
            ("a.ts", "class A { f(n: number) { return n } }", "return n", "return -n", &["A.f"]),
            ("a.py", "def f(n):\n    g(n)\n", "g(n)", "'Calls.'\n    g (\n        n)  # Calls.", &[]),
            ("a.py", "def f(n):\n    if n:\n        g()\n    h()\n", "    h()", "        h()", &["f"]),
            ("a.py", "def f(n: int):\n    g(n)\n", "int", "float", &[]),
            ("a.py", "def f(n):\n    type(n).count = 1\n", "1", "2", &["f"]),
            ("a.py", "import a\nLIMIT = 1\n", "1", "2", &["LIMIT"]),
            ("a.py", "import a\n__version__ = '1'\n", "1", "2", &[]),
            ("a.rs", "fn f() {}\n#[cfg(test)]\nmod tests { const A: u8 = 1; }", "1", "2", &[]),
        ];
        for (path, text, old, new, expected) in cases {
            assert_eq!(names(path, text, old, new), expected, "{text} with {new}");
        }
    }
}
