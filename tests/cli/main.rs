//! The command-line tests, as one binary.

mod agent;
mod behavior;
mod command;
mod hook;
mod init;
mod layout;
mod ledger;
mod policy;
mod review;
mod rules;
mod sandbox;
mod source;
#[path = "../support/mod.rs"]
mod support;
