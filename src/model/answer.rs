//! Finds the one JSON answer in a model's text.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The object of type `T`, bare or among prose and code fences. The error says what is wrong, for the model to mend.
///
/// A broken object spoils the text, and so do two answers: the one that we could read may be only an example.
/// An object that cannot be read counts as an answer if it has a key that `T` requires, or if it starts a line and the
/// one that can be read does not. So does a list of objects under any name, if the one that can be read is empty.
pub fn find_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let (mut found, mut problem) = (None, "it holds no JSON object".to_owned());
    let (mut from, mut misfit_starts_line, mut unread_keys) = (0, false, HashSet::new());
    let mut has_unread_list = false;
    while let Some(start) = text[from..].find('{').map(|offset| from + offset) {
        from = start + 1;
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => {
                from = start + values.byte_offset();
                match serde_path_to_error::deserialize::<_, T>(&value) {
                    Ok(_) if found.as_ref().is_some_and(|(first, _)| *first != value) => {
                        return Err("it holds two different answers".to_owned());
                    }
                    Ok(_) if misfit_starts_line && !starts_line(text, start) => return Err(problem),
                    Ok(answer) => found = Some((value, answer)),
                    Err(error) if starts_line(text, start) && found.is_some() => return Err(misfit(&error)),
                    Err(error) => {
                        problem = misfit(&error);
                        let lists_objects = |field: &Value| field.get(0).is_some_and(Value::is_object);
                        has_unread_list |= fields(&value).any(lists_objects) || text[..start].trim_end().ends_with('[');
                        misfit_starts_line |= starts_line(text, start);
                        unread_keys.extend(value.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
                    }
                }
            }
            Some(Err(error)) if error.is_eof() => return Err("its JSON is cut off".to_owned()),
            Some(Err(error)) if starts_line(text, start) && text[from..].trim_start().starts_with('"') => {
                return Err(format!("its JSON is not valid: {error}"));
            }
            _ => unread_keys.extend(first_key(&text[from..]).map(str::to_owned)),
        }
    }
    let (mut value, answer) = found.ok_or(problem)?;
    let two_answers = || "it holds two answers, one of them malformed".to_owned();
    if has_unread_list && fields(&value).all(|field| field.as_array().is_some_and(Vec::is_empty)) {
        return Err(two_answers());
    }
    if let Value::Object(fields) = &mut value {
        fields.retain(|key, _| !unread_keys.contains(key));
    }
    T::deserialize(value).map(|_| answer).map_err(|_| two_answers())
}

fn fields(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|fields| fields.values())
}

/// Of an object that is not valid JSON, from after its brace. The key may have any quotes, or none.
fn first_key(text: &str) -> Option<&str> {
    let text = text.trim_start().trim_start_matches(['"', '\'']);
    let (key, rest) = text.split_at(text.find(|end: char| !end.is_alphanumeric() && end != '_')?);
    rest.trim_start_matches(['"', '\'', ' ']).starts_with(':').then_some(key)
}

fn misfit(error: &impl std::fmt::Display) -> String {
    format!("its JSON has the wrong shape: {error}")
}

fn starts_line(text: &str, offset: usize) -> bool {
    let before = text[..offset].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    struct Answer {
        findings: Vec<String>,
    }

    #[test]
    fn one_whole_answer_is_read_and_nothing_else_is() {
        let cases = [
            (r#"{"findings": ["a"]}"#, Some(1)),
            (
                "It returns {a: 1} or {\"b\": c}.\r\n```json\r\n{\"findings\": [\"``` {\"]}\r\n```\r\nThat is all.",
                Some(1),
            ),
            ("", None),
            ("Looks good to me.", None),
            ("{}", None),
            (r#"{"findings": ["a", "#, None),
            ("Not {\"findings\": []}, but\n{\"findings\": [\"a", None),
            ("Not {\"findings\": []}, but\n{\"findings\": [\"a\",]}", None),
            ("Not {\"findings\": []}, but\n{\"findings\": [1]}", None),
            ("Not {\"findings\": []}, but\n{\"findings\": [\"a\"]}", None),
        ];
        for (text, expected) in cases {
            assert_eq!(find_json::<Answer>(text).ok().map(|answer| answer.findings.len()), expected, "{text}");
        }
    }

    #[test]
    fn an_example_does_not_replace_a_malformed_answer() {
        let malformed = [
            r#"{"findings": [1]}"#,
            r#"Here: {"summary": "bad", "findings": "a"}"#,
            r#"Here: {"findings": ["a",]}"#,
            "{'findings': ['a']}",
            r#"{ findings: ["a"] }"#,
            r#"{"issues": [{"message": "a"}]}"#,
            r#"[ {"message": "a"} ]"#,
        ];
        for answer in malformed {
            for text in [format!("{answer}\n{{\"findings\": []}}"), format!("Not {{\"findings\": []}}. {answer}")] {
                assert!(find_json::<Answer>(&text).is_err(), "{text}");
            }
        }
        assert!(find_json::<Answer>("{\"issues\": [\"a\"]}\nWith none it would be {\"findings\": []}.").is_err());
    }

    #[test]
    fn unrelated_json_may_come_before_the_answer() {
        for text in [
            "It reads\n```json\n{\"name\": \"shop\"}\n```\nSo:\n```json\n{\"findings\": [\"a\"]}\n```",
            "It reads {\"name\": 1} into { findings }, so: {\"findings\": [\"a\"]}",
            "{\"type\": \"start\"}\n{\"type\": \"end\", \"findings\": [\"a\"]}",
        ] {
            assert_eq!(find_json::<Answer>(text).unwrap().findings, ["a"], "{text}");
        }
        assert!(find_json::<Answer>("{\"name\": \"shop\"}\n{\"findings\": []}").unwrap().findings.is_empty());
    }
}
