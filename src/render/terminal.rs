//! The layout for a terminal, with findings as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::layout::{self, Card, Excerpt, Layout, Step};
use super::{Report, Venue, caption, ending};
use crate::review::finding::{Finding, Severity};
use crate::review::text::{count, head, inert, inert_line, some_of};
use crate::review::verdict::Verdict;

const SHOWN_IN_FULL: usize = 50;
const SHOWN_FOLDED: usize = 20;
const FOLDED_BYTES: usize = 200;
const BOLD: Style = Style::new().bold();
const AS_JSON: &str = "--format json";

pub fn render(reports: &[Report]) -> String {
    let mut paragraphs: Vec<_> = reports.iter().flat_map(paragraphs).collect();
    if reports.len() > 1 {
        let verdict = painted(super::verdict(reports));
        paragraphs.push(format!("{verdict} is the worst verdict of {} repositories.", reports.len()));
    }
    paragraphs.join("\n\n") + "\n"
}

fn paragraphs(report: &Report) -> Vec<String> {
    let layout = Layout::of(report);
    let mut paragraphs = Vec::new();
    paragraphs.extend(report.repository.iter().map(|name| bold(&format!("== {name} =="))));
    paragraphs.push(opening(report, &layout));
    paragraphs.extend(in_full(report, &layout.blockers, "more blocking finding"));
    if !layout.on_purpose.is_empty() {
        paragraphs.push(bold(layout::ON_PURPOSE));
        paragraphs.extend(in_full(report, &layout.on_purpose, "more change"));
    }
    paragraphs.extend(section(layout::ADVICE, advice(report, &layout.advice)));
    if layout.unlisted > 0 {
        paragraphs.push(format!("There was no room to keep {}.", count(layout.unlisted, "more open finding")));
    }
    paragraphs.extend(section(layout::CLOSED, closed(&layout.closed)));
    paragraphs.extend(section(layout::GAPS, gaps(report, &layout)));
    paragraphs.extend(section(layout::REVIEWERS, reviewers(report, &layout)));
    paragraphs.extend(section(layout::NEXT, steps(&layout.next)));
    paragraphs
}

fn opening(report: &Report, layout: &Layout) -> String {
    let about = [format!("Reviewed: {}", report.subject), format!("Policy: {}", report.policy)];
    let below = indented(layout.reasons.iter().cloned().chain(about));
    format!("{}: {}\n{below}", painted(layout.verdict), layout.headline)
}

/// `None` if there are no items.
fn section(title: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("{}\n{}", bold(title), indented(items)))
}

fn in_full(report: &Report, cards: &[Card], noun: &str) -> Vec<String> {
    let shown = |card: &Card| {
        let place = card.finding.file.as_deref().map(|file| report.path(file));
        let rest = report.venue.explain(&card.finding.id).unwrap_or_else(|| AS_JSON.to_owned());
        let proof = card.proof.as_ref().map(|proof| excerpt_lines(proof, &rest).join("\n"));
        diagnostic(card, place, proof)
    };
    let mut paragraphs: Vec<_> = cards.iter().take(SHOWN_IN_FULL).map(shown).collect();
    paragraphs.extend(left_out(cards.len().saturating_sub(SHOWN_IN_FULL), noun));
    paragraphs
}

/// One finding with nothing folded, for `explain ID`.
pub fn finding(finding: &Finding, venue: &Venue) -> String {
    let card = Card::of(finding, venue);
    let proof = card.proof.as_ref().map(|proof| proof.whole.to_owned());
    let mut text = diagnostic(&card, finding.file.clone(), proof);
    if let Some(test) = card.test {
        let test = section(&format!("Its test, in {}", test.path), behind_a_margin(&test.content).collect());
        text.extend(test.map(|test| format!("\n\n{test}")));
    }
    text
}

