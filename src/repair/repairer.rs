//! Hands the open blockers to the built-in agent, or to any program.

use std::collections::BTreeMap;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bench::RepairBench;
use super::checkpoint::{BranchTip, Checkpoint, Repair};
use super::draft::Draft;
use super::guard;
use super::program::RepairProgram;
use crate::local::Subject;
use crate::local::decide::BranchLedger;
use crate::model::Model;
use crate::render::json;
use crate::review::finding::Finding;
use crate::review::finding::judgement::Dispute;
use crate::review::ids::FindingId;
use crate::review::record::Record;
use crate::review::verdict::Verdict;
use crate::reviewers::agent::prompt::data;
use crate::workspace::local::SandboxMode;

#[derive(Clone, Copy)]
pub enum Repairer<'a> {
    Program(&'a RepairProgram<'a>),
    Agent(Model<'a>),
}

/// What a repairer is told.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Brief<'a> {
    pub verdict: Verdict,
    pub round: u32,
    pub findings: &'a [&'a Finding],
    /// The end of what each failed reviewer or CI job printed, by its name.
    pub logs: BTreeMap<&'a str, &'a str>,
    /// What was refused in the last round, and what the conductor says.
    pub advice: &'a [String],
}

#[derive(Deserialize, JsonSchema)]
struct RepairAnswer {
    summary: String,
    #[serde(default)]
    disputes: Vec<Objection>,
}

#[derive(Deserialize, JsonSchema)]
struct Objection {
    finding: FindingId,
    evidence: String,
}

/// What came of one repair.
pub(super) struct Attempt {
    /// What the agent says that it did, which proves nothing.
    pub said: anyhow::Result<Option<String>>,
    /// `None` if no file was written.
    pub repair: Option<Repair>,
    /// What a program did to the ledger, if anything.
    pub tampering: guard::Tampering,
}

impl Repairer<'_> {
    /// Edits the work tree, and perhaps files disputes.
    pub(super) fn repair(
        self,
        subject: &Subject,
        start: &BranchTip,
        brief: &Brief,
        mode: SandboxMode,
    ) -> anyhow::Result<Attempt> {
        let root = subject.source.root();
        let ledger = BranchLedger::read(root)?.ledger;
        match self {
            Self::Program(program) => {
                let repair = Checkpoint::before_editing(root)?;
                let said = program.run(root, &json::text(brief), &repair).map(|()| None);
                let tampering = guard::put_back_ledger(root, &start.branch, ledger);
                Ok(Attempt { said, repair: Some(repair.finish()?), tampering: tampering? })
            }
            Self::Agent(model) => {
                let mut repair = None;
                // The agent only drafts. What changes on disk while it works is the user's, and no part of the repair.
                let deliver = |draft: &Draft| {
                    ensure!(start.is_kept(root), "{} was left or rewritten, so nothing was written", start.branch);
                    let open = Checkpoint::before_editing(root)?;
                    let applied = draft.apply();
                    repair = Some(open.finish()?);
                    applied
                };
                let said =
                    run_agent(model, &RepairBench::new(subject, mode)?, &ledger.record, brief, deliver).map(Some);
                Ok(Attempt { said, repair, tampering: guard::Tampering::default() })
            }
        }
    }
}

fn run_agent(
    model: Model,
    bench: &RepairBench,
    record: &Record,
    brief: &Brief,
    deliver: impl FnOnce(&Draft) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    let material = super::describe::diff(bench.source, model)?
        + &data("The brief", &super::fitted(&serde_json::to_string(brief)?, model));
    let mut tools = bench.tools();
    tools.extend(bench.editing(&|_, _| Ok(()), model.masker));
    let (summary, disputes) =
        super::ask(model, include_str!("prompts/repair.md"), &material, &tools, |answer: RepairAnswer| {
            let aim =
                |Objection { finding, evidence }| Dispute { finding, evidence, ..Dispute::default() }.aimed_at(record);
            Ok((answer.summary, answer.disputes.into_iter().map(aim).collect::<Result<Vec<_>, String>>()?))
        })?;
    deliver(&bench.draft.borrow())?;
    for dispute in disputes {
        BranchLedger::lock(bench.source.root(), |_| ())?.dispute(dispute)?;
    }
    Ok(summary)
}
