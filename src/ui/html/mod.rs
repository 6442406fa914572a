//! The pages as HTML, and the parts that they share. `maud` escapes every text, and [`inert`] spells out controls.
//!
//! An element that may come, go or move has an id, by which `live.js` knows it again.

mod diff;
mod findings;
mod overview;
mod plots;
mod reviewers;
mod round;
mod trends;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, html};

pub use self::overview::page as overview;
pub use self::round::page as round;
use super::failure::PageFailure;
use super::listing::Badge;
use super::round::RoundAddress;
use crate::render::layout::Excerpt;
use crate::review::text::{count, inert, inert_line};

/// What stands around every page.
pub struct Frame {
    /// Every path starts with this secret, which keeps out the machine's other users and other sites' pages.
    pub root: String,
    /// The namespace or the repository.
    pub place: String,
}

impl Frame {
    pub fn href(&self, path: &str) -> String {
        format!("{}{path}", self.root)
    }

    fn page(&self, title: &str, body: &Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (inert_line(title)) " · reviewrun" }
                    link rel="stylesheet" href=(self.href("/style.css"));
                    script type="module" src=(self.href("/live.js")) {}
                }
                body {
                    header.site { a href=(self.root) { "reviewrun" } " / " (inert_line(&self.place)) }
                    p #connection role="alert" hidden {}
                    main { (body) }
                }
            }
        }
    }

    fn link(&self, address: &RoundAddress, text: &str) -> Markup {
        html! { a href=(self.href(&address.path())) { (inert_line(text)) } }
    }

    pub fn failure(&self, failure: &PageFailure) -> Markup {
        let (title, cause) = match failure {
            PageFailure::Absent(cause) => ("Not found", cause),
            PageFailure::Unread(cause) => ("Cannot show this page", cause),
        };
        let body = html! {
            h1 { (title) }
            p #cause { (inert(cause)) }
            p.muted { "This page keeps trying. " a href=(self.root) { "See all runs" } "." }
        };
        self.page(title, &body)
    }
}

/// One that is `outdated` has no color: green must mean that this code was reviewed.
fn badge(badge: Badge, outdated: bool) -> Markup {
    html! { span class={ "badge " (badge) @if outdated { " outdated" } } { (badge) } }
}

/// In the time zone of this machine, which is the reader's.
fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (at.to_zoned(TimeZone::system()).strftime("%F %R %Z")) } }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..0.001 => "under 1 ms".to_owned(),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{:.0} min", seconds / 60.0),
    }
}

/// The text, with what stands between backticks set as code.
fn prose(text: &str) -> Markup {
    let text = inert(&text.replace("\r\n", "\n"));
    let parts: Vec<_> = text.split('`').collect();
    // With an odd or a doubled backtick, it is unclear where the code is.
    if parts.len() % 2 == 0 || text.contains("``") {
        return html! { (text) };
    }
    html! {
        @for (index, part) in parts.iter().enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn preformatted(text: &str) -> Markup {
    html! { pre { (inert(text.replace("\r\n", "\n").trim_end())) } }
}

fn excerpt(excerpt: &Excerpt) -> Markup {
    html! {
        (preformatted(&excerpt.shown))
        @if excerpt.hidden_lines > 0 {
            details { summary { (count(excerpt.hidden_lines, "more line")) } (preformatted(excerpt.whole)) }
        }
    }
}
