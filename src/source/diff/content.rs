//! Loads both sides of a changed file, and finds the lines that it adds and removes.

use std::collections::HashSet;

use imara_diff::{Algorithm, Diff, IndentHeuristic, IndentLevel, InternedInput};

use crate::review::change::{ChangedPath, Content, Size, Text, kind};
use crate::review::text::decode;
use crate::source::Result;
use crate::source::git::objects::{ContentStore, ObjectReader, read_up_to};
use crate::source::git::tree::{FileMode, TreeEntry};
use crate::source::limits::{self, FILE_BYTES, Limit};

/// How much of any file is read. Leaving a smaller one half read would cost more, as git must then be restarted.
const SKIM: u64 = 256 * 1024;
/// A file is rewritten when more than this many of its blocks of lines stand nowhere in its old version.
const NEW_BLOCKS: usize = 4000;
const BLOCK_LINES: usize = 32;

/// A file before or after the change.
pub struct FileVersion {
    pub entry: TreeEntry,
    pub body: FileBody,
}

pub enum FileBody {
    /// For a link its target, and for a submodule the line that git shows.
    Text(Vec<u8>),
    Binary,
    Oversize,
}

impl FileVersion {
    /// The bytes, if this is a plain file that was open to review.
    fn reviewable(&self) -> Option<&[u8]> {
        let FileBody::Text(bytes) = &self.body else { return None };
        (self.entry.mode.is_file() && !kind::is_lfs_pointer(bytes)).then_some(bytes)
    }
}

/// Loads files until their text together passes the limit.
pub struct Loader<'a> {
    objects: ObjectReader<'a>,
    text: Limit,
    skimmed: Limit,
}

impl<'a> Loader<'a> {
    pub fn new(store: &'a ContentStore) -> Self {
        Self { objects: store.objects(), text: limits::TEXT_BYTES, skimmed: limits::SKIMMED_BYTES }
    }

    pub fn sides(&mut self, file: &ChangedPath) -> Result<[Option<FileVersion>; 2]> {
        let before = file.before.as_ref().map(|entry| self.side(file.origin(), entry)).transpose()?;
        Ok([before, file.after.as_ref().map(|entry| self.side(&file.path, entry)).transpose()?])
    }

    fn side(&mut self, path: &str, entry: &str) -> Result<FileVersion> {
        let entry = TreeEntry::parse(entry)?;
        if entry.mode == FileMode::Submodule {
            return Ok(FileVersion {
                body: FileBody::Text(format!("Subproject commit {}\n", entry.id).into_bytes()),
                entry,
            });
        }
        let body = self.objects.stream(&entry.id, |size, content| {
            let mut bytes = read_up_to(size.min(SKIM), content)?;
            self.skimmed.spend(bytes.len())?;
            if !kind::is_text(path, &bytes) {
                return Ok(FileBody::Binary);
            }
            if size > FILE_BYTES {
                return Ok(FileBody::Oversize);
            }
            self.text.spend(size)?;
            bytes.extend(read_up_to(size - bytes.len() as u64, content)?);
            Ok(FileBody::Text(bytes))
        })?;
        Ok(FileVersion { entry, body })
    }
}

pub fn content(file: &ChangedPath, [before, after]: [Option<FileVersion>; 2]) -> Content {
    let Some(after) = after else { return Content::Deleted };
    let before = before.filter(|before| before.entry.mode.is_file() && !kind::becomes_code(file.origin(), &file.path));
    match (after.entry.mode, &after.body, after.reviewable()) {
        (FileMode::Link, ..) => Content::Link,
        (FileMode::Submodule, ..) => Content::Submodule,
        (_, FileBody::Binary, _) => Content::Binary,
        (_, FileBody::Oversize, _) => match before {
            // Only its name or mode changed, so there is no line to review.
            Some(FileVersion { entry, body: FileBody::Oversize }) if entry.id == after.entry.id => {
                Content::Text(Text::default())
            }
            _ => oversize(),
        },
        (_, FileBody::Text(_), None) => Content::LfsPointer,
        (_, FileBody::Text(_), Some(bytes)) => Content::Text(match before.as_ref().and_then(FileVersion::reviewable) {
            Some(old) => compare(&decode(old), decode(bytes).into_owned()),
            None => Text::all_added(decode(bytes)),
        }),
    }
}

