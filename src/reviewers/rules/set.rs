//! The rules that one reviewer runs: built-in and custom, with the policy's severities.

use super::builtin::{BUILTIN, Builtin, unknown_rule};
use super::custom::Matcher;
use super::file::File;
use super::language::RuleLanguage;
use super::scan::{Scan, Scanned};
use crate::review::change::scope::Patterns;
use crate::review::finding::Severity;
use crate::review::policy::{CustomRule, RulesConfig};

pub struct Rule<'a> {
    pub id: &'a str,
    /// `None` if the policy turns it off.
    pub severity: Option<Severity>,
    /// None for a rule that runs on all text.
    languages: Vec<RuleLanguage>,
    body: RuleBody<'a>,
}

enum RuleBody<'a> {
    Builtin(&'static Builtin),
    Custom { message: &'a str, matcher: Matcher, folder: &'a str, paths: Patterns },
}

/// `folder` is where custom rules' `paths` start. The error names the rule, the fault and the remedy.
pub fn rules<'a>(config: &'a RulesConfig, folder: &'a str) -> Result<Vec<Rule<'a>>, String> {
    let builtin = |rule: &&'static Builtin| Rule {
        id: rule.id,
        severity: Some(rule.severity),
        languages: rule.languages.to_vec(),
        body: RuleBody::Builtin(rule),
    };
    let mut rules: Vec<_> = BUILTIN.iter().map(builtin).collect();
    for rule in &config.custom {
        if rules.iter().any(|known| known.id == rule.id) {
            return Err(format!("two rules have the id `{}`; give the custom one another", rule.id));
        }
        rules.push(custom(rule, folder).map_err(|fault| format!("custom rule `{}`: {fault}", rule.id))?);
    }
    for (id, level) in &config.severities {
        let Some(rule) = rules.iter_mut().find(|rule| rule.id.eq_ignore_ascii_case(id)) else {
            return Err(format!("severities: {}", unknown_rule(id, rules.iter().map(|rule| rule.id))));
        };
        rule.severity = level.severity();
    }
    Ok(rules)
}

fn custom<'a>(rule: &'a CustomRule, folder: &'a str) -> Result<Rule<'a>, String> {
    let languages = rule.languages.iter().map(|name| RuleLanguage::named(name)).collect::<Result<Vec<_>, _>>()?;
    let paths = Patterns::or_all(&rule.paths).map_err(|error| format!("its `paths` are not valid: {error}"))?;
    let body = RuleBody::Custom { message: &rule.message, matcher: Matcher::new(rule, &languages)?, folder, paths };
    Ok(Rule { id: &rule.id, severity: Some(rule.severity.unwrap_or(Severity::Warning)), languages, body })
}

impl Rule<'_> {
    /// Why it does not run on the file, if it does not.
    pub fn exemption(&self, file: &File) -> Option<&'static str> {
        let is_outside =
            |folder, paths: &Patterns| !file.path.strip_prefix(folder).is_some_and(|rest| paths.matches(rest));
        if self.severity.is_none() {
            Some("the policy turns it off")
        } else if !self.languages.is_empty() && !file.language().is_some_and(|own| self.languages.contains(&own)) {
            Some("it is for other languages")
        } else if matches!(&self.body, RuleBody::Custom { folder, paths, .. } if is_outside(*folder, paths)) {
            Some("the file is outside its paths")
        } else {
            None
        }
    }

    pub fn scan<'a>(&self, file: &'a File<'a>) -> Scanned {
        Scan::run(file, |scan| match &self.body {
            RuleBody::Builtin(rule) => (rule.check)(scan),
            RuleBody::Custom { message, matcher, .. } => matcher.check(scan, message),
        })
    }

    pub fn suggestion(&self) -> Option<&'static str> {
        match self.body {
            RuleBody::Builtin(rule) => Some(rule.suggestion),
            RuleBody::Custom { .. } => None,
        }
    }
}
