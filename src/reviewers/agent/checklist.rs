//! The policy's requirements and flows. Each is met only if a command that shows it passes when we run it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::claim::{Candidate, Claim, Claims};
use super::gathered::Gathered;
use super::lab::LabRun;
use super::prompt;
use super::session::{AgentSession, in_parallel};
use crate::model::ToolError;
use crate::review::text::head;
use crate::workspace::normalize;

#[derive(Deserialize, JsonSchema)]
struct ChecklistAnswer {
    met: bool,
    file: Option<String>,
    quote: Option<String>,
    command: Option<String>,
    #[serde(default)]
    findings: Vec<Claim>,
}

pub fn check(session: &AgentSession) -> Vec<Candidate> {
    let requirements = session.config.requirements.iter().map(|item| ("requirement", item));
    let items = requirements.chain(session.config.flows.iter().map(|item| ("flow", item)));
    let found = in_parallel(items, |(kind, item)| {
        let name = format!("the {kind} \"{}\"", head(item, 80));
        let mut gathered = Gathered::default();
        let mut is_unmet = false;
        let result = session.ask(None, &[prompt::CHECK, &format!("The {kind}: {item}")], |checked: ChecklistAnswer| {
            is_unmet = !checked.met;
            if is_unmet {
                return gathered.take(session, Claims { findings: checked.findings });
            }
            let command = confirm(session, &checked)?;
            session.outcome().notes.push(format!("{name} is met, as `{}` shows", head(command, 200)));
            Ok(())
        });
        match result {
            Err(cause) => session.fall_short(&format!("{name} is not checked"), cause),
            Ok(()) if is_unmet => session.unmet.lock().push(name),
            Ok(()) => {}
        }
        gathered.candidates
    });
    found.into_iter().flatten().collect()
}

fn confirm<'a>(session: &AgentSession, checked: &'a ChecklistAnswer) -> Result<&'a str, ToolError> {
    if !checked.findings.is_empty() {
        return Err("what is met has no findings".to_owned().into());
    }
    let (Some(path), Some(quote), Some(command)) =
        (checked.file.as_deref().and_then(normalize), &checked.quote, &checked.command)
    else {
        return Err("what is met needs a file, a quote and a command".to_owned().into());
    };
    session.page(&path)?.locate_at_head(quote, None).ok_or(format!("that quote is not in {path}"))?;
    let lab = session.lab.as_ref().expect("a checked policy gives these lists a workspace");
    let ran = lab.run(&LabRun { command, ..LabRun::default() })?;
    match ran.ending.code()? {
        0 => Ok(command),
        code => Err(format!("its command exited with code {code}\n{}", prompt::output(&ran.output)).into()),
    }
}
