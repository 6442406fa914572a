//! Clears `NeedsHuman` while the code owners' approvals of this very head stand, and no longer.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use kube::api::DeleteParams;
use kube::runtime::reflector::ObjectRef;

use super::records::Tracked;
use super::subject::Subject;
use super::sync::{Item, Sync};
use super::trouble::Result;
use crate::api::{ReviewRecord, ReviewRun, ReviewWaiver};
use crate::github::types::{Membership, Review, User};
use crate::github::{codeowners, escaped};
use crate::protocol;
use crate::review::finding::State;
use crate::review::text::{head, some_of};
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

/// Each person's standing review. A comment changes no one's.
pub fn standing(reviews: &[Review]) -> BTreeMap<&str, &Review> {
    let decisive = reviews.iter().filter(|review| !matches!(review.state.as_str(), "COMMENTED" | "PENDING"));
    decisive
        .filter_map(|review| Some((review.user.as_ref().filter(|user| !user.is_bot())?.login.as_str(), review)))
        .collect()
}

impl Sync<'_> {
    pub async fn weigh_approvals(&self, item: &Item) -> Result<()> {
        let Some(run) = item.run.as_ref().filter(|run| item.is_stirred && run.verdict().is_some()) else {
            return Ok(());
        };
        let name = format!("{}-{}", item.record.name, item.subject.head);
        let watched = ObjectRef::new(&name).within(&self.binding.namespace().unwrap_or_default());
        let is_approved = self.context.caches.waivers.get(&watched).is_some();
        if !is_approved && run.verdict() != Some(Verdict::NeedsHuman) {
            return Ok(());
        }
        let approvers = self.approvers(&item.subject, &item.record).await?;
        let suffices = !approvers.is_empty() && self.lacking_owner(run, &approvers).await?.is_none();
        if suffices && !is_approved {
            let by = head(&approvers.iter().map(|login| format!("github:{login}")).collect::<Vec<_>>().join(", "), 320);
            let (reason, head) = ("approved on the pull request".to_owned(), Some(item.subject.head.clone()));
            let record = self.api::<ReviewRecord>().get(&item.record.name).await?;
            self.vouch(&record, &name, Waiver { by, reason, head, ..Waiver::default() }).await?;
        } else if is_approved && !suffices {
            self.api::<ReviewWaiver>().delete_opt(&name, &DeleteParams::default()).await?;
        }
        Ok(())
    }

    /// Who approves this head, by review or by command, and has the right to now.
    pub async fn approvers(&self, subject: &Subject, record: &Tracked) -> Result<Vec<String>> {
        let mut reviews = self.reviews(subject.number()).await?;
        reviews.retain(|review| self.markers().read(&review.body, &[]).is_none());
        let mut claimed: BTreeSet<_> = record.state.approvers.iter().cloned().collect();
        let is_of_this_head = |review: &Review| {
            let is_later = record.seen(subject).is_some_and(|seen| review.id > seen.last_review);
            is_later && review.commit_id.as_ref() == Some(&subject.head)
        };
        for (login, review) in standing(&reviews) {
            match review.state.as_str() {
                "APPROVED" if is_of_this_head(review) => _ = claimed.insert(login.to_owned()),
                "CHANGES_REQUESTED" => _ = claimed.remove(login),
                _ => {}
            }
        }
        let mut approvers = Vec::new();
        for login in claimed {
            if self.may_decide(subject, &login) && self.repo.may_write(&login).await? {
                approvers.push(login);
            }
        }
        Ok(approvers)
    }

    /// The first approval that is still missing, in words. Any approver will do for a path that no one owns.
    pub async fn lacking_owner(&self, cached: &ReviewRun, approvers: &[String]) -> Result<Option<String>> {
        let run = self.runs.live(cached).await?.unwrap_or_else(|| cached.clone());
        let frozen =
            run.status.as_ref().and_then(|s| Some((s.policy.as_ref()?, s.commits.as_ref()?, s.record.as_ref()?)));
        let Some((policy, commits, record)) = frozen else { return Ok(Some("a finished round.".to_owned())) };
        let mut paths = self.outline(&run).await?.protected(policy);
        // Blockers that a comment ignores, or that no reviewer is left for, are settled by this approval too.
        let findings = self.api::<ReviewRecord>().get(record).await?.spec.ledger.findings.into_iter();
        let escalated = findings.filter(|entry| {
            let finding = &entry.finding;
            let is_ignored = finding.ignored.as_ref().is_some_and(|ignore| ignore.added_by_change);
            entry.blocker && finding.state != State::Fixed && (is_ignored || finding.state == State::Open)
        });
        paths.extend(escalated.filter_map(|entry| entry.finding.file));

        let file: String =
            self.context.ask_gateway(protocol::CODEOWNERS, &self.span(&commits.base, &commits.head)).await?;
        let mut owned: BTreeMap<_, _> = codeowners::owners(&file, &paths).into_iter().zip(paths).collect();
        owned.remove(&vec![]);
        for (owners, path) in owned {
            if !self.has_one_of(&owners, approvers).await? {
                return Ok(Some(format!("an approval of {path} from one of {}.", some_of(&owners))));
            }
        }
        Ok(None)
    }

    async fn has_one_of(&self, owners: &[String], approvers: &[String]) -> Result<bool> {
        for owner in owners {
            for login in approvers {
                if self.is_owner(owner, login).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn is_owner(&self, owner: &str, login: &str) -> Result<bool> {
        let Some(name) = owner.strip_prefix('@') else {
            let user = self.repo.find::<User>(&format!("/users/{}", escaped(login))).await?;
            return Ok(user.and_then(|user| user.email).is_some_and(|email| email.eq_ignore_ascii_case(owner)));
        };
        let Some((organization, team)) = name.split_once('/') else { return Ok(name.eq_ignore_ascii_case(login)) };
        let [organization, team, login] = [organization, team, login].map(escaped);
        let found =
            self.repo.find::<Membership>(&format!("/orgs/{organization}/teams/{team}/memberships/{login}")).await?;
        Ok(found.is_some_and(|membership| membership.state == "active"))
    }
}
