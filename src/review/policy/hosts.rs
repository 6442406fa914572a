//! The hosts that `setup` may reach: `name` (ports 80 and 443), `name:port` and `*.domain`, in any letter case.

use std::net::{IpAddr, Ipv6Addr};

struct Pattern {
    name: String,
    subdomains: bool,
    port: Option<u16>,
}

/// Whether any pattern covers this host and port. A malformed pattern or host matches nothing.
pub fn allows(patterns: &[String], host: &str, port: u16) -> bool {
    let Some(host) = canonical(host) else { return false };
    patterns.iter().filter_map(|pattern| parse(pattern)).any(|pattern| pattern.covers(&host, port))
}

/// Whether any pattern covers the server of this http or https URL.
pub fn allows_url(patterns: &[String], url: &url::Url) -> bool {
    url.host_str().zip(url.port_or_known_default()).is_some_and(|(host, port)| allows(patterns, host, port))
}

/// Says what is wrong with a pattern.
pub fn check(pattern: &str) -> Result<(), String> {
    parse(pattern).map(drop).ok_or_else(|| {
        format!("`{pattern}` is not a host: write name, name:port or *.domain, with no scheme and no path")
    })
}

impl Pattern {
    fn covers(&self, host: &str, port: u16) -> bool {
        let named = match self.subdomains {
            true => host.parse::<IpAddr>().is_err() && host.ends_with(&format!(".{}", self.name)),
            false => host == self.name,
        };
        named && self.port.map_or(matches!(port, 80 | 443), |only| only == port)
    }
}

fn parse(pattern: &str) -> Option<Pattern> {
    let (name, port) = match pattern.rsplit_once(':') {
        Some((name, port)) if !pattern.ends_with(']') => (name, Some(port.parse().ok().filter(|&port| port > 0)?)),
        _ => (pattern, None),
    };
    if name.contains(':') && !name.starts_with('[') {
        return None;
    }
    let domain = name.strip_prefix("*.");
    Some(Pattern { name: canonical(domain.unwrap_or(name))?, subdomains: domain.is_some(), port })
}

fn canonical(host: &str) -> Option<String> {
    let unbracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    if let Ok(address) = unbracketed.parse::<Ipv6Addr>() {
        return Some(address.to_string());
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    (name.len() <= 253 && name.split('.').all(is_label)).then(|| name.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_hosts_and_ports_only() {
        let cases = [
            ("npm.example", "npm.example", 443, true),
            ("npm.example", "npm.example", 80, true),
            ("npm.example", "npm.example", 22, false),
            ("NPM.Example", "npm.EXAMPLE.", 443, true),
            ("npm.example", "a.npm.example", 443, false),
            ("npm.example:8080", "npm.example", 8080, true),
            ("npm.example:8080", "npm.example", 443, false),
            ("*.acme.example", "a.b.acme.example", 443, true),
            ("*.acme.example", "acme.example", 443, false),
            ("*.acme.example", "notacme.example", 443, false),
            ("*.acme.example", "other.example/.acme.example", 443, false),
            ("*.acme.example:81", "a.acme.example", 81, true),
            ("*.0.1", "127.0.0.1", 80, false),
            ("[::1]:8080", "::1", 8080, true),
            ("[::1]", "[0::1]", 80, true),
        ];
        for (pattern, host, port, expected) in cases {
            assert_eq!(check(pattern), Ok(()));
            assert_eq!(allows(&[pattern.to_owned()], host, port), expected, "{pattern} {host}:{port}");
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "*", "a.*.example", "https://npm.example", "npm.example/x", "a:0", "a:b", "a b", "::1:80"] {
            assert!(check(pattern).is_err(), "{pattern}");
        }
    }
}
