//! Tells a routine's owner that a chat which it names has a new id, since its filter would just fall silent.

use itertools::Itertools;
use wakeline_base::error::Result;
use wakeline_base::ids::IntegrationId;

use super::Pause;
use crate::engine::Context;

/// A routine that names no other chat is paused. One that does goes on for those, with a warning.
pub(crate) fn note_moved_chat(
    cx: &mut Context,
    integration: IntegrationId,
    from: &str,
    to: &str,
) -> Result<()> {
    let directory = cx.directory.clone();
    let grants = directory.grants.values().filter(|grant| grant.integration == integration);
    for agent in grants.map(|grant| grant.agent).unique() {
        for mut routine in super::all_of(cx.rows, Some(agent))? {
            let watch = routine.watch().filter(|watch| watch.sources.contains(&integration));
            let named = watch.map(|watch| watch.filter.selector.named_chats()).unwrap_or_default();
            if !named.iter().any(|id| id == from) || named.iter().any(|id| id == to) {
                continue;
            }
            let advice = format!("the chat `{from}` has become `{to}`, so its filter must name that");
            if named.len() == 1 {
                routine.pause(cx, Pause::NeedsRepair(advice))?;
            } else {
                routine.warnings.push(advice);
                routine.save(cx);
            }
        }
    }
    Ok(())
}
