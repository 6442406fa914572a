//! The agent loop: a model uses tools until it gives an answer that our code accepts.

use serde_json::Value;

use super::answer::{Answer, answer_schema, read_answer, read_call};
use super::tool::Definition;
use super::wire::{self, Reply, Stop, ToolCall};
use super::{Model, Tool, ToolError, usage};
use crate::review::mask::Masker;
use crate::review::outcome::Cause;
use crate::review::policy::ModelApi;
use crate::review::text;

const ANSWER_TOOL: &str = "answer";
/// How many unusable answers end a conversation.
pub const BAD_ANSWERS: u32 = 3;
const RESULT_BYTES: usize = 32 * 1024;
const CALLS_A_TURN: usize = 16;
const NO_MORE_TOOLS: &str = "there is no room for more tool calls; give your answer now";

/// What a model is asked. Besides `tools`, it is offered the answer tool.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub system: &'a str,
    /// The user's message, in blocks. Put first the block that other conversations share: it is cached.
    pub prompt: &'a [&'a str],
    pub tools: &'a [Tool<'a>],
    /// How many turns may use tools. Then the model is told to answer.
    pub turns: u32,
}

impl Model<'_> {
    /// The model's answer, read as `T` and passed through `accept`.
    ///
    /// An answer that is cut off, is not one object of that form, or that `accept` calls a mistake is asked for again, twice at most.
    /// No tool call of a reply that was cut off is run.
    pub fn converse<T: Answer, R>(
        &self,
        ask: Ask,
        mut accept: impl FnMut(T) -> Result<R, ToolError>,
    ) -> Result<R, Cause> {
        let (api, name) = (self.config.api, &self.config.name);
        let answer_tool = Definition {
            name: ANSWER_TOOL,
            description: "Gives your whole answer, and ends the task. Call it once, with no other call beside it.",
            parameters: answer_schema::<T>(),
        };
        let offered: Vec<_> = ask.tools.iter().map(|tool| &tool.definition).chain([&answer_tool]).collect();
        let mut messages = vec![wire::message(api, "user", ask.prompt)];
        let mut bad_answers = 0;
        for turn in 0..ask.turns + BAD_ANSWERS + 1 {
            let request = wire::request(self.config, ask.system, &offered, &messages);
            let room = self.room_after(request.to_string().len())?;
            let reply = wire::reply(api, &self.call(&request)?);
            let calls_answer = reply.calls.iter().any(|call| call.name == ANSWER_TOOL);
            let mistake = match &reply.stop {
                Stop::Other(why) => {
                    let why = text::head(why, 200);
                    return Err(Cause::new(
                        "ModelStopped",
                        format!("{name} stopped early ({why}); retry, or use another model"),
                    ));
                }
                Stop::TooLong => "it was cut off at the length limit".to_owned(),
                Stop::Done | Stop::Paused if !reply.calls.is_empty() && !calls_answer => {
                    let room = if turn < ask.turns { room.saturating_sub(reply.message.to_string().len()) } else { 0 };
                    messages.push(reply.message);
                    messages.extend(wire::results(api, run_tools(ask.tools, reply.calls, room, self.masker)?));
                    continue;
                }
                Stop::Paused if !calls_answer => {
                    messages.push(reply.message);
                    continue;
                }
                Stop::Done | Stop::Paused => match answer_in(&reply).map_err(ToolError::from).and_then(&mut accept) {
                    Ok(answer) => return Ok(answer),
                    Err(ToolError::Fatal(cause)) => return Err(cause),
                    Err(ToolError::Mistake(mistake)) => mistake,
                },
            };
            bad_answers += 1;
            if bad_answers == BAD_ANSWERS {
                let message = format!(
                    "{name} gave no usable answer in {BAD_ANSWERS} tries: {mistake}; retry, or use a stronger model"
                );
                return Err(Cause::new("ModelAnswerUnusable", message));
            }
            messages.extend(ask_again(api, reply, &mistake));
        }
        Err(Cause::new("ModelAnswerUnusable", format!("{name} kept calling tools and never answered; retry it")))
    }

    /// The bytes that tool results may still take. Some servers would cut an oversized prompt without a word.
    fn room_after(&self, request_bytes: usize) -> Result<usize, Cause> {
        let needed = usage::estimate(request_bytes).saturating_add(self.config.reply_tokens());
        let free = self.config.context_tokens().checked_sub(needed).ok_or_else(|| {
            let message =
                format!("about {needed} tokens do not fit the window of {}; raise `contextTokens`", self.config.name);
            Cause::new("ContextFull", message)
        })?;
        // Half, since JSON's escapes and the turns to come need room too.
        Ok(free as usize * 3 / 2)
    }
}

fn answer_in<T: Answer>(reply: &Reply) -> Result<T, String> {
    match reply.calls.as_slice() {
        [] => read_answer(&reply.text),
        [call] => read_call(&call.arguments, &reply.text),
        _ => Err(format!("it has other calls beside `{ANSWER_TOOL}`, so none of them was run")),
    }
}

/// The reply and what is wrong with it, as the conversation's next messages.
fn ask_again(api: ModelApi, reply: Reply, mistake: &str) -> Vec<Value> {
    let again =
        format!("That answer cannot be used: {mistake}. Give your whole answer again, with the `{ANSWER_TOOL}` tool.");
    // Servers refuse an empty message, one with half a tool call, and a call that has no result.
    let is_empty = reply.calls.is_empty() && reply.text.trim().is_empty();
    if reply.stop == Stop::TooLong || is_empty {
        return vec![wire::message(api, "assistant", &["(no answer)"]), wire::message(api, "user", &[&again])];
    }
    if reply.calls.is_empty() {
        return vec![reply.message, wire::message(api, "user", &[&again])];
    }
    let results = reply.calls.into_iter().map(|call| (call.id, Err(again.clone()))).collect();
    [vec![reply.message], wire::results(api, results)].concat()
}

type Results = Vec<(Value, Result<String, String>)>;

fn run_tools(tools: &[Tool], calls: Vec<ToolCall>, mut room: usize, masker: &Masker) -> Result<Results, Cause> {
    let mut results = Vec::new();
    for (index, ToolCall { id, name, arguments }) in calls.into_iter().enumerate() {
        let result = match tools.iter().find(|tool| tool.definition.name == name) {
            _ if room < 1024 => Err(NO_MORE_TOOLS.to_owned().into()),
            _ if index >= CALLS_A_TURN => Err("too many calls in one turn; ask again".to_owned().into()),
            None => Err(format!("there is no tool named {name}").into()),
            Some(tool) => match serde_json::from_str(&arguments) {
                Ok(arguments) => (tool.run)(arguments),
                Err(error) => Err(format!("bad arguments: {error}").into()),
            },
        };
        let mut bounded = |output: &str| {
            let output = masker.mask(if output.is_empty() { "(nothing)" } else { output });
            let output = text::head(&output, room.clamp(256, RESULT_BYTES));
            room = room.saturating_sub(output.len());
            output
        };
        results.push(match result {
            Ok(output) => (id, Ok(bounded(&output))),
            Err(ToolError::Mistake(mistake)) => (id, Err(bounded(&mistake))),
            Err(ToolError::Fatal(cause)) => return Err(cause),
        });
    }
    Ok(results)
}
