//! Which bindings an organization is to make, change and remove.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube::{Resource, ResourceExt};

use crate::api::{ReviewOrganization, ReviewRepository, ReviewRepositorySpec, Selection, names};
use crate::forge::organization::{Listed, Organization};
use crate::review::digest::digest;

/// The annotation that holds the forge's id of a binding's repository.
const REPOSITORY_ID: &str = "reviewrun.dev/repository-id";

#[derive(Default)]
pub struct Plan {
    pub create: Vec<ReviewRepository>,
    pub update: Vec<ReviewRepository>,
    /// By name: those that are renamed, no longer selected, or bound by hand.
    pub delete: Vec<String>,
    /// By name: those whose repository is not in the list, perhaps only for the moment.
    pub unlisted: Vec<String>,
    /// By the name of each binding that is to be, its repository's activity.
    pub activity: HashMap<String, String>,
}

pub fn is_kept_by(binding: &ReviewRepository, organization: &ReviewOrganization) -> bool {
    binding.owner_references().iter().any(|owner| Some(&owner.uid) == organization.metadata.uid.as_ref())
}

/// One repository has one spelling.
fn key(url: &str) -> String {
    names::repository(url).to_lowercase()
}

/// `bindings` are all those in the organization's namespace.
pub fn plan(
    organization: &ReviewOrganization,
    place: &Organization,
    selection: &Selection,
    listed: &[Listed],
    bindings: &[Arc<ReviewRepository>],
) -> Plan {
    let prefix = place.address().url();
    let (own, others): (Vec<_>, Vec<_>) = bindings.iter().partition(|binding| is_kept_by(binding, organization));
    let mut own: HashMap<_, _> = own.into_iter().map(|binding| (key(&binding.spec.url), binding)).collect();
    let in_its_mode = others.into_iter().filter(|other| other.spec.mode == organization.spec.binding.mode);
    let mut taken: HashSet<_> = in_its_mode.map(|other| key(&other.spec.url)).collect();

    let mut plan = Plan::default();
    for repository in listed.iter().filter(|repository| selection.has(&repository.path)) {
        let url = format!("{prefix}{}", repository.path);
        // Shifting pages can also list one twice.
        if !taken.insert(key(&url)) {
            continue;
        }
        let wanted = match own.remove(&key(&url)) {
            Some(binding) => {
                let wanted = updated(organization, binding, repository);
                if wanted.spec != binding.spec || wanted.metadata != binding.metadata {
                    plan.update.push(wanted);
                }
                binding.name_any()
            }
            None => {
                let binding = made(organization, url, repository);
                plan.create.push(binding.clone());
                binding.name_any()
            }
        };
        plan.activity.insert(wanted, repository.activity.clone());
    }

    let ids: HashSet<_> = listed.iter().map(|repository| repository.id.to_string()).collect();
    for (url, binding) in own {
        let is_listed = binding.annotations().get(REPOSITORY_ID).is_some_and(|id| ids.contains(id));
        let is_selected = binding.spec.url.strip_prefix(&prefix).is_some_and(|path| selection.has(path));
        if is_listed || !is_selected || taken.contains(&url) {
            plan.delete.push(binding.name_any());
        } else {
            plan.unlisted.push(binding.name_any());
        }
    }
    plan
}

fn made(organization: &ReviewOrganization, url: String, repository: &Listed) -> ReviewRepository {
    let id = digest(&(organization.name_any(), key(&url)), 6);
    let name = format!("{}-{id}", names::slug(&repository.path, 40));
    let mut binding = ReviewRepository::new(&name, ReviewRepositorySpec { url, ..Default::default() });
    binding.labels_mut().extend([names::made_by_us()]);
    binding.owner_references_mut().extend(organization.controller_owner_ref(&()));
    updated(organization, &binding, repository)
}

