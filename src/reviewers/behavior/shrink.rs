//! The cases that are one step simpler than a given one.

use super::mutate::is_record;
use super::value::{Case, Value};

const MOST: usize = 200;

/// The boldest steps come first.
pub fn simpler(case: &Case) -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, call) in case.calls.iter().enumerate().rev() {
        let mut without = case.clone();
        if without.remove(index) {
            cases.push(without);
        }
        for named in shorter(&call.arguments.named) {
            cases.push_mut(case.clone()).calls[index].arguments.named = named;
        }
    }
    let nodes = case.nodes().into_iter().enumerate();
    let replacements = nodes.flat_map(|(index, node)| simpler_values(node).into_iter().map(move |new| (index, new)));
    for (index, new) in replacements.take(MOST) {
        cases.push_mut(case.clone()).edit(index, |old| old.clone_from(&new));
    }
    cases
}

fn simpler_values(value: &Value) -> Vec<Value> {
    let texts = |text: &str| shorter(&text.chars().collect::<Vec<_>>()).into_iter().map(String::from_iter);
    match value {
        &Value::Int(number) => {
            let nearer = [0, 1, 2, number / 10, number / 2, number - number / 8, number - number.signum()];
            nearer.into_iter().filter(|it| it.unsigned_abs() < number.unsigned_abs()).map(Value::Int).collect()
        }
        &Value::Float(number) => {
            let size = |number: &f64| (format!("{number:?}").len(), number.abs());
            let nearer = [0.0, 1.0, number.trunc(), (number * 10.0).round() / 10.0, (number / 2.0).trunc()];
            nearer.into_iter().filter(|it| it.is_finite() && size(it) < size(&number)).map(Value::Float).collect()
        }
        Value::Text(text) => texts(text).map(Value::Text).collect(),
        Value::Bytes(bytes) => texts(bytes).map(Value::Bytes).collect(),
        Value::Items(kind, items) if is_record(*kind, items) => vec![],
        Value::Items(kind, items) => shorter(items).into_iter().map(|items| Value::Items(*kind, items)).collect(),
        Value::Pairs(kind, pairs) => shorter(pairs).into_iter().map(|pairs| Value::Pairs(*kind, pairs)).collect(),
        _ => vec![],
    }
}

/// Without all of it, each half, each quarter, and so on.
fn shorter<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes = std::iter::successors(Some(items.len()), |size| Some(size / 2)).take_while(|&size| size > 0);
    let cuts = sizes.flat_map(|size| (0..items.len()).step_by(size).map(move |start| (start, start + size)));
    cuts.take(MOST / 2).map(|(start, end)| [&items[..start], items.get(end..).unwrap_or_default()].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_lead_to_the_least_case_that_still_fails() {
        let mut case = Case::of("f", "f", vec![Value::list([3, 900, 41, 7].map(Value::Int)), Value::text("more")]);
        let fails = |case: &Case| case.nodes().iter().any(|node| node.number().is_some_and(|number| number >= 100.0));
        while let Some(next) = simpler(&case).into_iter().find(fails) {
            case = next;
        }
        assert_eq!(case.calls[0].arguments.positional, [Value::list([Value::Int(100)]), Value::text("")]);
    }
}
