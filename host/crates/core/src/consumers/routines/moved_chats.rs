//! Tells a routine's owner that a chat which it names has a new id, since its filter would just fall silent.

use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, IntegrationId};

use super::Pause;
use crate::engine::{Context, Walk};

/// Pauses each routine that names only the moved chat. One that names other chats too goes on for those, with
/// a warning.
pub(crate) fn note_moved_chat(
    cx: &mut Context,
    walk: &mut Walk,
    agent: AgentId,
    integration: IntegrationId,
    [from, to]: [&String; 2],
) -> Result<()> {
    super::each_of(cx, walk, agent, |cx, mut routine| {
        let event_trigger =
            routine.watch().filter(|event_trigger| event_trigger.sources.contains(&integration));
        let named = event_trigger
            .map(|event_trigger| event_trigger.filter.selector.named_chats())
            .unwrap_or_default();
        if !named.contains(from) || named.contains(to) {
            return Ok(());
        }
        let advice = format!("the chat `{from}` has become `{to}`, so its filter must name that");
        if named.len() == 1 {
            return routine.pause(cx, Pause::NeedsRepair(advice));
        }
        routine.warnings.push(advice);
        routine.save(cx);
        Ok(())
    })
}
