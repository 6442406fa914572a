//! Our requests, and the scripted server's replies, against the types in the providers' own packages.

use std::process::Command;

use super::*;
use crate::support::model_replies::reply;
use crate::support::tools;

const IMPORTS: &str = r#"
import type * as messages from "@anthropic-ai/sdk/resources/messages/messages";
import type * as chat from "openai/resources/chat/completions/completions";
import type * as responses from "openai/resources/responses/responses";
"#;

/// Those of a request and of its reply.
fn types(request: &Request) -> [&'static str; 2] {
    match request.path.as_str() {
        "/v1/messages" => ["messages.MessageCreateParamsNonStreaming", "messages.Message"],
        "/v1/chat/completions" => ["chat.ChatCompletionCreateParamsNonStreaming", "chat.ChatCompletion"],
        // The client adds that field.
        _ => ["responses.ResponseCreateParamsNonStreaming", "Omit<responses.Response, 'output_text'>"],
    }
}

/// A conversation with every kind of turn.
fn requests(api: &str, settings: &str) -> Vec<Request> {
    let server = ModelServer::in_turn(vec![
        Say::Tool("read", json!({"path": "total.sh"})),
        Say::Tool("unknown", json!({})),
        Say::CutOff("{".to_owned()),
        Say::Text("Looks good.".to_owned()),
        Say::Tool("answer", json!({"findings": []})),
    ]);
    let model = server.model(api).replace('}', &format!(", {settings}}}"));
    project_of(&format!("{{name: bugs, agent: {{role: description, model: {model}}}}}")).review("", 0);
    server.take_requests()
}

fn scripted_replies(request: &Request) -> String {
    let text = || "text".to_owned();
    let mut streamed = request.clone();
    streamed.body["stream"] = json!(true);
    let mut source = String::new();
    for say in [Say::Text(text()), Say::CutOff(text()), Say::Refusal, Say::Tool("read", json!({"path": "a"}))] {
        source += &format!("({}) satisfies {};\n", reply(request, say.clone(), 1), types(request)[1]);
        for event in reply(&streamed, say, 1).lines().filter_map(|line| line.strip_prefix("data: ")) {
            source += &format!("({event}) satisfies messages.RawMessageStreamEvent;\n");
        }
    }
    source
}

#[test]
fn requests_and_scripted_replies_have_the_providers_types() {
    let cases = [
        ("anthropic", "effort: xhigh", "/output_config/effort", json!("xhigh")),
        ("anthropic", "effort: none", "/thinking/type", json!("disabled")),
        ("openai", "effort: Low", "/reasoning_effort", json!("low")),
        ("openai", "legacyMaxTokens: true", "/max_tokens", json!(16000)),
        ("openai-responses", "effort: minimal", "/reasoning/effort", json!("minimal")),
    ];
    let mut source = IMPORTS.to_owned();
    for (api, settings, field, expected) in cases {
        let requests = requests(api, settings);
        let (first, request_type) = (&requests[0], types(&requests[0])[0]);
        assert_eq!(first.body.pointer(field), Some(&expected));
        source.extend(requests.iter().map(|request| format!("({}) satisfies {request_type};\n", request.body)));
        source += &scripted_replies(first);

        // The control: a field that the provider lacks is an error, deep in a request too.
        let mut wrong = first.body.clone();
        wrong["tools"][0]["unheard_of"] = json!(true);
        source += &format!("// @ts-expect-error\n({wrong}) satisfies {request_type};\n");
    }
    // tsc looks for packages above the file.
    let file = tempfile::Builder::new().prefix("calls").suffix(".ts").tempfile_in(tools::folder()).unwrap();
    std::fs::write(&file, source).unwrap();
    let mut tsc = Command::new(tools::folder().join("node_modules/.bin/tsc"));
    tsc.args(["--strict", "--noEmit", "--skipLibCheck", "--module", "node16", "--target", "es2022"]);
    run(tsc.arg(file.path())).expect(0, &[]);
}
