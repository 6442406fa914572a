//! On a laptop: the registries that the user's own package managers sign in to.
//!
//! A token and its URL both come from the user's settings. A URL from the checkout would let a change have the token
//! sent wherever it likes.

mod cargo;
mod npm;
mod python;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use futures::FutureExt;
use futures::future::BoxFuture;
use reqwest::{Certificate, Client};
use url::Url;

use super::{Registries, RegistryLogin, RegistryRequest, RegistryResponse, client_builder, forward, roots};
use crate::review::policy::hosts;
use crate::review::text;
use crate::source::address;
use crate::workspace::DialError;

#[derive(Default)]
pub struct UserRegistries {
    logins: Vec<(Url, RegistryLogin)>,
    /// Files of certificate authorities that the same settings name.
    authorities: Vec<PathBuf>,
    client: OnceLock<reqwest::Result<Client>>,
}

impl UserRegistries {
    /// Those on `setup_hosts`. No file under `checkout` is read, even if a variable names it.
    pub fn on(setup_hosts: &[String], checkout: &Path) -> Self {
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut found = Self::of(&UserFolders { variables: variables.collect(), checkout: checkout.to_owned() });
        found.logins.retain(|(url, _)| hosts::allows_url(setup_hosts, url));
        found
    }

    fn of(user: &UserFolders) -> Self {
        let mut found = Self::default();
        npm::read(user, &mut found);
        python::read(user, &mut found);
        cargo::read(user, &mut found);
        found
    }

    /// The one with the longest matching URL, and of those the last that was read.
    fn login_for(&self, url: &Url) -> Option<&RegistryLogin> {
        let matching =
            self.logins.iter().filter_map(|(prefix, login)| Some((address::covered_length(prefix, url)?, login)));
        matching.max_by_key(|(length, _)| *length).map(|(_, login)| login)
    }

    /// An index keeps its files beside its own folder, where that has one of these names.
    fn add_index(&mut self, mut index: Url, folder_names: &[&str], login: RegistryLogin) {
        let path = index.path().trim_end_matches('/').to_owned();
        if let Some((parent, _)) = path.rsplit_once('/').filter(|(_, name)| folder_names.contains(name)) {
            index.set_path(&format!("{parent}/"));
        }
        _ = (index.set_username(""), index.set_password(None));
        index.set_query(None);
        self.logins.push((index, login));
    }

    fn client(&self) -> Result<&Client, DialError> {
        let built = self.client.get_or_init(|| {
            let roots = roots::of_this_machine(&self.authorities);
            client_builder().tls_certs_only(roots.iter().flat_map(|root| Certificate::from_der(root))).build()
        });
        built.as_ref().map_err(|error| DialError::Unreachable(error.to_string()))
    }
}

impl Registries for UserRegistries {
    fn urls(&self) -> Vec<Url> {
        self.logins.iter().map(|(url, _)| url.clone()).collect()
    }

    fn send(&self, request: RegistryRequest) -> BoxFuture<'_, Result<RegistryResponse, DialError>> {
        let login = self.login_for(&request.url);
        async move { forward(self.client()?, request, login).await }.boxed()
    }
}

/// Where a user's settings are.
struct UserFolders {
    variables: HashMap<String, String>,
    checkout: PathBuf,
}

impl UserFolders {
    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The path that the variable names, or else this one under the home folder.
    fn path(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        self.variable(variable).map(PathBuf::from).or_else(|| self.in_home(in_home))
    }

    fn in_home(&self, path: &str) -> Option<PathBuf> {
        Some(Path::new(self.variable("HOME")?).join(path))
    }

    /// A file's text. One that is missing or belongs to the checkout is empty.
    fn read(&self, path: &Path) -> String {
        let checkout = self.checkout.canonicalize().unwrap_or_else(|_| self.checkout.clone());
        let is_the_checkouts = |place: &Path| place.canonicalize().is_ok_and(|real| real.starts_with(&checkout));
        // Each folder on the way counts, since the change can put a link there.
        if path.is_relative() || path.ancestors().any(is_the_checkouts) {
            return String::new();
        }
        text::decode(&fs::read(path).unwrap_or_default()).replace("\r\n", "\n")
    }

    /// A file that does not parse is empty: its own tool reports that, and the parser's words could quote a token.
    fn read_toml(&self, path: &Path) -> toml::Value {
        toml::Value::Table(self.read(path).parse().unwrap_or_default())
    }
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A registry's name as it stands in a variable's.
fn in_variable(name: &str) -> String {
    name.to_ascii_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}
