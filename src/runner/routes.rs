//! Finds a way out of the pod beside the one that its NetworkPolicy guards.
//!
//! The canary shows only that the interface to the gateway is guarded. Some network plugins add a second one, as the
//! AWS VPC CNI does for IPv4 on an IPv6 cluster.

use std::io::{self, ErrorKind};
use std::net::IpAddr;

/// A prefix this short leads everywhere, as the two halves of a split default route and `2000::/3` do.
const LONGEST_DEFAULT: u32 = 3;
/// The kernel's flag on a route that refuses its traffic.
const REJECTS: u32 = 0x200;

struct NetworkRoute<'a> {
    interface: &'a str,
    is_ipv6: bool,
    /// An IPv4 address is in the highest bits.
    destination: u128,
    prefix: u32,
    metric: u32,
    flags: u32,
}

/// An interface with a default route that is not the interface to the gateway.
pub fn second_way_out(gateway: IpAddr) -> io::Result<Option<String>> {
    let ipv4 = std::fs::read_to_string("/proc/net/route")?;
    let ipv6 = match std::fs::read_to_string("/proc/net/ipv6_route") {
        // The kernel has no IPv6.
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        table => table?,
    };
    in_tables(&ipv4, &ipv6, gateway)
}

fn in_tables(ipv4: &str, ipv6: &str, gateway: IpAddr) -> io::Result<Option<String>> {
    let lines = ipv4.lines().skip(1).map(NetworkRoute::of_ipv4).chain(ipv6.lines().map(NetworkRoute::of_ipv6));
    let routes: Option<Vec<_>> = lines.collect();
    let mut routes = routes.ok_or_else(|| io::Error::other("a line is no route"))?;
    routes.retain(|route| route.flags & REJECTS == 0 && !matches!(route.interface, "lo" | "*"));

    let to_gateway = routes.iter().filter(|route| route.leads_to(gateway));
    let guarded = to_gateway.max_by_key(|route| (route.prefix, std::cmp::Reverse(route.metric)));
    let guarded = guarded.map(|route| route.interface);
    let other = routes.iter().find(|route| route.prefix <= LONGEST_DEFAULT && Some(route.interface) != guarded);
    Ok(other.map(|route| route.interface.to_owned()))
}

impl<'a> NetworkRoute<'a> {
    fn of_ipv4(line: &'a str) -> Option<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [interface, destination, _, flags, _, _, metric, mask, ..] = fields[..] else { return None };
        Some(Self {
            interface,
            is_ipv6: false,
            // The kernel prints the address's bytes as one number of this machine.
            destination: u128::from(u32::from_be(hex(destination)?)) << 96,
            prefix: hex(mask)?.count_ones(),
            metric: metric.parse().ok()?,
            flags: hex(flags)?,
        })
    }

    fn of_ipv6(line: &'a str) -> Option<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [destination, prefix, _, _, _, metric, _, _, flags, ref interface @ ..] = fields[..] else { return None };
        Some(Self {
            interface: interface.first().unwrap_or(&"*"),
            is_ipv6: true,
            destination: u128::from_str_radix(destination, 16).ok()?,
            prefix: hex(prefix)?,
            metric: hex(metric)?,
            flags: hex(flags)?,
        })
    }

    fn leads_to(&self, address: IpAddr) -> bool {
        let bits = match address {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        };
        self.is_ipv6 == address.is_ipv6() && (bits ^ self.destination).leading_zeros() >= self.prefix
    }
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use super::*;

    /// Both tables as the kernel prints them, from routes such as `eth0 10.0.0.0/8`.
    fn tables(routes: &[&str]) -> [String; 2] {
        let zeros = "0".repeat(32);
        let mut ipv4 =
            "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n".to_owned();
        let mut ipv6 = format!("{zeros} 00 {zeros} 00 {zeros} ffffffff 00000001 00000000 00200200       lo\n");
        for route in routes {
            let (interface, network) = route.split_once(' ').unwrap();
            let (address, prefix) = network.split_once('/').unwrap();
            let prefix: u32 = prefix.parse().unwrap();
            if let Ok(address) = address.parse::<Ipv4Addr>() {
                let mask = u32::MAX.checked_shl(32 - prefix).unwrap_or(0);
                let [address, mask] = [address.to_bits(), mask].map(u32::to_be);
                ipv4 += &format!("{interface}\t{address:08X}\t00000000\t0003\t0\t0\t0\t{mask:08X}\t0\t0\t0   \n");
            } else {
                let address = address.parse::<Ipv6Addr>().unwrap().to_bits();
                ipv6 += &format!(
                    "{address:032x} {prefix:02x} {zeros} 00 {zeros} 00000400 00000001 00000000 00000003 {interface}\n"
                );
            }
        }
        [ipv4, ipv6]
    }

    #[test]
    fn a_default_route_may_lie_only_on_the_interface_to_the_gateway() {
        let cases: [(&str, &[&str], Option<&str>); 8] = [
            ("10.96.0.9", &["eth0 0.0.0.0/0", "eth0 10.244.0.0/24"], None),
            ("10.96.0.9", &["eth0 0.0.0.0/0", "eth0 ::/0"], None),
            ("10.96.0.9", &["eth0 0.0.0.0/0", "net1 192.168.7.0/24"], None),
            ("fd00::9", &["eth0 ::/0", "v4if0 0.0.0.0/0", "v4if0 169.254.172.0/22"], Some("v4if0")),
            ("10.96.0.9", &["eth0 0.0.0.0/0", "v6if0 ::/0"], Some("v6if0")),
            ("10.96.0.9", &["net1 0.0.0.0/0", "eth0 10.96.0.0/12"], Some("net1")),
            ("10.96.0.9", &["eth0 0.0.0.0/0", "eth0 10.96.0.0/12", "tun0 128.0.0.0/1"], Some("tun0")),
            ("10.96.0.9", &["eth0 10.96.0.0/12"], None),
        ];
        for (gateway, routes, expected) in cases {
            let [ipv4, ipv6] = tables(routes);
            assert_eq!(in_tables(&ipv4, &ipv6, gateway.parse().unwrap()).unwrap().as_deref(), expected, "{routes:?}");
        }
    }

    #[test]
    fn this_kernels_tables_can_be_read_and_a_damaged_one_is_an_error() {
        let gateway = Ipv4Addr::LOCALHOST.into();
        second_way_out(gateway).unwrap();
        in_tables("Iface\neth0 default\n", "", gateway).unwrap_err();
    }
}
