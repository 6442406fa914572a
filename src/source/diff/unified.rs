//! Diffs changed files as git would.

use std::borrow::Cow;
use std::ops::Range;

use imara_diff::Hunk;

use super::content::{FileBody, FileVersion, Loader, diff_lines};
use crate::review::change::ChangedPath;
use crate::review::change::diff::{DiffHunk, DiffLine, DiffSection, FileDiff, Sign};
use crate::review::text::decode;
use crate::source::git::tree::{self, FileMode};
use crate::source::{Error, Origin, Result, Source, names};

const CONTEXT: u32 = 3;

impl Source {
    /// A unified diff of some of the manifest's files. `git apply` takes it, if their text is UTF-8.
    pub fn diff(&self, files: &[ChangedPath]) -> Result<String> {
        match &self.origin {
            Origin::Patch(patch) => Ok(files.iter().map(|file| patch.text(file)).collect()),
            Origin::Git { .. } | Origin::Folder => self.each_diff(files).map(|diff| Ok(diff?.to_string())).collect(),
        }
    }

    /// As [`Self::diff`], as data and for each file apart.
    pub fn diffs(&self, files: &[ChangedPath]) -> Result<Vec<FileDiff>> {
        self.each_diff(files).collect()
    }

    /// How these files changed since an earlier head. `None` if that commit is gone, or was never one.
    pub fn diff_since(&self, old_head: &str, files: &[ChangedPath]) -> Result<Option<Vec<FileDiff>>> {
        let mut objects = self.store.objects();
        let old_tree = match tree::of_commit(&mut objects, old_head) {
            Err(Error::MissingObject(_) | Error::UnknownRef(_)) => return Ok(None),
            found => found?,
        };
        let then = tree::find(&mut objects, &old_tree, files.iter().flat_map(|file| [&file.path, file.origin()]))?;
        let entry = |path: &str| then.get(&names::to_bytes(path)).map(ToString::to_string);
        let since = |file: &ChangedPath| match entry(&file.path) {
            None => ChangedPath { before: entry(file.origin()), ..file.clone() },
            before => ChangedPath { before, old_path: None, ..file.clone() },
        };
        let differs = |file: &ChangedPath| file.before != file.after || file.old_path.is_some();
        self.diffs(&files.iter().map(since).filter(differs).collect::<Vec<_>>()).map(Some)
    }

    fn each_diff(&self, files: &[ChangedPath]) -> impl Iterator<Item = Result<FileDiff>> {
        let mut loader = Loader::new(&self.store);
        files.iter().map(move |file| match &self.origin {
            Origin::Patch(patch) => patch.hunks(file),
            Origin::Git { .. } | Origin::Folder => Ok(of_file(file, &loader.sides(file)?)),
        })
    }
}

fn of_file(file: &ChangedPath, [before, after]: &[Option<FileVersion>; 2]) -> FileDiff {
    let (old, new) = (file.origin(), file.path.as_str());
    let kind = |side: &FileVersion| if side.entry.mode.is_file() { FileMode::File } else { side.entry.mode };
    let sections = match (before, after) {
        (None, None) => vec![],
        // Git applies a change of type only as a removal and an addition.
        (Some(before), Some(after)) if kind(before) != kind(after) => {
            vec![section([old, old], [Some(before), None]), section([new, new], [None, Some(after)])]
        }
        (Some(_), Some(_)) => vec![section([old, new], [before.as_ref(), after.as_ref()])],
        _ => vec![section([new, new], [before.as_ref(), after.as_ref()])],
    };
    FileDiff { sections }
}

