//! The `tests` reviewer.

pub mod runner;
