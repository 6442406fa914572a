//! The passwords of the indexes that the user's pip and uv settings name.

use std::path::PathBuf;

use configparser::ini::Ini;
use percent_encoding::percent_decode_str;
use toml::Value;
use url::Url;

use super::{RegistryLogin, UserFolders, UserRegistries, in_variable, web_url};

const SOURCE: &str = "your pip or uv settings";
const VARIABLES: [&str; 6] =
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"];
const KEYS: [&str; 2] = ["index-url", "extra-index-url"];

pub fn read(user: &UserFolders, found: &mut UserRegistries) {
    let mut indexes = of_pip(user, &mut found.authorities);
    indexes.extend(of_uv(user));
    indexes.extend(VARIABLES.iter().filter_map(|name| user.variable(name)).map(str::to_owned));

    let netrc = user.read(&user.path("NETRC", ".netrc").unwrap_or_default());
    for index in indexes.iter().flat_map(|list| list.split_whitespace()) {
        // uv writes a named index as NAME=URL.
        let (name, url) = index.split_once('=').filter(|(name, _)| !name.contains(':')).unwrap_or(("", index));
        let Some(url) = web_url(url) else { continue };
        if let Some(login) = in_url(&url).or_else(|| in_variables(user, name)).or_else(|| in_netrc(&netrc, &url)) {
            found.add_index(url, &["simple", "+simple"], login);
        }
    }
}

fn of_pip(user: &UserFolders, authorities: &mut Vec<PathBuf>) -> Vec<String> {
    let files = [
        Some("/etc/pip.conf".into()),
        user.in_home(".pip/pip.conf"),
        user.path("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("pip/pip.conf")),
        user.variable("PIP_CONFIG_FILE").map(Into::into),
    ];
    let mut indexes = Vec::new();
    for path in files.into_iter().flatten() {
        let mut parser = Ini::new();
        parser.set_multiline(true);
        parser.set_inline_comment_symbols(Some(&[]));
        for (key, value) in parser.read(user.read(&path)).unwrap_or_default().into_values().flatten() {
            if key == "cert" {
                authorities.extend(value.map(PathBuf::from));
            } else if KEYS.contains(&key.replace('_', "-").as_str()) {
                indexes.extend(value);
            }
        }
    }
    indexes
}

fn of_uv(user: &UserFolders) -> Vec<String> {
    let usual = user.path("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("uv/uv.toml"));
    let settings = user.read_toml(&user.variable("UV_CONFIG_FILE").map(PathBuf::from).or(usual).unwrap_or_default());
    let mut indexes = Vec::new();
    for table in [Some(&settings), settings.get("pip")].into_iter().flatten() {
        for value in KEYS.iter().filter_map(|key| table.get(key)) {
            let urls = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            indexes.extend(urls.iter().filter_map(Value::as_str).map(str::to_owned));
        }
    }
    for index in settings.get("index").and_then(Value::as_array).into_iter().flatten() {
        let field = |name: &str| index.get(name).and_then(Value::as_str).unwrap_or_default();
        indexes.push(format!("{}={}", field("name"), field("url")));
    }
    indexes
}

fn in_url(url: &Url) -> Option<RegistryLogin> {
    let [username, password] =
        [url.username(), url.password().unwrap_or_default()].map(|part| percent_decode_str(part).decode_utf8_lossy());
    (!username.is_empty() || !password.is_empty()).then(|| RegistryLogin::basic(&username, &password, SOURCE))
}

fn in_variables(user: &UserFolders, name: &str) -> Option<RegistryLogin> {
    let variable = |part: &str| user.variable(&format!("UV_INDEX_{}_{part}", in_variable(name)));
    Some(RegistryLogin::basic(variable("USERNAME").unwrap_or_default(), variable("PASSWORD")?, SOURCE))
}

/// Only the host's own entry counts. The `default` one was not written for a registry.
fn in_netrc(netrc: &str, url: &Url) -> Option<RegistryLogin> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"')).collect();
    let host = url.host_str()?;
    let start = words.windows(2).position(|pair| pair[0] == "machine" && pair[1].eq_ignore_ascii_case(host))?;
    let entry =
        words[start + 2..].chunks_exact(2).take_while(|pair| ["login", "password", "account"].contains(&pair[0]));
    let field = |name: &str| entry.clone().find(|pair| pair[0] == name).map(|pair| pair[1]);
    Some(RegistryLogin::basic(field("login").unwrap_or_default(), field("password")?, "your .netrc"))
}
