//! Turns the cluster's objects into an nftables script. No I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Namespace, Pod};
use k8s_openapi::api::networking::v1::{
    IPBlock, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

const TABLE: &str = "inet network_policy";

/// A pod's connection to the node.
#[derive(Clone)]
pub struct Link {
    pub pod_uid: String,
    pub interface: String,
    pub address: Ipv4Addr,
}

pub struct Cluster<'a> {
    pub policies: &'a [Arc<NetworkPolicy>],
    pub pods: &'a [Arc<Pod>],
    pub namespaces: &'a [Arc<Namespace>],
    pub links: &'a [Link],
}

/// A script that replaces the whole table. The same cluster always gives the same text.
pub fn render(cluster: &Cluster) -> String {
    let endpoints = endpoints(cluster);
    let mut chains = String::new();
    for direction in [Direction::Egress, Direction::Ingress] {
        chains += &render_chains(direction, &allowed(direction, cluster.policies, &endpoints));
    }
    // There is no output hook: the node, and so the kubelet's probes, reach every pod.
    format!(
        "add table {TABLE}
delete table {TABLE}
table {TABLE} {{
{chains}chain forward {{
  type filter hook forward priority filter
  ct state established,related accept
  jump Egress
  jump Ingress
}}
chain input {{
  type filter hook input priority filter
  ct state established,related accept
  jump Egress
}}
}}
"
    )
}

/// nftables matches, any one of which lets a packet through. An empty one matches everything.
type Matches = BTreeSet<String>;

/// Pods with the same matches share a chain, which keeps the script short when there are many.
fn render_chains(direction: Direction, allowed: &BTreeMap<&str, Matches>) -> String {
    let mut groups: BTreeMap<&Matches, Vec<String>> = BTreeMap::new();
    for (interface, matches) in allowed {
        let group = groups.entry(matches).or_default();
        group.push(format!("\"{interface}\""));
    }
    let (mut chains, mut jumps) = (String::new(), String::new());
    for (index, (matches, interfaces)) in groups.into_iter().enumerate() {
        let name = format!("{direction:?}{index}");
        let rules: String = matches.iter().map(|m| format!("  {m} return\n")).collect();
        chains += &format!("chain {name} {{\n{rules}  drop\n}}\n");
        let (field, interfaces) = (direction.interface_field(), interfaces.join(", "));
        jumps += &format!("  {field} {{ {interfaces} }} jump {name}\n");
    }
    format!("{chains}chain {direction:?} {{\n{jumps}}}\n")
}

/// What each isolated pod may do, by its interface. Matching addresses instead would leave the
/// node open over IPv6 link-local.
fn allowed<'a>(
    direction: Direction,
    policies: &[Arc<NetworkPolicy>],
    endpoints: &'a [Endpoint],
) -> BTreeMap<&'a str, Matches> {
    let mut allowed: BTreeMap<&str, Matches> = BTreeMap::new();
    for policy in policies {
        let Some(spec) = &policy.spec else { continue };
        let Some(rules) = direction.rules(spec) else {
            continue;
        };
        let scope = Scope { direction, namespace: &policy.metadata.namespace, endpoints };
        for subject in scope.select(None, spec.pod_selector.as_ref()) {
            let matches = allowed.entry(&subject.link.interface).or_default();
            matches.extend(rules.iter().flat_map(|rule| scope.matches(rule, subject)));
        }
    }
    allowed
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Direction {
    Ingress,
    Egress,
}

struct Rule<'a> {
    peers: &'a [NetworkPolicyPeer],
    ports: &'a [NetworkPolicyPort],
}

impl Direction {
    /// `None` if the policy does not isolate this direction. The API server fills in `policyTypes`.
    fn rules(self, spec: &NetworkPolicySpec) -> Option<Vec<Rule<'_>>> {
        let rule = |peers, ports| Rule { peers: list(peers), ports: list(ports) };
        let (name, rules) = match self {
            Self::Ingress => {
                let rules = list(&spec.ingress).iter();
                ("Ingress", rules.map(|r| rule(&r.from, &r.ports)).collect())
            }
            Self::Egress => {
                let rules = list(&spec.egress).iter();
                ("Egress", rules.map(|r| rule(&r.to, &r.ports)).collect())
            }
        };
        let isolates = list(&spec.policy_types).iter().any(|kind| kind == name);
        isolates.then_some(rules)
    }

    fn interface_field(self) -> &'static str {
        match self {
            Self::Ingress => "oifname",
            Self::Egress => "iifname",
        }
    }

    fn peer_field(self) -> &'static str {
        match self {
            Self::Ingress => "saddr",
            Self::Egress => "daddr",
        }
    }
}

/// A pod that has a network.
struct Endpoint<'a> {
    pod: &'a Pod,
    namespace: Option<&'a Namespace>,
    link: &'a Link,
}

