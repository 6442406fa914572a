//! A change in plain words. The model fills a form, and our code writes the Markdown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{cut_to_fit, fitted, require};
use crate::model::Model;
use crate::render::markdown::inert::{code, fenced, prose, title};
use crate::review::mask::mask;
use crate::review::text::head;
use crate::reviewers::agent::prompt::data;
use crate::reviewers::agent::tools::reading;
use crate::source::Source;

const LISTED: usize = 20;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Description {
    pub title: String,
    pub summary: String,
    pub changes: Vec<FileChange>,
    pub tests: String,
    #[serde(default)]
    pub risks: Vec<String>,
    #[serde(default)]
    flow: Vec<Arrow>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct FileChange {
    pub file: String,
    pub what: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Arrow {
    from: String,
    to: String,
    label: String,
}

/// The change as a model is shown it. The list of files stays whole where the diff is cut.
pub(super) fn diff(source: &Source, model: Model) -> anyhow::Result<String> {
    let files = &source.manifest().files;
    let names: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    Ok(data("Changed files", &fitted(&names.join("\n"), model))
        + &data("The diff", &cut_to_fit(&model.masker.mask_diff(&source.diff(files)?), model)))
}

/// `record` tells of the change's reviews, and may be empty.
pub fn describe(model: Model, source: &Source, record: &str) -> anyhow::Result<Description> {
    let material = diff(source, model)? + &data("The record of its reviews", &fitted(record, model));
    let grounded = |description: Description| {
        require(!description.changes.is_empty(), "`changes` is empty")?;
        for FileChange { file, .. } in &description.changes {
            let is_changed = source.manifest().files.iter().any(|changed| changed.path == *file);
            require(is_changed, format!("the change does not touch {file}"))?;
        }
        Ok(description)
    };
    Ok(super::ask(model, include_str!("prompts/describe.md"), &material, &reading(source), grounded)?)
}

impl Description {
    pub fn heading(&self) -> String {
        format!("# {}", title(&head(&mask(&self.title), 256)))
    }

    /// The body, without the title.
    pub fn markdown(&self) -> String {
        let words = |text: &str| prose(&head(&mask(text), 1000));
        let change = |each: &FileChange| format!("- {}: {}\n", code(&each.file), words(&each.what));
        let changes: String = self.changes.iter().take(LISTED).map(change).collect();
        let risks: String = self.risks.iter().take(LISTED).map(|risk| format!("- {}\n", words(risk))).collect();
        let sections = [
            ("Summary", words(&self.summary)),
            ("What changed", changes),
            ("How it fits together", self.diagram()),
            ("Tests", words(&self.tests)),
            ("What to look at", risks),
        ];
        let filled = sections.iter().filter(|(_, text)| !text.is_empty());
        filled.map(|(title, text)| format!("## {title}\n\n{}\n", text.trim_end())).collect::<Vec<_>>().join("\n")
    }

    /// Mermaid has links and scripts, so a label keeps only harmless characters.
    fn diagram(&self) -> String {
        if self.flow.len() < 2 {
            return String::new();
        }
        let label = |text: &str| {
            let plain: String =
                text.chars().filter(|&c| c.is_alphanumeric() || " ._/-()".contains(c)).take(60).collect();
            format!("\"{plain:1}\"")
        };
        let parts: Vec<_> = self.flow.iter().flat_map(|arrow| [&arrow.from, &arrow.to]).collect();
        let node =
            |name: &String| format!("n{}[{}]", parts.iter().position(|part| *part == name).unwrap_or(0), label(name));
        let arrow =
            |arrow: &Arrow| format!("\n  {} -->|{}| {}", node(&arrow.from), label(&arrow.label), node(&arrow.to));
        fenced("mermaid", &format!("flowchart LR{}", self.flow.iter().take(LISTED).map(arrow).collect::<String>()))
    }
}
