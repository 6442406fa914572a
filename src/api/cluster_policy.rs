//! `ClusterReviewPolicy`: a company's minimum, and the runs that it applies to.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use kube::core::{Selector, SelectorExt};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::review::policy::{Minimum, MinimumGate, Reviewer};
use crate::reviewers;
use crate::source::address;

/// Which runs it applies to, and what it adds to their policies.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ClusterReviewPolicy", plural = "clusterreviewpolicies")]
#[kube(doc = "A company's minimum. No run, binding or repository can remove its reviewers or loosen its gate.")]
#[kube(printcolumn(name = "Blocks on", type_ = "string", json_path = ".spec.gate.blockOn"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterReviewPolicySpec {
    /// The namespaces to whose runs it applies, by their labels. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,
    /// Narrows it to the repositories at or under these URLs, over any protocol and in any letter case. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 2048), regex(pattern = r"^https?://[^/\s@*]+(/[^\s*]*)?$")))]
    pub repositories: Vec<String>,
    /// Added to each run, with this policy's name before their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub reviewers: Vec<Reviewer>,
    /// What holds a change, whatever the team's own gate says.
    #[serde(default)]
    pub gate: MinimumGate,
}

impl ClusterReviewPolicySpec {
    pub fn minimum<'a>(&'a self, name: &'a str) -> Minimum<'a> {
        Minimum { name, reviewers: &self.reviewers, gate: &self.gate }
    }

    /// A selector or URL that cannot be read selects everything, so that [`Self::check`] stops the run.
    pub fn selects(&self, namespace_labels: &BTreeMap<String, String>, url: &str) -> bool {
        let lies_under = |listed: &String| match (place_of(url), place_of(listed)) {
            (Some(repository), Some(folder)) => repository.starts_with(&folder),
            _ => true,
        };
        let has_namespace = self.selector().map_or(true, |selector| selector.matches(namespace_labels));
        has_namespace && (self.repositories.is_empty() || self.repositories.iter().any(lies_under))
    }

    pub fn check(&self) -> Result<(), String> {
        self.selector()?;
        if let Some(listed) = self.repositories.iter().find(|listed| listed.contains('*') || place_of(listed).is_none())
        {
            return Err(format!("repositories: write `{listed}` as https://HOST/PATH, with no wildcard"));
        }
        reviewers::policy::check(&self.minimum("").alone().map_err(|error| error.to_string())?)
    }

    fn selector(&self) -> Result<Selector, String> {
        let selector = Selector::try_from(self.namespace_selector.clone().unwrap_or_default());
        selector.map_err(|error| format!("namespaceSelector: {error}"))
    }
}

/// The host and the path's segments, without all that a server may overlook, so that no spelling escapes a policy.
fn place_of(url: &str) -> Option<Vec<String>> {
    let url = Url::parse(&address::on_the_web(url)).ok()?;
    let path = percent_decode_str(url.path()).decode_utf8_lossy().to_lowercase();
    let mut place = vec![url.host_str()?.trim_end_matches('.').to_owned()];
    for segment in path.split(['/', '\\']) {
        match segment.split(';').next().unwrap_or_default() {
            // Which repository the server makes of it cannot be known.
            ".." => return None,
            name => place.push(name.trim_end_matches(".git").to_owned()),
        }
    }
    place.retain(|segment| !["", "."].contains(&segment.as_str()));
    Some(place)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(json: Value) -> ClusterReviewPolicySpec {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn no_spelling_of_a_repository_escapes() {
        let policy = spec(json!({"repositories": ["https://git.example/acme/shop", "https://two.example/"]}));
        let selected = [
            "https://git.example/acme/shop",
            "http://GIT.example.:8080/Acme//Shop.git/",
            "https://git.example/acme/%73hop/.git",
            "https://git.example/acme/other/../shop",
            "https://git.example/acme/other/..%2fshop",
            "https://git.example/acme;a/shop",
            "git@git.example:acme/shop.git",
            "ssh://git@Git.Example:2222/acme/shop",
            "https://two.example/any/thing",
        ];
        for url in selected {
            assert!(policy.selects(&BTreeMap::new(), url), "{url}");
        }
        for url in ["https://git.example/acme/shop-docs", "https://git.example/acme", "https://two.example.example/a"] {
            assert!(!policy.selects(&BTreeMap::new(), url), "{url}");
        }
    }

    #[test]
    fn namespaces_are_selected_by_label_and_a_faulty_policy_applies_and_fails() {
        let labels = BTreeMap::from([("tier".to_owned(), "prod".to_owned())]);
        let by = |operator| json!({"matchExpressions": [{"key": "tier", "operator": operator, "values": ["prod"]}]});
        let cases = [
            (json!({}), true, None),
            (json!({"namespaceSelector": {"matchLabels": {"tier": "prod"}}}), true, None),
            (json!({"namespaceSelector": by("NotIn")}), false, None),
            (json!({"namespaceSelector": by("Among")}), true, Some("namespaceSelector")),
            (json!({"repositories": ["https://["]}), true, Some("repositories")),
            (json!({"gate": {"requireHuman": ["!docs"]}}), true, Some("would loosen")),
            (
                json!({"reviewers": [{"name": "a", "rules": {}, "after": ["rules"]}]}),
                true,
                Some("no reviewer is named"),
            ),
        ];
        for (json, selects, fault) in cases {
            let policy = spec(json.clone());
            assert_eq!(policy.selects(&labels, "https://git.example/a"), selects, "{json}");
            match fault {
                None => policy.check().unwrap(),
                Some(words) => assert!(policy.check().unwrap_err().contains(words), "{json}"),
            }
        }
    }
}
