//! Where a repository and its API are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use crate::review::outcome::Cause;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// Such as `https://github.com`.
    pub site: String,
    pub owner: String,
    pub name: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Cause> {
        let parsed = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = parsed.and_then(|url| {
            let (owner, name) = url.path().trim_matches('/').split_once('/')?;
            let name = name.strip_suffix(".git").unwrap_or(name);
            let is_name = |part: &str| !["", ".", ".."].contains(&part) && escaped(part) == part && !part.contains('/');
            let site = url.origin().ascii_serialization().replace("://www.github.com", "://github.com");
            (is_name(owner) && is_name(name)).then(|| Self { site, owner: owner.to_owned(), name: name.to_owned() })
        });
        address.ok_or_else(|| Cause::new("InvalidUrl", "Write the repository's URL as https://HOST/OWNER/NAME."))
    }

    pub fn url(&self) -> String {
        format!("{}/{}/{}", self.site, self.owner, self.name)
    }

    /// GitHub ignores letter case in these names.
    pub fn is(&self, other: &Self) -> bool {
        self.url().eq_ignore_ascii_case(&other.url())
    }

    pub(super) fn api(&self) -> String {
        match self.site.split_once("://") {
            Some((_, host)) if host == "github.com" || host.ends_with(".ghe.com") => format!("https://api.{host}"),
            _ => format!("{}/api/v3", self.site),
        }
    }

    /// A path with no leading slash lies under the repository.
    pub(super) fn route(&self, path: &str) -> String {
        match path {
            _ if path.starts_with('/') => path.to_owned(),
            "" => format!("/repos/{}/{}", self.owner, self.name),
            _ => format!("/repos/{}/{}/{path}", self.owner, self.name),
        }
    }
}

/// A name as a part of a URL.
pub fn escaped(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api() {
        let cases = [
            ("https://GitHub.com/Some_Org/.Site.git/", "https://api.github.com"),
            ("https://acme.ghe.com/Some_Org/.Site", "https://api.acme.ghe.com"),
            ("https://git.example:8443/Some_Org/.Site", "https://git.example:8443/api/v3"),
        ];
        for (url, api) in cases {
            let address = Address::parse(url).unwrap();
            assert_eq!((address.api(), address.route("pulls")), (api.into(), "/repos/Some_Org/.Site/pulls".into()));
        }
        for url in [
            "https://github.com/acme",
            "https://github.com/acme/shop/pull/4",
            "git@github.com:acme/shop",
            "https://github.com/acme/...git",
        ] {
            assert!(Address::parse(url).is_err(), "{url}");
        }
    }
}
