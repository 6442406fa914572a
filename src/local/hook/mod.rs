//! Git's pre-push hook: installing it, and what a push puts up for review.

mod blame;
mod install;
mod push;
mod remote;
mod secrets;
mod submission;

pub use self::blame::Blame;
pub use self::install::{install, is_installed};
pub use self::push::Push;
pub use self::remote::PushRemote;
pub use self::secrets::Leaks;
pub use self::submission::Submission;
