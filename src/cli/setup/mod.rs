//! `reviewrun FORGE setup`: from nothing to a gated repository. This is the part that all forges share.

pub mod github;
pub mod with_token;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::runtime::wait::await_condition;
use serde_json::{Value, json};

use super::cluster::{Cluster, ClusterArgs};
use super::input;
use super::output::print;
use crate::api::conditions::{READY, REQUIRED};
use crate::api::{Mode, ReviewRepository, names};
use crate::credentials;
use crate::forge::Address;
use crate::review::digest::digest;
use crate::review::reason::Reason;
use crate::review::text::inert;
use crate::review::verdict::EXIT_BAD_INPUT;

const PATIENCE: Duration = Duration::from_secs(60);
const SECOND_LOOK: Duration = Duration::from_secs(4);

/// A credential's secrets, by key.
type Secrets = BTreeMap<&'static str, String>;

#[derive(clap::Args)]
struct BindingArgs {
    /// The repository, as https://HOST/OWNER/NAME
    url: String,
    /// A file that holds the webhook's secret [default: no webhooks, only polling]
    #[arg(long, value_name = "FILE")]
    webhook_secret_file: Option<PathBuf>,
    /// A base branch to gate; repeat it for more [default: the default branch]
    #[arg(long = "branch", value_name = "NAME")]
    branches: Vec<String>,
    /// Review by this ReviewPolicy instead of the base's .reviewrun.yaml
    #[arg(long, value_name = "NAME")]
    policy_ref: Option<String>,
    /// Report under another check name, to try it out
    #[arg(long)]
    observe: bool,
    /// The ReviewRepository's name [default: the repository's]
    #[arg(long)]
    name: Option<String>,
    /// Where the operator is installed
    #[arg(long, default_value = "reviewrun-system", value_name = "NAMESPACE")]
    operator_namespace: String,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl BindingArgs {
    fn secrets(&self, token_file: Option<&Path>) -> anyhow::Result<Secrets> {
        let mut secrets = Secrets::new();
        if let Some(path) = token_file {
            let token = read(path)?;
            ensure!(
                token.chars().all(|character| character.is_ascii_graphic()),
                "--token-file holds more than a token; leave only the token in it"
            );
            secrets.insert("token", token);
        }
        if let Some(path) = &self.webhook_secret_file {
            secrets.insert("webhookSecret", read(path)?);
        }
        Ok(secrets)
    }

    /// The binding's spec, as far as these options give it.
    fn spec(&self, address: &Address) -> Value {
        let mode = if self.observe { Mode::Observe } else { Mode::Enforce };
        let mut spec = json!({"url": address.url(), "mode": mode, "branches": self.branches, "audit": {}});
        if !address.forge.is_default() {
            spec["forge"] = json!(address.forge);
        }
        if let Some(policy) = &self.policy_ref {
            spec["policyRef"] = json!(policy);
        }
        spec
    }

    async fn store_credential(&self, cluster: &Cluster, address: &Address, mut secrets: Secrets) -> anyhow::Result<()> {
        secrets.extend([("urls", address.url()), ("namespaces", cluster.namespace.clone())]);
        let id = digest(&(address.url(), &cluster.namespace), 8);
        let name = format!("{}-{}-{id}", address.forge.lowercase(), names::slug(&address.name, 40));
        let data: BTreeMap<_, _> = secrets.into_iter().map(|(key, value)| (key, ByteString(value.into()))).collect();
        let metadata = json!({"name": name, "labels": {credentials::LABEL: "true"}});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        let api = Api::<Secret>::namespaced(cluster.clients.calls.clone(), &self.operator_namespace);
        api.patch(&name, &PatchParams::apply("reviewrun").force(), &Patch::Apply(secret)).await?;
        Ok(())
    }

    /// Safe to repeat. It returns the binding once the operator has tried it.
    async fn bind(&self, cluster: &Cluster, address: &Address, spec: Value) -> anyhow::Result<ReviewRepository> {
        let name = self.name.clone().unwrap_or_else(|| names::slug(&address.name, 40));
        // Any change has the operator look again at once.
        let metadata = json!({"name": name, "annotations": {"reviewrun.dev/set-up-at": jiff::Timestamp::now()}});
        let binding = json!({"apiVersion": "reviewrun.dev/v1alpha1", "kind": "ReviewRepository", "metadata": metadata, "spec": spec});
        let apply = PatchParams::apply("reviewrun").force();
        let applied = cluster.api::<ReviewRepository>().patch(&name, &apply, &Patch::Apply(binding)).await?;

        // A status that stays the same is not written, so nothing says when an earlier one has been confirmed.
        if applied.status.is_some_and(|status| status.observed_generation > 0) {
            tokio::time::sleep(SECOND_LOOK).await;
        }
        let is_tried = |binding: Option<&ReviewRepository>| {
            binding.and_then(|binding| binding.status.as_ref()).is_some_and(|status| {
                Some(status.observed_generation) >= applied.metadata.generation
                    && status.conditions.iter().any(|each| each.type_ == READY && each.reason != Reason::NoCredential)
            })
        };
        let watched = Api::<ReviewRepository>::namespaced(cluster.clients.watches.clone(), &cluster.namespace);
        let tried = tokio::time::timeout(PATIENCE, await_condition(watched, &name, is_tried)).await;
        let tried =
            tried.context("the operator has not used the credential; check its pod, and --operator-namespace")?;
        tried?.context("the ReviewRepository was deleted")
    }
}

/// Says what is left to do. `hint` follows that list.
fn report(binding: &ReviewRepository, cluster: &Cluster, hint: &str) -> anyhow::Result<ExitCode> {
    let conditions = binding.status.as_ref().map(|status| &status.conditions[..]).unwrap_or_default();
    let unmet = conditions.iter().filter(|each| [READY, REQUIRED].contains(&&*each.type_) && each.status != "True");
    let left: String = unmet.map(|condition| format!("  - {}\n", inert(&condition.message))).collect();
    print(&format!("{} is bound in the namespace {}.\n", binding.spec.url, cluster.namespace))?;
    if left.is_empty() {
        print(&format!("Nothing is left to do: merges need the check {}.\n", binding.spec.check_name()))?;
    } else {
        print(&format!("What is left:\n{left}{hint} `kubectl get reviewrepositories` shows the progress.\n"))?;
    }
    Ok(if binding.is(READY) { ExitCode::SUCCESS } else { EXIT_BAD_INPUT.into() })
}

/// The binding once the operator has seen the new protection, or else as it was.
async fn await_required(cluster: &Cluster, binding: ReviewRepository) -> ReviewRepository {
    let watched = Api::<ReviewRepository>::namespaced(cluster.clients.watches.clone(), &cluster.namespace);
    let name = binding.metadata.name.clone().unwrap_or_default();
    let is_required = |binding: Option<&ReviewRepository>| {
        let mut conditions = binding.iter().flat_map(|binding| &binding.status).flat_map(|status| &status.conditions);
        conditions.any(|each| {
            each.type_ == REQUIRED
                && each.reason != Reason::CheckNotRequired
                && each.reason != Reason::ApprovalNotRequired
        })
    };
    match tokio::time::timeout(PATIENCE, await_condition(watched, &name, is_required)).await {
        Ok(Ok(Some(required))) => required,
        _ => binding,
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = input::text(path)?.trim().replace("\r\n", "\n");
    ensure!(!text.is_empty(), "{} is empty", path.display());
    Ok(text)
}
