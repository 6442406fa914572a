//! Findings as a compiler shows them, then the verdict.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::{Report, caption, details, ending};
use crate::review::conclusion::ReviewerRow;
use crate::review::finding::{Finding, Severity, State};
use crate::review::text::{count, inert, inert_line, some_of};
use crate::review::verdict::Verdict;

const SHOWN_OPEN: usize = 50;
const SHOWN_CLOSED: usize = 20;
const BOLD: Style = Style::new().bold();

pub fn render(reports: &[Report]) -> String {
    let mut paragraphs: Vec<_> = reports.iter().flat_map(paragraphs).filter(|text| !text.is_empty()).collect();
    if reports.len() > 1 {
        let verdict = painted(super::verdict(reports));
        paragraphs.push(format!("{verdict} is the worst verdict of {} repositories.", reports.len()));
    }
    paragraphs.join("\n\n") + "\n"
}

fn paragraphs(report: &Report) -> Vec<String> {
    let (open, closed): (Vec<_>, Vec<_>) =
        report.conclusion.findings.iter().partition(|finding| finding.state == State::Open);
    let heading = report.repository.iter().map(|name| format!("{BOLD}== {} =={BOLD:#}", inert_line(name)));
    let mut paragraphs: Vec<_> = heading.collect();
    let mut was_on_purpose = false;
    for finding in open.iter().take(SHOWN_OPEN) {
        let is_on_purpose = finding.is_on_purpose();
        if is_on_purpose && !was_on_purpose {
            paragraphs.push(format!("{BOLD}Behavior changed on purpose:{BOLD:#}"));
        }
        was_on_purpose = is_on_purpose;
        paragraphs.push(diagnostic(report, finding));
    }
    paragraphs.extend(left_out(open.len().saturating_sub(SHOWN_OPEN) + report.unlisted(), "more finding"));
    paragraphs.extend(report.failed_outputs().map(|(name, output)| quoted_output(name, output)));

    let ended = closed.iter().take(SHOWN_CLOSED).map(|finding| format!("{}: {}", caption(finding), ending(finding)));
    paragraphs.push(lines(ended.chain(left_out(closed.len().saturating_sub(SHOWN_CLOSED), "more closed finding"))));
    paragraphs.push(summary(report));
    paragraphs.push(verdict_lines(report));
    paragraphs
}

fn left_out(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{} not shown; see --format json.", count(number, noun)))
}

fn diagnostic(report: &Report, finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Critical => Level::ERROR.with_name("critical"),
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let (gist, rest) = finding.message.split_once('\n').unwrap_or((&finding.message, ""));
    let mut group = Group::with_title(level.primary_title(inert_line(gist.trim_end())).id(inert_line(&finding.rule)));
    let path = finding.file.as_deref().map(|file| inert_line(&report.path(file)));
    group = match (path, finding.line, &finding.quote) {
        (Some(path), Some(line), Some(quote)) => {
            let quote = inert(&quote.replace('\n', " "));
            let code = AnnotationKind::Primary.span(quote.len() - quote.trim_start().len()..quote.len());
            group.element(Snippet::source(quote).path(path).line_start(line as usize).annotation(code))
        }
        (Some(path), Some(line), None) => group.element(Origin::path(path).line(line as usize)),
        (Some(path), None, _) => group.element(Origin::path(path)),
        (None, ..) => group,
    };
    let standing = if finding.blocking { "must fix" } else { "advice" };
    let row_of_the_diff = finding.quote.clone().filter(|_| finding.line.is_none());
    let notes = (Some(("more", rest.to_owned())).into_iter().chain(row_of_the_diff.map(|row| ("diff", row))))
        .chain(details(finding))
        .chain(finding.proof.clone().map(|proof| ("proof", proof)))
        .chain(finding.suggestion.clone().map(|suggestion| ("help", suggestion)))
        .chain([(standing, format!("id {}, from {}", finding.id, finding.reviewer))])
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(label, text)| Level::NOTE.with_name(label).message(inert(text.replace("\r\n", "\n").trim_end())));
    Renderer::styled().render(&[group.elements(notes)])
}

/// Behind a margin, so that no line of it can pose as ours.
fn quoted_output(reviewer: &str, output: &str) -> String {
    let quoted: String = output.lines().map(|line| format!("\n  | {}", inert(line))).collect();
    format!("{BOLD}The end of the output of {}:{BOLD:#}{quoted}", inert_line(reviewer))
}

fn summary(report: &Report) -> String {
    let opening = [format!("Reviewed: {}", report.subject), format!("Policy: {}", report.policy)];
    let notes = report.notes().into_iter().map(|note| format!("note: {note}"));
    let kept = report.all_kept();
    let kept =
        report.artifacts.iter().filter(|_| !kept.is_empty()).map(|how| format!("Kept: {}; {how}", some_of(&kept)));
    lines(opening.into_iter().chain(reviewer_lines(&report.conclusion.reviewers)).chain(notes).chain(kept))
}

/// A line for each reviewer, in columns. The text is not yet inert.
pub(super) fn reviewer_lines(rows: &[ReviewerRow]) -> impl Iterator<Item = String> {
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    rows.iter().map(move |row| format!("  {:width$}  {:8}  {}", row.name, format!("{:?}", row.outcome), row.message))
}

fn verdict_lines(report: &Report) -> String {
    let conclusion = &report.conclusion;
    let reasons = conclusion.causes.iter().map(|cause| &cause.message).chain(&conclusion.caveats);
    let reasons: String = reasons.map(|reason| format!("\n  {}", inert_line(reason))).collect();
    format!("{}: {}{reasons}", painted(conclusion.verdict), report.tally())
}

/// Each item as one inert line.
pub(super) fn lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| inert_line(&line)).collect::<Vec<_>>().join("\n")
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
