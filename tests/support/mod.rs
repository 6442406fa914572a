//! Helpers that the tests share.
#![allow(dead_code, reason = "each binary that includes this module uses a part of it")]

pub mod cases;
pub mod git_server;
pub mod http;
#[allow(dead_code, reason = "each test binary that includes it uses a part")]
pub mod model;
pub mod program;
pub mod repo;
#[allow(dead_code, reason = "each test binary that includes it uses a part")]
pub mod reviewer;
pub mod tools;
