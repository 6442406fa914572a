//! What a model reviewer asks: calls to its own models, to which we add the key, and looks at the repository.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use url::Url;

use super::Gateway;
use super::callers::RunnerCaller;
use super::for_runners::open;
use super::metrics::METRICS;
use super::refusal::Refusal;
use crate::model::http::{self, ModelKey};
use crate::model::{ModelCall, ModelResponse, Route, usage};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::source::{Looked, Lookup};

pub async fn call(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Json(mut call): Json<ModelCall>,
) -> Result<Json<ModelResponse>, Refusal> {
    let is_its_own = runner.reviewer.models().any(|model| *model == call.model)
        && call.body["model"] == call.model.name
        && Route::of(call.model.api).contains(&call.route);
    if !is_its_own {
        return Err(Refusal::forbidden(Reason::NotYourModel, "The policy does not give this reviewer that model."));
    }
    call.time_limit = call.time_limit.min(runner.reviewer.time_limit());
    let base = call.model.base_url().to_owned();
    let namespace = runner.repository().namespace;
    let key = key_for(&gateway, &namespace, &base)?;
    let limit = gateway.settings.daily_tokens.of(&namespace);
    let prompt = usage::estimate(call.body.to_string().len());
    if let Some(limit) = limit {
        gateway.allowance.as_ref().ok_or_else(super::no_store)?.check(&namespace, today(), prompt, limit).await?;
    }
    // Apart from the request, so that a run which is cancelled meanwhile is charged all the same.
    let sent = tokio::task::spawn_blocking(move || {
        let response = http::post(&base, key.as_ref(), &call)?;
        if response.is_success() {
            let cost = usage::of(call.route, &response.body, prompt);
            METRICS.count_tokens(&namespace, cost);
            if let Some(allowance) = gateway.allowance.as_ref().filter(|_| limit.is_some()) {
                tokio::runtime::Handle::current().block_on(allowance.charge(&namespace, today(), cost.tokens()));
            }
        }
        Ok::<_, Cause>(response)
    });
    let sent = sent.await;
    Ok(Json(sent.map_err(|error| {
        Cause::new(Reason::GatewayError, format!("The gateway failed to call the model: {error}"))
    })??))
}

fn today() -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

/// A credential for git has no `apiKey`, so it neither opens a URL to models nor is sent to one.
fn key_for(gateway: &Gateway, namespace: &str, base: &str) -> Result<Option<ModelKey>, Refusal> {
    let credential = Url::parse(base).ok().and_then(|url| gateway.credentials.find(namespace, &url));
    let key = credential.and_then(|credential| credential.get("apiKey").map(|key| ModelKey::Api(key.to_owned())));
    let is_listed =
        gateway.settings.model_urls.iter().any(|url| url.trim_end_matches('/') == base.trim_end_matches('/'));
    if key.is_none() && !is_listed {
        let message = format!(
            "the namespace {namespace} may not call {base}; add a credential with an apiKey for it, \
             or list it in the chart's modelUrls"
        );
        return Err(Refusal::forbidden(Reason::ModelUrlForbidden, message));
    }
    Ok(key)
}

pub async fn look(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Json(lookup): Json<Lookup>,
) -> Result<Json<Looked>, Refusal> {
    let source = open(&gateway, &runner).await?;
    gateway.repositories.read(move || Ok(Json(source.look(&lookup)?))).await
}