pub fn size(sides: &[Option<FileVersion>; 2]) -> Size {
    let [old, new] =
        sides.each_ref().map(|side| decode(side.as_ref().and_then(FileVersion::reviewable).unwrap_or_default()));
    if old.is_empty() || new.is_empty() {
        return Size { added: new.lines().count() as u32, removed: old.lines().count() as u32 };
    }
    let diff = diff_lines(old.lines(), new.lines());
    Size { added: diff.count_additions(), removed: diff.count_removals() }
}

pub fn oversize() -> Content {
    Content::Unread("it is text of more than 16 MiB; if it is generated, list it in gate.ignorePaths".to_owned())
}

/// Lines are compared without their endings, so a change of those alone adds none.
fn compare(old: &str, text: String) -> Text {
    let diff = diff_lines(old.lines(), text.lines());
    let added = diff.hunks().filter(|hunk| !hunk.after.is_empty()).map(|hunk| (hunk.after.start + 1, hunk.after.end));
    let old: Vec<_> = old.lines().collect();
    let removed = diff.hunks().filter(|hunk| !hunk.before.is_empty()).map(|hunk| {
        let lines = &old[hunk.before.start as usize..hunk.before.end as usize];
        (hunk.after.start + 1, lines.join("\n") + "\n")
    });
    Text { added: added.collect(), removed: removed.collect(), text }
}

/// Git's default algorithm, so that our lines are those that a forge shows.
pub fn diff_lines<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Diff {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    give_up_on_a_rewrite(&mut input);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    let indent = |token| IndentLevel::for_ascii_line(input.interner[token].bytes(), 8);
    diff.postprocess_with_heuristic(&input, IndentHeuristic::new(indent));
    diff
}

/// Lining up a huge file that was sorted or generated anew takes minutes. All between its first and its last edit then
/// counts as replaced, so more is reviewed.
fn give_up_on_a_rewrite(input: &mut InternedInput<&str>) {
    let start = input.before.iter().zip(&input.after).take_while(|(old, new)| old == new).count();
    let (before, after) = (&input.before[start..], &input.after[start..]);
    let shared_end = before.iter().rev().zip(after.iter().rev()).take_while(|(old, new)| old == new).count();
    let (before, after) = (&before[..before.len() - shared_end], &after[..after.len() - shared_end]);
    if before.len().min(after.len()) <= NEW_BLOCKS * BLOCK_LINES {
        return;
    }
    let mut new_blocks: HashSet<_> = after.chunks(BLOCK_LINES).collect();
    for block in before.windows(BLOCK_LINES) {
        new_blocks.remove(block);
    }
    if new_blocks.len() > NEW_BLOCKS {
        let edited = start..start + after.len();
        let like_no_line = input.interner.intern("\n\n");
        input.after[edited].fill(like_no_line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_file_is_compared_line_by_line_unless_it_is_rewritten() {
        let text = |line: fn(u32) -> u32| (0..130_000).map(|number| format!("{}\n", line(number))).collect::<String>();
        let old = text(|number| number);
        let two_edits = text(|number| if matches!(number, 2 | 129_997) { number + 500_000 } else { number });
        assert_eq!(compare(&old, two_edits).added, [(3, 3), (129_998, 129_998)]);
        let pairs_swapped = text(|number| if (2..129_998).contains(&number) { number ^ 1 } else { number });
        assert_eq!(compare(&old, pairs_swapped).added, [(3, 129_998)]);
    }
}