fn endpoints<'a>(cluster: &Cluster<'a>) -> Vec<Endpoint<'a>> {
    let pods = cluster.pods.iter();
    let pods: HashMap<_, _> = pods.map(|p| (p.metadata.uid.as_ref(), &**p)).collect();
    let namespaces = cluster.namespaces.iter();
    let namespaces: HashMap<_, _> = namespaces.map(|n| (&n.metadata.name, &**n)).collect();
    let endpoint = |link: &'a Link| {
        let pod = *pods.get(&Some(&link.pod_uid))?;
        let namespace = namespaces.get(&pod.metadata.namespace).copied();
        Some(Endpoint { pod, namespace, link })
    };
    let mut endpoints: Vec<_> = cluster.links.iter().filter_map(endpoint).collect();
    endpoints.sort_by_key(|endpoint| endpoint.link.address);
    endpoints
}

/// What one direction of one policy is read against.
struct Scope<'a, 'p> {
    direction: Direction,
    namespace: &'p Option<String>,
    endpoints: &'a [Endpoint<'a>],
}

impl<'a> Scope<'a, '_> {
    /// With no namespace selector, only the policy's own namespace counts.
    fn select(&self, namespaces: Option<&LabelSelector>, pods: Option<&LabelSelector>) -> Vec<&'a Endpoint<'a>> {
        let (namespaces, pods) = (namespaces.map(selector), pods.map(selector));
        let in_namespace = |endpoint: &&Endpoint| match &namespaces {
            None => endpoint.pod.metadata.namespace == *self.namespace,
            Some(selects) => endpoint.namespace.is_some_and(|n| selects(n.labels())),
        };
        let labelled = |e: &&Endpoint| pods.as_ref().is_none_or(|selects| selects(e.pod.labels()));
        let endpoints = self.endpoints.iter();
        endpoints.filter(in_namespace).filter(labelled).collect()
    }

    fn matches(&self, rule: &Rule, subject: &Endpoint) -> Vec<String> {
        let peers = match rule.peers {
            [] => vec![String::new()],
            peers => peers.iter().filter_map(|peer| self.peer(peer)).collect(),
        };
        let ports = match rule.ports {
            [] => vec![String::new()],
            ports => ports.iter().flat_map(|p| self.ports(p, subject)).collect(),
        };
        let with_ports = |peer| ports.iter().map(move |port| format!("{peer} {port}"));
        let pairs = peers.iter().flat_map(with_ports);
        pairs.map(|pair| pair.trim().to_owned()).collect()
    }

    /// `None` if the peer selects no pod.
    fn peer(&self, peer: &NetworkPolicyPeer) -> Option<String> {
        let field = self.direction.peer_field();
        if let Some(block) = &peer.ip_block {
            return Some(ip_block(block, field));
        }
        let pods = self.select(peer.namespace_selector.as_ref(), peer.pod_selector.as_ref());
        let addresses: Vec<_> = pods.iter().map(|e| e.link.address.to_string()).collect();
        (!addresses.is_empty()).then(|| format!("ip {field} {{ {} }}", addresses.join(", ")))
    }

    fn ports(&self, port: &NetworkPolicyPort, subject: &Endpoint) -> Vec<String> {
        let protocol = protocol_name(&port.protocol);
        match (&port.port, port.end_port) {
            (None, _) => vec![format!("meta l4proto {protocol}")],
            (Some(IntOrString::Int(first)), Some(last)) if last > *first => {
                vec![format!("{protocol} dport {first}-{last}")]
            }
            (Some(IntOrString::Int(number)), _) => vec![format!("{protocol} dport {number}")],
            // A name means what the receiving pod says it means.
            (Some(IntOrString::String(name)), _) => {
                let receivers = match self.direction {
                    Direction::Ingress => std::slice::from_ref(subject),
                    Direction::Egress => self.endpoints,
                };
                let on = |receiver: &Endpoint| {
                    let number = named_port(receiver.pod, name, &protocol)?;
                    let address = receiver.link.address;
                    Some(format!("{protocol} dport {number} ip daddr {address}"))
                };
                receivers.iter().filter_map(on).collect()
            }
        }
    }
}

fn ip_block(block: &IPBlock, field: &str) -> String {
    let family = if block.cidr.contains(':') { "ip6" } else { "ip" };
    let holes = list(&block.except).iter();
    let holes: String = holes.map(|h| format!(" {family} {field} != {h}")).collect();
    format!("{family} {field} {}{holes}", block.cidr)
}

fn named_port(pod: &Pod, name: &str, protocol: &str) -> Option<i32> {
    let spec = pod.spec.as_ref()?;
    let containers = spec.containers.iter().chain(list(&spec.init_containers));
    containers
        .flat_map(|container| list(&container.ports))
        .find(|port| port.name.as_deref() == Some(name) && protocol_name(&port.protocol) == protocol)
        .map(|port| port.container_port)
}

fn protocol_name(protocol: &Option<String>) -> String {
    protocol.as_deref().unwrap_or("TCP").to_lowercase()
}

/// The API server refuses a malformed selector; were one to arrive, it would select nothing.
fn selector(labels: &LabelSelector) -> impl Fn(&BTreeMap<String, String>) -> bool {
    let selector = Selector::try_from(labels.clone()).ok();
    move |labels| selector.as_ref().is_some_and(|s| s.matches(labels))
}

fn list<T>(items: &Option<Vec<T>>) -> &[T] {
    items.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests;