fn diagnostic(card: &Card, path: Option<String>, proof: Option<String>) -> String {
    let finding = card.finding;
    let level = match finding.severity {
        Severity::Critical => Level::ERROR.with_name("critical"),
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let (gist, rest) = finding.message.split_once('\n').unwrap_or((&finding.message, ""));
    let mut group = Group::with_title(level.primary_title(inert_line(gist.trim_end())).id(inert_line(&finding.rule)));
    group = match (path.as_deref().map(inert_line), finding.line, &finding.quote) {
        (Some(path), Some(line), Some(quote)) => {
            let quote = inert(&quote.replace('\n', " "));
            let code = AnnotationKind::Primary.span(quote.len() - quote.trim_start().len()..quote.len());
            group.element(Snippet::source(quote).path(path).line_start(line as usize).annotation(code))
        }
        (Some(path), Some(line), None) => group.element(Origin::path(path).line(line as usize)),
        (Some(path), None, _) => group.element(Origin::path(path)),
        (None, ..) => group,
    };

    let mut notes = vec![("more", rest.to_owned())];
    if finding.line.is_none() {
        notes.extend(finding.quote.clone().map(|row| ("diff", row)));
    }
    notes.extend(card.evidence.iter().map(|fact| (fact.label, fact.text.clone())));
    notes.extend(proof.map(|proof| ("proof", proof)));
    notes.extend(card.remedies.iter().map(|fact| (fact.label, fact.text.clone())));
    notes.extend(finding.replacement.clone().map(|code| ("replace with", code)));
    notes.push(("id", format!("{}, from {}", finding.id, finding.reviewer)));
    notes.retain(|(_, text)| !text.trim().is_empty());
    let note = |(label, text): (&'static str, String)| {
        Level::NOTE.with_name(label).message(inert(text.replace("\r\n", "\n").trim_end()))
    };
    Renderer::styled().render(&[group.elements(notes.into_iter().map(note))])
}

/// `rest` is the command or option that shows the whole.
fn excerpt_lines(excerpt: &Excerpt, rest: &str) -> Vec<String> {
    let mut lines: Vec<_> = excerpt.shown.lines().map(str::to_owned).collect();
    if excerpt.hidden_lines > 0 {
        lines.push(format!("({}: {rest})", count(excerpt.hidden_lines, "more line")));
    }
    lines
}

fn advice(report: &Report, cards: &[Card]) -> Vec<String> {
    let line =
        |Card { finding, .. }: &Card| format!("{}: {}", report.caption(finding), head(finding.gist(), FOLDED_BYTES));
    let mut lines: Vec<_> = cards.iter().take(SHOWN_FOLDED).map(line).collect();
    lines.extend(left_out(cards.len().saturating_sub(SHOWN_FOLDED), "more finding"));
    if !cards.is_empty() {
        let id = if cards.len() == 1 { &cards[0].finding.id } else { "ID" };
        let how = report.venue.explain(id).unwrap_or_else(|| "--format markdown".to_owned());
        lines.push(format!("(in full: {how})"));
    }
    lines
}

fn closed(findings: &[&Finding]) -> Vec<String> {
    let line = |finding: &&Finding| format!("{}: {}", caption(finding), ending(finding));
    let mut lines: Vec<_> = findings.iter().take(SHOWN_FOLDED).map(line).collect();
    lines.extend(left_out(findings.len().saturating_sub(SHOWN_FOLDED), "more closed finding"));
    lines
}

fn gaps(report: &Report, layout: &Layout) -> Vec<String> {
    let mut lines = Vec::new();
    for gap in &layout.gaps {
        lines.push(gap.text.clone());
        if let Some((reviewer, output)) = gap.reviewer.zip(gap.output.as_ref()) {
            lines.extend(quoted_output(report, reviewer, output));
        }
    }
    lines
}

fn reviewers(report: &Report, layout: &Layout) -> Vec<String> {
    let width = layout.reviewers.iter().map(|reviewer| reviewer.row.name.len()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for reviewer in &layout.reviewers {
        let name = &reviewer.row.name;
        let standing = format!("{:?}", reviewer.row.outcome);
        lines.push(format!("{name:width$}  {standing:8}  {}", reviewer.work).trim_end().to_owned());
        lines.extend(reviewer.notes.iter().map(|note| format!("  {note}")));
        lines.extend(reviewer.output.iter().flat_map(|output| quoted_output(report, name, output)));
    }
    let kept = report.all_kept();
    if let Some(how) = report.artifacts.as_ref().filter(|_| !kept.is_empty()) {
        lines.push(format!("Kept: {}; {how}", some_of(&kept)));
    }
    lines
}

fn quoted_output(report: &Report, reviewer: &str, output: &Excerpt) -> Vec<String> {
    let rest = report.venue.log(reviewer).unwrap_or_else(|| AS_JSON.to_owned());
    behind_a_margin(&excerpt_lines(output, &rest).join("\n")).map(|line| format!("  {line}")).collect()
}

/// So that no line of it can pose as ours.
fn behind_a_margin(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("| {line}"))
}

fn steps(steps: &[Step]) -> Vec<String> {
    let mut lines = Vec::new();
    for step in steps {
        lines.push(step.text.clone());
        lines.extend(step.commands.iter().map(|command| format!("  {command}")));
    }
    lines
}

fn left_out(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{} not shown; see {AS_JSON}.", count(number, noun)))
}

fn bold(text: &str) -> String {
    format!("{BOLD}{}{BOLD:#}", inert_line(text))
}

/// Each item as one inert line.
pub(super) fn lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| inert_line(&line)).collect::<Vec<_>>().join("\n")
}

fn indented(items: impl IntoIterator<Item = String>) -> String {
    lines(items.into_iter().map(|item| format!("  {item}")))
}

pub(super) fn painted(verdict: Verdict) -> String {
    let color = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::MustFix => AnsiColor::Red,
        Verdict::NeedsHuman | Verdict::Inconclusive | Verdict::Cancelled => AnsiColor::Yellow,
    };
    let style = color.on_default().bold();
    format!("{style}{verdict}{style:#}")
}
