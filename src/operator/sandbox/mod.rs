//! A run's namespace and its pods. Every write here takes a permit, and its target from that permit.

mod cleanup;
mod create;
mod namespace;
mod permit;
mod pod;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

pub use self::cleanup::{Cleanup, remove, stop};
pub use self::create::{prepare, start};
pub use self::permit::authorize;
use crate::api::names;

fn belongs_to(namespace: &Namespace, run_uid: &str) -> bool {
    namespace.labels().get(names::RUN_UID).is_some_and(|uid| uid == run_uid)
}
