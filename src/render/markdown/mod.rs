//! The result as Markdown that fits a comment: the layout, with advice and long output folded away.

pub mod inert;

use self::inert::{code, fenced, prose};
use super::layout::{self, Card, Excerpt, Fact, Gap, Layout, ReviewerSummary, Step, headline};
use super::{Report, Venue, ending, retrospective};
use crate::review::finding::Finding;
use crate::review::text::count;

/// The most that GitHub takes in a check's summary.
pub const COMMENT_BYTES: usize = 65_535;
/// Room for the last line, which says what was left out.
const OMISSION_BYTES: usize = 200;

/// When room is short, an earlier one is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Verdict,
    Next,
    Coverage,
    MustFix,
    OnPurpose,
    Output,
    Advice,
    Artifacts,
    Closed,
}

/// Blocks are kept or dropped whole: a cut inside one could end its code early and let the text come alive.
struct Section {
    need: Need,
    opening: String,
    blocks: Vec<String>,
    closing: &'static str,
}

/// At most `budget` bytes, given a few hundred for the verdict. It says how much it leaves out.
pub fn render(reports: &[Report], budget: usize) -> String {
    let title = match reports {
        [Report { conclusion, .. }] => {
            format!("## {}: {}\n\n", conclusion.verdict, headline(conclusion.verdict, conclusion.blocking))
        }
        _ => format!("## {}: the worst verdict of {} repositories\n\n", super::verdict(reports), reports.len()),
    };
    let mut sections: Vec<_> = reports.iter().flat_map(sections).collect();
    let mut room = budget.saturating_sub(title.len() + OMISSION_BYTES);
    let (mut findings, mut others) = (reports.iter().map(Report::unlisted).sum::<usize>(), 0);

    let mut by_need: Vec<_> = sections.iter_mut().collect();
    by_need.sort_by_key(|section| section.need);
    for section in by_need {
        let dropped = section.fit(&mut room);
        match section.need {
            Need::MustFix | Need::OnPurpose | Need::Advice | Need::Closed => findings += dropped,
            Need::Verdict | Need::Next | Need::Coverage | Need::Output | Need::Artifacts => others += dropped,
        }
    }

    let mut text = title;
    for section in sections.iter().filter(|section| !section.blocks.is_empty()) {
        let blocks = section.blocks.concat();
        text.extend([section.opening.as_str(), blocks.trim_end(), "\n", section.closing]);
    }
    let omitted = [(findings, "finding"), (others, "other item")].into_iter().filter(|&(number, _)| number > 0);
    let omitted: Vec<_> = omitted.map(|(number, noun)| count(number, noun)).collect();
    if !omitted.is_empty() {
        text += &format!("_Omitted for lack of room: {}. The verdict counts everything._", omitted.join(" and "));
    }
    format!("{}\n", text.trim_end())
}

impl Section {
    fn headed(need: Need, title: &str, blocks: Vec<String>) -> Self {
        Self { need, opening: format!("### {title}\n\n"), blocks, closing: "\n" }
    }

    fn folded(need: Need, title: &str, blocks: Vec<String>) -> Self {
        let opening = format!("<details><summary>{title} ({})</summary>\n\n", blocks.len());
        Self { need, opening, blocks, closing: "\n</details>\n\n" }
    }

    /// Keeps the first blocks that fit, takes their size from `room`, and says how many it dropped.
    fn fit(&mut self, room: &mut usize) -> usize {
        let mut size = self.opening.len() + self.closing.len();
        let mut kept = 0;
        while let Some(block) = self.blocks.get(kept).filter(|block| size + block.len() <= *room) {
            size += block.len();
            kept += 1;
        }
        if kept > 0 {
            *room -= size;
        }
        self.blocks.split_off(kept).len()
    }
}

fn sections(report: &Report) -> Vec<Section> {
    let layout = Layout::of(report);
    let cards = |cards: &[Card]| cards.iter().map(card).collect();
    let growing = report.retrospective.iter().filter(|looked| looked.keeps_growing());
    let looking_back = growing.flat_map(retrospective::lines).map(|line| item(&line));
    let outputs = layout.gaps.iter().filter_map(gap_output);
    let outputs = outputs.chain(layout.reviewers.iter().filter_map(reviewer_output));
    vec![
        Section { need: Need::Verdict, opening: String::new(), blocks: opening(report, &layout), closing: "\n" },
        Section::headed(Need::MustFix, layout::BLOCKERS, cards(&layout.blockers)),
        Section::headed(Need::OnPurpose, layout::ON_PURPOSE, cards(&layout.on_purpose)),
        Section::folded(Need::Advice, layout::ADVICE, cards(&layout.advice)),
        Section::folded(Need::Closed, layout::CLOSED, layout.closed.iter().copied().map(closed).collect()),
        Section::headed(Need::Output, "Retrospective", looking_back.collect()),
        Section::headed(Need::Coverage, layout::GAPS, layout.gaps.iter().map(|gap| item(&gap.text)).collect()),
        Section::folded(Need::Output, "Output of failed commands", outputs.collect()),
        Section::folded(Need::Coverage, layout::REVIEWERS, layout.reviewers.iter().map(reviewer).collect()),
        artifacts(report),
        Section::headed(Need::Next, layout::NEXT, layout.next.iter().map(step).collect()),
    ]
}

