//! A round's findings: each with its code, its evidence and what to do.

use maud::{Markup, html};

use super::round::PageSection;
use super::{Frame, diff, excerpt, preformatted, prose, reviewers};
use crate::render::ending;
use crate::render::layout::{self, Card, Fact, Layout};
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::text::{count, inert_line};
use crate::ui::code::RoundCode;
use crate::ui::round::{RoundPhase, RoundView};

/// In each section. The others open on a click.
const UNFOLDED: usize = 20;
/// In each section. A browser takes seconds to lay out more.
const LISTED: usize = 2000;

pub struct FindingLists<'a> {
    pub frame: &'a Frame,
    pub view: &'a RoundView,
    pub code: &'a RoundCode,
}

/// The id that a link to the finding names. It is inside the fold, so that the browser opens that.
pub fn anchor(finding: &Finding) -> String {
    format!("finding-{}", finding.id)
}

impl FindingLists<'_> {
    pub fn sections(&self, layout: &Layout) -> Vec<PageSection> {
        let blockers = if self.view.phase == RoundPhase::Replaced { "Blocked then" } else { layout::BLOCKERS };
        let advice = self.cards("advice", layout::ADVICE, &layout.advice);
        let sections = [
            self.cards("blockers", blockers, &layout.blockers),
            self.cards("on-purpose", layout::ON_PURPOSE, &layout.on_purpose),
            advice.map(|advice| PageSection { is_folded: true, ..advice }),
            self.closed(layout),
        ];
        sections.into_iter().flatten().collect()
    }

    fn cards(&self, id: &'static str, title: &str, cards: &[Card]) -> Option<PageSection> {
        let body = html! {
            @for (index, card) in cards.iter().take(LISTED).enumerate() { (self.card(card, index < UNFOLDED)) }
            (left_out(cards.len()))
        };
        (!cards.is_empty()).then(|| PageSection::new(id, &format!("{title} ({})", cards.len()), body))
    }

    fn card(&self, card: &Card, is_unfolded: bool) -> Markup {
        let finding = card.finding;
        let since = self.since(finding);
        let (gist, rest) = finding.message.split_once('\n').unwrap_or((&finding.message, ""));
        html! {
            details.finding.blocking[finding.blocking && since.is_none()] id={ "card-" (finding.id) } open[is_unfolded] {
                summary {
                    (heading(finding, gist))
                    @if let Some(since) = &since { " " span.since { "Since then: " (inert_line(since)) } }
                }
                div id=(anchor(finding)) {
                    @if !rest.trim().is_empty() { p.lines { (prose(rest.trim())) } }
                    (diff::around(finding, self.code))
                    (facts(&card.evidence))
                    @if let Some(proof) = &card.proof { p { b { "proof:" } } (excerpt(proof)) }
                    @if finding.scope == FindingScope::Change { (reviewers::log_link(self.frame, self.view, &finding.reviewer)) }
                    (facts(&card.remedies))
                    @if let Some(replacement) = &finding.replacement {
                        div.replacement { p { b { "replace with:" } } (diff::replacement(finding, replacement)) }
                    }
                    @if let Some(test) = card.test {
                        details.test { summary { "Its test, in " (inert_line(&test.path)) } (preformatted(&test.content)) }
                    }
                    p.muted { small { "id " (finding.id) ", from " (inert_line(&finding.reviewer)) } }
                }
            }
        }
    }

    /// How a finding of a replaced round stands now.
    fn since(&self, finding: &Finding) -> Option<String> {
        if self.view.phase != RoundPhase::Replaced {
            return None;
        }
        Some(match self.view.history.as_ref()?.record.finding(&finding.id) {
            Some(now) if now.state == State::Open => "still open".to_owned(),
            Some(now) => ending(now),
            None => "no longer in the ledger".to_owned(),
        })
    }

    /// The layout has those that this round fixed. The change's last round also lists the earlier ones.
    fn closed(&self, layout: &Layout) -> Option<PageSection> {
        let mut closed = layout.closed.clone();
        if let Some(history) = self.view.history.as_ref().filter(|_| self.view.phase != RoundPhase::Replaced) {
            let round = self.view.report.conclusion.round;
            let is_fixed_earlier = |finding: &&Finding| {
                let is_of_this_round = finding.closure.as_ref().is_some_and(|closure| closure.round == round);
                finding.state == State::Fixed && !is_of_this_round
            };
            closed.extend(history.record.findings.iter().map(|entry| &entry.finding).filter(is_fixed_earlier));
        }
        let body = html! {
            @for finding in closed.iter().take(LISTED) {
                div.finding id={ "closed-" (finding.id) } {
                    (heading(finding, finding.gist()))
                    p { (inert_line(&ending(finding))) " " small.muted { "id " (finding.id) } }
                }
            }
            (left_out(closed.len()))
        };
        let title = format!("{} ({})", layout::CLOSED, closed.len());
        let is_folded = closed.len() > UNFOLDED;
        (!closed.is_empty()).then(|| PageSection { is_folded, ..PageSection::new("closed", &title, body) })
    }
}

fn heading(finding: &Finding, gist: &str) -> Markup {
    html! {
        b class={ "severity " (finding.severity) } { (finding.severity) } " "
        b { (prose(gist.trim_end())) } " "
        span.place { (inert_line(&finding.rule)) @if let Some(location) = finding.location() { " at " (inert_line(&location)) } }
    }
}

fn facts(facts: &[Fact]) -> Markup {
    html! { @for fact in facts { p.lines { b { (fact.label) ": " } (prose(fact.text.trim_end())) } } }
}

fn left_out(all: usize) -> Markup {
    html! {
        @if all > LISTED {
            p.notice { (count(all - LISTED, "more finding")) " not shown; see " code { "reviewrun review --format json" } "." }
        }
    }
}
