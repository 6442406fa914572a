//! Takes a runner's log and artifacts, as one tar archive, into the store.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use kube::ResourceExt;
use tokio::sync::Semaphore;

use super::callers::RunnerCaller;
use super::refusal::Refusal;
use super::store::Store;
use super::{Gateway, for_readers};
use crate::api::names;
use crate::protocol::UPLOAD_PATIENCE;
use crate::protocol::stored::StorePath;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// Above what a runner gathers, with room for the archive's headers and for masks longer than their secrets.
const ARCHIVE_BYTES: usize = 192 << 20;
/// Bounds the memory that they take.
static UPLOADS: Semaphore = Semaphore::const_new(2);
const PUTS_AT_ONCE: usize = 8;

pub async fn keep(State(gateway): State<Arc<Gateway>>, runner: RunnerCaller, body: Body) -> Result<(), Refusal> {
    let _turn = UPLOADS.acquire().await;
    let unreadable =
        |error: &dyn std::fmt::Display| Cause::new(Reason::UploadFailed, format!("the upload failed: {error}"));
    // Read before any refusal, which a runner that is still sending would not hear.
    let archive = tokio::time::timeout(UPLOAD_PATIENCE, axum::body::to_bytes(body, ARCHIVE_BYTES)).await;
    let archive = archive.map_err(|error| unreadable(&error))?.map_err(|error| unreadable(&error))?;
    let (store, namespace) = (gateway.store()?, runner.repository().namespace);
    let folder = StorePath::of_report(&namespace, &runner.run.name_any(), &names::report(&runner.run, &runner.status));
    let files = unpack(&archive).map_err(|error| unreadable(&error))?;
    let puts: Vec<_> = files.into_iter().map(|(name, bytes)| put(store, folder.join(&name), bytes)).collect();
    let puts = futures::stream::iter(puts).buffer_unordered(PUTS_AT_ONCE).try_collect::<()>();
    tokio::try_join!(puts, for_readers::admit(&gateway, &namespace)).map(drop)
}

async fn put(store: &Store, file: StorePath, bytes: Bytes) -> Result<(), Refusal> {
    store.put(&file, bytes).await
}

fn unpack(archive: &Bytes) -> io::Result<Vec<(String, Bytes)>> {
    let file = |entry: io::Result<tar::Entry<&[u8]>>| {
        let entry = entry?;
        let (start, size) = (entry.raw_file_position() as usize, entry.size() as usize);
        let content = archive.get(start..start.saturating_add(size)).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((entry.path()?.to_string_lossy().into_owned(), archive.slice_ref(content)))
    };
    tar::Archive::new(&archive[..]).entries()?.map(file).collect()
}
