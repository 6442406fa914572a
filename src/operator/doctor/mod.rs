//! Checks an installation from outside, with the user's own rights. Each failure comes with its remedy.

mod sandbox;

use anyhow::{Context, anyhow, ensure};
use k8s_openapi::api::admissionregistration::v1::ValidatingAdmissionPolicyBinding;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::authorization::v1::{SubjectAccessReview, SubjectAccessReviewSpec};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Secret};
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::api::{ListParams, PostParams};
use kube::{Api, Client, ResourceExt};

pub use self::sandbox::probe;
use super::sandbox::needed_rights;
use crate::api::ClusterReviewPolicy;
use crate::api::client::in_words;
use crate::api::installed::check_definitions;
use crate::api::settings::{CONFIG_MAP, Settings, StorageType};
use crate::credentials::{self, Credential};
use crate::protocol::stored;
use crate::review::text::count;

pub enum Diagnosis {
    Fine(String),
    /// It works, with a limit that the installer should know of.
    Warning(String),
    Broken(String),
}

impl From<anyhow::Result<String>> for Diagnosis {
    fn from(result: anyhow::Result<String>) -> Self {
        let error = match result {
            Ok(text) => return Self::Fine(text),
            Err(error) => error,
        };
        let remedy = match error.downcast_ref() {
            Some(kube::Error::Api(status)) if status.message.contains("is forbidden: User") => {
                "; run this as a cluster administrator"
            }
            _ => "",
        };
        Self::Broken(in_words(&*error) + remedy)
    }
}

/// Tells each check's name and finding as soon as it is known.
///
/// Fails if the cluster does not answer, or does not know the user.
pub async fn examine(client: &Client, namespace: &str, mut tell: impl FnMut(&str, Diagnosis)) -> kube::Result<()> {
    tell("Kubernetes", version(client.apiserver_version().await?).into());
    tell("CRDs", check_definitions(client).await.map(|()| "current".to_owned()).into());
    let settings = match settings(client, namespace).await {
        Ok(settings) => settings,
        Err(error) => {
            tell("Installation", Err(error).into());
            return Ok(());
        }
    };
    tell("Installation", deployments(client, &settings).await.into());
    tell("Storage", storage(client, &settings).await);
    tell("Rights", rights(client, &settings).await.into());
    tell("Admission", admission(client).await.into());
    tell("Credentials", credentials(client, &settings).await.into());
    tell("Cluster policies", cluster_policies(client).await.into());
    if let Err(error) = sandbox::examine(client, &settings, &mut tell).await {
        tell("Sandbox", Err(error.context("cannot try a sandbox")).into());
    }
    Ok(())
}

fn version(version: Info) -> anyhow::Result<String> {
    let minor: u32 = version.minor.trim_end_matches('+').parse()?;
    ensure!(minor >= 30, "{} has no ValidatingAdmissionPolicy; upgrade to 1.30 or later", version.git_version);
    Ok(version.git_version)
}

async fn settings(client: &Client, namespace: &str) -> anyhow::Result<Settings> {
    let (name, key) = CONFIG_MAP;
    let found = Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(name).await?;
    let json = found.and_then(|found| found.data?.remove(key));
    let json =
        json.with_context(|| format!("{namespace} holds no installation; install the chart, or give its --namespace"))?;
    Settings::parse(json.as_bytes())
        .context("the chart is of another version than this command; use one version for both")
}

async fn deployments(client: &Client, settings: &Settings) -> anyhow::Result<String> {
    let namespace = &settings.namespace;
    for name in [&settings.controller, &settings.gateway] {
        let found = Api::<Deployment>::namespaced(client.clone(), namespace).get_opt(name).await?;
        let available = found.and_then(|deployment| deployment.status?.available_replicas).unwrap_or(0);
        ensure!(available > 0, "{name} has no ready pod; see `kubectl -n {namespace} logs deployment/{name}`");
    }
    Ok(format!("{} is running; this command is {}", settings.image, env!("CARGO_PKG_VERSION")))
}

