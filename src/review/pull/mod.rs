//! Every decision about a pull request, on any forge. The operator and a CI job gather the facts, and act on the answers.

pub mod approval;
pub mod check;
pub mod codeowners;
pub mod command;
pub mod due;
pub mod from_comments;
pub mod inline;
pub mod markers;
pub mod meaning;
pub mod merge;
pub mod queue;
#[cfg(test)]
mod samples;
mod types;

pub use self::types::*;
