//! Arguments and results of any language, and the calls that an input consists of.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Value {
    /// An argument that is still to be guessed, or a part of a result past the bounds. It equals anything.
    Unknown,
    /// An expression that is used as it stands, such as `None`.
    Code(String),
    Bool(bool),
    Int(i128),
    Float(#[serde(deserialize_with = "exactly")] f64),
    Text(String),
    /// One character for each byte.
    Bytes(String),
    Items(Collection, Vec<Value>),
    Pairs(TableKind, Vec<(Value, Value)>),
    /// An argument that must be imported or defined first.
    Named(Arc<NamedValue>),
    /// An argument that an earlier call returned: that call's index, and the way from its result to the argument.
    Earlier(usize, String),
    /// A result that has no literal: its type, and each visible part by its way.
    ///
    /// A way is the code that gets the part, with `{}` for the whole. Parts that only one side has are not compared.
    Object(String, Vec<(String, Value)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Collection {
    List,
    Tuple,
    Set,
    FrozenSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TableKind {
    /// A dict, or a plain object.
    Dict,
    /// An object with no prototype.
    Bare,
    Map,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedValue {
    pub code: String,
    /// In the order in which they must run.
    pub needs: Vec<NameNeed>,
}

/// What binds a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum NameNeed {
    /// A module, or with `member` one of its exports. `is_required` tells `require` from `import`.
    Import { name: String, module: String, member: Option<String>, is_required: bool },
    /// A class or a function, as a test defines it.
    Definition { name: String, code: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// What is called, for people, such as `Cart.total`. Calls of one name may exchange their arguments.
    pub name: String,
    /// The function, its module or its object.
    pub subject: Value,
    /// The code of the call, with `{}` for the subject and `…` for the arguments.
    pub way: String,
    pub arguments: Arguments,
}

/// One input. What its last call gives is compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub calls: Vec<Call>,
}

/// JSON's reader may miss a number's last bit, and a proof compares exactly.
fn exactly<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
}

/// Puts `code` in the place of the `{}` of a way.
pub fn follow(way: &str, code: &str) -> String {
    way.replacen("{}", code, 1)
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Items(Collection::List, items.into_iter().collect())
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Adds itself and all that it holds, parents first. A table's keys are left out.
    fn add_nodes<'a>(&'a self, nodes: &mut Vec<&'a Self>) {
        nodes.push(self);
        match self {
            Self::Items(_, items) => items.iter().for_each(|item| item.add_nodes(nodes)),
            Self::Pairs(_, pairs) => pairs.iter().for_each(|pair| pair.1.add_nodes(nodes)),
            Self::Object(_, parts) => parts.iter().for_each(|part| part.1.add_nodes(nodes)),
            _ => {}
        }
    }

    pub fn nodes(&self) -> Vec<&Self> {
        let mut nodes = Vec::new();
        self.add_nodes(&mut nodes);
        nodes
    }

    /// Visits them in the order of [`Self::nodes`].
    pub fn visit(&mut self, visitor: &mut dyn FnMut(&mut Self)) {
        visitor(self);
        match self {
            Self::Items(_, items) => items.iter_mut().for_each(|item| item.visit(visitor)),
            Self::Pairs(_, pairs) => pairs.iter_mut().for_each(|pair| pair.1.visit(visitor)),
            Self::Object(_, parts) => parts.iter_mut().for_each(|part| part.1.visit(visitor)),
            _ => {}
        }
    }

    /// Whether it is data all through, which code can spell out.
    pub fn is_plain(&self) -> bool {
        let is_opaque =
            |node: &&Self| matches!(node, Self::Unknown | Self::Named(_) | Self::Earlier(..) | Self::Object(..));
        !self.nodes().iter().any(is_opaque)
    }

    /// About the length of its code.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Bytes(text) => 2 + text.len(),
            Self::Int(number) => 1 + number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize,
            Self::Items(_, items) => 2 + items.iter().map(|item| item.size() + 2).sum::<usize>(),
            Self::Pairs(_, pairs) => 2 + pairs.iter().map(|(key, value)| key.size() + value.size() + 4).sum::<usize>(),
            _ => 4,
        }
    }
}

impl NameNeed {
    pub fn name(&self) -> &str {
        match self {
            Self::Import { name, .. } | Self::Definition { name, .. } => name,
        }
    }
}

impl Arguments {
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|named| &named.1))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.positional.iter_mut().chain(self.named.iter_mut().map(|named| &mut named.1))
    }
}

