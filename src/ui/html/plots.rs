//! Horizontal bars on one scale: a chart or a timeline.

use maud::{Markup, html};

use crate::review::text::inert_line;

/// The color of a bar that stands for no verdict.
const PLAIN: &str = "Plain";
/// The color of what a share leaves.
pub const REST: &str = "Rest";

pub struct Plot {
    pub id: &'static str,
    pub title: &'static str,
    pub bars: Vec<Bar>,
    /// Each color's class and meaning.
    pub legend: Vec<(String, String)>,
    /// What the bars count, or leave out.
    pub note: String,
}

pub struct Bar {
    pub label: String,
    pub parts: Vec<BarPart>,
    pub caption: String,
}

pub struct BarPart {
    pub class: String,
    pub length: f64,
    pub tooltip: String,
}

impl Bar {
    pub fn plain(label: &str, length: f64, caption: String) -> Self {
        let part = BarPart { class: PLAIN.to_owned(), length, tooltip: caption.clone() };
        Self { label: label.to_owned(), parts: vec![part], caption }
    }

    fn length(&self) -> f64 {
        self.parts.iter().map(|part| part.length).sum()
    }

    /// Each part, and where it starts.
    fn placed(&self) -> impl Iterator<Item = (&BarPart, f64)> {
        self.parts.iter().scan(0.0, |end, part| {
            let start = *end;
            *end += part.length;
            Some((part, start))
        })
    }
}

impl Plot {
    /// Nothing if it has no bars.
    pub fn markup(&self) -> Markup {
        let scale = self.bars.iter().map(Bar::length).fold(f64::EPSILON, f64::max);
        let percent = |value: f64| format!("{:.2}%", 100.0 * value / scale);
        html! {
            @if !self.bars.is_empty() {
                figure id=(self.id) {
                    figcaption { (self.title) }
                    @for bar in &self.bars {
                        span { (inert_line(&bar.label)) }
                        svg role="img" aria-label=(bar.caption) {
                            @for (part, start) in bar.placed() {
                                rect class=(part.class) x=(percent(start)) width=(percent(part.length)) height="100%" {
                                    title { (part.tooltip) }
                                }
                            }
                        }
                        span.caption { (bar.caption) }
                    }
                    p.legend {
                        @for (class, meaning) in &self.legend { span { i class=(class) {} (meaning) } " " }
                        (self.note)
                    }
                }
            }
        }
    }
}
