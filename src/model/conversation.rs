//! The agent loop: a model uses tools until it gives an answer that our code accepts.

use serde_json::Value;

use super::answer::{Answer, answer_schema, read_answer, read_call};
use super::retry::Backup;
use super::tool::ToolDefinition;
use super::wire::{self, ModelReply, ModelRequest, Stop, ToolCall, ToolResult, WireFormat};
use super::{Model, Route, Tool, ToolError, failure, usage};
use crate::review::mask::Masker;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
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
        self.or_fallback(|model, standing| model.converse_alone(ask, standing, &mut accept))
    }

    fn converse_alone<T: Answer, R>(
        &self,
        ask: Ask,
        standing: Backup,
        mut accept: impl FnMut(T) -> Result<R, ToolError>,
    ) -> Result<R, Cause> {
        let name = &self.config.name;
        let route = Route::for_conversations(self.config.api, &self.transport.base_url(self.config));
        let format = wire::format(route);
        let answer_tool = ToolDefinition {
            name: ANSWER_TOOL,
            description: "Gives your whole answer, and ends the task. Call it once, with no other call beside it.",
            parameters: answer_schema::<T>(),
        };
        let offered: Vec<_> = ask.tools.iter().map(|tool| &tool.definition).chain([&answer_tool]).collect();
        let mut messages = vec![format.message("user", ask.prompt)];
        let mut bad_answers = 0;
        let mut cut_replies = 0;
        for turn in 0..ask.turns + BAD_ANSWERS + 1 {
            let request = |reply_tokens| {
                let (model, system) = (self.config, ask.system);
                format.request(&ModelRequest { model, reply_tokens, system, tools: &offered, messages: &messages })
            };
            let usual = request(self.config.reply_tokens());
            let free_tokens = self.free_tokens(usual.to_string().len())?;
            let larger = self.larger_limit(cut_replies, free_tokens);
            let json = match larger.map(|limit| self.call(route, &request(limit), standing)) {
                // The larger limit may be more than this model allows.
                Some(Err(cause)) if cause.reason == Reason::ModelRejected => self.call(route, &usual, standing),
                Some(result) => result,
                None => self.call(route, &usual, standing),
            };
            let reply = format.reply(&json?);
            let calls_answer = reply.calls.iter().any(|call| call.name == ANSWER_TOOL);
            let mistake = match &reply.stop {
                Stop::Refused(grounds) => return Err(failure::refused(self.config, grounds)),
                Stop::Other(why) => {
                    let why = text::head(why, 200);
                    return Err(Cause::new(
                        Reason::ModelStopped,
                        format!("{name} stopped early ({why}); retry, or use another model"),
                    ));
                }
                Stop::TooLong => {
                    cut_replies += 1;
                    "it was cut off at the length limit, `replyTokens`".to_owned()
                }
                Stop::Done | Stop::Paused if !reply.calls.is_empty() && !calls_answer => {
                    let room = if turn < ask.turns { room_for_results(free_tokens, &reply) } else { 0 };
                    messages.extend(reply.messages);
                    messages.extend(format.results(run_tools(ask.tools, reply.calls, room, self.masker)?));
                    continue;
                }
                Stop::Paused if !calls_answer => {
                    messages.extend(reply.messages);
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
                return Err(Cause::new(Reason::ModelAnswerUnusable, message));
            }
            messages.extend(ask_again(format, reply, &mistake));
        }
        Err(Cause::new(Reason::ModelAnswerUnusable, format!("{name} kept calling tools and never answered; retry it")))
    }

    /// What the window has left beside the request and a reply. Some servers would cut an oversized prompt without a word.
    fn free_tokens(&self, request_bytes: usize) -> Result<u32, Cause> {
        let needed = usage::estimate(request_bytes).saturating_add(self.config.reply_tokens());
        self.config.context_tokens().checked_sub(needed).ok_or_else(|| {
            let message =
                format!("about {needed} tokens do not fit the window of {}; raise `contextTokens`", self.config.name);
            Cause::new(Reason::ContextFull, message)
        })
    }

    /// Reasoning counts against the limit, so the default doubles with each reply that was cut off.
    fn larger_limit(&self, cut_replies: u32, free_tokens: u32) -> Option<u32> {
        let usual = self.config.reply_tokens();
        let may_grow = cut_replies > 0 && self.config.reply_tokens.is_none();
        may_grow.then(|| (usual << cut_replies).min(usual + free_tokens))
    }
}

/// In bytes. Half of what is free, since JSON's escapes and the turns to come need room too.
fn room_for_results(free_tokens: u32, reply: &ModelReply) -> usize {
    let said: usize = reply.messages.iter().map(|message| message.to_string().len()).sum();
    (free_tokens as usize * 3 / 2).saturating_sub(said)
}

fn answer_in<T: Answer>(reply: &ModelReply) -> Result<T, String> {
    match reply.calls.as_slice() {
        [] => read_answer(&reply.text),
        [call] => read_call(&call.arguments, &reply.text),
        _ => Err(format!("it has other calls beside `{ANSWER_TOOL}`, so none of them was run")),
    }
}

/// The reply and what is wrong with it, as the conversation's next messages.
fn ask_again(format: &dyn WireFormat, reply: ModelReply, mistake: &str) -> Vec<Value> {
    let again =
        format!("That answer cannot be used: {mistake}. Give your whole answer again, with the `{ANSWER_TOOL}` tool.");
    // Servers refuse an empty message, one with half a tool call, and a call that has no result.
    let is_empty = reply.calls.is_empty() && reply.text.trim().is_empty();
    if reply.stop == Stop::TooLong || is_empty {
        return vec![format.message("assistant", &["(no answer)"]), format.message("user", &[&again])];
    }
    if reply.calls.is_empty() {
        return [reply.messages, vec![format.message("user", &[&again])]].concat();
    }
    let results = reply.calls.into_iter().map(|call| ToolResult { id: call.id, output: Err(again.clone()) }).collect();
    [reply.messages, format.results(results)].concat()
}

fn run_tools(tools: &[Tool], calls: Vec<ToolCall>, mut room: usize, masker: &Masker) -> Result<Vec<ToolResult>, Cause> {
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
        let output = match result {
            Ok(output) => Ok(bounded(&output)),
            Err(ToolError::Mistake(mistake)) => Err(bounded(&mistake)),
            Err(ToolError::Fatal(cause)) => return Err(cause),
        };
        results.push(ToolResult { id, output });
    }
    Ok(results)
}
