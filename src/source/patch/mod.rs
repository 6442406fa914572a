//! A diff, or a series of them, read as a change.

mod header;
mod lines;
mod parse;

use std::collections::BTreeMap;
use std::path::Path;

use self::lines::KnownLines;
use self::parse::PatchSection;
use super::diff::content;
use super::error::Doing;
use super::git::tree::FileMode;
use super::limits::{self, FILE_BYTES, Limit};
use super::{Error, Origin, Result, Source, disk, names};
use crate::review::change::diff::FileDiff;
use crate::review::change::{ChangedPath, Content, Text, kind};
use crate::review::digest::digest;
use crate::review::text::decode;

pub struct Patch {
    files: BTreeMap<String, PatchedFile>,
}

struct PatchedFile {
    content: Content,
    /// Whether `content` holds every line, not only those that the diff shows.
    is_whole: bool,
    /// Whether the file on disk is as the diff leaves it.
    is_applied: bool,
    /// Its sections, as they were written.
    diff: String,
}

/// The sections that lead to one file, in order.
type PatchSteps<'a> = Vec<PatchSection<'a>>;

impl Source {
    /// A unified diff. Files under `root` supply the lines around its hunks, where they agree with it.
    pub fn patch(bytes: &[u8], root: &Path) -> Result<Self> {
        limits::TEXT_BYTES.check(bytes.len())?;
        // A line takes some 60 bytes of memory, however short it is.
        limits::DIFF_LINES.check(memchr::memchr_iter(b'\n', bytes).count())?;
        let root = root.canonicalize().reading(root)?;
        let text = decode(bytes);
        let (mut files, mut changed, mut budget) = (BTreeMap::new(), Vec::new(), limits::TEXT_BYTES);
        for (path, steps) in follow(parse::sections(&text)?)? {
            let file = PatchedFile::new(&root, &path, &steps, &mut budget)?;
            let origin = steps[0].names[0].clone().filter(|_| !steps[0].header.is_copy);
            let name = |side: &str| format!("patch:{}", digest(&(side, &file.diff), 40));
            changed.push(ChangedPath {
                before: origin.as_ref().map(|_| name("before")),
                after: (file.content != Content::Deleted).then(|| name("after")),
                old_path: origin.filter(|origin| *origin != path),
                path: path.clone(),
            });
            files.insert(path, file);
        }
        Ok(Self::outside_git(&root, changed, Origin::Patch(Patch { files })))
    }
}

