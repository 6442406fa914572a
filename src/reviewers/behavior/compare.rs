//! Decides whether two endings of one case differ, and where.

use super::language::{CallEnding, Expected, ValuePart};
use super::value::{Collection, Value, follow};

/// A proof compares a whole value up to this size, and else the part that differs.
const SHORT_SIZE: usize = 240;
const LONGEST_SIZE: usize = 1500;
/// Sums made in another order differ by less.
const ROUNDING: f64 = 1e-9;

/// Gives the code for a part of a plain value.
pub type Ways<'a> = &'a dyn Fn(&Value, &ValuePart) -> Option<String>;

/// The worst comes first.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    Crash,
    Hang,
    Result(Mismatch),
    /// The head raises an error of its own where the base returned.
    Refuses,
    /// The base raised this on purpose, and the head does not.
    Accepts(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// The code that gets the part that differs.
    pub way: String,
    /// It is plain.
    pub base: Value,
    pub head: Value,
}

impl Difference {
    pub fn rank(&self) -> u8 {
        match self {
            Self::Crash => 0,
            Self::Hang => 1,
            Self::Result(_) => 2,
            Self::Refuses => 3,
            Self::Accepts(_) => 4,
        }
    }

    /// To the part of the result that differs. Empty if the sides end in different ways.
    pub fn way(&self) -> &str {
        if let Self::Result(mismatch) = self { &mismatch.way } else { "" }
    }

    /// What holds on the base and not on the head.
    pub fn expected(&self) -> Expected {
        match self {
            Self::Result(Mismatch { way, base, .. }) => Expected::Part { way: way.clone(), value: base.clone() },
            Self::Crash | Self::Hang | Self::Refuses => Expected::Returns,
            Self::Accepts(kind) => Expected::Raises(kind.clone()),
        }
    }
}

/// `again` is the base's second ending. Whatever differs between its two is left out.
///
/// Where the base fails by accident, there is no behavior to keep.
pub fn compare(ways: Ways, base: &CallEnding, again: &CallEnding, head: &CallEnding) -> Option<Difference> {
    match (base, again, head) {
        (_, _, CallEnding::Unfit) => None,
        (CallEnding::Returned(first), CallEnding::Returned(second), _) => match head {
            CallEnding::Returned(value) => mismatch(ways, first, second, value).map(Difference::Result),
            CallEnding::Hang => Some(Difference::Hang),
            CallEnding::Raised { deliberate: true, .. } => Some(Difference::Refuses),
            _ => Some(Difference::Crash),
        },
        (CallEnding::Raised { kind, deliberate: true, .. }, CallEnding::Raised { kind: second, .. }, _) => {
            // A class may move to another module.
            let is_kept = matches!(head, CallEnding::Raised { kind: now, .. } if own_name(now) == own_name(kind));
            (kind == second && !is_kept && *head != CallEnding::Hang).then(|| Difference::Accepts(kind.clone()))
        }
        _ => None,
    }
}

pub fn own_name(kind: &str) -> &str {
    kind.rsplit('.').next().unwrap_or(kind)
}

/// What holds on the head and not on the base, if a test can say it.
pub fn expected_of_head(ways: Ways, base: &CallEnding, head: &CallEnding) -> Option<Expected> {
    match head {
        CallEnding::Raised { kind, .. } => Some(Expected::Raises(kind.clone())),
        CallEnding::Returned(value) => {
            let pinned = compare(ways, head, head, base)?.expected();
            let whole = || first_plain_part(value).map(|(way, value)| Expected::Part { way, value });
            Some(if pinned == Expected::Returns { whole().unwrap_or(pinned) } else { pinned })
        }
        _ => None,
    }
}

fn mismatch(ways: Ways, base: &Value, again: &Value, head: &Value) -> Option<Mismatch> {
    let found = match paired(base, head) {
        Some(pairs) => {
            let second = parts(again);
            Some(pairs.into_iter().find_map(|(step, base_part, head_part)| {
                let again_part = second.iter().find(|part| part.0 == step)?.1;
                let inner = mismatch(ways, base_part, again_part, head_part)?;
                Some(step.way(ways, base).map(|way| Mismatch { way: follow(&inner.way, &way), ..inner }))
            })?)
            .flatten()
        }
        None if base != again || is_alike(base, head) => return None,
        None => summary(ways, base, head),
    };
    let longest = if found.is_some() { SHORT_SIZE } else { LONGEST_SIZE };
    if base == again && base.is_plain() && base.size() <= longest {
        return Some(Mismatch { way: "{}".to_owned(), base: base.clone(), head: head.clone() });
    }
    found
}

fn is_alike(base: &Value, head: &Value) -> bool {
    match (base, head, base.number().zip(head.number())) {
        (Value::Unknown, ..) | (_, Value::Unknown, _) => true,
        (Value::Int(first), Value::Int(second), _) => first == second,
        (.., Some((first, second))) => (first - second).abs() <= ROUNDING * first.abs().max(second.abs()).max(1e-3),
        (
            Value::Items(Collection::Set | Collection::FrozenSet, first),
            Value::Items(Collection::Set | Collection::FrozenSet, second),
            _,
        ) => first.len() == second.len() && first.iter().all(|item| second.contains(item) || !item.is_plain()),
        _ => base == head,
    }
}

#[derive(PartialEq)]
enum PathStep<'a> {
    Index(usize),
    Key(&'a Value),
    Way(&'a str),
}

impl PathStep<'_> {
    fn way(&self, ways: Ways, whole: &Value) -> Option<String> {
        match *self {
            Self::Index(index) => ways(whole, &ValuePart::Index(index)),
            Self::Key(key) if key.is_plain() => ways(whole, &ValuePart::Key(key.clone())),
            Self::Key(_) => None,
            Self::Way(way) => Some(way.to_owned()),
        }
    }
}

