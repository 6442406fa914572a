//! Cache entries in the store: who may make a missing one, how large they may be together, and when they go.

mod images;
pub mod routes;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use jiff::{SignedDuration, Timestamp};
use object_store::WriteMultipart;
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, Semaphore};

use self::images::LastDigests;
use super::refusal::Refusal;
use super::store::Store;
use crate::api::settings::Settings;
use crate::protocol::stored::{CACHES, StorePath};
use crate::review::outcome::Cause;
use crate::workspace::cache::{CacheKey, failed};

/// The chart's own, for an upgrade that reuses values from before they existed.
const DEFAULT_BYTES: u64 = 4 << 30;
const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_hours(168);

/// The two files in an entry's folder. Writing the second puts off its eviction.
const ENTRY: &str = "entry";
const USED: &str = "used";
/// With the size of a part, these bound the memory that uploads take.
const UPLOADS_AT_ONCE: usize = 4;
const PARTS_AT_ONCE: usize = 2;
/// Room is made each time an upload has grown by this much.
const ROOM_STEP: u64 = 64 << 20;

pub struct Caches {
    store: Store,
    most_bytes: u64,
    lifetime: SignedDuration,
    vacancies: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    uploads: Semaphore,
    /// What uploads under way have taken.
    incoming_bytes: AtomicU64,
    last_digests: LastDigests,
}

/// A key in its namespace.
pub struct NamespacedKey {
    pub namespace: String,
    pub key: CacheKey,
    /// Entries from before this time are not used.
    pub not_before: Option<Timestamp>,
}

pub enum StoreLookup {
    Entry,
    /// Others wait for as long as this lives.
    Vacancy(OwnedMutexGuard<()>),
    /// Another runner still holds the vacancy.
    Awaited,
}

impl NamespacedKey {
    fn folder(&self) -> StorePath {
        StorePath::new(CACHES, &self.namespace, self.key.name.as_str())
    }
}

impl Caches {
    /// `None` if there is no store, or no room in it for caches.
    pub fn start(store: Option<Store>, settings: &Settings) -> anyhow::Result<Option<Arc<Self>>> {
        let Some(store) = store else { return Ok(None) };
        let most_bytes = settings.storage.max_caches.as_ref().map_or(Ok(DEFAULT_BYTES), parse_size::parse_size)?;
        let caches = Arc::new(Self::new(store, most_bytes, settings.retention.caches.unwrap_or(DEFAULT_LIFETIME)));
        tokio::spawn(caches.clone().evict_forever());
        Ok((most_bytes > 0).then_some(caches))
    }

    fn new(store: Store, most_bytes: u64, lifetime: SignedDuration) -> Self {
        let uploads = Semaphore::new(UPLOADS_AT_ONCE);
        let (vacancies, incoming_bytes, last_digests) = Default::default();
        Self { store, most_bytes, lifetime, vacancies, uploads, incoming_bytes, last_digests }
    }

    pub async fn find(&self, wanted: &NamespacedKey, patience: Duration) -> Result<StoreLookup, Refusal> {
        if self.locate(wanted).await?.is_some() {
            return Ok(StoreLookup::Entry);
        }
        let vacancy = self.vacancy(&wanted.key.name).lock_owned();
        let Ok(vacancy) = tokio::time::timeout(patience, vacancy).await else { return Ok(StoreLookup::Awaited) };
        Ok(if self.locate(wanted).await?.is_some() { StoreLookup::Entry } else { StoreLookup::Vacancy(vacancy) })
    }

    /// The entry's size and its bytes.
    pub async fn read(
        &self,
        wanted: &NamespacedKey,
    ) -> Result<(u64, impl Stream<Item = object_store::Result<Bytes>> + use<>), Refusal> {
        let (folder, size) = self.locate(wanted).await?.ok_or_else(|| failed("the entry is gone"))?;
        let (store, used) = (self.store.clone(), folder.join(USED));
        tokio::spawn(async move { store.put(&used, "").await });
        Ok((size, self.store.stream(&folder.join(ENTRY), size)))
    }

