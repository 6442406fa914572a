//! Downloads Git LFS files by the batch API, into a mirror.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::outbound::Outbound;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::{head, inert_line};
use crate::source::LfsPointer;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
/// GitHub's limit.
const BATCH: usize = 100;
const BATCH_BYTES: usize = 4 << 20;
const AT_ONCE: usize = 8;
const REDIRECTS: usize = 5;

#[derive(Deserialize)]
struct LfsBatch {
    objects: Vec<Object>,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
    actions: Option<Actions>,
}

#[derive(Deserialize)]
struct Actions {
    download: Option<Download>,
}

#[derive(Deserialize)]
struct Download {
    href: Url,
    header: Option<BTreeMap<String, String>>,
}

/// The LFS server of one repository. `.lfsconfig` has no say in it.
pub struct LfsServer<'a> {
    pub outbound: &'a Outbound,
    /// The repository's http or https URL.
    pub url: &'a Url,
    pub authorization: Option<&'a str>,
}

impl LfsServer<'_> {
    /// Each file is checked against its pointer before it gets its place in `git_dir`.
    pub async fn download(&self, pointers: &[&LfsPointer], git_dir: &Path) -> Result<(), Cause> {
        let failed = |pointer: &LfsPointer, error: anyhow::Error| {
            let why = head(&format!("{error:#}"), 400);
            let message = format!(
                "the LFS file {} cannot be had ({why}); check that it was pushed, and that a credential covers {}",
                pointer.path, self.url,
            );
            Cause::new(Reason::LfsFileMissing, inert_line(&message))
        };
        for pointers in pointers.chunks(BATCH) {
            let downloads = &self.ask(pointers).await.map_err(|error| failed(pointers[0], error))?;
            let store = |pointer| async move {
                let stored = self.store(pointer, downloads, git_dir).await;
                stored.map_err(|error| failed(pointer, error))
            };
            stream::iter(pointers.iter().copied()).map(Ok).try_for_each_concurrent(AT_ONCE, store).await?;
        }
        Ok(())
    }

    /// Where to get each object, by its id.
    async fn ask(&self, pointers: &[&LfsPointer]) -> anyhow::Result<HashMap<String, Download>> {
        let repository = self.url.as_str().trim_end_matches('/').trim_end_matches(".git");
        let objects: Vec<_> =
            pointers.iter().map(|pointer| json!({"oid": pointer.oid, "size": pointer.size})).collect();
        let body = json!({"operation": "download", "transfers": ["basic"], "objects": objects});
        let mut request =
            self.outbound.client(self.url).await?.post(format!("{repository}.git/info/lfs/objects/batch"));
        request = request.header("accept", MEDIA_TYPE).header("content-type", MEDIA_TYPE).body(body.to_string());
        if let Some(authorization) = self.authorization {
            request = request.header("authorization", authorization);
        }
        let mut answer = request.send().await?;
        ensure!(answer.status().is_success(), "the server answered {}", answer.status());
        let mut bytes = Vec::new();
        while let Some(chunk) = answer.chunk().await? {
            bytes.extend(chunk);
            ensure!(bytes.len() <= BATCH_BYTES, "the server's answer is too long");
        }
        // The parser's words could quote a token.
        let batch: LfsBatch = serde_json::from_slice(&bytes).ok().context("the server does not speak Git LFS")?;
        Ok(batch.objects.into_iter().filter_map(|object| Some((object.oid, object.actions?.download?))).collect())
    }

    async fn store(
        &self,
        pointer: &LfsPointer,
        downloads: &HashMap<String, Download>,
        git_dir: &Path,
    ) -> anyhow::Result<()> {
        let mut answer = self.get(downloads.get(&pointer.oid).context("the server does not have it")?).await?;
        let unfinished = tempfile::NamedTempFile::new_in(git_dir)?;
        let mut file = tokio::fs::File::from_std(unfinished.reopen()?);
        let mut hash = Sha256::new();
        let mut left = pointer.size;
        while let Some(chunk) = answer.chunk().await.map_err(reqwest::Error::without_url)? {
            left = left.checked_sub(chunk.len() as u64).context("it is larger than its pointer says")?;
            hash.update(&chunk);
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        ensure!(hex::encode(hash.finalize()) == pointer.oid, "its content is not what its pointer says");
        let place = pointer.place_in(git_dir);
        tokio::fs::create_dir_all(place.parent().unwrap_or(git_dir)).await?;
        unfinished.persist(place)?;
        Ok(())
    }

    /// Sends only the headers that the server gave for this download, and none of them after a redirect.
    async fn get(&self, download: &Download) -> anyhow::Result<reqwest::Response> {
        let mut url = download.href.clone();
        let mut headers = download.header.clone().unwrap_or_default();
        for _ in 0..=REDIRECTS {
            let mut request = self.outbound.client(&url).await?.get(url.clone());
            for (name, value) in std::mem::take(&mut headers) {
                request = request.header(name, value);
            }
            // A signed URL is a credential.
            let answer = request.send().await.map_err(reqwest::Error::without_url)?;
            if answer.status().is_success() {
                return Ok(answer);
            }
            let location = answer.headers().get("location").filter(|_| answer.status().is_redirection());
            url = url.join(location.with_context(|| format!("the server answered {}", answer.status()))?.to_str()?)?;
        }
        bail!("the server redirects too often")
    }
}
