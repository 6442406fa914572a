//! One thing that a reviewer found.

pub mod failure;
pub mod judgement;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::failure::CHANGED_BEHAVIOR;
use self::judgement::{Judgement, ProofTest};
use super::digest::{digest, line_digest};
use super::mask::{Masker, mask};
use super::policy::TestRule;
use super::text;
use crate::review::ids::{Digest, FindingId};

/// The rules of a proven crash and hang, which with changed expectations come first among findings of one severity.
pub const NEW_CRASH: &str = "new-crash";
pub const NEW_HANG: &str = "new-hang";
/// The rule of any other difference between base and head that no test accounts for.
pub const UNTESTED_BEHAVIOR: &str = "untested-behavior";
/// The usual evidence of a repair. Stored records hold these words.
pub const NO_LONGER_REPORTED: &str = "it reviewed again to the end and no longer reports this";
/// The longest patch of a test that a finding keeps.
const TEST_BYTES: usize = 8000;

/// How much a finding matters. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[serde(alias = "Critical", alias = "CRITICAL")]
    Critical,
    #[serde(alias = "Warning", alias = "WARNING")]
    Warning,
    #[serde(alias = "Info", alias = "INFO")]
    Info,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a finding stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    #[default]
    Open,
    Fixed,
    Refuted,
    Deferred,
    Waived,
}

/// What a finding is about, which decides what can close it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FindingScope {
    Line,
    File,
    // Such as a failed test: reverting the file that it names proves nothing.
    #[default]
    Change,
}

/// One thing that a reviewer found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Names the finding across moved lines, rebases and renames. The gate assigns it.
    #[serde(default, skip_serializing_if = "FindingId::is_empty")]
    pub id: FindingId,
    /// The reviewer that raised it.
    #[serde(default)]
    pub reviewer: String,
    /// The rule, check or test.
    pub rule: String,
    /// critical, warning or info.
    pub severity: Severity,
    /// Whether it holds the change. The gate decides this, not the reviewer.
    #[serde(default)]
    pub blocking: bool,
    /// Open, Fixed, Refuted, Deferred or Waived.
    #[serde(default)]
    pub state: State,
    /// What is wrong.
    pub message: String,
    /// Whether it is about a line, a file or the whole change.
    #[serde(default)]
    pub scope: FindingScope,
    /// The file to repair, from the repository's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line at the head, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// That line, with secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// The input or situation that shows the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    /// What happens then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consequence: Option<String>,
    /// How to repair it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// Code that takes the line's place. On a pull request it can be applied with a click.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// Evidence, such as a failed test's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
    /// For a difference between base and head: the tests that pin either side's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<BehaviorTests>>,
    /// For a model's finding: what our code has established about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
    /// Set when a comment in the source asks to ignore it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<Ignore>,
    /// Set when the change may be right all the same. If it blocks, a person's approval of the head settles it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_human: bool,
    /// A digest of the line or test that it is about.
    #[serde(default)]
    pub fingerprint: Digest,
    /// A digest of the neighboring lines, which tells like lines apart.
    #[serde(default, skip_serializing_if = "Digest::is_empty")]
    pub context: Digest,
    /// The round in which it came back after a repair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reopened_in: Option<u32>,
    /// Who closed it, and on what evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closure: Option<Closure>,
}

/// Tests of one difference, in the project's own runner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BehaviorTests {
    /// Pins the base's result. It passed on the base and failed on the head.
    pub keep: ProofTest,
    /// Pins the head's result. It passed on the head and failed on the base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<ProofTest>,
}

impl BehaviorTests {
    fn texts(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.keep).chain(&self.accept).flat_map(|test| [&test.content, &test.command, &test.patch])
    }
}

/// A request in the source to ignore a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ignore {
    /// The reason that the comment gives.
    pub reason: String,
    /// Whether the change under review brought the comment.
    pub added_by_change: bool,
}

/// How a finding ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Closure {
    /// The round that closed it.
    pub round: u32,
    /// The reviewer or person that closed it.
    pub by: String,
    /// What the reviewer saw, or the person's reason.
    pub evidence: String,
}

