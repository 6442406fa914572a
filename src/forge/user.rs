//! A forge on the command line: the user's own token, and calls that wait.

use std::sync::Arc;

use anyhow::Context;
use tokio::runtime::Runtime;

use super::{Address, Error, Forge, Login, Pace, Result, github};
use crate::review::pull::{ForgeKind, Pull};

pub struct UserSession {
    pub forge: Arc<dyn Forge>,
    runtime: Runtime,
}

impl UserSession {
    /// The environment tells which kind of forge has this repository, and gives the token.
    pub fn open(url: &str) -> anyhow::Result<Self> {
        let variable = |name: &str| {
            std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let (address, token) = address_and_token(url, variable)?;
        Self::with(&address, Login::Token(&token))
    }

    pub fn with(address: &Address, login: Login) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let forge = runtime.block_on(super::open(address, login, Pace::default())).map_err(Error::for_a_user)?;
        Ok(Self { forge, runtime })
    }

    pub fn wait<T>(&self, call: impl Future<Output = Result<T>>) -> anyhow::Result<T> {
        self.runtime.block_on(call).map_err(Error::for_a_user)
    }

    pub fn pull(&self, number: u32) -> anyhow::Result<Pull> {
        let detail = self.wait(self.forge.pull(number))?;
        Ok(detail.with_context(|| format!("{} has no pull request {number}", self.forge.address().url()))?.pull)
    }
}

/// By the variables that `gh`, `tea` and `glab` read, so that a token goes only to the kind of host that it is for.
fn address_and_token(url: &str, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<(Address, String)> {
    let is_at = |address: &Address, site: Option<String>| {
        site.is_some_and(|site| site.trim_end_matches('/').eq_ignore_ascii_case(&address.site))
    };
    if let Some(address) =
        Address::parse(ForgeKind::Gitea, url).ok().filter(|address| is_at(address, variable("GITEA_INSTANCE_URL")))
    {
        let token =
            variable("GITEA_TOKEN").with_context(|| format!("set GITEA_TOKEN to a token for {}", address.site))?;
        return Ok((address, token));
    }
    let gitlab =
        variable("GITLAB_HOST").map(|host| if host.contains("://") { host } else { format!("https://{host}") });
    let gitlab = gitlab.unwrap_or_else(|| "https://gitlab.com".to_owned());
    if let Some(address) = Address::parse(ForgeKind::GitLab, url).ok().filter(|address| is_at(address, Some(gitlab))) {
        let token =
            variable("GITLAB_TOKEN").with_context(|| format!("set GITLAB_TOKEN to a token for {}", address.site))?;
        return Ok((address, token));
    }
    let for_others = "for a Gitea, set GITEA_INSTANCE_URL to its address, and GITEA_TOKEN; \
                      for a GitLab, GITLAB_HOST and GITLAB_TOKEN";
    let address = Address::parse(ForgeKind::GitHub, url)
        .ok()
        .with_context(|| format!("origin is not a repository on GitHub; {for_others}"))?;
    let site = &address.site;
    let token = if github::is_hosted(site) {
        variable("GH_TOKEN")
            .or_else(|| variable("GITHUB_TOKEN"))
            .with_context(|| format!("set GH_TOKEN to a token for {site}"))?
    } else {
        let token = variable("GH_ENTERPRISE_TOKEN").or_else(|| variable("GITHUB_ENTERPRISE_TOKEN"));
        token.with_context(|| format!("set GH_ENTERPRISE_TOKEN to a token for {site}; {for_others}"))?
    };
    Ok((address, token))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::address::on_the_web;

    #[test]
    fn a_token_goes_only_to_the_host_that_it_is_for() {
        let variable = |name: &str| match name {
            "GITEA_INSTANCE_URL" => Some("https://Tea.example/".to_owned()),
            "GITLAB_HOST" => Some("lab.example".to_owned()),
            name => Some(name.to_owned()),
        };
        let cases = [
            ("git@github.com:acme/shop.git", "GitHub https://github.com/acme/shop GH_TOKEN"),
            ("ssh://git@git.example:22/acme/shop", "GitHub https://git.example/acme/shop GH_ENTERPRISE_TOKEN"),
            ("git@tea.example:acme/shop.git", "Gitea https://tea.example/acme/shop GITEA_TOKEN"),
            ("git@lab.example:acme/eng/shop.git", "GitLab https://lab.example/acme/eng/shop GITLAB_TOKEN"),
            ("http://tea.example/acme/shop", "GitHub http://tea.example/acme/shop GH_ENTERPRISE_TOKEN"),
        ];
        for (remote, expected) in cases {
            let (address, token) = address_and_token(&on_the_web(remote), variable).unwrap();
            assert_eq!(format!("{} {} {token}", address.forge, address.url()), expected);
        }
    }
}
