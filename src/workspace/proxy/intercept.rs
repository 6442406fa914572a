//! Answers in place of a private registry's server, and hands each request to whoever has the credential.
//!
//! The workload keeps the registry's real URLs, so lock files need no rewriting.

use std::io;

use axum::body::Body;
use axum::response::Response;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use url::Url;

use super::authority::Authority;
use super::target::{ProxyTarget, bare};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::workspace::registry::{Registries, RegistryRequest, RegistryResponse, roots, text_headers};
use crate::workspace::{DialError, server};

const REQUEST_BYTES: usize = 512 << 10;

/// Notes an error, and gives the answer to it.
pub type Deny<'a> = &'a dyn Fn(&DialError) -> Response;

pub struct Interceptor {
    registries: Box<dyn Registries>,
    urls: Vec<Url>,
    authority: Authority,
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
        Ok(Some(Self { registries, urls, authority }))
    }

    /// What the workload must trust, in PEM: our authority, and for other hosts `usual` or else this machine's own.
    pub fn trusted_roots(&self, usual: Option<String>) -> String {
        let usual = usual.unwrap_or_else(|| roots::of_this_machine(&[]).iter().map(roots::as_pem).collect());
        format!("{}\n{usual}", self.authority.certificate)
    }

    /// The registry whose server the target is.
    pub(super) fn registry_at(&self, target: &ProxyTarget) -> Option<&Url> {
        // Java reads none of the variables that name our authority, so it gets a plain tunnel and no credential.
        let can_be_read = |url: &Url| url.scheme() == "http" || (target.is_tunnel && !target.is_from_java);
        self.urls.iter().filter(|url| can_be_read(url)).find(|url| {
            url.host_str().map(bare).as_ref() == Some(&target.host) && url.port_or_known_default() == Some(target.port)
        })
    }

    /// Serves one tunnel, until either side ends it.
    pub(super) async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        registry: &Url,
        deny: Deny<'_>,
    ) -> anyhow::Result<()> {
        if registry.scheme() == "http" {
            return self.answer_all(stream, registry, deny).await;
        }
        let stream = self.authority.acceptor.accept(stream).await.inspect_err(|error| {
            if error.kind() == io::ErrorKind::InvalidData {
                deny(&DialError::Unreachable("have the tool trust the authorities in $SSL_CERT_FILE".to_owned()));
            }
        })?;
        self.answer_all(stream, registry, deny).await
    }

    async fn answer_all(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        registry: &Url,
        deny: Deny<'_>,
    ) -> anyhow::Result<()> {
        let answer =
            |request| async { anyhow::Ok(self.ask(request, registry).await.unwrap_or_else(|error| deny(&error))) };
        Ok(server::http().serve_connection(TokioIo::new(stream), service_fn(answer)).await?)
    }

    /// The request goes to the registry's server, whichever host it names.
    pub(super) async fn ask(&self, request: hyper::Request<Incoming>, registry: &Url) -> Result<Response, DialError> {
        let (head, body) = request.into_parts();
        let mut url = registry.clone();
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());
        let too_large = |_| DialError::Refused("a request to a private registry can hold at most 512 KiB".to_owned());
        let body = Limited::new(body, REQUEST_BYTES).collect().await.map_err(too_large)?.to_bytes().into();
        let request =
            RegistryRequest { method: head.method.to_string(), url, headers: text_headers(&head.headers), body };
        let RegistryResponse { head, body } = self.registries.send(request).await?;
        let mut response = Response::builder().status(head.status);
        for (name, value) in head.headers {
            response = response.header(name, value);
        }
        response.body(Body::from_stream(body)).map_err(super::unreachable)
    }
}
