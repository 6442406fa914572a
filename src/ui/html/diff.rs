//! Code: the lines around a finding, and the change's diff with its findings in place.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use maud::{Markup, html};

use super::findings::anchor;
use super::round::PageSection;
use super::{preformatted, prose};
use crate::review::finding::Finding;
use crate::review::policy::TestRule;
use crate::review::text::{count, inert, inert_line};
use crate::ui::code::{ChangeDiff, DiffRow, FileDiff, RoundCode, RowKind};
use crate::ui::round::RoundView;

const CONTEXT_ROWS: usize = 3;
const ROWS_OF_A_FILE: usize = 1500;
const ROWS_OF_A_PAGE: usize = 6000;

/// `mark` is a further class.
fn row(row: &DiffRow, mark: &str) -> Markup {
    let kind = match row.kind {
        RowKind::Unchanged => "unchanged",
        RowKind::Added => "added",
        RowKind::Removed => "removed",
    };
    // The style shows the number and the sign, so that only the code is copied.
    html! { div class={ "row " (kind) " " (mark) } data-line=[row.line] { code { (inert(&row.text)) } } }
}

fn context(file: &FileDiff, index: usize) -> Range<usize> {
    index.saturating_sub(CONTEXT_ROWS)..file.rows.len().min(index + CONTEXT_ROWS + 1)
}

/// Without the code, the one line that the finding quotes.
pub fn around(finding: &Finding, code: &RoundCode) -> Markup {
    if let RoundCode::Read(diff) = code
        && let Some((file, own)) = diff.place(finding)
    {
        return html! {
            div.code { @for index in context(file, own) { (row(&file.rows[index], if index == own { "found" } else { "" })) } }
        };
    }
    html! {
        @if let Some(quote) = &finding.quote {
            div.code { (row(&DiffRow { kind: RowKind::Unchanged, line: finding.line, text: quote.clone() }, "found")) }
            @if let (RoundCode::Elsewhere { .. }, Some(_)) = (code, finding.line) {
                p { small { a href="#diff-body" { "Get the code around it" } } }
            }
        }
    }
}

pub fn replacement(finding: &Finding, replacement: &str) -> Markup {
    let plain = |kind, text: &str| row(&DiffRow { kind, line: None, text: text.to_owned() }, "");
    html! {
        div.code {
            @if let Some(quote) = &finding.quote { (plain(RowKind::Removed, quote)) }
            @for line in replacement.lines() { (plain(RowKind::Added, line)) }
        }
    }
}

pub fn section(view: &RoundView, code: &RoundCode) -> Option<PageSection> {
    let body = match code {
        RoundCode::Unknown => return None,
        RoundCode::Read(diff) => files(view, diff),
        RoundCode::Edited => {
            html! { p { "This round reviewed uncommitted edits, and the work tree has changed since." } }
        }
        RoundCode::Elsewhere { failed_fetch } => match &view.about.url {
            Some(url) => offer_to_fetch(url, failed_fetch.as_deref()),
            None => html! { p { "This repository no longer has the round's commits, or they are too large to read." } },
        },
    };
    Some(PageSection::new("diff", "Diff", body))
}

fn offer_to_fetch(url: &str, failure: Option<&str>) -> Markup {
    html! {
        form #fetch method="post" {
            p {
                "The cluster gives out no code. Your own git can fetch these commits from " code { (inert_line(url)) }
                " into a temporary folder. A page that is started in a clone that has them needs no fetch."
            }
            @if let Some(failure) = failure { p.notice { "The fetch failed: " (inert(failure)) } }
            button { "Fetch the code" }
        }
    }
}

fn files(view: &RoundView, diff: &ChangeDiff) -> Markup {
    let mut by_file: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in view.open_findings() {
        by_file.entry(finding.file.as_deref().unwrap_or_default()).or_default().push(finding);
    }
    // Those with findings come first, so that they are not the ones that find no room.
    let mut files: Vec<_> = diff.files.iter().collect();
    files.sort_by_key(|file| !by_file.contains_key(file.path.as_str()));
    let mut room = ROWS_OF_A_PAGE;
    html! {
        @if files.is_empty() { p { "No file changed." } }
        @for each in files { (file(each, by_file.get(each.path.as_str()).map_or(&[], Vec::as_slice), &mut room)) }
        @if diff.unread > 0 { p.notice { (count(diff.unread, "more changed file")) " not shown." } }
    }
}

