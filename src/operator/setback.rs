//! Why a step did not succeed, and so what happens next.

use std::time::Duration;

use crate::protocol::CallError;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Setback {
    /// It may pass. The run shows it and tries again, until its deadline.
    #[error(transparent)]
    Passing(Cause),
    /// An access review gave no permit. The run waits a while for the right, then ends.
    #[error(transparent)]
    Denied(Cause),
    /// Trying again cannot help: the run is `Inconclusive`.
    #[error(transparent)]
    Final(Cause),
    /// The run is no longer wanted: it is `Cancelled`.
    #[error(transparent)]
    Cancelled(Cause),
    #[error("an object changed since it was read")]
    Stale,
}

impl Setback {
    /// How long to wait before the next try, if there is to be one.
    pub fn pause(&self) -> Option<Duration> {
        match self {
            Self::Stale => Some(Duration::from_millis(20)),
            Self::Passing(_) => Some(Duration::from_secs(1)),
            Self::Denied(_) => Some(Duration::from_secs(3)),
            Self::Final(_) | Self::Cancelled(_) => None,
        }
    }

    pub fn superseded_by(run: &str) -> Self {
        Self::Cancelled(Cause::new(Reason::Superseded, format!("A newer run of this change took over. See {run}.")))
    }
}

impl From<kube::Error> for Setback {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 409 => Self::Stale,
            kube::Error::Api(status) => {
                Self::Passing(Cause::new(Reason::ApiRefused, format!("The API server said: {}", status.message)))
            }
            other => {
                Self::Passing(Cause::new(Reason::ApiUnavailable, format!("The API server did not answer: {other}")))
            }
        }
    }
}

impl From<CallError> for Setback {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused(cause) => Self::Final(cause),
            CallError::Unavailable(cause) => Self::Passing(cause),
        }
    }
}
