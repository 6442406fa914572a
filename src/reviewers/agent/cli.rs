//! An agent CLI as the first stage. It gets a model on loopback and no key, and the base's settings.

use serde::Deserialize;
use serde_json::Value;

use super::briefing::AGENT_SETTINGS;
use super::claim::{Candidate, Claims};
use super::gathered::Gathered;
use super::parts::Part;
use super::session::AgentSession;
use super::{endpoint, find, prompt};
use crate::model::{BAD_ANSWERS, Model, ToolError, answer_schema, read_answer};
use crate::review::mask::mask;
use crate::review::outcome::Cause;
use crate::review::policy::CommandConfig;
use crate::review::reason::Reason;
use crate::review::text::{decode, head, tail};
use crate::reviewers::command::{clear_report, hand_over};
use crate::workspace::{CHANGE, SOURCE, Script, Workspace};

const REPORT_BYTES: usize = 1 << 20;
/// How much of an unusable answer the next run is shown.
const SHOWN_ANSWER_BYTES: usize = 16 << 10;
/// CLIs refuse to start without a key. This one opens nothing.
const PLACEHOLDER_KEY: &str = "not-a-key";

/// What `claude -p --output-format json` prints.
#[derive(Deserialize)]
struct Wrapped {
    is_error: bool,
    subtype: Option<String>,
    result: Option<String>,
    structured_output: Option<Value>,
}

/// What one run of the command answered.
struct Said {
    text: String,
    claims: Result<Claims, String>,
}

/// The command runs once for each part of the change, and again if its answer cannot be used.
pub fn find(session: &AgentSession, command: &CommandConfig, parts: &[Part]) -> Vec<Candidate> {
    let review = |part: &Part| {
        let mut gathered = Gathered::default();
        if let Err(cause) = gather(session, command, part, &mut gathered) {
            session.leave_out(&part.paths, &cause);
        }
        gathered.candidates
    };
    parts.iter().flat_map(review).collect()
}

fn gather(session: &AgentSession, command: &CommandConfig, part: &Part, gathered: &mut Gathered) -> Result<(), Cause> {
    let instructions = instructions(session, part);
    let mut correction = String::new();
    let mut mistake = String::new();
    for _ in 0..BAD_ANSWERS {
        let said = run_or_fall_back(session, command, &format!("{instructions}{correction}"))?;
        mistake = match said.claims.map_err(ToolError::from).and_then(|claims| gathered.take(session, claims)) {
            Ok(()) => return Ok(()),
            Err(ToolError::Fatal(cause)) => return Err(cause),
            Err(ToolError::Mistake(mistake)) => mask(&mistake),
        };
        let answer = prompt::data("Your last answer", &tail(&mask(&said.text), SHOWN_ANSWER_BYTES));
        correction = format!("\n{answer}Your last answer cannot be used: {mistake}. Give your whole answer again.\n");
    }
    Err(failed(format!("gave no findings that can be read in {BAD_ANSWERS} tries: {mistake}")))
}

/// A CLI speaks one provider's formats, so only a fallback of that provider's can serve it.
fn run_or_fall_back(session: &AgentSession, command: &CommandConfig, instructions: &str) -> Result<Said, Cause> {
    let model = session.model(None);
    let prefix = model.config.api.variable_prefix();
    if model.config.and_fallback().any(|each| each.api.variable_prefix() != prefix) {
        return run(session, command, model, instructions);
    }
    model.or_fallback(|model, _| run(session, command, model, instructions))
}

