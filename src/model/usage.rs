//! Reads what a call cost from its reply, streamed or not.

use serde_json::{Map, Value};

use super::Route;
use crate::review::cost::Cost;

/// Code takes three to four bytes a token. Erring high keeps a prompt inside its window.
pub fn estimate(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(3)).unwrap_or(u32::MAX)
}

/// A count that the server left out is unknown, not zero: it is estimated, `sent` standing for the prompt.
pub fn of(route: Route, body: &str, sent: u32) -> Cost {
    let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
    let mut counts = Map::new();
    for json in events.chain([body]).filter_map(|text| serde_json::from_str::<Value>(text).ok()) {
        let usages = [&json["message"]["usage"], &json["response"]["usage"], &json["usage"]];
        // A stream's counts are cumulative, so the last of each stands.
        let fields = usages.into_iter().filter_map(Value::as_object).flatten();
        counts.extend(fields.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone())));
    }
    let counts = Value::Object(counts);
    let count = |path: &str| Some(u32::try_from(counts.pointer(path)?.as_u64()?).unwrap_or(u32::MAX));
    let [input, cached, output] = match route {
        Route::Messages => ["/input_tokens", "/cache_read_input_tokens", "/output_tokens"],
        Route::ChatCompletions => ["/prompt_tokens", "/prompt_tokens_details/cached_tokens", "/completion_tokens"],
        Route::Responses => ["/input_tokens", "/input_tokens_details/cached_tokens", "/output_tokens"],
    }
    .map(count);
    // Anthropic counts the cache apart from the input. OpenAI counts it within.
    let apart = [cached, count("/cache_creation_input_tokens")].into_iter().filter(|_| route == Route::Messages);
    Cost {
        calls: 1,
        input_tokens: input.map_or(sent, |input| apart.flatten().fold(input, u32::saturating_add)),
        cached_tokens: cached.unwrap_or(0),
        output_tokens: output.unwrap_or_else(|| estimate(body.len())),
        estimated: input.is_none() || output.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_counted_its_own_way() {
        let stream = "data: {\"message\":{\"usage\":{\"input_tokens\":10,\"output_tokens\":1}}}\r\n\r\n\
                      data: {\"usage\":{\"input_tokens\":null,\"output_tokens\":4}}\n\n\
                      data: {\"usage\":{\"output_tokens\":9}}\n\n";
        let anthropic = r#"{"usage":{"input_tokens":10,"cache_read_input_tokens":5,"cache_creation_input_tokens":2,"output_tokens":3}}"#;
        let openai =
            r#"{"usage":{"prompt_tokens":10,"prompt_tokens_details":{"cached_tokens":5},"completion_tokens":3}}"#;
        let responses = r#"data: {"response":{"usage":{"input_tokens":8,"output_tokens":2}}}"#;
        let cases = [
            (Route::Messages, anthropic, (17, 5, 3, false)),
            (Route::Messages, stream, (10, 0, 9, false)),
            (Route::ChatCompletions, openai, (10, 5, 3, false)),
            (Route::Responses, responses, (8, 0, 2, false)),
            (Route::ChatCompletions, r#"{"id":"a"}"#, (99, 0, 4, true)),
        ];
        for (route, body, expected) in cases {
            let cost = of(route, body, 99);
            assert_eq!((cost.input_tokens, cost.cached_tokens, cost.output_tokens, cost.estimated), expected, "{body}");
        }
    }
}