fn opening(report: &Report, layout: &Layout) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(name) = &report.repository {
        blocks.push(format!("## {}: {}, {}\n\n", code(name), layout.verdict, layout.headline));
    }
    blocks.extend(layout.reasons.iter().map(|reason| item(reason)));
    blocks.push(item(&format!("Reviewed: {}", report.subject)));
    blocks.push(item(&format!("Policy: {}", report.policy)));
    blocks
}

fn item(text: &str) -> String {
    let text = prose(text);
    // "1." or "-" at its start would open a list within the list.
    let first_word = text.split(' ').next().unwrap_or_default();
    let opens_a_list = first_word.ends_with(['.', ')', '-']) && !first_word.contains(char::is_alphabetic);
    let guard = if opens_a_list { "&#8203;" } else { "" };
    format!("- {guard}{text}\n")
}

fn place(finding: &Finding) -> String {
    finding.location().map(|location| format!(" at {}", code(&location))).unwrap_or_default()
}

fn closed(finding: &Finding) -> String {
    format!("- {} {}{}: {}\n", code(&finding.id), code(&finding.rule), place(finding), prose(&ending(finding)))
}

fn reviewer(ReviewerSummary { row, work, notes, .. }: &ReviewerSummary) -> String {
    let work = if work.is_empty() { String::new() } else { format!(": {}", prose(work)) };
    let notes: String = notes.iter().map(|note| format!("  {}", item(note))).collect();
    format!("- {} {:?}{work}\n{notes}", code(&row.name), row.outcome)
}

fn gap_output(gap: &Gap) -> Option<String> {
    Some(output(gap.reviewer?, gap.output.as_ref()?))
}

fn reviewer_output(reviewer: &ReviewerSummary) -> Option<String> {
    Some(output(&reviewer.row.name, reviewer.output.as_ref()?))
}

fn output(reviewer: &str, output: &Excerpt) -> String {
    format!("{}\n\n{}\n\n", code(reviewer), fenced("", output.whole))
}

fn artifacts(report: &Report) -> Section {
    let kept = report.all_kept().into_iter().map(|name| format!("- {}\n", code(name)));
    let mut section = Section::folded(Need::Artifacts, "Logs and artifacts", kept.collect());
    section.opening += &format!("For these, {}.\n\n", prose(report.artifacts.as_deref().unwrap_or_default()));
    section
}

fn step(Step { text, commands }: &Step) -> String {
    if commands.is_empty() {
        return format!("{}\n\n", prose(text));
    }
    format!("{}\n\n{}\n\n", prose(text), fenced("", &commands.join("\n")))
}

/// One finding on its own, ending in a blank line. A forge has its own way to offer the replacement.
pub fn finding(finding: &Finding, venue: &Venue) -> String {
    let card = Card::of(finding, venue);
    card_body(&card) + &signature(finding)
}

fn card(card: &Card) -> String {
    let replacement = card.finding.replacement.as_deref().map(|code| block("replace with", code.trim_end()));
    card_body(card) + &replacement.unwrap_or_default() + &signature(card.finding)
}

fn card_body(card: &Card) -> String {
    let finding = card.finding;
    let (rule, message) = (code(&finding.rule), prose(&finding.message));
    let mut text = format!("**{}** {rule}{}: {message}\n\n", finding.severity, place(finding));
    text.extend(finding.quote.iter().map(|quote| fenced("", quote) + "\n\n"));
    text.extend(card.evidence.iter().map(fact));
    if let Some(proof) = &card.proof {
        text += &block("proof", &proof.shown);
        if proof.hidden_lines > 0 {
            text += &folded("The whole proof", &fenced("", proof.whole));
        }
    }
    text.extend(card.remedies.iter().map(fact));
    text.extend(card.test.map(|test| folded("The test", &fenced("diff", &test.patch))));
    text
}

fn signature(finding: &Finding) -> String {
    format!("<sub>id {}, from {}</sub>\n\n", code(&finding.id), code(&finding.reviewer))
}

fn fact(Fact { label, text }: &Fact) -> String {
    if text.contains('\n') { block(label, text) } else { format!("_{label}:_ {}\n\n", prose(text)) }
}

fn block(label: &str, text: &str) -> String {
    format!("_{label}:_\n\n{}\n\n", fenced("", text))
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>\n\n")
}
