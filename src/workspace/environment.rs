//! The variables that let tools work for a user with no name, no rights and no network.

use super::HOME;
use super::wire::Variables;
use crate::review::policy::hosts;

pub const USER: &str = "reviewrun";
pub const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// These name files of trusted certificates. Behind a company's proxy, `setup` reaches nothing without them.
pub const TRUST: [&str; 7] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
];
pub const GIT_CONFIG: &str = "[safe]\n\tdirectory = *\n[user]\n\tname = reviewrun\n\temail = reviewrun@localhost\n";

/// Stock images point tools at folders that only root can write. These point them into the home folder.
pub fn standard(root: &str, image: &Variables) -> Variables {
    let home = format!("{root}/{HOME}");
    let inherited = |name: &str| image.get(name).map_or("", String::as_str);
    let path = image.get("PATH").map_or(SYSTEM_PATH, String::as_str);
    let mut variables = vec![
        ("CI", "true".to_owned()),
        ("HOME", home.clone()),
        ("USER", USER.to_owned()),
        ("LOGNAME", USER.to_owned()),
        ("SHELL", "/bin/sh".to_owned()),
        ("PATH", format!("{home}/.local/bin:{home}/.cargo/bin:{home}/go/bin:{home}/.gem/bin:{path}")),
        ("CARGO_HOME", format!("{home}/.cargo")),
        ("GOPATH", format!("{home}/go")),
        ("NPM_CONFIG_PREFIX", format!("{home}/.local")),
        ("NPM_CONFIG_UPDATE_NOTIFIER", "false".to_owned()),
        // Debian's pip otherwise refuses even the user's own folder.
        ("PIP_BREAK_SYSTEM_PACKAGES", "1".to_owned()),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1".to_owned()),
        // Java takes the home folder from passwd, not from HOME.
        ("MAVEN_OPTS", format!("{} -Duser.home={home}", inherited("MAVEN_OPTS"))),
        // The maven image sets this to a folder, which mvnw passes on as an argument.
        ("MAVEN_CONFIG", String::new()),
        ("GRADLE_USER_HOME", format!("{home}/.gradle")),
        ("GEM_HOME", format!("{home}/.gem")),
        ("BUNDLE_APP_CONFIG", format!("{home}/.bundle")),
    ];
    if let Some(gems) = image.get("GEM_HOME") {
        // The closing colon keeps Ruby's own folders too.
        variables.push(("GEM_PATH", format!("{gems}:{}", inherited("GEM_PATH"))));
    }
    owned(variables)
}

/// Sends setup's traffic to the proxy on loopback. Services stay direct, unless `setupHosts` lists their name.
pub fn proxied(port: u16, setup_hosts: &[String], current: &Variables) -> Variables {
    let url = format!("http://127.0.0.1:{port}");
    let is_listed = |name: &str| {
        let port = |pattern: &str| pattern.rsplit(':').next()?.parse().ok();
        setup_hosts.iter().any(|pattern| hosts::allows(setup_hosts, name, port(pattern).unwrap_or(80)))
    };
    let direct: Vec<_> = ["localhost", "127.0.0.1"].into_iter().filter(|name| !is_listed(name)).collect();
    let java = format!(
        "{} -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} \
         -Dhttp.nonProxyHosts={} -Daether.connector.http.useSystemProperties=true \
         -Daether.transport.apache.useSystemProperties=true",
        current.get("JAVA_TOOL_OPTIONS").map_or("", String::as_str),
        direct.join("|"),
    );
    let names = [
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "http_proxy",
        "https_proxy",
        "npm_config_proxy",
        "npm_config_https_proxy",
        "YARN_HTTP_PROXY",
        "YARN_HTTPS_PROXY",
        "CARGO_HTTP_PROXY",
    ];
    let mut variables = names.map(|name| (name, url.clone())).to_vec();
    variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, direct.join(","))));
    variables.extend([("JAVA_TOOL_OPTIONS", java), ("NODE_USE_ENV_PROXY", "1".to_owned())]);
    owned(variables)
}

/// Has tools trust the authorities in this file. `over_own_settings` also overrules a project's `cafile`.
pub fn trusting(file: &str, over_own_settings: bool) -> Variables {
    let overruling = over_own_settings.then_some("npm_config_cafile");
    owned(TRUST.into_iter().chain(overruling).map(|name| (name, file.to_owned())).collect())
}

fn owned(variables: Vec<(&str, String)>) -> Variables {
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
