//! A run's namespace and its pods. Every write here takes a permit, and its target from that permit.

mod cleanup;
mod create;
pub mod namespace;
mod permit;
pub mod pod;
mod refusal;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

pub use self::cleanup::{Cleanup, only, remove, stop};
pub use self::create::{prepare, start};
pub use self::permit::{Make, Permit, authorize, needed_rights};
use crate::api::names;

fn belongs_to(namespace: &Namespace, run_uid: &str) -> bool {
    namespace.labels().get(names::RUN_UID).is_some_and(|uid| uid == run_uid)
}
