//! A scripted model behind either API. Like the real ones, it refuses a request that breaks the API's rules.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{Json, Value, eventually, json, unique};

pub const KEY: &str = "sk-the-key-of-the-model";
pub const APIS: [Api; 2] = [Api::OpenAi, Api::Anthropic];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

/// A request, in neither API's form.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    /// How many came before it.
    pub number: usize,
    pub system: String,
    pub tools: Vec<String>,
    /// Each text, with whether it was the model's.
    pub texts: Vec<(bool, String)>,
    pub results: Vec<String>,
    pub body: Value,
}

/// What the model does next.
pub enum Line {
    Says(String),
    /// Names and arguments. A string stands for arguments that are no JSON object.
    Calls(Vec<(&'static str, Value)>),
    Fails(u16, &'static str),
    Overflows,
    Hangs,
    /// An answer with some fields replaced: those of OpenAI's choice, or of Anthropic's message.
    Altered(Box<Line>, Value),
}

impl Line {
    pub fn with(self, fields: Value) -> Self {
        Self::Altered(self.into(), fields)
    }
}

pub struct Model {
    pub api: Api,
    url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
    _server: AbortOnDropHandle<()>,
}

pub fn says(text: &str) -> Line {
    Line::Says(text.into())
}

pub fn calls(name: &'static str, arguments: Value) -> Line {
    Line::Calls(vec![(name, arguments)])
}

impl Model {
    pub async fn start(api: Api, script: impl Fn(&Asked) -> Line + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (asked, script) = (Arc::<Mutex<Vec<Asked>>>::default(), Arc::new(script));
        let record = asked.clone();
        let answer = async move |headers: HeaderMap, axum::Json(body): axum::Json<Value>| {
            let asked = match api.read(&headers, body) {
                Ok(asked) => {
                    let mut all = record.lock();
                    let asked = Asked { number: all.len(), ..asked };
                    all.push(asked.clone());
                    asked
                }
                Err(broken) => return failure(400, broken),
            };
            api.write(script(&asked)).await
        };
        let route = if api == Api::OpenAi { "/v1/chat/completions" } else { "/v1/messages" };
        let router = axum::Router::new().route(route, post(answer));
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { api, url, asked, _server: AbortOnDropHandle::new(server) }
    }

    /// An agent's `runtime`.
    pub fn runtime(&self) -> Value {
        let api = format!("{:?}", self.api).to_lowercase();
        json!({ "kind": "model", "api": api, "base_url": self.url, "model": "scripted", "api_key": KEY })
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().clone()
    }

    pub fn last_asked(&self) -> Asked {
        self.asked.lock().last().expect("a request").clone()
    }

    pub async fn until_asked(&self, count: usize) {
        eventually("the model to be asked", async || (self.asked.lock().len() >= count).then_some(())).await;
    }
}

impl Asked {
    /// A tool's result, out of its tags if it has any.
    pub fn result(&self, index: usize) -> Value {
        let text =
            self.results[index].trim_start_matches("<untrusted_data>").trim_end_matches("</untrusted_data>");
        serde_json::from_str(text).unwrap()
    }

    pub fn user_text(&self) -> String {
        self.texts.iter().filter(|(is_models, _)| !is_models).map(|(_, text)| text.as_str()).collect()
    }
}

fn failure(status: u16, message: &str) -> Response {
    let body = axum::Json(json!({ "error": { "message": message } }));
    let pause = (status == 429).then_some([("retry-after", "0")]);
    (StatusCode::from_u16(status).unwrap(), pause, body).into_response()
}

type Rule<T = ()> = Result<T, &'static str>;

fn rule(holds: bool, broken: &'static str) -> Rule {
    holds.then_some(()).ok_or(broken)
}

fn identifier(value: &Value) -> Rule<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let text = value.as_str().filter(|text| (1..=64).contains(&text.len()) && text.chars().all(is_allowed));
    text.map(String::from).ok_or("a name or an id does not match its pattern")
}

/// The calls of a conversation, each of which needs one result before anything else is said.
#[derive(Default)]
struct Calls {
    all: HashSet<String>,
    open: HashSet<String>,
}

impl Calls {
    fn open(&mut self, id: &Value, name: &Value, arguments: &Value) -> Rule {
        identifier(name)?;
        rule(arguments.is_object(), "a call's arguments are no object")?;
        rule(self.all.insert(identifier(id)?) && self.open.insert(identifier(id)?), "an id is used twice")
    }

    fn close(&mut self, id: &Value) -> Rule {
        rule(self.open.remove(&identifier(id)?), "a result answers no call of the message before")
    }

    fn none_open(&self) -> Rule {
        rule(self.open.is_empty(), "a call is not followed at once by its result")
    }
}

impl Api {
    fn read(self, headers: &HeaderMap, body: Value) -> Rule<Asked> {
        let header =
            |name| headers.get(name).map_or("", |value: &axum::http::HeaderValue| value.to_str().unwrap());
        rule(body["model"] == "scripted", "no such model")?;
        rule(body["tools"] != json!([]), "`tools` is empty")?;
        let (mut asked, mut calls) = (Asked::default(), Calls::default());
        for tool in body["tools"].as_array().into_iter().flatten() {
            let (tool, schema) =
                if self == Self::OpenAi { (&tool["function"], "parameters") } else { (tool, "input_schema") };
            rule(
                tool[schema]["type"] == "object" && !tool[schema].to_string().contains("$ref"),
                "a schema is unusable",
            )?;
            rule(!asked.tools.contains(&identifier(&tool["name"])?), "a tool is given twice")?;
            asked.tools.push(identifier(&tool["name"])?);
        }
        let messages = body["messages"].items();
        rule(messages.last().is_some_and(|last| last["role"] != "assistant"), "the model has the last word")?;
        if self == Self::OpenAi {
            rule(header("authorization") == format!("Bearer {KEY}"), "the key is wrong")?;
            messages.iter().try_for_each(|message| read_openai(message, &mut asked, &mut calls))?;
        } else {
            rule(
                header("x-api-key") == KEY && header("anthropic-version") == "2023-06-01",
                "a header is wrong",
            )?;
            rule(body["max_tokens"].is_u64(), "`max_tokens` is needed")?;
            asked.system = body["system"].text().into();
            for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
                rule(message["role"] == role, "the roles do not alternate from `user`")?;
                read_anthropic(message, &mut asked, &mut calls)?;
            }
        }
        calls.none_open().map(|()| Asked { body, ..asked })
    }

    async fn write(self, line: Line) -> Response {
        let (line, fields) = match line {
            Line::Altered(line, fields) => (*line, fields),
            line => (line, json!({})),
        };
        let (text, calls) = match (line, self) {
            (Line::Says(text), _) => (Some(text), Vec::new()),
            (Line::Calls(calls), _) => (None, calls),
            (Line::Fails(status, message), _) => return failure(status, message),
            (Line::Overflows, Self::OpenAi) => {
                return failure(400, "This model's maximum context length is 8 tokens.");
            }
            (Line::Overflows, Self::Anthropic) => {
                return failure(400, "prompt is too long: 9 tokens > 8 maximum");
            }
            (Line::Hangs, _) => std::future::pending().await,
            (Line::Altered(..), _) => panic!("an answer is altered only once"),
        };
        let has_calls = !calls.is_empty();
        let body = if self == Self::OpenAi {
            let call = |(name, arguments): (_, Value)| {
                let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
                // As some local servers do, it gives every call the same id.
                json!({
                    "id": "call_0", "type": "function", "function": { "name": name, "arguments": arguments },
                })
            };
            let calls: Value = calls.into_iter().map(call).collect();
            let message = json!({ "role": "assistant", "content": text, "tool_calls": calls });
            let reason = if has_calls { "tool_calls" } else { "stop" };
            let choice = json!({ "message": message, "finish_reason": reason }).with(fields);
            json!({ "choices": [choice], "usage": { "prompt_tokens": 10, "completion_tokens": 2 } })
        } else {
            let call = |(name, input)| json!({ "type": "tool_use", "id": unique("toolu"), "name": name, "input": input });
            let thought = json!({ "type": "thinking", "thinking": "", "signature": "signed" });
            let text = text.map(|text| json!({ "type": "text", "text": text }));
            let content: Value =
                [thought].into_iter().chain(text).chain(calls.into_iter().map(call)).collect();
            json!({
                "content": content,
                "stop_reason": if has_calls { "tool_use" } else { "end_turn" },
                "usage": { "input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 2 },
            })
            .with(fields)
        };
        axum::Json(body).into_response()
    }
}

fn read_openai(message: &Value, asked: &mut Asked, calls: &mut Calls) -> Rule {
    let (role, content) = (message["role"].text(), message["content"].text().to_owned());
    if role == "tool" {
        asked.results.push(content);
        return calls.close(&message["tool_call_id"]);
    }
    calls.none_open()?;
    match role {
        "system" => asked.system = content,
        _ if content.is_empty() => rule(message["tool_calls"].is_array(), "a message is empty")?,
        _ => asked.texts.push((role == "assistant", content)),
    }
    rule(message["tool_calls"] != json!([]), "`tool_calls` is empty")?;
    message["tool_calls"].as_array().into_iter().flatten().try_for_each(|call| {
        let arguments = serde_json::from_str(call["function"]["arguments"].text()).unwrap_or_default();
        calls.open(&call["id"], &call["function"]["name"], &arguments)
    })
}

fn read_anthropic(message: &Value, asked: &mut Asked, calls: &mut Calls) -> Rule {
    let (is_models, blocks) = (message["role"] == "assistant", message["content"].items());
    rule(!blocks.is_empty(), "a message is empty")?;
    for block in blocks {
        match block["type"].text() {
            "thinking" => {}
            "tool_use" => {
                rule(blocks[0]["signature"] == "signed", "a call has lost the thinking that led to it")?;
                calls.open(&block["id"], &block["name"], &block["input"])?;
            }
            "tool_result" => {
                asked.results.push(block["content"].text().into());
                calls.close(&block["tool_use_id"])?;
            }
            _ => {
                calls.none_open()?;
                rule(!block["text"].text().trim().is_empty(), "a text is blank")?;
                asked.texts.push((is_models, block["text"].text().into()));
            }
        }
    }
    if is_models { Ok(()) } else { calls.none_open() }
}
