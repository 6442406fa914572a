//! Keeps a `ReviewRepository` for each repository of a `ReviewOrganization`.
//!
//! Such a binding rests while it has no pull request. The organization's one list says when to wake it.

mod plan;
mod rest;
mod status;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::api::{DeleteParams, PostParams};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, ResourceExt};
use tokio::task::JoinHandle;

use self::plan::{Plan, is_kept_by};
pub use self::rest::{OpenPulls, rest};
use super::trouble::{Result, Trouble, Troubles};
use super::{Hub, health, sign_in};
use crate::api::client::create_once;
use crate::api::conditions::STALLED;
use crate::api::{ReviewOrganization, ReviewRepository};
use crate::forge::organization::{Directory, Organization};

/// How often the objects and their bindings are looked at in the caches.
const TICK: Duration = Duration::from_secs(1);
/// Deleting a binding loses its audit, so a repository must stay out of the list for this long.
const UNLISTED_FOR: Duration = Duration::from_secs(3600);

/// Keeps one task for each object, and starts it anew when the spec changes.
pub async fn forever(hub: Arc<Hub>, organizations: Store<ReviewOrganization>) {
    let mut tasks: HashMap<(Option<String>, Option<i64>), JoinHandle<()>> = HashMap::new();
    while hub.bindings.wait_until_ready().await.is_ok() {
        hub.context.ready().await;
        let mut outdated = std::mem::take(&mut tasks);
        for organization in organizations.state_filter(|each| each.metadata.deletion_timestamp.is_none()) {
            let key = (organization.uid(), organization.metadata.generation);
            let start = || tokio::spawn(follow(hub.clone(), organizations.clone(), organization.clone()));
            let task = outdated.remove(&key).unwrap_or_else(start);
            tasks.insert(key, task);
        }
        outdated.values().for_each(JoinHandle::abort);
        tokio::time::sleep(TICK).await;
    }
}

#[tracing::instrument(skip_all, fields(organization = %organization.name_any(), namespace = organization.namespace()))]
async fn follow(hub: Arc<Hub>, organizations: Store<ReviewOrganization>, organization: Arc<ReviewOrganization>) {
    let mut keeper = Keeper::new(&hub, &organization);
    loop {
        let trouble = keeper.pass().await.err();
        let binding = &organization.spec.binding;
        let next = Instant::now() + trouble.as_ref().map_or(binding.poll_pause(), |trouble| trouble.pause(binding));
        loop {
            if let Some(latest) = organizations.get(&ObjectRef::from_obj(&*organization))
                && let Err(error) = keeper.write_status(&latest, trouble.as_ref()).await
            {
                tracing::warn!(%error, "its status was not written; will try again");
            }
            tokio::time::sleep(TICK).await;
            if Instant::now() >= next {
                break;
            }
        }
    }
}

/// What one organization's passes keep between them.
struct Keeper<'a> {
    hub: &'a Hub,
    organization: &'a ReviewOrganization,
    /// With the version of its credential.
    session: Option<(String, Directory)>,
    /// By binding, as the last list had it.
    activity: HashMap<String, String>,
    /// The bindings whose activity changed in the last list.
    changed: HashSet<String>,
    /// By binding, since when.
    unlisted: HashMap<String, Instant>,
}

impl<'a> Keeper<'a> {
    fn new(hub: &'a Hub, organization: &'a ReviewOrganization) -> Self {
        Self {
            hub,
            organization,
            session: None,
            activity: HashMap::new(),
            changed: HashSet::new(),
            unlisted: HashMap::new(),
        }
    }

    fn own_bindings(&self) -> Vec<Arc<ReviewRepository>> {
        self.hub.bindings.state_filter(|binding| is_kept_by(binding, self.organization))
    }

    async fn pass(&mut self) -> Result<()> {
        match self.make_plan().await {
            Ok(plan) => {
                self.wake_the_active(plan.activity.clone());
                self.carry_out(plan).await
            }
            Err(trouble) => {
                if trouble.cause().is_some_and(health::needs_a_person) {
                    self.session = None;
                }
                // Hundreds of looks would only add to an outage.
                if !trouble.is_the_forges() {
                    self.wake_the_able();
                }
                Err(trouble)
            }
        }
    }

