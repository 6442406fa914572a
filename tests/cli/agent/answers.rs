//! A model's finding is never lost on the way: not to the form of its reply, its quote, or a cut prompt.

use super::*;

const ONE_LOOK: &str = "role: description, maxPasses: 1";

fn findings(claims: &[Value]) -> Value {
    json!({"findings": claims})
}

/// Says these in turn while it finds, and then repeats the last.
fn finder(steps: Vec<Say>) -> ModelServer {
    ModelServer::start(move |request| match stage(request).as_str() {
        "find" => steps[request.turn().min(steps.len() - 1)].clone(),
        _ => reviewer(request, &[]),
    })
}

fn outcome(review: &Value) -> String {
    fields(&review["reviewers"], &["outcome", "reason"]).remove(0)
}

#[test]
fn every_stage_is_offered_the_answer_tool_and_may_answer_with_it() {
    for api in APIS {
        let server = ModelServer::start(|request| match reviewer(request, &[claim(json!({}))]) {
            Say::Text(json) => Say::Tool("answer", serde_json::from_str(&json).unwrap()),
            other => other,
        });
        project(&server, api, ONE_LOOK, WORKSPACE).review("", 1);
        let required = |request: &Request| {
            let tool = request.body["tools"].as_array().unwrap().last().unwrap();
            let schema = tool.get("input_schema").or(tool.get("parameters")).unwrap_or(&tool["function"]["parameters"]);
            schema["required"][0].clone()
        };
        let required: Vec<_> = server.take_requests().iter().map(required).collect();
        assert_eq!(required, ["findings", "scores", "test", "confirmed"]);
    }
}

#[test]
fn an_answer_of_another_form_is_asked_for_again() {
    let found = claim(json!({}));
    let bad_answers = [
        (Say::Tool("answer", json!({"findings": [], "issues": [found]})), "the key `issues`"),
        (Say::Tool("answer", json!({"findings": json!([found]).to_string()})), "expected a sequence"),
        (Say::json(findings(&[claim(json!({"severity": "high"}))])), "findings[0].severity"),
        (Say::Text(format!("<think>{}</think>The sum is empty.", findings(&[]))), "no JSON object"),
        (Say::Text(format!("{found}\n{}", findings(&[]))), "more than one object"),
    ];
    for (bad, complaint) in bad_answers {
        for api in APIS {
            let server = finder(vec![bad.clone(), Say::json(findings(std::slice::from_ref(&found)))]);
            project(&server, api, ONE_LOOK, "").review("", 1);
            assert_says(server.take_requests()[1].text(), complaint);
        }
    }
}

#[test]
fn a_score_on_another_scale_drops_nothing() {
    for (score, code) in [(json!(0.95), 1), (json!(9), 1), (json!("95"), 1), (json!(25), 0)] {
        let scores = Say::json(json!({"scores": [{"id": 0, "score": score}]}));
        let server = ModelServer::start(except(vec![claim(json!({}))], "score", scores));
        let review = project(&server, "openai", ONE_LOOK, "").review("", code);
        assert_eq!(outcome(&review) == "Partial ModelAnswerUnusable", code == 1, "{score}");
    }
}

#[test]
fn a_misplaced_finding_blocks_once_the_model_has_placed_it() {
    let other = claim(json!({"quote": "echo \"$sum\"", "message": "It prints too little."}));
    for (misplaced, message) in [(json!({"quote": "sum=null"}), "Reworded."), (json!({"file": "sum.sh"}), "The same.")]
    {
        let mut first = claim(json!({"message": "The same."}));
        json_patch::merge(&mut first, &misplaced);
        // The second answer forgets the finding that was in order.
        let steps = [findings(&[first, other.clone()]), findings(&[claim(json!({"message": message}))])];
        let review = project(&finder(steps.map(Say::json).to_vec()), "anthropic", ONE_LOOK, "").review("", 1);
        assert_eq!(outcome(&review), "Complete MustFix");
        assert_eq!(fields(&review["findings"], &["line", "blocking"]), ["1 true", "3 true"]);
    }
}

#[test]
fn a_serious_finding_with_no_place_never_passes() {
    for misplaced in
        [json!({"quote": "sum=null"}), json!({"quote": null}), json!({"file": "sum.sh"}), json!({"file": null})]
    {
        let first = Say::json(findings(&[claim(misplaced)]));
        for second in [first.clone(), Say::json(findings(&[]))] {
            let server = finder(vec![first.clone(), second]);
            let review = project(&server, "openai", ONE_LOOK, "").review("", 3);
            assert_eq!(outcome(&review), "Partial FindingUnplaced");
            assert_says(ruling(&review), "Unverified");
            assert_eq!(server.take_requests().len(), 2);
        }
    }
}

