//! Something that a model may ask our code to do.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::review::outcome::Cause;

/// A tool's rights are those of its closure. Nothing that a model says can add one.
pub struct Tool<'a> {
    pub(super) definition: ToolDefinition,
    pub(super) run: Box<dyn Fn(Value) -> Result<String, ToolError> + 'a>,
}

/// What a model is told of a tool.
pub(super) struct ToolDefinition {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

/// Why a tool gave no result, or an answer was not accepted. `?` makes one from a `String` or a `Cause`.
#[derive(Debug)]
pub enum ToolError {
    /// The model is told, and may try again.
    Mistake(String),
    /// The conversation ends.
    Fatal(Cause),
}

impl From<String> for ToolError {
    fn from(mistake: String) -> Self {
        Self::Mistake(mistake)
    }
}

impl From<Cause> for ToolError {
    fn from(cause: Cause) -> Self {
        Self::Fatal(cause)
    }
}

impl<'a> Tool<'a> {
    /// The model is shown the schema of `A`, a struct, with its fields' comments.
    pub fn new<A: JsonSchema + DeserializeOwned>(
        name: &'static str,
        description: &'static str,
        run: impl Fn(A) -> Result<String, ToolError> + 'a,
    ) -> Self {
        let run =
            move |arguments| run(serde_json::from_value(arguments).map_err(|error| format!("bad arguments: {error}"))?);
        Self { definition: ToolDefinition { name, description, parameters: schema_of::<A>() }, run: Box::new(run) }
    }
}

/// With no references, which some servers cannot follow.
pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
