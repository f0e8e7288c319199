//! The buttons under a question, and what a press on one does.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{IntegrationId, InteractionId};

use crate::engine::Context;
use crate::events::Chat;
use crate::work::questions;

/// A button that offers one answer to a question in a chat.
#[derive(Serialize, Deserialize)]
pub struct Button {
    /// The text that the button shows.
    pub label: String,
    /// The value that the provider sends back on a press. It identifies the question and the answer.
    pub value: String,
}

impl Button {
    /// `choice` counts the question's answers from 0.
    pub(crate) fn for_answer(label: String, question: InteractionId, choice: usize) -> Self {
        Self { label, value: format!("{question}:{choice}") }
    }
}

fn read(value: &str) -> Option<(InteractionId, usize)> {
    let (question, choice) = value.split_once(':')?;
    question.parse().ok().zip(choice.parse().ok())
}

/// Answers a question from a button press. The press counts only if it comes from a linked account that was
/// asked, in the chat where it was asked.
pub(crate) fn press(cx: &mut Context, integration: IntegrationId, chat: &Chat) -> Result<()> {
    let presser = chat.author(&cx.directory, integration);
    let Some(((id, choice), presser)) = chat.button_value.as_deref().and_then(read).zip(presser) else {
        return Ok(());
    };
    match questions::find(cx.rows, id)? {
        Some(question) if question.session.room().is_some_and(|room| room.is(integration, chat)) => {
            question.choose(cx, presser, choice)
        }
        _ => Ok(()),
    }
}