#[test]
fn a_finding_with_no_place_waits_for_one_or_for_a_dispute() {
    let unplaced = || {
        let server = finder(vec![Say::json(findings(&[claim(json!({"file": null}))]))]);
        let repo = project(&server, "openai", ONE_LOOK, "");
        let id = repo.review("", 3)["findings"][0]["id"].take();
        server.script(|request| reviewer(request, &[]));
        assert_eq!(outcome(&repo.review("", 3)), "Partial FindingUnplaced", "forgetting it is no way to pass");
        (server, repo, id)
    };
    let (server, repo, id) = unplaced();
    let placed = json!({"status": "stands", "evidence": "It is here.", "file": "total.sh", "quote": "sum="});
    server.script(except(vec![], "answer", Say::json(placed)));
    assert_eq!(repo.review("", 1)["findings"][0]["id"], id);

    let (server, repo, id) = unplaced();
    repo.config("user.name", "Test").config("user.email", "test@reviewrun.example");
    repo.run(&format!("dispute {id} --evidence 'There is no such code.'")).expect(0, &[]);
    server.script(except(vec![], "answer", answer("refuted")));
    repo.review("", 0);
}

#[test]
fn removing_a_line_or_a_file_blocks_until_it_is_back() {
    let guarded = "test \"$USER\" = root || exit\nrm -r data\n";
    let removal = claim(json!({"kind": "security", "file": "wipe.sh", "quote": "test \"$USER\" = root || exit"}));
    for remainder in [Some("rm -r data\n"), None] {
        let removal = removal.clone();
        let server = ModelServer::start(move |request| reviewer(request, std::slice::from_ref(&removal)));
        let repo = Repo::new();
        repo.write("wipe.sh", guarded).branch_off("work");
        match remainder {
            Some(text) => repo.write("wipe.sh", text),
            None => repo.remove("wipe.sh"),
        };
        let review = || repo.run_with(&server, "review --role description");
        review().expect(1, &["wipe.sh", "-test \"$USER\" = root || exit"]);
        assert!(server.take_requests().pop().unwrap().says("-test \"$USER\" = root || exit"), "the verifier sees it");
        repo.write("other.sh", "true\n");
        review().expect(1, &[]);
        repo.write("wipe.sh", guarded);
        review().expect(0, &[]);
    }
}

#[test]
fn a_model_is_shown_every_line_that_a_rule_would_call_new() {
    let code: String = (0..20).map(|number| format!("step({number});\n")).collect();
    let cases = [
        ("a.js", format!("/*\n{code}*/\n"), "a.js"),
        ("a.c", format!("#if 0\n{code}#endif\n"), "a.c"),
        ("a.txt", code.clone(), "a.js"),
        ("run", "\0\u{1}".repeat(100), "run"),
    ];
    for (old_path, old_text, path) in cases {
        let server = ModelServer::start(|request| reviewer(request, &[]));
        let repo = Repo::new();
        repo.write(old_path, old_text).branch_off("work").remove(old_path).write(path, &code).commit();
        repo.run_with(&server, "review --role description").expect(0, &[]);
        assert_says(server.take_requests()[0].text(), "\n11 +step(10);\n");
    }
}

#[test]
fn a_line_that_was_passed_in_a_comment_can_block_once_it_is_code() {
    let code = format!("{0}grant(everyone);\n{0}", "wait();\n".repeat(10));
    let server = ModelServer::start(|request| reviewer(request, &[]));
    let repo = project(&server, "openai", ONE_LOOK, "");
    repo.write("a.js", format!("/*\n{code}*/\n")).commit();
    repo.review("", 0);
    server.script(|request| reviewer(request, &[claim(json!({"file": "a.js", "quote": "grant(everyone);"}))]));
    repo.write("a.js", code).commit();
    repo.review("", 1);
}

#[test]
fn a_server_that_cuts_the_prompt_fails_the_call() {
    for api in APIS {
        let server = ModelServer::start(|request| reviewer(request, &[]));
        let repo = project(&server, api, ONE_LOOK, "");
        repo.write("long.sh", "echo one more line of it\n".repeat(2000));
        server.cut_prompts_at(4096);
        let review = repo.review("", 3);
        assert_eq!(outcome(&review), "Partial PromptCut");
        assert_says(&review["reviewers"][0]["message"], "`contextTokens`");
        server.cut_prompts_at(usize::MAX);
        repo.review("", 0);
    }
}