impl Call {
    /// The indices of the calls whose results it takes.
    pub fn sources(&self) -> Vec<usize> {
        let nodes = std::iter::once(&self.subject).chain(self.arguments.values().flat_map(Value::nodes));
        nodes.filter_map(|node| if let Value::Earlier(index, _) = node { Some(*index) } else { None }).collect()
    }

    fn renumber(&mut self, new_index: impl Fn(usize) -> usize) {
        let mut renumber = |node: &mut Value| {
            if let Value::Earlier(index, _) = node {
                *index = new_index(*index);
            }
        };
        self.subject.visit(&mut renumber);
        self.arguments.values_mut().for_each(|value| value.visit(&mut renumber));
    }
}

impl Case {
    /// A single call, whose number of values never changes. `key` tells the session what to run.
    pub fn of(name: &str, key: &str, values: Vec<Value>) -> Self {
        let arguments = Arguments { positional: values, named: Vec::new() };
        let call = Call { name: name.to_owned(), subject: Value::Code(key.to_owned()), way: String::new(), arguments };
        Self { calls: vec![call] }
    }

    /// That of [`Self::of`].
    pub fn key(&self) -> &str {
        match self.calls.last().map(|call| &call.subject) {
            Some(Value::Code(key)) => key,
            _ => "",
        }
    }

    /// That of its last call.
    pub fn name(&self) -> &str {
        self.calls.last().map_or("", |call| &call.name)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.calls.iter().flat_map(|call| call.arguments.values())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.calls.iter_mut().flat_map(|call| call.arguments.values_mut())
    }

    pub fn nodes(&self) -> Vec<&Value> {
        let mut nodes = Vec::new();
        self.values().for_each(|value| value.add_nodes(&mut nodes));
        nodes
    }

    /// Edits the value that stands at this index of [`Self::nodes`].
    pub fn edit(&mut self, index: usize, mut edit: impl FnMut(&mut Value)) {
        let mut count = 0;
        let mut visitor = |node: &mut Value| {
            if count == index {
                edit(node);
            }
            count += 1;
        };
        self.values_mut().for_each(|value| value.visit(&mut visitor));
    }

    /// The call may take only results of calls before `index`.
    pub fn insert(&mut self, index: usize, call: Call) {
        for later in &mut self.calls[index..] {
            later.renumber(|source| source + usize::from(source >= index));
        }
        self.calls.insert(index, call);
    }

    /// Removes a call, unless it is the only one or another takes its result.
    pub fn remove(&mut self, index: usize) -> bool {
        if self.calls.len() < 2 || self.calls.iter().any(|call| call.sources().contains(&index)) {
            return false;
        }
        self.calls.remove(index);
        for later in &mut self.calls[index..] {
            later.renumber(|source| source - usize::from(source > index));
        }
        true
    }

    /// About the length of its code.
    pub fn size(&self) -> usize {
        20 * self.calls.len() + self.values().map(|value| value.size() + 2).sum::<usize>()
    }

    /// Equal for equal cases.
    pub fn digest(&self) -> u64 {
        use std::hash::{Hash, Hasher};
        let mut hasher = std::hash::DefaultHasher::new();
        for call in &self.calls {
            (&call.name, &call.way, call.arguments.positional.len()).hash(&mut hasher);
            call.arguments.named.iter().for_each(|named| named.0.hash(&mut hasher));
            std::iter::once(&call.subject).chain(call.arguments.values()).for_each(|value| value.feed(&mut hasher));
        }
        hasher.finish()
    }
}

impl Value {
    fn feed(&self, hasher: &mut std::hash::DefaultHasher) {
        use std::hash::Hash;
        std::mem::discriminant(self).hash(hasher);
        match self {
            Self::Code(text) | Self::Text(text) | Self::Bytes(text) => text.hash(hasher),
            Self::Bool(truth) => truth.hash(hasher),
            Self::Int(number) => number.hash(hasher),
            Self::Float(number) => number.to_bits().hash(hasher),
            Self::Items(_, items) => {
                items.len().hash(hasher);
                items.iter().for_each(|item| item.feed(hasher));
            }
            Self::Pairs(_, pairs) => {
                pairs.len().hash(hasher);
                pairs.iter().flat_map(|(key, value)| [key, value]).for_each(|part| part.feed(hasher));
            }
            Self::Named(named) => (&named.code, &named.needs).hash(hasher),
            Self::Earlier(index, way) => (index, way).hash(hasher),
            Self::Unknown | Self::Object(..) => {}
        }
    }
}
