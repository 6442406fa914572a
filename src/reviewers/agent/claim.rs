//! What a model says that it found, and the check that it stands where the model says.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::page::{QuotePlace, ShownFile};
use super::session::AgentSession;
use crate::review::finding::{Finding, Severity};
use crate::review::ids::Digest;
use crate::review::outcome::Cause;
use crate::workspace::{Workspace, normalize};

const KINDS: [&str; 6] = ["bug", "security", "design", "performance", "test", "docs"];

#[derive(Deserialize, JsonSchema)]
pub struct Claims {
    pub findings: Vec<Claim>,
}

// It has no field for a ruling, a state or an id: those are never a model's to set.
#[derive(Deserialize, JsonSchema)]
pub struct Claim {
    severity: Severity,
    message: String,
    kind: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    quote: Option<String>,
    trigger: Option<String>,
    consequence: Option<String>,
    suggestion: Option<String>,
}

/// A finding on its way through the stages.
pub struct Candidate {
    pub finding: Finding,
    /// In the finding's file. `None` if its quote or its file was not found.
    pub place: Option<QuotePlace>,
    /// The code around it, for the stages that judge it.
    pub excerpt: String,
    /// Why it cannot block, if that is known already.
    pub shortfall: Option<&'static str>,
}

/// Equal for findings that say the same kind of thing of the same line.
#[derive(PartialEq, Eq, Hash)]
pub struct Topic {
    file: Option<String>,
    line: Option<u32>,
    rule: String,
    fingerprint: Digest,
}

impl Topic {
    pub fn of(finding: &Finding) -> Self {
        let Finding { file, line, rule, fingerprint, .. } = finding;
        Self { file: file.clone(), line: *line, rule: rule.clone(), fingerprint: fingerprint.clone() }
    }
}

impl Claims {
    /// Without the sandbox's own paths, by which an agent CLI names files. Quotes stay as they are.
    pub fn portable(mut self, workspace: &Workspace) -> Self {
        for Claim { file, message, trigger, consequence, suggestion, .. } in &mut self.findings {
            for text in [file, trigger, consequence, suggestion].into_iter().flatten().chain([message]) {
                *text = workspace.portable(text);
            }
        }
        self
    }

    pub fn place(self, session: &AgentSession) -> Result<Vec<Candidate>, Cause> {
        self.findings.into_iter().map(|claim| claim.place(session)).collect()
    }
}

impl Claim {
    fn place(self, session: &AgentSession) -> Result<Candidate, Cause> {
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        // An unknown kind is held to a bug's standard, which is the strictest.
        let kind = self.kind.and_then(|kind| KINDS.into_iter().find(|known| known.eq_ignore_ascii_case(&kind)));
        let finding = Finding {
            trigger: said(self.trigger),
            consequence: said(self.consequence),
            suggestion: said(self.suggestion),
            ..Finding::new(kind.unwrap_or("bug"), self.severity, &self.message).keyed(&self.message)
        };
        let unplaced = |finding, excerpt, why| Candidate { finding, place: None, excerpt, shortfall: Some(why) };
        let Some(file) = said(self.file) else { return Ok(unplaced(finding, String::new(), "it names no file")) };
        let quote = self.quote.unwrap_or_default();
        let Some(page) = page_named(session, &file, &quote)? else {
            return Ok(unplaced(finding, String::new(), "its file is not in the repository"));
        };
        Ok(match page.locate(&quote, self.line) {
            Some(place) => Candidate::at(finding, &page, place),
            None => {
                let excerpt = page.excerpt(QuotePlace::Line(self.line.unwrap_or(1)));
                unplaced(finding.in_file(&page.path), excerpt, "its quote is not in the file")
            }
        })
    }
}

/// The file that a model means by `name`, which may end in a line number.
pub fn page_named(session: &AgentSession, name: &str, quote: &str) -> Result<Option<Arc<ShownFile>>, Cause> {
    let is_position = |character: char| character.is_ascii_digit() || matches!(character, ':' | '-');
    let unnumbered = name.split_once(':').filter(|(_, rest)| rest.chars().all(is_position)).map(|(path, _)| path);
    let paths = [name].into_iter().chain(unnumbered).filter_map(normalize).filter(|path| !path.is_empty());
    for path in paths {
        let page = session.page(&path)?;
        if !page.is_empty() {
            return Ok(Some(page));
        }
        if let Some(page) = namesake(session, &path, quote)? {
            return Ok(Some(page));
        }
    }
    Ok(None)
}

/// A changed file that holds the quote and had that path, or ends alike: `b/src/a.js` counts from another folder.
fn namesake(session: &AgentSession, path: &str, quote: &str) -> Result<Option<Arc<ShownFile>>, Cause> {
    let ends_in = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
    let alike = session.task.change.files.iter().filter(|file| {
        file.old_path.as_deref() == Some(path) || ends_in(path, &file.path) || ends_in(&file.path, path)
    });
    let pages = alike.map(|file| session.page(&file.path)).collect::<Result<Vec<_>, _>>()?;
    let holders = pages.into_iter().filter(|page| page.locate(quote, None).is_some());
    Ok(holders.max_by_key(|page| page.path.len().min(path.len())))
}

impl Candidate {
    pub fn at(finding: Finding, page: &ShownFile, place: QuotePlace) -> Self {
        let finding = page.put(finding, place);
        let is_whole = finding.trigger.is_some() && finding.consequence.is_some();
        let shortfall = (!is_whole).then_some("it lacks a trigger or a consequence");
        Self { finding, place: Some(place), excerpt: page.excerpt(place), shortfall }
    }
}
