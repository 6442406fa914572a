//! Refusals and outages, with and without a `fallback`.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::support::model_replies::GROUNDS;

/// The policy's `model`: `first` with `second` behind it.
pub fn backed(first: &ModelServer, api: &str, second: &ModelServer, second_api: &str) -> String {
    let fallback = second.model(second_api).replace("never-seen-1", "spare");
    first.model(api).replace('}', &format!(", fallback: {fallback}}}"))
}

fn review(first: &ModelServer, api: &str, second: &ModelServer, code: i32) -> Value {
    let model = backed(first, api, second, "openai");
    project_of(&format!("{{name: bugs, agent: {{role: description, model: {model}}}}}")).review("", code)["reviewers"]
        [0]
    .take()
}

fn always(say: Say) -> ModelServer {
    ModelServer::start(move |_| say.clone())
}

#[test]
fn a_refusal_is_named_and_never_passes_but_a_fallback_of_any_format_takes_over() {
    for api in APIS {
        let refusing = ModelServer::in_turn(vec![Say::Tool("read", json!({"path": "total.sh"})), Say::Refusal]);
        let alone = project(&refusing, api, "role: description", "").review("", 3)["reviewers"][0].take();
        assert_eq!(alone["reason"], "ModelRefused");
        assert_says(&alone["message"], GROUNDS);

        let spare = finding(json!({}));
        assert_says(
            &review(&refusing, api, &spare, 1)["notes"],
            "spare answered in place of never-seen-1 (ModelRefused)",
        );
        assert!(spare.take_requests().iter().all(|request| request.turn() == 0 && request.body["model"] == "spare"));
    }
}

#[test]
fn after_an_outage_later_conversations_start_with_the_fallback() {
    let (away, spare) = (always(Say::Status(529)), finding(json!({})));
    assert_says(&review(&away, "anthropic", &spare, 1)["notes"], "(ModelUnavailable)");
    assert_eq!(spare.take_requests().iter().map(stage).collect::<Vec<_>>(), ["find", "find", "score", "verify"]);
    assert_eq!(away.take_requests().iter().map(stage).collect::<Vec<_>>(), ["find"; 4]);
}

#[test]
fn a_mistake_in_the_settings_is_not_covered_up_and_two_failures_are_both_told() {
    let spare = always(Say::Status(401));
    assert_eq!(review(&always(Say::Status(400)), "openai", &spare, 3)["reason"], "ModelRejected");
    assert_eq!(spare.take_requests().len(), 0);

    let both = review(&always(Say::Refusal), "openai", &spare, 3);
    assert_eq!(both["reason"], "ModelRefused");
    assert_says(&both["message"], "Its fallback failed too: the server of spare answered 401");
}

#[test]
fn a_fallback_that_fails_too_does_not_end_the_wait_for_the_first_model() {
    for status in [503, 401] {
        let calls = AtomicUsize::new(0);
        let recovering = ModelServer::start(move |request| match calls.fetch_add(1, Ordering::SeqCst) {
            0..4 => Say::Status(503),
            _ => reviewer(request, &[]),
        });
        let spare = always(Say::Status(status));
        let outcome = review(&recovering, "openai", &spare, 0);
        assert!(!spare.take_requests().is_empty() && !outcome.to_string().contains("in place of"), "{outcome}");
    }
}

#[test]
fn a_server_that_hangs_leaves_the_fallback_time() {
    let hanging = ModelServer::start(|_| {
        std::thread::sleep(std::time::Duration::from_secs(30));
        Say::Status(500)
    });
    let model = backed(&hanging, "openai", &ModelServer::start(|request| reviewer(request, &[])), "openai");
    let repo = project_of(&format!("{{name: bugs, timeout: 10s, agent: {{role: description, model: {model}}}}}"));
    assert_says(&repo.review("", 0)["reviewers"][0]["notes"], "(ModelUnreachable)");
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let cases = [
        ("effort: minimal", "anthropic has no `minimal`"),
        ("effort: hard", "xhigh"),
        ("fallback: {api: openai, name: a, url: 'ftp://models.example'}", "model.fallback.url"),
        ("fallback: {api: openai, name: a, fallback: {api: openai, name: b}}", "has none of its own"),
    ];
    for (setting, words) in cases {
        let model = format!("{{api: anthropic, name: m, url: 'http://127.0.0.1:1', {setting}}}");
        project_of(&format!("{{name: bugs, agent: {{model: {model}}}}}")).run("review").expect(2, &[words]);
    }
}
