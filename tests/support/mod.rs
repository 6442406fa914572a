//! Helpers that the tests share.

pub mod cases;
pub mod program;
pub mod repo;
pub mod tools;
