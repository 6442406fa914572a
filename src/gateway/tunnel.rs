//! `CONNECT`: a way out for `setup`, to the hosts that both the policy and the installer allow.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Method;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::callers::RunnerCaller;
use super::refusal::Refusal;
use super::{Gateway, addresses};
use crate::review::policy::hosts::allows;
use crate::review::reason::Reason;
use crate::workspace::dial;

pub async fn open(State(gateway): State<Arc<Gateway>>, runner: RunnerCaller, request: Request) -> Result<(), Refusal> {
    let target = request.uri().host().zip(request.uri().port_u16()).filter(|_| request.method() == Method::CONNECT);
    let (host, port) =
        target.ok_or_else(|| Refusal::forbidden(Reason::UnknownRequest, "The gateway has no such path."))?;
    let bare = host.trim_matches(['[', ']']).to_owned();
    let asked_for = runner.reviewer.workspace.as_ref().map_or(&[][..], |workspace| &workspace.setup_hosts);
    if !allows(asked_for, &bare, port) || !allows(&gateway.settings.sandbox.setup_hosts, &bare, port) {
        return Err(Refusal::forbidden(
            Reason::HostRefused,
            format!("{host}:{port} is not among the allowed setup hosts."),
        ));
    }
    let pinned = addresses::resolve("https", host, port).await?;
    let connect = move || {
        let stream = pinned.map_or_else(|| dial::dial(&bare, port).map_err(io::Error::other), dial::connect)?;
        stream.set_nonblocking(true)?;
        TcpStream::from_std(stream)
    };
    let connected = tokio::task::spawn_blocking(connect).await.unwrap_or_else(|error| Err(error.into()));
    let mut server =
        connected.map_err(|error| Refusal::for_now(Reason::HostUnreachable, format!("{host}:{port}: {error}")))?;

    tokio::spawn(tokio::time::timeout(runner.reviewer.time_limit(), async move {
        if let Ok(client) = hyper::upgrade::on(request).await {
            _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    }));
    Ok(())
}
