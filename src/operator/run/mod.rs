//! The loop for one `ReviewRun`. `reconcile.rs` lists its steps.

pub mod events;
pub mod expiry;
pub mod follow_up;
mod freeze;
pub mod limits;
pub mod memory;
mod minimum;
mod observe;
pub mod plan;
pub mod queue;
pub mod reconcile;
pub mod records;
mod reuse;
pub mod status;
