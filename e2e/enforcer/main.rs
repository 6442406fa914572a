//! Enforces NetworkPolicy on the one-node test cluster, by turning every policy into nftables rules.

mod links;
mod rules;

use std::fmt::Debug;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

/// The rest after each pass, so that a burst of pods shares one run of `nft`.
const PAUSE: Duration = Duration::from_millis(40);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let client = Client::try_default().await?;
    let changed = Arc::new(Notify::new());
    let policies = mirror(&client, &changed).await?;
    let pods = mirror(&client, &changed).await?;
    let namespaces = mirror(&client, &changed).await?;
    let mut links = links::Links::watch(changed.clone())?;

    let mut applied = String::new();
    loop {
        let script = rules::render(&rules::Cluster {
            policies: &policies.state(),
            pods: &pods.state(),
            namespaces: &namespaces.state(),
            links: &links.current()?,
        });
        if script != applied {
            apply(&script)?;
            if applied.is_empty() {
                // `e2e/cluster enforcer on` waits for this line.
                println!("enforcing");
            }
            applied = script;
        }
        tokio::time::sleep(PAUSE).await;
        changed.notified().await;
    }
}

/// Keeps a copy of all objects of one kind, and returns once it is complete.
async fn mirror<K>(client: &Client, changed: &Arc<Notify>) -> Result<Store<K>>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let changed = changed.clone();
    let events = watcher(Api::<K>::all(client.clone()), watcher::Config::default()).default_backoff().reflect(writer);
    tokio::spawn(events.for_each(move |event| {
        match event {
            Ok(_) => changed.notify_one(),
            Err(error) => eprintln!("watching {}: {error}", K::plural(&())),
        }
        std::future::ready(())
    }));
    store.wait_until_ready().await?;
    Ok(store)
}

/// `nft` commits a whole script or none of it.
fn apply(script: &str) -> Result<()> {
    let mut nft = Command::new("nft").args(["-f", "-"]).stdin(Stdio::piped()).spawn().context("starting nft")?;
    let mut input = nft.stdin.take().context("nft has no input")?;
    input.write_all(script.as_bytes())?;
    drop(input);
    ensure!(nft.wait()?.success(), "nft refused these rules:\n{script}");
    Ok(())
}
