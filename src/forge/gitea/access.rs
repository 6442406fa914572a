//! Who may write, and who is in a team. Gitea shows a team's members only to them and to the organization's owners.

use super::Gitea;
use super::types::{Permission, Team, User};
use crate::forge::Result;
use crate::forge::address::escaped;

impl Team {
    fn writes_code(&self) -> bool {
        self.units_map.as_ref().and_then(|units| units.get("repo.code")).is_some_and(|level| is_write(level))
    }
}

fn is_write(level: &str) -> bool {
    matches!(level, "write" | "admin" | "owner")
}

impl Gitea {
    /// As an owner, a collaborator or a member of a team of administrators.
    pub(super) async fn has_general_write_access(&self, login: &str) -> Result<bool> {
        let found: Option<Permission> =
            self.client.find(&format!("collaborators/{}/permission", escaped(login))).await?;
        Ok(found.is_some_and(|found| is_write(&found.permission)))
    }

    /// An ordinary team has a level for each part of a repository, and its members' general one is `read`.
    pub(super) async fn writes_code_through_a_team(&self, login: &str) -> Result<bool> {
        for team in self.teams().await? {
            if team.writes_code() && self.is_member(&team, login).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Only a team that has access to the repository can own a part of it.
    pub(super) async fn is_in_team_named(&self, organization: &str, name: &str, login: &str) -> Result<bool> {
        if !organization.eq_ignore_ascii_case(&self.client.address.owner) {
            return Ok(false);
        }
        let team = self.teams().await?.into_iter().find(|team| team.name.eq_ignore_ascii_case(name));
        match team {
            Some(team) => self.is_member(&team, login).await,
            None => Ok(false),
        }
    }

    pub(super) async fn teams_with_hidden_members(&self) -> Result<Vec<String>> {
        let mut hidden = Vec::new();
        for team in self.teams().await? {
            // The owners' access is a general one.
            if team.writes_code()
                && team.name != "Owners"
                && self.look_up::<Team>(&format!("/teams/{}", team.id)).await?.is_none()
            {
                hidden.push(team.name);
            }
        }
        Ok(hidden)
    }

    async fn teams(&self) -> Result<Vec<Team>> {
        match self.client.get("teams").await {
            // The repository is a person's.
            Err(error) if error.has_status(&[405]) => Ok(vec![]),
            teams => teams,
        }
    }

    async fn is_member(&self, team: &Team, login: &str) -> Result<bool> {
        Ok(self.look_up::<User>(&format!("/teams/{}/members/{}", team.id, escaped(login))).await?.is_some())
    }

    /// `None` also for what this account may not see, so that a stranger's comment cannot stall a binding.
    async fn look_up<T: crate::forge::client::Answer>(&self, path: &str) -> Result<Option<T>> {
        match self.client.find(path).await {
            Err(error) if error.is_forbidden() => Ok(None),
            found => found,
        }
    }
}
