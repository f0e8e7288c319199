//! Lists waits, through indexes that keep each list quick however many waits have ended.

use serde::Deserialize;
use utoipa::IntoParams;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, IntegrationId, PrincipalId, RunId, SessionId, WaitId};
use wakeline_store::Table;
use wakeline_store::page::Paging;

use super::session::WAITS_BY_RUN;
use super::{Status, WAITS, Wait};
use crate::access::Caller;
use crate::engine::{Context, Snapshot};
use crate::events::filters::Selector;

const WAITS_BY_PRINCIPAL: Table<(PrincipalId, WaitId), ()> = Table::new("waits_by_principal");
/// Indexes waits by status, except for the matched ones, which are the majority.
const WAITS_BY_STATUS: Table<(u8, WaitId), ()> = Table::new("waits_by_status");
pub(super) const WAITS_BY_EVENT: Table<(Cursor, WaitId), ()> = Table::new("waits_by_event");

/// Indexes people's pending waits under each integration that they are tied to. An agent's are found through
/// its grants.
pub(super) const PENDING_BY_INTEGRATION: Table<(IntegrationId, WaitId), ()> =
    Table::new("pending_waits_by_integration");

pub(super) fn integration_keys<'a>(
    principal: PrincipalId,
    id: WaitId,
    selectors: impl IntoIterator<Item = &'a Selector>,
) -> impl Iterator<Item = (IntegrationId, WaitId)> {
    selectors
        .into_iter()
        .filter_map(move |selector| principal.account().and(selector.integration).zip(Some(id)))
}

/// Which waits a list is narrowed to.
#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    principal_id: Option<PrincipalId>,
    session_id: Option<SessionId>,
    run_id: Option<RunId>,
    status: Option<Status>,
    /// Only those that took this event.
    event_id: Option<EventId>,
}

impl Wait {
    fn integration_keys(&self) -> impl Iterator<Item = (IntegrationId, WaitId)> {
        integration_keys(
            self.terms.principal,
            self.id,
            self.terms.branches.iter().map(|filter| &filter.selector),
        )
    }

    pub(super) fn list_as_open(&self, cx: &mut Context) {
        WAITS_BY_PRINCIPAL.put(cx.rows, &(self.terms.principal, self.id), &());
        WAITS_BY_STATUS.put(cx.rows, &(Status::Pending as u8, self.id), &());
        self.integration_keys().for_each(|key| PENDING_BY_INTEGRATION.put(cx.rows, &key, &()));
    }

    pub(super) fn list_as_ended(&self, cx: &mut Context) {
        WAITS_BY_STATUS.delete(cx.rows, &(Status::Pending as u8, self.id));
        self.integration_keys().for_each(|key| PENDING_BY_INTEGRATION.delete(cx.rows, &key));
        if self.status() != Status::Matched {
            WAITS_BY_STATUS.put(cx.rows, &(self.status() as u8, self.id), &());
        }
    }

    pub(super) fn unlist(&self, cx: &mut Context) {
        WAITS_BY_PRINCIPAL.delete(cx.rows, &(self.terms.principal, self.id));
        WAITS_BY_STATUS.delete(cx.rows, &(self.status() as u8, self.id));
        for take in self.takes() {
            WAITS_BY_EVENT.delete(cx.rows, &(take.event.event_id().cursor(), self.id));
        }
    }
}

/// Yields the listed waits that the caller may see, from where the page starts.
pub fn listed(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<WaitId>,
) -> impl Iterator<Item = Result<Wait>> {
    let (rows, Listing { principal_id, session_id, run_id, status, event_id }) = (&*at.rows, *listing);
    // An agent sees only its own, so it need not read past everyone else's.
    let principal = principal_id.or(matches!(caller, Caller::Agent(_)).then(|| caller.id()));
    let fetch = |id: Result<WaitId>| WAITS.get(rows, &id?);
    let rare_status = status.filter(|status| *status != Status::Matched);
    let waits: Box<dyn Iterator<Item = Result<Option<Wait>>>> =
        match (event_id, run_id, principal, rare_status) {
            (Some(event), ..) => Box::new(paging.under(&WAITS_BY_EVENT, rows, event.cursor()).map(fetch)),
            (_, Some(run), ..) => Box::new(paging.under(&WAITS_BY_RUN, rows, run).map(fetch)),
            (.., Some(principal), _) => {
                Box::new(paging.under(&WAITS_BY_PRINCIPAL, rows, principal).map(fetch))
            }
            (.., Some(status)) => Box::new(paging.under(&WAITS_BY_STATUS, rows, status as u8).map(fetch)),
            _ => Box::new(WAITS.scan(rows, paging.ids(), paging.order).map(|row| Ok(Some(row?.1)))),
        };
    let wanted = move |wait: Result<Option<Wait>>| {
        let Some(wait) = wait? else { return Ok(None) };
        let is_wanted = status.is_none_or(|status| status == wait.status())
            && principal.is_none_or(|principal| principal == wait.terms.principal)
            && session_id.is_none_or(|session| wait.terms.session == Some(session))
            && run_id.is_none_or(|run| wait.terms.run() == Some(run))
            && event_id.is_none_or(|event| wait.takes().any(|take| take.event.event_id() == event))
            && wait.is_visible_to(rows, &at.directory, caller)?;
        Ok(is_wanted.then_some(wait))
    };
    waits.filter_map(move |wait| wanted(wait).transpose())
}
