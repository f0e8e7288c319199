//! The buttons under a question, and what a press on one does.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{IntegrationId, InteractionId};

use crate::engine::Context;
use crate::events::Chat;
use crate::work::questions;

#[derive(Serialize, Deserialize)]
pub struct Button {
    pub label: String,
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

/// It counts only from a linked account that was asked, and only in the chat where that happened.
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
