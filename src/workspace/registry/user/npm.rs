//! The tokens in the user's `.npmrc`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::{Captures, Regex};
use url::Url;

use super::{RegistryLogin, UserFolders, UserRegistries, web_url};

type NpmSettings = BTreeMap<String, String>;

pub fn read(user: &UserFolders, found: &mut UserRegistries) {
    let named = user.variable("npm_config_userconfig").map(Into::into);
    let Some(path) = named.or_else(|| user.path("NPM_CONFIG_USERCONFIG", ".npmrc")) else { return };
    let settings = parse(&user.read(&path), user);
    found.authorities.extend(settings.get("cafile").map(Into::into));

    let mut places: Vec<_> =
        settings.keys().filter_map(|key| Some(key.strip_prefix("//")?.rsplit_once(':')?.0)).collect();
    places.dedup();
    for place in places {
        found.logins.extend(url_of(place, &settings).zip(login(place, &settings, &path.to_string_lossy())));
    }
}

/// A line that names an unset variable is left out.
fn parse(text: &str, user: &UserFolders) -> NpmSettings {
    let variable = Regex::new(r"\$\{(\w+)\??\}").expect("a valid pattern");
    let is_whole = |line: &&str| variable.captures_iter(line).all(|found| user.variable(&found[1]).is_some());
    let expand = |text: &str| {
        let value = |found: &Captures| user.variable(&found[1]).unwrap_or_default().to_owned();
        variable.replace_all(text.trim().trim_matches(['"', '\'']), value).into_owned()
    };
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])).filter(is_whole);
    lines.filter_map(|line| line.split_once('=')).map(|(key, value)| (expand(key), expand(value))).collect()
}

/// A token's line has no scheme. It goes over plain HTTP only to a server that these settings name in that way.
fn url_of(place: &str, settings: &NpmSettings) -> Option<Url> {
    let plain = web_url(&format!("http://{place}"))?;
    let registries = settings.iter().filter(|(key, _)| key.ends_with("registry")).filter_map(|(_, url)| web_url(url));
    match registries.map(|url| url.origin()).any(|origin| origin == plain.origin()) {
        true => Some(plain),
        false => web_url(&format!("https://{place}")),
    }
}

fn login(place: &str, settings: &NpmSettings, source: &str) -> Option<RegistryLogin> {
    let setting = |name: &str| settings.get(&format!("//{place}:{name}")).filter(|value| !value.is_empty());
    if let Some(token) = setting("_authToken") {
        return Some(RegistryLogin::bearer(token, source));
    }
    if let Some(pair) = setting("_auth") {
        return Some(RegistryLogin { authorization: format!("Basic {pair}"), source: source.to_owned() });
    }
    let password = BASE64_STANDARD.decode(setting("_password")?).ok()?;
    Some(RegistryLogin::basic(setting("username")?, &String::from_utf8_lossy(&password), source))
}
