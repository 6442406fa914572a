//! The loop for one `ReviewRun`. `pass.rs` lists its steps.

mod effects;
pub mod events;
pub mod expiry;
pub mod follow_up;
mod freeze;
pub mod limits;
pub mod memory;
mod minimum;
mod observe;
mod pass;
pub mod plan;
pub mod queue;
pub mod reconcile;
pub mod records;
mod reuse;
#[cfg(test)]
mod simulation;
pub mod status;
