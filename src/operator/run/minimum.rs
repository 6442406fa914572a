//! Adds to a run's policy each `ClusterReviewPolicy` that selects the run.

use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::api::{ClusterReviewPolicy, ReviewRun};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::policy::Policy;
use crate::review::reason::Reason;

/// Returns their names. They are read live, so that no run slips past one that was just applied.
pub async fn add_to(policy: &mut Policy, context: &Context, run: &ReviewRun) -> Result<Vec<String>, Setback> {
    let mut all = Api::<ClusterReviewPolicy>::all(context.client.clone()).list(&ListParams::default()).await?.items;
    if all.is_empty() {
        return Ok(vec![]);
    }
    let namespace = Api::<Namespace>::all(context.client.clone()).get(&run.namespace().unwrap_or_default()).await?;
    let url = run.source().url;
    all.retain(|minimum| minimum.spec.selects(namespace.labels(), &url));
    for minimum in &all {
        let name = minimum.name_any();
        let invalid = |fault: String| {
            Setback::Final(Cause::new(Reason::InvalidPolicy, format!("The ClusterReviewPolicy {name}: {fault}")))
        };
        minimum.spec.check().map_err(|fault| invalid(format!("{fault}. The cluster's administrator must mend it.")))?;
        policy.add_minimum(minimum.spec.minimum(&name)).map_err(|error| invalid(error.to_string()))?;
    }
    Ok(all.iter().map(ResourceExt::name_any).collect())
}
