//! Which findings get a comment on their line, and which of those comments are out of date.

use super::Comment;
use super::markers::Markers;
use crate::review::change::outline::Outline;
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::record::Record;

const FINDING: &str = "finding";

#[derive(Default)]
pub struct InlinePlan<'a> {
    pub new: Vec<InlineFinding<'a>>,
    pub outdated: Vec<Outdated<'a>>,
}

pub struct InlineFinding<'a> {
    pub finding: &'a Finding,
    pub path: &'a str,
    pub line: u32,
}

/// A comment whose finding has changed its state.
pub struct Outdated<'a> {
    pub finding: &'a Finding,
    pub comment: i64,
    /// Whether its thread is now to be resolved, or opened again. `None` leaves it as it is.
    pub resolve: Option<bool>,
}

fn state_word(state: State) -> String {
    format!("{state:?}")
}

/// The text of a finding's comment, under the marker that [`plan`] reads.
pub fn marked(finding: &Finding, text: &str, markers: Markers) -> String {
    markers.mark(&[FINDING, &finding.id, &state_word(finding.state)], text)
}

/// `told` is the last round whose findings have had their comments.
pub fn plan<'a>(
    ledger: &'a Record,
    told: u32,
    outline: &Outline,
    comments: &[Comment],
    markers: Markers,
) -> InlinePlan<'a> {
    let last_round = ledger.rounds.last().map(|round| round.number);
    let mut plan = InlinePlan::default();
    for entry in &ledger.findings {
        let finding = &entry.finding;
        let posted = comments
            .iter()
            .find_map(|comment| Some((comment.id, markers.in_comment(comment, &[FINDING, &finding.id])?)));
        if let Some((comment, shown)) = posted {
            let is_fixed = finding.state == State::Fixed;
            let was_fixed = shown == [state_word(State::Fixed)];
            if shown != [state_word(finding.state)] {
                plan.outdated.push(Outdated { finding, comment, resolve: (is_fixed != was_fixed).then_some(is_fixed) });
            }
        } else if let (FindingScope::Line, Some(path), Some(line)) = (finding.scope, &finding.file, finding.line) {
            let is_new = entry.raised_in > told && Some(entry.seen_in) == last_round;
            // A forge may refuse the whole review for one line outside the diff.
            if is_new && finding.state == State::Open && outline.adds(path, line) {
                plan.new.push(InlineFinding { finding, path, line });
            }
        }
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::super::samples::*;
    use super::*;
    use crate::review::change::outline::FileOutline;

    #[test]
    fn a_finding_gets_one_comment_which_follows_its_state() {
        use State::*;
        let outline =
            Outline { files: vec![FileOutline { path: "a.js".into(), added: vec![(3, 4)], ..FileOutline::default() }] };
        let cases = [
            ("new", Open, 3, 0, None, "comment"),
            ("outside the diff", Open, 9, 0, None, "nothing"),
            ("its round has had its comments", Open, 3, 1, None, "nothing"),
            ("waived at once", Waived, 3, 0, None, "nothing"),
            ("unchanged", Open, 3, 0, Some(Open), "nothing"),
            ("waived", Waived, 3, 1, Some(Open), "edit"),
            ("fixed", Fixed, 3, 1, Some(Open), "resolve"),
            ("back again", Open, 3, 1, Some(Fixed), "reopen"),
        ];
        for (name, state, line, told, shown, expected) in cases {
            let ledger = ledger_with(Finding { state, ..finding_on(line) });
            let earlier = shown.map(|state| marked(&Finding { state, ..finding_on(line) }, "Text", MARKERS));
            let comments = Vec::from_iter(earlier.map(|body| comment(1, "gate", &body)));
            let plan = plan(&ledger, told, &outline, &comments, MARKERS);
            let planned = match (&plan.new[..], &plan.outdated[..]) {
                ([], []) => "nothing",
                ([_], []) => "comment",
                ([], [Outdated { resolve: None, .. }]) => "edit",
                ([], [Outdated { resolve: Some(true), .. }]) => "resolve",
                ([], [Outdated { resolve: Some(false), .. }]) => "reopen",
                _ => "several",
            };
            assert_eq!(planned, expected, "{name}");
        }
    }
}
