//! Why a step of a binding's pass did not succeed, and how much of the pass that stops.

use std::time::Duration;

use jiff::Timestamp;

use crate::github::Error;
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;

pub type Result<T> = std::result::Result<T, Trouble>;

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    /// GitHub would answer no other call either. The pass ends, and the next comes after this long.
    #[error("{0}")]
    Outage(Cause, Duration),
    /// The other pull requests go on.
    #[error(transparent)]
    Local(Cause),
    #[error("something changed since it was read")]
    Stale,
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(_) => Self::Outage(error.cause(), Duration::from_secs(5)),
            Error::RateLimited(resume) => {
                Self::Outage(error.cause(), Timestamp::now().duration_until(resume).try_into().unwrap_or_default())
            }
            _ => Self::Local(error.cause()),
        }
    }
}

impl From<Setback> for Trouble {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Stale => Self::Stale,
            Setback::Passing(cause) | Setback::Denied(cause) | Setback::Final(cause) | Setback::Cancelled(cause) => {
                Self::Local(cause)
            }
        }
    }
}

impl From<kube::Error> for Trouble {
    fn from(error: kube::Error) -> Self {
        Setback::from(error).into()
    }
}

impl From<Cause> for Trouble {
    fn from(cause: Cause) -> Self {
        Self::Local(cause)
    }
}
