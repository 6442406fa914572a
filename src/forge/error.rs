//! What a failed call to a forge means.

use std::fmt;

use anyhow::anyhow;
use hyper::HeaderMap;
use jiff::{SignedDuration, Timestamp};

use crate::review::outcome::Cause;
use crate::review::pull::ForgeKind;
use crate::review::reason::Reason;
use crate::review::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, PartialEq)]
pub struct Error {
    pub forge: ForgeKind,
    pub fault: Fault,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// No answer came, so no other call is likely to get one.
    Unreachable(String),
    /// The server failed at this call. Others may work.
    ServerError(String),
    RateLimited(Timestamp),
    BadCredential(String),
    NotInstalled(String),
    MissingPermission(String),
    Refused {
        status: u16,
        request: String,
        message: String,
    },
}

impl Fault {
    /// `strikes` counts the rate limits met since the last success.
    pub(super) fn of(request: &str, status: u16, headers: &HeaderMap, message: &str, strikes: u32) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let number = |name: &str| header(name)?.trim().parse::<u32>().ok().map(i64::from);
        let now = Timestamp::now();
        let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let told = number("retry-after").or(reset.map(|second| second - now.as_second()));
        let message = text::head(message, 300);
        match status {
            403 | 429 if status == 429 || told.is_some() || message.to_lowercase().contains("rate limit") => {
                let seconds = told.unwrap_or(60 << strikes.min(5)).clamp(1, 3600);
                Self::RateLimited(now + SignedDuration::from_secs(seconds))
            }
            401 => Self::BadCredential(message),
            403 => {
                let wanted = header("x-accepted-github-permissions").unwrap_or(&message);
                Self::MissingPermission(format!("{wanted}, for {request}"))
            }
            500.. => Self::ServerError(format!("status {status} for {request}")),
            _ => Self::Refused { status, request: request.to_owned(), message },
        }
    }

    pub(super) fn only_github_has_apps() -> Self {
        Self::BadCredential("only GitHub has Apps; give a token".into())
    }

    pub(super) fn at(self, forge: ForgeKind) -> Error {
        Error { forge, fault: self }
    }
}

impl Error {
    /// Whether the forge refused the call with one of these.
    pub(super) fn has_status(&self, statuses: &[u16]) -> bool {
        matches!(self.fault, Fault::Refused { status, .. } if statuses.contains(&status))
    }

    pub(super) fn is_forbidden(&self) -> bool {
        matches!(self.fault, Fault::MissingPermission(_))
    }

    pub(super) fn is_unauthorized(&self) -> bool {
        matches!(self.fault, Fault::BadCredential(_))
    }

    /// Whether the same call may work later, with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self.fault, Fault::Unreachable(_) | Fault::ServerError(_) | Fault::RateLimited(_))
    }

    pub fn cause(&self) -> Cause {
        let (unavailable, refused) = match self.forge {
            ForgeKind::GitHub => (Reason::GitHubUnavailable, Reason::GitHubRefused),
            ForgeKind::Gitea => (Reason::GiteaUnavailable, Reason::GiteaRefused),
            ForgeKind::GitLab => (Reason::GitLabUnavailable, Reason::GitLabRefused),
        };
        let reason = match self.fault {
            Fault::Unreachable(_) | Fault::ServerError(_) => unavailable,
            Fault::RateLimited(_) => Reason::RateLimited,
            Fault::BadCredential(_) => Reason::BadCredential,
            Fault::NotInstalled(_) => Reason::NotInstalled,
            Fault::MissingPermission(_) => Reason::MissingPermission,
            Fault::Refused { .. } => refused,
        };
        Cause::new(reason, self.to_string())
    }

    /// For someone at a keyboard. The usual remedies are for those who run the operator.
    pub fn for_a_user(self) -> anyhow::Error {
        let forge = self.forge;
        match &self.fault {
            Fault::Unreachable(why) | Fault::ServerError(why) => anyhow!("{forge} did not answer ({why}); try again"),
            Fault::BadCredential(why) => anyhow!("{forge} does not accept your token ({why}); set a valid one"),
            Fault::RateLimited(until) => anyhow!("{forge} is rate limiting you; try again at {until:.0}"),
            Fault::NotInstalled(_) | Fault::MissingPermission(_) | Fault::Refused { .. } => self.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let forge = self.forge;
        match &self.fault {
            Fault::Unreachable(why) => write!(
                out,
                "{forge} did not answer ({why}). Retrying; check the operator's egress rules if this lasts."
            ),
            Fault::ServerError(why) => write!(out, "{forge} failed ({why}). Retrying; no action is needed here."),
            Fault::RateLimited(until) => {
                write!(out, "{forge} is rate limiting this account. Resuming at {until:.0}; no action is needed.")
            }
            Fault::BadCredential(why) => {
                write!(out, "{forge} does not accept the credential ({why}). Correct its Secret.")
            }
            Fault::NotInstalled(url) => {
                write!(out, "The App is not installed on {url}. Install it there, from the App's settings.")
            }
            Fault::MissingPermission(what) => {
                write!(out, "The credential lacks a permission: {what}. Grant it at {forge}.")
            }
            Fault::Refused { status, request, message } => {
                write!(out, "{forge} answered {status} to {request}: {message}")
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<octocrab::Error> for Fault {
    fn from(error: octocrab::Error) -> Self {
        match error {
            octocrab::Error::GitHub { source, .. } => {
                let headers = source.headers.clone().unwrap_or_default();
                Self::of("a request for a token", source.status_code.as_u16(), &headers, &source.message, 0)
            }
            // The library's own text ends in a backtrace.
            other => {
                let cause = anyhow::Error::from(other).root_cause().to_string();
                Self::Unreachable(cause.lines().next().unwrap_or_default().to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_missing_permission() {
        let reset = (Timestamp::now().as_second() + 900).to_string();
        let spent = vec![("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset.as_str())];
        let cases = [
            (403, [spent.clone(), vec![("retry-after", "30")]].concat(), "", 0, Some(30)),
            (403, spent, "", 0, Some(900)),
            (403, vec![], "You have exceeded a secondary rate limit", 0, Some(60)),
            (429, vec![], "", 2, Some(240)),
            (403, vec![("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", reset.as_str())], "Forbidden", 0, None),
        ];
        for (status, headers, message, strikes, wait) in cases {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            match (Fault::of("GET /", status, &headers, message, strikes), wait) {
                (Fault::RateLimited(until), Some(wait)) => {
                    assert!((Timestamp::now().duration_until(until).as_secs() - wait).abs() < 15, "{wait}");
                }
                (fault, wait) => assert!(matches!(fault, Fault::MissingPermission(_)) && wait.is_none(), "{fault:?}"),
            }
        }
    }
}
