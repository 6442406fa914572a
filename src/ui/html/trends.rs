//! The overview's plots. Those by day count exactly the runs that are listed.

use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::duration;
use super::plots::{Bar, BarPart, Plot, REST};
use crate::render::stats::Stats;
use crate::review::text::count;
use crate::ui::listing::{Badge, ListedRun, RunListing};

const DAYS: usize = 7;
const RULES: usize = 7;

/// A day's label and its runs.
type Day<'a> = (String, &'a [&'a ListedRun]);

/// `runs` are newest first.
pub fn plots(runs: &[&ListedRun], listing: &RunListing) -> Markup {
    // An outline's ages are too coarse to tell the day.
    let days = if listing.is_outline { vec![("All".to_owned(), runs)] } else { days(runs) };
    html! {
        @for plot in [verdicts(runs, &days), work(runs, &days), tokens(&days), noise(listing)] { (plot.markup()) }
    }
}

/// The last days that have runs, and then all earlier ones as one.
fn days<'a>(mut runs: &'a [&'a ListedRun]) -> Vec<Day<'a>> {
    let zone = TimeZone::system();
    let date = |run: &ListedRun| zone.to_datetime(run.at).date();
    let mut days = Vec::new();
    while let Some(newest) = runs.first() {
        if days.len() == DAYS {
            days.push(("Earlier".to_owned(), runs));
            break;
        }
        let (day, earlier) = runs.split_at(runs.partition_point(|run| date(run) == date(newest)));
        days.push((date(newest).to_string(), day));
        runs = earlier;
    }
    days
}

/// Each badge that the runs have, and how many have it.
fn tally(runs: &[&ListedRun]) -> Vec<(Badge, usize)> {
    let counted = Badge::ALL.map(|badge| (badge, runs.iter().filter(|run| run.badge == badge).count()));
    counted.into_iter().filter(|&(_, number)| number > 0).collect()
}

fn verdicts(runs: &[&ListedRun], days: &[Day]) -> Plot {
    let part = |(badge, number): (Badge, usize)| BarPart {
        class: badge.to_string(),
        length: number as f64,
        tooltip: format!("{number} {badge}"),
    };
    let bar = |(label, runs): &Day| Bar {
        label: label.clone(),
        parts: tally(runs).into_iter().map(part).collect(),
        caption: count(runs.len(), "run"),
    };
    let legend = tally(runs).into_iter().map(part).map(|part| (part.class, part.tooltip)).collect();
    Plot { id: "verdicts", title: "Verdicts", bars: days.iter().map(bar).collect(), legend, note: String::new() }
}

fn work(runs: &[&ListedRun], days: &[Day]) -> Plot {
    let bar = |(label, runs): &Day| {
        let mut times: Vec<_> = runs.iter().filter_map(|run| run.effort.seconds).collect();
        times.sort_by(f64::total_cmp);
        let upper = *times.get(times.len() / 2)?;
        let median = f64::midpoint(times[(times.len() - 1) / 2], upper);
        Some(Bar::plain(label, median, format!("{} ({})", duration(median), count(times.len(), "run"))))
    };
    let mut note = "The median of each run's slowest reviewer.".to_owned();
    let reused = runs.iter().filter(|run| run.effort.is_reused).count();
    if reused > 0 {
        note += &format!(" It leaves out {}.", count(reused, "reused run"));
    }
    Plot { id: "work", title: "Work", bars: days.iter().filter_map(bar).collect(), legend: Vec::new(), note }
}

fn tokens(days: &[Day]) -> Plot {
    let bar = |(label, runs): &Day| {
        let tokens: u64 = runs.iter().map(|run| run.effort.tokens).sum();
        (tokens > 0).then(|| Bar::plain(label, tokens as f64, tokens.to_string()))
    };
    let note = "Sent and received.".to_owned();
    Plot { id: "tokens", title: "Model tokens", bars: days.iter().filter_map(bar).collect(), legend: Vec::new(), note }
}

fn noise(listing: &RunListing) -> Plot {
    let mut rules = Stats::of(0, &listing.endings).rules;
    rules.retain(|row| row.false_positives > 0);
    rules.sort_by(|a, b| b.false_share.total_cmp(&a.false_share).then(b.findings.cmp(&a.findings)));
    let bars = rules.iter().take(RULES).map(|row| {
        let caption = format!("{} of {}", row.false_positives, count(row.findings, "finding"));
        let mut bar = Bar::plain(row.rule.unwrap_or_default(), row.false_share, caption);
        bar.parts.push(BarPart { class: REST.to_owned(), length: 1.0 - row.false_share, tooltip: "the others".into() });
        bar
    });
    let note = "By rule, over all changes, whatever the filter.".to_owned();
    Plot { id: "noise", title: "Dismissed as false", bars: bars.collect(), legend: Vec::new(), note }
}
