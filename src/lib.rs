//! Code review as a Kubernetes resource, and the same review on a laptop.
//!
//! `docs/architecture.md` gives the order in which these modules may import each other.

pub mod api;
pub mod cli;
pub mod credentials;
pub mod forge;
pub mod gateway;
pub mod job;
pub mod local;
pub mod model;
pub mod operator;
pub mod platform;
pub mod protocol;
pub mod render;
pub mod repair;
pub mod review;
pub mod reviewers;
pub mod runner;
pub mod source;
pub mod ui;
pub mod workspace;
