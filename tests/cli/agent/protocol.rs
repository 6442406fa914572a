//! Large changes, bad replies, failing servers, and where a key goes.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

#[test]
fn a_change_larger_than_the_window_is_split_and_reviewed_whole() {
    let server = finding(json!({}));
    let model = server.model("openai").replace('}', ", contextTokens: 8000}");
    let repo = project_of(&format!("{{name: bugs, agent: {{role: description, model: {model}}}}}"));
    let lines = |file| (0..600).map(move |line| format!("echo file {file} line {line};\n"));
    (0..3).for_each(|file| _ = repo.write(format!("a{file}.sh"), lines(file).collect::<String>()));
    repo.review("", 1);
    let requests = server.take_requests();
    assert!(requests.iter().all(|request| request.body.to_string().len() < 3 * 6000));
    let shown: String = requests.iter().map(Request::text).collect();
    assert!((0..3).flat_map(lines).all(|line| shown.contains(&line)));
}

#[test]
fn what_a_budget_leaves_out_is_named_and_never_passes() {
    for (budget, outcome) in [("maxFiles: 1", "Partial"), ("maxDiffLines: 4", "Partial"), ("maxTokens: 50", "Failed")] {
        let repo = project(&finding(json!({})), "anthropic", budget, "");
        repo.write("a.sh", "true\n");
        let reviewer = repo.review("", 3)["reviewers"].take();
        assert_eq!(fields(&reviewer, &["outcome", "reason"]), [format!("{outcome} BudgetExhausted")]);
        assert_says(&reviewer[0]["message"], "total.sh not reviewed");
        assert_says(&reviewer[0]["message"], budget.split(':').next().unwrap());
    }
}

#[test]
fn the_memory_for_a_long_line_follows_its_length() {
    let server = finding(json!({}));
    let model = server.model("openai").replace('}', ", contextTokens: 8000}");
    let repo = project_of(&format!("{{name: bugs, agent: {{role: description, maxTokens: 50, model: {model}}}}}"));
    repo.write("a.txt", "a b ".repeat(1 << 20));
    crate::limits::review(&repo, "").expect(3, &["budget of 50 tokens"]);
}

#[test]
fn a_server_that_never_answers_runs_into_the_timeout() {
    let server = ModelServer::start(|_| {
        std::thread::sleep(std::time::Duration::from_secs(20));
        Say::Status(500)
    });
    assert_eq!(project(&server, "openai", "", "timeout: 1s").review("", 3)["reviewers"][0]["reason"], "TimedOut");
}

#[test]
fn findings_among_prose_are_read_and_a_bad_reply_is_asked_for_again() {
    for api in APIS {
        let server = ModelServer::start(|request| match (request.turn(), reviewer(request, &[claim(json!({}))])) {
            (0, _) => Say::CutOff("{\"findings\": [{\"sev".to_owned()),
            (1, _) => Say::Text(String::new()),
            (_, Say::Text(json)) => Say::Text(format!("Here it is, {{as asked}}:\n```json\n{json}\n```\nThat is all.")),
            (_, other) => other,
        });
        project(&server, api, "role: description", "").review("", 1);
    }
}

#[test]
fn a_reply_that_is_never_usable_is_an_error_after_three_tries() {
    let text = |text: &str| Say::Text(text.to_owned());
    let with_example = text("{\"findings\": [{\"severity\": \"critical\"}]}\nWith none:\n{\"findings\": []}");
    for say in [
        text(""),
        text("Looks good to me."),
        text("{\"findings\": [{"),
        Say::CutOff("{\"findings\": []}".to_owned()),
        with_example,
    ] {
        for api in APIS {
            let server = ModelServer::start(except(vec![], "find", say.clone()));
            let review = project(&server, api, "role: description", "").review("", 3);
            assert_eq!(review["reviewers"][0]["reason"], "ModelAnswerUnusable");
            assert_eq!(server.take_requests().len(), 3);
        }
    }
}

