//! Where a run takes place, and where its output goes.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::{AccountId, MobId, PostId, PrincipalId, RunId};
use wakeline_base::text;
use wakeline_store::Rows;

use super::{Run, trace};
use crate::access::agents::Agent;
use crate::access::{Audience, Directory};
use crate::engine::Context;
use crate::places::chats::replies::Speaker;
use crate::places::mobs::{
    Poster, {self},
};
use crate::work::sessions::messages::{Role, StoredMessage};

/// A run hands it on to the run that its question's outcome starts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Venue {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outlet: Option<Outlet>,
    /// In a shared chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// In a chat, it has been claimed with the use of other integrations, so its words are not for outsiders.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) had_grants: bool,
    /// For a question's outcome, the run that asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asker: Option<RunId>,
    /// In a mob, the person behind the member whose words started the run. They count in its audience even
    /// after they have left, or leaving would give their words the use of others' grants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) asked_by: Option<AccountId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mob: Option<MobId>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outlet {
    /// The address is the adapter's, and a provider that takes no replies gives none.
    Chat {
        address: Option<String>,
    },
    Comment(PostId),
    DirectMessage(PrincipalId),
}

impl Run {
    /// Whom a grant must cover. None if outsiders can steer the run or hear it.
    pub(super) fn audience(
        &self,
        agent: &Agent,
        rows: &dyn Rows,
        directory: &Directory,
    ) -> Result<Option<Audience>> {
        let Some(room) = self.session.room() else {
            let audience = self.session.audience_for_grants(agent, rows, directory)?;
            return Ok(audience.map(|audience| audience.with(self.venue.asked_by)));
        };
        room.audience(rows, directory, self.is_confined())
    }

    /// For a run that is being claimed.
    pub(super) fn note_grants(&mut self, cx: &Context, agent: &Agent) -> Result<()> {
        let Some(room) = self.session.room() else { return Ok(()) };
        if cx.directory.grants_of(agent.id).any(|grant| grant.integration != room.integration) {
            // What earlier runs read under those grants may be in the colleagues' thread and memory.
            self.venue.had_grants |= self.audience(agent, cx.rows, &cx.directory)?.is_some()
                || room.is_overheard(cx.rows, &cx.directory)?;
        }
        Ok(())
    }

    /// Puts its output in its session's thread, and wherever it was asked.
    pub(super) fn answer(&self, cx: &mut Context, output: String) -> Result<()> {
        let Self { id, session, venue, .. } = self;
        let (author, is_confined) = (PrincipalId::Agent(session.agent), self.is_confined());
        let message = StoredMessage {
            author_id: Some(author),
            run_id: (!is_confined).then_some(*id),
            thread_id: venue.thread.clone(),
            ..StoredMessage::new(cx, session.id, Role::Agent, output.as_str().into())
        };
        message.save(cx)?;

        let chain = Some(self.chain().next());
        let writer = Poster { id: author, run: Some(*id), chain };
        let body = || text::cut_to_passage(&output);
        let posted = match venue.outlet {
            None => Ok(()),
            Some(Outlet::Chat { .. }) => {
                Speaker { session, venue, run: Some(*id), chain, is_confined }.say(cx, &output, None)
            }
            // The event ties the message to the comment, so that deleting one deletes the other.
            Some(Outlet::Comment(post)) => {
                mobs::posts::comment(cx, writer, post, body()).and_then(|comment| {
                    StoredMessage { event_id: Some(comment.writing.event), ..message }.save(cx)
                })
            }
            Some(Outlet::DirectMessage(to)) => mobs::direct::send(cx, writer, to, body()).map(drop),
        };
        match posted {
            // Both are found out before anything is written, and the work is done all the same.
            Err(refusal) if matches!(refusal.kind, Kind::NotFound | Kind::Forbidden) => {
                trace::note_for(cx, *id, &json!({ "kind": "not_posted", "message": refusal.message }));
                Ok(())
            }
            posted => posted,
        }
    }
}
