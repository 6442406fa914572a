//! The object store: a volume, or S3.

use std::collections::BTreeMap;
use std::io::{self, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt};
use jiff::{SignedDuration, Timestamp};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{GetOptions, GetResult, GetResultPayload, ObjectStore, ObjectStoreExt, RetryConfig, WriteMultipart};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::refusal::Refusal;
use crate::api::settings::{Settings, StorageType, VOLUME_FOLDER};
use crate::protocol::stored::{ARTIFACTS, CACHES, Listed, StorePath, TOKENS};

/// The area, the namespace, the run, day or key, and the report, gateway or version.
const FOLDER_DEPTH: usize = 4;
/// A large file is read in parts of this size, since a request to S3 has a time limit.
const RANGE_BYTES: u64 = 64 << 20;
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// What its own "not found" says. A missing bucket, or an ingress's 404, must not pass for a change with no history.
    absent: &'static str,
}

/// Each part is escaped, so no name leads out of its namespace.
fn key(place: &StorePath) -> Path {
    Path::from_iter([&*place.area, &place.namespace].into_iter().chain(place.path.split('/')))
}

/// A gateway that was killed leaves its uploads as `NAME#NUMBER`, which no listing shows.
fn remove_unfinished(folder: &std::path::Path) {
    for file in ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten() {
        if file.file_name().as_encoded_bytes().contains(&b'#') {
            _ = std::fs::remove_file(file.path());
        }
    }
}

/// The library's own stream of a local file takes a trip to another thread for every 8 KiB.
fn in_large_chunks(found: GetResult) -> BoxStream<'static, object_store::Result<Bytes>> {
    let GetResultPayload::File(mut file, _) = found.payload else { return found.into_stream() };
    let chunks = async move {
        file.seek(SeekFrom::Start(found.range.start))?;
        let range = tokio::fs::File::from_std(file).take(found.range.end - found.range.start);
        io::Result::Ok(ReaderStream::with_capacity(range, CHUNK_BYTES))
    };
    let failed = |error: io::Error| object_store::Error::Generic { store: "volume", source: error.into() };
    chunks.try_flatten_stream().map_err(failed).boxed()
}

