//! Finds the JSON in a program's output.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Every object after any banner, such as npm's. A program that `xargs` ran twice has written two.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    let is_banner = |line: &&str| !line.trim_start().starts_with('{') && !line.contains("\":");
    let banner: Vec<_> = text.split_inclusive('\n').take_while(is_banner).collect();
    // Blank lines in its place keep the line numbers in errors true.
    let json = "\n".repeat(banner.len()) + &text[banner.iter().map(|line| line.len()).sum()..];
    if !json.trim_start().starts_with('{') {
        return Err("does not start with a JSON object".to_owned());
    }
    let documents = serde_json::Deserializer::from_str(&json).into_iter();
    documents.collect::<Result<_, _>>().map_err(|error| format!("is not valid: {error}"))
}

/// A number as programs write it: also as 2.0 or a string, and as 0, -1 or null for none.
#[derive(Clone, Copy, Default)]
pub struct Number(pub Option<u32>);

impl Number {
    pub fn or_zero(self) -> u32 {
        self.0.unwrap_or(0)
    }

    pub fn pick<T>(self, items: &[T]) -> Option<&T> {
        items.get(self.0? as usize)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let number = match Value::deserialize(input)? {
            Value::Null => Some(-1),
            Value::String(digits) => digits.trim().parse().ok(),
            other => other.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64),
        };
        let number = number.ok_or_else(|| serde::de::Error::custom("expected a whole number"))?;
        Ok(Self(u32::try_from(number).ok()))
    }
}

/// Reads null as the default.
pub fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
