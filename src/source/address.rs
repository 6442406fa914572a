//! A remote repository's address.

use url::Url;

use super::{Error, Result};

/// The URL, or `USER@HOST:PATH` as an ssh URL from the server's root, which is how forges read it.
fn parse(text: &str) -> Option<Url> {
    let short =
        || text.split_once(':').map(|(server, path)| format!("ssh://{server}/{}", path.trim_start_matches('/')));
    Url::parse(text).ok().filter(Url::has_host).or_else(|| Url::parse(&short().filter(|_| !text.contains("://"))?).ok())
}

/// The one spelling that git is given too, so that it cannot read another host in the address than we do.
pub fn fetchable(text: &str) -> Result<Url> {
    let url = parse(text).filter(|url| matches!(url.scheme(), "http" | "https" | "ssh"));
    let unknown = Error::InvalidRemote("write it as https://HOST/PATH, or as ssh://USER@HOST/PATH");
    let mut url = url.ok_or(unknown.clone())?;
    let is_ssh = url.scheme() == "ssh";
    if url.password().is_some() || url.query().or(url.fragment()).is_some() || !is_ssh && !url.username().is_empty() {
        return Err(Error::InvalidRemote("take the user, password, ? and # parts out of it, and use a credential"));
    }
    if is_ssh {
        // Both end up in ssh's arguments.
        let host = url.host_str().unwrap_or_default().to_ascii_lowercase();
        let is_plain = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character))
        };
        if !is_plain(url.username()) || !is_plain(&host) || url.set_host(Some(&host)).is_err() {
            return Err(unknown);
        }
    }
    Ok(url)
}

pub fn port(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or(22)
}

/// How much of the path `prefix` names, if `url` lies under it. Only whole path segments match.
pub fn covered_length(prefix: &Url, url: &Url) -> Option<usize> {
    let bare = |url: &Url| url.path().trim_end_matches('/').trim_end_matches(".git").to_owned();
    let (folder, path) = (bare(prefix), bare(url));
    let inside = path.strip_prefix(&folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    // Some servers decode an escaped slash, or drop a `;`, and so find a `..` where we saw none.
    let climbs = percent_encoding::percent_decode_str(&path).decode_utf8_lossy().contains("..");
    let server = |url: &Url| (url.scheme().to_owned(), url.host_str().map(str::to_lowercase), port(url));
    (server(prefix) == server(url) && inside && !climbs).then_some(folder.len())
}

/// A checkout's remote on the web, without the token that CI systems put in its URL.
pub fn on_the_web(remote: &str) -> String {
    match parse(remote) {
        Some(url) if url.scheme() == "ssh" => format!("https://{}{}", url.host_str().unwrap_or_default(), url.path()),
        Some(mut url) => {
            _ = (url.set_username(""), url.set_password(None));
            url.into()
        }
        None => remote.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_web_and_ssh_addresses_are_fetched() {
        let refused = [
            "file:///srv/git",
            "ext::sh -c id",
            "/srv/git",
            "git://git.example/a",
            "https://me:pw@git.example/a",
            "https://me@git.example/a",
            "ssh://me:pw@git.example/a",
            "ssh://git.example/a",
            "ssh://-oProxyCommand=id@git.example/a",
            "ssh://git@$(id).example/a",
        ];
        for address in refused {
            assert!(fetchable(address).is_err(), "{address}");
        }
        assert_eq!(fetchable("HTTP://0x7f.1/a").unwrap().host_str(), Some("127.0.0.1"));
        assert_eq!(fetchable("git@Git.Example:acme/shop.git").unwrap().as_str(), "ssh://git@git.example/acme/shop.git");
    }

    #[test]
    fn a_remote_becomes_an_https_url_with_no_credential() {
        for remote in [
            "git@git.example:acme/shop.git",
            "git.example:acme/shop.git",
            "ssh://git@git.example:2222/acme/shop.git",
            "https://ci:token@git.example/acme/shop.git",
        ] {
            assert_eq!(on_the_web(remote), "https://git.example/acme/shop.git");
        }
    }
}
