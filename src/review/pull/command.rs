//! `/reviewrun` commands in a pull request's conversation.

use crate::review::text;

pub const USAGE: &str = "The commands are `/reviewrun retry`, `/reviewrun waive ID REASON`, `/reviewrun defer ID`, \
                         `/reviewrun dispute ID EVIDENCE`, `/reviewrun approve` and `/reviewrun explain`.";

#[derive(Debug, PartialEq)]
pub enum Command {
    Retry { commit: Option<String> },
    Waive { id: String, reason: String },
    Defer { id: String, reason: Option<String> },
    Dispute { id: String, evidence: String },
    Approve { commit: Option<String> },
    Explain { id: Option<String> },
    Unknown,
}

impl Command {
    /// Only a comment's first line counts, so that quoting a command does not give it.
    pub fn parse(comment: &str) -> Option<Self> {
        let mut words = comment.trim_start().lines().next()?.split_whitespace();
        words.next().filter(|word| word.eq_ignore_ascii_case("/reviewrun"))?;
        let verb = words.next().unwrap_or_default().to_lowercase();
        let id = words.next().map(|id| id.trim_matches(['`', ':', ',']).to_lowercase());
        // Evidence runs on past the first line.
        let more = comment.trim_start().split_once('\n').map_or("", |(_, more)| more);
        let evidence = format!("{}\n{more}", words.clone().collect::<Vec<_>>().join(" ")).trim().to_owned();
        let reason = Some(text::head(&words.collect::<Vec<_>>().join(" "), 1000)).filter(|reason| !reason.is_empty());
        Some(match (verb.as_str(), id, reason) {
            ("retry", word, _) => Self::Retry { commit: word.filter(|word| is_commit(word)) },
            ("waive", Some(id), Some(reason)) => Self::Waive { id, reason },
            ("defer", Some(id), reason) => Self::Defer { id, reason },
            ("dispute", Some(id), _) if !evidence.is_empty() => Self::Dispute { id, evidence },
            ("approve", word, _) => Self::Approve { commit: word.filter(|word| is_commit(word)) },
            ("explain", id, _) => Self::Explain { id },
            _ => Self::Unknown,
        })
    }

    /// Whether it is a decision on the change, which its author may not make.
    pub fn decides(&self) -> bool {
        matches!(self, Self::Waive { .. } | Self::Defer { .. } | Self::Approve { .. })
    }
}

fn is_commit(word: &str) -> bool {
    word.len() >= 7 && word.chars().all(|digit| digit.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_the_first_line_however_it_ends() {
        let waive = || Some(Command::Waive { id: "0a1b".into(), reason: "a test key".into() });
        let cases = [
            ("/reviewrun waive 0a1b a test key\nMore.", waive()),
            ("/reviewrun waive 0a1b a test key\r\nMore.", waive()),
            ("\r\n /ReviewRun  Waive `0A1B` a test key ", waive()),
            ("/reviewrun retry\r\nIt is flaky.", Some(Command::Retry { commit: None })),
            ("/reviewrun retry please", Some(Command::Retry { commit: None })),
            ("/reviewrun retry `0A1B2C3`", Some(Command::Retry { commit: Some("0a1b2c3".into()) })),
            ("/reviewrun waive 0a1b\r\nNo reason on its line.", Some(Command::Unknown)),
            (
                "/reviewrun dispute 0a1b No.\r\nSee a.js.",
                Some(Command::Dispute { id: "0a1b".into(), evidence: "No.\nSee a.js.".into() }),
            ),
            ("/reviewrun dispute 0a1b", Some(Command::Unknown)),
            ("/reviewrun", Some(Command::Unknown)),
            ("> /reviewrun approve", None),
            ("Should I type\n/reviewrun approve", None),
            ("/reviewrunner approve", None),
        ];
        for (comment, expected) in cases {
            assert_eq!(Command::parse(comment), expected, "{comment:?}");
        }
    }
}
