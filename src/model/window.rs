//! Notices a server that cut a prompt to fit its window. Ollama does so, and answers as if nothing were amiss.

use serde_json::Value;

use crate::review::outcome::Cause;
use crate::review::policy::ModelConfig;
use crate::review::reason::Reason;

/// The fields that lead to text which every server reads, in any of the wire formats.
const TEXT_FIELDS: [&str; 7] = ["system", "instructions", "messages", "input", "content", "text", "output"];
/// Twice what code and prose take.
const MOST_BYTES_A_TOKEN: usize = 8;
/// A longer run of letters, as in a script that has no spaces, is several tokens.
const LONGEST_WORD: usize = 16;

/// Fewer tokens than any tokenizer makes of the request: about half of the usual number.
pub fn least_tokens(request: &Value) -> usize {
    match request {
        Value::String(text) => least_in_text(text),
        Value::Array(items) => items.iter().map(least_tokens).sum(),
        // Servers drop the model's earlier thinking, which may stand anywhere in its own messages.
        _ if request["role"] == "assistant" || request["type"] == "reasoning" => 0,
        _ => TEXT_FIELDS.iter().filter_map(|field| request.get(field)).map(least_tokens).sum(),
    }
}

/// Only words count, since one token can hold a long run of spaces or dashes.
fn least_in_text(text: &str) -> usize {
    let words = text.split(|character: char| !character.is_alphanumeric());
    let words: usize = words.map(|word| word.len().div_ceil(LONGEST_WORD)).sum();
    words.min(text.len() / MOST_BYTES_A_TOKEN)
}

/// `reported` is the server's count of the input, cached tokens included.
pub fn check_read_whole(model: &ModelConfig, least: usize, reported: Option<u32>) -> Result<(), Cause> {
    let Some(reported) = reported.filter(|&reported| (reported as usize) < least) else { return Ok(()) };
    let message = format!(
        "the server of {} read {reported} tokens of a prompt of more than {least}, so it cut the prompt; \
         set `contextTokens` to the server's real window, or enlarge that window",
        model.name
    );
    Err(Cause::new(Reason::PromptCut, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_text_that_every_server_reads_is_counted() {
        let code = "const total = items.length;\n".repeat(100);
        let cases = [
            (json!({"messages": [{"role": "user", "content": code}]}), 350),
            (json!({"system": [{"text": code}], "messages": [{"content": [{"content": code}]}]}), 700),
            (json!({"instructions": code, "input": [{"type": "function_call_output", "output": code}]}), 700),
            (json!({"messages": [{"role": "user", "content": format!("a{}b", " -".repeat(5000))}]}), 2),
            (json!({"messages": [{"role": "assistant", "content": code}], "tools": [{"description": code}]}), 0),
            (json!({"messages": [{"content": [{"type": "image", "source": {"data": code}}]}]}), 0),
        ];
        for (request, expected) in cases {
            assert_eq!(least_tokens(&request), expected, "{request}");
        }
    }
}
