//! Recognises an action that is called again with no idempotency key, as a model does when its MCP client has
//! given up waiting.
//!
//! The same call gets the same action until its caller has been told a definite result, or for a while at most.

use wakeline_base::error::Result;
use wakeline_base::ids::{ActionId, Id};
use wakeline_base::limits;
use wakeline_store::Table;

use super::Action;
use crate::engine::{Command, Context};

const UNCOLLECTED: Table<u128, ActionId> = Table::new("uncollected_actions");

pub(super) fn uncollected(cx: &Context, request: Option<u128>) -> Result<Option<ActionId>> {
    let first = request.map_or(Ok(None), |request| UNCOLLECTED.get(cx.rows, &request))?;
    Ok(first.filter(|first| cx.now < first.created_at() + limits::REISSUE_TIME))
}

impl Action {
    pub(super) fn remember_request(&self, cx: &mut Context) {
        self.request.iter().for_each(|request| UNCOLLECTED.put(cx.rows, request, &self.id));
    }

    pub(super) fn forget_request(&self, cx: &mut Context) -> Result<()> {
        if let Some(request) = self.request
            && UNCOLLECTED.get(cx.rows, &request)? == Some(self.id)
        {
            UNCOLLECTED.delete(cx.rows, &request);
        }
        Ok(())
    }
}

/// Says that an action's caller is being told its result, so that the same call is a new action.
#[derive(Clone)]
pub struct CollectAction(pub ActionId);

impl Command for CollectAction {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        super::get(cx.rows, self.0)?.forget_request(cx)
    }
}