/// A key whose value is `undefined` counts as absent.
fn parts(value: &Value) -> Vec<(PathStep<'_>, &Value)> {
    let is_there = |value: &Value| !matches!(value, Value::Code(code) if code == "undefined");
    match value {
        Value::Items(Collection::List | Collection::Tuple, items) => {
            items.iter().enumerate().map(|(index, item)| (PathStep::Index(index), item)).collect()
        }
        Value::Pairs(_, pairs) => {
            pairs.iter().filter(|pair| is_there(&pair.1)).map(|(key, value)| (PathStep::Key(key), value)).collect()
        }
        Value::Object(_, parts) => parts.iter().map(|(way, part)| (PathStep::Way(way), part)).collect(),
        _ => Vec::new(),
    }
}

/// The parts of two values of one shape, side by side. An object may gain or lose parts and keep its shape.
fn paired<'a>(base: &'a Value, head: &'a Value) -> Option<Vec<(PathStep<'a>, &'a Value, &'a Value)>> {
    let (old, new) = (parts(base), parts(head));
    let counts = (old.len(), new.len());
    let pair = |(step, part)| new.iter().find(|other| other.0 == step).map(|other| (step, part, other.1));
    let pairs: Vec<_> = old.into_iter().filter_map(pair).collect();
    let is_complete = counts == (pairs.len(), pairs.len());
    let is_paired = match (base, head) {
        (Value::Object(..), Value::Object(..)) => true,
        (Value::Items(first @ (Collection::List | Collection::Tuple), _), Value::Items(second, _)) => {
            first == second && is_complete
        }
        (Value::Pairs(..), Value::Pairs(..)) => is_complete,
        _ => false,
    };
    is_paired.then_some(pairs)
}

/// Something short that tells two values apart: a stretch of text, their sizes, or a part that only the base has.
fn summary(ways: Ways, base: &Value, head: &Value) -> Option<Mismatch> {
    let size = |count: usize| Value::Int(count as i128);
    let (part, base_part, head_part) = match (base, head) {
        (Value::Text(first), Value::Text(second)) => {
            let shared = first.chars().zip(second.chars()).take_while(|(one, other)| one == other).count();
            let start = shared.saturating_sub(20);
            let stretch = |text: &str| Value::Text(text.chars().skip(start).take(60).collect());
            (ValuePart::Slice(start, start + 60), stretch(first), stretch(second))
        }
        (Value::Items(_, first), Value::Items(_, second)) => (ValuePart::Length, size(first.len()), size(second.len())),
        (Value::Pairs(_, first), Value::Pairs(_, second)) => (ValuePart::Length, size(first.len()), size(second.len())),
        (Value::Object(..), _) => {
            return first_plain_part(base).map(|(way, part)| Mismatch { way, base: part, head: Value::Unknown });
        }
        _ => (ValuePart::Length, size(parts(base).len()), Value::Unknown),
    };
    let has_size = matches!(base, Value::Text(_) | Value::Items(..) | Value::Pairs(..));
    let is_told = has_size && base_part != head_part && (part != ValuePart::Length || !matches!(base, Value::Text(_)));
    is_told.then(|| Some(Mismatch { way: ways(base, &part)?, base: base_part, head: head_part }))?
}

fn first_plain_part(value: &Value) -> Option<(String, Value)> {
    match value {
        Value::Object(_, parts) => parts.iter().find_map(|(way, part)| {
            let (inner, found) = first_plain_part(part)?;
            Some((follow(&inner, way), found))
        }),
        _ => (value.is_plain() && value.size() <= SHORT_SIZE).then(|| ("{}".to_owned(), value.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::super::value::TableKind;
    use super::*;

    fn differ(base: Value, again: Value, head: Value) -> Option<Difference> {
        let ways = |_: &Value, part: &ValuePart| Some(format!("{{}}[{part:?}]"));
        compare(&ways, &CallEnding::Returned(base), &CallEnding::Returned(again), &CallEnding::Returned(head))
    }

    fn record(time: i128, total: i128) -> Value {
        let pairs = [("time", time), ("total", total)].map(|(key, value)| (Value::text(key), Value::Int(value)));
        Value::Pairs(TableKind::Dict, pairs.to_vec())
    }

    #[test]
    fn what_differs_between_two_runs_of_the_base_is_left_out() {
        assert_eq!(differ(record(1, 5), record(2, 5), record(3, 5)), None);
        let way = r#"{}[Key(Text("total"))]"#.to_owned();
        let expected = Mismatch { way, base: Value::Int(5), head: Value::Int(6) };
        assert_eq!(differ(record(1, 5), record(2, 5), record(3, 6)), Some(Difference::Result(expected)));
    }

    #[test]
    fn rounding_is_no_difference_but_one_in_a_large_integer_is() {
        let differs = |base: Value, head| differ(base.clone(), base, head).is_some();
        assert!(!differs(Value::Float(0.1 + 0.2), Value::Float(0.3)));
        assert!(differs(Value::Int(1 << 60), Value::Int((1 << 60) + 1)));
        assert!(differs(Value::list([]), Value::Code("None".to_owned())));
    }

    #[test]
    fn only_an_error_that_the_base_meant_is_behavior_to_keep() {
        for (deliberate, expected) in [(false, None), (true, Some(Difference::Accepts("E".to_owned())))] {
            let base = CallEnding::Raised { kind: "E".to_owned(), message: String::new(), deliberate };
            assert_eq!(compare(&|_, _| None, &base, &base, &CallEnding::Returned(Value::Int(1))), expected);
        }
    }
}
