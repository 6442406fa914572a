//! The CustomResourceDefinitions: the types' schemas, with the rules that only CEL can state.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{
    ClusterReviewPolicy, ReviewArchive, ReviewDispute, ReviewOrganization, ReviewPolicy, ReviewRecord, ReviewReport,
    ReviewRepository, ReviewRun, ReviewWaiver,
};

/// Each definition, by its plural name.
pub fn all() -> Vec<(String, Value)> {
    vec![
        define::<ReviewRun>(run),
        define::<ReviewPolicy>(|root| policy(field(root, "spec"))),
        define::<ClusterReviewPolicy>(cluster_policy),
        define::<ReviewReport>(|root| immutable(field(root, "spec"))),
        define::<ReviewRecord>(|root| opaque(field(root, "spec.policies.[].policy"))),
        define::<ReviewWaiver>(waiver),
        define::<ReviewDispute>(|root| immutable(field(root, "spec"))),
        define::<ReviewRepository>(repository),
        define::<ReviewOrganization>(organization),
        define::<ReviewArchive>(|_| ()),
    ]
}

fn define<K: CustomResourceExt>(refine: fn(&mut Value)) -> (String, Value) {
    let definition = K::crd();
    let mut json = json!(definition);
    let root = &mut json["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    bound_integers(root);
    refine(root);
    (definition.spec.names.plural, json)
}

/// The schema at a dotted path, where `[]` stands for a list's items.
fn field<'a>(schema: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(schema, |schema, step| {
        let next = if step == "[]" { schema.get_mut("items") } else { schema["properties"].get_mut(step) };
        next.unwrap_or_else(|| panic!("the schema has no {path}"))
    })
}

fn require(schema: &mut Value, rule: &str, field: &str, message: &str) {
    let mut validation = json!({"rule": rule, "message": message});
    if !field.is_empty() {
        validation["fieldPath"] = json!(format!(".{field}"));
    }
    let validations = &mut schema["x-kubernetes-validations"];
    *validations = validations.as_array().into_iter().flatten().cloned().chain([validation]).collect();
}

fn immutable(spec: &mut Value) {
    require(spec, "self == oldSelf", "", "cannot be changed: create another");
}

/// For a copy of a document that was validated where it came from.
fn opaque(schema: &mut Value) {
    *schema =
        json!({"description": schema["description"], "type": "object", "x-kubernetes-preserve-unknown-fields": true});
}

/// Kubernetes knows no unsigned formats, and warns of them.
fn bound_integers(schema: &mut Value) {
    match schema {
        Value::Object(keys) => {
            if keys.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
                keys.insert("format".to_owned(), json!("int64"));
                keys.entry("maximum").or_insert(json!(u32::MAX));
            }
            keys.values_mut().for_each(bound_integers);
        }
        Value::Array(items) => items.iter_mut().for_each(bound_integers),
        _ => {}
    }
}

