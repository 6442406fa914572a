//! What a model is handed besides the changed files. It is read from the source, before the reviewer starts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::review::change::diff::{DiffHunk, FileDiff};
use crate::review::change::{Change, ChangedPath, Manifest};
use crate::review::finding::Finding;
use crate::review::finding::judgement::Dispute;
use crate::review::outcome::Outcome;
use crate::review::policy::{Gate, Policy, Reviewer};
use crate::review::record::Record;
use crate::review::round::Memory;
use crate::reviewers::new_lines::may_enable_code;
use crate::source::{self, Lookup, Source};

/// The findings of a `tests` reviewer whose worth depends on what the author means.
const JUDGED_RULES: [&str; 2] = ["expectation-changed", "untested-change"];
const CONVENTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// The files and folders from which agent CLIs take instructions, hooks and settings, at any depth.
pub const AGENT_SETTINGS: [&str; 12] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".agents",
    ".claude",
    ".codex",
    ".kiro",
    ".mcp.json",
    ".aider.conf.yml",
    ".aider.model.settings.yml",
    ".aiderignore",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    pub gate: Gate,
    pub memory: Memory,
    /// By path, for the files that it has yet to read.
    pub diffs: BTreeMap<String, FileDiff>,
    /// For each revised file whose earlier content can be had: the stretches of lines in or near an edit since.
    pub edited_since: BTreeMap<String, Vec<(u32, u32)>>,
    /// From the base: the conventions that apply to these files and, for an agent CLI, all its settings.
    pub base_files: BTreeMap<String, String>,
    /// What the author says of the change.
    pub description: String,
    /// What the reviewers that it comes after saw when they ran the change.
    #[serde(default)]
    pub observations: Vec<Finding>,
    /// The script that runs the project's tests, if the policy tells.
    #[serde(default)]
    pub suite: Option<String>,
}

/// The differences, changed expectations and surviving mutants in the outcome of one of [`Policy::observers`].
fn observations<'a>(observer: &Reviewer, outcome: &'a Outcome) -> impl Iterator<Item = &'a Finding> + use<'a> {
    let compares_behavior = observer.behavior.is_some();
    outcome.findings.iter().filter(move |finding| compares_behavior || JUDGED_RULES.contains(&finding.rule.as_str()))
}

impl Briefing {
    /// `files` are the reviewer's share of the source's, and `change` their content.
    pub fn prepare(
        reviewer: &Reviewer,
        gate: &Gate,
        (files, change): (&[ChangedPath], &Change),
        source: &Source,
        (record, disputes): (&Record, &[Dispute]),
    ) -> source::Result<Self> {
        let located = change.locate(&record.lines_to_locate(source.manifest()));
        let manifest = Manifest { located, ..source.manifest().clone() };
        let mut memory = Memory::of(reviewer, gate, files, &manifest, record, disputes);
        if reviewer.agent.as_ref().is_some_and(|agent| agent.judges_the_whole()) {
            (memory.read, memory.revised, memory.is_unchanged) = Default::default();
        }
        let unread: Vec<_> = files.iter().filter(|file| !memory.read.contains(&file.path)).cloned().collect();
        let mut edited_since = BTreeMap::new();
        for file in unread.iter().filter(|file| memory.revised.contains(&file.path)) {
            let Some(round) = record.last_look(&reviewer.name) else { break };
            let since = source.diff_since(&round.head, std::slice::from_ref(file))?;
            edited_since.extend(since.and_then(|diffs| Some((file.path.clone(), reach(&file.path, diffs.first()?)?))));
        }
        let is_setting = |path: &str| path.split('/').any(|name| AGENT_SETTINGS.contains(&name));
        let wanted = |path: &str| {
            reviewer.command.is_some() && is_setting(path)
                || governed_folder(path).is_some_and(|folder| files.iter().any(|file| file.path.starts_with(folder)))
        };
        Ok(Self {
            gate: gate.clone(),
            diffs: unread.iter().map(|file| file.path.clone()).zip(source.diffs(&unread)?).collect(),
            edited_since,
            base_files: source.base_texts(&wanted)?,
            description: source.look(&Lookup::Messages)?.unwrap_or_default(),
            memory,
            ..Self::default()
        })
    }

    /// Adds what the reviewers that `reviewer` comes after have found. `outcomes` are by reviewer.
    pub fn hand_over(&mut self, reviewer: &Reviewer, policy: &Policy, outcomes: &BTreeMap<String, Outcome>) {
        for observer in policy.observers(reviewer) {
            if let Some(outcome) = outcomes.get(&observer.name) {
                self.observations.extend(observations(observer, outcome).cloned());
            }
            // In another workspace the script may lack its tools.
            if observer.workspace == reviewer.workspace && self.suite.is_none() {
                self.suite = observer.script().map(str::to_owned);
            }
        }
    }

    /// Whether the reviewer has passed this line in an earlier round, with nothing near it edited since.
    pub fn has_passed(&self, path: &str, line: u32) -> bool {
        let is_untouched = |edits: &Vec<(u32, u32)>| !edits.iter().any(|&(first, last)| (first..=last).contains(&line));
        self.memory.read.contains(path) || self.edited_since.get(path).is_some_and(is_untouched)
    }
}

/// The lines that a diff can have made new. `None` if any may be, as when it ends a comment or the file was binary.
fn reach(path: &str, diff: &FileDiff) -> Option<Vec<(u32, u32)>> {
    let stretches: Vec<_> = diff.hunks().map(DiffHunk::new_span).collect();
    let edited = diff.edits().map(|line| line.text.as_str());
    (!stretches.is_empty() && !may_enable_code(path, edited)).then_some(stretches)
}

/// The folder that `path` applies to, if it is a file of conventions: empty, or with a closing slash.
pub fn governed_folder(path: &str) -> Option<&str> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    CONVENTIONS.iter().any(|known| known.eq_ignore_ascii_case(name)).then_some(folder)
}
