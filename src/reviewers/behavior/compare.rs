//! Decides whether two answers to one call differ, and where.

use serde::Deserialize;

use super::code::{apply, literal};
use super::outline::Language::{self, JavaScript, Python};
use super::value::{Collection, Table, Value};

/// The longest literal that a proof compares with.
const LITERAL_BYTES: usize = 300;
/// Sums made in another order differ by less.
const ROUNDING: f64 = 1e-9;
/// A base that took longer than this was slow itself.
const QUICK_MILLIS: u32 = 10;

/// What one side did with one call.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Answer {
    pub ending: Ending,
    /// The code that awaited or consumed the result, which stands in it as `{}`.
    pub finish: String,
    /// The watched arguments, after the call.
    pub after: Vec<Value>,
    pub millis: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Returned(Value),
    /// `deliberate` if the code raised it, and not the language.
    Raised {
        kind: String,
        message: String,
        deliberate: bool,
    },
    /// Its time or its memory ran out.
    Hang,
    /// The process ended.
    Died,
    /// Its inputs could not be made.
    #[default]
    Unbuilt,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    Crash,
    Hang,
    /// The head raises an error of its own where the base returned.
    Refuses,
    /// The base raised this on purpose, and the head does not.
    Accepts(String),
    Result(Mismatch),
    /// By its place among the watched ones.
    Argument(usize, Mismatch),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// The code that gets the part that differs.
    pub way: String,
    pub base: Value,
    pub head: Value,
}

impl Answer {
    /// Whether the code was written for this input. Where the base fails by accident there is no behavior to keep.
    pub fn is_intended(&self) -> bool {
        matches!(self.ending, Ending::Returned(_) | Ending::Raised { deliberate: true, .. })
    }
}

impl Difference {
    /// The worst is the least.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Crash => 0,
            Self::Hang => 1,
            Self::Result(_) => 2,
            Self::Refuses => 3,
            Self::Accepts(_) => 4,
            Self::Argument(..) => 5,
        }
    }
}

/// `again` is the base's second answer. Whatever differs between its two is left out.
pub fn compare(language: Language, base: &Answer, again: &Answer, head: &Answer) -> Option<Difference> {
    match (&base.ending, &again.ending, &head.ending) {
        (_, _, Ending::Unbuilt) => None,
        (Ending::Returned(first), Ending::Returned(second), ending) => match ending {
            Ending::Returned(_) if base.finish == "{}" && head.finish != "{}" => {
                let later = Value::Object("iterator or promise".to_owned(), vec![]);
                mismatch(language, first, second, &later).map(Difference::Result)
            }
            Ending::Returned(value) => mismatch(language, first, second, value).map(Difference::Result).or_else(|| {
                let mut arguments = base.after.iter().zip(&again.after).zip(&head.after).enumerate();
                arguments.find_map(|(index, ((first, second), value))| {
                    Some(Difference::Argument(index, mismatch(language, first, second, value)?))
                })
            }),
            Ending::Hang => (base.millis <= QUICK_MILLIS).then_some(Difference::Hang),
            Ending::Raised { deliberate: true, .. } => Some(Difference::Refuses),
            _ => Some(Difference::Crash),
        },
        (Ending::Raised { kind, deliberate: true, .. }, Ending::Raised { kind: second, .. }, ending) => {
            let is_kept = matches!(ending, Ending::Raised { kind: now, .. } if now == kind);
            (kind == second && !is_kept && *ending != Ending::Hang).then(|| Difference::Accepts(kind.clone()))
        }
        _ => None,
    }
}

fn mismatch(language: Language, base: &Value, again: &Value, head: &Value) -> Option<Mismatch> {
    let found = match paired(language, base, head) {
        Some(pairs) => {
            let second = parts(language, again);
            Some(pairs.into_iter().find_map(|(way, base, head)| {
                let inner = mismatch(language, base, second.iter().find(|part| part.0 == way)?.1, head)?;
                Some(Mismatch { way: apply(&inner.way, &way), ..inner })
            })?)
        }
        None if base != again || is_alike(language, base, head) => return None,
        None => summary(language, base, head),
    };
    let has_literal = base.nodes().iter().all(|node| !matches!(node, Value::Unknown | Value::Object(..)));
    let is_short = base == again && has_literal && literal(language, base).len() <= LITERAL_BYTES;
    is_short.then(|| Mismatch { way: "{}".to_owned(), base: base.clone(), head: head.clone() }).or(found)
}

