//! A process in the workspace that holds one side's module and answers calls.
//!
//! Requests and answers are files. A pair of named pipes says when each is ready.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::code::{Program, quoted};
use super::compare::{Answer, Ending};
use super::module::{DRIVERS, Module, Side};
use super::outline::Language;
use crate::review::outcome::Cause;
use crate::workspace::{Script, Workspace};

const NOT_LOADED: &str = "NotLoaded";
const LOAD_LIMIT: Duration = Duration::from_secs(60);
/// Past its own limits, a worker is stuck where it cannot be interrupted.
const GRACE: Duration = Duration::from_secs(5);
const ANSWER_BYTES: usize = 32 << 20;

pub struct Worker {
    folder: String,
    name: String,
    /// How a JavaScript test gets each exported name.
    pub exports: BTreeMap<String, String>,
    pub is_alive: bool,
}

/// Lets through every failure but that of a module to load.
pub fn unless_fatal(cause: Cause) -> Result<(), Cause> {
    if cause.reason == NOT_LOADED { Ok(()) } else { Err(cause) }
}

impl Worker {
    /// Loads the module, and runs the examples in it. No other worker of this side may be running.
    pub fn start(
        workspace: &mut Workspace,
        module: &Module,
        side: Side,
        examples: &[Vec<String>],
    ) -> Result<Self, Cause> {
        let (root, place, file) = (workspace.root().to_owned(), module.on(side), module.file);
        let (folder, top) = (format!("{root}/{DRIVERS}/{}", side.name()), format!("{root}/{}", side.folder()));
        let path = format!("{top}/{}", place.path);
        let mut variables = BTreeMap::from([("PYTHONHASHSEED".to_owned(), "0".to_owned())]);
        let (driver, preparation) = match file.language {
            Language::Python => ("reviewrun_worker.py", ""),
            Language::JavaScript => {
                let recorder = format!("--require {root}/{DRIVERS}/record.cjs");
                variables.extend((!examples.is_empty()).then(|| ("NODE_OPTIONS".to_owned(), recorder)));
                // Gives the worker the module's own scope, in CommonJS as in an ES module.
                let scope = format!(
                    "\n;globalThis.reviewrunScopes?.set({}, (reviewrunCode) => eval(reviewrunCode));\n",
                    quoted(&path)
                );
                variables.extend([("SCOPE".to_owned(), scope), ("FILE".to_owned(), path.clone())]);
                ("worker.cjs", "printf %s \"$SCOPE\" >>\"$FILE\"")
            }
        };
        workspace.remove_all(&folder)?;
        let text = format!(
            "{}{preparation}\nmkdir '{folder}'; mkfifo '{folder}/asked' '{folder}/answered'\n\
             exec 3<>'{folder}/asked' 4<>'{folder}/answered'\n\
             (\"$@\" '{root}/{DRIVERS}/{driver}' '{folder}' || echo $? >&4; echo 0 >&4; exec sleep 86400) >/dev/null 2>&1 &",
            module.launcher(workspace, side)
        );
        let ran = workspace.run(Script { text: &text, variables, ..Script::default() })?;
        let not_loaded = |why: &str| Cause::new(NOT_LOADED, format!("it does not load on the {}: {why}", side.name()));
        if ran.ending.code()? != 0 {
            return Err(not_loaded(ran.output.trim()));
        }
        let paths = [place.root.as_str(), "", workspace.dir()].map(|folder| format!("{top}/{folder}"));
        let functions = file.units.iter().filter_map(|unit| unit.function.as_ref());
        let names: Vec<_> = functions.filter_map(|it| it.access.split(['.', '[']).next()).collect();
        let waits = file.content.text.contains("async ");
        let load = json!({"file": path, "module": place.name, "paths": paths, "names": names, "waits": waits, "examples": examples});
        let mut worker = Self { folder, name: place.name.clone(), exports: BTreeMap::new(), is_alive: true };
        let (mut answers, state) = worker.ask::<Result<_, String>>(workspace, &json!({"load": load}), LOAD_LIMIT)?;
        worker.exports = match (answers.pop(), state.as_deref()) {
            (Some(Ok(exports)), _) => exports,
            (Some(Err(why)), _) => return Err(not_loaded(&workspace.portable(&why))),
            (None, Some("127")) => return Err(not_loaded("the workspace has no `python3` or `node` to load it with")),
            (None, Some(code)) => return Err(not_loaded(&format!("its process ended with code {code}"))),
            (None, None) => return Err(not_loaded("importing it takes more than a minute")),
        };
        Ok(worker)
    }

    /// Answers at least the first program, and stops after a hang or once `time` is up.
    pub fn call(
        &mut self,
        workspace: &mut Workspace,
        programs: &[&Program],
        time: Duration,
    ) -> Result<Vec<Answer>, Cause> {
        if programs.is_empty() {
            return Ok(vec![]);
        }
        let written = programs.iter().map(|program| {
            let setup = [program.imports(&self.name), program.statements.clone()].concat().join("\n");
            json!({"setup": setup, "call": program.call, "watch": program.watched})
        });
        let request = json!({"call": {"programs": written.collect::<Vec<_>>(), "seconds": time.as_secs_f64()}});
        let (mut answers, state) = self.ask::<Answer>(workspace, &request, time + GRACE)?;
        if !self.is_alive || answers.is_empty() {
            let ending = if state.is_some() { Ending::Died } else { Ending::Hang };
            answers.push(Answer { ending, ..Answer::default() });
        }
        answers.truncate(programs.len());
        Ok(answers)
    }

    /// The answers, and `ready` or the worker's exit code. With neither, it is stuck.
    fn ask<T: DeserializeOwned>(
        &mut self,
        workspace: &mut Workspace,
        request: &Json,
        limit: Duration,
    ) -> Result<(Vec<T>, Option<String>), Cause> {
        let folder = &self.folder;
        workspace.write(&format!("{folder}/request"), request.to_string().as_bytes())?;
        workspace.remove_file(&format!("{folder}/answers"))?;
        let text = format!("echo 1<>'{folder}/asked'; read -r state <>'{folder}/answered'; echo \"$state\"");
        let ran = workspace.run_within(Script {
            text: &text,
            time_limit: Some(limit),
            is_quiet: true,
            ..Script::default()
        })?;
        let state = Some(ran.output.trim().to_owned()).filter(|state| !state.is_empty());
        self.is_alive = state.as_deref() == Some("ready");
        let bytes = workspace.read(&format!("{folder}/answers"), ANSWER_BYTES)?.unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        Ok((lines.map_while(|line| serde_json::from_slice(line).ok()).collect(), state))
    }
}
