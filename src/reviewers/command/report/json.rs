//! Finds the JSON in a program's output.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeOwned, Error, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer};

use super::line_at;
use crate::review::search::Search;

/// Where an object with a key starts, or was cut short.
pub static OBJECT: Search = Search::new(&[], r#"\{\s*(?:"|\z)"#);

/// How to tell a format's documents from the text around them.
pub struct JsonShape {
    /// What a document is, as in "holds no …".
    pub name: &'static str,
    pub opening: &'static Search,
    /// What every document holds, and a banner or a log does not.
    pub mark: &'static Search,
}

/// Every document in the output, of which there must be one. A program that `xargs` ran twice has written two.
pub fn documents<T: DeserializeOwned>(text: &str, shape: &JsonShape) -> Result<Vec<T>, String> {
    let documents = any_documents(text, shape)?;
    if documents.is_empty() {
        return Err(format!("holds no {}", shape.name));
    }
    Ok(documents)
}

/// Banners, logs and summaries are passed over. Anything that may be part of a damaged document is an error.
pub fn any_documents<T: DeserializeOwned>(text: &str, shape: &JsonShape) -> Result<Vec<T>, String> {
    let mut documents = Vec::new();
    let mut done = 0;
    while let Some(opening) = shape.opening.ranges(&text[done..]).next() {
        let start = done + opening.start;
        pass_over(text, done..start, shape)?;
        let lead = text[done..start].rsplit('\n').next().unwrap_or_default();
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Err(error)) if !lead.trim().is_empty() => {
                done = start + offset_of(&error, &text[start..]);
                pass_over(text, start..done, shape)?;
            }
            Some(Err(_)) | None => return Err(fault::<T>(text, start)),
            Some(Ok(_)) => {
                done = start + values.byte_offset();
                let json = &text[start..done];
                if shape.mark.is_in(json) {
                    documents.push(serde_json::from_str(json).map_err(|_| fault::<T>(text, start))?);
                }
            }
        }
    }
    pass_over(text, done..text.len(), shape)?;
    Ok(documents)
}

fn pass_over(text: &str, bytes: Range<usize>, shape: &JsonShape) -> Result<(), String> {
    match shape.mark.ranges(&text[bytes.clone()]).next() {
        Some(mark) => Err(format!("is not valid JSON at line {}", line_at(text, bytes.start + mark.start))),
        None => Ok(()),
    }
}

/// How far the parser got, which is at least one byte.
fn offset_of(error: &serde_json::Error, json: &str) -> usize {
    let whole_lines: usize = json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    json.ceil_char_boundary((whole_lines + error.column()).max(1))
}

/// What is wrong with the document at `start`.
fn fault<T: DeserializeOwned>(text: &str, start: usize) -> String {
    // Blank lines in place of the text before it keep the error's line number true.
    let json = "\n".repeat(line_at(text, start) - 1) + &text[start..];
    match serde_json::from_str::<T>(&json) {
        Err(error) => format!("is not valid: {error}"),
        Ok(_) => "is not valid".to_owned(),
    }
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
