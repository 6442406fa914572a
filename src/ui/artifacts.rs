//! A reviewer's stored files. Only pictures and films are shown as such: all else is text, or a download.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use kube::ResourceExt;
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Failure, Site};
use crate::api::ReviewReport;
use crate::protocol::stored::{StorePath, Stored};
use crate::review::text::inert;

/// No SVG, which can hold scripts and links.
const MEDIA: [(&str, &str); 7] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("webm", "video/webm"),
    ("mp4", "video/mp4"),
];

fn media_type(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    MEDIA.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|&(_, media)| media)
}

pub fn gallery(site: &Site, report: &ReviewReport) -> Markup {
    let address = |name: &str| {
        format!("{}/artifacts/{}/{}", site.root, report.name_any(), utf8_percent_encode(name, NON_ALPHANUMERIC))
    };
    html! {
        div.artifacts {
            @for name in &report.spec.outcome.artifacts {
                a href=(address(name)) {
                    @if media_type(name).is_some_and(|media| media.starts_with("image")) { img src=(address(name)) alt=""; }
                    (inert(name))
                }
            }
        }
    }
}

pub async fn file(
    State(site): State<Arc<Site>>,
    Path((report, name)): Path<(String, String)>,
) -> Result<Response, Failure> {
    let report: ReviewReport = site.find(&report).await?;
    let stored = Stored::open(&site.client, &site.namespace).await?.ok_or(Failure::Absent)?;
    let bytes = stored.read(&StorePath::of(&report).join(&name)).await?.ok_or(Failure::Absent)?;
    let other = if str::from_utf8(&bytes).is_ok() { "text/plain; charset=utf-8" } else { "application/octet-stream" };
    Ok(([("content-type", media_type(&name).unwrap_or(other))], bytes).into_response())
}
