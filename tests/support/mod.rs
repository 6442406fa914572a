//! Helpers that the tests share.
#![allow(dead_code, reason = "each binary that includes this module uses a part of it")]

pub mod browser;
pub mod cases;
pub mod git_server;
pub mod gitea;
pub mod gitea_project;
pub mod gitlab;
pub mod http;
pub mod model;
pub mod model_replies;
pub mod packages;
pub mod program;
pub mod repo;
pub mod reviewer;
pub mod tools;
