//! What a model says that it found, and the check that it stands where the model says.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::prompt;
use super::session::Session;
use crate::review::change::Content;
use crate::review::finding::{Finding, Severity};
use crate::review::mask::{mask, quotes};
use crate::review::outcome::Cause;
use crate::workspace::{Workspace, normalize};

const KINDS: [&str; 6] = ["bug", "security", "design", "performance", "test", "docs"];
/// A shorter piece of a line would stand almost anywhere.
const SHORTEST_FRAGMENT: usize = 8;

#[derive(Deserialize)]
pub struct Claims {
    pub findings: Vec<Claim>,
}

/// It has no field for a ruling, a state or an id: those are never a model's to set.
#[derive(Deserialize)]
pub struct Claim {
    severity: Severity,
    message: String,
    kind: Option<String>,
    file: Option<String>,
    #[serde(default, deserialize_with = "number")]
    line: Option<u32>,
    quote: Option<String>,
    trigger: Option<String>,
    consequence: Option<String>,
    suggestion: Option<String>,
}

/// A finding on its way through the stages.
pub struct Candidate {
    pub finding: Finding,
    /// The code around it, for the stages that judge it.
    pub excerpt: String,
    /// Why it can be no more than advice, if that is known already.
    pub shortfall: Option<&'static str>,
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

    pub fn place(self, session: &Session) -> Result<Vec<Candidate>, Cause> {
        self.findings.into_iter().map(|claim| claim.place(session)).collect()
    }
}

impl Claim {
    fn place(self, session: &Session) -> Result<Candidate, Cause> {
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        // An unknown kind is held to a bug's standard, which is the strictest.
        let kind = self.kind.and_then(|kind| KINDS.into_iter().find(|known| known.eq_ignore_ascii_case(&kind)));
        let finding = Finding {
            trigger: said(self.trigger),
            consequence: said(self.consequence),
            suggestion: said(self.suggestion),
            ..Finding::new(kind.unwrap_or("bug"), self.severity, &self.message).keyed(&self.message)
        };
        let unplaced = |finding, why| Ok(Candidate { finding, excerpt: String::new(), shortfall: Some(why) });
        let Some(path) = self.file.as_deref().and_then(normalize).filter(|path| !path.is_empty()) else {
            return unplaced(finding, "it names no file");
        };
        let quote = self.quote.unwrap_or_default();
        let found = session.text(&path)?.map(|text| (path.clone(), text)).or_else(|| namesake(session, &path, &quote));
        let Some((path, text)) = found else { return unplaced(finding, "the head has no such text file") };
        let Some(line) = locate(&text, &quote, self.line) else {
            let excerpt = prompt::excerpt(&text, self.line.unwrap_or(1));
            return Ok(Candidate {
                finding: finding.in_file(&path),
                excerpt,
                shortfall: Some("its quote is not in the file"),
            });
        };
        Ok(Candidate::on_line(finding, &path, line, &text))
    }
}

/// For a path that counts from another folder, as `b/src/a.js` does: a changed file that ends alike and holds the quote.
fn namesake(session: &Session, path: &str, quote: &str) -> Option<(String, String)> {
    let ends_in = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
    let alike = session.task.change.files.iter().filter(|file| ends_in(path, &file.path) || ends_in(&file.path, path));
    let holders = alike.filter_map(|file| match &file.content {
        Content::Text(text) => locate(&text.text, quote, None).map(|_| (file.path.clone(), text.text.clone())),
        _ => None,
    });
    holders.max_by_key(|(name, _)| name.len().min(path.len()))
}

impl Candidate {
    pub fn on_line(finding: Finding, path: &str, line: u32, text: &str) -> Self {
        let finding = on_line(finding, path, line, text);
        let is_whole = finding.trigger.is_some() && finding.consequence.is_some();
        let shortfall = (!is_whole).then_some("it lacks a trigger or a consequence");
        Self { finding, excerpt: prompt::excerpt(text, line), shortfall }
    }

    /// Whether it says the same kind of thing of the same line.
    pub fn is_like(&self, other: &Finding) -> bool {
        let key =
            |finding: &Finding| (finding.file.clone(), finding.line, finding.rule.clone(), finding.fingerprint.clone());
        key(&self.finding) == key(other)
    }
}

/// Places the finding, with a masked quote.
pub fn on_line(finding: Finding, path: &str, line: u32, text: &str) -> Finding {
    let quote = quotes(text).into_iter().nth(line as usize - 1);
    Finding { quote, ..finding.on_line(path, line, &text.lines().collect::<Vec<_>>()) }
}

/// The line at which the quote starts, nearest to the one named: models count lines badly.
pub fn locate(text: &str, quote: &str, near: Option<u32>) -> Option<u32> {
    let squeeze = |line: &str| line.split_whitespace().collect::<String>();
    let wanted: Vec<_> = quote.lines().map(squeeze).filter(|line| !line.is_empty()).collect();
    let holds = |line: &str, wanted: &str| {
        // A model may copy the diff's sign with the line.
        [wanted, wanted.trim_start_matches('+')]
            .iter()
            .any(|wanted| line == *wanted || wanted.len() >= SHORTEST_FRAGMENT && line.contains(wanted))
    };
    let starts = |text: &str| -> Vec<u32> {
        let lines: Vec<_> = (1..).zip(text.lines().map(squeeze)).filter(|(_, line)| !line.is_empty()).collect();
        let matches =
            |window: &&[(u32, String)]| window.iter().zip(&wanted).all(|((_, line), wanted)| holds(line, wanted));
        lines.windows(wanted.len()).filter(matches).map(|window| window[0].0).collect()
    };
    if wanted.is_empty() {
        return None;
    }
    // The model saw the masked text, and an agent CLI the file itself.
    starts(text).into_iter().chain(starts(&mask(text))).min_by_key(|line| line.abs_diff(near.unwrap_or(1)))
}

/// A line number as models write it: also as a string. Anything else names no line.
pub fn number<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    let value = Value::deserialize(input)?;
    Ok(value.as_str().map_or_else(|| value.to_string(), str::to_owned).trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_must_stand_in_the_file() {
        let text = "a()\r\nif (items.length == 0)\r\n\r\n  return null;\r\na()\r\n";
        let cases = [
            ("return null;", Some(4)),
            ("+  return null;", Some(4)),
            ("items.length == 0", Some(2)),
            ("if (items.length == 0)\n    return null;", Some(2)),
            ("a()", Some(5)),
            ("if (items.length == 0)\n  return [];", None),
            ("null", None),
            (" \n", None),
        ];
        for (quote, expected) in cases {
            assert_eq!(locate(text, quote, Some(4)), expected, "{quote}");
        }
    }
}
