//! Tests on a real cluster, through kubectl and the command line, as users work. `make e2e` runs them.

mod access;
mod agent;
mod api;
mod behavior;
mod caches;
mod cleanup;
mod failures;
mod faults;
mod git;
mod gitea;
mod github;
mod gitlab;
mod harness;
mod isolation;
mod ledger;
mod operate;
mod organizations;
mod platforms;
mod private;
mod review;
mod scenarios;
#[path = "../../tests/support/mod.rs"]
mod support;
mod teams;
mod ui;
mod workspaces;
