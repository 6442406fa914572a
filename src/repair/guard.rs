//! What a repairer may not touch: the policy, the proofs and the ledger.

use std::path::Path;

use super::checkpoint::{Edit, History, Repair, Saved};
use crate::local::git;
use crate::local::ledger::{LedgerStore, LocalLedger};
use crate::review::change::scope::Patterns;
use crate::review::finding::{Finding, FindingScope};
use crate::review::languages;
use crate::review::policy::Policy;
use crate::review::text::some_of;

/// A program that a reviewer's script may call, and the file that tells it what to run.
const RUNNERS: [(&str, &str); 4] =
    [("npm", "package.json"), ("pnpm", "package.json"), ("yarn", "package.json"), ("make", "Makefile")];

/// Whether the file is a test, or steers how tests run.
pub fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_for_a_runner = ["pytest", "jest", "vitest", "mocha"].iter().any(|runner| name.contains(runner));
    languages::is_test(path) || name.starts_with("proof") || (languages::is_settings(path) && is_for_a_runner)
}

pub fn policy_files(policy: &Policy) -> anyhow::Result<Patterns> {
    Ok(Patterns::new(&[policy.file_patterns(), vec!["/.reviewrun/".to_owned()]].concat())?)
}

/// Whether the edit touches what shows the finding, and so could hide it without repairing it.
fn weakens(edit: &Edit, finding: &Finding, policy: &Policy) -> bool {
    let path = &edit.path;
    if let Some(test) = finding.test() {
        return test.path == *path;
    }
    let command = policy.reviewer(&finding.reviewer).and_then(|reviewer| reviewer.command.as_ref());
    let Some(command) = command.filter(|_| finding.scope == FindingScope::Change) else { return false };
    let name = path.rsplit('/').next().unwrap_or_default();
    let says = |wanted: &str| {
        command.run.split(|c: char| c.is_whitespace() || "/;&|\"'()".contains(c)).any(|word| word == wanted)
    };
    is_test(path)
        || (edit.is_deleted() && says(name))
        || RUNNERS.iter().any(|&(runner, file)| file == name && says(runner))
}

/// What is red, and must not turn green by an edit of whatever shows it.
#[derive(Default)]
pub struct Proven<'a> {
    pub findings: Vec<&'a Finding>,
    /// A CI job that fails.
    pub job: Option<&'a String>,
}

/// Takes back the edits of the policy and of the proofs. Says which, and where they are saved. Other edits stay.
pub fn put_back_files(
    repair: &mut Repair,
    policy: &Policy,
    proven: &Proven,
) -> anyhow::Result<Option<(String, Option<Saved>)>> {
    let policy_files = policy_files(policy)?;
    let (mut refused, mut reasons) = (Vec::new(), Vec::new());
    for edit in repair.edits() {
        let finding = proven.findings.iter().find(|finding| weakens(edit, finding, policy));
        let job = proven.job.filter(|_| is_test(&edit.path) || languages::is_ci_file(&edit.path));
        let what =
            match finding.map(|finding| finding.id.as_str()).or(job.map(String::as_str)).filter(|_| !edit.is_new()) {
                _ if policy_files.matches(&edit.path) => "the review policy".to_owned(),
                Some(name) => format!("part of the proof of {name}; if it is wrong, pass --allow-test-edits"),
                None => continue,
            };
        let verb = if edit.is_deleted() { "deleted" } else { "edited" };
        reasons.push(format!("{verb} {} ({what})", edit.path));
        refused.push(edit.path.clone());
    }
    if refused.is_empty() {
        return Ok(None);
    }
    let saved = repair.put_back(&refused)?;
    Ok(Some((format!("The repairer {}. That was put back.", some_of(&reasons)), saved)))
}

/// What happened to the ledger during a repair.
#[derive(Default)]
pub struct Tampering {
    pub offence: Option<String>,
    /// The ledger that was found, if any of it was dropped.
    pub saved: Option<Saved>,
}

/// Writes `kept` back, with any new dispute.
///
/// A review that the repairer ran for itself is no offence, but it is dropped: it may have had another policy.
pub fn put_back_ledger(root: &Path, branch: &str, mut kept: LocalLedger) -> anyhow::Result<Tampering> {
    let git_dir = git::common_dir(root)?;
    let mut store = LedgerStore::of(root, &git_dir, branch.to_owned());
    store.lock(|_| ())?;
    let found = store.load().unwrap_or_default();
    let file = store.path();
    let mut saved = None;
    if (found.record != kept.record || found.waivers != kept.waivers) && file.exists() {
        saved = Some(History::of(root)?.save(&git_dir, &[file.strip_prefix(&git_dir)?])?);
    }
    let has_reviewed = found.record.rounds.iter().rev().skip(1).any(|round| Some(round) == kept.record.rounds.last());
    let offence = if found.record != kept.record && !has_reviewed {
        Some("The ledger was edited during the repair. It was put back.")
    } else if found.waivers != kept.waivers {
        Some("A waiver or approval was made during the repair. Only a person may waive, so it was taken back.")
    } else {
        kept.disputes = found.disputes;
        None
    };
    store.overwrite(&kept)?;
    Ok(Tampering { offence: offence.map(str::to_owned), saved })
}
