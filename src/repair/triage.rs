//! Sorts a feature request by how much thought it needs before code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{fitted, require};
use crate::model::Model;
use crate::reviewers::agent::prompt::data;
use crate::reviewers::agent::tools::reading;
use crate::source::Source;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Triage {
    pub decision: Decision,
    pub reasons: Vec<String>,
    #[serde(default)]
    pub questions: Vec<String>,
    pub design: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Build,
    Design,
    Team,
}

impl Decision {
    pub fn words(self) -> &'static str {
        match self {
            Self::Build => "Build it.",
            Self::Design => "Write a one-page design.",
            Self::Team => "Take it to the team.",
        }
    }
}

pub fn triage(model: Model, source: &Source, request: &str) -> anyhow::Result<Triage> {
    let reasoned = |triage: Triage| require(!triage.reasons.is_empty(), "give your reasons").map(|()| triage);
    let material = data("The request", &fitted(request, model));
    Ok(super::ask(model, include_str!("prompts/triage.md"), &material, &reading(source), reasoned)?)
}
