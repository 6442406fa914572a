//! Where a repository and its pages are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use crate::review::outcome::Cause;
use crate::review::pull::ForgeKind;
use crate::review::reason::Reason;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub forge: ForgeKind,
    /// Such as `https://github.com`. A Gitea may be served under a path.
    pub site: String,
    /// At GitLab, a group with its subgroups.
    pub owner: String,
    pub name: String,
}

impl Address {
    pub fn parse(forge: ForgeKind, text: &str) -> Result<Self, Cause> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = url.and_then(|url| Self::of(forge, &url));
        address.ok_or_else(|| Cause::new(Reason::InvalidUrl, "Write the repository's URL as https://HOST/OWNER/NAME."))
    }

    fn of(forge: ForgeKind, url: &Url) -> Option<Self> {
        let path = url.path().trim_matches('/');
        let parts: Vec<_> = path.strip_suffix(".git").unwrap_or(path).split('/').collect();
        let is_name = |part: &&str| !["", ".", ".."].contains(part) && escaped(part) == *part;
        if !parts.iter().all(is_name) {
            return None;
        }
        let origin = url.origin().ascii_serialization();
        let (site, owner, name) = match (forge, &parts[..]) {
            (ForgeKind::GitHub, [owner, name]) => {
                (origin.replace("://www.github.com", "://github.com"), owner.to_string(), name)
            }
            (ForgeKind::Gitea, [prefix @ .., owner, name]) => {
                ([&[&*origin], prefix].concat().join("/"), owner.to_string(), name)
            }
            // A page of a project has `/-/` in its address.
            (ForgeKind::GitLab, [groups @ .., name]) if !groups.is_empty() && !parts.contains(&"-") => {
                (origin, groups.join("/"), name)
            }
            _ => return None,
        };
        Some(Self { forge, site, owner, name: (*name).to_owned() })
    }

    pub fn url(&self) -> String {
        format!("{}/{}/{}", self.site, self.owner, self.name)
    }

    /// Forges ignore letter case in these names.
    pub fn is(&self, other: &Self) -> bool {
        self.url().eq_ignore_ascii_case(&other.url())
    }

    pub fn pull_page(&self, number: u32) -> String {
        match self.forge {
            ForgeKind::GitHub => format!("{}/pull/{number}", self.url()),
            ForgeKind::Gitea => format!("{}/pulls/{number}", self.url()),
            ForgeKind::GitLab => format!("{}/-/merge_requests/{number}", self.url()),
        }
    }

    pub fn protection_page(&self) -> String {
        match self.forge {
            ForgeKind::GitHub | ForgeKind::Gitea => format!("{}/settings/branches", self.url()),
            ForgeKind::GitLab => format!("{}/-/settings/merge_requests", self.url()),
        }
    }
}

/// A name as a part of a URL.
pub(super) fn escaped(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use ForgeKind::*;

    use super::*;

    #[test]
    fn an_address_is_a_site_an_owner_and_a_name() {
        let cases = [
            (GitHub, "https://www.GitHub.com/Some_Org/.Site.git/", Some("https://github.com Some_Org .Site")),
            (GitHub, "https://git.example:8443/acme/shop", Some("https://git.example:8443 acme shop")),
            (Gitea, "http://git.example/acme/shop.git", Some("http://git.example acme shop")),
            (Gitea, "https://acme.example/tools/git/acme/shop", Some("https://acme.example/tools/git acme shop")),
            (Gitea, "https://git.example/acme", None),
            (GitLab, "https://git.example/acme/eng/web/shop.git", Some("https://git.example acme/eng/web shop")),
            (GitLab, "https://git.example/acme/shop/-/merge_requests/4", None),
            (GitLab, "https://git.example/acme", None),
            (GitHub, "https://github.com/acme/shop/pull/4", None),
            (GitHub, "git@github.com:acme/shop", None),
            (GitHub, "https://github.com/acme/...git", None),
        ];
        for (forge, url, expected) in cases {
            let parts = Address::parse(forge, url).ok().map(|found| [found.site, found.owner, found.name].join(" "));
            assert_eq!(parts.as_deref(), expected, "{url}");
        }
    }
}
