//! What the seeds hold, sorted so that one input can borrow from another.

use std::collections::{BTreeMap, BTreeSet};

use crate::reviewers::behavior::value::{Arguments, Call, Case, Value};

#[derive(Default)]
pub struct Library {
    /// By [`function_of`].
    pub arguments: BTreeMap<String, Vec<Arguments>>,
    /// By the name of the call that makes an object, and then by their own: the calls on it, which take only data.
    pub methods: BTreeMap<String, BTreeMap<String, Vec<Call>>>,
    /// Likewise, those that change it.
    pub changes: BTreeMap<String, BTreeMap<String, Vec<Call>>>,
    /// The cases that make and use an object, by the name of the call that makes it.
    pub histories: BTreeMap<String, Vec<Case>>,
    /// The values that each named argument or key has had.
    pub options: BTreeMap<String, Vec<Value>>,
    pub texts: Vec<String>,
    pub numbers: Vec<f64>,
    /// What has stood in a list.
    pub items: Vec<Value>,
}

/// Equal for calls that take the same arguments.
pub fn function_of(call: &Call) -> String {
    match &call.subject {
        Value::Code(key) => key.clone(),
        _ => format!("{} {}", call.name, call.way),
    }
}

/// Whether it can move to another case.
pub fn is_portable(value: &Value) -> bool {
    !value.nodes().iter().any(|node| matches!(node, Value::Earlier(..)))
}

/// The index of the call whose whole result this call is made on.
pub fn maker_of(call: &Call) -> Option<usize> {
    match &call.subject {
        Value::Earlier(index, way) if way == "{}" => Some(*index),
        _ => None,
    }
}

impl Library {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Self {
        let mut library = Self::default();
        let mut texts = BTreeSet::new();
        for case in cases {
            (0..case.calls.len()).for_each(|index| library.learn_call(case, index));
            for node in case.nodes().into_iter().take(50) {
                library.numbers.extend(node.number());
                match node {
                    Value::Text(text) | Value::Bytes(text) => _ = texts.insert(text),
                    Value::Items(_, items) => library.items.extend(items.first().filter(|it| it.is_plain()).cloned()),
                    Value::Pairs(_, pairs) => {
                        for (key, value) in pairs {
                            let Value::Text(key) = key else { continue };
                            library.learn_option(key, value);
                        }
                    }
                    _ => {}
                }
            }
        }
        library.texts = texts.into_iter().cloned().collect();
        library
    }

    pub fn has_methods(&self) -> bool {
        !self.changes.is_empty() || self.methods.values().any(|methods| methods.len() > 1)
    }

    fn learn_call(&mut self, case: &Case, index: usize) {
        let call = &case.calls[index];
        self.arguments.entry(function_of(call)).or_default().push(call.arguments.clone());
        call.arguments.named.iter().for_each(|(name, value)| self.learn_option(name, value));
        let Some(maker) = maker_of(call).map(|maker| &case.calls[maker].name) else { return };
        let is_last = index + 1 == case.calls.len();
        if is_last {
            self.histories.entry(maker.clone()).or_default().push(case.clone());
        }
        if call.arguments.values().all(is_portable) {
            let is_a_change = !is_last && !case.calls.iter().any(|later| later.sources().contains(&index));
            let table = if is_a_change { &mut self.changes } else { &mut self.methods };
            table.entry(maker.clone()).or_default().entry(call.name.clone()).or_default().push(call.clone());
        }
    }

    fn learn_option(&mut self, name: &str, value: &Value) {
        let known = self.options.entry(name.to_owned()).or_default();
        if known.len() < 20 && is_portable(value) && !known.contains(value) {
            known.push(value.clone());
        }
    }
}
