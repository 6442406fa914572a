//! The strong gate: our approval stands while a pull request's head has a Pass. Unlike a status, no one else can give it.

use std::collections::HashMap;

use super::bound::BoundRepository;
use super::check::WantedCheck;
use super::observe::Subject;
use super::trouble::{Result, Trouble, Troubles};
use crate::review::ids::CommitId;
use crate::review::pull::approval::{OWN_APPROVAL, OwnApproval};

/// By pull request: the head for which our approval was last seen to stand, if it does.
#[derive(Default)]
pub struct OwnApprovals(HashMap<u32, Option<CommitId>>);

impl OwnApprovals {
    pub async fn follow(
        &mut self,
        repository: &BoundRepository<'_>,
        wanted: &[WantedCheck<'_>],
        troubles: &mut Troubles,
    ) -> Result<()> {
        if !repository.binding.spec.approves() {
            self.0.clear();
            return Ok(());
        }
        self.0.retain(|number, _| wanted.iter().any(|each| each.check.number == *number));
        let mut wanted: Vec<_> = wanted.iter().filter(|each| !each.keeps_what_is_posted).collect();
        // An approval that no longer applies is taken back first.
        wanted.sort_by_key(|each| each.check.is_green());
        for each in wanted {
            let Some(subject) = each.subject.filter(|subject| subject.pull.is_some()) else { continue };
            let passed = each.check.is_green().then(|| subject.head.clone());
            // The forge dismisses approvals too, a moment after a push.
            if !each.has_new_activity && self.0.get(&subject.number()) == Some(&passed) {
                continue;
            }
            self.0.remove(&subject.number());
            if troubles.note(set(repository, subject, passed.is_some()).await)?.is_some() {
                self.0.insert(subject.number(), passed);
            }
        }
        Ok(())
    }
}

pub async fn set(repository: &BoundRepository<'_>, subject: &Subject, has_passed: bool) -> Result<()> {
    let reviews = repository.forge.reviews(subject.number()).await?;
    let plan = OwnApproval::plan(&reviews, has_passed.then_some(&subject.head), repository.markers());
    for review in plan.withdraw {
        repository
            .forge
            .withdraw_approval(subject.number(), review, "The Pass that this was for no longer applies.")
            .await?;
    }
    if plan.give { give(repository, subject, "This head passed.").await } else { Ok(()) }
}

/// It does nothing for a pull request of our own account, which no forge lets it approve.
pub async fn give(repository: &BoundRepository<'_>, subject: &Subject, why: &str) -> Result<()> {
    let Some(pull) = subject.pull.as_ref().filter(|pull| !pull.is_by(repository.forge.account())) else {
        return Ok(());
    };
    // The call pins the head but not the base, so that is read just before.
    repository.unmoved(subject).await?.ok_or(Trouble::Stale)?;
    let body = repository.markers().mark(&[OWN_APPROVAL, &subject.head], why);
    Ok(repository.forge.approve(pull, &body).await?)
}
