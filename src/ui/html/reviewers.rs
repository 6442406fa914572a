//! What each reviewer did, printed and left behind, and what none of them checked.

use maud::{Markup, html};

use super::plots::{Bar, BarPart, Plot};
use super::round::PageSection;
use super::{Frame, duration, excerpt, preformatted, prose};
use crate::render::layout::{self, Layout, ReviewerSummary};
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::outcome::evidence::log_name;
use crate::review::text::inert_line;
use crate::ui::artifacts::is_picture;
use crate::ui::round::{RoundPhase, RoundView, segment};

/// A color of the timeline: its class and its meaning.
type Stretch = (&'static str, &'static str);
const WAITED: Stretch = ("Waiting", "waited");
const UNDER_WAY: Stretch = ("Running", "under way");
const PASSED: Stretch = ("Pass", "passed");
const BLOCKED: Stretch = ("MustFix", "did not pass");
const UNFINISHED: Stretch = ("Inconclusive", "did not finish");

fn output<'a>(view: &'a RoundView, reviewer: &str) -> Option<&'a str> {
    view.report.outcomes.get(reviewer)?.output.as_deref().filter(|output| !output.trim().is_empty())
}

/// The name and the address of each file that the store has.
fn stored_files(frame: &Frame, view: &RoundView, reviewer: &str) -> Vec<(String, String)> {
    let (Some(report), Some(outcome)) = (view.reports.get(reviewer), view.report.outcomes.get(reviewer)) else {
        return Vec::new();
    };
    let address = |name: &str| frame.href(&format!("/artifacts/{report}/{}", segment(name)));
    outcome.artifacts.iter().map(|name| (name.clone(), address(name))).collect()
}

/// To the stored log, or else to the end of the output further down the page.
pub fn log_link(frame: &Frame, view: &RoundView, reviewer: &str) -> Markup {
    let log = stored_files(frame, view, reviewer).into_iter().find(|(name, _)| *name == log_name(reviewer));
    let (address, text) = match (log, output(view, reviewer)) {
        (Some((_, address)), _) => (address, "The whole log"),
        (None, Some(_)) => (format!("#output-{reviewer}"), "The output"),
        (None, None) => return html! {},
    };
    html! { p { a.log href=(address) { (text) " of " (inert_line(reviewer)) } } }
}

pub fn gaps(frame: &Frame, view: &RoundView, layout: &Layout) -> Option<PageSection> {
    // Until the verdict, what is not checked yet is no gap.
    if layout.gaps.is_empty() || matches!(view.phase, RoundPhase::Running(_)) {
        return None;
    }
    let body = html! {
        ul {
            @for gap in &layout.gaps {
                li {
                    (prose(&gap.text))
                    @if let Some(output) = &gap.output { (excerpt(output)) }
                    @if let Some(reviewer) = gap.reviewer { (log_link(frame, view, reviewer)) }
                }
            }
        }
    };
    Some(PageSection::new("gaps", layout::GAPS, body))
}

pub fn section(frame: &Frame, view: &RoundView, layout: &Layout) -> Option<PageSection> {
    let body = html! {
        @for summary in &layout.reviewers { (reviewer(frame, view, summary)) }
        (timeline(view).markup())
    };
    (!layout.reviewers.is_empty()).then(|| PageSection::new("reviewers", layout::REVIEWERS, body))
}

fn reviewer(frame: &Frame, view: &RoundView, summary: &ReviewerSummary) -> Markup {
    let name = &summary.row.name;
    html! {
        div.reviewer id={ "reviewer-" (name) } {
            p { b { (inert_line(name)) } " " (format!("{:?}", summary.row.outcome)) " " span.muted { (prose(&summary.work)) } }
            @for note in summary.notes { p.muted { (prose(note)) } }
            @if let Some(output) = output(view, name) {
                details open[summary.output.is_some()] {
                    summary { "The end of its output" }
                    div id={ "output-" (name) } { (preformatted(output)) }
                }
            }
            div.artifacts {
                @for (file, address) in stored_files(frame, view, name) {
                    a href=(address) { @if is_picture(&file) { img src=(address) alt="" loading="lazy"; } (inert_line(&file)) }
                }
            }
        }
    }
}

fn timeline(view: &RoundView) -> Plot {
    let rows = &view.report.conclusion.reviewers;
    let bars: Vec<_> = rows.iter().map(|row| bar(row, view.waits.get(&row.name).copied())).collect();
    let is_used = |(class, _): &Stretch| bars.iter().flat_map(|bar| &bar.parts).any(|part| part.class == *class);
    let legend = [WAITED, UNDER_WAY, PASSED, BLOCKED, UNFINISHED].into_iter().filter(is_used);
    let legend: Vec<_> = legend.map(|(class, meaning)| (class.to_owned(), meaning.to_owned())).collect();
    let bars = if legend.is_empty() { Vec::new() } else { bars };
    Plot { id: "timeline", title: "Time", bars, legend, note: String::new() }
}

fn bar(row: &ReviewerRow, waited: Option<f64>) -> Bar {
    let part = |(class, meaning): Stretch, length: f64| BarPart {
        class: class.to_owned(),
        length,
        tooltip: format!("{meaning}: {}", duration(length)),
    };
    let worked = f64::from(row.duration_ms) / 1000.0;
    let after_waiting = |work: Stretch| {
        let parts = waited.map(|waited| part(WAITED, waited)).into_iter().chain([part(work, worked)]);
        (parts.collect(), duration(worked))
    };
    let (parts, caption) = match row.outcome {
        _ if row.reused => (Vec::new(), "reused".to_owned()),
        Standing::Waiting => (vec![part(WAITED, waited.unwrap_or_default())], "waiting".to_owned()),
        Standing::Running => (vec![part(UNDER_WAY, waited.unwrap_or_default())], "under way".to_owned()),
        Standing::Complete => after_waiting(if row.passed { PASSED } else { BLOCKED }),
        Standing::Partial | Standing::Failed if row.duration_ms > 0 => after_waiting(UNFINISHED),
        Standing::Partial | Standing::Failed => (Vec::new(), "did not finish".to_owned()),
        Standing::Skipped | Standing::Held | Standing::Excused => (Vec::new(), "did not run".to_owned()),
    };
    Bar { label: row.name.clone(), parts, caption }
}
