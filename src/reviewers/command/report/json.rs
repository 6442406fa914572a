//! Finds the JSON in a program's output.

use std::fmt;

use serde::de::{DeserializeOwned, Error, Visitor};
use serde::{Deserialize, Deserializer};

/// Every object after any banner, such as npm's. A program that `xargs` ran twice has written two.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    let is_banner = |line: &&str| !line.trim_start().starts_with('{') && !line.contains("\":");
    let banner = text.split_inclusive('\n').take_while(is_banner);
    let (lines, bytes) = banner.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    // Blank lines in its place keep the line numbers in errors true.
    let json = "\n".repeat(lines) + &text[bytes..];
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
        input.deserialize_any(Self::default())
    }
}

/// A visitor, so that a list in its place is refused before it is read.
impl Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a whole number")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(Self(None))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self(u32::try_from(number).ok()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self(u32::try_from(number).ok()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        if number.fract() == 0.0 { self.visit_i64(number as i64) } else { Err(E::custom("expected a whole number")) }
    }

    fn visit_str<E: Error>(self, digits: &str) -> Result<Self, E> {
        self.visit_i64(digits.trim().parse().map_err(|_| E::custom("expected a whole number"))?)
    }
}

/// Reads null as the default.
pub fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
