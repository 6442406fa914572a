//! `reviewrun github setup`: from nothing to a gated repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::runtime::wait::await_condition;
use serde_json::json;

use super::cluster::{Cluster, ClusterArgs};
use super::input;
use super::output::print;
use crate::api::conditions::{READY, REQUIRED};
use crate::api::{Mode, ReviewRepository, names};
use crate::credentials;
use crate::github::Address;
use crate::review::digest::digest;

const PATIENCE: Duration = Duration::from_secs(60);
const SECOND_LOOK: Duration = Duration::from_secs(4);
const PERMISSIONS: [(&str, &str); 7] = [
    ("checks", "write"),
    ("pull_requests", "write"),
    ("issues", "write"),
    ("contents", "read"),
    ("statuses", "read"),
    ("merge_queues", "read"),
    ("members", "read"),
];
const EVENTS: [&str; 7] =
    ["pull_request", "pull_request_review", "issue_comment", "check_run", "check_suite", "status", "merge_group"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a repository, and say what is left to do at GitHub
    Setup(Setup),
}

#[derive(clap::Args)]
pub struct Setup {
    /// The repository, as https://HOST/OWNER/NAME
    url: String,
    /// The GitHub App's ID. With no App and no token, this prints how to make the App
    #[arg(long, requires = "private_key", value_name = "ID")]
    app_id: Option<u64>,
    /// The App's .pem file
    #[arg(long, requires = "app_id", value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// A file that holds a token, to report commit statuses with no App
    #[arg(long, conflicts_with = "app_id", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A file that holds the webhook's secret [default: no webhooks, only polling]
    #[arg(long, value_name = "FILE")]
    webhook_secret_file: Option<PathBuf>,
    /// Where GitHub can reach the Service reviewrun-webhooks, ending in /github
    #[arg(long, value_name = "URL")]
    webhook_url: Option<String>,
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

pub fn run(Command::Setup(setup): Command) -> anyhow::Result<ExitCode> {
    let address = Address::parse(&setup.url)?;
    let values = setup.credential()?;
    if setup.app_id.is_none() && setup.token_file.is_none() {
        print(&setup.how_to_make_the_app(&address)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    setup.cluster.run(async |cluster| {
        let binding = setup.bind(&cluster, &address, values).await?;
        let conditions = binding.status.map(|status| status.conditions).unwrap_or_default();
        let unmet = conditions.iter().filter(|each| [READY, REQUIRED].contains(&&*each.type_) && each.status != "True");
        let left: String = unmet.map(|condition| format!("  - {}\n", condition.message)).collect();
        let bound = format!("{} is bound in the namespace {}.\n", address.url(), cluster.namespace);
        print(&match left.is_empty() {
            true => format!("{bound}Nothing is left to do: merges need the check {}.\n", binding.spec.check_name()),
            false => format!(
                "{bound}What is left:\n{}GitHub offers a check once it has passed on a pull request. \
                 `kubectl get reviewrepositories` shows the progress.\n",
                crate::review::text::inert(&left)
            ),
        })?;
        let is_ready = conditions.iter().any(|each| each.type_ == READY && each.status == "True");
        Ok(if is_ready { ExitCode::SUCCESS } else { crate::review::verdict::EXIT_BAD_INPUT.into() })
    })
}

impl Setup {
    fn credential(&self) -> anyhow::Result<BTreeMap<&'static str, String>> {
        let mut values = BTreeMap::from_iter(self.app_id.map(|id| ("appId", id.to_string())));
        let files = [
            ("privateKey", &self.private_key),
            ("token", &self.token_file),
            ("webhookSecret", &self.webhook_secret_file),
        ];
        for (key, path) in files {
            values.extend(path.as_deref().map(read).transpose()?.map(|value| (key, value)));
        }
        let is_key = values.get("privateKey").is_none_or(|key| key.starts_with("-----BEGIN"));
        ensure!(is_key, "--private-key is not a .pem file; generate one on the App's settings page");
        let is_token = values.get("token").is_none_or(|token| token.chars().all(|c| c.is_ascii_graphic()));
        ensure!(is_token, "--token-file holds more than a token; leave only the token in it");
        Ok(values)
    }

    fn how_to_make_the_app(&self, address: &Address) -> anyhow::Result<String> {
        let mut form = url::Url::parse(&format!("{}/organizations/{}/settings/apps/new", address.site, address.owner))?;
        form.query_pairs_mut()
            .extend_pairs([("name", format!("reviewrun-{}", address.owner)), ("url", address.url())])
            .extend_pairs([("public", "false"), ("webhook_active", &self.webhook_url.is_some().to_string())])
            .extend_pairs(self.webhook_url.iter().map(|url| ("webhook_url", url)))
            .extend_pairs(PERMISSIONS)
            .extend_pairs(self.webhook_url.iter().flat_map(|_| EVENTS).map(|event| ("events[]", event)));
        let secret = if self.webhook_url.is_some() { " --webhook-secret-file FILE" } else { "" };
        Ok(format!(
            "1. Create the App. This form is filled in; for a personal account, leave /organizations/{owner} out:\n   {form}\n\
             2. On its page, note the App ID and generate a private key.\n\
             3. Under Install App, install it on {owner}/{name}.\n\
             4. Run: reviewrun github setup {url} --app-id ID --private-key FILE{secret}\n",
            owner = address.owner,
            name = address.name,
            url = address.url(),
        ))
    }

    /// Safe to repeat. It returns the binding once the operator has tried it.
    async fn bind(
        &self,
        cluster: &Cluster,
        address: &Address,
        mut values: BTreeMap<&str, String>,
    ) -> anyhow::Result<ReviewRepository> {
        let apply = PatchParams::apply("reviewrun").force();
        values.extend([("urls", address.url()), ("namespaces", cluster.namespace.clone())]);
        let secret_name =
            format!("github-{}-{}", names::slug(&address.name, 40), digest(&(address.url(), &cluster.namespace), 8));
        let data: BTreeMap<_, _> =
            values.into_iter().map(|(key, value)| (key, k8s_openapi::ByteString(value.into()))).collect();
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret_name, "labels": {credentials::LABEL: "true"}}, "data": data});
        let secrets = Api::<Secret>::namespaced(cluster.clients.calls.clone(), &self.operator_namespace);
        secrets.patch(&secret_name, &apply, &Patch::Apply(secret)).await?;

