//! The policy's JSON Schema, and the check of the bounds that it promises.
//!
//! Each bound is written once, on its field, and holds alike in an editor, on a laptop and in a cluster.

use std::sync::LazyLock;

use regex::Regex;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::{Policy, PolicyError};
use crate::review::text;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Policy>().to_value()
});

impl Policy {
    /// For editors. It refers to nothing outside itself.
    pub fn json_schema() -> &'static Value {
        &SCHEMA
    }

    pub(super) fn check_bounds(&self) -> Result<(), PolicyError> {
        check(&serde_json::to_value(self).expect("our types serialize"), &SCHEMA, "")
    }
}

fn check(value: &Value, schema: &Value, field: &str) -> Result<(), PolicyError> {
    if let Some(problem) = breach(value, schema) {
        let help = schema["description"].as_str().unwrap_or_default();
        return Err(PolicyError::new(field, format!("{problem}. {help}").trim_end()));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        check(item, &schema["items"], &format!("{field}[{index}]"))?;
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        let inner = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        check(item, inner, format!("{field}.{key}").trim_start_matches('.'))?;
    }
    Ok(())
}

fn breach(value: &Value, schema: &Value) -> Option<String> {
    let (size, least, most, unit) = match value {
        Value::String(text) if text.contains(['\0', char::REPLACEMENT_CHARACTER]) => {
            return Some("it holds a character that is not UTF-8 text; save the file as UTF-8".to_owned());
        }
        Value::String(text) if !text.is_empty() && !fits_pattern(text, schema) => {
            return Some(format!("`{}` is not valid", text::head(text, 80)));
        }
        Value::String(text) if text.is_empty() && !fits_pattern(text, schema) => return Some("it is empty".to_owned()),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items"),
        Value::Object(keys) => (keys.len() as f64, "minProperties", "maxProperties", " keys"),
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum", ""),
        Value::Null | Value::Bool(_) => return None,
    };
    match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(least), _) if size < least && size == 0.0 && !value.is_number() => Some("it is empty".to_owned()),
        (Some(least), _) if size < least => Some(format!("{size}{unit} is below the least, {least}")),
        (_, Some(most)) if size > most => Some(format!("{size}{unit} is above the most, {most}")),
        _ => None,
    }
}

fn fits_pattern(text: &str, schema: &Value) -> bool {
    schema["pattern"].as_str().is_none_or(|pattern| Regex::new(pattern).expect("our patterns compile").is_match(text))
}