fn run(root: &mut Value) {
    let spec = field(root, "spec");
    let fixed: Vec<String> =
        spec["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
    for name in fixed.iter().filter(|name| *name != "cancel") {
        let rule =
            format!("has(self.{name}) ? has(oldSelf.{name}) && self.{name} == oldSelf.{name} : !has(oldSelf.{name})");
        require(spec, &rule, name, "cannot be changed: create another ReviewRun");
    }
    require(spec, "!oldSelf.?cancel.orValue(false) || self.?cancel.orValue(false)", "cancel", "cannot be taken back");
    require(spec, "!(has(self.policy) && has(self.policyRef))", "policyRef", "give policy or policyRef, not both");
    require(spec, "has(self.source) != has(self.pullRequest)", "source", "give exactly one of source and pullRequest");
    for name in ["policy", "policyRef", "change", "title", "description"] {
        let rule = format!("!(has(self.pullRequest) && has(self.{name}))");
        require(spec, &rule, name, "a pullRequest run takes this from the forge and its ReviewRepository");
    }
    let url = field(spec, "source.url");
    let is_remote = r"self.matches('^(?i)((https?|ssh)://[^/\\s]+(/\\S*)?|[\\w.-]+@[\\w.-]+:\\S+)$')";
    require(url, is_remote, "", "must be an http://, https:// or ssh:// URL, or USER@HOST:PATH");
    require(
        url,
        "!self.matches('^(?i)(https?://|ssh://[^/]*:)[^/]*@')",
        "",
        "must hold no user or password: use a credential Secret",
    );
    for name in ["source.base", "source.head"] {
        require(field(spec, name), r"!self.matches('^-|\\s')", "", "must be a branch, tag or commit");
    }
    policy(field(spec, "policy"));

    let status = field(root, "status");
    // Flux takes an object with no status for healthy.
    status["default"] = json!({"observedGeneration": -1});
    require(
        status,
        "!has(oldSelf.verdict) || has(self.verdict) && self.verdict == oldSelf.verdict",
        "verdict",
        "never changes",
    );
    opaque(field(status, "policy"));
}

fn policy(policy: &mut Value) {
    reviewers(policy, "!has(self.reviewers) || has(self.include)");
}

fn cluster_policy(root: &mut Value) {
    let spec = field(root, "spec");
    reviewers(spec, "!has(self.reviewers)");
    field(spec, "namespaceSelector.matchExpressions")["maxItems"] = json!(64);
    let expression = field(spec, "namespaceSelector.matchExpressions.[]");
    field(expression, "operator")["enum"] = json!(["In", "NotIn", "Exists", "DoesNotExist"]);
    let has_values = "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)";
    require(expression, has_values, "", "In and NotIn take values, and the other operators take none");
}

/// Where the rule `unknowable` holds, `after` may name any reviewer.
fn reviewers(policy: &mut Value, unknowable: &str) {
    let reviewers = field(policy, "reviewers");
    reviewers["x-kubernetes-list-type"] = json!("map");
    reviewers["x-kubernetes-list-map-keys"] = json!(["name"]);
    let known = "self.reviewers.all(r, !has(r.after) || r.after.all(a, self.reviewers.exists(other, other.name == a)))";
    require(policy, &format!("{unknowable} || {known}"), "reviewers", "each name in after must be a reviewer's");

    let reviewer = field(policy, "reviewers.[]");
    let one_kind = "[has(self.rules), has(self.tests), has(self.command), has(self.behavior), has(self.agent)]\
                    .exists_one(given, given)";
    require(reviewer, one_kind, "", "needs exactly one of rules, tests, command, behavior and agent");
    require(reviewer, "!has(self.after) || !(self.name in self.after)", "after", "cannot name the reviewer itself");
    require(
        reviewer,
        "!(has(self.rules) && has(self.workspace))",
        "workspace",
        "rules runs no code and takes no workspace",
    );
    let has_image = "!has(self.tests) && !has(self.command) && !has(self.behavior) || has(self.workspace) && has(self.workspace.image)";
    require(reviewer, has_image, "workspace", "a reviewer that runs code needs workspace.image to run in");
    let names_image = "!has(self.agent) || !has(self.workspace) || has(self.workspace.image)";
    require(reviewer, names_image, "workspace", "an agent's workspace needs an image");
    let in_range = "duration(self) > duration('0s') && duration(self) <= duration('24h')";
    require(field(reviewer, "timeout"), in_range, "", "must be above 0 and at most 24h");
    require(
        field(reviewer, "rules.custom.[]"),
        "has(self.pattern) != has(self.regex)",
        "",
        "needs exactly one of pattern and regex",
    );
}

fn repository(root: &mut Value) {
    immutable(field(root, "spec.url"));
    immutable(field(root, "spec.forge"));
    field(root, "spec.forge")["default"] = json!("GitHub");
    field(root, "status")["default"] = json!({"observedGeneration": -1});
}

fn organization(root: &mut Value) {
    repository(root);
    let url = field(root, "spec.url");
    url["description"] =
        json!("https://HOST/NAME: an organization, or at GitLab a group or subgroup. It cannot be changed.");
    url["pattern"] = json!(r"^https?://[^/@\s]+(/[-\w.]+)+/?$");
}

fn waiver(root: &mut Value) {
    let spec = field(root, "spec");
    immutable(spec);
    let one_decision = "has(self.finding) ? !has(self.reviewer) : has(self.head)";
    require(spec, one_decision, "", "give finding, or reviewer and head, or head alone");
    // One object that we could not read would stop the watch of all.
    let readable = "self > timestamp('2000-01-01T00:00:00Z') && self < timestamp('9000-01-01T00:00:00Z')";
    require(field(spec, "until"), readable, "", "must be a time between the years 2000 and 9000");
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_generated_files_are_current() {
        for (plural, definition) in all() {
            let yaml = format!(
                "# Generated from src/api by `make generate`.\n{}",
                serde_saphyr::to_string(&definition).unwrap()
            );
            for folder in ["crds", "charts/reviewrun/crds"] {
                let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(format!("{plural}.yaml"));
                if std::env::var_os("GENERATE").is_some() {
                    std::fs::write(&path, &yaml).unwrap();
                }
                assert!(std::fs::read_to_string(&path).unwrap() == yaml, "{path:?} is stale: run `make generate`");
            }
        }
    }

    fn undescribed(schema: &Value, path: &str) -> Vec<String> {
        let mut found = Vec::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            found.extend(field["description"].as_str().is_none_or(str::is_empty).then(|| path.clone()));
            found.extend(undescribed(field.get("items").unwrap_or(field), &path));
        }
        found
    }

    #[test]
    fn every_field_is_described() {
        for (plural, definition) in all() {
            let root = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            assert!(root["properties"]["spec"]["properties"].is_object());
            assert_eq!(undescribed(root, &plural), [""; 0]);
        }
    }
}
