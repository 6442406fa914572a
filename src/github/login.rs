//! Signing in to GitHub, as an App or with a token.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Method;
use jiff::Timestamp;
use octocrab::auth::{AppAuth, EncodingKey};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use serde::Deserialize;
use serde_json::json;

use super::client::{App, Channel, Pace, Repo};
use super::types::{Repository, User};
use super::{Address, Error, Result};

/// Without these no verdict can be reached or reported.
const NEEDED: [(&str, &str); 3] = [("checks", "write"), ("contents", "read"), ("pull_requests", "write")];

/// It has no `Debug`, so it cannot end in a log.
#[derive(Clone, Copy)]
pub enum Login<'a> {
    App { id: &'a str, private_key: &'a str },
    Token(&'a str),
}

/// Can only read one repository.
#[derive(Clone, Deserialize)]
pub struct ReadToken {
    pub token: String,
    pub expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    app_id: i64,
    app_slug: String,
    permissions: BTreeMap<String, String>,
}

impl Login<'_> {
    /// Fails unless the account can report on the repository.
    pub async fn open(self, address: &Address, pace: Pace) -> Result<Repo> {
        let channel = self.channel(address, pace)?;
        if let Self::Token(_) = self {
            let user: User = channel.send(Method::GET, "/user", None).await?;
            let repository: Repository = channel.send(Method::GET, "", None).await?;
            return match repository.permissions.is_some_and(|permissions| permissions.push) {
                true => Ok(Repo::new(channel, user.login, None)),
                false => Err(Error::MissingPermission(format!("write access for {}", user.login))),
            };
        }
        let installation = installation(&channel).await?;
        let has = |name: &str, level: &str| installation.permissions.get(name).is_some_and(|has| has.as_str() >= level);
        let lacking = NEEDED.iter().filter(|(name, level)| !has(name, level));
        let lacking: Vec<_> = lacking.map(|(name, level)| format!("{name}={level}")).collect();
        if !lacking.is_empty() {
            return Err(Error::MissingPermission(lacking.join(", ")));
        }
        let api = channel.api.installation_builder(installation.id.into());
        let api = api.repositories(vec![address.name.clone()]).build()?;
        let account = format!("{}[bot]", installation.app_slug);
        Ok(Repo::new(Channel { api, ..channel }, account, Some(App { id: installation.app_id })))
    }

    /// For git, from an App.
    pub async fn read_token(self, address: &Address) -> Result<ReadToken> {
        let channel = self.channel(address, Pace::default())?;
        let path = format!("/app/installations/{}/access_tokens", installation(&channel).await?.id);
        let scope = json!({"repositories": [address.name], "permissions": {"contents": "read"}});
        channel.send(Method::POST, &path, Some(&scope)).await
    }

    fn channel(self, address: &Address, pace: Pace) -> Result<Channel> {
        let bad = |what: &str| Error::BadCredential(what.to_owned());
        let auth = match self {
            Self::Token(token) => AuthState::AccessToken { token: token.into() },
            Self::App { id, private_key } => AuthState::App(AppAuth {
                app_id: id.parse::<u64>().map_err(|_| bad("appId is not a number"))?.into(),
                key: EncodingKey::from_rsa_pem(private_key.as_bytes())
                    .map_err(|_| bad("privateKey is not the .pem file that GitHub gave"))?,
            }),
        };
        Ok(Channel { api: octocrab(address.api(), auth)?, address: address.clone(), pace })
    }
}

async fn installation(channel: &Channel) -> Result<Installation> {
    let found = channel.send(Method::GET, "installation", None).await;
    found.map_err(|error| if error.status() == Some(404) { Error::NotInstalled(channel.address.url()) } else { error })
}

/// Over reqwest, since octocrab's own transport knows no proxy. It never resends: the reconciler does.
fn octocrab(api: String, auth: AuthState) -> Result<Octocrab> {
    let http = http()?;
    let transport = tower::service_fn(move |request: hyper::Request<OctoBody>| {
        let (http, url) = (http.clone(), format!("{api}{}", request.uri()));
        async move {
            let (head, body) = request.into_parts();
            let request = http.request(head.method, url).headers(head.headers).body(body.collect().await?.to_bytes());
            Ok::<_, tower::BoxError>(hyper::Response::<reqwest::Body>::from(request.send().await?))
        }
    });
    let Ok(client) = OctocrabBuilder::new_empty().with_service(transport).with_auth(auth).build();
    Ok(client)
}

/// One for all repositories: each holds a copy of the trusted certificates.
fn http() -> Result<reqwest::Client> {
    static CLIENT: OnceLock<Result<reqwest::Client, String>> = OnceLock::new();
    let build = || {
        crate::api::client::install_crypto();
        let headers = [("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
        let client = reqwest::Client::builder()
            .user_agent(concat!("reviewrun/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers.collect())
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(30));
        client.build().map_err(|error| error.to_string())
    };
    CLIENT.get_or_init(build).clone().map_err(Error::Unavailable)
}
