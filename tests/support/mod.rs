//! Helpers that the tests share.

pub mod tools;
pub mod cases;
pub mod repo;
