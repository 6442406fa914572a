//! Private package registries. The workload asks, and a process outside its sandbox adds the credential.

mod echo;
mod forward;
pub(super) mod roots;
mod user;

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::forward::{client_builder, forward};
pub use self::user::UserRegistries;
use super::DialError;

/// The registries for which a credential is kept outside the sandbox.
pub trait Registries: Send + Sync {
    /// Where the credentials apply.
    fn urls(&self) -> Vec<Url>;

    /// Sends a request to a registry's server. Only a read under one of [`Self::urls`] gets a credential.
    fn send(&self, request: RegistryRequest) -> BoxFuture<'_, Result<RegistryResponse, DialError>>;
}

/// With their names in lower case.
pub type Headers = Vec<(String, String)>;

/// What the workload asked of a registry's server.
#[derive(Serialize, Deserialize)]
pub struct RegistryRequest {
    pub method: String,
    pub url: Url,
    pub headers: Headers,
    pub body: Vec<u8>,
}

pub struct RegistryResponse {
    pub head: ResponseHead,
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

#[derive(Serialize, Deserialize)]
pub struct ResponseHead {
    pub status: u16,
    pub headers: Headers,
}

/// The value of an `Authorization` header, and where it came from. It has no `Debug`, so it cannot end in a log.
#[derive(Clone)]
pub struct RegistryLogin {
    pub authorization: String,
    /// In words, for a person who has to renew it.
    pub source: String,
}

impl RegistryLogin {
    pub fn bearer(token: &str, source: &str) -> Self {
        Self { authorization: format!("Bearer {token}"), source: source.to_owned() }
    }

    pub fn basic(username: &str, password: &str, source: &str) -> Self {
        let pair = BASE64_STANDARD.encode(format!("{username}:{password}"));
        Self { authorization: format!("Basic {pair}"), source: source.to_owned() }
    }
}

/// Those whose values are text. Others mean nothing to a package manager.
pub(super) fn text_headers(headers: &hyper::HeaderMap) -> Headers {
    headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned()))).collect()
}
