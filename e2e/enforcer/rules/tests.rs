use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Direction::{Egress, Ingress};
use super::*;

/// Namespace, name and `http` port of the pods at 10.0.0.1, .2 and .3.
const PODS: [(&str, &str, i32); 3] = [("shop", "web", 80), ("shop", "db", 81), ("ops", "probe", 82)];

fn object<T: DeserializeOwned>(value: Value) -> Arc<T> {
    Arc::new(serde_json::from_value(value).unwrap())
}

/// Calls `check` on a cluster whose policies are all in the namespace `shop`.
fn with_cluster<T>(specs: &[Value], check: impl FnOnce(&Cluster) -> T) -> T {
    let policy = |spec| object(json!({"metadata": {"namespace": "shop"}, "spec": spec}));
    let namespace = |name| object(json!({"metadata": {"name": name, "labels": {"team": name}}}));
    let pod = |(namespace, name, port)| {
        object(json!({
            "metadata": {"namespace": namespace, "uid": name, "labels": {"app": name}},
            "spec": {"containers": [{"name": "main", "ports": [{"name": "http", "containerPort": port}]}]},
        }))
    };
    let link = |((_, name, _), host): ((_, &str, _), u8)| Link {
        pod_uid: name.into(),
        interface: name.into(),
        address: Ipv4Addr::new(10, 0, 0, host),
    };
    check(&Cluster {
        policies: &specs.iter().map(policy).collect::<Vec<_>>(),
        pods: &PODS.map(pod),
        namespaces: &["shop", "ops"].map(namespace),
        links: &PODS.into_iter().zip(1..).map(link).collect::<Vec<_>>(),
    })
}

fn allowed_by(direction: Direction, specs: &[Value]) -> Value {
    with_cluster(specs, |c| json!(allowed(direction, c.policies, &endpoints(c))))
}

fn web_policy(direction: Direction, rule: Value) -> Value {
    let kind = format!("{direction:?}");
    json!({"podSelector": {"matchLabels": {"app": "web"}}, "policyTypes": [kind], kind.to_lowercase(): [rule]})
}

fn web_may(direction: Direction, rule: Value) -> Value {
    allowed_by(direction, &[web_policy(direction, rule)])["web"].take()
}

#[test]
fn a_policy_isolates_only_its_namespace_and_its_types() {
    let deny = [json!({"podSelector": {}, "policyTypes": ["Ingress"], "egress": [{}]})];
    assert_eq!(allowed_by(Ingress, &deny), json!({"web": [], "db": []}));
    assert_eq!(allowed_by(Egress, &deny), json!({}));
}

#[test]
fn an_empty_rule_allows_everything() {
    assert_eq!(web_may(Egress, json!({})), json!([""]));
    assert_eq!(web_may(Egress, json!({"to": [], "ports": []})), json!([""]));
}

#[test]
fn a_peer_or_port_name_that_selects_nothing_allows_nothing() {
    let elsewhere = json!({"to": [{"podSelector": {"matchLabels": {"app": "probe"}}}]});
    assert_eq!(web_may(Egress, elsewhere), json!([]));
    let unnamed = json!({"ports": [{"port": "http", "protocol": "UDP"}]});
    assert_eq!(web_may(Ingress, unnamed), json!([]));
}

#[test]
fn selectors_in_one_peer_must_both_hold_and_peers_add_up() {
    let ops = json!({"matchLabels": {"team": "ops"}});
    let db = json!({"matchLabels": {"app": "db"}});
    let one = json!({"from": [{"namespaceSelector": ops, "podSelector": db}]});
    assert_eq!(web_may(Ingress, one), json!([]));
    let two = json!({"from": [{"namespaceSelector": ops}, {"podSelector": db}]});
    let both = json!(["ip saddr { 10.0.0.2 }", "ip saddr { 10.0.0.3 }"]);
    assert_eq!(web_may(Ingress, two), both);
}

#[test]
fn expressions_select_across_namespaces() {
    let not_db = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]});
    let rule = json!({"to": [{"namespaceSelector": {}, "podSelector": not_db}]});
    assert_eq!(web_may(Egress, rule), json!(["ip daddr { 10.0.0.1, 10.0.0.3 }"]));
}

#[test]
fn a_block_has_holes_and_a_family() {
    let rule = json!({"to": [
        {"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}},
        {"ipBlock": {"cidr": "fd00::/8"}},
    ]});
    let matches = json!(["ip daddr 10.0.0.0/8 ip daddr != 10.1.0.0/16", "ip6 daddr fd00::/8"]);
    assert_eq!(web_may(Egress, rule), matches);
}

#[test]
fn ports_may_be_numbers_ranges_or_whole_protocols() {
    let rule = json!({"ports": [{"port": 1}, {"port": 2, "endPort": 4}, {"protocol": "UDP"}]});
    let matches = json!(["meta l4proto udp", "tcp dport 1", "tcp dport 2-4"]);
    assert_eq!(web_may(Egress, rule), matches);
}

#[test]
fn a_named_port_is_the_receivers() {
    let rule = json!({"ports": [{"port": "http"}]});
    let [web, db, probe] = [1, 2, 3].map(|n| format!("tcp dport {} ip daddr 10.0.0.{n}", 79 + n));
    assert_eq!(web_may(Ingress, rule.clone()), json!([web]));
    assert_eq!(web_may(Egress, rule), json!([web, db, probe]));
}

#[test]
fn policies_add_up() {
    let specs = [1, 2].map(|port| web_policy(Egress, json!({"ports": [{"port": port}]})));
    let both = json!({"web": ["tcp dport 1", "tcp dport 2"]});
    assert_eq!(allowed_by(Egress, &specs), both);
}

#[test]
fn pods_with_the_same_rules_share_a_chain_that_ends_in_drop() {
    let spec = json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 1}]}]});
    let script = with_cluster(&[spec], render);
    assert!(script.contains("chain Egress0 {\n  tcp dport 1 return\n  drop\n}"), "{script}");
    assert!(script.contains(r#"iifname { "db", "web" } jump Egress0"#), "{script}");
}
