//! A review in a CI job, with no cluster. The job's own result is the gate.

mod comments;
mod environment;
mod reports;

pub use self::comments::Conversation;
pub use self::environment::Job;
