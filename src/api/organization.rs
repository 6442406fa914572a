//! `ReviewOrganization`: binds the repositories of an organization or group.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ReviewRepositorySpec;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// Which repositories to gate, and how. A credential must name its URL and this namespace.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewOrganization", plural = "revieworganizations")]
#[kube(namespaced, status = "ReviewOrganizationStatus", category = "reviews")]
#[kube(doc = "Keeps a ReviewRepository for each repository of an organization or group.")]
#[kube(printcolumn(name = "URL", type_ = "string", json_path = ".spec.url"))]
#[kube(printcolumn(name = "Repositories", type_ = "integer", json_path = ".status.repositories"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(
    name = "Required",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="Required")].status"#
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewOrganizationSpec {
    /// Each repository's binding gets these, with its own URL.
    #[serde(flatten)]
    pub binding: ReviewRepositorySpec,
    /// The repositories to gate, by their path under the URL. `*` stands for a part of a name, and `**` for several. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(min = 1, max = 256)))]
    pub repositories: Vec<String>,
    /// Those of them to leave out, named in the same way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(min = 1, max = 256)))]
    pub exclude: Vec<String>,
}

/// Whether its repositories are found and gated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReviewOrganizationStatus {
    /// The generation that the operator last saw, or -1 before it has seen the object.
    pub observed_generation: i64,
    /// Ready and Required, each true if it is for all the repositories, and Stalled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many ReviewRepository objects it keeps.
    pub repositories: u32,
}

/// Which repositories the patterns name. Forges ignore letter case in these names.
pub struct Selection {
    included: GlobSet,
    excluded: GlobSet,
}

impl ReviewOrganizationSpec {
    pub fn selection(&self) -> Result<Selection, Cause> {
        let compile = |patterns: &[String]| {
            let mut all = GlobSetBuilder::new();
            for pattern in patterns {
                all.add(GlobBuilder::new(pattern.trim()).literal_separator(true).case_insensitive(true).build()?);
            }
            all.build()
        };
        let invalid =
            |error: globset::Error| Cause::new(Reason::InvalidPattern, format!("Correct the pattern: {error}."));
        Ok(Selection {
            included: compile(&self.repositories).map_err(invalid)?,
            excluded: compile(&self.exclude).map_err(invalid)?,
        })
    }
}

impl Selection {
    pub fn has(&self, path: &str) -> bool {
        (self.included.is_empty() || self.included.is_match(path)) && !self.excluded.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(repositories: &str, exclude: &str) -> Result<Selection, Cause> {
        let list = |text: &str| text.split_whitespace().map(String::from).collect();
        ReviewOrganizationSpec { repositories: list(repositories), exclude: list(exclude), ..Default::default() }
            .selection()
    }

    #[test]
    fn repositories_are_named_whole_or_by_pattern_in_any_letter_case() {
        let paths = ["Shop", "shop-old", "eng/shop", "eng/web/site"];
        let cases = [
            ("", "", [true, true, true, true]),
            ("shop", "", [true, false, false, false]),
            ("*", "*-OLD", [true, false, false, false]),
            ("eng/*", "", [false, false, true, false]),
            ("eng/**", "**/shop", [false, false, false, true]),
        ];
        for (repositories, exclude, expected) in cases {
            let selection = selection(repositories, exclude).unwrap();
            assert_eq!(paths.map(|path| selection.has(path)), expected, "{repositories} without {exclude}");
        }
        assert!(selection("", "shop-[").is_err_and(|cause| cause.message.contains("shop-[")));
    }
}
