//! Signing in to GitHub, as an App or with a token.

use std::collections::BTreeMap;

use hyper::Method;
use jiff::Timestamp;
use octocrab::AuthState;
use octocrab::auth::{AppAuth, EncodingKey};
use serde::Deserialize;
use serde_json::json;

use super::types::{Repository, User};
use super::{DIALECT, GitHub};
use crate::forge::client::Client;
use crate::forge::{Address, Fault, Pace, Result};

/// Without these no verdict can be reached or reported.
const NEEDED: [(&str, &str); 3] = [("checks", "write"), ("contents", "read"), ("pull_requests", "write")];

/// It has no `Debug`, so it cannot end in a log.
#[derive(Clone, Copy)]
pub struct App<'a> {
    pub id: &'a str,
    pub private_key: &'a str,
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

impl GitHub {
    pub(in crate::forge) async fn with_token(address: &Address, token: &str, pace: Pace) -> Result<Self> {
        let client = Client::with_token(address, DIALECT, token, pace)?;
        let user: User = client.get("/user").await?;
        let repository: Repository = client.get("").await?;
        if !repository.permissions.is_some_and(|permissions| permissions.push) {
            return Err(client.error(Fault::MissingPermission(format!("write access for {}", user.login))));
        }
        Ok(Self { client, account: user.login, app: None, may_resolve_threads: true, refused: Default::default() })
    }

    /// The token that Actions gives a job cannot ask who it is, and a fork's cannot write. A job may have a person's instead.
    pub(in crate::forge) async fn in_a_job(address: &Address, token: &str, pace: Pace) -> Result<Self> {
        if !token.starts_with("ghs_") {
            return Self::with_token(address, token, pace).await;
        }
        let client = Client::with_token(address, DIALECT, token, pace)?;
        let account = "github-actions[bot]".to_owned();
        Ok(Self { client, account, app: None, may_resolve_threads: false, refused: Default::default() })
    }

    pub(in crate::forge) async fn with_app(address: &Address, app: App<'_>, pace: Pace) -> Result<Self> {
        let mut client = app.client(address, pace)?;
        let installation = Installation::read(&client, "installation").await?;
        let lacking = NEEDED.iter().filter(|(name, level)| !installation.has(name, level));
        let lacking: Vec<_> = lacking.map(|(name, level)| format!("{name}={level}")).collect();
        if !lacking.is_empty() {
            return Err(client.error(Fault::MissingPermission(lacking.join(", "))));
        }
        let signer =
            client.signer.installation_builder(installation.id.into()).repositories(vec![address.name.clone()]).build();
        client.signer = signer.map_err(|error| client.error(error))?;
        Ok(Self {
            client,
            account: format!("{}[bot]", installation.app_slug),
            app: Some(installation.app_id),
            may_resolve_threads: installation.has("contents", "write"),
            refused: Default::default(),
        })
    }
}

impl App<'_> {
    /// For git.
    pub async fn read_token(self, address: &Address) -> Result<ReadToken> {
        let client = self.client(address, Pace::default())?;
        let path =
            format!("/app/installations/{}/access_tokens", Installation::read(&client, "installation").await?.id);
        let scope = json!({"repositories": [address.name], "permissions": {"contents": "read"}});
        client.ask(Method::POST, &path, Some(&scope)).await
    }

    /// For the list of the repositories that it is installed on.
    pub(in crate::forge) async fn organization_client(self, address: &Address, pace: Pace) -> Result<Client> {
        let mut client = self.client(address, pace)?;
        let installation = Installation::read(&client, &format!("/orgs/{}/installation", address.owner)).await?;
        let signer = client.signer.installation_builder(installation.id.into()).build();
        client.signer = signer.map_err(|error| client.error(error))?;
        Ok(client)
    }

    fn client(self, address: &Address, pace: Pace) -> Result<Client> {
        let bad = |what: &str| Fault::BadCredential(what.to_owned()).at(address.forge);
        let id: u64 = self.id.parse().map_err(|_| bad("appId is not a number"))?;
        let key = EncodingKey::from_rsa_pem(self.private_key.as_bytes())
            .map_err(|_| bad("privateKey is not the .pem file that GitHub gave"))?;
        Client::new(address, DIALECT, AuthState::App(AppAuth { app_id: id.into(), key }), pace)
    }
}

impl Installation {
    async fn read(client: &Client, path: &str) -> Result<Self> {
        match client.ask(Method::GET, path, None).await {
            Err(error) if error.has_status(&[404]) => Err(client.error(Fault::NotInstalled(client.address.url()))),
            found => found,
        }
    }

    fn has(&self, permission: &str, level: &str) -> bool {
        self.permissions.get(permission).is_some_and(|has| has == level || has == "write")
    }
}
