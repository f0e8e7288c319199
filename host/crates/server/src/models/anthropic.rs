//! Writes requests to Anthropic's Messages API, and reads its responses.

use serde::Deserialize;
use serde_json::{Value, json};
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_core::access::runtime::Model;
use wakeline_core::work::runs::Usage;
use wakeline_core::work::runs::transcript::{Answer, ToolCall};

use super::endpoint::ModelRequest;
use super::prompt::{Entry, Exchange, Prompt};
use super::stop::{ModelResponse, Unfinished};
use crate::tools::Tool;

const VERSION: &str = "2023-06-01";

pub(super) fn request(model: &Model, key: Option<&str>, prompt: &Prompt) -> ModelRequest {
    let mut body = json!({
        "model": model.name,
        "max_tokens": model.max_tokens.unwrap_or(limits::DEFAULT_ANSWER_TOKENS),
        "system": prompt.system,
        "messages": messages(&prompt.entries),
    });
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    let key = key.map(|key| ("x-api-key", key.to_owned()));
    ModelRequest {
        route: "/messages",
        headers: key.into_iter().chain([("anthropic-version", VERSION.into())]).collect(),
        body,
    }
}

fn tool(Tool { name, description, schema, .. }: &Tool) -> Value {
    json!({ "name": name, "description": description, "input_schema": schema })
}

fn messages(entries: &[Entry]) -> Vec<Value> {
    // The API refuses a blank text block.
    let text_block = |text: &str| (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }));
    let call =
        |it: &Exchange| json!({ "type": "tool_use", "id": it.id, "name": it.name, "input": it.arguments });
    let result = |it: &Exchange| {
        json!({
            "type": "tool_result", "tool_use_id": it.id, "content": it.result, "is_error": it.is_error,
        })
    };

    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut add = |role, blocks: Vec<Value>| match messages.last_mut() {
        Some((last, earlier)) if *last == role => earlier.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => messages.push((role, blocks)),
    };
    for entry in entries {
        match entry {
            Entry::User(text) => add("user", text_block(text).into_iter().collect()),
            Entry::Model { text, thoughts, calls } => {
                let thoughts = thoughts.iter().map(|thought| thought.root().to_value());
                add("assistant", thoughts.chain(text_block(text)).chain(calls.iter().map(call)).collect());
                add("user", calls.iter().map(result).collect());
            }
        }
    }
    messages.into_iter().map(|(role, content)| json!({ "role": role, "content": content })).collect()
}

#[derive(Deserialize)]
pub(crate) struct Message {
    content: Vec<Value>,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

pub(super) fn read(Message { content, stop_reason, usage }: Message) -> ModelResponse {
    let mut answer = Answer::default();
    for block in &content {
        let text = |field: &str| block[field].as_str().unwrap_or_default();
        match text("type") {
            "text" => answer.text.push_str(text("text")),
            "thinking" | "redacted_thinking" => answer.thoughts.push(Document::of(block)),
            "tool_use" => answer.calls.push(ToolCall {
                id: text("id").into(),
                name: text("name").into(),
                arguments: block["input"].to_string(),
                ..ToolCall::default()
            }),
            _ => {}
        }
    }
    let answer = match stop_reason.as_deref().unwrap_or_default() {
        "tool_use" if answer.calls.is_empty() => Err(Unfinished::MissingCall),
        "end_turn" | "stop_sequence" | "tool_use" => Ok(answer),
        "max_tokens" => Err(Unfinished::TokenLimit),
        "model_context_window_exceeded" => Err(Unfinished::ContextWindow),
        "refusal" => Err(Unfinished::Refusal),
        "" => Err(Unfinished::NoReason),
        other => Err(Unfinished::Other(other.into())),
    };
    let tokens = usage.unwrap_or_default();
    let input = [tokens.input_tokens, tokens.cache_creation_input_tokens, tokens.cache_read_input_tokens];
    let input_tokens = input.into_iter().flatten().fold(0, u64::saturating_add);
    ModelResponse { answer, usage: Usage { input_tokens, output_tokens: tokens.output_tokens.unwrap_or(0) } }
}