async fn storage(client: &Client, settings: &Settings) -> Diagnosis {
    let Settings { namespace, gateway, storage, .. } = settings;
    if storage.kind == StorageType::None {
        return Diagnosis::Warning("there is none: no full log or artifact is kept, and no record expires".to_owned());
    }
    let check = async {
        let claim = Api::<PersistentVolumeClaim>::namespaced(client.clone(), namespace).get_opt(gateway).await?;
        let phase = claim.filter(|_| storage.kind == StorageType::Volume).and_then(|claim| claim.status?.phase);
        ensure!(
            phase.is_none_or(|phase| phase == "Bound"),
            "the claim {gateway} has no volume; set storage.volume.storageClassName, or another storage.type"
        );
        let answer = stored::ask(client, &format!("{namespace}/{gateway}"), stored::HEALTH, "").await;
        answer.context("the API server must reach the gateway's port 8083, and the gateway its store")?;
        Ok("the store answers through the API server".to_owned())
    };
    check.await.into()
}

async fn rights(client: &Client, settings: &Settings) -> anyhow::Result<String> {
    let needed = needed_rights(settings);
    let mut missing = Vec::new();
    for (account, attributes) in &needed {
        let spec = SubjectAccessReviewSpec {
            user: Some(format!("system:serviceaccount:{}:{account}", settings.namespace)),
            resource_attributes: Some(attributes.clone()),
            ..Default::default()
        };
        let question = SubjectAccessReview { spec, ..Default::default() };
        let answer = Api::all(client.clone()).create(&PostParams::default(), &question).await?.status;
        if !answer.is_some_and(|answer| answer.allowed) {
            let [verb, resource] =
                [&attributes.verb, &attributes.resource].map(|word| word.clone().unwrap_or_default());
            missing.push(format!("{account} may not {verb} {resource}"));
        }
    }
    ensure!(missing.is_empty(), "{}; restore the chart's roles with `helm upgrade`", missing.join(", "));
    Ok(format!("{} granted", count(needed.len(), "right")))
}

async fn admission(client: &Client) -> anyhow::Result<String> {
    for name in ["reviewrun-sandboxes", "reviewrun-authorship"] {
        let binding = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone()).get_opt(name).await?;
        let actions = binding.and_then(|binding| binding.spec?.validation_actions).unwrap_or_default();
        ensure!(
            actions.iter().any(|action| action == "Deny"),
            "the policy {name} is not bound with Deny; run `helm upgrade`"
        );
    }
    Ok("the operator is confined, and results cannot be forged".to_owned())
}

async fn cluster_policies(client: &Client) -> anyhow::Result<String> {
    let all = Api::<ClusterReviewPolicy>::all(client.clone()).list(&ListParams::default()).await?.items;
    for policy in &all {
        let name = policy.name_any();
        policy.spec.check().map_err(|fault| anyhow!("{name} makes each run that it selects Inconclusive: {fault}"))?;
    }
    Ok(if all.is_empty() {
        "none, so each team sets its own minimum".to_owned()
    } else {
        format!("{} valid", all.len())
    })
}

async fn credentials(client: &Client, settings: &Settings) -> anyhow::Result<String> {
    let api = Api::<Secret>::namespaced(client.clone(), &settings.namespace);
    let secrets = api.list(&ListParams::default().labels(credentials::LABEL)).await?.items;
    let mut faults: Vec<_> = secrets.iter().filter_map(|secret| Credential::of(secret).fault()).collect();
    for name in &settings.sandbox.image_pull_secrets {
        faults.extend(
            api.get_opt(name).await?.is_none().then(|| format!("the pull secret {name} does not exist; create it")),
        );
    }
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    Ok(format!("{} well formed", count(secrets.len(), "Secret")))
}
