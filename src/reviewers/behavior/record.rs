//! Runs the project's tests and examples with the recorder planted, and reads what it wrote.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::hooks;
use super::module::{DRIVERS, Module, Side, install_drivers};
use super::plan::File;
use super::value::{Case, Value};
use super::worker::Worker;
use crate::review::outcome::Cause;
use crate::workspace::{Ending, Ran, SOURCE, Script, Workspace};

const RECORD_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Recording {
    calls: BTreeMap<String, Vec<Case>>,
    /// Why the tests cannot be relied on, and their output.
    pub failure: Option<(Cause, String)>,
}

#[derive(Deserialize)]
struct Line {
    unit: String,
    #[serde(flatten)]
    case: Case,
}

/// Leaves the workspace with the head's files as they were saved.
pub fn record(
    workspace: &mut Workspace,
    modules: &[Module],
    test: Option<&str>,
    limit: Duration,
) -> Result<Recording, Cause> {
    workspace.remove_all(DRIVERS)?;
    install_drivers(workspace)?;
    let drivers = format!("{}/{DRIVERS}", workspace.root());
    for Module { file, .. } in modules {
        // A script's right to be run stays only if it is written in place.
        workspace.write(&format!("{DRIVERS}/planted"), hooks::planted(file, &drivers).as_bytes())?;
        let variables = [("FILE".to_owned(), format!("{}/{SOURCE}/{}", workspace.root(), file.path))].into();
        workspace.run(Script {
            text: &format!("cat '{drivers}/planted' >\"$FILE\""),
            variables,
            ..Script::default()
        })?;
    }
    let preamble = preamble(workspace, modules);
    let run = |workspace: &mut Workspace, text: &str| {
        workspace.run(Script { text, time_limit: Some(limit), ..Script::default() })
    };
    let mut ran = test.map(|test| run(workspace, &format!("{preamble}{test}"))).transpose()?;
    for module in modules {
        let examples = examples(module.file);
        if !examples.is_empty() {
            workspace.kill_others()?;
            // A module that does not load is told of when it is searched.
            Worker::start(workspace, module, Side::Head, &examples).map(drop).or_else(super::worker::unless_fatal)?;
        }
    }
    workspace.restore_head()?;
    let calls = read(workspace)?;
    // A linter or a coverage threshold among the tests may have failed only for the planted calls.
    if let Some(test) = test.filter(|_| matches!(ran, Some(Ran { ending: Ending::Exited(1..), .. }))) {
        ran = Some(run(workspace, test)?);
        workspace.restore_head()?;
    }
    install_drivers(workspace)?;
    Ok(Recording { calls, failure: ran.and_then(|ran| Some((failure(ran.ending)?, ran.output))) })
}

/// Loads the recorder into Node.js, and puts the checkout before any copy of it that `setup` installed.
fn preamble(workspace: &Workspace, modules: &[Module]) -> String {
    let root = workspace.root();
    let mut text = format!("export NODE_OPTIONS=\"--require {root}/{DRIVERS}/record.cjs ${{NODE_OPTIONS:-}}\"\n");
    for folder in modules.iter().map(|module| &module.head.root).filter(|folder| folder.ends_with("src")) {
        let folder = shlex::try_quote(&format!("{root}/{SOURCE}/{folder}")).unwrap_or_default().into_owned();
        text += &format!("export PYTHONPATH={folder}${{PYTHONPATH:+:$PYTHONPATH}}\n");
    }
    text
}

fn examples(file: &File) -> Vec<Vec<String>> {
    let edits = file.edits();
    let targets = edits.iter().flat_map(|edit| edit.itself.iter().chain(edit.callers.iter().take(8)));
    targets.flat_map(|target| hooks::examples(target.unit, file.language)).take(40).collect()
}

fn failure(ending: Ending) -> Option<Cause> {
    let what = match ending.code() {
        Ok(0) => return None,
        Ok(code) => format!("exited with code {code}"),
        Err(cause) => format!("did not end: {}", cause.message),
    };
    Some(Cause::new(
        "TestsFailed",
        format!("`behavior.test` {what}; not all of the tests' inputs were tried. See its output"),
    ))
}

fn read(workspace: &mut Workspace) -> Result<BTreeMap<String, Vec<Case>>, Cause> {
    let bytes = workspace.read(&format!("{DRIVERS}/calls"), RECORD_BYTES)?.unwrap_or_default();
    let mut lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
    // Tests that run in parallel write in any order, and the search must not depend on it.
    lines.sort_by_key(|line| (line.len(), *line));
    lines.dedup();
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for line in lines.into_iter().filter_map(|line| serde_json::from_slice::<Line>(line).ok()) {
        calls.entry(line.unit).or_default().push(line.case);
    }
    Ok(calls)
}

impl Recording {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// The calls of one module's functions, by name. Its own classes lose its name, which the base may not share.
    pub fn take(&mut self, module: &Module) -> BTreeMap<String, Vec<Case>> {
        let mut own = BTreeMap::new();
        for unit in &module.file.units {
            let Some(mut cases) = self.calls.remove(&hooks::key(module.file.path, &unit.name)) else { continue };
            for case in &mut cases {
                let is_own = |node: &&Value| matches!(node, Value::Made(made) if made.module == module.head.name);
                while let Some(index) = case.nodes().iter().position(is_own) {
                    let Some(Value::Made(made)) = case.node_mut(index) else { break };
                    made.module.clear();
                }
            }
            own.insert(unit.name.clone(), cases);
        }
        own
    }
}