    pub async fn discard(&self, wanted: &NamespacedKey) -> Result<(), Refusal> {
        let Some((folder, _)) = self.locate(wanted).await? else { return Ok(()) };
        self.store.remove(&folder.join(ENTRY)).await
    }

    /// Stores nothing unless the body comes to its end.
    pub async fn write(
        &self,
        wanted: &NamespacedKey,
        body: impl Stream<Item = Result<Bytes, Cause>>,
    ) -> Result<(), Refusal> {
        let _turn = self.uploads.acquire().await;
        let file = wanted.folder().join(&wanted.key.versions[0]).join(ENTRY);
        let mut upload = self.store.upload(&file).await?;
        let mut reserved = 0;
        let stored = match self.receive(body, &mut upload, &mut reserved).await {
            Ok(()) => upload.finish().await.map(drop).map_err(Refusal::from),
            Err(refusal) => {
                _ = upload.abort().await;
                Err(refusal)
            }
        };
        self.incoming_bytes.fetch_sub(reserved, Ordering::Relaxed);
        self.evict().await;
        stored
    }

    async fn receive(
        &self,
        body: impl Stream<Item = Result<Bytes, Cause>>,
        upload: &mut WriteMultipart,
        reserved: &mut u64,
    ) -> Result<(), Refusal> {
        let (mut body, mut size) = (pin!(body), 0);
        while let Some(chunk) = body.next().await.transpose()? {
            size += chunk.len() as u64;
            // The rest is still read: a runner that is sending would not hear the refusal.
            if size > self.most_bytes {
                continue;
            }
            if size > *reserved + ROOM_STEP {
                *reserved += ROOM_STEP;
                self.incoming_bytes.fetch_add(ROOM_STEP, Ordering::Relaxed);
                self.evict().await;
            }
            upload.wait_for_capacity(PARTS_AT_ONCE).await?;
            upload.put(chunk);
        }
        if size > self.most_bytes {
            return Err(failed(format!("its {size} bytes are more than the chart's storage.maxCaches")).into());
        }
        Ok(())
    }

    async fn evict_forever(self: Arc<Self>) {
        loop {
            self.evict().await;
            tokio::time::sleep(Duration::from_secs(3600)).await;
        }
    }

    async fn evict(&self) {
        let room = self.most_bytes.saturating_sub(self.incoming_bytes.load(Ordering::Relaxed));
        if let Err(error) = self.store.prune(CACHES, Timestamp::now() - self.lifetime, room).await {
            tracing::warn!(%error, "cannot evict cache entries");
        }
    }

    /// The folder and size of the best entry that is young enough.
    async fn locate(&self, wanted: &NamespacedKey) -> Result<Option<(StorePath, u64)>, Refusal> {
        let oldest = (Timestamp::now() - self.lifetime).max(wanted.not_before.unwrap_or(Timestamp::MIN));
        let files = self.store.list_since(&wanted.folder(), oldest).await?;
        Ok(wanted.key.versions.iter().find_map(|version| {
            let file = files.iter().find(|file| file.path == format!("{version}/{ENTRY}"))?;
            Some((wanted.folder().join(version), file.bytes))
        }))
    }

    fn vacancy(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut vacancies = self.vacancies.lock();
        vacancies.retain(|_, vacancy| vacancy.strong_count() > 0);
        let vacancy = vacancies.get(name).and_then(Weak::upgrade).unwrap_or_default();
        vacancies.insert(name.to_owned(), Arc::downgrade(&vacancy));
        vacancy
    }
}

#[cfg(test)]
mod tests {
    use futures::{TryStreamExt, stream};
    use tempfile::TempDir;

    use super::*;

    const MOMENT: Duration = Duration::from_millis(30);

    fn caches(most_bytes: u64) -> (TempDir, Caches) {
        let folder = TempDir::new().unwrap();
        let store = Store::in_folder(folder.path()).unwrap();
        (folder, Caches::new(store, most_bytes, SignedDuration::from_hours(1)))
    }

