//! Talking to the API server: clients with deadlines, and caches fed by watches.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::Service;
use kube::api::PostParams;
use kube::client::ClientBuilder;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Config, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::limit::ConcurrencyLimitLayer;

use super::settings::Settings;
pub use crate::model::http::install_crypto;

/// Each takes a TLS connection of its own. Hundreds of new ones, in a burst, cost both ends more than waiting does.
const CALLS_AT_ONCE: usize = 12;

/// Watches idle for minutes, while any other call that takes seconds has failed. So each has its client.
#[derive(Clone)]
pub struct Clients {
    pub calls: Client,
    pub watches: Client,
}

impl Clients {
    pub fn new(config: Config) -> Result<Self, kube::Error> {
        Self::with_patience(config, Duration::from_secs(20))
    }

    fn with_patience(config: Config, patience: Duration) -> Result<Self, kube::Error> {
        install_crypto();
        let mut calls = config.clone();
        calls.connect_timeout = Some(Duration::from_secs(5));
        calls.read_timeout = Some(patience);
        // Or the time for which a connection lay idle would count against its next call.
        calls.reset_reader_on_write = true;
        // The library's own retries would resend a create for minutes. Our steps are repeated whole instead.
        calls.default_retry = false;
        let calls = ClientBuilder::try_from(calls)?.with_layer(&ConcurrencyLimitLayer::new(CALLS_AT_ONCE)).build();
        Ok(Self { calls, watches: config.try_into()? })
    }

    pub async fn infer() -> anyhow::Result<Self> {
        Ok(Self::new(Config::infer().await?)?)
    }
}

/// An error and its causes, for people. The library would print the API server's whole answer as a struct.
pub fn in_words(error: &(dyn std::error::Error + 'static)) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(kube::Error::Api(status)), _) => status.message.clone(),
        // Each of the library's layers repeats the next.
        (Some(_), _) => anyhow::Chain::new(error).next_back().unwrap_or(error).to_string(),
        (None, Some(cause)) => format!("{error}: {}", in_words(cause)),
        (None, None) => error.to_string(),
    }
}

/// Whether the objects that exist when a watch starts count as changes.
pub enum Existing {
    Announced,
    /// For a cache whose readers wait until it is filled.
    Quiet,
}

/// A cache of the watched objects, and the stream of their changes, which must be polled to fill it.
///
/// `trim` drops what the cache's readers never need.
pub fn watch<K>(
    api: Api<K>,
    config: watcher::Config,
    mut existing: Existing,
    trim: fn(&mut K),
) -> (Store<K>, impl Stream<Item = Result<K, watcher::Error>> + Send + use<K>)
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let trimmed = watcher(api, config.page_size(100)).default_backoff().modify(move |object| {
        object.meta_mut().managed_fields = None;
        trim(object);
    });
    // A list enters the cache only when it is whole. Its news is announced then, so that readers find it.
    let (listed, mut before) = (store.clone(), Vec::new());
    let changes = trimmed.reflect(writer).flat_map(move |event| {
        futures::stream::iter(match event {
            Ok(watcher::Event::Apply(object) | watcher::Event::Delete(object)) => vec![Ok(object)],
            Ok(watcher::Event::Init) => {
                before = listed.state();
                vec![]
            }
            Ok(watcher::Event::InitApply(_)) => vec![],
            Ok(watcher::Event::InitDone) => match std::mem::replace(&mut existing, Existing::Announced) {
                Existing::Announced => news(std::mem::take(&mut before), listed.state()).map(Ok).collect(),
                Existing::Quiet => vec![],
            },
            Err(error) => vec![Err(error)],
        })
    });
    (store, changes)
}

/// What went, came or changed between two lists. A watch that had to list again gets no event for any of it.
fn news<K: Resource + Clone>(before: Vec<Arc<K>>, mut after: Vec<Arc<K>>) -> impl Iterator<Item = K> {
    let mut gone: HashMap<_, _> = before.into_iter().map(|object| (object.uid(), object)).collect();
    after.retain(|new| gone.remove(&new.uid()).is_none_or(|old| old.resource_version() != new.resource_version()));
    gone.into_values().chain(after).map(Arc::unwrap_or_clone)
}

