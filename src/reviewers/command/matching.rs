//! Matches the head's findings with the base's: by rule, file and text, and by number.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::placement::{PlacedFinding, in_repository, line_in_file};
use super::report::ReportEntry;
use crate::review::change::Content;
use crate::review::digest::digest;
use crate::review::ids::Digest;
use crate::review::text::decode;
use crate::reviewers::Task;
use crate::workspace::Workspace;

/// What is compared of a finding.
#[derive(Default, Serialize, Deserialize)]
pub struct FindingKey {
    /// A digest of its rule and its message.
    says: Digest,
    /// By its name at the base.
    pub file: Option<String>,
    line: Option<u32>,
}

impl FindingKey {
    pub fn of(ReportEntry { finding, place, .. }: &ReportEntry, workspace: &Workspace) -> Self {
        // Numbers in a message are often lines, which move.
        let message = workspace.portable(&finding.message).replace(|digit: char| digit.is_ascii_digit(), "");
        let file = place.as_ref().map(|place| {
            let path = &place.paths[0];
            in_repository(path, workspace).unwrap_or_else(|| workspace.portable(path))
        });
        let line = place.as_ref().and_then(line_in_file).map(|(first, _)| first);
        Self { says: digest(&(&finding.rule, message), 16), file, line }
    }

    fn kind(&self) -> (&str, Option<&str>) {
        (&self.says, self.file.as_deref())
    }
}

/// Each finding of the base accounts for one with its rule, file and text. One on the same code is taken first.
pub fn lacking_in(base: &[FindingKey], findings: Vec<PlacedFinding>, task: &Task) -> Vec<PlacedFinding> {
    let edits = EditedFiles::of(task);
    let mut on_its_code = HashMap::<_, usize>::new();
    let mut anywhere = HashMap::<_, usize>::new();
    for mark in base.iter().filter(|mark| !edits.removes_the_line_of(mark)) {
        *on_its_code.entry((mark.kind(), edits.code_at_base(mark))).or_default() += 1;
        *anywhere.entry(mark.kind()).or_default() += 1;
    }
    let mut is_old = vec![false; findings.len()];
    for (placed, is_old) in findings.iter().zip(&mut is_old) {
        let kind = placed.mark.kind();
        *is_old = take_one(on_its_code.get_mut(&(kind, edits.code_at_head(&placed.mark))))
            && take_one(anywhere.get_mut(&kind));
    }
    for (placed, is_old) in findings.iter().zip(&mut is_old) {
        *is_old = *is_old || take_one(anywhere.get_mut(&placed.mark.kind()));
    }
    findings.into_iter().zip(is_old).filter(|(_, is_old)| !is_old).map(|(placed, _)| placed).collect()
}

pub fn take_one(left: Option<&mut usize>) -> bool {
    left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
}

/// Both sides' lines of each edited file, by its name at the base.
struct EditedFiles<'a>(HashMap<&'a str, EditedFile<'a>>);

struct EditedFile<'a> {
    base: Vec<String>,
    head: Vec<&'a str>,
    /// The head's lines that the change does not add.
    kept: HashSet<&'a str>,
}

/// What a finding is on: the text of a line in an edited file, or else the line's number.
#[derive(PartialEq, Eq, Hash)]
enum Anchor<'a> {
    Text(&'a str),
    Line(Option<u32>),
}

impl<'a> EditedFiles<'a> {
    fn of(task: &'a Task) -> Self {
        let mut edits = HashMap::new();
        for file in task.base.iter().flat_map(|base| &base.files) {
            let base = decode(&file.bytes).lines().map(|line| line.trim().to_owned()).collect();
            edits.insert(file.path.as_str(), EditedFile { base, head: vec![], kept: HashSet::new() });
        }
        let mut in_scope = HashMap::new();
        for file in &task.change.files {
            let origin = file.old_path.as_deref().unwrap_or(&file.path);
            let (Content::Text(text), Some(mut edit)) = (&file.content, edits.remove(origin)) else { continue };
            edit.head = text.text.lines().map(str::trim).collect();
            let numbered = (1..).zip(edit.head.iter().copied());
            edit.kept = numbered.filter(|&(number, _)| !text.adds(number, number)).map(|(_, line)| line).collect();
            in_scope.insert(origin, edit);
        }
        Self(in_scope)
    }

    fn at(&self, mark: &FindingKey) -> Option<(&EditedFile<'a>, usize)> {
        Some((self.0.get(mark.file.as_deref()?)?, mark.line? as usize - 1))
    }

    fn code_at_base(&self, mark: &FindingKey) -> Anchor<'_> {
        let text = self.at(mark).and_then(|(edit, index)| edit.base.get(index));
        text.map_or(Anchor::Line(mark.line), |text| Anchor::Text(text))
    }

    fn code_at_head(&self, mark: &FindingKey) -> Anchor<'_> {
        let text = self.at(mark).and_then(|(edit, index)| edit.head.get(index));
        text.map_or(Anchor::Line(mark.line), |text| Anchor::Text(text))
    }

    /// Such a finding went with its line, and must not account for a new one elsewhere in the file.
    fn removes_the_line_of(&self, mark: &FindingKey) -> bool {
        let is_gone = |(edit, index): (&EditedFile, usize)| Some(!edit.kept.contains(edit.base.get(index)?.as_str()));
        self.at(mark).and_then(is_gone).unwrap_or(false)
    }
}