fn is_alike(language: Language, base: &Value, head: &Value) -> bool {
    let number = |value: &Value| match value {
        Value::Bool(truth) if language == Python => Some(f64::from(*truth)),
        _ => value.number(),
    };
    let members =
        |items: &[Value]| items.iter().map(|item| literal(language, item)).collect::<std::collections::BTreeSet<_>>();
    match (base, head, number(base).zip(number(head))) {
        (Value::Unknown, ..) | (_, Value::Unknown, _) => true,
        (Value::Int(a), Value::Int(b), _) => a == b,
        (.., Some((a, b))) => (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(1e-3),
        (
            Value::Items(Collection::Set | Collection::FrozenSet, a),
            Value::Items(Collection::Set | Collection::FrozenSet, b),
            _,
        ) => members(a) == members(b),
        _ => base == head,
    }
}

/// The parts of two values of one shape, side by side. An object may gain or lose parts and keep its shape.
fn paired<'a>(language: Language, base: &'a Value, head: &'a Value) -> Option<Vec<(String, &'a Value, &'a Value)>> {
    let (old, new) = (parts(language, base), parts(language, head));
    let pair = |(way, part): &(String, &'a Value)| Some((way.clone(), *part, new.iter().find(|it| it.0 == *way)?.1));
    let pairs: Vec<_> = old.iter().filter_map(pair).collect();
    let is_same_kind = kind(language, base) == kind(language, head);
    let is_paired = match (base, head) {
        (Value::Object(..), Value::Object(..)) => is_same_kind || !pairs.is_empty(),
        _ => is_same_kind && !pairs.is_empty() && pairs.len() == old.len() && pairs.len() == new.len(),
    };
    is_paired.then_some(pairs)
}

fn parts(language: Language, value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Items(Collection::List | Collection::Tuple, items) => {
            items.iter().enumerate().map(|(index, item)| (format!("{{}}[{index}]"), item)).collect()
        }
        Value::Pairs(table, pairs) => {
            let (open, close) = if *table == Table::Map { (".get(", ")") } else { ("[", "]") };
            pairs.iter().map(|(key, value)| (format!("{{}}{open}{}{close}", literal(language, key)), value)).collect()
        }
        Value::Object(_, parts) => parts.iter().map(|(way, part)| (way.clone(), part)).collect(),
        _ => vec![],
    }
}

/// Something short that tells two values apart: a stretch of text, their sizes or their types.
fn summary(language: Language, base: &Value, head: &Value) -> Option<Mismatch> {
    let (way, base, head) = match (base, head) {
        (Value::Text(a), Value::Text(b)) => {
            let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count().saturating_sub(20);
            let stretch = |text: &str| Value::Text(text.chars().skip(shared).take(60).collect());
            let way = match language {
                Python => format!("{{}}[{shared}:{}]", shared + 60),
                JavaScript => format!("[...{{}}].slice({shared}, {}).join(\"\")", shared + 60),
            };
            (way, stretch(a), stretch(b))
        }
        _ if kind(language, base) == kind(language, head) => {
            let way = match (language, base) {
                (Python, _) => "len({})",
                (_, Value::Items(Collection::Set, _) | Value::Pairs(Table::Map, _)) => "{}.size",
                _ => "Object.keys({}).length",
            };
            (way.to_owned(), size(base)?, size(head)?)
        }
        _ => {
            let way = if language == Python { "type({}).__name__" } else { "{}?.constructor?.name" };
            (way.to_owned(), Value::text(kind(language, base)?), kind(language, head).map_or(head.clone(), Value::text))
        }
    };
    (base != head).then_some(Mismatch { way, base, head })
}

fn size(value: &Value) -> Option<Value> {
    match value {
        Value::Items(_, items) => Some(Value::Int(items.len() as i64)),
        Value::Pairs(_, pairs) => Some(Value::Int(pairs.len() as i64)),
        Value::Object(_, parts) => parts.iter().find(|part| part.0.contains("len")).map(|part| part.1.clone()),
        _ => None,
    }
}

/// The name of its type, for a value that can be too large to show.
fn kind(language: Language, value: &Value) -> Option<&str> {
    let [python, javascript] = match value {
        Value::Object(kind, _) => return Some(kind),
        Value::Text(_) => ["str", "String"],
        Value::Items(Collection::List, _) => ["list", "Array"],
        Value::Items(Collection::Tuple, _) => ["tuple", ""],
        Value::Items(Collection::Set, _) => ["set", "Set"],
        Value::Pairs(Table::Dict, _) => ["dict", "Object"],
        Value::Pairs(Table::Bare, _) => ["", "object"],
        Value::Pairs(Table::Map, _) => ["", "Map"],
        _ => return None,
    };
    Some(if language == Python { python } else { javascript })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn returned(value: Value) -> Answer {
        Answer { ending: Ending::Returned(value), finish: "{}".to_owned(), ..Answer::default() }
    }

    fn record(time: i64, total: i64) -> Answer {
        let pairs = [("time", time), ("total", total)].map(|(key, value)| (Value::text(key), Value::Int(value)));
        returned(Value::Pairs(Table::Dict, pairs.to_vec()))
    }

    #[test]
    fn what_differs_between_two_runs_of_the_base_is_left_out() {
        assert_eq!(compare(Python, &record(1, 5), &record(2, 5), &record(3, 5)), None);
        let expected = Mismatch { way: r#"{}["total"]"#.to_owned(), base: Value::Int(5), head: Value::Int(6) };
        assert_eq!(compare(Python, &record(1, 5), &record(2, 5), &record(3, 6)), Some(Difference::Result(expected)));
    }

    #[test]
    fn rounding_is_no_difference_but_one_in_a_large_integer_is() {
        let differs = |a: Value, b| compare(Python, &returned(a.clone()), &returned(a), &returned(b)).is_some();
        assert!(!differs(Value::Float(0.1 + 0.2), Value::Float(0.3)));
        assert!(differs(Value::Int(1 << 60), Value::Int((1 << 60) + 1)));
        assert!(differs(Value::list([]), Value::Code("None".to_owned())));
    }

    #[test]
    fn only_an_error_that_the_base_meant_is_behavior_to_keep() {
        for (deliberate, expected) in [(false, None), (true, Some(Difference::Accepts("E".to_owned())))] {
            let ending = Ending::Raised { kind: "E".to_owned(), message: String::new(), deliberate };
            let base = Answer { ending, ..Answer::default() };
            assert_eq!(compare(Python, &base, &base, &returned(Value::Int(1))), expected);
        }
    }
}
