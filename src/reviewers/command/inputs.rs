//! Tells a command about the change.

use std::collections::{BTreeMap, HashSet};

use crate::review::change::{ChangedFile, Content};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::reviewers::Task;
use crate::workspace::{CHANGE, Workspace};

/// Writes the files that describe the change, and gives the variables that name them.
pub fn hand_over(task: &Task, workspace: &mut Workspace) -> Result<BTreeMap<String, String>, Cause> {
    let inputs = Inputs {
        head: &task.commits.head,
        paths: regular_files(task).map(|file| file.path.as_str()).collect(),
        diff: &task.patch,
        diff_since: task.patch_since.as_ref().unwrap_or(&task.patch),
        open_findings: &task.open_findings,
    };
    inputs.write(task, workspace)
}

/// As [`hand_over`], for a run on the base: the same files where it has them, and no diff.
pub fn hand_over_at_base(task: &Task, workspace: &mut Workspace) -> Result<BTreeMap<String, String>, Cause> {
    let at_base: HashSet<_> = task.base.iter().flat_map(|base| &base.files).map(|file| file.path.as_str()).collect();
    let origins = regular_files(task).map(|file| file.old_path.as_deref().unwrap_or(&file.path));
    let paths = origins.filter(|path| at_base.contains(path)).collect();
    Inputs { head: &task.commits.merge_base, paths, ..Inputs::default() }.write(task, workspace)
}

fn regular_files(task: &Task) -> impl Iterator<Item = &ChangedFile> {
    let is_file = |file: &&ChangedFile| !matches!(file.content, Content::Deleted | Content::Submodule | Content::Link);
    task.change.files.iter().filter(is_file)
}

#[derive(Default)]
struct Inputs<'a> {
    head: &'a str,
    paths: Vec<&'a str>,
    diff: &'a str,
    diff_since: &'a str,
    open_findings: &'a [Finding],
}

impl Inputs<'_> {
    fn write(&self, task: &Task, workspace: &mut Workspace) -> Result<BTreeMap<String, String>, Cause> {
        let paths: Vec<_> = self.paths.iter().map(|path| seen_from(workspace.dir(), path)).collect();
        let list = |end: char| paths.iter().map(|path| format!("{path}{end}")).collect::<String>();
        let (lines, terminated) = (list('\n'), list('\0'));
        let open = serde_json::json!({ "findings": self.open_findings }).to_string();
        let files = [
            ("REVIEWRUN_DIFF", "diff", self.diff),
            ("REVIEWRUN_DIFF_SINCE", "diff-since", self.diff_since),
            ("REVIEWRUN_FILES", "files", &lines),
            ("REVIEWRUN_FILES0", "files0", &terminated),
            ("REVIEWRUN_OPEN_FINDINGS", "open-findings.json", &open),
        ];
        let mut variables = BTreeMap::from([
            ("REVIEWRUN_BASE".to_owned(), task.commits.merge_base.to_string()),
            ("REVIEWRUN_HEAD".to_owned(), self.head.to_owned()),
        ]);
        for (variable, name, content) in files {
            let path = format!("{}/{CHANGE}/{name}", workspace.root());
            workspace.write(&path, content.as_bytes())?;
            variables.insert(variable.to_owned(), path);
        }
        Ok(variables)
    }
}

/// The way from `dir` to a file, written so that no program takes it for an option or a file of options.
fn seen_from(dir: &str, path: &str) -> String {
    let (mut folders, mut rest) = (dir.split_inclusive('/').peekable(), path);
    while let Some(folder) = folders.next_if(|folder| rest.starts_with(folder)) {
        rest = &rest[folder.len()..];
    }
    let relative = "../".repeat(folders.count()) + rest;
    if relative.starts_with(['-', '@']) { format!("./{relative}") } else { relative }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_from_the_folder_that_the_command_runs_in() {
        let cases = [
            ("", "a/b.js", "a/b.js"),
            ("web/", "web/a.js", "a.js"),
            ("web/", "website/a.js", "../website/a.js"),
            ("apps/web/", "apps/api/a.js", "../api/a.js"),
            ("", "--exit-zero", "./--exit-zero"),
        ];
        for (dir, path, expected) in cases {
            assert_eq!(seen_from(dir, path), expected);
        }
    }
}
