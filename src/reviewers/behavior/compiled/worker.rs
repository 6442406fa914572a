//! Talks to a built worker: a file of requests goes in, and a file of answers comes out.

use std::fmt::Write;

use super::Host;
use super::build::binary_path;
use super::files::{enter, quoted};
use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::reviewers::behavior::language::CaseResult;
use crate::reviewers::behavior::stage::{FOLDER, Stage};
use crate::reviewers::behavior::value::Value;
use crate::workspace::Script;

const ANSWER_BYTES: usize = 64 << 20;
/// In KiB. An input may ask for any amount.
const MEMORY: usize = 2 << 20;

pub struct CompiledWorker<'a> {
    pub host: &'a Host,
    pub number: usize,
    pub binary: usize,
}

impl CompiledWorker<'_> {
    /// Answers the first requests, up to one that hangs or ends the process.
    pub fn ask(&self, stage: &mut Stage, side: Side, requests: &[String]) -> Result<Vec<CaseResult>, Cause> {
        let root = stage.workspace.root().to_owned();
        let path = |name: &str| format!("{FOLDER}/worker-{}", name.to_lowercase());
        stage.workspace.write(&path("input"), requests.join("\n").as_bytes())?;
        let variables = ["INPUT", "OUTPUT", "TRACE"];
        let variables = variables.map(|name| (format!("REVIEWRUN_{name}"), format!("{root}/{}", path(name))));
        let text = format!(
            "{}; : >\"$REVIEWRUN_OUTPUT\"; : >\"$REVIEWRUN_TRACE\"; ulimit -d {MEMORY} || :
            CARGO_MANIFEST_DIR=$PWD {} {} </dev/null >/dev/null 2>&1",
            enter(stage, self.host.dialect.folder()),
            quoted(&format!("{root}/{}", binary_path(side, self.binary))),
            self.host.dialect.arguments(self.number),
        );
        let script = Script { text: &text, variables: variables.into(), is_quiet: true, ..Script::default() };
        stage.workspace.run_within(script)?;

        let output = stage.workspace.read(&path("output"), ANSWER_BYTES)?.unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let Some(lines) = output.strip_prefix("ready\n") else {
            // Its module is not compiled on this platform, or the tests' own set-up failed.
            return Ok(vec![CaseResult::of("\"unfit\""); requests.len()]);
        };
        let mut answers: Vec<_> = lines.lines().map_while(CaseResult::parse).take(requests.len()).collect();
        if answers.len() < requests.len() && !lines.ends_with("stopped\n") {
            answers.push(CaseResult::of("\"died\""));
        }
        Ok(answers)
    }
}

/// Asks which plain values a scenario passes when it takes this row of its tables.
pub fn record_request(scenario: usize, row: usize) -> String {
    format!("record {scenario} {row}")
}

/// Asks what a scenario gives with these values at these hooks.
pub fn run_request<'a>(scenario: usize, row: usize, values: impl Iterator<Item = (usize, &'a Value)>) -> String {
    let mut request = format!("run {scenario} {row}");
    for (hook, value) in values {
        _ = write!(request, "\t{hook}");
        spell(value, &mut request);
    }
    request
}

/// Two words for each value, since a Rust worker has no reader of JSON.
fn spell(value: &Value, words: &mut String) {
    _ = match value {
        Value::Bool(value) => write!(words, " bool {value}"),
        Value::Int(value) => write!(words, " int {value}"),
        Value::Float(value) => write!(words, " float {value:?}"),
        Value::Text(text) => write!(words, " text {}", hex::encode(text)),
        Value::Items(_, items) => write!(words, " list {}", items.len()),
        _ => write!(words, " other value"),
    };
    if let Value::Items(_, items) = value {
        items.iter().for_each(|item| spell(item, words));
    }
}
