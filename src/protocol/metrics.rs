//! Prometheus metrics over HTTP, as the controller and the gateway serve them.

use axum::Router;
use axum::routing::get;
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;

/// Prometheus keeps the label `namespace` for the pod that it scrapes.
pub fn of_namespace(namespace: &str, more: &[(&'static str, &str)]) -> Labels {
    [("run_namespace", namespace)].iter().chain(more).map(|&(name, value)| (name, value.to_owned())).collect()
}

pub async fn serve(port: u16, registry: &'static Registry) -> anyhow::Result<()> {
    let scrape = async move || {
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, registry);
        ([("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
    };
    let router = Router::new().route("/metrics", get(scrape)).route("/healthz", get(async || "ok"));
    Ok(axum::serve(super::listen(port).await?, router).await?)
}
