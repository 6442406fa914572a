//! GitHub: the calls that a gate needs, and the formats around them.

mod address;
pub mod branch;
pub mod check;
mod client;
pub mod codeowners;
pub mod command;
mod error;
mod login;
pub mod text;
pub mod types;
pub mod webhook;

pub use self::address::{Address, escaped};
pub use self::client::{Pace, Repo};
pub use self::error::{Error, Result};
pub use self::login::{Login, ReadToken};
