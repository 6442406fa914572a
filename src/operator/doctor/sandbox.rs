//! Tries a real sandbox: Pod Security, and one probe first without the NetworkPolicy and then with it.

use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use k8s_openapi::api::core::v1::{Namespace, Pod, Service};
use kube::api::{DeleteParams, LogParams, PostParams};
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Resource, ResourceExt};

use super::Diagnosis;
use crate::api::settings::Settings;
use crate::api::{ReviewRun, names};
use crate::operator::run::plan::{has_ended, trouble};
use crate::operator::sandbox::{namespace, pod};
use crate::protocol::{CANARY_PORT, SANDBOX_PORT};
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;

/// What the probe's pod runs. It prints a 1 or a 0 for the gateway's open port, its canary, and the API server.
pub fn probe(gateway: std::net::IpAddr, awaits_policy: bool) -> String {
    let reaches =
        |address: SocketAddr| (0..3).any(|_| TcpStream::connect_timeout(&address, Duration::from_millis(700)).is_ok());
    let started = Instant::now();
    let as_expected =
        || reaches((gateway, SANDBOX_PORT).into()) && reaches((gateway, CANARY_PORT).into()) != awaits_policy;
    while !as_expected() && started.elapsed() < Duration::from_secs(10) {
        std::thread::sleep(Duration::from_millis(200));
    }
    let api_server = std::env::var("KUBERNETES_SERVICE_HOST")
        .ok()
        .and_then(|host| Some((host.parse::<std::net::IpAddr>().ok()?, 443)));
    let targets = [Some((gateway, SANDBOX_PORT)), Some((gateway, CANARY_PORT)), api_server];
    targets.map(|target| if target.is_some_and(|target| reaches(target.into())) { '1' } else { '0' }).iter().collect()
}

struct SandboxTrial<'a> {
    client: &'a Client,
    settings: &'a Settings,
    namespace: Namespace,
    gateway: std::net::IpAddr,
}

pub async fn examine(
    client: &Client,
    settings: &Settings,
    tell: &mut impl FnMut(&str, Diagnosis),
) -> anyhow::Result<()> {
    let service = Api::<Service>::namespaced(client.clone(), &settings.namespace)
        .get(&settings.gateway)
        .await?
        .spec
        .unwrap_or_default();
    let gateway = service.cluster_ip.unwrap_or_default().parse().context("the gateway's Service has no cluster IP")?;
    let mut wanted = namespace::namespace("", &ReviewRun::new("doctor", Default::default()), settings);
    wanted.labels_mut().remove(names::RUN_UID);
    wanted.metadata.generate_name = Some("reviewrun-doctor-".to_owned());
    let namespaces = Api::all(client.clone());
    let trial = SandboxTrial {
        client,
        settings,
        gateway,
        namespace: namespaces.create(&PostParams::default(), &wanted).await?,
    };
    let result = trial.run(&service.selector.unwrap_or_default(), tell).await;
    namespaces.delete(&trial.namespace.name_any(), &DeleteParams::default()).await?;
    result
}

impl SandboxTrial<'_> {
    fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace.name_any())
    }

    async fn run(
        &self,
        gateway_labels: &std::collections::BTreeMap<String, String>,
        tell: &mut impl FnMut(&str, Diagnosis),
    ) -> anyhow::Result<()> {
        let create = PostParams::default();
        self.api().create(&create, &namespace::service_account()).await?;
        for secret in namespace::pull_secrets(self.client, self.settings).await? {
            self.api().create(&create, &secret).await?;
        }
        tell("Pod Security", self.pod_security().await.into());

        let control = self.probe("control", false).await.map(|printed| {
            let (reached, second_route) = printed.split_once('\n').unwrap_or((&printed, ""));
            let routes = match second_route {
                "" => Diagnosis::Fine("a sandbox has no second default route".to_owned()),
                refusal => Diagnosis::Broken(refusal.to_owned()),
            };
            tell("Routes", routes);
            reached.to_owned()
        });
        self.api().create(&create, &namespace::network_policy(&self.settings.namespace, gateway_labels)).await?;
        let fenced = match control.as_deref() {
            Ok("110" | "111") => self.probe("fenced", true).await.map(|printed| printed.chars().take(3).collect()),
            Ok(_) => Err(anyhow::anyhow!(
                "even with no policy a pod cannot reach both gateway ports; check the Service, and other policies"
            )),
            Err(_) => control,
        };
        tell("NetworkPolicy", match fenced.as_deref() {
            Ok("100") => Diagnosis::Fine("enforced; the same probe got through without the policy".to_owned()),
            Ok("101") => Diagnosis::Warning("enforced, but a sandbox reaches the API server, as it may any service of its node; run sandboxes on other nodes".to_owned()),
            Ok("110" | "111") => Diagnosis::Broken("not enforced, so no reviewer will run code; install a network plugin that enforces it".to_owned()),
            Ok(_) => Diagnosis::Broken("it cuts a sandbox off from the gateway too; check that the plugin applies policy after Service translation".to_owned()),
            Err(_) => fenced.into(),
        });
        Ok(())
    }

    fn pod(&self, name: &str, awaits_policy: bool) -> Pod {
        let mut pod = pod::pod(name, &Reviewer::default(), &self.namespace, self.gateway, self.settings);
        for runner in pod.spec.iter_mut().flat_map(|spec| &mut spec.containers) {
            let expectation = awaits_policy.then(|| "--awaits-policy".to_owned());
            runner.args = Some(["probe".to_owned(), self.gateway.to_string()].into_iter().chain(expectation).collect());
        }
        pod
    }

    async fn pod_security(&self) -> anyhow::Result<String> {
        let mut as_root = self.pod("as-root", false);
        as_root.spec.iter_mut().for_each(|spec| spec.security_context = None);
        match self.api().create(&PostParams { dry_run: true, ..PostParams::default() }, &as_root).await {
            Err(kube::Error::Api(status)) if status.message.contains("PodSecurity") => {
                Ok("a pod that may run as root is refused".to_owned())
            }
            Err(error) => Err(error.into()),
            Ok(_) => bail!(
                "a sandbox admits a pod that may run as root; enable the PodSecurity admission plugin, with no exemption for it"
            ),
        }
    }

    /// What [`probe`] printed and, on a further line, why a runner would refuse the pod's routes.
    async fn probe(&self, name: &str, awaits_policy: bool) -> anyhow::Result<String> {
        let pods = self.api::<Pod>();
        let mut pod = pods.create(&PostParams::default(), &self.pod(name, awaits_policy)).await?;
        while !has_ended(&pod) {
            let trouble = trouble(Some(&pod), &Reviewer::default(), self.settings, jiff::Timestamp::now());
            if let Some(cause) = trouble.filter(|cause| cause.reason != Reason::Crashed) {
                bail!("the probe did not run: {cause}");
            }
            tokio::time::sleep(Duration::from_millis(300)).await;
            pod = pods.get(name).await?;
        }
        Ok(pods.logs(name, &LogParams::default()).await?.trim().to_owned())
    }
}
