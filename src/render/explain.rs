//! A change's ledger in plain words.

use super::layout::cause_text;
use super::terminal::{self, lines};
use super::{Venue, caption, ending, retrospective, short_head};
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::record::retrospective::Retrospective;
use crate::review::record::{Entry, PastRound, Record};
use crate::review::text::{count, some_of};
use crate::review::waiver::{Disposition, Waiver};

const SHOWN_ROUNDS: usize = 20;
const SHOWN_FINDINGS: usize = 200;

/// `change` names it, such as "Branch fix-login".
pub fn render(change: &str, record: &Record, waivers: &[Waiver]) -> String {
    let Some(last) = record.rounds.last() else {
        return lines([format!("{change} has not been reviewed yet.")]) + "\n";
    };
    let opening =
        format!("{change} has had {}. The last ended in {}.", count(last.number as usize, "round"), last.verdict);
    let reasons = last.causes.iter().map(cause_text).chain(last.caveats.clone()).map(|reason| format!("  {reason}"));
    let sections = [
        lines([opening].into_iter().chain(reasons)),
        section("What was reviewed", rounds(record, last)),
        section("What was found, and how it ended", findings(record)),
        section("Who decided what", waivers.iter().map(decision).collect()),
        section("What the last round left out", left_out(last)),
    ];
    let looked = Retrospective::of(record).map(|looked| section("Retrospective", retrospective::lines(&looked)));
    sections.into_iter().chain(looked).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// One finding in full, with its history.
pub fn finding(entry: &Entry, waivers: &[Waiver], venue: &Venue) -> String {
    let finding = &entry.finding;
    let own = waivers.iter().filter(|waiver| waiver.finding.as_ref() == Some(&finding.id));
    let history = [history(entry)].into_iter().chain(own.map(decision)).collect();
    format!("{}\n\n{}\n", terminal::finding(finding, venue), section("History", history))
}

fn history(Entry { finding, raised_in, .. }: &Entry) -> String {
    format!("Raised by {} in round {raised_in}; {}", finding.reviewer, ending(finding))
}

/// A line for each reviewer, in columns.
fn reviewer_lines(rows: &[ReviewerRow]) -> impl Iterator<Item = String> {
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    rows.iter().map(move |row| format!("  {:width$}  {:8}  {}", row.name, format!("{:?}", row.outcome), row.message))
}

fn section(title: &str, items: Vec<String>) -> String {
    let items = if items.is_empty() { vec!["Nothing.".to_owned()] } else { items };
    lines([title.to_owned()].into_iter().chain(items.into_iter().map(|item| format!("  {item}"))))
}

fn rounds(record: &Record, last: &PastRound) -> Vec<String> {
    let shown = &record.rounds[record.rounds.len().saturating_sub(SHOWN_ROUNDS)..];
    let earlier = (last.number as usize).saturating_sub(shown.len());
    let line = |round: &PastRound| {
        let (at, files) = (round.at.strftime("%F %R UTC"), count(round.files as usize, "file"));
        let (head, base) = (short_head(&round.head), short_head(&round.commits.base));
        format!("Round {}, {at}: {files} of {head}, against {base}: {}", round.number, round.verdict)
    };
    let earlier = (earlier > 0).then(|| format!("{} not shown.", count(earlier, "earlier round")));
    earlier.into_iter().chain(shown.iter().map(line)).chain(reviewer_lines(&last.reviewers)).collect()
}

fn findings(record: &Record) -> Vec<String> {
    let story = |entry: &Entry| {
        let finding = &entry.finding;
        [format!("{} ({}): {}", caption(finding), finding.severity, finding.gist()), format!("  {}", history(entry))]
    };
    let mut items: Vec<_> = record.findings.iter().take(SHOWN_FINDINGS).flat_map(story).collect();
    let more = record.findings.len().saturating_sub(SHOWN_FINDINGS);
    items.extend((more > 0).then(|| format!("{} not shown.", count(more, "lesser finding"))));
    items.extend(record.unlisted.iter().map(|unlisted| {
        format!(
            "{} of {} did not fit in the record.",
            count(unlisted.blockers as usize, "open blocker"),
            unlisted.reviewer
        )
    }));
    items
}

/// "Ann excused tests on 0123abc: the database is down". The text is not yet inert.
pub fn decision(waiver: &Waiver) -> String {
    let head = short_head(waiver.head.as_deref().unwrap_or_default());
    let act = match (&waiver.finding, waiver.disposition.unwrap_or_default(), &waiver.reviewer) {
        (Some(id), Disposition::AcceptedRisk, _) => format!("waived {id} as an accepted risk"),
        (Some(id), Disposition::FalsePositive, _) => format!("dismissed {id} as a false positive"),
        (Some(id), Disposition::Deferred, _) => format!("deferred {id}"),
        (None, _, Some(reviewer)) => format!("excused {reviewer} on {head}"),
        (None, _, None) => format!("approved {head}"),
    };
    let until = waiver.until.map(|until| format!(" until {}", until.strftime("%F %R UTC"))).unwrap_or_default();
    let reach = match (&waiver.finding, &waiver.head, &waiver.seen) {
        (Some(_), Some(_), _) => format!(" on {head} only"),
        (Some(_), None, Some(_)) => " for this difference only".to_owned(),
        _ => String::new(),
    };
    format!("{} {act}{reach}{until}: {}", waiver.by, waiver.reason)
}

fn left_out(round: &PastRound) -> Vec<String> {
    let absent = round.reviewers.iter().filter(|row| row.outcome != Standing::Complete);
    let uncovered = (!round.uncovered.is_empty()).then(|| format!("No reviewer covers {}", some_of(&round.uncovered)));
    absent.map(ReviewerRow::name_and_message).chain(uncovered).collect()
}
