//! Answers in place of a private registry's server, and hands each request to whoever has the credential.
//!
//! The workload keeps the registry's real URLs, so lock files need no rewriting.

use std::io::{self, Cursor};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use axum::body::Body;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use socket2::Socket;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::runtime::Runtime;
use url::Url;

use super::authority::Authority;
use super::head::{ProxyTarget, bare};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::workspace::DialError;
use crate::workspace::registry::{Registries, RegistryRequest, RegistryResponse, roots, text_headers};

const REQUEST_BYTES: usize = 512 << 10;

/// Notes an error, and gives the status and the text to answer with.
pub type Deny<'a> = &'a dyn Fn(&DialError) -> (u16, String);

pub struct Interceptor {
    registries: Box<dyn Registries>,
    urls: Vec<Url>,
    authority: Authority,
    runtime: Runtime,
}

impl Interceptor {
    /// `None` if there is no registry.
    pub fn new(registries: Box<dyn Registries>) -> Result<Option<Self>, Cause> {
        let urls = registries.urls();
        if urls.is_empty() {
            return Ok(None);
        }
        let failed =
            |error| Cause::new(Reason::WorkspaceFailed, format!("cannot open a way to the registries: {error}"));
        let authority =
            Authority::for_hosts(urls.iter().filter_map(Url::host_str).map(bare).collect()).map_err(failed)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Some(Self { registries, urls, authority, runtime: runtime.map_err(|error| failed(error.into()))? }))
    }

    /// What the workload must trust, in PEM: our authority, and for other hosts `usual` or else this machine's own.
    pub fn trusted_roots(&self, usual: Option<String>) -> String {
        let usual = usual.unwrap_or_else(|| roots::of_this_machine(&[]).iter().map(roots::as_pem).collect());
        format!("{}\n{usual}", self.authority.certificate)
    }

    /// The registry whose server the target is.
    pub(super) fn registry_at(&self, target: &ProxyTarget) -> Option<&Url> {
        // Java reads none of the variables that name our authority, so it gets a plain tunnel and no credential.
        let can_be_read = |url: &Url| url.scheme() == "http" || (target.forwarded.is_none() && !target.is_from_java);
        self.urls.iter().filter(|url| can_be_read(url)).find(|url| {
            url.host_str().map(bare).as_ref() == Some(&target.host) && url.port_or_known_default() == Some(target.port)
        })
    }

    /// Serves one connection, which begins with `received`, until either side ends it.
    pub(super) fn serve(&self, client: &Socket, received: Vec<u8>, registry: &Url, deny: Deny) -> io::Result<()> {
        client.set_nonblocking(true)?;
        // In a pod it is a TCP socket, which is read and written in the same way.
        let client = UnixStream::from(OwnedFd::from(client.try_clone()?));
        self.runtime.block_on(async {
            let (input, output) = tokio::net::UnixStream::from_std(client)?.into_split();
            let stream = tokio::io::join(Cursor::new(received).chain(input), output);
            if registry.scheme() == "http" {
                return self.answer_all(stream, registry, deny).await;
            }
            let stream = self.authority.acceptor.accept(stream).await.inspect_err(|error| {
                if error.kind() == io::ErrorKind::InvalidData {
                    deny(&DialError::Unreachable("have the tool trust the authorities in $SSL_CERT_FILE".to_owned()));
                }
            })?;
            self.answer_all(stream, registry, deny).await
        })
    }

    async fn answer_all(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        registry: &Url,
        deny: Deny<'_>,
    ) -> io::Result<()> {
        let answer = |request| async move {
            match self.ask(request, registry).await {
                Ok(RegistryResponse { head, body }) => {
                    let mut response = hyper::Response::builder().status(head.status);
                    for (name, value) in head.headers {
                        response = response.header(name, value);
                    }
                    response.body(Body::from_stream(body))
                }
                Err(error) => {
                    let (status, message) = deny(&error);
                    hyper::Response::builder().status(status).body(Body::from(message))
                }
            }
        };
        // Without a tunnel, the client's next request may be for another host.
        let mut server = http1::Builder::new();
        server.keep_alive(registry.scheme() == "https");
        server.serve_connection(TokioIo::new(stream), service_fn(answer)).await.map_err(io::Error::other)
    }

    /// The request goes to the registry's server, whichever host it names.
    async fn ask(&self, request: hyper::Request<Incoming>, registry: &Url) -> Result<RegistryResponse, DialError> {
        let (head, body) = request.into_parts();
        let mut url = registry.clone();
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());
        let too_large = |_| DialError::Refused("a request to a private registry can hold at most 512 KiB".to_owned());
        let body = Limited::new(body, REQUEST_BYTES).collect().await.map_err(too_large)?.to_bytes().into();
        let request =
            RegistryRequest { method: head.method.to_string(), url, headers: text_headers(&head.headers), body };
        self.registries.send(request).await
    }
}
