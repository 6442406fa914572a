//! Credentials: Secrets in the operator's namespace that name where they may go and who may use them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::api::core::v1::Secret;
use kube::runtime::reflector::Store;
use kube::runtime::watcher;
use kube::{Api, ResourceExt};
use url::Url;

use crate::api::client::{Clients, cache};
use crate::forge::{Login, github};
use crate::review::text::decode;
use crate::source::{SshLogin, address};
use crate::workspace::registry;

pub const LABEL: &str = "reviewrun.dev/credential";

/// The keys that a credential for registries alone may have.
const REGISTRY_KEYS: [&str; 5] = ["urls", "namespaces", "username", "registryToken", "registryAuthorization"];

/// The credentials as they are now.
#[derive(Clone)]
pub struct Credentials(Store<Secret>);

/// One credential. It has no `Debug`, so it cannot end in a log.
pub struct Credential {
    pub name: String,
    /// Changes whenever the Secret does.
    pub version: String,
    values: BTreeMap<String, String>,
}

impl Credentials {
    pub async fn watch(clients: &Clients, namespace: &str) -> anyhow::Result<Self> {
        let api = Api::namespaced(clients.watches.clone(), namespace);
        Ok(Self(cache(api, watcher::Config::default().labels(LABEL)).await?))
    }

    /// The credential that `namespace` may send to `url`, for git, a forge or a model.
    pub fn find(&self, namespace: &str, url: &Url) -> Option<Credential> {
        choose(&self.0.state(), namespace, url)
    }

    /// What `namespace` may send with a read of this URL of a package registry.
    pub fn registry_login(&self, namespace: &str, url: &Url) -> Option<registry::RegistryLogin> {
        choose_for_registry(&self.0.state(), namespace, url)?.registry()
    }

    /// The URLs of the registries for which `namespace` has a credential.
    pub fn registry_urls(&self, namespace: &str) -> BTreeSet<Url> {
        let secrets = self.0.state();
        let marked = usable(&secrets, namespace).filter(|credential| credential.registry().is_some());
        marked.flat_map(|credential| credential.urls()).collect()
    }

    /// Each value that any credential holds under this key, once.
    pub fn values(&self, key: &str) -> BTreeSet<String> {
        self.0.state().iter().filter_map(|secret| Credential::of(secret).values.remove(key)).collect()
    }
}

fn choose(secrets: &[Arc<Secret>], namespace: &str, url: &Url) -> Option<Credential> {
    closest(usable(secrets, namespace).filter(|credential| !credential.is_for_registries_alone()), url)
}

fn choose_for_registry(secrets: &[Arc<Secret>], namespace: &str, url: &Url) -> Option<Credential> {
    closest(usable(secrets, namespace).filter(|credential| credential.registry().is_some()), url)
}

fn usable(secrets: &[Arc<Secret>], namespace: &str) -> impl Iterator<Item = Credential> {
    let credentials = secrets.iter().map(|secret| Credential::of(secret));
    credentials.filter(move |credential| credential.list("namespaces").any(|name| name == "*" || name == namespace))
}

/// The one with the longest matching URL, and of those the first by name.
fn closest(credentials: impl Iterator<Item = Credential>, url: &Url) -> Option<Credential> {
    let matching = credentials.filter_map(|credential| {
        let closeness = credential.urls().iter().filter_map(|prefix| address::covered_length(prefix, url)).max()?;
        Some((closeness, credential))
    });
    let best = matching.max_by(|(a, first), (b, second)| a.cmp(b).then_with(|| second.name.cmp(&first.name)));
    best.map(|(_, credential)| credential)
}

impl Credential {
    pub fn of(secret: &Secret) -> Self {
        let values = secret.data.iter().flatten().map(|(key, value)| (key.clone(), decode(&value.0).trim().to_owned()));
        let version = format!("{}/{}", secret.uid().unwrap_or_default(), secret.resource_version().unwrap_or_default());
        Self { name: secret.name_any(), version, values: values.collect() }
    }