/// A cache that fills itself in the background, for objects whose changes start nothing.
pub fn filling_cache<K>(api: Api<K>, config: watcher::Config) -> Store<K>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
{
    let (store, changes) = watch(api, config, Existing::Quiet, |_| ());
    tokio::spawn(changes.for_each(async |change| {
        if let Err(error) = change {
            tracing::warn!(kind = %K::kind(&()), %error, "watch failed; retrying");
        }
    }));
    store
}

/// As [`filling_cache`], once it is filled.
pub async fn cache<K>(api: Api<K>, config: watcher::Config) -> anyhow::Result<Store<K>>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
{
    let store = filling_cache(api, config);
    store.wait_until_ready().await?;
    Ok(store)
}

/// By a name that a person gave. The API server would take what follows a slash for a subresource.
pub async fn find<K: Clone + Debug + DeserializeOwned>(api: &Api<K>, name: &str) -> kube::Result<Option<K>> {
    if super::names::is_name(name) { api.get_opt(name).await } else { Ok(None) }
}

/// Creates the object. `None` if one of its name exists, as after a step that is repeated.
pub async fn create_once<K>(api: &Api<K>, object: &K) -> kube::Result<Option<K>>
where
    K: Clone + Debug + Serialize + DeserializeOwned,
{
    match api.create(&PostParams::default(), object).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(None),
        created => created.map(Some),
    }
}

/// The object of that name, whether it is made now or was before.
pub async fn create_or_get<K>(api: &Api<K>, object: &K) -> kube::Result<K>
where
    K: Resource + Clone + Debug + Serialize + DeserializeOwned,
{
    match create_once(api, object).await? {
        Some(created) => Ok(created),
        None => api.get(&object.name_any()).await,
    }
}

/// The gateway's Service. Sandboxes have no DNS, so everyone goes by its cluster IP.
#[derive(Clone)]
pub struct GatewayService(Store<Service>);

impl GatewayService {
    pub async fn watch(clients: &Clients, settings: &Settings) -> anyhow::Result<Self> {
        let api = Api::namespaced(clients.watches.clone(), &settings.namespace);
        let only_ours = watcher::Config::default().fields(&format!("metadata.name={}", settings.gateway));
        Ok(Self(cache(api, only_ours).await?))
    }

    pub fn address(&self) -> Option<std::net::IpAddr> {
        self.0.state().first()?.spec.as_ref()?.cluster_ip.as_ref()?.parse().ok()
    }

    pub fn pod_labels(&self) -> Option<std::collections::BTreeMap<String, String>> {
        self.0.state().first()?.spec.as_ref()?.selector.clone().filter(|labels| !labels.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn the_time_that_a_connection_lay_idle_is_not_taken_from_its_next_call() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        let answer = async |uri: axum::http::Uri| {
            tokio::time::sleep(Duration::from_millis(if uri.path().ends_with("slow") { 1000 } else { 0 })).await;
            "{}"
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        let api =
            Api::<Service>::default_namespaced(Clients::with_patience(config, Duration::from_secs(4)).unwrap().calls);
        api.get("quick").await.unwrap();
        tokio::time::sleep(Duration::from_millis(3500)).await;
        api.get("slow").await.unwrap();
    }

    #[test]
    fn a_second_list_announces_what_went_came_or_changed_and_nothing_else() {
        let object = |(uid, version): (&str, &str)| -> Arc<Service> {
            Arc::new(serde_json::from_value(json!({"metadata": {"uid": uid, "resourceVersion": version}})).unwrap())
        };
        let before = [("same", "1"), ("went", "2"), ("changed", "3")].map(object);
        let after = [("same", "1"), ("came", "4"), ("changed", "5")].map(object);
        let announced: Vec<_> = news(before.into(), after.into()).filter_map(|object| object.uid()).collect();
        assert_eq!(announced, ["went", "came", "changed"]);
    }
}
