//! Code review as a Kubernetes resource, and the same review on a laptop.
//!
//! `docs/architecture.md` gives the order in which these modules may import each other.

pub mod cli;
pub mod local;
pub mod render;
pub mod review;
pub mod reviewers;
pub mod source;
pub mod workspace;