impl Store {
    pub fn open(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let s3 = &settings.storage.s3;
        Ok(Some(match settings.storage.kind {
            StorageType::None => return Ok(None),
            StorageType::Volume => {
                let folder = std::path::Path::new(VOLUME_FOLDER).join("store");
                std::fs::create_dir_all(&folder).context("the gateway's user cannot write to the storage volume")?;
                remove_unfinished(&folder.join(CACHES));
                Self::in_folder(&folder)?
            }
            StorageType::S3 => {
                // Our callers repeat whole steps, and have deadlines of their own.
                let retry = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(5), ..Default::default() };
                let mut builder =
                    AmazonS3Builder::from_env().with_bucket_name(&s3.bucket).with_region(&s3.region).with_retry(retry);
                if !s3.endpoint.is_empty() {
                    builder = builder.with_endpoint(&s3.endpoint).with_allow_http(s3.endpoint.starts_with("http:"));
                }
                Self::in_bucket(builder.build().context("cannot use storage.s3")?)
            }
        }))
    }

    fn in_bucket(bucket: AmazonS3) -> Self {
        Self { objects: Arc::new(bucket), absent: "NoSuchKey" }
    }

    pub fn in_folder(folder: &std::path::Path) -> object_store::Result<Self> {
        let objects = LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true);
        Ok(Self { objects: Arc::new(objects), absent: "" })
    }

    pub async fn put(&self, file: &StorePath, bytes: impl Into<Bytes>) -> Result<(), Refusal> {
        Ok(self.objects.put(&key(file), bytes.into().into()).await.map(drop)?)
    }

    /// The file appears when the upload is finished.
    pub async fn upload(&self, file: &StorePath) -> Result<WriteMultipart, Refusal> {
        Ok(WriteMultipart::new(self.objects.put_multipart(&key(file)).await?))
    }

    /// The bytes of a file of this size.
    pub fn stream(&self, file: &StorePath, size: u64) -> impl Stream<Item = object_store::Result<Bytes>> + use<> {
        let (objects, key) = (self.objects.clone(), key(file));
        let part = move |start: u64| {
            let (objects, key) = (objects.clone(), key.clone());
            let options =
                GetOptions { range: Some((start..size.min(start + RANGE_BYTES)).into()), ..GetOptions::default() };
            async move { objects.get_opts(&key, options).await.map(in_large_chunks) }
        };
        futures::stream::iter((0..size).step_by(RANGE_BYTES as usize)).then(part).try_flatten()
    }

    pub async fn get(&self, file: &StorePath) -> Result<Option<GetResult>, Refusal> {
        Ok(self.unless_absent(self.objects.get(&key(file)).await)?)
    }

    pub async fn read(&self, file: &StorePath) -> Result<Option<Bytes>, Refusal> {
        let Some(found) = self.get(file).await? else { return Ok(None) };
        Ok(Some(found.bytes().await?))
    }

    pub async fn remove(&self, file: &StorePath) -> Result<(), Refusal> {
        Ok(self.unless_absent(self.objects.delete(&key(file)).await).map(drop)?)
    }

    pub async fn list(&self, folder: &StorePath) -> Result<Vec<Listed>, Refusal> {
        self.list_since(folder, Timestamp::MIN).await
    }

    /// Only the files that were written at that time or later.
    pub async fn list_since(&self, folder: &StorePath, since: Timestamp) -> Result<Vec<Listed>, Refusal> {
        let folder = key(folder);
        let files = self.objects.list(Some(&folder));
        let files = files
            .try_filter(|file| std::future::ready(file.last_modified.timestamp_millis() >= since.as_millisecond()));
        let listed = files.map_ok(|file| {
            let path = file.location.as_ref().get(folder.as_ref().len() + 1..).unwrap_or_default();
            Listed { path: percent_encoding::percent_decode_str(path).decode_utf8_lossy().into(), bytes: file.size }
        });
        let mut listed: Vec<_> = listed.try_collect().await?;
        listed.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listed)
    }

    pub async fn prune_forever(self, kept: SignedDuration, most_bytes: u64) {
        loop {
            let now = Timestamp::now();
            let pruned = async {
                self.prune(ARTIFACTS, now - kept, most_bytes).await?;
                self.prune(TOKENS, now - SignedDuration::from_hours(7 * 24), u64::MAX).await
            };
            if let Err(error) = pruned.await {
                tracing::warn!(%error, "cannot prune the store");
            }
            tokio::time::sleep(kept.unsigned_abs().clamp(Duration::from_secs(2), Duration::from_secs(3600))).await;
        }
    }

    /// Drops the folders from before `since`, and then the oldest until the others fit.
    pub async fn prune(&self, area: &str, since: Timestamp, most_bytes: u64) -> object_store::Result<()> {
        let (mut files, mut folders) = (self.objects.list(Some(&area.into())), BTreeMap::<Path, (i64, u64)>::new());
        while let Some(file) = files.try_next().await? {
            let (written, bytes) = folders.entry(file.location.parts().take(FOLDER_DEPTH).collect()).or_default();
            (*written, *bytes) = (file.last_modified.timestamp_millis().max(*written), *bytes + file.size);
        }
        let (mut newest_first, mut total): (Vec<_>, _) = (folders.into_iter().collect(), 0);
        newest_first.sort_by_key(|(_, (written, _))| -written);
        for (folder, (written, bytes)) in newest_first {
            total += bytes;
            if written < since.as_millisecond() || total > most_bytes {
                let files = self.objects.list(Some(&folder)).map_ok(|file| file.location).boxed();
                self.objects.delete_stream(files).try_for_each(async |_| Ok(())).await?;
            }
        }
        Ok(())
    }

    fn unless_absent<T>(&self, result: object_store::Result<T>) -> object_store::Result<Option<T>> {
        match result {
            Err(error @ object_store::Error::NotFound { .. }) if error.to_string().contains(self.absent) => Ok(None),
            result => result.map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storable_name_is_measured_as_the_store_spells_it() {
        for character in (' '..='~').chain(['ö', '画']).filter(|&character| character != '/') {
            let spelled = object_store::path::PathPart::from(format!("a{character}")).as_ref().len();
            let name = |length: usize| format!("a{character}{}", "a".repeat(length - spelled));
            let is_storable = crate::review::outcome::evidence::is_storable;
            assert!(is_storable(&name(240)) && !is_storable(&name(241)), "{character}");
        }
    }

    async fn paths(store: &Store, namespace: &str) -> Vec<String> {
        let listed = store.list(&StorePath::new(ARTIFACTS, namespace, "")).await.unwrap();
        listed.into_iter().map(|file| file.path).collect()
    }

    #[tokio::test]
    async fn odd_names_come_back_and_none_leads_to_another_namespace() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path()).unwrap();
        store.put(&StorePath::new(ARTIFACTS, "shop", "run/größe 100%#1"), "a").await.unwrap();
        assert_eq!(paths(&store, "shop").await, ["run/größe 100%#1"]);
        assert_eq!(store.read(&StorePath::new(ARTIFACTS, "web", "../shop/run/größe 100%#1")).await.unwrap(), None);
    }

    #[tokio::test]
    async fn only_the_buckets_own_word_says_that_a_file_is_absent() {
        crate::api::client::install_crypto();
        for (said, is_absent) in [("<Error><Code>NoSuchKey</Code></Error>", true), ("default backend - 404", false)] {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let s3 = AmazonS3Builder::new().with_endpoint(format!("http://{}", listener.local_addr().unwrap()));
            let s3 = s3.with_allow_http(true).with_bucket_name("b").with_skip_signature(true).build().unwrap();
            let router = axum::Router::new().fallback(async move || (axum::http::StatusCode::NOT_FOUND, said));
            tokio::spawn(axum::serve(listener, router).into_future());
            let read = Store::in_bucket(s3).read(&StorePath::of_record("shop", "search")).await;
            assert_eq!(read.ok(), is_absent.then_some(None));
        }
    }

    #[tokio::test]
    async fn the_oldest_folders_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path()).unwrap();
        for path in ["z/old/a", "z/old/b/c", "a/new/a"] {
            store.put(&StorePath::new(ARTIFACTS, "shop", path), "four").await.unwrap();
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        store.prune(ARTIFACTS, Timestamp::UNIX_EPOCH, 12).await.unwrap();
        assert_eq!(paths(&store, "shop").await.len(), 3);
        store.prune(ARTIFACTS, Timestamp::UNIX_EPOCH, 11).await.unwrap();
        assert_eq!(paths(&store, "shop").await, ["a/new/a"]);
        store.prune(ARTIFACTS, Timestamp::now(), u64::MAX).await.unwrap();
        assert_eq!(paths(&store, "shop").await, [""; 0]);
    }
}
