//! Finds the one JSON answer in a model's text.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The object of type `T`, bare or among prose and code fences. The error says what is wrong, for the model to mend.
///
/// A broken object spoils the text, and so do two answers: the one that we could read may be only an example.
pub fn find_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let (mut found, mut problem) = (None, "it holds no JSON object".to_owned());
    let mut from = 0;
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
                    Ok(answer) => found = Some((value, answer)),
                    Err(error) if starts_line(text, start) && found.is_some() => return Err(misfit(&error)),
                    Err(error) => problem = misfit(&error),
                }
            }
            Some(Err(error)) if error.is_eof() => return Err("its JSON is cut off".to_owned()),
            Some(Err(error)) if starts_line(text, start) && text[from..].trim_start().starts_with('"') => {
                return Err(format!("its JSON is not valid: {error}"));
            }
            _ => {}
        }
    }
    found.map(|(_, answer)| answer).ok_or(problem)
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
}
