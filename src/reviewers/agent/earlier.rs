//! A later round: the reviewer accounts for each of its findings, and one on which it is silent stays open.

use serde::Deserialize;
use serde_json::json;

use super::claim::{self, Candidate};
use super::prompt;
use super::session::{Session, in_parallel};
use crate::review::digest::line_digest;
use crate::review::finding::{Finding, State};
use crate::review::judgement::{Dispute, HEARINGS, Ruling};
use crate::review::outcome::Cause;

#[derive(Default)]
pub struct Earlier {
    /// Those that stand.
    pub findings: Vec<Finding>,
    /// Those whose checks an earlier round did not finish.
    pub unverified: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Answer {
    status: Status,
    evidence: String,
    /// Where it stands now, if its line was edited.
    quote: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Stands,
    Fixed,
    Refuted,
}

enum Fate {
    Stands(Finding),
    Unverified(Candidate),
    Closed,
}

pub fn account_for(session: &Session) -> Earlier {
    let findings = session.briefing.memory.findings.iter().filter(|finding| finding.ruling() != Some(Ruling::Refuted));
    let fates = in_parallel(findings, |finding| {
        account(session, finding.clone()).unwrap_or_else(|cause| {
            session.fall_short(&format!("it did not answer for {}", finding.id), cause);
            if finding.state == State::Fixed { Fate::Closed } else { Fate::Stands(finding.clone()) }
        })
    });
    let mut earlier = Earlier::default();
    for fate in fates {
        match fate {
            Fate::Stands(finding) => earlier.findings.push(Finding { state: State::Open, closure: None, ..finding }),
            Fate::Unverified(candidate) => earlier.unverified.push(candidate),
            Fate::Closed => {}
        }
    }
    earlier
}

fn account(session: &Session, mut finding: Finding) -> Result<Fate, Cause> {
    let memory = &session.briefing.memory;
    let path = finding.file.clone().unwrap_or_default();
    let text = if path.is_empty() { None } else { session.text(&path)? }.unwrap_or_default();
    let line = line_now(&finding, &text);
    let was_fixed = finding.state == State::Fixed;
    match line {
        Some(line) if finding.ruling() == Some(Ruling::Unverified) => {
            return Ok(Fate::Unverified(Candidate::on_line(finding, &path, line, &text)));
        }
        Some(line) => finding = claim::on_line(finding, &path, line, &text),
        // A repair elsewhere can be undone. One of the line itself holds while that line is gone.
        None if was_fixed => return Ok(Fate::Closed),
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
        return Ok(Fate::Closed);
    }
    if disputes.is_empty() && (!may_be_fixed || was_fixed && passes == Some(false)) {
        return Ok(Fate::Stands(finding));
    }

    let answer = ask(session, &finding, &text, passes, &disputes)?;
    judgement.heard.extend(disputes.iter().map(|dispute| dispute.digest()));
    judgement.basis.clone_from(&memory.basis);
    let objection = match answer.status {
        Status::Stands => None,
        _ if passes == Some(false) => Some("its reviewer would close it, but its test still fails"),
        Status::Fixed if !may_be_fixed => Some("its reviewer calls it fixed, but nothing has changed"),
        Status::Refuted if disputes.is_empty() => Some("its reviewer would withdraw it, but nobody has disputed it"),
        Status::Fixed | Status::Refuted => {
            let state = if answer.status == Status::Fixed { State::Fixed } else { State::Refuted };
            session.close_earlier(&finding, state, answer.evidence);
            return Ok(Fate::Closed);
        }
    };
    if judgement.ruling == Ruling::Confirmed {
        judgement.reason = objection.map_or_else(|| format!("it still stands: {}", answer.evidence), str::to_owned);
    }
    let (ruling, was) = (judgement.ruling, finding.line);
    finding.judgement = Some(judgement);
    Ok(match answer.quote.filter(|_| line.is_none()).and_then(|quote| claim::locate(&text, &quote, was)) {
        Some(line) if ruling == Ruling::Unverified => Fate::Unverified(Candidate::on_line(finding, &path, line, &text)),
        Some(line) => Fate::Stands(claim::on_line(finding, &path, line, &text)),
        None => Fate::Stands(finding),
    })
}

fn line_now(finding: &Finding, text: &str) -> Option<u32> {
    let was = finding.line?;
    let like = (1..).zip(text.lines()).filter(|(_, line)| line_digest(line) == finding.fingerprint);
    like.map(|(number, _)| number).min_by_key(|number: &u32| number.abs_diff(was))
}

fn ask(
    session: &Session,
    finding: &Finding,
    text: &str,
    passes: Option<bool>,
    disputes: &[&Dispute],
) -> Result<Answer, Cause> {
    let edited: Vec<_> = session.briefing.diffs.keys().take(50).collect();
    let case = json!({"finding": prompt::described(finding), "itsTestPassesNow": passes, "filesEditedSince": edited});
    let mut case = prompt::data("Your earlier finding", &case.to_string());
    case += &prompt::data("The code at the head", &prompt::excerpt(text, finding.line.unwrap_or(1)));
    case.extend(disputes.iter().map(|dispute| prompt::data("The author disputes it", &dispute.evidence)));
    session.ask(None, &[&case, prompt::ANSWER], |answer: Answer| match answer.evidence.trim() {
        "" => Err("it gives no evidence".to_owned().into()),
        _ => Ok(answer),
    })
}
