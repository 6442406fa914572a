//! A process in the workspace that has loaded one side's code, and runs the programs that it is sent.
//!
//! Requests and answers are files with a line for each program. Two pipes say when they are ready.

use std::time::Duration;

use serde_json::Value as Json;

use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text;
use crate::reviewers::behavior::language::CaseResult;
use crate::reviewers::behavior::stage::{FOLDER, Stage};
use crate::workspace::Script;

/// Workers judge hangs by processor time. These limits only catch one that is stuck.
pub const START_LIMIT: Duration = Duration::from_secs(180);
const BATCH_LIMIT: Duration = Duration::from_secs(120);
const ANSWER_BYTES: usize = 64 << 20;

pub struct ScriptWorker {
    /// Its absolute path.
    pub folder: String,
    pub side: Side,
}

impl ScriptWorker {
    pub fn new(stage: &Stage, side: Side, number: usize) -> Self {
        Self { folder: format!("{}/{FOLDER}/worker-{number}", stage.workspace.root()), side }
    }

    /// A script that starts `command` in the background, and ends once the worker is ready or the command has ended.
    pub fn launcher(&self, stage: &mut Stage, command: &str, settings: &Json) -> Result<String, Cause> {
        let folder = &self.folder;
        stage.workspace.remove_all(folder)?;
        stage.workspace.write(&format!("{folder}/settings"), settings.to_string().as_bytes())?;
        Ok(format!(
            "mkfifo '{folder}/asked' '{folder}/answered'; exec 3<>'{folder}/asked' 4<>'{folder}/answered'\n\
             (set +e; ({command}\n); echo ended >&4; exec sleep 86400) >'{folder}/log' 2>&1 &\n\
             read -r state <&4; test \"$state\" = ready"
        ))
    }

    /// Runs the launcher, and says whether the worker is ready.
    pub fn start(&self, stage: &mut Stage, command: &str, settings: &Json) -> Result<bool, Cause> {
        let text = &self.launcher(stage, command, settings)?;
        let script = Script { text, time_limit: Some(START_LIMIT), is_quiet: true, ..Script::default() };
        Ok(stage.workspace.run_within(script)?.ending.code() == Ok(0))
    }

    pub fn not_loaded(&self, stage: &mut Stage) -> Cause {
        let log = stage.workspace.read(&format!("{}/log", self.folder), 1 << 20).unwrap_or_default();
        let said = stage.workspace.portable(&text::plain(&log.unwrap_or_default()));
        let message =
            format!("it could not load the {}; check `workspace`: {}", self.side, text::tail(said.trim(), 600));
        Cause::new(Reason::NotLoaded, message)
    }

    /// The answers to the first programs, and whether the worker can be asked again.
    pub fn ask(&self, stage: &mut Stage, programs: &[String]) -> Result<(Vec<CaseResult>, bool), Cause> {
        let (folder, workspace) = (&self.folder, &mut *stage.workspace);
        workspace.write(&format!("{folder}/request"), (programs.join("\n") + "\n").as_bytes())?;
        workspace.remove_file(&format!("{folder}/answers"))?;
        let text = &format!("echo 1<>'{folder}/asked'; read -r state <>'{folder}/answered'; echo \"$state\"");
        let script = Script { text, time_limit: Some(BATCH_LIMIT), is_quiet: true, ..Script::default() };
        let state = workspace.run_within(script)?.output;
        let bytes = workspace.read(&format!("{folder}/answers"), ANSWER_BYTES)?.unwrap_or_default();
        let said = String::from_utf8_lossy(&bytes);
        let mut answers: Vec<_> = said.lines().map(|line| CaseResult::parse(line).unwrap_or_default()).collect();
        match state.trim() {
            "ready" => {}
            "ended" => answers.push(CaseResult::of("\"died\"")),
            _ => answers.push(CaseResult::of("\"hang\"")),
        }
        answers.truncate(programs.len());
        Ok((answers, state.trim() == "ready"))
    }
}
