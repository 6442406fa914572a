//! Reads a retrospective, and decides how the repair goes on.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Model;
use crate::render::retrospective;
use crate::review::finding::Finding;
use crate::review::record::retrospective::{Advice, Retrospective};
use crate::reviewers::agent::prompt::{caption, data};

#[derive(Deserialize, JsonSchema)]
pub struct ConductorAnswer {
    /// `None` hands the matter to a person.
    pub decision: Option<Advice>,
    pub reason: String,
}

/// With no model, only a recommendation to go on needs nobody's judgement.
pub fn decide(
    model: Option<Model>,
    looked: &Retrospective,
    blockers: &[&Finding],
    diary: &[String],
) -> ConductorAnswer {
    let Some(model) = model else {
        let decision = Some(looked.advice).filter(|&advice| advice == Advice::GoOn);
        return ConductorAnswer { decision, reason: "No model conducts this repair.".to_owned() };
    };
    let blockers: Vec<_> = blockers.iter().map(|finding| caption(finding)).collect();
    let parts = [
        ("The retrospective", &retrospective::lines(looked)[..]),
        ("Open blockers", &blockers),
        ("The repairs", diary),
    ];
    let material: String = parts.map(|(title, lines)| data(title, &super::fitted(&lines.join("\n"), model))).concat();
    super::ask(model, include_str!("prompts/conduct.md"), &material, &[], Ok)
        .unwrap_or_else(|cause| ConductorAnswer { decision: None, reason: format!("The conductor failed: {cause}.") })
}
