//! SARIF 2.1.0.

mod schema;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use self::schema::{ArtifactLocation, Finding, Log, PhysicalLocation, Rule, RuleReference, Run};
use super::json::{self, JsonShape, Number};
use super::{ReportEntry, ReportedPlace, TEXT_BYTES, ToolReport, severity};
use crate::review::finding::{Ignore, Severity};
use crate::review::search::Search;
use crate::review::text;

/// Bases name other bases, perhaps in a circle.
const NESTED_BASES: usize = 8;
const PLACEHOLDERS: usize = 32;

static MARK: Search = Search::new(&[], r#""runs"\s*:"#);
static SHAPE: JsonShape = JsonShape { name: "JSON object with `runs`", opening: &json::OBJECT, mark: &MARK };
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([0-9]+)\}").expect("the pattern is valid"));

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    for log in json::documents::<Log>(text, &SHAPE)? {
        if log.runs.is_empty() {
            report.unfinished = Some("it has no run".to_owned());
        }
        for run in &log.runs {
            report.unfinished = report.unfinished.take().or_else(|| failure(run));
            let reader = SarifReader::new(run);
            for result in run.results.iter().flatten().filter(|result| is_fault(result)) {
                report.add(reader.entry(result))?;
            }
        }
    }
    Ok(())
}

fn is(word: Option<&String>, expected: &str) -> bool {
    word.is_some_and(|word| word.eq_ignore_ascii_case(expected))
}

fn is_fault(result: &Finding) -> bool {
    (result.kind.is_none() || is(result.kind.as_ref(), "fail")) && !is(result.baseline_state.as_ref(), "absent")
}

fn failure(run: &Run) -> Option<String> {
    let mut notifications = run.invocations.iter().flat_map(|invocation| {
        invocation.tool_execution_notifications.iter().chain(&invocation.tool_configuration_notifications)
    });
    if let Some(error) = notifications.find(|notification| is(notification.level.as_ref(), "error")) {
        let message = error.message.as_ref().and_then(|message| message.text.as_deref());
        return Some(text::head(message.unwrap_or("it met an error"), TEXT_BYTES));
    }
    if run.invocations.iter().any(|invocation| invocation.execution_successful == Some(false)) {
        return Some("`executionSuccessful` is false".to_owned());
    }
    run.results.is_none().then(|| "a run has no `results`".to_owned())
}

/// One run, with its rules indexed.
struct SarifReader<'a> {
    run: &'a Run,
    rules: HashMap<&'a str, &'a Rule>,
    overridden: HashMap<&'a str, &'a str>,
}

impl<'a> SarifReader<'a> {
    fn new(run: &'a Run) -> Self {
        let components = run.tool.extensions.iter().chain([&run.tool.driver]);
        let rules = components.flat_map(|component| &component.rules).map(|rule| (rule.id.as_str(), rule)).collect();
        let mut reader = Self { run, rules, overridden: HashMap::new() };
        for change in run.invocations.iter().flat_map(|invocation| &invocation.rule_configuration_overrides) {
            let indexed = reader.indexed(&change.descriptor, change.descriptor.index).map(|rule| rule.id.as_str());
            let id = indexed.or(change.descriptor.id.as_deref());
            reader.overridden.extend(id.zip(change.configuration.level.as_deref()));
        }
        reader
    }

    fn indexed(&self, reference: &RuleReference, index: Number) -> Option<&'a Rule> {
        let tool = &self.run.tool;
        index.pick(&reference.tool_component.index.pick(&tool.extensions).unwrap_or(&tool.driver).rules)
    }

    fn entry(&self, result: &Finding) -> ReportEntry {
        let named = result.rule_id.as_deref().or(result.rule.id.as_deref());
        let indexed = self.indexed(&result.rule, Number(result.rule_index.0.or(result.rule.index.0)));
        let rule = named.and_then(|id| self.rules.get(id).copied()).or(indexed);
        let id = rule.map(|rule| rule.id.as_str()).or(named);
        let level = result.level.as_deref().or_else(|| self.overridden.get(id?).copied());
        let level = level.or_else(|| rule?.default_configuration.as_ref()?.level.as_deref());
        let severity = level.map_or(Severity::Warning, |level| severity(level).unwrap_or(Severity::Critical));

        let place = result.locations.iter().find_map(|location| self.place(location.physical_location.as_ref()?));
        let name = named.or(id).or(self.run.tool.driver.name.as_deref());
        let mut entry = ReportEntry::new(name, severity, &self.message(result, rule), place);
        entry.finding.suggestion = result.fixes.iter().find_map(|fix| fix.description.as_ref()?.text.clone());
        entry.finding.ignored = suppression(result);
        entry
    }

    fn message(&self, result: &Finding, rule: Option<&Rule>) -> String {
        let message = &result.message;
        let shared = || {
            let id = message.id.as_ref()?;
            let of_rule = rule.and_then(|rule| rule.message_strings.get(id));
            of_rule.or(self.run.tool.driver.global_message_strings.get(id))?.text.as_deref()
        };
        let template = text::head(message.text.as_deref().or_else(shared).unwrap_or_default(), TEXT_BYTES);
        let fill = |found: &Captures| {
            let argument = Number(found[1].parse().ok()).pick(&message.arguments);
            text::head(argument.map_or(&found[0], String::as_str), TEXT_BYTES)
        };
        PLACEHOLDER.replacen(&template, PLACEHOLDERS, fill).into_owned()
    }

    fn place(&self, location: &PhysicalLocation) -> Option<ReportedPlace> {
        let given = location.artifact_location.as_ref()?;
        let listed = || given.index.pick(&self.run.artifacts)?.location.as_ref();
        let uri = self.uri(if given.uri.is_some() { given } else { listed()? })?;
        let region = &location.region;
        // The end is exclusive, so one at the start of a line leaves that line out.
        let last = region.end_line.or_zero().saturating_sub(u32::from(region.end_column.0 == Some(1)));
        ReportedPlace::uri(&uri, region.start_line.or_zero(), last)
    }

    fn uri(&self, location: &'a ArtifactLocation) -> Option<String> {
        let base_of = |location: &&ArtifactLocation| self.run.original_uri_base_ids.get(location.uri_base_id.as_ref()?);
        let mut uri = text::head(location.uri.as_ref()?, TEXT_BYTES);
        for base in std::iter::successors(Some(location), base_of).skip(1).take(NESTED_BASES) {
            if let Some(folder) = base.uri.as_ref().filter(|_| !uri.starts_with('/') && !uri.starts_with("file:")) {
                let folder = text::head(folder, TEXT_BYTES);
                uri =
                    if folder.is_empty() || folder.ends_with('/') { folder + &uri } else { format!("{folder}/{uri}") };
            }
        }
        Some(uri)
    }
}

fn suppression(result: &Finding) -> Option<Ignore> {
    let first = result.suppressions.first()?;
    let accepted = result.suppressions.iter().all(|one| one.status.is_none() || is(one.status.as_ref(), "accepted"));
    let reason = first.justification.as_deref().filter(|reason| !reason.is_empty());
    // A comment counts as the change's own until `Placer` has seen the file.
    let added_by_change = !result.suppressions.iter().any(|one| is(one.kind.as_ref(), "external"));
    accepted.then(|| Ignore { reason: reason.unwrap_or("suppressed in the tool").to_owned(), added_by_change })
}