#[test]
fn a_provider_that_fails_is_shown_and_tried_only_while_there_is_time() {
    // The fifth try would come after a pause of four seconds.
    let cases = [(401, "ModelUnauthorized", 1), (429, "ModelRateLimited", 4), (500, "ModelUnavailable", 4)];
    for (api, (status, reason, tries)) in APIS.into_iter().zip(cases) {
        let server = ModelServer::start(move |_| Say::Status(status));
        let reviewers = project(&server, api, "role: description", "timeout: 4s").review("", 3)["reviewers"].take();
        assert_eq!(fields(&reviewers, &["outcome", "reason"]), [format!("Failed {reason}")]);
        assert_says(&reviewers[0]["message"], &format!("answered {status}"));
        assert_eq!(server.take_requests().len(), tries);
    }
}

#[test]
fn an_outage_is_waited_out_and_the_user_is_told() {
    let calls = AtomicUsize::new(0);
    let server = ModelServer::start(move |request| match calls.fetch_add(1, Ordering::SeqCst) {
        0..4 => Say::Status(503),
        _ => reviewer(request, &[]),
    });
    project(&server, "openai", "role: description", "").run("review").expect(0, &["Waiting for a model", "503"]);
    assert_eq!(server.take_requests().len(), 5);
}

#[test]
fn a_reply_that_was_cut_off_gets_a_larger_limit_unless_the_policy_or_the_server_forbids_it() {
    let cases = [
        ("", 64_000, vec![16_000, 32_000, 64_000]),
        ("", 32_000, vec![16_000, 32_000, 64_000, 16_000]),
        (", replyTokens: 900", 64_000, vec![900; 3]),
    ];
    for (setting, most, expected) in cases {
        let limit = |request: &Request| request.body["max_output_tokens"].as_u64().unwrap();
        let server = ModelServer::start(move |request| match request.turn() {
            _ if limit(request) > most => Say::Status(400),
            0 | 1 => Say::CutOff(String::new()),
            _ => reviewer(request, &[]),
        });
        let model = server.model("openai-responses").replace('}', &format!("{setting}}}"));
        project_of(&format!("{{name: bugs, agent: {{role: description, model: {model}}}}}")).review("", 0);
        assert_eq!(server.take_requests().iter().map(limit).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn no_sampling_parameter_is_sent_and_the_stable_text_comes_first() {
    for (api, limit) in APIS.into_iter().zip(["max_tokens", "max_completion_tokens", "max_output_tokens"]) {
        let server = ModelServer::start(|request| reviewer(request, &[]));
        project(&server, api, "", "").review("", 0);
        let requests = server.take_requests();
        let shared = |request: &Request| {
            (request.body["tools"].clone(), request.text().split("# Task").next().map(str::to_owned))
        };
        assert_eq!(requests.len(), 4);
        for request in &requests {
            assert!(request.body["temperature"].is_null() && request.body[limit] == 16000);
            assert_eq!(shared(request), shared(&requests[0]));
            assert_eq!(request.body["messages"][0]["content"][0]["cache_control"].is_object(), api == "anthropic");
        }
    }
}

#[test]
fn a_key_goes_to_the_users_own_url_and_not_to_a_policys() {
    for api in APIS {
        let (named, own) = (ModelServer::start(|_| Say::Status(401)), ModelServer::start(|_| Say::Status(401)));
        let (repo, prefix) = (project(&named, api, "", ""), api.replace("-responses", "").to_uppercase());
        let review = |arguments: &str| {
            let variables = [
                (format!("{prefix}_API_KEY"), "users-own-key".to_owned()),
                (format!("{prefix}_BASE_URL"), own.url(api)),
            ];
            run(reviewrun(repo.path(), arguments).envs(variables))
        };
        review("review").expect(3, &["no key was sent"]);
        assert_eq!(named.take_requests()[0].key(), None);
        let ran = review(&format!("review --model {api}:m")).expect(3, &["401"]);
        assert_eq!(own.take_requests()[0].key(), Some("users-own-key"));
        assert!(!ran.out.contains("users-own-key"), "the server repeats the key, and we must not");
    }
}
