//! Writes requests to OpenAI's chat completions, and reads its responses. Ollama, llama.cpp and vLLM have the
//! same API.

use serde::Deserialize;
use serde_json::{Value, json};
use wakeline_base::error::{Error, Result};
use wakeline_core::access::runtime::Model;
use wakeline_core::work::runs::Usage;
use wakeline_core::work::runs::transcript::{Answer, ToolCall};

use super::endpoint::ModelRequest;
use super::prompt::{Entry, Exchange, Prompt};
use super::stop::{ModelResponse, Unfinished};
use crate::tools::Tool;

pub(super) fn request(model: &Model, key: Option<&str>, prompt: &Prompt) -> ModelRequest {
    let system = json!({ "role": "system", "content": prompt.system });
    let messages: Vec<_> = [system].into_iter().chain(prompt.entries.iter().flat_map(messages)).collect();
    let mut body = json!({ "model": model.name, "messages": messages });
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(function).collect();
    }
    if let Some(most) = model.max_tokens {
        body["max_completion_tokens"] = most.into();
    }
    let headers = key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect();
    ModelRequest { route: "/chat/completions", headers, body }
}

fn function(Tool { name, description, schema, .. }: &Tool) -> Value {
    json!({
        "type": "function", "function": { "name": name, "description": description, "parameters": schema },
    })
}

fn messages(entry: &Entry) -> Vec<Value> {
    let call = |Exchange { id, name, arguments, .. }: &Exchange| {
        json!({
            "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() },
        })
    };
    let result = |call: &Exchange| json!({ "role": "tool", "tool_call_id": call.id, "content": call.result });
    match entry {
        Entry::User(text) => vec![json!({ "role": "user", "content": text })],
        Entry::Model { text, calls, .. } => {
            let mut message = json!({ "role": "assistant", "content": text });
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(call).collect();
            }
            [message].into_iter().chain(calls.iter().map(result)).collect()
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Completion {
    choices: Vec<Choice>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    /// A content filter may leave the message out.
    message: Option<Message>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Call>>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: Option<String>,
    /// This is JSON within a string, though some servers send the JSON itself.
    #[serde(default)]
    arguments: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    prompt_tokens: u64,
    completion_tokens: u64,
}

pub(super) fn read(Completion { choices, usage }: Completion) -> Result<ModelResponse> {
    let Choice { message, finish_reason } =
        choices.into_iter().next().ok_or_else(|| Error::invalid("it is empty").at("choices"))?;
    let call = |Call { id, function }| ToolCall {
        id: id.unwrap_or_default(),
        name: function.name.unwrap_or_default(),
        arguments: function.arguments.as_str().map_or_else(|| function.arguments.to_string(), String::from),
        ..ToolCall::default()
    };
    let has_message = message.is_some();
    let Message { content, refusal, tool_calls } = message.unwrap_or_default();
    let answer = Answer {
        text: content.unwrap_or_default(),
        calls: tool_calls.into_iter().flatten().map(call).collect(),
        ..Answer::default()
    };
    let answer = match finish_reason.as_deref().unwrap_or_default() {
        // A refusal comes with `stop`.
        _ if refusal.is_some_and(|words| !words.is_empty()) => Err(Unfinished::Refusal),
        "tool_calls" if answer.calls.is_empty() => Err(Unfinished::MissingCall),
        // Some servers say `stop` after a call, and Together says `eos` for the end of a turn.
        "stop" | "eos" | "tool_calls" if has_message => Ok(answer),
        "stop" | "eos" => return Err(Error::invalid("it has no `message`").at("choices[0]")),
        "length" => Err(Unfinished::TokenLimit),
        "content_filter" => Err(Unfinished::ContentFilter),
        "" => Err(Unfinished::NoReason),
        other => Err(Unfinished::Other(other.into())),
    };
    let Tokens { prompt_tokens, completion_tokens } = usage.unwrap_or_default();
    Ok(ModelResponse {
        answer,
        usage: Usage { input_tokens: prompt_tokens, output_tokens: completion_tokens },
    })
}