fn section([old, new]: [&str; 2], sides: [Option<&FileVersion>; 2]) -> DiffSection {
    let mut section = DiffSection::default();
    let out = &mut section.header;
    let quoted = |prefix: &str, path: &str| names::quote(&names::to_bytes(&format!("{prefix}{path}")));
    let (old_name, new_name) = (quoted("a/", old), quoted("b/", new));
    out.push_str(&format!("diff --git {old_name} {new_name}\n"));
    match sides.map(|side| side.map(|side| side.entry.mode)) {
        [None, Some(mode)] => out.push_str(&format!("new file mode {mode}\n")),
        [Some(mode), None] => out.push_str(&format!("deleted file mode {mode}\n")),
        [Some(old), Some(new)] if old != new => out.push_str(&format!("old mode {old}\nnew mode {new}\n")),
        _ => {}
    }
    if old != new {
        out.push_str(&format!("rename from {}\nrename to {}\n", quoted("", old), quoted("", new)));
    }
    let ids = sides.map(|side| side.map(|side| side.entry.id.as_str()));
    if ids[0] == ids[1] {
        return section;
    }
    let zeros = "0".repeat(ids[0].or(ids[1]).map_or(0, str::len));
    out.push_str(&format!("index {}..{}", ids[0].unwrap_or(&zeros), ids[1].unwrap_or(&zeros)));
    match sides {
        [Some(old), Some(new)] if old.entry.mode == new.entry.mode => out.push_str(&format!(" {}\n", new.entry.mode)),
        _ => out.push('\n'),
    }
    let old_name = if sides[0].is_some() { &old_name } else { "/dev/null" };
    let new_name = if sides[1].is_some() { &new_name } else { "/dev/null" };
    match sides.map(text) {
        [Some(old), Some(new)] if old != new => {
            // The tab tells where a name with spaces ends.
            let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
            out.push_str(&format!("--- {old_name}{}\n+++ {new_name}{}\n", end(old_name), end(new_name)));
            section.hunks = hunks(&old, &new);
        }
        [Some(old), Some(_)] if old.is_empty() => {}
        _ => {
            out.push_str(&format!("Binary files {old_name} and {new_name} differ\n"));
            section.is_binary = true;
        }
    }
    section
}

/// UTF-8 stays as it is, byte-order mark and all, so that the diff applies.
fn text(side: Option<&FileVersion>) -> Option<Cow<'_, str>> {
    match side.map(|side| &side.body) {
        None => Some(Cow::Borrowed("")),
        Some(FileBody::Text(bytes)) => Some(str::from_utf8(bytes).map_or_else(|_| decode(bytes), Cow::Borrowed)),
        Some(FileBody::Binary | FileBody::Oversize) => None,
    }
}

fn hunks(old: &str, new: &str) -> Vec<DiffHunk> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let edits: Vec<Hunk> = diff_lines(old.iter().copied(), new.iter().copied()).hunks().collect();
    let groups = edits.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT);
    groups.map(|group| hunk(group, &old, &new)).collect()
}

/// Edits that lie close together, with the lines around them.
fn hunk(edits: &[Hunk], old: &[&str], new: &[&str]) -> DiffHunk {
    let lead = edits[0].before.start.min(CONTEXT);
    let old_skipped = edits[0].before.start - lead;
    let mut hunk = DiffHunk { old_skipped, new_skipped: edits[0].after.start - lead, lines: Vec::new() };
    let mut next = old_skipped;
    for edit in edits {
        hunk.lines.extend(lines(Sign::Context, old, next..edit.before.start));
        hunk.lines.extend(lines(Sign::Removed, old, edit.before.clone()));
        hunk.lines.extend(lines(Sign::Added, new, edit.after.clone()));
        next = edit.before.end;
    }
    let end = (next + CONTEXT).min(old.len() as u32);
    hunk.lines.extend(lines(Sign::Context, old, next..end));
    hunk
}

fn lines(sign: Sign, file: &[&str], range: Range<u32>) -> impl Iterator<Item = DiffLine> {
    file[range.start as usize..range.end as usize].iter().map(move |line| match line.strip_suffix('\n') {
        Some(text) => DiffLine::new(sign, text),
        None => DiffLine { is_unended: true, ..DiffLine::new(sign, line) },
    })
}
