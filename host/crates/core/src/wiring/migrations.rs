//! Lists the steps that upgrade a store from each older format.

use wakeline_base::error::Result;

use super::Context;
use crate::access::granted_actions;
use crate::consumers::{routines, waits};
use crate::engine::Walk;
use crate::places::{chats, mobs};
use crate::work::questions;

/// Each function upgrades one format to the next, starting with format 1.
pub(crate) const MIGRATIONS: [fn(&mut Context, &mut Walk) -> Result<()>; 1] = [from_format_1];

fn from_format_1(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    granted_actions::list_actions(cx, walk)?;
    routines::list_names(cx, walk)?;
    routines::share_prompts(cx, walk)?;
    routines::note_former_deployments(cx, walk)?;
    questions::tie_to_runs(cx, walk)?;
    waits::migration::list_by_integration(cx, walk)?;
    waits::migration::widen_waits_on_questions(cx, walk)?;
    chats::migration::turn_outsiders_away(cx, walk)?;
    chats::migration::share_sessions_with_outsiders(cx, walk)?;
    mobs::members::ask_for_consent(cx, walk)?;
    mobs::posts::migration::list_messages(cx, walk)?;
    mobs::posts::migration::revise_posts(cx, walk)?;
    mobs::posts::migration::revise_comments(cx, walk)?;
    mobs::posts::migration::erase_deleted(cx, walk)
}