    async fn make_plan(&mut self) -> Result<Plan> {
        let spec = &self.organization.spec;
        let place = Organization::parse(spec.binding.forge, &spec.binding.url)?;
        let selection = spec.selection()?;
        let listed = self.sign_in(&place).await?.repositories().await?;
        let namespace = &self.organization.metadata.namespace;
        let beside = self.hub.bindings.state_filter(|binding| binding.metadata.namespace == *namespace);
        Ok(plan::plan(self.organization, &place, &selection, &listed, &beside))
    }

    async fn sign_in(&mut self, place: &Organization) -> Result<&Directory> {
        let address = place.address();
        let credential = self.hub.credential_for(self.organization, address);
        let Some((credential, login)) = credential.as_ref().and_then(|found| Some((found, found.forge_login()?)))
        else {
            return Err(sign_in::no_credential(address, "Add one.").into());
        };
        let session = match self.session.take().filter(|(version, _)| *version == credential.version) {
            Some(session) => session,
            None => {
                // The bindings that another credential failed are to try this one.
                self.activity.clear();
                (credential.version.clone(), place.sign_in(login, self.hub.pace(credential, address)).await?)
            }
        };
        Ok(&self.session.insert(session).1)
    }

    /// Each is woken at the next list too, since a forge's list of pull requests can trail its count of them.
    fn wake_the_active(&mut self, activity: HashMap<String, String>) {
        let changed_before = std::mem::take(&mut self.changed);
        for (binding, now) in &activity {
            let before = self.activity.get(binding);
            if before != Some(now) || changed_before.contains(binding) {
                self.wake(binding);
            }
            if before.is_some_and(|before| before != now) {
                self.changed.insert(binding.clone());
            }
        }
        self.activity = activity;
    }

    /// With no list to go by, each must look for itself. A stalled one would only be refused again.
    fn wake_the_able(&self) {
        for binding in self.own_bindings().iter().filter(|binding| !binding.is(STALLED)) {
            self.wake(&binding.name_any());
        }
    }

    fn wake(&self, binding: &str) {
        let binding = ObjectRef::new(binding).within(&self.organization.namespace().unwrap_or_default());
        if self.hub.bindings.get(&binding).is_some() {
            self.hub.wake(binding);
        }
    }

    /// One binding's trouble does not keep the others from being made.
    async fn carry_out(&mut self, Plan { create, update, mut delete, unlisted, .. }: Plan) -> Result<()> {
        self.unlisted.retain(|binding, _| unlisted.contains(binding));
        for binding in unlisted {
            if self.unlisted.entry(binding.clone()).or_insert_with(Instant::now).elapsed() >= UNLISTED_FOR {
                delete.push(binding);
            }
        }
        let api: Api<ReviewRepository> = self.hub.context.beside(self.organization);
        let mut troubles = Troubles::default();
        for name in delete {
            troubles.note(api.delete_opt(&name, &DeleteParams::default()).await.map_err(Into::into))?;
        }
        for binding in update {
            troubles
                .note(api.replace(&binding.name_any(), &PostParams::default(), &binding).await.map_err(Into::into))?;
        }
        for binding in create {
            troubles.note(create_once(&api, &binding).await.map_err(Into::into))?;
        }
        troubles.0.into_iter().next().map_or(Ok(()), Err)
    }

    /// Writes only a change.
    async fn write_status(&self, latest: &ReviewOrganization, trouble: Option<&Trouble>) -> kube::Result<()> {
        let mut status = status::status(latest, &self.own_bindings(), trouble.and_then(Trouble::cause));
        status.observed_generation = self.organization.metadata.generation.unwrap_or_default();
        if latest.status.as_ref() != Some(&status) {
            let api: Api<ReviewOrganization> = self.hub.context.beside(latest);
            let next = ReviewOrganization { status: Some(status), ..latest.clone() };
            api.replace_status(&latest.name_any(), &PostParams::default(), &next).await?;
        }
        Ok(())
    }
}
