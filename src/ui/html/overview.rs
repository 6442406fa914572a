//! The first page: a filter, plots of the runs that pass it, and those runs.

use maud::{Markup, html};

use super::{Frame, badge, duration, prose, time, trends};
use crate::review::text::{count, head, inert_line};
use crate::ui::listing::{Badge, ListedRun, RunFilter, RunListing};
use crate::ui::round::RoundAddress;

const RUNS_ON_A_PAGE: usize = 50;
const SUMMARY_BYTES: usize = 400;

pub fn page(frame: &Frame, listing: &RunListing, filter: &RunFilter) -> Markup {
    let runs = filter.apply(&listing.runs);
    let all = count(listing.runs.len(), "run");
    let title = if filter.is_empty() { all } else { format!("{} of {all}", runs.len()) };
    let body = html! {
        h1 { (title) }
        (form(filter))
        div #notices {
            @for problem in &listing.problems { p.notice { (inert_line(problem)) } }
            @if listing.is_outline { p.notice { "Their changes, repositories and times are still being read." } }
            @if listing.runs.is_empty() { p { "There is no run yet. Start one with " code { (listing.first_command) } "." } }
            @else if runs.is_empty() { p { "No run fits this filter." } }
        }
        @if !runs.is_empty() {
            section #trends .plots { (trends::plots(&runs, listing)) }
            (table(frame, &runs, filter))
        }
    };
    frame.page("Runs", &body)
}

fn form(filter: &RunFilter) -> Markup {
    html! {
        form #filter role="search" {
            input type="search" name="words" value=(filter.words) aria-label="Filter"
                placeholder="Filter by run, change, repository or cause";
            select name="verdict" aria-label="Verdict" {
                option value="" { "Any verdict" }
                @for word in Badge::ALL.map(|badge| badge.to_string()) {
                    option selected[word.eq_ignore_ascii_case(&filter.verdict)] { (word) }
                }
            }
            button { "Filter" }
        }
    }
}

fn table(frame: &Frame, runs: &[&ListedRun], filter: &RunFilter) -> Markup {
    let last_page = (runs.len() - 1) / RUNS_ON_A_PAGE;
    let page = filter.page.min(last_page);
    let first = page * RUNS_ON_A_PAGE;
    let shown = &runs[first..runs.len().min(first + RUNS_ON_A_PAGE)];
    html! {
        table #runs {
            thead { tr { th { "Verdict" } th { "Run" } th { "Change" } th { "When" } th { "Work" } th { "Why" } } }
            tbody { @for run in shown { (row(frame, run)) } }
        }
        @if last_page > 0 {
            nav #pages {
                span.muted { "Runs " (first + 1) " to " (first + shown.len()) " of " (runs.len()) }
                @if page > 0 { a href=(filter.query_of_page(page - 1)) { "Newer" } }
                @if page < last_page { a href=(filter.query_of_page(page + 1)) { "Older" } }
            }
        }
    }
}

fn row(frame: &Frame, run: &ListedRun) -> Markup {
    html! {
        tr id=(run.address.path()) {
            td.short { (badge(run.badge, run.remark == Some(ListedRun::REPLACED))) }
            td.name { (frame.link(&run.address, &run.name)) @if let Some(remark) = run.remark { " " small { (remark) } } }
            td.name {
                @match &run.record {
                    Some(record) => { (frame.link(&RoundAddress::of_change(record), &run.change)) }
                    None => { (inert_line(&run.change)) }
                }
                " " small { (inert_line(&run.repository)) }
            }
            td.short { @match &run.age { Some(age) => { (age) " ago" } None => { (time(run.at)) } } }
            td.short {
                @if let Some(seconds) = run.effort.seconds { (duration(seconds)) }
                @if run.effort.is_reused { "reused" }
            }
            td.text { (prose(&head(&run.summary, SUMMARY_BYTES))) }
        }
    }
}
