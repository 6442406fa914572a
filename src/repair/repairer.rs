//! Hands the open blockers to the built-in agent, or to any program.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bench::Bench;
use super::program::Program;
use crate::local::Subject;
use crate::local::decide::Branch;
use crate::model::Model;
use crate::render::json;
use crate::review::finding::Finding;
use crate::review::judgement::Dispute;
use crate::review::record::Record;
use crate::review::verdict::Verdict;
use crate::reviewers::agent::prompt::data;
use crate::workspace::local::Mode;

#[derive(Clone, Copy)]
pub enum Repairer<'a> {
    Program(&'a Program<'a>),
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
struct Answer {
    summary: String,
    #[serde(default)]
    disputes: Vec<Objection>,
}

#[derive(Deserialize, JsonSchema)]
struct Objection {
    finding: String,
    evidence: String,
}

impl Repairer<'_> {
    /// Edits the work tree, and perhaps files disputes. Returns what the agent says that it did, which proves nothing.
    pub(super) fn repair(
        self,
        subject: &Subject,
        record: &Record,
        brief: &Brief,
        mode: Mode,
    ) -> anyhow::Result<Option<String>> {
        match self {
            Self::Program(program) => program.run(subject.source.root(), &json::text(brief)).map(|()| None),
            Self::Agent(model) => run_agent(model, &Bench::new(subject, mode)?, record, brief).map(Some),
        }
    }
}

fn run_agent(model: Model, bench: &Bench, record: &Record, brief: &Brief) -> anyhow::Result<String> {
    let material = super::describe::diff(bench.source, model)?
        + &data("The brief", &super::fitted(&serde_json::to_string(brief)?, model));
    let mut tools = bench.tools();
    tools.extend(bench.editing(&|_, _| Ok(())));
    let (summary, disputes) =
        super::ask(model, include_str!("prompts/repair.md"), &material, &tools, |answer: Answer| {
            let aim =
                |Objection { finding, evidence }| Dispute { finding, evidence, ..Dispute::default() }.aimed_at(record);
            Ok((answer.summary, answer.disputes.into_iter().map(aim).collect::<Result<Vec<_>, String>>()?))
        })?;
    bench.draft.borrow().apply()?;
    for dispute in disputes {
        Branch::lock(bench.source.root(), |_| ())?.dispute(dispute)?;
    }
    Ok(summary)
}
