//! A later round: the reviewer accounts for each of its findings, and one on which it is silent stays open.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::claim::{self, Candidate};
use super::gathered::report_unplaced;
use super::page::{QuotePlace, ShownFile};
use super::prompt;
use super::session::{AgentSession, in_parallel};
use crate::review::finding::judgement::{Dispute, HEARINGS, Ruling};
use crate::review::finding::{Finding, State};
use crate::review::outcome::Cause;

#[derive(Default)]
pub struct Earlier {
    /// Those that stand.
    pub findings: Vec<Finding>,
    /// Those whose checks an earlier round did not finish.
    pub unverified: Vec<Candidate>,
}

#[derive(Deserialize, JsonSchema)]
struct RecheckAnswer {
    status: RecheckStatus,
    evidence: String,
    /// Where it stands now, if its line was edited or never found.
    quote: Option<String>,
    /// The file that holds the quote, if it is another.
    file: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum RecheckStatus {
    Stands,
    Fixed,
    Refuted,
}

enum Recheck {
    Stands(Finding),
    Unverified(Candidate),
    Closed,
}

pub fn account_for(session: &AgentSession) -> Earlier {
    let findings = session.briefing.memory.findings.iter().filter(|finding| finding.ruling() != Some(Ruling::Refuted));
    let fates = in_parallel(findings, |finding| {
        account(session, finding.clone()).unwrap_or_else(|cause| {
            session.fall_short(&format!("it did not answer for {}", finding.id), cause);
            if finding.state == State::Fixed { Recheck::Closed } else { Recheck::Stands(finding.clone()) }
        })
    });
    let mut earlier = Earlier::default();
    for fate in fates {
        match fate {
            Recheck::Stands(finding) => {
                if awaits_a_place(session, &finding) {
                    report_unplaced(session, &finding);
                }
                earlier.findings.push(Finding { state: State::Open, closure: None, ..finding });
            }
            Recheck::Unverified(candidate) => earlier.unverified.push(candidate),
            Recheck::Closed => {}
        }
    }
    earlier
}

/// For a finding whose line is not found. Left at that, it would never be verified, and so never block.
fn awaits_a_place(session: &AgentSession, finding: &Finding) -> bool {
    finding.state == State::Open && finding.ruling() == Some(Ruling::Unverified) && session.is_serious(finding)
}

fn account(session: &AgentSession, mut finding: Finding) -> Result<Recheck, Cause> {
    let memory = &session.briefing.memory;
    let path = finding.file.clone().unwrap_or_default();
    let page = session.page(&path)?;
    let place = page.follow(&finding);
    let was_fixed = finding.state == State::Fixed;
    let is_on_a_row = finding.line.is_none() && finding.quote.is_some();
    match place {
        Some(place) if finding.ruling() == Some(Ruling::Unverified) => {
            return Ok(Recheck::Unverified(Candidate::at(finding, &page, place)));
        }
        Some(place) => finding = page.put(finding, place),
        // A repair elsewhere can be undone. One of the line itself holds while that line is gone.
        None if was_fixed => return Ok(Recheck::Closed),
        // The ledger sees to this for a file that the head had, and cannot for a deleted one.
        None if is_on_a_row && !page.is_empty() && session.task.change.file(&path).is_none() => {
            session.close_earlier(&finding, State::Fixed, "the file is back to the base's content".to_owned());
            return Ok(Recheck::Closed);
        }
        None => {}
    }
    let mut judgement = finding.judgement.clone().unwrap_or_default();
    let disputes = memory.disputes.iter().filter(|dispute| dispute.finding == finding.id);
    let disputes: Vec<_> = disputes.take(HEARINGS.saturating_sub(judgement.heard.len())).collect();
    let passes = match (&judgement.test, &session.lab) {
        (Some(test), Some(lab)) => Some(lab.test(test, false)?.0 == 0 && lab.test(test, false)?.0 == 0),
        (Some(_), None) => Some(false),
        (None, _) => None,
    };

    // The same code gets the same answer: asking again until the model gives in must not be a way to pass.
    let is_edited = judgement.basis != memory.basis;
    let may_be_fixed = is_edited || passes == Some(true);
    if was_fixed && may_be_fixed && (passes == Some(true) || passes.is_none() && memory.is_unchanged) {
        return Ok(Recheck::Closed);
    }
    let has_news = !disputes.is_empty() || (may_be_fixed && !(was_fixed && passes == Some(false)));
    if !has_news && !awaits_a_place(session, &finding) {
        return Ok(Recheck::Stands(finding));
    }

    let answer = ask(session, &finding, &page, passes, &disputes)?;
    judgement.heard.extend(disputes.iter().map(|dispute| dispute.digest()));
    judgement.basis.clone_from(&memory.basis);
    let objection = match answer.status {
        RecheckStatus::Stands => None,
        _ if passes == Some(false) => Some("its reviewer would close it, but its test still fails"),
        RecheckStatus::Fixed if !may_be_fixed => Some("its reviewer calls it fixed, but nothing has changed"),
        RecheckStatus::Refuted if disputes.is_empty() => {
            Some("its reviewer would withdraw it, but nobody has disputed it")
        }
        RecheckStatus::Fixed | RecheckStatus::Refuted => {
            let state = if answer.status == RecheckStatus::Fixed { State::Fixed } else { State::Refuted };
            session.close_earlier(&finding, state, answer.evidence);
            return Ok(Recheck::Closed);
        }
    };
    if judgement.ruling == Ruling::Confirmed {
        judgement.reason = objection.map_or_else(|| format!("it still stands: {}", answer.evidence), str::to_owned);
    }
    finding.judgement = Some(judgement);
    match answer.quote.filter(|_| place.is_none()) {
        Some(quote) => relocate(session, finding, &answer.file.unwrap_or(path), &quote),
        None => Ok(Recheck::Stands(finding)),
    }
}

fn relocate(session: &AgentSession, finding: Finding, file: &str, quote: &str) -> Result<Recheck, Cause> {
    let Some(page) = claim::page_named(session, file, quote)? else { return Ok(Recheck::Stands(finding)) };
    Ok(match page.locate(quote, finding.line) {
        Some(place) if finding.ruling() == Some(Ruling::Unverified) => {
            Recheck::Unverified(Candidate::at(finding, &page, place))
        }
        // A replacement was made for the line as it was.
        Some(place) => Recheck::Stands(page.put(Finding { replacement: None, ..finding }, place)),
        None => Recheck::Stands(finding),
    })
}

fn ask(
    session: &AgentSession,
    finding: &Finding,
    page: &ShownFile,
    passes: Option<bool>,
    disputes: &[&Dispute],
) -> Result<RecheckAnswer, Cause> {
    let edited: Vec<_> = session.briefing.diffs.keys().take(50).collect();
    let case = json!({"finding": prompt::described(finding), "itsTestPassesNow": passes, "filesEditedSince": edited});
    let mut case = prompt::data("Your earlier finding", &case.to_string());
    let place = page.follow(finding).unwrap_or(QuotePlace::Line(finding.line.unwrap_or(1)));
    case += &prompt::data("The code as it is now", &page.excerpt(place));
    case.extend(disputes.iter().map(|dispute| prompt::data("The author disputes it", &dispute.evidence)));
    session.ask(None, &[&case, prompt::ANSWER], |answer: RecheckAnswer| match answer.evidence.trim() {
        "" => Err("it gives no evidence".to_owned().into()),
        _ => Ok(answer),
    })
}