/// The commits that someone has accepted in the binding itself stay accepted.
fn updated(organization: &ReviewOrganization, binding: &ReviewRepository, repository: &Listed) -> ReviewRepository {
    let mut spec = ReviewRepositorySpec { url: binding.spec.url.clone(), ..organization.spec.binding.clone() };
    if let (Some(audit), Some(own)) = (&mut spec.audit, &binding.spec.audit) {
        audit.accepted.retain(|commit| !own.accepted.contains(commit));
        audit.accepted.splice(..0, own.accepted.iter().cloned());
    }
    let mut binding = ReviewRepository { spec, ..binding.clone() };
    binding.annotations_mut().insert(REPOSITORY_ID.to_owned(), repository.id.to_string());
    binding
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::review::pull::ForgeKind;

    const URL: &str = "https://git.example/acme";

    /// A repository's id is the length of its path.
    fn planned(more: Value, paths: &[&str], bindings: &[ReviewRepository]) -> Plan {
        let mut object = json!({"metadata": {"name": "acme", "uid": "1"}, "spec": {"url": URL, "audit": {}}});
        json_patch::merge(&mut object["spec"], &more);
        let organization: ReviewOrganization = serde_json::from_value(object).unwrap();
        let listed = |path: &&str| Listed { id: path.len() as i64, path: path.to_string(), activity: String::new() };
        let listed: Vec<_> = paths.iter().map(listed).collect();
        let bindings: Vec<_> = bindings.iter().cloned().map(Arc::new).collect();
        let place = Organization::parse(ForgeKind::GitHub, URL).unwrap();
        plan(&organization, &place, &organization.spec.selection().unwrap(), &listed, &bindings)
    }

    #[test]
    fn each_selected_repository_has_one_binding_and_none_goes_for_one_missing_line() {
        let [own] = &planned(json!({}), &["shop", "shop"], &[]).create[..] else { panic!("not one binding") };
        assert_eq!(own.spec.url, "https://git.example/acme/shop");
        let by_hand = |mode: &str| {
            let spec = json!({"url": "https://git.example/Acme/Shop.git", "mode": mode});
            ReviewRepository::new("shop", serde_json::from_value(spec).unwrap())
        };
        let alone = || vec![own.clone()];
        let cases: [(&str, Value, &[&str], _, _); 10] = [
            ("nothing changed", json!({}), &["shop"], alone(), [0, 0, 0, 0]),
            ("another letter case", json!({}), &["Shop"], alone(), [0, 0, 0, 0]),
            ("a new repository", json!({}), &["shop", "web"], alone(), [1, 0, 0, 0]),
            ("another setting", json!({"drafts": "Wait"}), &["shop"], alone(), [0, 1, 0, 0]),
            ("excluded", json!({"exclude": ["s*"]}), &[], alone(), [0, 0, 1, 0]),
            ("renamed", json!({}), &["cart"], alone(), [1, 0, 1, 0]),
            ("not listed", json!({}), &[], alone(), [0, 0, 0, 1]),
            ("bound by hand before", json!({}), &["shop"], vec![by_hand("Enforce")], [0, 0, 0, 0]),
            ("bound by hand since", json!({}), &["shop"], vec![own.clone(), by_hand("Enforce")], [0, 0, 1, 0]),
            ("observed by hand", json!({}), &["shop"], vec![by_hand("Observe")], [1, 0, 0, 0]),
        ];
        for (name, spec, paths, bindings, expected) in cases {
            let Plan { create, update, delete, unlisted, .. } = planned(spec, paths, &bindings);
            assert_eq!([create.len(), update.len(), delete.len(), unlisted.len()], expected, "{name}");
        }
    }

    #[test]
    fn a_commit_can_be_accepted_in_either_object() {
        let mut binding = planned(json!({}), &["shop"], &[]).create.remove(0);
        binding.spec.audit.as_mut().unwrap().accepted.push("b".into());
        let spec = json!({"audit": {"accepted": ["a"]}});
        let updated = planned(spec.clone(), &["shop"], &[binding]).update;
        assert_eq!(updated[0].spec.audit.as_ref().unwrap().accepted, ["b", "a"]);
        assert!(planned(spec, &["shop"], &updated).update.is_empty());
    }
}
