//! Decides what may block. A model's word is needed for that, and is never enough.

use schemars::JsonSchema;
use serde::Deserialize;

use super::claim::Candidate;
use super::lab::{Replay, check_new_file};
use super::new_code::{self, FileRepair, OfferedRepair};
use super::prompt;
use super::session::{AgentSession, in_parallel};
use crate::model::ToolError;
use crate::review::finding::judgement::{Judgement, NO_PROOF_SOUGHT, ProofTest, Ruling};
use crate::review::finding::{Finding, State};
use crate::review::outcome::Cause;
use crate::review::text::tail;
use crate::source::Lookup;

/// With its patch, a proof must leave room in a report for others.
const TEST_BYTES: usize = 6000;
const COMMAND_BYTES: usize = 1000;
/// The kinds that claim no wrong behavior which a test could show.
const UNPROVABLE: [&str; 4] = ["security", "design", "test", "docs"];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VerifierAnswer {
    confirmed: bool,
    reason: String,
    /// A reachable crash, security hole or data loss.
    #[serde(default)]
    grave: bool,
    #[serde(default)]
    out_of_proportion: bool,
    /// The choice that cannot be undone.
    irreversible: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["test"]))]
struct Offer {
    #[serde(deserialize_with = "Option::deserialize")]
    test: Option<Offered>,
}

#[derive(Deserialize, JsonSchema)]
struct Offered {
    path: String,
    content: String,
    command: String,
    /// The function or class under test.
    subject: Option<String>,
    /// Needed if the base lacks the code.
    repair: Option<OfferedRepair>,
}

/// A test that our own replay bore out.
struct ReplayedTest {
    test: ProofTest,
    /// What it printed on the head.
    output: String,
    repair: Option<FileRepair>,
}

pub fn judge(session: &AgentSession, candidates: Vec<Candidate>) -> Vec<Finding> {
    in_parallel(candidates, |candidate| judge_one(session, candidate)).into_iter().flatten().collect()
}

fn judge_one(session: &AgentSession, mut candidate: Candidate) -> Option<Finding> {
    let earlier = candidate.finding.judgement.take().unwrap_or_default();
    let mut judgement =
        Judgement { basis: session.briefing.memory.basis.clone(), heard: earlier.heard, ..Judgement::default() };
    (judgement.ruling, judgement.reason) = rule(session, &mut candidate, &mut judgement.test).unwrap_or_else(|cause| {
        let reason = format!("its checks did not finish: {cause}");
        session.fall_short(
            &format!("{} is not verified", candidate.finding.location().unwrap_or("a finding".into())),
            cause,
        );
        (Ruling::Unverified, reason)
    });
    if judgement.ruling != Ruling::Refuted {
        return Some(Finding { judgement: Some(judgement), ..candidate.finding });
    }
    if !candidate.finding.id.is_empty() {
        session.close_earlier(&candidate.finding, State::Refuted, judgement.reason.clone());
    }
    session.drop_at("verify", &candidate, judgement.reason);
    None
}

fn rule(
    session: &AgentSession,
    candidate: &mut Candidate,
    test: &mut Option<ProofTest>,
) -> Result<(Ruling, String), Cause> {
    let mut case = case(session, candidate)?;
    let mut shortfall = candidate.shortfall.map(str::to_owned);
    let finding = &mut candidate.finding;
    if shortfall.is_none() && session.lab.is_some() && !UNPROVABLE.contains(&finding.rule.as_str()) {
        // Nobody needs a proof of what could not block anyway.
        let wanted = session.is_serious(finding);
        match if wanted { prove(session, finding, &case)? } else { Err(NO_PROOF_SOUGHT.to_owned()) } {
            Ok(ReplayedTest { test: proven, output, repair }) => {
                let shown =
                    format!("$ {}\n{}", proven.command, tail(session.task.masker.mask(&output).trim_end(), 1500));
                case += &prompt::data("A test that fails on the head", &format!("{}\n{shown}", proven.patch));
                if let Some(repair) = repair {
                    repair.suggest(finding, &session.task.masker);
                    case += &prompt::data("A repair", finding.suggestion.as_deref().unwrap_or_default());
                }
                (finding.proof, *test) = (Some(shown), Some(proven));
            }
            Err(why) => shortfall = Some(why),
        }
    }
    let verdict =
        session.ask(session.config.verify_model.as_ref(), &[&case, prompt::VERIFY], Ok::<VerifierAnswer, _>)?;
    if !verdict.confirmed {
        return Ok((Ruling::Refuted, verdict.reason));
    }
    // One that an earlier round left unverified was raised in time.
    let is_late = finding.id.is_empty()
        && finding.file.as_ref().zip(finding.line).is_some_and(|(path, line)| session.briefing.has_passed(path, line));
    Ok(match shortfall.or_else(|| reservation(finding, &verdict, is_late).map(str::to_owned)) {
        Some(why) => (Ruling::Advice, why),
        None => (Ruling::Confirmed, verdict.reason),
    })
}

