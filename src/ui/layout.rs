//! The parts that the pages share.

use maud::{DOCTYPE, Markup, html};

use super::Site;
use crate::render::layout::Card;
use crate::render::{Venue, ending};
use crate::review::finding::{Finding, State};
use crate::review::text::inert;
use crate::review::verdict::Verdict;

/// A page that `is_live` loads itself again every few seconds.
pub fn page(site: &Site, title: &str, is_live: bool, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if is_live { meta http-equiv="refresh" content="3"; }
                title { (title) " · reviewrun" }
                link rel="stylesheet" href={ (site.root) "/style.css" };
            }
            body {
                nav { a href=(site.root) { "reviewrun" } " / " (site.namespace) }
                main { (body) }
            }
        }
    }
}

pub fn link(site: &Site, kind: &str, name: &str, text: &str) -> Markup {
    html! { a href={ (site.root) "/" (kind) "/" (name) } { (inert(text)) } }
}

pub fn verdict(verdict: Option<Verdict>) -> Markup {
    let word = verdict.map_or("Running".to_owned(), |verdict| verdict.to_string());
    html! { span class={ "badge " (word) } { (word) } }
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Markup {
    html! {
        @for finding in findings {
            article.finding.blocking[finding.blocking].closed[finding.state != State::Open] {
                header {
                    b class=(finding.severity) { (finding.severity) } " "
                    b { (inert(&finding.rule)) } " " (inert(&finding.location().unwrap_or_default()))
                    small { (finding.reviewer) " · " (finding.id) " · " (inert(&ending(finding))) }
                }
                p { (inert(&finding.message)) }
                @if let Some(quote) = &finding.quote {
                    pre { @if let Some(line) = finding.line { span.line { (line) } } (inert(quote)) }
                }
                @if finding.state == State::Open {
                    @let card = Card::of(finding, &Venue::default());
                    @for fact in card.evidence.iter().chain(&card.remedies) {
                        p { i { (fact.label) ": " } (inert(&fact.text)) }
                    }
                    @if let Some(proof) = &finding.proof { pre { (inert(proof)) } }
                }
            }
        }
    }
}