    fn wanted(name: &str, versions: &[&str]) -> NamespacedKey {
        let key = CacheKey { name: name.into(), versions: versions.iter().map(ToString::to_string).collect() };
        NamespacedKey { namespace: "shop".to_owned(), key, not_before: None }
    }

    async fn write(caches: &Caches, wanted: &NamespacedKey, text: &'static str) -> Result<(), Refusal> {
        tokio::time::sleep(MOMENT).await;
        caches.write(wanted, stream::iter([Ok(text.into())])).await
    }

    async fn read(caches: &Caches, wanted: &NamespacedKey) -> Option<String> {
        let chunks: Vec<_> = caches.read(wanted).await.ok()?.1.try_collect().await.unwrap();
        String::from_utf8(chunks.concat()).ok()
    }

    #[tokio::test]
    async fn one_runner_gets_the_vacancy_and_the_others_its_entry() {
        let (_folder, caches) = caches(100);
        let wanted = wanted("a", &["any"]);
        let first = caches.find(&wanted, MOMENT).await.unwrap();
        assert!(matches!(first, StoreLookup::Vacancy(_)));
        assert!(matches!(caches.find(&wanted, MOMENT).await.unwrap(), StoreLookup::Awaited));

        drop(first);
        let second = caches.find(&wanted, MOMENT).await.unwrap();
        assert!(matches!(second, StoreLookup::Vacancy(_)));
        let fill = async {
            write(&caches, &wanted, "files").await.unwrap();
            drop(second);
        };
        let (third, ()) = tokio::join!(caches.find(&wanted, Duration::from_secs(60)), fill);
        assert!(matches!(third.unwrap(), StoreLookup::Entry));
    }

    #[tokio::test]
    async fn the_nearest_version_serves_unless_it_is_too_old_or_another_namespaces() {
        let (_folder, mut caches) = caches(100);
        write(&caches, &wanted("a", &["parent"]), "near").await.unwrap();
        write(&caches, &wanted("a", &["root"]), "far").await.unwrap();
        let child = || wanted("a", &["child", "parent", "root"]);
        assert_eq!(read(&caches, &child()).await.as_deref(), Some("near"));
        assert_eq!(read(&caches, &wanted("a", &["stranger"])).await, None);
        assert_eq!(read(&caches, &NamespacedKey { namespace: "web".to_owned(), ..child() }).await, None);

        tokio::time::sleep(MOMENT).await;
        assert_eq!(read(&caches, &NamespacedKey { not_before: Some(Timestamp::now()), ..child() }).await, None);
        caches.lifetime = SignedDuration::from_millis(1);
        assert_eq!(read(&caches, &child()).await, None);
    }

    #[tokio::test]
    async fn the_least_recently_used_goes_first() {
        let (_folder, caches) = caches(8);
        let [a, b, c] = ["a", "b", "c"].map(|name| wanted(name, &["any"]));
        write(&caches, &a, "four").await.unwrap();
        write(&caches, &b, "four").await.unwrap();
        tokio::time::sleep(MOMENT).await;
        read(&caches, &a).await.unwrap();
        while caches.store.list(&a.folder()).await.unwrap().len() < 2 {
            tokio::time::sleep(MOMENT).await;
        }
        write(&caches, &c, "four").await.unwrap();
        assert_eq!(read(&caches, &b).await, None);
        assert!(read(&caches, &a).await.is_some() && read(&caches, &c).await.is_some());
    }

    #[tokio::test]
    async fn an_upload_that_is_too_large_or_broken_off_leaves_nothing() {
        let (_folder, caches) = caches(4);
        let wanted = wanted("a", &["any"]);
        assert!(write(&caches, &wanted, "five!").await.unwrap_err().1.message.contains("storage.maxCaches"));
        assert!(caches.write(&wanted, stream::iter([Ok("ha".into()), Err(failed("reset"))])).await.is_err());
        assert_eq!(read(&caches, &wanted).await, None);
    }
}
