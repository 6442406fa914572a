//! A review with no cluster, and the ledger that a laptop keeps. What to run and what it means is `review::round`'s to say.

pub mod decide;
mod git;
pub mod hook;
pub mod init;
pub mod ledger;
mod narrow;
mod round;
mod subject;

pub use self::git::root_around;
pub use self::round::{Options, Progress, review};
pub use self::subject::Subject;
