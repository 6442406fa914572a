//! The command-line tests, as one binary.

mod against_base;
mod agent;
mod artifacts;
mod behavior;
mod catalogue;
mod cluster;
mod command;
mod compiled;
mod fix;
mod fuzz;
mod gitea;
mod gitlab;
mod helpers;
mod hook;
mod init;
mod investigate;
mod job;
mod layout;
mod ledger;
mod limits;
mod mutation;
mod page;
mod policy;
mod reports;
mod review;
mod rules;
mod runners;
mod sandbox;
mod secrets;
mod source;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod tests;
