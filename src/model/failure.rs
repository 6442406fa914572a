//! What a failed call means: to the person who reads the review, and for what is tried next.

use serde_json::Value;

use super::ModelResponse;
use crate::review::outcome::Cause;
use crate::review::policy::ModelConfig;
use crate::review::reason::Reason;
use crate::review::text;

/// The codes of errors that are a filter's refusal of the content.
const FILTERS: [&str; 5] =
    ["invalid_prompt", "content_filter", "content_policy_violation", "bio_policy", "cyber_policy"];

/// Whether waiting may mend it.
pub(super) fn is_outage(cause: &Cause) -> bool {
    [Reason::ModelUnreachable, Reason::ModelUnavailable, Reason::ModelRateLimited].contains(&cause.reason)
}

/// Whether another model may answer where this one did not. A mistake in the settings is for a person to see.
pub(super) fn calls_for_fallback(cause: &Cause) -> bool {
    is_outage(cause) || [Reason::ModelRefused, Reason::ModelOutOfQuota].contains(&cause.reason)
}

pub(super) fn refused(model: &ModelConfig, grounds: &str) -> Cause {
    let grounds = text::head(grounds.trim(), 200);
    Cause::new(
        Reason::ModelRefused,
        format!("{} refused the task ({grounds}); use another model, or name a `fallback`", model.name),
    )
}

impl ModelResponse {
    /// For an error status, or an error that came with status 200.
    pub fn cause(&self, model: &ModelConfig) -> Cause {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let error = &json["error"];
        let said = error["message"].as_str().or(error.as_str()).unwrap_or(&self.body);
        let is = |code: &str| error["code"] == code || error["type"] == code;
        if let Some(filter) = FILTERS.into_iter().find(|filter| is(filter)) {
            return refused(model, &format!("{filter}: {said}"));
        }
        let status = match self.status {
            200 if is("server_error") || is("overloaded_error") => 500,
            200 if is("rate_limit_exceeded") => 429,
            // Gateways put the provider's status there.
            200 => error["code"].as_u64().unwrap_or(200),
            status => status.into(),
        };
        let (reason, remedy) = match status {
            _ if is("insufficient_quota") => (Reason::ModelOutOfQuota, "raise the account's quota"),
            401 | 403 => (Reason::ModelUnauthorized, "check the key, and that it may be sent to this URL"),
            429 => (Reason::ModelRateLimited, "retry later, or raise the account's limits"),
            408 | 409 | 500 | 502.. => (Reason::ModelUnavailable, "retry later"),
            _ => (Reason::ModelRejected, "check the model's `api`, `name`, `url`, `effort` and `contextTokens`"),
        };
        let said = text::head(said.trim(), 400);
        Cause::new(reason, format!("the server of {} answered {} ({said}); {remedy}", model.name, self.status))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_known_by_its_status_and_its_code() {
        let cases = [
            (529, json!({"type": "overloaded_error"}), Reason::ModelUnavailable),
            (408, json!("late"), Reason::ModelUnavailable),
            (200, json!({"code": "server_error"}), Reason::ModelUnavailable),
            (200, json!({"code": 502}), Reason::ModelUnavailable),
            (200, json!({"code": "rate_limit_exceeded"}), Reason::ModelRateLimited),
            (429, json!({"type": "insufficient_quota"}), Reason::ModelOutOfQuota),
            (400, json!({"code": "invalid_prompt"}), Reason::ModelRefused),
            (200, json!({"code": "bio_policy"}), Reason::ModelRefused),
            (400, json!({"message": "the prompt mentions content_filter"}), Reason::ModelRejected),
            (501, json!(null), Reason::ModelRejected),
            (200, json!(null), Reason::ModelRejected),
        ];
        for (status, error, reason) in cases {
            let response =
                ModelResponse { status, body: json!({"error": error}).to_string(), ..ModelResponse::default() };
            assert_eq!(response.cause(&ModelConfig::default()).reason, reason, "{status} {error}");
        }
    }
}
