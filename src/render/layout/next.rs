//! What to do after a round, with the exact commands.

use crate::render::venue::Venue;
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::outcome::Cause;
use crate::review::verdict::Verdict;

pub struct Step {
    pub text: String,
    pub commands: Vec<String>,
}

impl Step {
    fn new(text: &str, commands: impl IntoIterator<Item = String>) -> Self {
        let commands: Vec<_> = commands.into_iter().collect();
        let end = if commands.is_empty() { '.' } else { ':' };
        Self { text: format!("{text}{end}"), commands }
    }
}

/// Empty for a Pass.
pub fn steps(conclusion: &Conclusion, venue: &Venue) -> Vec<Step> {
    let mut steps = Vec::new();
    match conclusion.verdict {
        Verdict::Pass | Verdict::NeedsHuman => {}
        Verdict::MustFix => {
            steps.push(repair(venue));
            steps.extend(waive(conclusion, venue));
        }
        Verdict::Inconclusive => {
            steps.push(retry("Remove the cause, then", venue));
            steps.extend(excuse(conclusion, venue));
        }
        Verdict::Cancelled => steps.push(retry("If this head still needs a verdict,", venue)),
    }
    if conclusion.causes.iter().any(Cause::needs_approval) {
        steps.push(approve(conclusion.verdict, venue));
    }
    steps
}

fn repair(venue: &Venue) -> Step {
    let text = match venue {
        Venue::Branch { .. } | Venue::Unrecorded { .. } => "Repair the code, then review it again",
        Venue::Run { .. } => "Repair the code and push it, then submit it again",
        Venue::Job | Venue::PullRequest { .. } => "Repair the code and push it, which starts a new review",
    };
    Step::new(text, venue.review())
}

fn waive(conclusion: &Conclusion, venue: &Venue) -> Option<Step> {
    let first = conclusion.findings.iter().find(|finding| finding.blocking)?;
    let id = if conclusion.blocking == 1 { &first.id } else { "ID" };
    let text = match venue {
        Venue::Job => "To accept a finding instead, a maintainer comments this and runs the job again",
        Venue::PullRequest { .. } => "To accept a finding instead, a maintainer comments on the pull request",
        Venue::Branch { .. } | Venue::Unrecorded { .. } | Venue::Run { .. } => "To accept a finding instead, waive it",
    };
    Some(Step::new(text, [venue.waive(id)?]))
}

fn retry(opening: &str, venue: &Venue) -> Step {
    let action = match venue {
        Venue::Job => "run the job again",
        Venue::PullRequest { .. } => "comment on the pull request",
        Venue::Branch { .. } | Venue::Unrecorded { .. } | Venue::Run { .. } => "review it again",
    };
    Step::new(&format!("{opening} {action}"), venue.retry())
}

fn excuse(conclusion: &Conclusion, venue: &Venue) -> Option<Step> {
    let stuck = conclusion.reviewers.iter().filter(|row| matches!(row.outcome, Standing::Failed | Standing::Partial));
    // Where the whole run broke off, no reviewer has a cause of its own, and there is no round to excuse it in.
    let mut causing = stuck.filter(|row| conclusion.causes.iter().any(|cause| cause.message == row.name_and_message()));
    let name = &causing.next()?.name;
    Some(Step::new(&format!("If {name} cannot finish on this head, excuse it"), [venue.excuse(name)?]))
}

fn approve(verdict: Verdict, venue: &Venue) -> Step {
    let opening = if verdict == Verdict::NeedsHuman { "A person" } else { "After that, a person" };
    let action = match venue {
        Venue::Branch { .. } | Venue::Run { .. } => "reads the change and approves it",
        Venue::Unrecorded { .. } => "must approve the change where it is kept: on its branch or its pull request",
        Venue::Job => "who owns the code reads the change, comments this and runs the job again",
        Venue::PullRequest { .. } => "who owns the code reads the change and comments on the pull request",
    };
    // A cluster starts the next round by itself.
    let review = if matches!(venue, Venue::Branch { .. }) { venue.review() } else { None };
    Step::new(&format!("{opening} {action}"), venue.approve().into_iter().chain(review))
}
