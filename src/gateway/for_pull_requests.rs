//! What the controller asks in order to report on a pull request. Git has no limit of 300 files, as GitHub's diffs do.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::Gateway;
use super::callers::Controller;
use super::refusal::Refusal;
use crate::protocol::{CodeownersRequest, Span};
use crate::review::change::outline::{FileOutline, Outline};
use crate::review::change::{ChangedPath, Content};
use crate::review::pull::codeowners;
use crate::source::Source;

pub async fn outline(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(span): Json<Span>,
) -> Result<Json<Outline>, Refusal> {
    let source = gateway.repositories.open(&span.repository, &span.base, &span.head).await?;
    let draw = move || {
        let files = source.manifest().files.iter().map(|file| file_outline(&source, file));
        Ok(Json(Outline { files: files.collect::<Result<_, _>>()? }))
    };
    gateway.repositories.read(draw).await
}

fn file_outline(source: &Source, file: &ChangedPath) -> crate::source::Result<FileOutline> {
    let one = std::slice::from_ref(file);
    let (added, is_text) = match source.read(one)?.files.pop().map(|file| file.content) {
        Some(Content::Text(text)) => (text.added, true),
        other => (vec![], other == Some(Content::Deleted)),
    };
    let diff = if is_text { source.diffs(one)?.pop() } else { None };
    let lines = diff.filter(|diff| !diff.is_binary()).and_then(|diff| u32::try_from(diff.edits().count()).ok());
    Ok(FileOutline { path: file.path.clone(), old_path: file.old_path.clone(), added, lines })
}

/// The base's file, or nothing.
pub async fn codeowners(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(CodeownersRequest { span, forge }): Json<CodeownersRequest>,
) -> Result<Json<String>, Refusal> {
    let source = gateway.repositories.open(&span.repository, &span.base, &span.base).await?;
    let read = move || Ok(Json(codeowners::first_of(forge, &source.base_files(&codeowners::patterns(forge))?)));
    gateway.repositories.read(read).await
}

/// Newest first.
pub async fn first_parents(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(span): Json<Span>,
) -> Result<Json<Vec<String>>, Refusal> {
    let source = gateway.repositories.open(&span.repository, &span.base, &span.head).await?;
    gateway.repositories.read(move || Ok(Json(source.first_parents()?))).await
}
