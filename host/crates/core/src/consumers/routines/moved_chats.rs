//! Tells a routine's owner that a chat which it names has a new id, since its filter would just fall silent.

use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, IntegrationId};

use super::Pause;
use crate::engine::{Context, Walk};

/// A routine that names no other chat is paused. One that does goes on for those, with a warning.
pub(crate) fn note_moved_chat(
    cx: &mut Context,
    walk: &mut Walk,
    agent: AgentId,
    integration: IntegrationId,
    [from, to]: [&String; 2],
) -> Result<()> {
    super::each_of(cx, walk, agent, |cx, mut routine| {
        let watch = routine.watch().filter(|watch| watch.sources.contains(&integration));
        let named = watch.map(|watch| watch.filter.selector.named_chats()).unwrap_or_default();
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
