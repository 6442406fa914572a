//! An agent CLI as the first stage. It gets a model on loopback and no key, and the base's settings.

use serde::Deserialize;
use serde_json::Value;

use super::briefing::AGENT_SETTINGS;
use super::claim::{Candidate, Claims};
use super::parts::Part;
use super::session::Session;
use super::{endpoint, find, prompt};
use crate::model::find_json;
use crate::review::outcome::Cause;
use crate::review::policy::CommandConfig;
use crate::review::text::{decode, head};
use crate::reviewers::command::{clear_report, hand_over};
use crate::workspace::{CHANGE, SOURCE, Script, Workspace};

const REPORT_BYTES: usize = 1 << 20;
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

/// The command runs once for each part of the change.
pub fn find(session: &Session, command: &CommandConfig, parts: &[Part]) -> Vec<Candidate> {
    let review = |part: &Part| {
        let found = run(session, command, part).and_then(|claims| claims.place(session));
        found.inspect_err(|cause| session.leave_out(&part.paths, cause)).unwrap_or_default()
    };
    parts.iter().flat_map(review).collect()
}

fn run(session: &Session, command: &CommandConfig, part: &Part) -> Result<Claims, Cause> {
    let mut workspace = session.lab.as_ref().expect("a command has a workspace").fresh()?;
    take_settings_from_base(session, &mut workspace)?;
    let report = command.report.as_ref().and_then(|report| report.path.as_deref());
    let report = report.map(|path| clear_report(&mut workspace, path)).transpose()?;
    let prompt_file = format!("{}/{CHANGE}/prompt.md", workspace.root());
    workspace.write(&prompt_file, instructions(session, part).as_bytes())?;
    let (listener, port) = workspace.listen()?;
    let model = session.model(None);
    let (prefix, url) = (model.config.api.variable_prefix(), endpoint::base_url(model.config.api, port));
    let mut variables = hand_over(session.task, &mut workspace)?;
    variables.extend([
        ("REVIEWRUN_PROMPT".to_owned(), prompt_file),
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
    let failed = |why: String| Cause::new("AgentFailed", format!("the agent {why}; see its output"));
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
    Ok(claims(&decode(&bytes)).map_err(failed)?.portable(&workspace))
}

fn instructions(session: &Session, part: &Part) -> String {
    let perspectives = part.perspectives(&session.role);
    let perspectives: String = perspectives.map(|one| format!("## {}\n{}", one.name, one.text)).collect();
    let (system, known) = (prompt::system(&session.role), find::known(session, std::iter::empty()));
    format!("{system}\n{}{known}# Task: find faults\n{perspectives}\n{}", part.text, prompt::FINDINGS)
}

/// The checkout's settings are the author's, and can name commands to run and a server to call.
fn take_settings_from_base(session: &Session, workspace: &mut Workspace) -> Result<(), Cause> {
    let names: String = AGENT_SETTINGS.iter().map(|name| format!("-name {name} -o ")).collect();
    let root = shlex::try_quote(workspace.root()).unwrap_or_default();
    // `.env` is never put back: aider lets it override the address of the model.
    let text = format!("find {root}/{SOURCE} \\( {names}-name .env \\) -prune -exec rm -rf {{}} +");
    let ran = workspace.run(Script { text: &text, ..Script::default() })?;
    if ran.ending.code()? != 0 {
        return Err(Cause::new(
            "WorkspaceFailed",
            format!("cannot remove the checkout's agent settings: {}", head(&ran.output, 400)),
        ));
    }
    session
        .briefing
        .base_files
        .iter()
        .try_for_each(|(path, text)| workspace.write(&format!("{SOURCE}/{path}"), text.as_bytes()))
}

fn claims(report: &str) -> Result<Claims, String> {
    let unwrapped = match find_json::<Wrapped>(report) {
        Ok(Wrapped { is_error, subtype, result, .. })
            if is_error || subtype.as_ref().is_some_and(|kind| kind != "success") =>
        {
            return Err(format!("reported an error ({})", head(&result.or(subtype).unwrap_or_default(), 400)));
        }
        Ok(Wrapped { result, structured_output, .. }) => structured_output.map(|json| json.to_string()).or(result),
        Err(_) => None,
    };
    find_json(unwrapped.as_deref().unwrap_or(report)).map_err(|why| format!("gave no findings that can be read: {why}"))
}
