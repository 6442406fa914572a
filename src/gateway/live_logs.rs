//! The newest output of the reviewers at work, in memory. Each replica has that of the runners that call it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Query, State};
use kube::ResourceExt;
use parking_lot::Mutex;
use serde::Deserialize;

use super::Gateway;
use super::callers::RunnerCaller;
use super::for_readers::{self, Opened};
use super::refusal::Refusal;
use crate::api::names;
use crate::protocol::stored::StorePath;
use crate::review::outcome::live_log::LogPiece;

/// How long a log counts as followed after a read, and how long it stays after its end.
const LINGERING: Duration = Duration::from_secs(15);

/// By namespace, and by the folder that the whole log will have.
#[derive(Default)]
pub struct LiveLogs(Mutex<HashMap<(String, String), LogBuffer>>);

struct LogBuffer {
    newest: LogPiece,
    read: Option<Instant>,
    expires: Instant,
}

#[derive(Deserialize)]
pub struct Offset {
    from: usize,
}

/// Says whether anyone follows it.
pub async fn write(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Json(piece): Json<LogPiece>,
) -> Result<Json<bool>, Refusal> {
    let namespace = runner.repository().namespace;
    let folder = StorePath::of_report(&namespace, &runner.run.name_any(), &names::report(&runner.run, &runner.status));
    let key = (folder.namespace, folder.path);
    let is_new = !gateway.live_logs.0.lock().contains_key(&key);
    if is_new {
        for_readers::admit(&gateway, &namespace).await?;
    }
    let now = Instant::now();
    let lifetime = if piece.is_last { LINGERING } else { runner.reviewer.time_limit() };

    let mut logs = gateway.live_logs.0.lock();
    logs.retain(|_, log| log.expires > now);
    // Those of cancelled runs get no last piece.
    if is_new && logs.len() >= 2 * gateway.settings.max_live_pods {
        let soonest = logs.values().map(|log| log.expires).min();
        logs.retain(|_, log| Some(log.expires) != soonest);
    }
    let log = logs.entry(key).or_insert(LogBuffer { newest: LogPiece::default(), read: None, expires: now });
    log.expires = now + lifetime;
    log.newest = joined(&log.newest, piece).newest();
    Ok(Json(log.read.is_some_and(|read| read.elapsed() < LINGERING)))
}

fn joined(earlier: &LogPiece, next: LogPiece) -> LogPiece {
    if earlier.end() != next.from {
        return next;
    }
    LogPiece { from: earlier.from, text: earlier.text.clone() + &next.text, is_last: next.is_last }
}

/// `null` if this replica has none of it.
pub async fn read(
    State(gateway): State<Arc<Gateway>>,
    Opened(folder): Opened,
    Query(Offset { from }): Query<Offset>,
) -> Json<Option<LogPiece>> {
    let mut logs = gateway.live_logs.0.lock();
    let piece = logs.get_mut(&(folder.namespace, folder.path)).map(|log| {
        log.read = Some(Instant::now());
        log.newest.since(from)
    });
    Json(piece)
}
