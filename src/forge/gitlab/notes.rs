//! Comments, which GitLab calls notes, and the threads on lines.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::GitLab;
use super::types::{Note, StateEvent};
use crate::forge::{LineComment, Result};
use crate::review::pull::{Comment, Pull};

#[derive(Clone, Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

/// GitLab carries out a line such as `/merge` in our account's name, and some versions do so inside a code block.
/// A space before it keeps it text.
pub fn without_quick_actions(text: &str) -> String {
    static ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^/[A-Za-z_]+(?:[ \t]|$)").expect("the pattern compiles"));
    // It drops these first.
    ACTION.replace_all(&text.replace('\r', ""), " $0").into_owned()
}

impl GitLab {
    async fn notes(&self, number: u32) -> Result<Vec<Note>> {
        self.client.list(&format!("merge_requests/{number}/notes?order_by=created_at&sort=asc")).await
    }

    /// What people wrote, either on lines or in the conversation.
    pub(super) async fn written(&self, number: u32, on_lines: bool) -> Result<Vec<Comment>> {
        let mut notes = self.notes(number).await?;
        notes.retain(|note| !note.system && note.is_on_a_line() == on_lines);
        notes.sort_by_key(|note| note.id);
        Ok(notes.into_iter().map(Into::into).collect())
    }

    /// The two kinds of event are numbered apart, so their time in milliseconds stands for an id.
    pub(super) async fn read_last_restart(&self, number: u32) -> Result<i64> {
        let events: Vec<StateEvent> =
            self.client.list(&format!("merge_requests/{number}/resource_state_events")).await?;
        let reopenings = events.iter().filter(|event| event.state == "reopened").map(|event| event.created_at);
        let mut notes = self.notes(number).await?;
        notes.retain(|note| note.system && note.body.start.contains("changed target branch"));
        let latest = reopenings.chain(notes.iter().map(|note| note.created_at)).max();
        Ok(latest.map_or(0, |at| at.as_millisecond()))
    }

    pub(super) async fn start_threads(&self, pull: &Pull, comments: &[LineComment]) -> Result<()> {
        let refs = self.merge_request(pull.number).await?.diff_refs;
        let Some(refs) = refs.filter(|refs| refs.head_sha.as_ref() == Some(&pull.head.commit)) else { return Ok(()) };
        for comment in comments {
            let mut position = json!(refs);
            position["position_type"] = json!("text");
            position["old_path"] = json!(comment.path);
            position["new_path"] = json!(comment.path);
            position["new_line"] = json!(comment.line);
            let thread = json!({"body": without_quick_actions(&comment.text), "position": position});
            match self.client.post(&format!("merge_requests/{}/discussions", pull.number), &thread).await {
                // Its diff can differ from ours.
                Err(error) if error.has_status(&[400]) => {}
                posted => posted?,
            }
        }
        Ok(())
    }

    pub(super) async fn resolve_thread(&self, number: u32, comment: i64, is_resolved: bool) -> Result<()> {
        let path = format!("merge_requests/{number}/discussions");
        let threads: Vec<Discussion> = self.client.list(&path).await?;
        match threads.iter().find(|thread| thread.notes.first().is_some_and(|first| first.id == comment)) {
            Some(thread) => self.client.put(&format!("{path}/{}", thread.id), &json!({"resolved": is_resolved})).await,
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_gitlab_would_carry_out_stays_text_and_code_stays_as_it_is() {
        let cases = [
            ("```\n/merge\n/Approve\n```", "```\n /merge\n /Approve\n```"),
            ("/target_branch main\r\n\r/clo\rse", " /target_branch main\n /close"),
            (
                "// a comment\n/usr/bin/env\n/^a+$/.test(b)\na /merge",
                "// a comment\n/usr/bin/env\n/^a+$/.test(b)\na /merge",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(without_quick_actions(text), expected);
        }
    }
}
