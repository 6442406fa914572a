//! Reads what a call cost from its reply, streamed or not.

use serde_json::{Map, Value};

use super::Route;
use crate::review::outcome::cost::Cost;

/// Code takes three to four bytes a token. Erring high keeps a prompt inside its window.
pub fn estimate(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(3)).unwrap_or(u32::MAX)
}

/// The tokens that a server counted. A count that it left out is unknown, not zero.
pub(super) struct Reported {
    /// Cached tokens included.
    pub input: Option<u32>,
    cached: u32,
    output: Option<u32>,
}

/// An unknown count is estimated, `sent` standing for the prompt.
pub fn of(route: Route, body: &str, sent: u32) -> Cost {
    let Reported { input, cached, output } = reported(route, body);
    Cost {
        calls: 1,
        input_tokens: input.unwrap_or(sent),
        cached_tokens: cached,
        output_tokens: output.unwrap_or_else(|| estimate(body.len())),
        estimated: input.is_none() || output.is_none(),
    }
}

pub(super) fn reported(route: Route, body: &str) -> Reported {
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
    let cached = cached.unwrap_or(0);
    let with_cache = |input: u32| match route {
        Route::Messages => {
            input.saturating_add(cached).saturating_add(count("/cache_creation_input_tokens").unwrap_or(0))
        }
        // OpenAI counts the cache within the input. A server that counts more cached tokens than input does not.
        _ if cached > input => input.saturating_add(cached),
        _ => input,
    };
    // No prompt is empty: servers that do not count say zero.
    Reported { input: input.map(with_cache).filter(|&input| input > 0), cached, output }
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
        let cache_apart =
            r#"{"usage":{"prompt_tokens":1,"prompt_tokens_details":{"cached_tokens":5},"completion_tokens":3}}"#;
        let cases = [
            (Route::ChatCompletions, cache_apart, (6, 5, 3, false)),
            (Route::ChatCompletions, r#"{"usage":{"prompt_tokens":0,"completion_tokens":3}}"#, (99, 0, 3, true)),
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
