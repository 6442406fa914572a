//! What must be so on every forge. Each forge's suite runs these, through [`on_every_forge`].

use std::path::Path;

use serde_json::{Value, json};

use crate::github::forge::{condition, policy, text};
use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Light {
    Absent,
    Pending,
    Green,
    Red,
}

/// A repository whose branch `main` requires the check. `author` and `maintainer` can write, and `reader` cannot.
pub trait Site {
    /// How waivers name its users.
    const NAME: &'static str;
    /// Writes, and is in the team `acme/data`.
    const TEAMMATE: &'static str;
    /// The file by which that team owns `db/`.
    const CODEOWNERS: [&'static str; 2];
    /// The reason of the condition `Required`, where only the check is required.
    const REQUIRED: &'static str = "Required";

    /// As the binding `shop`.
    fn bind(&self, spec: Value);
    fn push(&self, branch: &str, files: Value) -> String;
    /// A pull request of `author`: its number and its head.
    fn open(&self, branch: &str, files: Value) -> (u64, String);
    /// A pull request of `reader`.
    fn open_from_fork(&self, branch: &str, files: Value) -> (u64, String);
    fn say(&self, number: u64, by: &str, body: &str);
    fn approve(&self, number: u64, by: &str);
    fn dismiss_review(&self, number: u64, of: &str);
    fn report_ci(&self, head: &str, has_passed: bool);
    /// Whether the forge lets a person merge it.
    fn try_to_merge(&self, number: u64) -> bool;

    fn light(&self, head: &str) -> Light;
    fn is_merged(&self, number: u64) -> bool;
    fn has_our_approval(&self, number: u64) -> bool;
    fn our_comments(&self, number: u64) -> Vec<String>;
    fn line_comments(&self, number: u64) -> Vec<String>;
    fn issues(&self) -> Vec<String>;
}

/// Makes each scenario a test. `$site` takes a team and the base's files.
macro_rules! on_every_forge {
    ($site:expr) => {
        crate::scenarios::on_every_forge!($site;
            a_change_merges_once_repaired_and_deferred_and_the_audit_sees_what_went_around,
            a_fork_runs_when_asked_and_passes_while_its_code_owner_approves,
            a_tier_merges_itself_once_the_required_checks_have_passed
        );
    };
    ($site:expr; $($name:ident),*) => {$(
        #[test]
        fn $name() {
            let team = crate::harness::Team::new();
            crate::scenarios::$name(&team, |files| $site(&team, files));
        }
    )*};
}
pub(crate) use on_every_forge;

/// Before a server ends: a binding that outlived it would wait for it.
pub fn unbind(team: &Team) {
    let in_team = |arguments: &[&str]| try_kubectl(&[&["-n", &team.namespace], arguments].concat());
    if std::thread::panicking() {
        eprintln!("{:?}", in_team(&["get", "reviewrepositories", "-o", "jsonpath={..status.conditions}"]));
    }
    _ = in_team(&["delete", "revieworganizations,reviewrepositories", "--all", "--timeout=60s"]);
}

/// With a byte-order mark and CRLF. Gives the path.
pub fn save_as_on_windows(path: &Path, line: &str) -> String {
    std::fs::write(path, format!("\u{feff}{line}\r\n")).unwrap();
    path.display().to_string()
}

/// They are in the operator's namespace, so they would outlive the team's.
pub fn delete_credentials_of_setup(forge: &str) {
    let secrets = kubectl(&["-n", SYSTEM, "get", "secrets", "-o", "name"]);
    for secret in secrets.lines().filter(|name| name.starts_with(&format!("secret/{forge}-shop-"))) {
        kubectl(&["-n", SYSTEM, "delete", secret]);
    }
}

/// Waits until the head's check shows this, and its round has nothing more to send.
pub fn settles(team: &Team, site: &impl Site, head: &str, light: Light) {
    let shows = || eventually(&format!("the check to be {light:?}"), || (site.light(head) == light).then_some(()));
    shows();
    let finalizers = || team.kubectl(&["get", "reviewruns", "-o", "jsonpath={..finalizers}"]);
    eventually("all to be published", || (!finalizers().contains("reviewrun.dev/check")).then_some(()));
    shows();
}

pub fn summary(site: &impl Site, number: u64) -> String {
    let mut summaries = site.our_comments(number);
    summaries.retain(|comment| comment.starts_with("<!-- reviewrun summary "));
    assert_eq!(summaries.len(), 1, "{summaries:?}");
    summaries.remove(0)
}

/// Says something, and returns the operator's reply.
pub fn ask(site: &impl Site, number: u64, by: &str, body: &str) -> String {
    let before = site.our_comments(number).len();
    site.say(number, by, body);
    eventually("a reply", || site.our_comments(number).get(before).cloned())
}

pub fn a_change_merges_once_repaired_and_deferred_and_the_audit_sees_what_went_around<S: Site>(
    team: &Team,
    make: impl Fn(Value) -> S,
) {
    let site = make(json!({}));
    site.bind(json!({"audit": {"commitsEvery": "1s"}}));
    condition(team, "Required", S::REQUIRED);
    let (number, head) = site.open("topic", json!({"app.js": BAD_LINE, "lib.js": BAD_LINE}));
    settles(team, &site, &head, Light::Red);
    assert!(!site.try_to_merge(number));
    assert_says(&summary(&site, number), "## MustFix");
    assert_eq!(site.line_comments(number).len(), 2);

    let head = site.push("topic", json!({"app.js": GOOD_LINE}));
    settles(team, &site, &head, Light::Red);
    assert_says(&summary(&site, number), "Round 2");
    let (fixed, open): (Vec<_>, Vec<_>) =
        site.line_comments(number).into_iter().partition(|comment| comment.contains("**Fixed:**"));
    assert_eq!((fixed.len(), open.len()), (1, 1));

    let id = open[0].split(' ').nth(3).unwrap();
    let defer = format!("/reviewrun defer {id} it is a constant");
    assert_says(&ask(&site, number, "author", &defer), "their own change");
    assert_says(&ask(&site, number, "reader", &defer), "need write access");
    site.say(number, S::TEAMMATE, &defer);
    settles(team, &site, &head, Light::Green);
    assert_eq!(team.list("reviewwaivers")[0]["spec"]["by"], format!("{}:{}", S::NAME, S::TEAMMATE));

    assert!(site.try_to_merge(number));
    let merge = eventually("the merge", || team.list("reviewrecords")[0]["spec"]["pullRequest"].get("merge").cloned());
    assert_eq!(merge["verdict"], "Pass");
    assert_says(&site.issues()[0], id);

    let pushed = site.push("main", json!({"direct.md": "Pushed.\n"}));
    condition(team, "Audited", "UngatedCommits");
    let audit = eventually("the audit's issue", || site.issues().into_iter().find(|issue| issue.contains(&pushed)));
    assert!(!audit.contains(text(&merge["commit"])) && site.issues().len() == 2, "{audit}");
}

pub fn a_fork_runs_when_asked_and_passes_while_its_code_owner_approves<S: Site>(
    team: &Team,
    make: impl Fn(Value) -> S,
) {
    let [path, owners] = S::CODEOWNERS;
    let site = make(with(policy(json!({"gate": {"requireHuman": ["db"]}})), json!({path: owners})));
    site.bind(json!({"forks": "Wait", "approvePasses": true}));
    let (number, head) = site.open_from_fork("topic", json!({"db/a.js": GOOD_LINE}));
    settles(team, &site, &head, Light::Red);
    assert!(team.list("reviewruns").is_empty());
    site.say(number, "maintainer", "/reviewrun retry");
    eventually("the summary", || site.our_comments(number).pop());
    assert_says(&summary(&site, number), "## NeedsHuman");

    assert_says(&ask(&site, number, "author", "/reviewrun approve"), "`@acme/data`");
    assert!(!site.try_to_merge(number) && !site.has_our_approval(number));
    site.approve(number, S::TEAMMATE);
    settles(team, &site, &head, Light::Green);
    assert!(site.has_our_approval(number));

    site.dismiss_review(number, S::TEAMMATE);
    settles(team, &site, &head, Light::Red);
    assert!(!site.try_to_merge(number) && !site.has_our_approval(number));
}

pub fn a_tier_merges_itself_once_the_required_checks_have_passed<S: Site>(team: &Team, make: impl Fn(Value) -> S) {
    let tiers = json!([{"name": "docs", "paths": ["docs"], "autoMerge": true}]);
    let site = make(policy(json!({"gate": {"requireChecks": ["ci"], "tiers": tiers}})));
    site.bind(json!({"mergeMethod": "squash"}));
    let (code, code_head) = site.open("code", json!({"app.js": GOOD_LINE}));
    let (docs, head) = site.open("docs", json!({"docs/a.md": "A.\n"}));
    site.report_ci(&code_head, true);
    eventually("the check", || (site.light(&head) == Light::Pending).then_some(()));
    eventually("the wait", || team.kubectl(&["get", "reviewruns"]).contains("WaitingForChecks").then_some(()));
    assert_eq!(site.light(&head), Light::Pending);

    site.report_ci(&head, false);
    settles(team, &site, &head, Light::Red);
    assert!(!site.is_merged(docs));
    site.report_ci(&head, true);
    eventually("the merge", || site.is_merged(docs).then_some(()));
    settles(team, &site, &code_head, Light::Green);
    assert!(!site.is_merged(code));
}
