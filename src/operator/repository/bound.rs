//! A binding that has signed in: what every step of a pass is given. No step changes it.

use kube::core::NamespaceResourceScope;
use kube::{Api, Resource, ResourceExt};

use super::observe::Subject;
use super::runs::Runs;
use super::trouble::Result;
use crate::api::{Mode, ReviewRepository, ReviewRun};
use crate::forge::Forge;
use crate::operator::context::Context;
use crate::protocol::{self, Span};
use crate::review::change::outline::Outline;
use crate::review::ids::CommitId;
use crate::review::pull::PullDetail;
use crate::review::pull::markers::Markers;

pub struct BoundRepository<'a> {
    pub context: &'a Context,
    pub binding: &'a ReviewRepository,
    pub forge: &'a dyn Forge,
    pub runs: Runs<'a>,
    pub check_name: String,
}

impl<'a> BoundRepository<'a> {
    pub fn new(context: &'a Context, binding: &'a ReviewRepository, forge: &'a dyn Forge) -> Self {
        Self { context, binding, forge, runs: Runs::of(context, binding), check_name: binding.spec.check_name() }
    }

    pub fn namespace(&self) -> String {
        self.binding.namespace().unwrap_or_default()
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        self.context.beside(self.binding)
    }

    pub fn is_enforced(&self) -> bool {
        self.binding.spec.mode == Mode::Enforce
    }

    pub fn markers(&self) -> Markers<'_> {
        Markers { check: &self.check_name, account: self.forge.account() }
    }

    pub fn span(&self, base: &str, head: &CommitId) -> Span {
        let repository =
            protocol::RepositoryRef { namespace: self.namespace(), url: self.forge.address().url(), whole: false };
        Span { repository, base: base.into(), head: head.clone() }
    }

    pub async fn outline(&self, run: &ReviewRun) -> Result<Outline> {
        let Some(commits) = run.status.as_ref().and_then(|status| status.commits.as_ref()) else {
            return Ok(Outline::default());
        };
        Ok(self.context.ask_gateway(protocol::OUTLINE, &self.span(&commits.base, &commits.head)).await?)
    }

    /// The pull request, if it is still open with the head and the base that the pass began with.
    pub async fn unmoved(&self, subject: &Subject) -> Result<Option<PullDetail>> {
        let is_unmoved = |PullDetail { pull, .. }: &PullDetail| {
            pull.is_open && pull.head.commit == subject.head && pull.base == subject.base
        };
        Ok(self.forge.pull(subject.number()).await?.filter(is_unmoved))
    }
}
