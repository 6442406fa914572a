//! What we write on a pull request.

use crate::api::BranchStatus;
use crate::render::markdown::inert::{code, fenced, prose};
use crate::render::markdown::{self, COMMENT_BYTES};
use crate::render::{Report, Venue, caption, ending, short_head};
use crate::review::finding::{Finding, State};
use crate::review::pull::meaning::CommandRefusal;
use crate::review::pull::{Body, ForgeKind};
use crate::review::record::PastRound;
use crate::review::text::{count, head, inert};

const LISTED_ROUNDS: usize = 20;

/// What the summary says beside the round's report.
#[derive(Default)]
pub struct Extras<'a> {
    pub rounds: &'a [PastRound],
    pub tier: Option<&'a str>,
    /// Files, each with the reason to read it.
    pub guide: Vec<(String, String)>,
    /// Which commands there are.
    pub usage: &'a str,
}

/// It leaves room for a marker.
pub fn summary(report: &Report, extras: &Extras) -> String {
    let mut foot = String::from("\n");
    foot.extend(extras.tier.map(|tier| format!("Tier: {}\n\n", code(tier))));
    if !extras.guide.is_empty() {
        foot += "### Where to look first\n\n";
        foot.extend(extras.guide.iter().map(|(path, why)| format!("- {}: {why}\n", code(&head(path, 300)))));
        foot += "\n";
    }
    if !extras.rounds.is_empty() {
        foot += &format!("<details><summary>Rounds ({})</summary>\n\n", extras.rounds.last().map_or(0, |r| r.number));
        let listed = &extras.rounds[extras.rounds.len().saturating_sub(LISTED_ROUNDS)..];
        let line =
            |round: &PastRound| format!("- Round {} on {}: {}\n", round.number, short_head(&round.head), round.verdict);
        foot.extend(listed.iter().map(line));
        foot += "\n</details>\n\n";
    }
    foot += &format!("<sub>{}</sub>", extras.usage);
    markdown::render(std::slice::from_ref(report), COMMENT_BYTES - foot.len() - Body::START_BYTES) + &foot
}

/// A comment on the finding's line.
pub fn inline(forge: ForgeKind, finding: &Finding, venue: &Venue) -> String {
    if finding.state != State::Open {
        let text = markdown::finding(finding, venue);
        return format!("**{:?}:** {}\n\n<details>\n\n{text}</details>", finding.state, prose(&ending(finding)));
    }
    // Code that had to be altered to be shown must not be one click from a commit.
    let replacement = finding.replacement.as_ref().filter(|code| inert(code) == **code);
    let suggestion = replacement.map(|code| {
        let code = code.strip_suffix('\n').unwrap_or(code);
        match forge {
            ForgeKind::GitHub | ForgeKind::GitLab => fenced("suggestion", code),
            ForgeKind::Gitea => format!("Replace the line with:\n\n{}", fenced("", code)),
        }
    });
    markdown::finding(finding, venue) + &suggestion.unwrap_or_default()
}

/// Whole blocks, as many as fit.
fn fitted(opening: String, blocks: impl Iterator<Item = String>) -> String {
    let (mut text, mut omitted) = (opening, 0);
    for block in blocks {
        match omitted == 0 && text.len() + block.len() < COMMENT_BYTES - 400 {
            true => text += &block,
            false => omitted += 1,
        }
    }
    if omitted == 0 { text } else { format!("{text}\n_Omitted for lack of room: {}._", count(omitted, "item")) }
}

/// `mention` links to the pull request.
pub fn follow_up(mention: &str, findings: &[&Finding]) -> String {
    let block = |finding: &&Finding| {
        format!("---\n\nThis is {}\n\n{}", prose(&ending(finding)), markdown::finding(finding, &Venue::default()))
    };
    fitted(format!("These findings were left when {mention} was merged.\n\n"), findings.iter().map(block))
}

pub fn refusal(refusal: &CommandRefusal) -> String {
    match refusal {
        // Its words were written for the command line.
        CommandRefusal::Finding(problem) => {
            format!("Nothing was done: {}", prose(&problem.replace("`reviewrun ", "`/reviewrun ")))
        }
        ours => format!("Nothing was done: {ours}"),
    }
}

pub fn explanation(text: &str) -> String {
    // Spelling out a control character, or fencing a run of backticks, can multiply the size.
    fenced("", &head(&inert(text), COMMENT_BYTES / 4))
}

/// One finding of an audit, on one line. It is not yet inert.
pub fn audit_line(finding: &Finding) -> String {
    head(&format!("{} {}: {}", finding.severity, caption(finding), finding.message), 300)
}

/// `None` if there is nothing to report.
pub fn audit(branches: &[BranchStatus]) -> Option<String> {
    let mut blocks = Vec::new();
    for branch in branches {
        let name = code(&branch.name);
        if !branch.ungated.is_empty() {
            blocks.push(format!("\n### Commits on {name} that belong to no pull request merged with a Pass\n\n"));
            blocks.extend(branch.ungated.iter().map(|commit| format!("- {commit}\n")));
        }
        if branch.finding_count > 0 {
            blocks.push(format!("\n### {} on {name}\n\n", count(branch.finding_count as usize, "finding")));
            blocks.extend(branch.findings.iter().map(|line| format!("- Finding: {}\n", prose(line))));
        }
        let unfinished = |why: &String| format!("\nThe review of {name} did not finish: {}\n", prose(why));
        blocks.extend(branch.unfinished.as_ref().map(unfinished));
    }
    let opening =
        "This list is kept up to date. To accept a commit, add it to the ReviewRepository's `audit.accepted`.\n";
    (!blocks.is_empty()).then(|| fitted(opening.to_owned(), blocks.into_iter()))
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

    use super::*;
    use crate::review::finding::Severity;

    #[test]
    fn suggested_code_with_fences_in_it_arrives_unchanged() {
        let code = "```js\na\n```\n````\nb\n````";
        let finding = Finding { replacement: Some(code.into()), ..Finding::new("r", Severity::Info, "m") };
        let text = inline(ForgeKind::GitHub, &finding, &Venue::Job);
        let is_start =
            |event: &Event| *event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("suggestion".into())));
        let inside = Parser::new(&text).skip_while(|event| !is_start(event)).nth(1);
        assert_eq!(inside, Some(Event::Text(format!("{code}\n").into())));
        assert!(
            !inline(ForgeKind::GitHub, &Finding { replacement: Some("a\u{202e}".into()), ..finding }, &Venue::Job)
                .contains("suggestion")
        );
    }

    #[test]
    fn a_long_follow_up_fits_and_says_what_it_omits() {
        let finding = Finding::new("r", Severity::Info, "größe ".repeat(150));
        let text = follow_up("#7", &[&finding; 200]);
        assert!(text.len() < COMMENT_BYTES - 200 && text.contains("Omitted for lack of room"));
    }
}
