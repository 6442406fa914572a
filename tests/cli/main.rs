//! The command-line tests, as one binary.

mod command;
#[path = "../support/mod.rs"]
mod support;
