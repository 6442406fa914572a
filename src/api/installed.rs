//! Whether the cluster's CRDs know all our fields. Helm never upgrades them, and an old one silently drops what it does not know.

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};
use serde_json::Value;

use super::crds;

pub async fn check_definitions(client: &Client) -> anyhow::Result<()> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition"));
    let api = Api::<DynamicObject>::all_with(client.clone(), &kind);
    let schema = |definition: &Value| definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    for (plural, ours) in crds::all() {
        let name = format!("{plural}.reviewrun.dev");
        let fault = match api.get_opt(&name).await? {
            None => Some("is missing".to_owned()),
            Some(theirs) => {
                first_missing(&schema(&ours), &schema(&theirs.data)).map(|path| format!("is outdated: it lacks {path}"))
            }
        };
        if let Some(fault) = fault {
            anyhow::bail!("the CRD {name} {fault}; run `kubectl apply --server-side --force-conflicts -f crds/`");
        }
    }
    Ok(())
}

fn first_missing(ours: &Value, theirs: &Value) -> Option<String> {
    let [ours, theirs] = [ours, theirs].map(|schema| schema.get("items").unwrap_or(schema));
    ours["properties"].as_object()?.iter().find_map(|(name, field)| match theirs["properties"].get(name) {
        None => Some(name.clone()),
        Some(known) => first_missing(field, known).map(|rest| format!("{name}.{rest}")),
    })
}
