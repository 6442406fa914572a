//! A log's lines as the program wrote them, without JSON, colors or a collector's prefix.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// The time that Kubernetes, a container runtime or CI puts first, and the service that Compose names.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:[\w.-]+ +\| )?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+) (?:std(?:out|err) [FP] )?)?";
    Regex::new(pattern).expect("the pattern compiles")
});
const MESSAGE_KEYS: [&str; 8] = ["log", "textpayload", "msg", "message", "@message", "error", "err", "exception"];

pub fn lines(log: &str) -> Vec<String> {
    let mut lines = Vec::new();
    match serde_json::from_str::<Value>(log) {
        Ok(document) => add_json(&document, true, &mut lines),
        Err(_) => add_text(log, &mut lines),
    }
    lines
}

fn add_text(text: &str, lines: &mut Vec<String>) {
    for line in text.lines().flat_map(|line| line.split('\r')) {
        let line = if line.contains('\x1b') { strip_ansi_escapes::strip_str(line) } else { line.to_owned() };
        let line = PREFIX.replace(line.trim_end(), "");
        match line.starts_with('{').then(|| serde_json::from_str::<Value>(&line)) {
            Some(Ok(entry)) => add_json(&entry, true, lines),
            _ => lines.push(line.into_owned()),
        }
    }
}

/// An entry's messages, then its stacks: the texts of several lines, under whatever key.
fn add_json(value: &Value, is_message: bool, lines: &mut Vec<String>) {
    let is_stack = |value: &Value| value.as_str().is_some_and(|text| text.trim_end().contains('\n'));
    match value {
        Value::String(text) if is_message || is_stack(value) => add_text(text, lines),
        Value::Array(items) => items.iter().for_each(|item| add_json(item, is_message, lines)),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
            fields.sort_by_key(|(_, value)| (!value.is_string() || is_stack(value), is_stack(value)));
            for (key, value) in fields {
                let is_trace = key.contains("stack") || key.contains("trace") && value.is_array();
                add_json(value, is_trace || MESSAGE_KEYS.contains(&key.as_str()), lines);
            }
        }
        _ => {}
    }
}
