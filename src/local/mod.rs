//! A review with no cluster, and the ledger that a laptop keeps. Every decision is `review::round`'s.

pub mod artifacts;
pub mod decide;
pub mod git;
pub mod hook;
pub mod init;
pub mod ledger;
mod narrow;
mod round;
mod schedule;
mod subject;

pub use self::git::root_around;
pub use self::round::{Options, Progress, review, review_without_ledger};
pub use self::subject::Subject;