impl Finding {
    /// A finding about the whole change. Its identity is its rule alone until a builder below narrows it.
    pub fn new(rule: impl Into<String>, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            id: FindingId::default(),
            reviewer: String::new(),
            rule: rule.into(),
            severity,
            blocking: false,
            state: State::Open,
            message: message.into(),
            scope: FindingScope::Change,
            file: None,
            line: None,
            quote: None,
            trigger: None,
            consequence: None,
            suggestion: None,
            replacement: None,
            proof: None,
            tests: None,
            judgement: None,
            ignored: None,
            needs_human: false,
            fingerprint: Digest::default(),
            context: Digest::default(),
            reopened_in: None,
            closure: None,
        }
    }

    /// Identifies the finding by something that stays the same between rounds, such as a test's name.
    pub fn keyed(self, key: &str) -> Self {
        Self { fingerprint: digest(key, 12), ..self }
    }

    pub fn in_file(self, path: &str) -> Self {
        Self { scope: FindingScope::File, file: Some(path.to_owned()), ..self }
    }

    /// Places the finding on line `number`, counted from 1, of a file whose lines are `lines`.
    pub fn on_line(self, path: &str, number: u32, lines: &[&str]) -> Self {
        let line = |number: u32| lines.get((number as usize).checked_sub(1)?).copied();
        let Some(quote) = line(number) else { return self.in_file(path) };
        let neighbors = [line(number - 1), line(number + 1)].map(|line| line.map(line_digest));
        Self {
            scope: FindingScope::Line,
            line: Some(number),
            quote: Some(quote.trim_end().to_owned()),
            fingerprint: line_digest(quote),
            context: digest(&neighbors, 8),
            ..self.in_file(path)
        }
    }

    /// `file:line`, or as much of it as there is.
    pub fn location(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }

    /// The message's first line.
    pub fn gist(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Whether it is an open finding of a change of behavior that a test asks for.
    pub fn is_on_purpose(&self) -> bool {
        let is_accounted_for = self.rule == CHANGED_BEHAVIOR && self.state == State::Open && !self.blocking;
        is_accounted_for || TestRule::ExpectationChanged.is_open_in(self)
    }

    /// Sorts what must be fixed first, then by severity and place.
    pub fn worst_first(&self, other: &Self) -> std::cmp::Ordering {
        fn rank(finding: &Finding) -> impl Ord {
            let set_aside = finding.state != State::Open || finding.ignored.is_some();
            let is_milder = ![NEW_CRASH, NEW_HANG].contains(&finding.rule.as_str()) && !finding.is_on_purpose();
            (!finding.blocking, set_aside, finding.severity, is_milder, &finding.file, finding.line, &finding.rule)
        }
        rank(self).cmp(&rank(other))
    }

    /// Of a change's findings, those that stand and those that this round saw fixed, worst first.
    pub fn of_round<'a>(all: impl Iterator<Item = &'a Self>, round: u32) -> Vec<Self> {
        let fixed_earlier = |finding: &Self| {
            finding.state == State::Fixed && finding.closure.as_ref().is_some_and(|closure| closure.round < round)
        };
        let mut findings: Vec<_> = all.filter(|finding| !fixed_earlier(finding)).cloned().collect();
        findings.sort_by(Self::worst_first);
        findings
    }

    /// Masks secrets, then bounds each text: a cut made first could leave half a secret unrecognized.
    pub(in crate::review) fn seal(&mut self) {
        // Masked or cut, it would no longer be the code that was meant.
        self.replacement.take_if(|code| code.len() > 2000 || mask(code) != **code);
        self.tests.take_if(|tests| tests.texts().any(|text| text.len() > TEST_BYTES || mask(text) != *text));
        for (text, limit) in self.texts() {
            *text = text::head(&mask(text), limit);
        }
    }

    pub(in crate::review) fn hide(&mut self, masker: &Masker) {
        self.replacement.take_if(|code| masker.mask_values(code) != **code);
        self.tests.take_if(|tests| tests.texts().any(|text| masker.mask_values(text) != *text));
        self.texts().for_each(|(text, _)| *text = masker.mask_values(text));
        if let Some(test) = self.judgement.as_mut().and_then(|judgement| judgement.test.as_mut()) {
            for text in [&mut test.content, &mut test.command, &mut test.patch] {
                *text = masker.mask_values(text);
            }
        }
    }

    /// What a change, a tool or a model wrote, and how many bytes of each are kept.
    fn texts(&mut self) -> impl Iterator<Item = (&mut String, usize)> {
        let texts = [
            (Some(&mut self.rule), 200),
            (Some(&mut self.message), 1000),
            (self.quote.as_mut(), 240),
            (self.trigger.as_mut(), 500),
            (self.consequence.as_mut(), 500),
            (self.suggestion.as_mut(), 1000),
            (self.proof.as_mut(), 2000),
            (self.judgement.as_mut().map(|judgement| &mut judgement.reason), 500),
            (self.ignored.as_mut().map(|ignore| &mut ignore.reason), 240),
        ];
        texts.into_iter().filter_map(|(text, limit)| Some((text?, limit)))
    }
}

/// How many findings there are of each severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    /// Critical findings.
    pub critical: u32,
    /// Warnings.
    pub warning: u32,
    /// Findings that only inform.
    pub info: u32,
}

impl Counts {
    fn slot(&mut self, severity: Severity) -> &mut u32 {
        match severity {
            Severity::Critical => &mut self.critical,
            Severity::Warning => &mut self.warning,
            Severity::Info => &mut self.info,
        }
    }

    pub fn add(&mut self, severity: Severity, number: u32) {
        *self.slot(severity) += number;
    }

    pub fn remove_one(&mut self, severity: Severity) {
        *self.slot(severity) = self.of(severity).saturating_sub(1);
    }

    pub fn of(mut self, severity: Severity) -> u32 {
        *self.slot(severity)
    }

    pub fn each(self) -> [(Severity, u32); 3] {
        [(Severity::Critical, self.critical), (Severity::Warning, self.warning), (Severity::Info, self.info)]
    }

    pub fn total(self) -> u32 {
        self.critical + self.warning + self.info
    }

    pub fn is_empty(&self) -> bool {
        self.total() == 0
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = self.each().into_iter().filter(|&(_, number)| number > 0);
        let parts: Vec<_> = present.map(|(severity, number)| format!("{number} {severity}")).collect();
        formatter.write_str(&if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") })
    }
}
