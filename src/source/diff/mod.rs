//! What differs between two trees: the paths, their lines, and the unified diff.

pub mod content;
pub mod paths;
mod secrets;
mod unified;
