//! Why a step of a binding's pass did not succeed, and how much of the pass that stops.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::ReviewRepositorySpec;
use crate::forge::{Error, Fault};
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

pub const SOON: Duration = Duration::from_millis(500);

pub type Result<T> = std::result::Result<T, Trouble>;

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    /// The forge would answer no other call either. The pass ends, and the next comes after this long.
    #[error("{0}")]
    Outage(Cause, Duration),
    /// The forge failed at one call, and may not at the next try. The other pull requests go on.
    #[error(transparent)]
    ServerError(Cause),
    /// The other pull requests go on.
    #[error(transparent)]
    Local(Cause),
    #[error("something changed since it was read")]
    Stale,
}

/// What went wrong on the way through a pass.
#[derive(Default)]
pub struct Troubles(pub Vec<Trouble>);

impl Troubles {
    /// Keeps one pull request's trouble from stopping the others. Only an outage stays an error.
    pub fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(outage @ Trouble::Outage(..)) => Err(outage),
            Err(trouble) => {
                self.0.push(trouble);
                Ok(None)
            }
        }
    }
}

impl Trouble {
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Outage(cause, _) | Self::ServerError(cause) | Self::Local(cause) => Some(cause),
            Self::Stale => None,
        }
    }

    /// How long to wait before the next pass.
    pub fn pause(&self, spec: &ReviewRepositorySpec) -> Duration {
        let at_most = |seconds| spec.poll_pause().min(Duration::from_secs(seconds));
        match self {
            Self::Outage(_, pause) => *pause,
            Self::Stale => SOON,
            Self::ServerError(_) => at_most(10),
            // Looking for it costs no call.
            Self::Local(cause) if cause.reason == Reason::NoCredential => SOON * 4,
            Self::Local(_) => at_most(30),
        }
    }

    /// Whether it is worth waiting for the forge to recover.
    pub fn is_the_forges(&self) -> bool {
        matches!(self, Self::Outage(..) | Self::ServerError(_))
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error.fault {
            Fault::Unreachable(_) => Self::Outage(error.cause(), Duration::from_secs(5)),
            Fault::RateLimited(resume) => {
                Self::Outage(error.cause(), Timestamp::now().duration_until(resume).try_into().unwrap_or_default())
            }
            Fault::ServerError(_) => Self::ServerError(error.cause()),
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