/// Takes the rows that it shows from `room`.
fn file(file: &FileDiff, findings: &[&Finding], room: &mut usize) -> Markup {
    let mut on_row: BTreeMap<usize, Vec<&Finding>> = BTreeMap::new();
    let mut on_file = Vec::new();
    for &finding in findings {
        match file.row_of(finding) {
            Some(index) => on_row.entry(index).or_default().push(finding),
            None => on_file.push(finding),
        }
    }
    let (shown, hidden) = rows_to_show(file, on_row.keys().copied(), ROWS_OF_A_FILE.min(*room));
    *room -= shown.len();
    let untested: BTreeSet<_> = on_row.values().flatten().flat_map(|finding| untested_lines(finding)).collect();
    let mark = |index: usize| match (&file.rows[index], on_row.get(&index)) {
        (DiffRow { line: Some(line), .. }, _) if untested.contains(line) => "untested",
        (_, Some(_)) => "found",
        (_, None) => "",
    };
    html! {
        details.file id={ "file:" (file.path) } open {
            summary {
                b { @if let Some(old) = &file.old_path { (inert_line(old)) " → " } (inert_line(&file.path)) } " "
                span.place {
                    @if !file.rows.is_empty() { "+" (file.count(RowKind::Added)) " −" (file.count(RowKind::Removed)) }
                    @if !findings.is_empty() { " · " (count(findings.len(), "finding")) }
                    @if !untested.is_empty() { " · " (count(untested.len(), "untested line")) }
                }
            }
            div.code {
                @for finding in on_file { (note(finding)) }
                @if let Some(remark) = &file.remark { div.gap { (inert_line(remark)) } }
                @for (number, stretch) in shown.chunk_by(|above, below| above + 1 == *below).enumerate() {
                    @if number > 0 { div.gap { "⋯" } }
                    @for &index in stretch {
                        (row(&file.rows[index], mark(index)))
                        @for finding in on_row.get(&index).into_iter().flatten() { (note(finding)) }
                    }
                }
                @if hidden > 0 { div.gap { (count(hidden, "more line")) " not shown." } }
            }
        }
    }
}

/// The indexes of at most `most` rows, in order, and how many more there are. Those around findings come first.
fn rows_to_show(file: &FileDiff, found: impl Iterator<Item = usize>, most: usize) -> (Vec<usize>, usize) {
    let changed = (0..file.rows.len()).filter(|&index| file.rows[index].kind != RowKind::Unchanged);
    let mut is_taken = vec![false; file.rows.len()];
    let mut wanted = Vec::new();
    for index in found.chain(changed).flat_map(|index| context(file, index)) {
        if !std::mem::replace(&mut is_taken[index], true) {
            wanted.push(index);
        }
    }
    let hidden = wanted.split_off(wanted.len().min(most)).len();
    wanted.sort_unstable();
    (wanted, hidden)
}

/// A finding has one line, so only its message tells where a stretch of untested lines ends.
fn untested_lines(finding: &Finding) -> Range<u32> {
    const LONGEST: u32 = 100_000;
    let Some(first) = finding.line.filter(|_| finding.rule == TestRule::UntestedCode.id()) else { return 0..0 };
    let last = finding.message.rsplit_once(" to ").and_then(|(_, last)| last.parse().ok()).unwrap_or(first);
    first..last.min(first.saturating_add(LONGEST)).saturating_add(1)
}

fn note(finding: &Finding) -> Markup {
    let is_survivor = finding.rule == TestRule::UntestedChange.id();
    html! {
        div.note.survivor[is_survivor] {
            b class={ "severity " (finding.severity) } { (finding.severity) } " " (prose(finding.gist())) " "
            a href={ "#" (anchor(finding)) } { (inert_line(&finding.rule)) }
            @if let (true, Some(mutant)) = (is_survivor, &finding.proof) { (preformatted(mutant)) }
        }
    }
}
