//! Splits the change into parts that fit a model's window, and names what a budget leaves out.

use super::briefing::governed_folder;
use super::roles::{Perspective, Role};
use super::session::AgentSession;
use super::{diff, masked, prompt};
use crate::review::change::Content;
use crate::review::change::diff::FileDiff;
use crate::review::outcome::{Cause, SkippedFile};
use crate::review::reason::Reason;
use crate::review::text::{head, inert_line};

const DEFAULT_MAX_FILES: u32 = 500;
const DEFAULT_MAX_DIFF_LINES: u32 = 20_000;
/// Models miss more in a long prompt, however large their window.
const PART_BYTES: usize = 100_000;

pub struct Part {
    pub paths: Vec<String>,
    /// What every perspective on this part is told: conventions, description and diff.
    pub text: String,
    has_conventions: bool,
}

impl Part {
    pub fn perspectives<'a>(&self, role: &'a Role) -> impl Iterator<Item = &'a Perspective> {
        role.perspectives.iter().filter(|one| self.has_conventions || !one.needs_conventions())
    }
}

pub fn split(session: &AgentSession) -> Vec<Part> {
    // A byte for each token is a third of the window. The rest is for instructions, tools and the reply.
    let limit = (session.config.model.smallest_window() as usize).min(PART_BYTES);
    let mut bins: Vec<(Vec<String>, String)> = Vec::new();
    let diffs = within_budget(session);
    masked::leave_out_hidden_code(session, &diffs);
    for (path, diff) in diffs {
        for piece in pieces(path, &session.task.masker.mask_hunks(diff), limit) {
            match bins.last_mut().filter(|(_, text)| text.len() + piece.len() <= limit) {
                Some((paths, text)) => {
                    paths.push(path.to_owned());
                    text.push_str(&piece);
                }
                None => bins.push((vec![path.to_owned()], piece)),
            }
        }
    }
    bins.into_iter().map(|(paths, diff)| part(session, paths, &diff, limit)).collect()
}

fn within_budget<'a>(session: &'a AgentSession) -> Vec<(&'a str, &'a FileDiff)> {
    let max_files = session.config.max_files.unwrap_or(DEFAULT_MAX_FILES) as usize;
    let max_lines = session.config.max_diff_lines.unwrap_or(DEFAULT_MAX_DIFF_LINES) as usize;
    let (mut taken, mut lines, mut too_many, mut too_long) = (Vec::new(), 0, Vec::new(), Vec::new());
    for (&path, diff) in &session.diffs {
        let listed = |reason: &str| {
            session.outcome().skipped.push(SkippedFile { file: path.to_owned(), reason: reason.to_owned() })
        };
        let own_lines = diff.hunks().count() + diff.lines().count();
        match session.task.change.file(path).map(|file| &file.content) {
            Some(Content::Unread(why)) => session.leave_out(&[path.to_owned()], &Cause::new(Reason::FilesUnread, why)),
            Some(Content::Binary) => listed("binary"),
            Some(Content::LfsPointer) => listed("LFS pointer"),
            _ if taken.len() == max_files => too_many.push(path.to_owned()),
            _ if lines + own_lines > max_lines => too_long.push(path.to_owned()),
            _ => {
                lines += own_lines;
                taken.push((path, diff.as_ref()));
            }
        }
    }
    for (paths, field, limit) in [(too_many, "maxFiles", max_files), (too_long, "maxDiffLines", max_lines)] {
        if !paths.is_empty() {
            let message = format!("the change is past `{field}` ({limit}); raise it, or split the change");
            session.leave_out(&paths, &Cause::new(Reason::BudgetExhausted, message));
        }
    }
    taken
}

fn part(session: &AgentSession, mut paths: Vec<String>, diff: &str, limit: usize) -> Part {
    paths.dedup();
    let briefing = session.briefing;
    let mask = |text| session.task.masker.mask(text);
    let holds_a_path = |folder: &str| paths.iter().any(|path| path.starts_with(folder));
    let applicable = briefing.base_files.iter().filter(|(name, _)| governed_folder(name).is_some_and(holds_a_path));
    let conventions: String = applicable.map(|(name, text)| format!("## {name}\n{}\n", mask(text))).collect();
    let mut text = String::new();
    if !conventions.is_empty() {
        let cut = if conventions.len() > limit / 3 { "\n(Cut short. Read the rest with your tools.)" } else { "" };
        text +=
            &format!("# The project's conventions, from the base branch\n{}{cut}\n\n", head(&conventions, limit / 3));
    }
    let others = session.task.change.files.iter().filter(|file| !paths.contains(&file.path));
    let others: String = others.map(|file| format!("{}\n", inert_line(&file.path))).collect();
    let description = head(&mask(&briefing.description), limit / 6);
    text += &prompt::data("What the author says of the change", &description);
    text += &prompt::data("Other changed files, which are reviewed apart", &head(&others, limit / 16));
    text += &prompt::data("The diff to review, with the head's line numbers", diff);
    Part { paths, text, has_conventions: !conventions.is_empty() }
}

/// One file's masked diff, numbered, in pieces of at most `limit` bytes. No byte of it is left out.
fn pieces(path: &str, diff: &FileDiff, limit: usize) -> Vec<String> {
    let heading = format!("=== {}\n", inert_line(path));
    let room = limit.saturating_sub(heading.len()).max(256);
    let mut pieces = vec![String::new()];
    for row in diff::in_order(diff) {
        let row = format!("{row}\n");
        let mut rest = row.as_str();
        while !rest.is_empty() {
            let (start, end) = rest.split_at(rest.floor_char_boundary(room));
            match pieces.last_mut().filter(|piece| piece.len() + start.len() <= room) {
                Some(piece) => piece.push_str(start),
                None => pieces.push(start.to_owned()),
            }
            rest = end;
        }
    }
    pieces.into_iter().map(|piece| format!("{heading}{piece}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::mask::Masker;
    use crate::review::mask::tests::private_key;

    #[test]
    fn lines_have_their_numbers_at_the_head() {
        let mut diff = FileDiff::of_rows(9, " keep\r\n--- old\n+++ new\n");
        diff.sections[0].header = "diff --git a/a b/a\n--- a/a\n+++ b/a\n".to_owned();
        assert_eq!(pieces("a", &diff, 4096), ["=== a\n...\n9  keep\n--- old\n10 +++ new\n"]);
        assert_eq!(diff.sections[0].hunks[0].new_span(), (9, 10));
    }

    #[test]
    fn a_masked_key_does_not_shift_the_numbers_after_it() {
        let diff = FileDiff::of_rows(1, &format!("+{}\n+last();\n", private_key("\n+")));
        let diff = Masker::default().mask_hunks(&diff);
        assert!(pieces("a", &diff, 4096)[0].ends_with("\n6 +last();\n"));
    }

    #[test]
    fn a_line_longer_than_a_part_is_split_and_kept_whole() {
        let pieces = pieces("a", &FileDiff::of_rows(1, &format!("+{}", "画 ".repeat(3000))), 1000);
        assert!(pieces.iter().all(|piece| piece.len() <= 1000));
        assert_eq!(pieces.concat().matches('画').count(), 3000);
    }
}
