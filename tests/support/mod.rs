//! Helpers that the tests share.

pub mod cases;
pub mod http;
pub mod program;
pub mod repo;
pub mod tools;
