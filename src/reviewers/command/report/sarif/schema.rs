//! The part of SARIF 2.1.0 that a review reads.

use std::collections::HashMap;

use serde::Deserialize;

use super::super::json::{Number, nullable};

#[derive(Deserialize)]
pub struct Log {
    pub runs: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(default)]
    pub tool: Tool,
    pub results: Option<Vec<Finding>>,
    #[serde(default, deserialize_with = "nullable")]
    pub invocations: Vec<Invocation>,
    #[serde(default, deserialize_with = "nullable")]
    pub artifacts: Vec<Artifact>,
    #[serde(default, deserialize_with = "nullable")]
    pub original_uri_base_ids: HashMap<String, ArtifactLocation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tool {
    pub driver: Component,
    #[serde(deserialize_with = "nullable")]
    pub extensions: Vec<Component>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Component {
    pub name: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub rules: Vec<Rule>,
    #[serde(deserialize_with = "nullable")]
    pub global_message_strings: HashMap<String, Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub default_configuration: Option<Configuration>,
    #[serde(default, deserialize_with = "nullable")]
    pub message_strings: HashMap<String, Message>,
}

#[derive(Deserialize)]
pub struct Configuration {
    pub level: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuleReference {
    pub id: Option<String>,
    pub index: Number,
    pub tool_component: ComponentReference,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ComponentReference {
    pub index: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Invocation {
    pub execution_successful: Option<bool>,
    #[serde(deserialize_with = "nullable")]
    pub tool_execution_notifications: Vec<Notification>,
    #[serde(deserialize_with = "nullable")]
    pub tool_configuration_notifications: Vec<Notification>,
    #[serde(deserialize_with = "nullable")]
    pub rule_configuration_overrides: Vec<Override>,
}

#[derive(Deserialize)]
pub struct Notification {
    pub level: Option<String>,
    pub message: Option<Message>,
}

#[derive(Deserialize)]
pub struct Override {
    pub descriptor: RuleReference,
    pub configuration: Configuration,
}

/// SARIF calls this a result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub message: Message,
    pub kind: Option<String>,
    pub level: Option<String>,
    pub baseline_state: Option<String>,
    pub rule_id: Option<String>,
    #[serde(default)]
    pub rule_index: Number,
    #[serde(default, deserialize_with = "nullable")]
    pub rule: RuleReference,
    #[serde(default, deserialize_with = "nullable")]
    pub locations: Vec<Location>,
    #[serde(default, deserialize_with = "nullable")]
    pub suppressions: Vec<Suppression>,
    #[serde(default, deserialize_with = "nullable")]
    pub fixes: Vec<Fix>,
}

#[derive(Deserialize)]
pub struct Message {
    pub text: Option<String>,
    pub id: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub arguments: Vec<String>,
}

#[derive(Deserialize)]
pub struct Suppression {
    pub kind: Option<String>,
    pub status: Option<String>,
    pub justification: Option<String>,
}

#[derive(Deserialize)]
pub struct Fix {
    pub description: Option<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhysicalLocation {
    pub artifact_location: Option<ArtifactLocation>,
    #[serde(default, deserialize_with = "nullable")]
    pub region: Region,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub location: Option<ArtifactLocation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ArtifactLocation {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Region {
    pub start_line: Number,
    pub end_line: Number,
    pub end_column: Number,
}
