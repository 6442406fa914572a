//! Reads a model's answer, from the answer tool's arguments or from its text.
//!
//! Nothing is guessed: what is not exactly one object of the schema is an error, in words for the model to act on.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::tool::schema_of;

/// The start of thinking, its end, or the start of an object: a brace and a key, in any quotes or none.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let tag = "(?:seed:)?(?:think|thinking|thought|reasoning)";
    let start = format!(r"<{tag}>|\[think\]|◁think▷|<\|channel\|>analysis");
    let end = format!(r"</{tag}>|\[/think\]|◁/think▷|<\|channel\|>final");
    let object = r#"\{\s*(?:["'“\\]|[a-z_]+\s*:|//|/\*)"#;
    Regex::new(&format!("(?i)(?<start>{start})|(?<end>{end})|{object}")).expect("a valid pattern")
});

/// A struct that a model answers with. The model is shown its schema, with its fields' comments.
pub trait Answer: DeserializeOwned + JsonSchema {}

impl<T: DeserializeOwned + JsonSchema> Answer for T {}

/// It allows no key of the model's own, under which a finding would go unread.
pub fn answer_schema<T: Answer>() -> Value {
    let mut schema = schema_of::<T>();
    schema["additionalProperties"] = Value::Bool(false);
    schema
}

/// The answer in a text that holds one object outside any thinking, bare or among prose and code fences.
pub fn read_answer<T: Answer>(text: &str) -> Result<T, String> {
    match objects_in(text).as_slice() {
        [] => Err("it holds no JSON object outside its thinking".to_owned()),
        [Ok(object)] => parse(object),
        [Err(error), ..] => Err(format!("its JSON is not valid: {error}")),
        _ => Err("it holds more than one object".to_owned()),
    }
}

/// The answer in the tool's `arguments`. The `text` beside the call may hold no other: either could be the one meant.
pub(super) fn read_call<T: Answer>(arguments: &str, text: &str) -> Result<T, String> {
    let as_value = |json: &str| serde_json::from_str::<Value>(json).ok();
    let called = as_value(arguments);
    if objects_in(text).into_iter().flatten().any(|object| as_value(object) != called) {
        return Err("its text holds another object than its call".to_owned());
    }
    parse(arguments)
}

fn parse<T: Answer>(json: &str) -> Result<T, String> {
    let object: Map<String, Value> =
        serde_json::from_str(json).map_err(|error| format!("it is no valid JSON object: {error}"))?;
    let schema = schema_of::<T>();
    if let Some(key) = object.keys().find(|key| schema["properties"].get(key).is_none()) {
        return Err(format!("its JSON has the key `{key}`, which the form does not have"));
    }
    // From the text, since the map has kept only the last of a repeated key.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| format!("its JSON has the wrong shape: {error}"))
}

/// Each object outside any thinking, or why it is not valid. A tag inside an object's strings is only text.
fn objects_in(text: &str) -> Vec<serde_json::Result<&str>> {
    let mut objects = Vec::new();
    let mut is_thinking = false;
    let mut from = 0;
    while let Some(mark) = MARK.captures_at(text, from) {
        let start = mark.get_match().start();
        from = mark.get_match().end();
        if mark.name("start").is_some() {
            is_thinking = true;
        } else if mark.name("end").is_some() {
            // Some chat templates open the thinking themselves, so the reply has only its end.
            if !is_thinking {
                objects.clear();
            }
            is_thinking = false;
        } else if !is_thinking {
            let object = object_at_start(&text[start..]);
            if let Ok(object) = &object {
                from = start + object.len();
            }
            objects.push(object);
        }
    }
    // Thinking that never ends may have swallowed the answer, and left an example.
    if is_thinking {
        objects.clear();
    }
    objects
}

fn object_at_start(text: &str) -> serde_json::Result<&str> {
    // A `Value` has a limit on its depth, which keeps a text of nothing but openings from costing its square.
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    values.next().transpose()?;
    Ok(&text[..values.byte_offset()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize, JsonSchema)]
    struct Found {
        findings: Vec<String>,
    }

    const ONE: &str = r#"{"findings": ["a"]}"#;
    const NONE: &str = r#"{"findings": []}"#;

    #[test]
    fn one_object_outside_any_thinking_is_the_answer() {
        for text in [
            ONE.to_owned(),
            format!(
                "\u{feff}It has `if (a) {{ return; }}` and `catch {{}}`.\r\n```json\r\n{ONE}\r\n```\r\nThat is all."
            ),
            format!("<think>With none: {NONE}, or {{\"cut</think>\n{ONE}"),
            format!("With none: {NONE}\n</think>\n{ONE}"),
            format!("[THINK]{NONE}[/THINK]{ONE}<Thinking>{NONE}</Thinking>"),
            format!("<|channel|>analysis<|message|>{NONE}<|end|><|channel|>final<|message|>{ONE}"),
            r#"{"findings": ["it drops </think> and {\"findings\": []} after <think>"]}"#.to_owned(),
        ] {
            assert_eq!(read_answer::<Found>(&text).map(|found| found.findings.len()), Ok(1), "{text}");
        }
    }

    #[test]
    fn nothing_else_is() {
        for text in [
            "",
            "Looks good to me.",
            "{}",
            "[[]]",
            r#"{"findings": ["a", "#,
            r#"{"findings": "a"}"#,
            r#"{"findings": [], "issues": ["a"]}"#,
            r#"{"findings": ["a"], "findings": []}"#,
            r#"{"review": {"findings": []}}"#,
            r#"{"issues": ["a"], "rest": {"findings": []}"#,
            r#"<think>{"findings": []}</think> Line 1 is wrong."#,
            r#"{"findings": []}</think> Line 1 is wrong."#,
            r#"<think>{"findings": []}"#,
        ] {
            assert!(read_answer::<Found>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_example_does_not_replace_another_object() {
        for other in [
            ONE,
            r#"{"findings": [1]}"#,
            r#"{"findings": ["a",]}"#,
            "{'findings': ['a']}",
            r#"{ findings: ["a"] }"#,
            r#"{\"findings\": [\"a\"]}"#,
            r#"{"issues": ["a"]}"#,
            r#"[ {"message": "a"} ]"#,
        ] {
            for text in [format!("{other}\n{NONE}"), format!("Not {NONE}. {other}")] {
                assert!(read_answer::<Found>(&text).is_err(), "{text}");
            }
        }
    }

    #[test]
    fn a_call_counts_unless_its_text_answers_otherwise() {
        assert!(read_call::<Found>(ONE, "See {this}.").is_ok());
        assert!(read_call::<Found>(ONE, ONE).is_ok());
        assert!(read_call::<Found>(NONE, ONE).is_err());
        assert!(read_call::<Found>("[[]]", "").is_err());
    }
}