        let name = self.name.clone().unwrap_or_else(|| names::slug(&address.name, 40));
        let mode = if self.observe { Mode::Observe } else { Mode::Enforce };
        let mut spec = json!({"url": address.url(), "mode": mode, "branches": self.branches, "audit": {}});
        if let Some(policy) = &self.policy_ref {
            spec["policyRef"] = json!(policy);
        }
        // Any change has the operator look again at once.
        let metadata = json!({"name": name, "annotations": {"reviewrun.dev/set-up-at": jiff::Timestamp::now()}});
        let binding = json!({"apiVersion": "reviewrun.dev/v1alpha1", "kind": "ReviewRepository", "metadata": metadata, "spec": spec});
        let applied = cluster.api::<ReviewRepository>().patch(&name, &apply, &Patch::Apply(binding)).await?;

        // A status that stays the same is not written, so nothing says when an earlier one has been confirmed.
        if applied.status.is_some_and(|status| status.observed_generation > 0) {
            tokio::time::sleep(SECOND_LOOK).await;
        }
        let is_tried = |binding: Option<&ReviewRepository>| {
            binding.and_then(|binding| binding.status.as_ref()).is_some_and(|status| {
                Some(status.observed_generation) >= applied.metadata.generation
                    && status.conditions.iter().any(|each| each.type_ == READY && each.reason != "NoCredential")
            })
        };
        let watched = Api::<ReviewRepository>::namespaced(cluster.clients.watches.clone(), &cluster.namespace);
        let tried = tokio::time::timeout(PATIENCE, await_condition(watched, &name, is_tried)).await;
        let tried =
            tried.context("the operator has not used the credential; check its pod, and --operator-namespace")?;
        tried?.context("the ReviewRepository was deleted")
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = input::text(path)?.trim().replace("\r\n", "\n");
    ensure!(!text.is_empty(), "{} is empty", path.display());
    Ok(text)
}
