//! The gateway's cache, as a pod reaches it. An entry is a tar stream and then its SHA-256.

use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::{Body, Response, StatusCode};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::link::Link;
use crate::protocol::{self, CacheRequest, CallError};
use crate::review::outcome::Cause;
use crate::workspace::cache::{CacheEntry, CacheLookup, Digesting, Pack, Slot, Vacancy, failed};

/// How long the gateway or its store may be away before the work is done without them.
const PATIENCE: Duration = Duration::from_secs(5);
const CHUNK_BYTES: usize = 256 << 10;
const DIGEST_BYTES: u64 = 32;

pub fn find<'a>(link: &'a Link, slot: &Slot, deadline: Instant) -> CacheLookup<'a> {
    let request = CacheRequest { slot: slot.clone(), architecture: std::env::consts::ARCH.to_owned() };
    let remote = GatewayCache { link, query: request.query() };
    while Instant::now() < deadline {
        let Ok(answer) = remote.get(protocol::CACHE_FIND) else { break };
        match answer.status() {
            StatusCode::OK => return CacheLookup::Entry(Box::new(remote)),
            StatusCode::CREATED => return CacheLookup::Vacancy(Box::new(RemoteVacancy { remote, held: Some(answer) })),
            _ => {}
        }
    }
    CacheLookup::Nothing
}

struct GatewayCache<'a> {
    link: &'a Link,
    query: String,
}

impl GatewayCache<'_> {
    fn path(&self, route: &str) -> String {
        format!("{route}?{}", self.query)
    }

    fn get(&self, route: &str) -> Result<Response, Cause> {
        self.link.insist_for(PATIENCE, async |client| client.get(self.link.gateway, &self.path(route)).await)
    }
}

impl CacheEntry for GatewayCache<'_> {
    fn write(&self, out: &mut dyn Write) -> Result<(), Cause> {
        let mut response = self.get(protocol::CACHE)?;
        let mut tar_left = response.content_length().unwrap_or(0).saturating_sub(DIGEST_BYTES);
        let (mut out, mut stored_digest) = (Digesting::new(out), Vec::new());
        while let Some(chunk) = self.link.runtime.block_on(response.chunk()).map_err(failed)? {
            let (tar, rest) = chunk.split_at(tar_left.min(chunk.len() as u64) as usize);
            tar_left -= tar.len() as u64;
            out.write_all(tar).map_err(failed)?;
            stored_digest.extend_from_slice(rest);
        }
        if stored_digest == out.finish() { Ok(()) } else { Err(failed("the entry is damaged")) }
    }

    fn discard(&self) {
        let path = self.path(protocol::CACHE_DISCARD);
        _ = self.link.insist_for(PATIENCE, async |client| client.upload(self.link.gateway, &path, Bytes::new()).await);
    }
}

struct RemoteVacancy<'a> {
    remote: GatewayCache<'a>,
    /// The gateway keeps others waiting while this answer is open.
    held: Option<Response>,
}

impl Vacancy for RemoteVacancy<'_> {
    fn fill(self: Box<Self>, pack: Pack) -> Result<(), Cause> {
        let mut upload = StreamedRequest::start(self.remote.link, self.remote.path(protocol::CACHE));
        let sent = send_with_digest(pack, &mut upload);
        upload.finish(sent)
    }
}

fn send_with_digest(pack: Pack, upload: &mut StreamedRequest) -> Result<(), Cause> {
    let mut out = BufWriter::with_capacity(CHUNK_BYTES, upload);
    let mut tar = Digesting::new(&mut out);
    pack(&mut tar)?;
    let digest = tar.finish();
    out.write_all(&digest).and_then(|()| out.flush()).map_err(failed)
}

impl Drop for RemoteVacancy<'_> {
    fn drop(&mut self) {
        drop(self.held.take());
        // The connection closes only while the runtime runs.
        self.remote.link.runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
    }
}

/// A request whose body is written piece by piece.
struct StreamedRequest<'a> {
    link: &'a Link,
    chunks: mpsc::Sender<io::Result<Bytes>>,
    request: JoinHandle<Result<(), CallError>>,
    /// Set if the request ended before its body did.
    early_answer: Option<Result<(), Cause>>,
}

impl<'a> StreamedRequest<'a> {
    fn start(link: &'a Link, path: String) -> Self {
        let (chunks, mut receiver) = mpsc::channel(4);
        let body = Body::wrap_stream(futures::stream::poll_fn(move |context| receiver.poll_recv(context)));
        let (client, gateway) = (link.client.clone(), link.gateway);
        let request = link.runtime.spawn(async move { client.upload(gateway, &path, body).await });
        Self { link, chunks, request, early_answer: None }
    }

    fn send(&mut self, chunk: io::Result<Bytes>) {
        if self.early_answer.is_none() {
            self.early_answer = self.link.runtime.block_on(async {
                tokio::select! {
                    Ok(()) = self.chunks.send(chunk) => None,
                    answer = &mut self.request => Some(outcome(answer)),
                }
            });
        }
    }

    /// Breaks the body off unless all was sent, so that the gateway keeps no part of it.
    fn finish(mut self, sent: Result<(), Cause>) -> Result<(), Cause> {
        if sent.is_err() {
            self.send(Err(io::ErrorKind::UnexpectedEof.into()));
        }
        drop(self.chunks);
        sent.and(self.early_answer.unwrap_or_else(|| outcome(self.link.runtime.block_on(self.request))))
    }
}

fn outcome(answer: Result<Result<(), CallError>, tokio::task::JoinError>) -> Result<(), Cause> {
    answer.map_err(failed)?.map_err(CallError::into_cause)
}

/// After an early answer the rest is dropped, and [`StreamedRequest::finish`] tells why.
impl Write for StreamedRequest<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(Bytes::copy_from_slice(bytes)));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
