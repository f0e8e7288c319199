//! Checks what an adapter made of a request. Nothing that it returns is trusted.

use std::cell::LazyCell;

use http::StatusCode;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::json::{Document, Shape};
use wakeline_base::time::Time;
use wakeline_base::{limits, text};
use wakeline_core::events::{
    Chat, ChatAction, EventName, Facts, HOST_META_FIELDS, NewEvent, Origin, Visibility,
};
use wakeline_core::intake::integrations::{Arrival, EventIdentity, TranslationResult};
use wakeline_core::intake::plugins::manifest::Role;

use crate::bindings::translations as wit;
use crate::bindings::types::Response;
use crate::context::IntegrationContext;
use crate::hints::{self, EventHints};
use crate::{Answer, Serving, header};

/// The code of the error for an adapter that has crashed or broken a rule.
pub const ADAPTER_FAILED: &str = "adapter_failed";

/// An adapter may not set these headers. They frame the answer, or would act on the server's own origin in a
/// browser.
const HOST_HEADERS: [&str; 6] =
    ["connection", "content-length", "set-cookie", "transfer-encoding", "upgrade", "wakeline-event-id"];

pub(crate) fn adapter_failed(why: impl Into<String>) -> Error {
    Error::new(Kind::Unavailable, ADAPTER_FAILED, why)
}

/// Turns an error in one of the adapter's fields into a failure of the adapter.
fn wrong(field: &'static str) -> impl Fn(Error) -> Error {
    move |error| adapter_failed(format!("it returned a wrong {field}: {error}"))
}

/// The total size of the payloads in a translation.
pub(crate) fn bytes(translation: &wit::Translation, request: &wit::Request) -> usize {
    let wit::Content::Events(events) = &translation.content else { return 0 };
    payload_bytes(events, &request.body)
}

fn payload_bytes(events: &[wit::Event], body: &[u8]) -> usize {
    events
        .iter()
        .map(|event| if let wit::Payload::Json(json) = &event.payload { json.len() } else { body.len() })
        .sum()
}

/// Checks a translation, and converts it to the result to record and the answer to send.
pub(crate) fn read(
    translation: wit::Translation,
    body: &[u8],
    serving @ Serving { context, .. }: &Serving,
) -> Result<(TranslationResult, Answer)> {
    let answer = translation.answer.map(answer).transpose().map_err(wrong("answer"))?.unwrap_or_default();
    let finding = match translation.content {
        wit::Content::Events(events) if events.is_empty() => {
            TranslationResult::Ignored("it holds no events".into())
        }
        wit::Content::Events(events) if events.len() > limits::EVENTS_PER_REQUEST => {
            return Err(adapter_failed(format!(
                "it returned more than {} events",
                limits::EVENTS_PER_REQUEST
            )));
        }
        wit::Content::Events(events) if payload_bytes(&events, body) > limits::ADAPTER_OUTPUT_BYTES => {
            return Err(adapter_failed(format!(
                "its payloads come to more than {} bytes",
                limits::ADAPTER_OUTPUT_BYTES
            )));
        }
        wit::Content::Events(events) => {
            let integration = context.integration.id;
            let hash = LazyCell::new(|| EventIdentity::of_body(integration, body));
            let arrival = |event: wit::Event| {
                let identity = event
                    .dedupe_key
                    .as_deref()
                    .map_or_else(|| *hash, |key| EventIdentity::of_key(integration, key));
                new_event(event, body, serving).map(|(event, note)| Arrival { event, identity, note })
            };
            TranslationResult::Events(events.into_iter().map(arrival).collect::<Result<_>>()?)
        }
        wit::Content::Handshake => TranslationResult::Handshake,
        wit::Content::Ignored(why) => TranslationResult::Ignored(text::excerpt(&why)),
        wit::Content::Post(wit::Post { title, body }) if context.manifest.role == Role::Posts => {
            TranslationResult::Post { title, body }
        }
        wit::Content::Post(_) => {
            return Err(adapter_failed("it returned a post, but its role is not `posts`"));
        }
    };
    Ok((finding, answer))
}

pub(crate) fn answer_bytes(Response { headers, body, .. }: &Response) -> usize {
    body.len() + headers.iter().map(|header| header.name.len() + header.value.len()).sum::<usize>()
}

fn answer(response: Response) -> Result<Answer> {
    check_extra(answer_bytes(&response))?;
    let Response { status, headers, body } = response;
    let status = StatusCode::from_u16(status).ok().filter(StatusCode::is_success);
    let status = status.ok_or_else(|| Error::invalid("its status is not a 2xx"))?;
    let mut answer = Answer { status, body, ..Answer::default() };
    header::append_all(&mut answer.headers, headers, &HOST_HEADERS)?;
    Ok(answer)
}

/// Refuses an answer, a `meta` or a reply address that is over its limit.
pub(crate) fn check_extra(bytes: usize) -> Result<()> {
    let most = limits::ADAPTER_EXTRA_BYTES;
    if bytes <= most { Ok(()) } else { Err(Error::invalid(format!("it is longer than {most} bytes"))) }
}

