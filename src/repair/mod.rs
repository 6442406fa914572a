//! Repairs a change on its author's machine, and the helpers that run on the same agent loop.
//!
//! A repairer only edits files. Whether a finding is closed stays with its reviewer, through `local::review`.

pub mod bench;
pub mod checkpoint;
mod conductor;
pub mod describe;
mod draft;
mod expectations;
pub mod fix;
pub mod follow;
mod guard;
pub mod investigate;
pub mod program;
pub mod pull;
pub mod repairer;
mod replacement;
pub mod supervisor;
pub mod test_gen;
pub mod trace;
pub mod triage;

use crate::model::{Answer, Ask, Model, Tool, ToolError};
use crate::review::outcome::Cause;
use crate::review::text::head;

const TURNS: u32 = 60;

/// `task` is ours. `material` is what others wrote, already fenced as data.
fn ask<T: Answer, R>(
    model: Model,
    task: &str,
    material: &str,
    tools: &[Tool],
    accept: impl FnMut(T) -> Result<R, ToolError>,
) -> Result<R, Cause> {
    let prompt = format!("{material}{task}");
    let ask = Ask { system: include_str!("prompts/system.md"), prompt: &[&prompt], tools, turns: TURNS };
    let in_our_terms = |cause: Cause| Cause { message: cause.message.replace("`maxTokens`", "--max-tokens"), ..cause };
    model.converse(ask, accept).map_err(in_our_terms)
}

/// Tells the model of its mistake unless the condition holds.
fn require(holds: bool, mistake: impl Into<String>) -> Result<(), ToolError> {
    if holds { Ok(()) } else { Err(ToolError::Mistake(mistake.into())) }
}

/// Masked, and cut to a quarter or so of the model's window.
fn fitted(text: &str, model: Model) -> String {
    cut_to_fit(&model.masker.mask(text), model)
}

fn cut_to_fit(text: &str, model: Model) -> String {
    head(text, model.config.smallest_window() as usize * 3 / 4)
}
