//! Why a page cannot be shown.

use axum::http::StatusCode;

use crate::api::client::in_words;

/// Each holds a sentence for the reader.
#[derive(Clone, Debug)]
pub enum PageFailure {
    Absent(String),
    /// It may pass, so the browser keeps what it shows and asks again.
    Unread(String),
}

impl PageFailure {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Absent(_) => StatusCode::NOT_FOUND,
            Self::Unread(_) => StatusCode::BAD_GATEWAY,
        }
    }
}

impl<E: Into<anyhow::Error>> From<E> for PageFailure {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        Self::Unread(match error.chain().find_map(|cause| cause.downcast_ref::<kube::Error>()) {
            Some(refusal @ kube::Error::Api(_)) => format!("The cluster refuses: {}.", in_words(refusal)),
            Some(other) => format!("The cluster cannot be reached: {}.", in_words(other)),
            None => format!("Reading failed: {error:#}."),
        })
    }
}
