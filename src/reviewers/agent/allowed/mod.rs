//! Confines an agent CLI's request to what a review needs, by allow lists at every depth.
//!
//! A provider can search the web, call other servers, run code, fetch links and turn to other models, and it keeps
//! adding ways to ask for that. Each would be a way out of the sandbox, so whatever is not listed is removed.

mod anthropic;
mod openai;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::model::Route;
use crate::review::search::is_among;

const REMOVED: &str = "(removed: this kind of content is not passed on here)";

/// The objects that may stand in one place.
struct Choice {
    forms: &'static [ObjectForm],
    /// The type of the text block that takes the place of any other in a list, which must not become empty.
    stand_in: Option<&'static str>,
}

/// One kind of object. Each list is written with spaces.
struct ObjectForm {
    /// Its `type`, without the date of a version. [`UNTYPED`] stands for none.
    types: &'static str,
    /// Fields without which it is not this kind of object.
    needs: &'static str,
    /// A field passes if one of the rules that name it lets it.
    fields: &'static [(&'static str, FieldRule)],
}

const UNTYPED: &str = "untyped";

enum FieldRule {
    /// A string, number, boolean or null, or a list of those.
    Plain,
    /// Any JSON. The provider only shows it to the model, as it does a schema or a call's arguments.
    Data,
    /// A `data:` URL. The provider would fetch any other.
    Inline,
    Exactly(&'static str),
    /// An object or a list of objects.
    Nested(&'static Choice),
}

/// The request, with only what its format's lists allow.
pub fn confined(route: Route, mut request: Map<String, Value>) -> Value {
    let form = match route {
        Route::Messages => &anthropic::REQUEST,
        Route::ChatCompletions => &openai::CHAT_REQUEST,
        Route::Responses => &openai::RESPONSES_REQUEST,
    };
    form.confine(&mut request);
    Value::Object(request)
}

impl Choice {
    /// Whether the value is one of these objects. If so, it is left with only the fields that pass.
    fn admit(&self, value: &mut Value) -> bool {
        let Value::Object(object) = value else { return false };
        let kind = match object.get("type") {
            None | Some(Value::Null) => UNTYPED,
            Some(Value::String(kind)) if kind != UNTYPED => without_date(kind),
            Some(_) => return false,
        };
        let Some(form) = self.forms.iter().find(|form| is_among(kind, form.types)) else { return false };
        let kind = object.remove("type");
        form.confine(object);
        object.extend(kind.map(|kind| ("type".to_owned(), kind)));
        form.needs.split_ascii_whitespace().all(|field| object.contains_key(field))
    }

    /// Whether the list is still of use: servers refuse one that was emptied.
    fn admit_all(&self, items: &mut Vec<Value>) -> bool {
        let was_empty = items.is_empty();
        items.retain_mut(|item| match (self.admit(item), self.stand_in) {
            (false, Some(kind)) => {
                *item = json!({"type": kind, "text": REMOVED});
                true
            }
            (is_admitted, _) => is_admitted,
        });
        was_empty || !items.is_empty()
    }
}

impl ObjectForm {
    fn confine(&self, object: &mut Map<String, Value>) {
        object.retain(|name, value| {
            let mut rules = self.fields.iter().filter(|(names, _)| is_among(name, names));
            rules.any(|(_, rule)| rule.admit(value))
        });
    }
}

impl FieldRule {
    fn admit(&self, value: &mut Value) -> bool {
        let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
        match (self, value) {
            (Self::Plain, Value::Array(items)) => items.iter().all(is_scalar),
            (Self::Plain, value) => is_scalar(value),
            (Self::Data, _) => true,
            (Self::Inline, value) => value.as_str().is_some_and(|url| url.starts_with("data:")),
            (Self::Exactly(wanted), value) => value.as_str() == Some(wanted),
            (Self::Nested(choice), Value::Array(items)) => choice.admit_all(items),
            (Self::Nested(choice), value) => choice.admit(value),
        }
    }
}

/// `bash` for `bash_20250124`.
fn without_date(kind: &str) -> &str {
    match kind.rsplit_once('_') {
        Some((name, date)) if date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => kind,
    }
}
