//! What a failed call to GitHub means.

use hyper::HeaderMap;
use jiff::{SignedDuration, Timestamp};

use crate::review::outcome::Cause;
use crate::review::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("GitHub did not answer ({0}). Retrying; check the operator's egress rules if this lasts.")]
    Unavailable(String),
    #[error("GitHub is rate limiting this account. Resuming at {0:.0}; no action is needed.")]
    RateLimited(Timestamp),
    #[error("GitHub does not accept the credential ({0}). Correct its Secret.")]
    BadCredential(String),
    #[error("The App is not installed on {0}. Install it there, from the App's settings.")]
    NotInstalled(String),
    #[error("The credential lacks a permission: {0}. Grant it at GitHub.")]
    MissingPermission(String),
    #[error("GitHub answered {status} to {request}: {message}")]
    Refused { status: u16, request: String, message: String },
}

impl Error {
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
            500.. => Self::Unavailable(format!("status {status}")),
            _ => Self::Refused { status, request: request.to_owned(), message },
        }
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    pub fn cause(&self) -> Cause {
        let reason = match self {
            Self::Unavailable(_) => "GitHubUnavailable",
            Self::RateLimited(_) => "RateLimited",
            Self::BadCredential(_) => "BadCredential",
            Self::NotInstalled(_) => "NotInstalled",
            Self::MissingPermission(_) => "MissingPermission",
            Self::Refused { .. } => "GitHubRefused",
        };
        Cause::new(reason, self.to_string())
    }
}

impl From<octocrab::Error> for Error {
    fn from(error: octocrab::Error) -> Self {
        match error {
            octocrab::Error::GitHub { source, .. } => {
                let headers = source.headers.clone().unwrap_or_default();
                Self::of("a request for a token", source.status_code.as_u16(), &headers, &source.message, 0)
            }
            // The library's own text ends in a backtrace.
            other => {
                let cause = anyhow::Error::from(other).root_cause().to_string();
                Self::Unavailable(cause.lines().next().unwrap_or_default().to_owned())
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
            match (Error::of("GET /", status, &headers, message, strikes), wait) {
                (Error::RateLimited(until), Some(wait)) => {
                    assert!((Timestamp::now().duration_until(until).as_secs() - wait).abs() < 15, "{wait}");
                }
                (error, wait) => assert_eq!((error.cause().reason.as_str(), wait), ("MissingPermission", None)),
            }
        }
    }
}