/// Groups a series' sections by the name that their file ends up with.
fn follow(sections: Vec<PatchSection<'_>>) -> Result<BTreeMap<String, PatchSteps<'_>>> {
    let mut files = BTreeMap::<String, PatchSteps>::new();
    for section in sections {
        let [old, new] = &section.names;
        let Some(path) = new.clone().or_else(|| old.clone()) else { continue };
        let earlier = old.as_ref().filter(|_| !section.header.is_copy).unwrap_or(&path);
        let mut steps = files.remove(earlier).unwrap_or_default();
        let overwrites = files.get(&path).is_some_and(|other| other[other.len() - 1].names[1].is_some());
        if overwrites || steps.last().is_some_and(|earlier| !section.follows(earlier)) {
            let problem = format!("the diffs of {path} are not in order, oldest first");
            return Err(Error::InvalidPatch { line: section.line, problem });
        }
        steps.push(section);
        files.insert(path, steps);
    }
    Ok(files)
}

impl Patch {
    pub fn content(&self, changed: &ChangedPath) -> Result<Content> {
        let file = self.files.get(&changed.path).ok_or_else(|| Error::MissingObject(changed.path.clone()))?;
        let all_new = changed.before.is_none() || kind::becomes_code(changed.origin(), &changed.path);
        Ok(match &file.content {
            Content::Text(text) if all_new && file.is_whole => Content::Text(Text::all_added(&text.text)),
            Content::Text(_) if all_new => unread("all of it counts as new, and the diff shows only part"),
            content => content.clone(),
        })
    }

    pub fn text(&self, changed: &ChangedPath) -> &str {
        self.files.get(&changed.path).map_or("", |file| &file.diff)
    }

    /// Made on demand, since most reviewers need none and lines take several times the memory of their text.
    pub fn hunks(&self, changed: &ChangedPath) -> Result<FileDiff> {
        let sections = parse::sections(self.text(changed))?;
        Ok(FileDiff { sections: sections.iter().map(Into::into).collect() })
    }

    pub fn require_applied(&self) -> Result<()> {
        let stale = self.files.iter().find(|(_, file)| !file.is_applied);
        stale.map_or(Ok(()), |(path, _)| Err(Error::PatchNotApplied(path.clone())))
    }
}

impl PatchedFile {
    fn new(root: &Path, path: &str, steps: &[PatchSection], budget: &mut Limit) -> Result<Self> {
        let diff =
            steps.iter().flat_map(|step| [step.text, if step.text.ends_with('\n') { "" } else { "\n" }]).collect();
        let exists = disk::look(root, &names::to_bytes(path)).map_or(true, |found| found.is_some());
        let last = &steps[steps.len() - 1];
        let listed = match steps.iter().rev().find_map(|step| step.header.mode) {
            _ if last.names[1].is_none() => Content::Deleted,
            Some(FileMode::Link) => Content::Link,
            Some(FileMode::Submodule) => Content::Submodule,
            _ if !steps.iter().any(|step| step.is_binary) => return Self::text(root, path, steps, diff, budget),
            _ if kind::has_text_name(path) => unread("the diff calls it binary and hides its lines"),
            _ => Content::Binary,
        };
        Ok(Self { is_applied: exists != (listed == Content::Deleted), content: listed, is_whole: true, diff })
    }

    fn text(root: &Path, path: &str, steps: &[PatchSection], diff: String, budget: &mut Limit) -> Result<Self> {
        let mut shown = KnownLines::unknown();
        for step in steps {
            // A line number is a cost too: each line before it becomes an empty one.
            budget.spend(shown.count() + step.hunks.last().map_or(0, |hunk| hunk.skipped))?;
            let problem = "its hunks overlap, or disagree with an earlier diff of the same file".to_owned();
            shown = shown.apply(step).ok_or(Error::InvalidPatch { line: step.line, problem })?;
        }
        let mut on_disk = |path: &str| {
            let name = names::to_bytes(path);
            match disk::look(root, &name) {
                Ok(Some(found)) if found.len() <= FILE_BYTES => disk::read(root, &name, budget),
                _ => Ok(None),
            }
        };
        let current = on_disk(path)?.map(|bytes| decode(&bytes).into_owned());
        let current = current.filter(|current| shown.agree_with(current));
        let is_applied = current.is_some();
        let mut whole = current;
        if let Some(original) = steps[0].names[0].as_deref().filter(|_| !is_applied).map(on_disk).transpose()?.flatten()
        {
            let original = decode(&original);
            let original = KnownLines::of(&original);
            budget.spend(original.count() * (steps.len() - 1))?;
            whole = steps.iter().try_fold(original, KnownLines::apply).map(|patched| patched.text());
        }
        let is_whole = whole.is_some() || shown.are_whole();
        let size = whole.as_ref().map_or_else(|| shown.text_bytes(), String::len);
        let content = match (size as u64 <= FILE_BYTES).then(|| whole.unwrap_or_else(|| shown.text())) {
            None => content::oversize(),
            Some(text) if kind::is_lfs_pointer(text.as_bytes()) => Content::LfsPointer,
            Some(text) => Content::Text(Text { text, added: shown.added(), removed: shown.removed() }),
        };
        Ok(Self { content, is_whole, is_applied, diff })
    }
}

fn unread(reason: &str) -> Content {
    Content::Unread(format!("{reason}; review the commits, or a diff made with --text --no-renames"))
}
