//! The gateway's "no". Callers ask again after a 5xx, a 401 or a 404, and after nothing else.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::api::client::in_words;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

#[derive(Debug)]
pub struct Refusal(StatusCode, pub Cause);

impl Refusal {
    pub fn unknown_caller() -> Self {
        Self(StatusCode::UNAUTHORIZED, Cause::new(Reason::UnknownCaller, "The gateway does not accept this token."))
    }

    pub fn forbidden(reason: Reason, message: impl Into<String>) -> Self {
        Self(StatusCode::FORBIDDEN, Cause::new(reason, message))
    }

    pub fn for_now(reason: Reason, message: impl Into<String>) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, Cause::new(reason, message))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        tracing::info!(status = self.0.as_u16(), reason = self.1.reason.as_str(), "{}", self.1.message);
        (self.0, Json(self.1)).into_response()
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, cause)
    }
}

impl From<crate::source::Error> for Refusal {
    fn from(error: crate::source::Error) -> Self {
        match error {
            crate::source::Error::CacheFull => Self(StatusCode::SERVICE_UNAVAILABLE, error.cause()),
            _ => error.cause().into(),
        }
    }
}

impl From<object_store::Error> for Refusal {
    fn from(error: object_store::Error) -> Self {
        let error = crate::review::text::head(&error.to_string(), 600);
        Self::for_now(
            Reason::StoreUnavailable,
            format!("The object store failed ({error}). Check the chart's storage."),
        )
    }
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        Self::for_now(
            Reason::ApiUnavailable,
            format!("The gateway's call to the API server failed: {}", in_words(&error)),
        )
    }
}
