//! Arguments and results of either language, as the drivers describe them.

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Value {
    /// An argument that cannot be made again, or a part of a result past the bounds.
    Unknown,
    /// An expression that is used as it stands, such as `None` or a lambda.
    Code(String),
    Bool(bool),
    Int(i64),
    Float(#[serde(deserialize_with = "exactly")] f64),
    Text(String),
    /// One character for each byte.
    Bytes(String),
    Items(Collection, Vec<Value>),
    Pairs(Table, Vec<(Value, Value)>),
    Made(Box<Made>),
    /// A result that has no literal: its type, and each visible part by the code that gets it from `{}`.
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
pub enum Table {
    /// A dict, or a plain object.
    Dict,
    /// An object with no prototype.
    Bare,
    Map,
}

/// An object, by its history and not by its fields: base and head may keep different ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Made {
    /// Empty for the module under review.
    pub module: String,
    pub name: String,
    /// `None` if the name is the value, as with a member of an enum.
    pub arguments: Option<Arguments>,
    /// The methods called on it since.
    pub steps: Vec<(String, Arguments)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

/// The inputs of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub receiver: Option<Value>,
    pub arguments: Arguments,
}

/// JSON's reader may miss a number's last bit, and a proof compares exactly.
fn exactly<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    #[cfg(test)]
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

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Items(_, items) => items.iter().collect(),
            Self::Pairs(_, pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Made(made) => {
                made.arguments.iter().chain(made.steps.iter().map(|step| &step.1)).flat_map(Arguments::values).collect()
            }
            Self::Object(_, parts) => parts.iter().map(|part| &part.1).collect(),
            _ => vec![],
        }
    }

    /// In the order of [`Self::children`].
    fn children_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Items(_, items) => items.iter_mut().collect(),
            Self::Pairs(_, pairs) => pairs.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
            Self::Made(made) => {
                let steps = made.steps.iter_mut().map(|step| &mut step.1);
                made.arguments.iter_mut().chain(steps).flat_map(Arguments::values_mut).collect()
            }
            Self::Object(_, parts) => parts.iter_mut().map(|part| &mut part.1).collect(),
            _ => vec![],
        }
    }

    /// Itself and all that it holds, parents first.
    pub fn nodes(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children().into_iter().flat_map(Self::nodes)).collect()
    }

    pub fn is_known(&self) -> bool {
        !self.nodes().contains(&&Self::Unknown)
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

impl Case {
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.receiver.iter().chain(self.arguments.values())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.receiver.iter_mut().chain(self.arguments.values_mut())
    }

    pub fn nodes(&self) -> Vec<&Value> {
        self.values().flat_map(Value::nodes).collect()
    }

    /// The value that stands at this index of [`Self::nodes`].
    pub fn node_mut(&mut self, mut index: usize) -> Option<&mut Value> {
        let mut waiting: Vec<_> = self.values_mut().collect();
        waiting.reverse();
        while let Some(node) = waiting.pop() {
            let Some(left) = index.checked_sub(1) else { return Some(node) };
            index = left;
            waiting.extend(node.children_mut().into_iter().rev());
        }
        None
    }

    /// Names the case, and by its length says how large it is.
    pub fn key(&self) -> String {
        serde_json::to_string(self).expect("values serialize")
    }
}
