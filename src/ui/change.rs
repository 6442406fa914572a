//! One change: its rounds, and how each finding stands.

use maud::{Markup, html};

use super::{Site, layout};
use crate::api::ReviewRecord;
use crate::render::short_head;
use crate::review::text::inert;

pub fn page(site: &Site, record: &ReviewRecord) -> Markup {
    let spec = &record.spec;
    let body = html! {
        h1 { (layout::verdict(spec.current.verdict)) " " (inert(&spec.change)) }
        p.muted { (inert(&spec.url)) }
        h2 { "Rounds" }
        table {
            @for round in spec.ledger.rounds.iter().rev() {
                tr {
                    td { (round.number) }
                    td { (layout::verdict(Some(round.verdict))) }
                    td { (layout::link(site, "runs", &round.run, &short_head(&round.head))) }
                    td { (round.at.strftime("%Y-%m-%d %H:%M UTC")) }
                    td.muted {
                        @for text in round.causes.iter().map(|cause| &cause.message).chain(&round.caveats) { (inert(text)) " " }
                    }
                }
            }
        }
        h2 { "Findings" }
        (layout::findings(spec.ledger.findings.iter().map(|entry| &entry.finding)))
    };
    layout::page(site, &spec.change, spec.current.verdict.is_none(), &body)
}
