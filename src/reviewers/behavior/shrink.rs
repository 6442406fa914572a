//! The cases that are one step simpler than a given one.

use super::value::{Case, Value};

const MOST: usize = 200;

/// The boldest steps come first. No case has fewer than `fewest` positional arguments.
pub fn simpler(case: &Case, fewest: usize) -> Vec<Case> {
    let edited = |edit: &dyn Fn(&mut Case)| {
        let mut case = case.clone();
        edit(&mut case);
        case
    };
    let (mut cases, arguments) = (Vec::new(), &case.arguments);
    cases.extend(shorter(&arguments.named).iter().map(|named| edited(&|case| case.arguments.named.clone_from(named))));
    cases.extend(
        (fewest..arguments.positional.len()).map(|count| edited(&|it| it.arguments.positional.truncate(count))),
    );
    let replaced = case.nodes().into_iter().enumerate().flat_map(|(index, node)| {
        let put = move |new: Value| edited(&|case| case.node_mut(index).into_iter().for_each(|old| *old = new.clone()));
        simpler_values(node).into_iter().map(put)
    });
    cases.extend(replaced.take(MOST));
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
        Value::Items(kind, items) => shorter(items).into_iter().map(|items| Value::Items(*kind, items)).collect(),
        Value::Pairs(kind, pairs) => shorter(pairs).into_iter().map(|pairs| Value::Pairs(*kind, pairs)).collect(),
        Value::Made(made) => {
            let named = made.arguments.iter().flat_map(|arguments| shorter(&arguments.named)).map(|named| {
                let mut made = made.clone();
                made.arguments.iter_mut().for_each(|arguments| arguments.named.clone_from(&named));
                made
            });
            let steps = shorter(&made.steps).into_iter().map(|steps| super::value::Made { steps, ..(**made).clone() });
            steps.map(Box::new).chain(named).map(Value::Made).collect()
        }
        _ => vec![],
    }
}

/// Without all of it, each half, each quarter, and so on.
fn shorter<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes = std::iter::successors(Some(items.len()), |size| Some(size / 2)).take_while(|&size| size > 0);
    let cuts = sizes.flat_map(|size| (0..items.len()).step_by(size).map(move |start| (start, start + size)));
    cuts.take(MOST / 4).map(|(start, end)| [&items[..start], items.get(end..).unwrap_or_default()].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_lead_to_the_least_case_that_still_fails() {
        let mut case = Case::default();
        case.arguments.positional = vec![Value::list([3, 900, 41, 7].map(Value::Int)), Value::text("optional")];
        let fails = |case: &Case| case.nodes().iter().any(|node| node.number().is_some_and(|number| number >= 100.0));
        while let Some(next) = simpler(&case, 1).into_iter().find(fails) {
            case = next;
        }
        assert_eq!(case.arguments.positional, [Value::list([Value::Int(100)])]);
    }
}
