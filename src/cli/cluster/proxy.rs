//! Which proxy leads to the cluster. It is the one that kubectl takes, so that the two work in the same shells.

use std::net::IpAddr;

use anyhow::ensure;
use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::Config;

/// The library reads the same variables, but makes no exception for loopback or for a listed domain's subdomains.
pub fn choose_as_kubectl(config: &mut Config) -> anyhow::Result<()> {
    let Some(proxy) = config.proxy_url.take() else { return Ok(()) };
    let names_it =
        |variable| std::env::var(variable).is_ok_and(|value| value.parse().is_ok_and(|uri: Uri| uri == proxy));
    let is_from_environment = ["HTTPS_PROXY", "https_proxy"].into_iter().any(names_it);
    let is_exempt = is_loopback(&config.cluster_url) || Matcher::from_env().intercept(&config.cluster_url).is_none();
    let proxy = if proxy.scheme().is_some() { proxy } else { format!("http://{proxy}").parse()? };
    // The library's own refusal quotes the proxy's password.
    let is_known = matches!(proxy.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
    ensure!(
        is_known,
        "the proxy's URL must start with http://, https:// or socks5://; check HTTPS_PROXY and your kubeconfig"
    );
    if !(is_from_environment && is_exempt) {
        config.proxy_url = Some(proxy);
    }
    Ok(())
}

fn is_loopback(cluster: &Uri) -> bool {
    let host = cluster.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
