//! One call of an adapter that does something at its provider.

use std::time::Duration;

use wakeline_base::error::{Error, Result};
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_base::text::{
    excerpt, {self},
};
use wakeline_core::events::{MovedChat, Visibility};
use wakeline_core::work::actions::Failure;

pub use super::bindings::actions::Button;
use crate::bindings::actions::{ActionError, Message};
use crate::connection::Connection;
use crate::guest::Guest;
use crate::hints::{
    OutputHints, {self},
};
use crate::sandbox::Stop;
use crate::{Runner, Serving, translation};

pub enum Task<'a> {
    Action { name: &'a str, input: &'a Document },
    Reply { address: String, text: String, buttons: Vec<Button> },
}

/// What came of a task that did not fail.
pub struct Performed {
    /// The action's output or the reply's receipt, without its hints.
    pub output: Document,
    /// Equals the echo key of the event that the task causes at the provider.
    pub echo_key: Option<u128>,
    /// The reply was not sent, because its chat has a new id. An action never has this.
    pub moved_to: Option<MovedChat>,
}

impl Runner {
    pub async fn act(&self, serving: &Serving, task: Task<'_>) -> Result<Performed, Failure> {
        let connection = &serving.connection;
        // No action can have this name.
        let kind = if let Task::Action { name, .. } = task { name } else { "a reply" };
        if let Some(left) = connection.pause_left(kind) {
            return Err(Failure::throttled(left));
        }

        let is_reply = matches!(task, Task::Reply { .. });
        let guest = Guest::new(Some(connection.clone()), None);
        let called = self.call(serving, guest, async |adapter, store| {
            let (handler, integration) = (adapter.wakeline_adapter_handler(), &connection.as_guest_sees_it);
            match task {
                Task::Action { name, input } => {
                    handler.call_act(store, integration, name, &input.text().into()).await
                }
                Task::Reply { address, text, buttons } => {
                    handler.call_reply(store, integration, &Message { address, text, buttons }).await
                }
            }
        });
        let (outcome, guest) = called.await;

        let crashed = |why: String| {
            serving.count_failure(&why);
            Failure::AdapterFailed(why)
        };
        let failure = match outcome {
            Ok(Ok(json)) => match read_output(json, is_reply, connection) {
                Ok(performed) => return Ok(performed),
                Err(why) => crashed(why),
            },
            Ok(Err(error)) => error.into(),
            Err(Stop::Shed) => Failure::Unavailable(Error::overloaded().message),
            Err(Stop::Crashed(why)) => crashed(why),
        };
        if let Some(pause) = failure.pause() {
            connection.pause(kind, pause);
        }

        // An adapter that lived can tell what its last request did, but a retry would repeat the others too.
        let may_have_happened = guest.writes.is_earlier_one_done
            || guest.writes.may_be_done && matches!(failure, Failure::AdapterFailed(_));
        let is_read_only = connection.manifest.action(kind).is_ok_and(|action| action.read_only);
        Err(match failure.allows_retry() && may_have_happened && !is_read_only {
            true => {
                Failure::OutcomeUnknown(format!("after a request had gone out, {}", Error::from(&failure)))
            }
            false => failure,
        })
    }
}

fn read_output(json: String, is_reply: bool, connection: &Connection) -> Result<Performed, String> {
    if json.len() > limits::ACTION_OUTPUT_BYTES {
        return Err(format!("its output is longer than {} bytes", limits::ACTION_OUTPUT_BYTES));
    }
    let output = Document::parse(json).map_err(|error| format!("its output is {error}"))?;
    let (output, OutputHints { echo_key, moved_to }) =
        hints::extract(output).map_err(|error| format!("its output has a wrong hint: {error}"))?;
    if moved_to.is_some() && !is_reply {
        return Err("its output has the hint `moved_to`, which is only for a reply".into());
    }
    let moved_to = moved_to.map(|chat| check_moved_chat(chat, connection)).transpose();
    let moved_to = moved_to.map_err(|error| format!("its output has a wrong `moved_to`: {error}"))?;
    Ok(Performed {
        output,
        echo_key: echo_key.map(|key| key.digest(&connection.manifest.provider)),
        moved_to,
    })
}

/// Holds the new chat to the same rules as the chat of an event.
fn check_moved_chat(chat: MovedChat, connection: &Connection) -> Result<MovedChat> {
    translation::check_extra(chat.reply_address.len())?;
    let conversation_id = text::label(&chat.conversation_id)?;
    let is_marked = connection.settings.marks_external(&conversation_id);
    let visibility = if is_marked { Visibility::External } else { chat.visibility };
    Ok(MovedChat { conversation_id, visibility, ..chat })
}

impl From<ActionError> for Failure {
    fn from(error: ActionError) -> Self {
        match error {
            ActionError::InvalidInput(why) => Self::InvalidInput(excerpt(&why)),
            ActionError::Refused(why) => Self::Refused(excerpt(&why)),
            ActionError::Throttled(millis) => {
                Self::throttled(Duration::from_millis(millis.into()).min(limits::PROVIDER_PAUSE))
            }
            ActionError::Unavailable(why) => Self::Unavailable(excerpt(&why)),
            ActionError::OutcomeUnknown(why) => Self::OutcomeUnknown(excerpt(&why)),
        }
    }
}
