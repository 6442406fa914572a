//! What git sends for a GitHub App: a token that can only read the one repository.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use url::Url;

use super::refusal::Refusal;
use crate::credentials::Credential;
use crate::forge::github::ReadToken;
use crate::forge::{Address, Error, Login};
use crate::review::pull::ForgeKind;

/// Longer than a fetch may take.
const LEAST_LIFE: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Default)]
pub struct AppTokens(Arc<Mutex<HashMap<String, ReadToken>>>);

impl AppTokens {
    /// The header for any kind of credential. `key` names the URL and the credential's version.
    pub async fn git_authorization(
        &self,
        credential: Option<&Credential>,
        url: &Url,
        key: &str,
    ) -> Result<Option<String>, Refusal> {
        let Some(credential) = credential.filter(|_| url.scheme() != "ssh") else { return Ok(None) };
        let Some(Login::App(app)) = credential.forge_login() else { return Ok(credential.git_authorization()) };
        self.0.lock().retain(|_, token| token.expires_at > Timestamp::now() + LEAST_LIFE);
        let known = self.0.lock().get(key).cloned();
        let token = match known {
            Some(token) => token,
            None => app.read_token(&Address::parse(ForgeKind::GitHub, url.as_str())?).await.map_err(refusal)?,
        };
        self.0.lock().insert(key.to_owned(), token.clone());
        Ok(credential.git_authorization_with(&token.token))
    }
}

fn refusal(error: Error) -> Refusal {
    let cause = error.cause();
    if error.is_passing() { Refusal::for_now(cause.reason, cause.message) } else { cause.into() }
}