/// Returns the event to record, and its note for the source if it has one.
fn new_event(
    event: wit::Event,
    body: &[u8],
    Serving { context, dictionary, .. }: &Serving,
) -> Result<(NewEvent, Option<Document>)> {
    let (integration, manifest) = (context.integration.id, &context.manifest);
    let name =
        event.name.parse().and_then(|name: EventName| manifest.check_prefix(name.as_str()).map(|()| name));
    // The error does not quote a chat adapter's event name, which could hold the chat's words.
    let unquoted = |_| Error::invalid(format!("it is not a name under `{}.`", manifest.provider));
    let name =
        if manifest.is_for_chats() { name.map_err(unquoted) } else { name }.map_err(wrong("event name"))?;
    let (extra_meta, hints) = event.meta.map(meta).transpose().map_err(wrong("meta"))?.unwrap_or_default();
    let chat = event.chat.map(|it| chat(it, &hints, context)).transpose().map_err(wrong("chat"))?;
    let source_id = match (event.source_id.filter(|id| !id.trim().is_empty()), &chat) {
        (Some(id), _) => text::label(&id).map_err(wrong("source id"))?,
        (None, Some(chat)) => chat.conversation_id.clone(),
        (None, None) => integration.to_string(),
    };
    let origin = match (chat, manifest.is_for_chats()) {
        (Some(chat), true) => Origin::Chat { integration, chat: chat.into() },
        (None, true) => Origin::NoChat(integration),
        (None, false) => Origin::Integration(integration),
        (Some(_), false) => return Err(adapter_failed("it returned a chat, but its role is not `chat`")),
    };
    let facts = Facts {
        name,
        origin,
        source_id,
        occurred_at: event.occurred_at_ms.and_then(|millis| millis.try_into().ok()).map(Time::from_millis),
        extra_meta,
        echo_key: hints.echo_key.map(|key| key.digest(&manifest.provider)),
    };
    // A payload comes from the sender, so invalid JSON is a rejection and not the adapter's failure.
    let payload = match event.payload {
        wit::Payload::Body => Document::parse(body)?,
        wit::Payload::Json(json) => Document::parse(json)?,
    };
    Ok((NewEvent::with_dictionary(facts, payload, dictionary.as_ref()), hints.note))
}

/// Splits an event's `meta` into the fields to show, if there are any, and the hints.
fn meta(json: String) -> Result<(Option<Document>, EventHints)> {
    // A message's words can be longer than all the rest.
    text::at_most(&json, limits::API_BODY_BYTES)?;
    let meta = Document::parse(json)?;
    if !meta.root().is_object() {
        return Err(Error::invalid("it is not an object"));
    }
    if let Some(field) = HOST_META_FIELDS.iter().find(|field| meta.root().get(field).is_some()) {
        return Err(Error::invalid(format!("`{field}` is the host's to set")));
    }
    let (shown, mut hints) = hints::extract::<EventHints>(meta)?;
    check_extra(shown.text().len() + hints.note.as_ref().map_or(0, |note| note.text().len()))?;
    // An adapter may show `from_bot` itself, and the host must then agree with what readers see.
    if shown.root().get("from_bot").is_some_and(|flag| flag.shape() == Shape::Bool(true)) {
        hints.from_bot = Some(true);
    }
    Ok((Some(shown).filter(|shown| shown.root().children().len() > 0), hints))
}

fn chat(chat: wit::Chat, hints: &EventHints, context: &IntegrationContext) -> Result<Chat> {
    check_extra([&chat.reply_address, &chat.button_value].into_iter().flatten().map(String::len).sum())?;
    let conversation_id = text::label(&chat.conversation_id)?;
    let is_marked = context.settings.marks_external(&conversation_id);
    Ok(Chat {
        conversation_id,
        thread_id: chat.thread_id.as_deref().map(text::label).transpose()?,
        author_id: chat.author_id.as_deref().map(text::label).transpose()?,
        visibility: match chat.visibility {
            _ if is_marked => Visibility::External,
            wit::Visibility::Public => Visibility::Public,
            wit::Visibility::Private => Visibility::Private,
            wit::Visibility::Direct => Visibility::Direct,
            wit::Visibility::External => Visibility::External,
            wit::Visibility::Unknown => Visibility::Unknown,
        },
        is_one_to_one: chat.one_to_one || chat.visibility == wit::Visibility::Direct,
        action: match chat.action {
            wit::ChatAction::Message => ChatAction::Message,
            wit::ChatAction::Edit => ChatAction::Edit,
            wit::ChatAction::Deletion => ChatAction::Deletion,
            wit::ChatAction::Join => ChatAction::Join,
            wit::ChatAction::Leave => ChatAction::Leave,
            wit::ChatAction::Reaction => ChatAction::Reaction,
            wit::ChatAction::Button => ChatAction::Button,
            wit::ChatAction::Command => ChatAction::Command,
            wit::ChatAction::Install => ChatAction::Install,
            wit::ChatAction::Removal => ChatAction::Removal,
            wit::ChatAction::Other => ChatAction::Other,
        },
        mentioned: chat.mentioned,
        from_self: chat.from_self,
        reply_address: chat.reply_address,
        button_value: chat.button_value,
        from_bot: chat.from_self || hints.from_bot == Some(true),
        from_outsider: hints.from_outsider,
        shared: hints.shared,
        moved_from: hints.moved_from.as_deref().map(text::label).transpose()?,
        message: hints.message.clone().map(|message| message.within_limits().into()),
    })
}
