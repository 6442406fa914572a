//! Gives a value another type, where the changed lines show that callers pass it.

use std::sync::Arc;

use super::Mutator;
use crate::reviewers::behavior::value::{Arguments, Call, Case, Collection, NameNeed, NamedValue, Value};

impl Mutator<'_> {
    pub(super) fn change_type(&mut self, case: &mut Case) -> bool {
        let Some(name) = self.random.choice(&self.dictionary.types) else { return false };
        let nodes = case.nodes();
        let conversions = nodes.iter().enumerate().filter_map(|(index, node)| Some((index, converted(node, name)?)));
        let Some((index, value)) = self.random.choice(conversions.collect::<Vec<_>>()) else { return false };
        case.edit(index, |node| *node = value.clone());
        true
    }

    /// Makes an object from an empty subclass of its Python class.
    pub(super) fn use_a_subclass(&mut self, case: &mut Case) -> bool {
        let Some(call) = self.random.choice(&mut case.calls) else { return false };
        let Value::Named(class) = &call.subject else { return false };
        let own_name = class.code.rsplit('.').next().unwrap_or_default();
        let is_defined_here = class.needs.iter().any(|need| matches!(need, NameNeed::Definition { .. }));
        if !own_name.starts_with(char::is_uppercase) || is_defined_here {
            return false;
        }
        let name = format!("My{own_name}");
        let code = format!("class {name}({}):\n    pass", class.code);
        let needs = [class.needs.clone(), vec![NameNeed::Definition { name: name.clone(), code }]].concat();
        let way = format!("isinstance({{}}, {name})");
        call.subject = Value::Named(Arc::new(NamedValue { code: name, needs }));
        // A result's class is not compared, since it may have a new name.
        if self.random.bool() {
            let subject = Value::Earlier(case.calls.len() - 1, "{}".to_owned());
            case.calls.push(Call { name: case.name().to_owned(), subject, way, arguments: Arguments::default() });
        }
        true
    }
}

/// `name` is Python's for the type, or what JavaScript's `typeof` gives.
fn converted(value: &Value, name: &str) -> Option<Value> {
    let collection = |kind| match value {
        Value::Items(own, items) if *own != kind => Some(Value::Items(kind, items.clone())),
        Value::Text(_) if kind == Collection::List => Some(Value::list([value.clone()])),
        _ => None,
    };
    match (name, value) {
        ("Decimal", _) => Some(exact_number("decimal", name, value.number()?)),
        ("Fraction", _) => Some(exact_number("fractions", name, value.number()?)),
        ("float", Value::Int(_)) => Some(Value::Float(value.number()?)),
        ("int", Value::Float(number)) => Some(Value::Int(*number as i128)),
        ("int" | "number", Value::Text(text)) => text.parse().ok().map(Value::Int),
        ("str" | "string", Value::Int(_) | Value::Float(_)) => Some(Value::text(&value.number()?.to_string())),
        ("str", Value::Bytes(text)) => Some(Value::text(text)),
        ("bytes", Value::Text(text)) if text.is_ascii() => Some(Value::Bytes(text.clone())),
        ("bool" | "boolean", Value::Int(number)) => Some(Value::Bool(*number != 0)),
        ("list", _) => collection(Collection::List),
        ("tuple", _) => collection(Collection::Tuple),
        ("set", _) => collection(Collection::Set),
        ("frozenset", _) => collection(Collection::FrozenSet),
        _ => None,
    }
}

fn exact_number(module: &str, class: &str, number: f64) -> Value {
    let import =
        NameNeed::Import { name: class.into(), module: module.into(), member: Some(class.into()), is_required: false };
    Value::Named(Arc::new(NamedValue { code: format!("{class}(\"{number}\")"), needs: vec![import] }))
}
