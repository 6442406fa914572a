//! Horizontal bars on one scale: a chart or a timeline.

use maud::{Markup, html};

use crate::review::text::inert;

pub struct Bar {
    pub label: String,
    /// Each part's class and length.
    pub parts: Vec<(String, f64)>,
    pub caption: String,
}

impl Bar {
    pub fn plain(label: &str, length: f64, caption: String) -> Self {
        Self { label: label.to_owned(), parts: vec![("Running".to_owned(), length)], caption }
    }

    /// Each part's class, start and length.
    fn placed(&self) -> impl Iterator<Item = (&str, f64, f64)> {
        self.parts.iter().scan(0.0, |end, (class, length)| {
            *end += length;
            Some((class.as_str(), *end - length, *length))
        })
    }
}

pub fn bars(title: &str, bars: &[Bar]) -> Markup {
    let ends = bars.iter().flat_map(Bar::placed).map(|(_, start, length)| start + length);
    let scale = ends.fold(f64::EPSILON, f64::max);
    let percent = |value: f64| format!("{:.2}%", 100.0 * value / scale);
    html! {
        figure {
            figcaption { (title) }
            @for bar in bars {
                span { (inert(&bar.label)) }
                svg role="img" aria-label=(bar.caption) {
                    @for (class, start, length) in bar.placed() {
                        rect class=(class) x=(percent(start)) width=(percent(length)) height="100%" { title { (class) } }
                    }
                }
                span.muted { (bar.caption) }
            }
        }
    }
}
