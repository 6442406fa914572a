//! One round: the verdict's layout, then the change's diff and its rounds.

use maud::{Markup, html};

use super::findings::FindingLists;
use super::{Frame, badge, diff, prose, reviewers, time};
use crate::render::layout::{self, Layout, Step};
use crate::render::{retrospective, short_head};
use crate::review::text::{inert, inert_line};
use crate::review::verdict::Verdict;
use crate::ui::code::RoundCode;
use crate::ui::listing::{Badge, summary};
use crate::ui::round::{ChangeHistory, RoundAddress, RoundPhase, RoundView};

/// A part of the page. Its `body` holds no heading.
pub struct PageSection {
    pub id: &'static str,
    pub title: String,
    pub is_folded: bool,
    pub body: Markup,
}

impl PageSection {
    pub fn new(id: &'static str, title: &str, body: Markup) -> Self {
        Self { id, title: title.to_owned(), is_folded: false, body }
    }
}

pub fn page(frame: &Frame, view: &RoundView, code: &RoundCode) -> Markup {
    let layout = Layout::of(&view.report);
    let mut sections = FindingLists { frame, view, code }.sections(&layout);
    sections.extend(reviewers::gaps(frame, view, &layout));
    sections.extend(reviewers::section(frame, view, &layout));
    sections.extend(next(view, &layout));
    sections.extend(diff::section(view, code));
    sections.extend(view.history.as_ref().and_then(|history| rounds(frame, view, history)));

    let is_outdated = matches!(view.phase, RoundPhase::Replaced | RoundPhase::Stale(_));
    let body = html! {
        h1 { (badge(view.badge(), is_outdated)) " " (headline(view, &layout)) }
        div #notices { (notice(frame, view)) (unlisted(view, &layout)) }
        ul #reasons { @for reason in &layout.reasons { li { (prose(reason)) } } }
        (about(frame, view))
        nav #contents { @for section in &sections { a href={ "#" (section.id) "-body" } { (section.title) } } }
        @for section in &sections {
            details.section id=(section.id) open[!section.is_folded] {
                summary { h2 { (section.title) } }
                div id={ (section.id) "-body" } { (section.body) }
            }
        }
    };
    frame.page(&format!("{}: {}", view.badge(), view.about.change), &body)
}

fn headline(view: &RoundView, layout: &Layout) -> String {
    match &view.phase {
        RoundPhase::Running(_) => "there is no verdict yet".to_owned(),
        RoundPhase::Latest => layout.headline.clone(),
        RoundPhase::Stale(_) => "this verdict is stale".to_owned(),
        RoundPhase::Replaced => "this verdict has been replaced".to_owned(),
        RoundPhase::Deleted => "the last run was deleted, and it added no round".to_owned(),
    }
}

fn notice(frame: &Frame, view: &RoundView) -> Markup {
    match (&view.phase, &view.history) {
        (RoundPhase::Running(progress), _) => html! { p.notice { (prose(progress)) } },
        (RoundPhase::Stale(why), _) => html! { p.notice { "It says nothing of the present: " (inert_line(why)) "." } },
        (RoundPhase::Replaced, Some(history)) => html! {
            p.notice {
                "A later review took its place. The change is now " (badge(history.badge, false)) " "
                (frame.link(&RoundAddress::of_change(&history.name), "See where it stands"))
            }
        },
        (RoundPhase::Replaced | RoundPhase::Latest | RoundPhase::Deleted, _) => html! {},
    }
}

fn unlisted(view: &RoundView, layout: &Layout) -> Markup {
    let listed = view.open_findings().count();
    let why = match view.phase {
        RoundPhase::Running(_) => "More are listed once there is a verdict.",
        RoundPhase::Replaced => "Only some of an earlier round's are kept.",
        RoundPhase::Latest | RoundPhase::Stale(_) | RoundPhase::Deleted => {
            "There was no room to keep the others. The verdict counts them all, and `reviewrun review` in a checkout lists them."
        }
    };
    html! {
        @if layout.unlisted > 0 {
            p #unlisted .notice { (listed) " of " (listed + layout.unlisted) " open findings are listed. " (prose(why)) }
        }
    }
}

fn about(frame: &Frame, view: &RoundView) -> Markup {
    let (about, report) = (&view.about, &view.report);
    let revision = |name: &Option<String>, commit: &str| {
        let commit = (!commit.is_empty()).then(|| short_head(commit));
        let parts: Vec<_> = name.iter().cloned().chain(commit).collect();
        parts.join(" at ")
    };
    let change = match &view.history {
        Some(history) => frame.link(&RoundAddress::of_change(&history.name), &about.change),
        None => html! { (inert_line(&about.change)) },
    };
    let facts = [
        ("Repository", about.repository.clone()),
        (if about.branch.is_some() { "Branch" } else { "Head" }, revision(&about.branch, &view.head)),
        ("Base", revision(&about.base, &report.commits.base)),
        ("Run", about.run.clone().unwrap_or_default()),
        ("Policy", report.policy.clone()),
    ];
    html! {
        dl #about {
            div { dt { "Change" } dd { (change) @if let Some(title) = &about.title { ": " (inert_line(title)) } } }
            @if let Some(pull) = &about.pull_request {
                div { dt { "Pull request" } dd { a href=[pull.url.as_ref()] { (pull.mention) } } }
            }
            @for (label, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
                div { dt { (label) } dd { (inert_line(text)) } }
            }
            @if let Some(at) = about.at {
                div { dt { "When" } dd { (time(at)) @if report.conclusion.round > 0 { ", round " (report.conclusion.round) } } }
            }
        }
    }
}

fn next(view: &RoundView, layout: &Layout) -> Option<PageSection> {
    let review_again =
        [Step { text: "Review it again:".to_owned(), commands: view.report.venue.review().into_iter().collect() }];
    let steps: &[Step] = match view.phase {
        RoundPhase::Latest | RoundPhase::Deleted => &layout.next,
        RoundPhase::Stale(_) => &review_again,
        RoundPhase::Running(_) | RoundPhase::Replaced => &[],
    };
    let body = html! {
        @for step in view.first_step.iter().chain(steps) {
            p { (inert_line(&step.text)) }
            @for command in &step.commands { pre.command { (inert(command)) } }
        }
    };
    (!steps.is_empty()).then(|| PageSection::new("next", layout::NEXT, body))
}

fn rounds(frame: &Frame, view: &RoundView, history: &ChangeHistory) -> Option<PageSection> {
    let last = history.record.rounds.last()?;
    let looking_back = view.report.retrospective.iter().filter(|looked| looked.keeps_growing());
    let body = html! {
        table {
            thead { tr { th { "Verdict" } th { "Round" } th { "Head" } th { "Ended" } th { "Why" } } }
            tbody {
                @for round in history.record.rounds.iter().rev() {
                    @let is_outdated = round.verdict == Verdict::Pass && round.number != last.number;
                    tr id={ "round-" (round.number) } {
                        td.short { (badge(Badge::Verdict(round.verdict), is_outdated)) }
                        td.short {
                            (frame.link(&RoundAddress::of_round(&history.name, round.number), &format!("round {}", round.number)))
                        }
                        td { (short_head(&round.head)) }
                        td.short { (time(round.at)) }
                        td.text {
                            (prose(&summary(round.verdict, round.blocking, &round.causes)))
                            @for caveat in &round.caveats { " " (prose(caveat)) }
                        }
                    }
                }
            }
        }
        @for line in looking_back.flat_map(retrospective::lines) { p { (prose(&line)) } }
    };
    Some(PageSection::new("rounds", "Rounds", body))
}
