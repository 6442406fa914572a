//! The command-line tests, as one binary.

mod command;
mod source;
#[path = "../support/mod.rs"]
mod support;
