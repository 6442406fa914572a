//! Who may write, and who is a code owner.

use serde::Deserialize;

use super::GitLab;
use crate::forge::Result;
use crate::forge::address::escaped;
use crate::review::pull::codeowners::Owner;

const DEVELOPER: u32 = 30;
const MAINTAINER: u32 = 40;
const OWNER: u32 = 50;

#[derive(Clone, Deserialize)]
struct Member {
    username: String,
    state: String,
    access_level: u32,
    /// `awaiting` until an owner lets them in.
    membership_state: Option<String>,
    public_email: Option<String>,
}

/// CODEOWNERS names a role as `@@maintainer` or `@@maintainers`.
fn level_of(role: &str) -> Option<u32> {
    match role.to_lowercase().trim_end_matches('s') {
        "developer" => Some(DEVELOPER),
        "maintainer" => Some(MAINTAINER),
        "owner" => Some(OWNER),
        _ => None,
    }
}

impl GitLab {
    /// `None` also for a list that does not exist or is hidden from us. The search is by parts of names.
    async fn member(&self, list: &str, login: &str) -> Result<Option<Member>> {
        let found: Vec<Member> = match self.client.list(&format!("{list}?query={}", escaped(login))).await {
            Err(error) if error.is_forbidden() || error.has_status(&[404]) => vec![],
            found => found?,
        };
        let is_active =
            |member: &Member| member.state == "active" && member.membership_state.as_deref() != Some("awaiting");
        Ok(found.into_iter().find(|member| member.username.eq_ignore_ascii_case(login) && is_active(member)))
    }

    /// In the project itself, in a group above it, or in one that was invited.
    pub(super) async fn is_developer(&self, login: &str) -> Result<bool> {
        Ok(self.member("members/all", login).await?.is_some_and(|member| member.access_level >= DEVELOPER))
    }

    /// Of a group or a role, only direct members count.
    pub(super) async fn is_code_owner(&self, owner: Owner<'_>, login: &str) -> Result<bool> {
        let group = match owner {
            Owner::User(name) if name.eq_ignore_ascii_case(login) => return Ok(true),
            Owner::Email(address) => {
                let email = self.member("members/all", login).await?.and_then(|member| member.public_email);
                return Ok(email.is_some_and(|email| email.eq_ignore_ascii_case(address)));
            }
            Owner::Role(role) => {
                let member = self.member("members", login).await?;
                return Ok(member.is_some_and(|member| Some(member.access_level) == level_of(role)));
            }
            // A group at the top is written as a user is.
            Owner::User(name) => name.to_owned(),
            Owner::Team { organization, name } => format!("{organization}/{name}"),
        };
        Ok(self.member(&format!("/groups/{}/members", escaped(&group)), login).await?.is_some())
    }
}
