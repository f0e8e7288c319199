//! Something done at a provider. It is recorded before it is sent, and never sent twice.

mod changes;
mod failure;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::{ActionId, Id, IntegrationId, PrincipalId, RunId, SessionId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::page::{
    Page, Paging, {self},
};
use wakeline_store::{Rows, Table};

pub(crate) use self::changes::{ATTEMPT_TIME, reach_deadline};
pub use self::changes::{BeginAttempt, EndAttempt, RecordAction};
pub use self::failure::Failure;
use crate::access::grants::Use;
use crate::access::{Caller, Directory, Viewer};
use crate::engine::{Context, Snapshot};
use crate::intake::integrations::Integration;
use crate::intake::plugins::manifest::ActionKind;
use crate::retention::Expiring;
use crate::work::chains::EchoSource;
use crate::work::runs;
use crate::work::sessions::Session;

const ACTIONS: Table<ActionId, Action> = Table::new("actions");

/// Its input is not kept, since that may be words for a private chat.
#[derive(Clone, Serialize, Deserialize)]
pub struct Action {
    pub id: ActionId,
    pub integration: IntegrationId,
    pub name: String,
    pub principal: PrincipalId,
    pub session: Option<Session>,
    pub run: Option<RunId>,
    is_confined: bool,
    /// Set if an agent at work did it, and it may change something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    echo_source: Option<EchoSource>,
    pub attempts: u32,
    state: State,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Recorded,
    Sending { deadline: Time },
    Succeeded(Document),
    Failed(Failure),
}

impl Expiring for Action {
    type Key = ActionId;
    const TABLE: Table<ActionId, Self> = ACTIONS;
    const PER_STEP: usize = 128;

    /// A run that is taken up again repeats its calls, and is given what they gave.
    fn expire(self, cx: &mut Context, _: Time) -> Result<()> {
        let is_needed = self.run.map_or(Ok(false), |run| runs::is_kept(cx.rows, run))?;
        if !is_needed && !matches!(self.state, State::Sending { .. }) {
            ACTIONS.delete(cx.rows, &self.id);
        }
        Ok(())
    }
}

impl Action {
    /// None until an attempt has ended.
    pub fn result(&self) -> Option<Result<&Document, &Failure>> {
        match &self.state {
            State::Recorded | State::Sending { .. } => None,
            State::Succeeded(output) => Some(Ok(output)),
            State::Failed(failure) => Some(Err(failure)),
        }
    }

    pub fn session_id(&self) -> Option<SessionId> {
        self.session.as_ref().map(|session| session.id)
    }

    fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        match &self.session {
            _ if self.is_confined => false,
            Some(session) if session.is_private() => session.is_usable_by(caller, directory),
            _ => {
                caller.acts_for(directory, self.principal, self.session_id())
                    && caller.inherits(directory, self.principal, self.id)
                    || caller.managed_integration(directory, self.integration).is_ok()
            }
        }
    }
}

pub fn get(rows: &dyn Rows, id: ActionId) -> Result<Action> {
    ACTIONS.get(rows, &id)?.ok_or_else(|| id.not_found())
}

pub fn visible(at: &Snapshot, caller: &Caller, id: ActionId) -> Result<Action> {
    let action = get(&*at.rows, id)?;
    if action.is_visible_to(caller, &at.directory) { Ok(action) } else { Err(id.not_found()) }
}

/// Each action that the viewer may call right now, and where.
pub fn open_to<'a>(at: &'a Snapshot, viewer: &Viewer) -> Result<Vec<(&'a Arc<Integration>, &'a ActionKind)>> {
    let mut open = Vec::new();
    for integration in at.directory.integrations.values() {
        let plugin =
            viewer.require(Use::Act, integration.id).and_then(|_| at.directory.plugin(&integration.provider));
        for kind in plugin.into_iter().flat_map(|plugin| &plugin.serving().manifest.actions) {
            match changes::require_leave(&*at.rows, viewer, integration.id, kind) {
                Ok(()) => open.push((integration, kind)),
                Err(refusal) if refusal.kind == Kind::Forbidden => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(open)
}

/// Which actions a list is narrowed to.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    integration_id: Option<IntegrationId>,
    run_id: Option<RunId>,
}

pub fn page(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<ActionId>,
) -> Result<Page<Action>> {
    let wanted = page::wanted(ACTIONS.scan(&*at.rows, paging.ids(), paging.order), |action| {
        listing.integration_id.is_none_or(|id| id == action.integration)
            && listing.run_id.is_none_or(|id| Some(id) == action.run)
            && action.is_visible_to(caller, &at.directory)
    });
    paging.take_sized(wanted, |action| {
        action.result().and_then(Result::ok).map_or(0, |output| output.text().len())
    })
}
