//! An organization, or at GitLab a group: which repositories it has, and in which of them something has happened.

use super::client::Client;
use super::{Address, Fault, Login, Pace, Result, gitea, github, gitlab};
use crate::review::outcome::Cause;
use crate::review::pull::ForgeKind;
use crate::review::reason::Reason;

/// Where an organization is. It is a repository's address without the name.
#[derive(Clone)]
pub struct Organization(Address);

/// An organization's list of repositories, as one account sees it.
pub struct Directory {
    client: Client,
    is_app: bool,
}

#[derive(Clone, Debug)]
pub struct Listed {
    /// It stays when the repository is renamed.
    pub id: i64,
    /// Under the organization.
    pub path: String,
    /// It changes when a pull request is opened in a repository that had none.
    pub activity: String,
}

impl Organization {
    pub fn parse(forge: ForgeKind, text: &str) -> Result<Self, Cause> {
        match Address::parse(forge, &format!("{}/name", text.trim().trim_end_matches('/'))) {
            Ok(address) => Ok(Self(Address { name: String::new(), ..address })),
            Err(_) => Err(Cause::new(Reason::InvalidUrl, "Write the organization's URL as https://HOST/NAME.")),
        }
    }

    /// A repository's address with no name. Its URL ends in a slash, and a repository's path follows that.
    pub fn address(&self) -> &Address {
        &self.0
    }

    pub async fn sign_in(&self, login: Login<'_>, pace: Pace) -> Result<Directory> {
        let address = &self.0;
        let client = match (address.forge, login) {
            (ForgeKind::GitHub, Login::App(app)) => app.organization_client(address, pace).await?,
            (forge, Login::App(_)) => return Err(Fault::only_github_has_apps().at(forge)),
            (forge, Login::Token(token) | Login::Job(token)) => match forge {
                ForgeKind::GitHub => Client::with_token(address, github::DIALECT, token, pace)?,
                ForgeKind::Gitea => gitea::client(address, token, pace).await?,
                ForgeKind::GitLab => Client::with_token(address, gitlab::DIALECT, token, pace)?,
            },
        };
        Ok(Directory { client, is_app: matches!(login, Login::App(_)) })
    }
}

impl Directory {
    /// Those that can have pull requests. Pages shift while they are read, so one can be missing.
    pub async fn repositories(&self) -> Result<Vec<Listed>> {
        let Self { client, is_app } = self;
        let listed = match client.address.forge {
            ForgeKind::GitHub => github::organization::repositories(client, *is_app).await,
            ForgeKind::Gitea => gitea::organization::repositories(client).await,
            ForgeKind::GitLab => gitlab::organization::repositories(client).await,
        };
        match listed {
            Err(error) if error.has_status(&[404]) => {
                let needed = format!("access to {}, which must be an organization or group", client.address.url());
                Err(client.error(Fault::MissingPermission(needed)))
            }
            listed => listed,
        }
    }
}
