//! Where the gateway will not go for a run: to itself, or to its node's metadata service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;

use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// Metadata services that lie outside the link-local ranges.
const METADATA: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

fn is_forbidden(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let link_local = match address {
        IpAddr::V4(address) => address.is_link_local() || address.octets()[0] == 0,
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    link_local
        || address.is_loopback()
        || address.is_unspecified()
        || address.is_multicast()
        || METADATA.contains(&address)
}

/// The address to connect to, so that a second lookup cannot give another.
/// `None` where the installer's outbound proxy looks the name up.
pub async fn resolve(scheme: &str, host: &str, port: u16) -> Result<Option<SocketAddr>, Cause> {
    let bare = host.trim_matches(['[', ']']);
    let uri = format!("{scheme}://{host}:{port}").parse();
    let proxied = uri.is_ok_and(|uri| Matcher::from_env().intercept(&uri).is_some());
    // Behind a proxy there may be no DNS for the outside at all.
    let patience = if proxied { Duration::from_millis(500) } else { Duration::MAX };
    let found = tokio::time::timeout(patience, tokio::net::lookup_host((bare, port))).await;
    let addresses: Vec<_> = found.into_iter().flatten().flatten().collect();
    if addresses.iter().any(|address| is_forbidden(address.ip())) {
        let message =
            format!("{host} is a loopback or link-local address, which no run may reach. Name a real server.");
        return Err(Cause::new(Reason::AddressForbidden, message));
    }
    if proxied {
        return Ok(None);
    }
    let unknown = || {
        Cause::new(
            Reason::HostUnknown,
            format!("The gateway cannot look up {host}. Check its spelling, and the cluster's DNS."),
        )
    };
    addresses.into_iter().min_by_key(SocketAddr::is_ipv6).map(Some).ok_or_else(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_link_local_are_forbidden_in_every_spelling() {
        let forbidden = "127.0.0.1 127.9.9.9 0.0.0.0 169.254.7.7 ::1 :: fe80::1 ::ffff:127.0.0.1 ::ffff:169.254.7.7";
        assert!(forbidden.split(' ').all(|address| is_forbidden(address.parse().unwrap())));
        assert!(!"10.96.0.50 192.0.2.1 fd12::1".split(' ').any(|address| is_forbidden(address.parse().unwrap())));
    }
}
