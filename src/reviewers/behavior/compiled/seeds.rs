//! Runs each scenario as its test wrote it, to learn the values that it passes.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::pinned::Pinned;
use super::scenario::Scenario;
use super::worker::{CompiledWorker, record_request};
use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::reviewers::behavior::language::Seed;
use crate::reviewers::behavior::stage::Stage;
use crate::reviewers::behavior::value::{Case, Value};

const MOST_ROWS: usize = 300;
/// For one host.
const MOST_SEEDS: usize = 3000;

/// What is left of a scenario when its plain values are taken out. Seeds of one shape can trade their values.
pub struct ScenarioShape {
    pub host: usize,
    pub scenario: usize,
    pub row: usize,
    /// In the order of a case's values.
    pub holes: Vec<Hole>,
    pub rows: HashMap<usize, String>,
}

#[derive(Clone, Deserialize)]
pub struct Hole {
    pub hook: usize,
    /// As the worker names it.
    #[serde(rename = "type")]
    pub kind: String,
    value: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SeedRecording {
    holes: Vec<Hole>,
    rows: HashMap<usize, String>,
    row_count: usize,
}

/// Adds the shapes of one host, and gives its seeds. A seed's key is its shape's index.
pub fn gather(stage: &mut Stage, worker: &CompiledWorker, shapes: &mut Vec<ScenarioShape>) -> Result<Vec<Seed>, Cause> {
    let scenarios = &worker.host.scenarios;
    let first_rows = (0..scenarios.len()).filter(|&index| !scenarios[index].steps.is_empty()).map(|index| (index, 0));
    let mut recorded = record(stage, worker, &first_rows.collect::<Vec<_>>())?;
    let other_rows = recorded
        .iter()
        .flat_map(|&((scenario, _), ref first)| (1..first.row_count.min(MOST_ROWS)).map(move |row| (scenario, row)));
    let other_rows: Vec<_> = other_rows.take(MOST_SEEDS).collect();
    recorded.extend(record(stage, worker, &other_rows)?);
    recorded.sort_by_key(|(place, _)| *place);

    let mut keys = HashMap::new();
    let mut seen = HashSet::new();
    let mut seeds = Vec::new();
    for rows in recorded.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        let fullest = rows.iter().map(|(_, recording)| &recording.holes).max_by_key(|holes| holes.len());
        for &((index, row), ref recording) in rows {
            let scenario = &scenarios[index];
            let holes = completed(&recording.holes, fullest.map_or(&[], Vec::as_slice));
            let (outline, holes) = outline(scenario, holes, &recording.rows);
            let values = holes.iter().map(|hole| hole.value.clone()).collect();
            let key = *keys.entry(outline).or_insert_with(|| {
                shapes.push(ScenarioShape {
                    host: worker.number,
                    scenario: index,
                    row,
                    holes,
                    rows: recording.rows.clone(),
                });
                shapes.len() - 1
            });
            let case = Case::of(scenario.callee().unwrap_or_default(), &key.to_string(), values);
            if seen.insert((key, case.digest())) {
                seeds.push(Seed { case, file: worker.host.file.clone(), origin: worker.host.origin, probes: None });
            }
        }
    }
    Ok(seeds)
}

type HolePlace = (usize, usize);

/// A place is a scenario's index and a row. One that hangs or ends the process is left out.
fn record(
    stage: &mut Stage,
    worker: &CompiledWorker,
    places: &[HolePlace],
) -> Result<Vec<(HolePlace, SeedRecording)>, Cause> {
    let requests: Vec<_> = places.iter().map(|&(scenario, row)| record_request(scenario, row)).collect();
    let mut answers = Vec::new();
    while answers.len() < requests.len() {
        answers.extend(worker.ask(stage, Side::Head, &requests[answers.len()..])?);
    }
    let recordings = answers.iter().map(|answer| serde_json::from_str(&answer.ending).ok());
    Ok(places.iter().zip(recordings).filter_map(|(place, recording)| Some((*place, recording?))).collect())
}

/// A row that stops at an error takes the values that it never got to from a row that did.
fn completed(holes: &[Hole], fullest: &[Hole]) -> Vec<Hole> {
    let is_its_start = holes.iter().zip(fullest).all(|(own, other)| own.hook == other.hook && own.kind == other.kind);
    let rest = fullest.iter().skip(holes.len()).filter(|_| is_its_start);
    holes.iter().chain(rest).cloned().collect()
}

/// The scenario's code with types in place of values, and the holes that this code still has, in its order.
fn outline(scenario: &Scenario, holes: Vec<Hole>, rows: &HashMap<usize, String>) -> (String, Vec<Hole>) {
    let literals = holes.iter().map(|hole| (hole.hook, format!("<{}>", hole.kind))).collect();
    let pinned = Pinned { scenario, literals, rows, stops_at: None };
    let mut text = String::new();
    let mut live = Vec::new();
    for step in pinned.live_steps() {
        text.extend([&step.left, &step.value].map(|code| pinned.render(code, |table, row| format!("{table}[{row}]"))));
        let hooks = pinned.hooks_in(step);
        live.extend(hooks.iter().filter_map(|id| holes.iter().find(|hole| hole.hook == *id)).cloned());
    }
    (text.split_whitespace().collect(), live)
}