    /// Why it can never be chosen, if it cannot.
    pub fn fault(&self) -> Option<String> {
        let bad_url = self.list("urls").find(|url| !Url::parse(url).is_ok_and(|url| url.has_host()));
        let fault = match ["urls", "namespaces"].into_iter().find(|key| self.get(key).is_none()) {
            Some(key) => format!("has no {key}; add that key"),
            None if self.get("sshPrivateKey").is_some() && self.ssh().is_none() => {
                "has no knownHosts; add the server's lines from a known_hosts file".to_owned()
            }
            None if self.values.len() == 2 => "holds no secret; add one, such as password".to_owned(),
            None => format!("lists {}, which is no URL; write it as https://HOST/PATH or ssh://HOST/PATH", bad_url?),
        };
        Some(format!("the credential {} {fault}", self.name))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        let items = self.get(key).unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace());
        items.filter(|item| !item.is_empty())
    }

    fn urls(&self) -> Vec<Url> {
        self.list("urls").filter_map(|url| Url::parse(url).ok()).collect()
    }

    /// How it signs in to a package registry. No other key's secret is ever sent for the workload.
    fn registry(&self) -> Option<registry::RegistryLogin> {
        let source = format!("the credential {}", self.name);
        if let Some(header) = self.get("registryAuthorization") {
            return Some(registry::RegistryLogin { authorization: header.to_owned(), source });
        }
        let token = self.get("registryToken")?;
        Some(match self.get("username") {
            Some(username) => registry::RegistryLogin::basic(username, token, &source),
            None => registry::RegistryLogin::bearer(token, &source),
        })
    }

    fn is_for_registries_alone(&self) -> bool {
        self.registry().is_some() && self.values.keys().all(|key| REGISTRY_KEYS.contains(&key.as_str()))
    }

    /// How it signs in to a forge's API.
    pub fn forge_login(&self) -> Option<Login<'_>> {
        let app = self
            .get("appId")
            .zip(self.get("privateKey"))
            .map(|(id, private_key)| Login::App(github::App { id, private_key }));
        app.or_else(|| self.get("token").map(Login::Token))
    }

    pub fn ssh(&self) -> Option<SshLogin> {
        Some(SshLogin { private_key: self.get("sshPrivateKey")?.into(), known_hosts: self.get("knownHosts")?.into() })
    }

    /// The `Authorization` header for git over HTTP.
    pub fn git_authorization(&self) -> Option<String> {
        self.git_authorization_with(self.get("password").or_else(|| self.get("token"))?)
    }

    /// The same, with a token that was made for the occasion.
    pub fn git_authorization_with(&self, password: &str) -> Option<String> {
        let username = self.get("username").unwrap_or("x-access-token");
        Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn secret(name: &str, urls: &str, namespaces: &str) -> Arc<Secret> {
        secret_under("token", name, urls, namespaces)
    }

    fn secret_under(key: &str, name: &str, urls: &str, namespaces: &str) -> Arc<Secret> {
        let data = [("urls", urls), ("namespaces", namespaces), (key, "t\r\n")];
        let data = data.map(|(key, value)| (key.to_owned(), ByteString(value.into())));
        let mut secret = Secret { data: Some(data.into()), ..Secret::default() };
        secret.metadata.name = Some(name.into());
        Arc::new(secret)
    }

    #[test]
    fn a_credential_goes_only_to_its_urls_and_only_for_its_namespaces() {
        let secrets = [
            secret("org", "\u{feff}https://git.example/acme/\r\n\r\nhttps://two.example", "shop, web"),
            secret("repo", "https://git.example/acme/site.git", "*"),
            secret("key", "ssh://Git.Example/acme", "shop"),
            secret("nobody", "https://git.example", ""),
        ];
        let cases = [
            ("shop", "https://git.example/acme/shop.git", Some("org")),
            ("web", "https://TWO.example:443/any", Some("org")),
            ("shop", "https://git.example/acme/site", Some("repo")),
            ("shop", "ssh://git@git.example:22/acme/shop", Some("key")),
            ("shop", "ssh://git@git.example:2222/acme/shop", None),
            ("other", "https://git.example/acme/shop", None),
            ("shop", "http://git.example/acme/shop", None),
            ("shop", "https://git.example/acme-corp/shop", None),
            ("shop", "https://git.example:8443/acme/shop", None),
            ("shop", "https://two.example.other.example/", None),
            ("shop", "https://git.example/acme/../other/shop", None),
            ("shop", "https://git.example/acme/..%2fother/shop", None),
        ];
        for (namespace, url, expected) in cases {
            let chosen = choose(&secrets, namespace, &url.parse().unwrap());
            assert_eq!(chosen.map(|credential| credential.name).as_deref(), expected, "{namespace} {url}");
        }
    }

    #[test]
    fn a_credential_for_git_and_one_for_registries_never_stand_in_for_each_other() {
        let secrets = [
            secret("git", "https://git.example/", "*"),
            secret_under("registryToken", "packages", "https://git.example/acme/", "shop"),
        ];
        let url = "https://git.example/acme/sum".parse().unwrap();
        assert_eq!(choose(&secrets, "shop", &url).unwrap().name, "git");
        assert_eq!(choose_for_registry(&secrets, "shop", &url).unwrap().registry().unwrap().authorization, "Bearer t");
        assert!(choose_for_registry(&secrets, "web", &url).is_none());
        assert!(choose_for_registry(&secrets, "shop", &"https://git.example/other".parse().unwrap()).is_none());
    }

    #[test]
    fn a_token_saved_with_a_line_ending_is_sent_without_it() {
        let header = Credential::of(&secret("a", "", "")).git_authorization().unwrap();
        assert_eq!(header, format!("Basic {}", BASE64_STANDARD.encode("x-access-token:t")));
    }
}
