//! A stand-in for the API server that gets, lists and watches the objects that a test gives it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use crate::support::http::serve;

const NAMESPACE: &str = "/apis/reviewrun.dev/v1alpha1/namespaces/shop";

pub struct ApiServer {
    /// By plural and name.
    objects: Mutex<BTreeMap<(String, String), Value>>,
    /// `None` breaks every watch.
    events: broadcast::Sender<Option<Value>>,
    is_down: Mutex<bool>,
    /// While it is true, a list of whole objects waits.
    pub holds_lists: watch::Sender<bool>,
}

fn plural(object: &Value) -> String {
    object["kind"].as_str().unwrap().to_lowercase() + "s"
}

fn key(object: &Value) -> (String, String) {
    (plural(object), object["metadata"]["name"].as_str().unwrap().to_owned())
}

impl ApiServer {
    /// Also gives a kubeconfig for it.
    pub fn start(objects: impl IntoIterator<Item = Value>) -> (Arc<Self>, String) {
        let server = Arc::new(Self {
            objects: Mutex::new(objects.into_iter().map(|object| (key(&object), object)).collect()),
            events: broadcast::Sender::new(64),
            is_down: Mutex::new(false),
            holds_lists: watch::Sender::new(false),
        });
        let routes = Router::new()
            .route(&format!("{NAMESPACE}/{{plural}}"), get(list))
            .route(&format!("{NAMESPACE}/{{plural}}/{{name}}"), get(one));
        let kubeconfig = json!({
            "clusters": [{"name": "it", "cluster": {"server": serve(routes.with_state(server.clone()))}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "namespace": "shop"}}],
            "current-context": "it",
        });
        (server, kubeconfig.to_string())
    }

    pub fn put(&self, object: &Value) {
        self.objects.lock().insert(key(object), object.clone());
        _ = self.events.send(Some(json!({"type": "MODIFIED", "object": object})));
    }

    pub fn delete(&self, object: &Value) {
        self.objects.lock().remove(&key(object));
        _ = self.events.send(Some(json!({"type": "DELETED", "object": object})));
    }

    /// While it is down, it hangs up on every request.
    pub fn set_down(&self, is_down: bool) {
        *self.is_down.lock() = is_down;
        _ = self.events.send(None);
    }
}

fn hang_up() -> Response {
    Body::from_stream(futures::stream::iter([Err::<String, _>(io::Error::other("down"))])).into_response()
}

async fn one(State(server): State<Arc<ApiServer>>, Path(key): Path<(String, String)>) -> Response {
    if *server.is_down.lock() {
        return hang_up();
    }
    let absent = json!({"status": "Failure", "code": 404, "reason": "NotFound", "message": "not found"});
    match server.objects.lock().get(&key) {
        Some(object) => Json(object).into_response(),
        None => (StatusCode::NOT_FOUND, Json(absent)).into_response(),
    }
}

async fn list(
    State(server): State<Arc<ApiServer>>,
    Path(kind): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    if *server.is_down.lock() {
        return hang_up();
    }
    if query.contains_key("watch") {
        return events(server.events.subscribe(), kind);
    }
    let accepts = |form: &str| headers.get("accept").is_some_and(|accept| accept.to_str().unwrap().contains(form));
    if !accepts("as=") {
        _ = server.holds_lists.subscribe().wait_for(|holds| !holds).await;
    }
    let items: Vec<_> = server.objects.lock().values().filter(|object| plural(object) == kind).cloned().collect();
    if accepts("as=Table") {
        let columns = ["Name", "Verdict", "Age", "Message"].map(|name| json!({"name": name}));
        let row = |run: &Value| json!({"cells": [run["metadata"]["name"], run["status"]["verdict"], "2d3h", null]});
        return Json(json!({"columnDefinitions": columns, "rows": Vec::from_iter(items.iter().map(row))}))
            .into_response();
    }
    Json(json!({"metadata": {"resourceVersion": "1"}, "items": items})).into_response()
}

fn events(events: broadcast::Receiver<Option<Value>>, kind: String) -> Response {
    let next = |(mut events, kind): (broadcast::Receiver<Option<Value>>, String)| async move {
        loop {
            let line = match events.recv().await.ok()? {
                Some(event) if plural(&event["object"]) != kind => continue,
                Some(event) => Ok(format!("{event}\n")),
                None => Err(io::Error::other("down")),
            };
            return Some((line, (events, kind)));
        }
    };
    Body::from_stream(futures::stream::unfold((events, kind), next)).into_response()
}
