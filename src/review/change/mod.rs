//! A change: the difference between the merge base's tree and the head's.

pub mod base;
pub mod diff;
pub mod kind;
pub mod outline;
pub mod scope;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::digest::line_digest;
use crate::review::ids::{CommitId, Digest};

/// Whose code: the change's, or its merge base's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    #[default]
    Head,
    Base,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Head => Self::Base,
            Self::Base => Self::Head,
        }
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Head => "head",
            Self::Base => "base",
        })
    }
}

/// The commits that a round compares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Commits {
    /// The tip of the base branch, where the policy is read.
    pub base: CommitId,
    /// The common ancestor that the head is compared with.
    pub merge_base: CommitId,
    /// The commit under review.
    pub head: CommitId,
}

/// Which files changed, without their content. Enough to plan and conclude a round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// Empty strings where there is no git.
    pub commits: Commits,
    /// Names all that a command could read: equal for two rounds only if both trees are.
    pub trees: Digest,
    /// Names the head for approvals and excuses: its commit, plus a digest of any uncommitted edits.
    pub head: String,
    /// The head is already in the base and nothing is edited, so there is nothing to review.
    pub already_merged: bool,
    /// Sorted by path.
    pub files: Vec<ChangedPath>,
    /// Where the lines of earlier findings now stand: see [`Change::locate`].
    pub located: BTreeMap<Digest, String>,
    /// Absent unless it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
}

/// How large a change is, over its text files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    /// The lines that it adds.
    pub added: u32,
    /// The lines that it removes.
    pub removed: u32,
}

impl Size {
    pub fn lines(self) -> u32 {
        self.added.saturating_add(self.removed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedPath {
    /// From the repository's root, with forward slashes. For a deleted file, its last name.
    pub path: String,
    /// The name at the merge base, if the file was renamed.
    pub old_path: Option<String>,
    /// Names the mode and content at the merge base. `None` for a new file.
    pub before: Option<String>,
    /// Names the mode and content at the head. `None` for a deleted file.
    pub after: Option<String>,
}

impl ChangedPath {
    /// The file's name at the merge base, which a rename does not change.
    pub fn origin(&self) -> &str {
        self.old_path.as_deref().unwrap_or(&self.path)
    }

    pub fn is_deleted(&self) -> bool {
        self.after.is_none()
    }
}

/// Changed files with their content, as a reviewer gets them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Sorted by path.
    pub files: Vec<ChangedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Text(Text),
    Deleted,
    Binary,
    Link,
    Submodule,
    LfsPointer,
    /// Text that should have been reviewed and could not be, with the reason. It makes an outcome partial.
    Unread(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    /// The decoded file at the head. Only LF ends a line. From a patch, the lines it lacks are empty.
    pub text: String,
    /// First and last number of each stretch of added lines, counted from 1, in order.
    pub added: Vec<(u32, u32)>,
    /// Each stretch of removed lines, in order: the number of the line that it stood before, and its lines with LFs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<(u32, String)>,
}

impl Text {
    /// A file all of whose lines are new.
    pub fn all_added(text: impl Into<String>) -> Self {
        let text = text.into();
        let lines = u32::try_from(text.lines().count()).unwrap_or(u32::MAX);
        let added = if lines == 0 { vec![] } else { vec![(1, lines)] };
        Self { text, added, removed: Vec::new() }
    }

    /// Whether any line from `first` to `last` is added.
    pub fn adds(&self, first: u32, last: u32) -> bool {
        let stretch = self.added.partition_point(|&(_, end)| end < first);
        self.added.get(stretch).is_some_and(|&(start, _)| start <= last)
    }

    pub fn is_edited(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }

    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines()).filter(|&(number, _)| self.adds(number, number))
    }
}

impl Change {
    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path));
        index.ok().map(|index| &self.files[index])
    }

    /// For each wanted [`line_digest`], a file to which the change adds such a line.
    ///
    /// This follows a finding into a renamed file with no need of the history, which a force-push erases.
    pub fn locate(&self, wanted: &BTreeSet<Digest>) -> BTreeMap<Digest, String> {
        let mut located = BTreeMap::new();
        for file in &self.files {
            let Content::Text(text) = &file.content else { continue };
            for digest in text.added_lines().map(|(_, line)| line_digest(line)) {
                if wanted.contains(&digest) {
                    located.entry(digest).or_insert_with(|| file.path.clone());
                }
            }
        }
        located
    }
}