fn run(session: &AgentSession, command: &CommandConfig, model: Model, instructions: &str) -> Result<Said, Cause> {
    let mut workspace = session.lab.as_ref().expect("a command has a workspace").fresh()?;
    take_settings_from_base(session, &mut workspace)?;
    let report = command.report.as_ref().and_then(|report| report.path.as_deref());
    let report = report.map(|path| clear_report(&mut workspace, path)).transpose()?;
    let prompt_file = format!("{}/{CHANGE}/prompt.md", workspace.root());
    workspace.write(&prompt_file, instructions.as_bytes())?;
    let schema_file = format!("{}/{CHANGE}/schema.json", workspace.root());
    workspace.write(&schema_file, answer_schema::<Claims>().to_string().as_bytes())?;
    let (listener, port) = workspace.listen()?;
    let (prefix, url) = (model.config.api.variable_prefix(), endpoint::base_url(model.config.api, port));
    let mut variables = hand_over(session.task, &mut workspace)?;
    variables.extend([
        ("REVIEWRUN_PROMPT".to_owned(), prompt_file),
        ("REVIEWRUN_SCHEMA".to_owned(), schema_file),
        ("REVIEWRUN_MODEL".to_owned(), model.config.name.clone()),
        (format!("{prefix}_BASE_URL"), url),
        (format!("{prefix}_API_KEY"), PLACEHOLDER_KEY.to_owned()),
    ]);
    let script = Script { text: &command.run, variables, stdout_limit: Some(REPORT_BYTES + 1), ..Script::default() };
    let (ran, calls) = endpoint::during(&listener, model, || {
        workspace.run(script).and_then(|ran| workspace.kill_others().map(|()| ran))
    });
    workspace.collect(&session.task.reviewer.artifacts);
    let ran = ran?;
    session.outcome().output = Some(ran.output);
    if let Some(cause) = calls.failure {
        return Err(cause);
    }
    match ran.ending.code()? {
        0 if calls.answered == 0 => return Err(failed("never called its model".to_owned())),
        0 => {}
        code => return Err(failed(format!("exited with code {code}"))),
    }
    let bytes = match &report {
        Some(path) => workspace.read(path, REPORT_BYTES + 1)?.ok_or_else(|| failed("wrote no report".to_owned()))?,
        None => ran.stdout,
    };
    if bytes.len() > REPORT_BYTES {
        return Err(failed("wrote a report of more than 1 MiB".to_owned()));
    }
    let text = unwrapped(&decode(&bytes))?;
    Ok(Said { claims: read_answer::<Claims>(&text).map(|claims| claims.portable(&workspace)), text })
}

fn failed(why: String) -> Cause {
    Cause::new(Reason::AgentFailed, format!("the agent {why}; see its output"))
}

fn instructions(session: &AgentSession, part: &Part) -> String {
    let perspectives = part.perspectives(&session.role);
    let perspectives: String = perspectives.map(|one| format!("## {}\n{}", one.name, one.text)).collect();
    let (system, known) = (prompt::system(&session.role), find::known(session, std::iter::empty()));
    format!("{system}\n{}{known}# Task: find faults\n{perspectives}\n{}", part.text, prompt::FINDINGS)
}

/// The checkout's settings are the author's, and can name commands to run and a server to call.
fn take_settings_from_base(session: &AgentSession, workspace: &mut Workspace) -> Result<(), Cause> {
    let names: String = AGENT_SETTINGS.iter().map(|name| format!("-name {name} -o ")).collect();
    let root = shlex::try_quote(workspace.root()).unwrap_or_default();
    // `.env` is never put back: aider lets it override the address of the model.
    let text = format!("find {root}/{SOURCE} \\( {names}-name .env \\) -prune -exec rm -rf {{}} +");
    let ran = workspace.run(Script { text: &text, ..Script::default() })?;
    if ran.ending.code()? != 0 {
        return Err(Cause::new(
            Reason::WorkspaceFailed,
            format!("cannot remove the checkout's agent settings: {}", head(&ran.output, 400)),
        ));
    }
    session
        .briefing
        .base_files
        .iter()
        .try_for_each(|(path, text)| workspace.write(&format!("{SOURCE}/{path}"), text.as_bytes()))
}

/// The answer inside `claude`'s result, or else the report itself.
fn unwrapped(report: &str) -> Result<String, Cause> {
    // The result is all of the report, its last line, or the last item of a list of events.
    let last_line = report.trim_end().lines().next_back().unwrap_or_default();
    let last = match serde_json::from_str(report).or_else(|_| serde_json::from_str(last_line)) {
        Ok(Value::Array(mut events)) => events.pop().unwrap_or_default(),
        other => other.unwrap_or_default(),
    };
    let Ok(Wrapped { is_error, subtype, result, structured_output }) = Wrapped::deserialize(last) else {
        return Ok(report.to_owned());
    };
    if is_error || subtype.as_ref().is_some_and(|kind| kind != "success") {
        return Err(failed(format!("reported an error ({})", head(&result.or(subtype).unwrap_or_default(), 400))));
    }
    Ok(structured_output.map(|json| json.to_string()).or(result).unwrap_or_default())
}