/// Why a true finding should not hold this change.
fn reservation(finding: &Finding, verdict: &VerifierAnswer, is_late: bool) -> Option<&'static str> {
    let is_reversible = verdict.irreversible.as_ref().is_none_or(|choice| choice.trim().is_empty());
    let reservations = [
        (finding.rule == "design" && is_reversible, "it is about a design choice that can be undone later"),
        (verdict.out_of_proportion && !verdict.grave, "its repair is out of proportion to this change: a follow-up"),
        (is_late && !verdict.grave, "its reviewer passed this line in an earlier round"),
    ];
    reservations.into_iter().find_map(|(holds, why)| holds.then_some(why))
}

/// The finding, its code, and what the change did to its file.
fn case(session: &AgentSession, candidate: &Candidate) -> Result<String, Cause> {
    let models = [Some(&session.config.model), session.config.verify_model.as_ref()];
    let limit =
        models.into_iter().flatten().map(|model| model.smallest_window() as usize / 4).min().unwrap_or_default();
    let finding = &candidate.finding;
    let diff = match (&finding.file, candidate.place) {
        (Some(path), Some(place)) => session.page(path)?.diff_around(place, limit.min(12_000)),
        _ => String::new(),
    };
    Ok(prompt::data("The finding", &prompt::described(finding).to_string())
        + &prompt::data("The code around it", &candidate.excerpt)
        + &prompt::data("What the change does there", &diff))
}

/// The proof, or why there is none.
fn prove(session: &AgentSession, finding: &Finding, case: &str) -> Result<Result<ReplayedTest, String>, Cause> {
    let lab = session.lab.as_ref().expect("only a reviewer with a workspace proves");
    let mut has_retried = false;
    session.ask(None, &[case, prompt::PROVE], |offer: Offer| {
        let Some(offered) = offer.test else { return Ok(Err("no test could be written for it".to_owned())) };
        let test = sealed(session, &offered)?;
        let mut repair = None;
        let replay = if lab.has_base() && !is_new_code(session, finding, &offered)? {
            lab.replay(&test)?
        } else if let Some(offered) = &offered.repair {
            let path = finding.file.as_deref().unwrap_or_default();
            let text = session.text(path)?.unwrap_or_default();
            let repair = repair.insert(FileRepair::new(offered, path, &text, session.briefing.suite.as_deref())?);
            new_code::replay(lab, &test, finding.line, repair)?
        } else {
            Replay::DoesNotShow("the base lacks the code, and no repair was given", String::new())
        };
        match replay {
            Replay::Shows(output) => Ok(Ok(ReplayedTest { test, output, repair })),
            Replay::DoesNotShow(why, _) if has_retried => Ok(Err(format!("its proof did not reproduce: {why}"))),
            Replay::DoesNotShow(why, output) => {
                has_retried = true;
                Err(format!("{why}. Mend it, or answer with null.\n{}", prompt::output(&output)).into())
            }
        }
    })
}

/// Masked before it is replayed, so that the author gets exactly what was run.
fn sealed(session: &AgentSession, offered: &Offered) -> Result<ProofTest, ToolError> {
    let path = check_new_file(&offered.path)?;
    if session.text(&path)?.is_some() {
        return Err(format!("{path} exists; a proof must be a new file").into());
    }
    if offered.content.len() > TEST_BYTES || offered.command.len() > COMMAND_BYTES || offered.content.trim().is_empty()
    {
        return Err(format!("a test takes 1 to {TEST_BYTES} bytes, and its command at most {COMMAND_BYTES}").into());
    }
    let content: String = session.task.masker.mask(&offered.content).lines().map(|line| format!("{line}\n")).collect();
    let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
    let header = format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n");
    let patch = format!("{header}@@ -0,0 +1,{} @@\n{added}", content.lines().count());
    Ok(ProofTest { path, content, command: session.task.masker.mask(&offered.command), patch })
}

/// Whether the base lacks what is tested, so that the test cannot be asked to pass there.
fn is_new_code(session: &AgentSession, finding: &Finding, offered: &Offered) -> Result<bool, Cause> {
    let path = finding.file.as_deref().unwrap_or_default();
    let origin = session.task.change.file(path).and_then(|file| file.old_path.as_deref()).unwrap_or(path);
    let Ok(before) = session.services.repository.look(&Lookup::Read { path: origin.to_owned(), at_base: true })? else {
        return Ok(true);
    };
    let after = session.text(path)?.unwrap_or_default();
    let names = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| !word.is_empty() && Some(word) == offered.subject.as_deref())
    };
    Ok(names(&after) && names(&offered.content) && !names(&before))
}
