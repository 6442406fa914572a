//! Names and labels. Each name derives from a UID or a digest, so a step that is repeated makes nothing twice.

use kube::ResourceExt;

use super::{ReviewRun, ReviewerStatus};
use crate::review::digest::digest;

pub const OBJECT_NAME_PATTERN: &str = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$";
pub const SANDBOX_PREFIX: &str = "reviewrun-sandbox-";
pub const FINALIZER: &str = "reviewrun.dev/sandbox";
/// On a pull request's run, while its check may be left pending.
pub const CHECK_FINALIZER: &str = "reviewrun.dev/check";
/// On a binding, which must take back its green checks before it goes.
pub const BINDING_FINALIZER: &str = "reviewrun.dev/green-checks";

/// Label on all that belongs to one run.
pub const RUN_UID: &str = "reviewrun.dev/run-uid";
/// Annotation on all that belongs to one run: `namespace/name`.
pub const RUN: &str = "reviewrun.dev/run";
/// Label on sandboxes and their pods: the run's namespace.
pub const TEAM: &str = "reviewrun.dev/team";
/// Label on pods and reports.
pub const REVIEWER: &str = "reviewrun.dev/reviewer";
/// Label on a report whose outcome is complete, and so can be reused.
pub const INPUTS: &str = "reviewrun.dev/inputs";
/// Annotation on a report. The creation time has whole seconds only.
pub const STORED_AT: &str = "reviewrun.dev/stored-at";
/// Annotation on a waiver or dispute that the controller brought back from the archive.
pub const RESTORED: &str = "reviewrun.dev/restored";

/// Whether it can stand for an object's name in a path.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// The label on what the operator or the command line created.
pub fn made_by_us() -> (String, String) {
    ("app.kubernetes.io/managed-by".to_owned(), "reviewrun".to_owned())
}

/// Adds or removes one finalizer, over the version that was read.
pub fn finalizer_patch(object: &impl ResourceExt, name: &str, wanted: bool) -> kube::api::Patch<serde_json::Value> {
    let others = object.finalizers().iter().map(String::as_str).filter(|other| *other != name);
    let finalizers: Vec<_> = others.chain(wanted.then_some(name)).collect();
    let metadata = serde_json::json!({"resourceVersion": object.resource_version(), "finalizers": finalizers});
    kube::api::Patch::Merge(serde_json::json!({"metadata": metadata}))
}

/// The value of the [`RUN`] annotation.
pub fn reference(run: &ReviewRun) -> String {
    format!("{}/{}", run.namespace().unwrap_or_default(), run.name_any())
}

pub fn sandbox(run: &ReviewRun) -> String {
    format!("{SANDBOX_PREFIX}{}", run.uid().unwrap_or_default())
}

/// The report of the reviewer's present attempt.
pub fn report(run: &ReviewRun, reviewer: &ReviewerStatus) -> String {
    format!("{}-{}-{}", slug(&run.name_any(), 100), reviewer.pod_name(), digest(&run.uid(), 8))
}

/// One repository has one spelling, with or without `.git`.
pub fn repository(url: &str) -> String {
    let url = url::Url::parse(url)
        .ok()
        .or_else(|| crate::source::address::fetchable(url).ok())
        .map_or_else(|| url.to_owned(), String::from);
    let url = url.trim_end_matches('/');
    url.strip_suffix(".git").unwrap_or(url).to_owned()
}

/// How much of a change's name its record's keeps.
const CHANGE_SLUG: usize = 40;

pub fn record(url: &str, change: &str) -> String {
    format!("{}-{}", slug(change, CHANGE_SLUG), digest(&(repository(url), change), 16))
}

/// How the names of one pull request's records start. With its dot, no [`record`] of a `source` run can be one.
pub fn pull_request_records(branch: &str, key: &impl serde::Serialize) -> String {
    format!("{}.{}.", slug(branch, 30), digest(key, 16))
}

/// A pull request's address. GitHub ignores letter case in it.
pub fn pull_request(url: &str, number: u32) -> String {
    format!("{url}/pull/{number}").to_lowercase()
}

pub fn next_round(run: &ReviewRun, occasion: &str) -> String {
    let name = run.name_any();
    let first = name.rsplit_once("-r").filter(|_| run.spec.retry.is_some()).map_or(&*name, |(first, _)| first);
    format!("{}-r{}", slug(first, 100), digest(&(run.uid(), occasion), 6))
}

/// What is left of any text as the start of an object's name.
pub fn slug(text: &str, limit: usize) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(limit);
    if slug.is_empty() { "change".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

/// A record's name is its change's with a digest, or else ends in its pull request's number.
pub fn is_named_after(record: &str, change: &str) -> bool {
    match record.rsplit_once('.') {
        Some((_, number)) => change.rsplit(['#', '/']).next().and_then(|end| end.split(' ').next()) == Some(number),
        None => record.rsplit_once('-').is_some_and(|(start, _)| start == slug(change, CHANGE_SLUG)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_odd_changes_get_valid_and_distinct_record_names() {
        let branch = |end| format!("Größe/{}{end}", "long-/".repeat(14));
        let names = ["a", "b"].map(|end| record("https://git.example/Some_Org/.Site", &branch(end)));
        let pulls = ["a", "b"].map(|end| format!("{}{}", pull_request_records(&branch(end), &branch(end)), u32::MAX));
        assert!(names[0] != names[1] && pulls[0] != pulls[1]);
        assert!(!record("https://git.example/a", &pulls[0]).contains('.'), "a source run cannot name such a record");
        let valid = regex::Regex::new(OBJECT_NAME_PATTERN).unwrap();
        for name in names.into_iter().chain(pulls) {
            assert!(valid.is_match(&name) && name.len() <= 63, "{name}");
        }
    }

    #[test]
    fn spellings_of_one_url_share_a_record() {
        let name = |url| record(url, "search");
        assert_eq!(name("https://Git.Example/acme/shop.git/"), name("https://git.example/acme/shop"));
    }

    #[test]
    fn a_records_name_tells_whose_it_may_be() {
        let (url, long) = ("https://git.example/acme/shop", "Größe/v1.2-".repeat(9));
        for change in ["search", "shop#41", "画面", &long] {
            let record = super::record(url, change);
            assert!(is_named_after(&record, change) && !is_named_after(&record, "other"), "{change}");
        }
        let record = pull_request_records("topic", &url) + "41";
        for change in ["shop#41", "shop#41 in the queue", &pull_request(url, 41)] {
            assert!(is_named_after(&record, change) && !is_named_after(&record, &change.replace("41", "1")));
        }
    }
}
