//! When an organization's binding may stop polling, and for how long.

use std::time::{Duration, Instant};

use kube::{Resource, ResourceExt};

use crate::api::{ReviewOrganization, ReviewRepository};

/// A resting binding still follows its branches' protection and its audit.
const LONGEST_REST: Duration = Duration::from_secs(1800);
/// The organization's list must first show the repository with none. One that is opened just as another closes changes no count.
const POLLS_BEFORE_REST: u32 = 2;

/// What a binding has seen of its repository's open pull requests.
#[derive(Clone, Copy, Default)]
pub enum OpenPulls {
    #[default]
    NoneSeen,
    Some,
    NoneSince(Instant),
}

impl OpenPulls {
    pub fn note(&mut self, has_pulls: bool) {
        if has_pulls {
            *self = Self::Some;
        } else if matches!(self, Self::Some) {
            *self = Self::NoneSince(Instant::now());
        }
    }
}

/// How long the binding may rest, if it is idle and an organization is there to wake it.
pub fn rest(binding: &ReviewRepository, pulls: OpenPulls) -> Option<Duration> {
    let poll = binding.spec.poll_pause();
    let is_idle = match pulls {
        OpenPulls::NoneSeen => true,
        OpenPulls::Some => false,
        OpenPulls::NoneSince(closing) => closing.elapsed() >= poll.saturating_mul(POLLS_BEFORE_REST),
    };
    let has_organization = binding.owner_references().iter().any(|owner| owner.kind == ReviewOrganization::kind(&()));
    if !is_idle || !has_organization {
        return None;
    }
    let longest = binding.spec.audit.as_ref().map_or(LONGEST_REST, |audit| audit.commits_pause().min(LONGEST_REST));
    // So that they do not all wake at once.
    let share = 0.5 + fastrand::f64() / 2.0;
    Some(longest.mul_f64(share).max(poll))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn binding_of(owner: &str) -> ReviewRepository {
        let owners = json!([{"apiVersion": "reviewrun.dev/v1alpha1", "kind": owner, "name": "acme", "uid": "1"}]);
        let spec = json!({"url": "https://git.example/acme/shop", "pollInterval": "5s"});
        serde_json::from_value(json!({"metadata": {"ownerReferences": owners}, "spec": spec})).unwrap()
    }

    fn after(looks: &[bool]) -> OpenPulls {
        let mut pulls = OpenPulls::default();
        looks.iter().for_each(|&has_pulls| pulls.note(has_pulls));
        pulls
    }

    #[test]
    fn only_an_organizations_binding_rests_and_not_until_a_list_has_shown_it_idle() {
        let two_polls_ago = Instant::now() - Duration::from_secs(10);
        let cases = [
            ("never had one", "ReviewOrganization", after(&[false]), true),
            ("has one", "ReviewOrganization", after(&[false, true]), false),
            ("the last has just closed", "ReviewOrganization", after(&[true, false, false]), false),
            ("it closed two polls ago", "ReviewOrganization", OpenPulls::NoneSince(two_polls_ago), true),
            ("nothing would wake it", "Application", after(&[false]), false),
        ];
        for (name, owner, pulls, rests) in cases {
            assert_eq!(rest(&binding_of(owner), pulls).is_some(), rests, "{name}");
        }
    }
}
