//! Decides from an event's origin whether a viewer may see it.

use wakeline_base::cursor::Cursor;
use wakeline_base::ids::{AccountId, ChannelId, IntegrationId, PrincipalId};

use super::Viewer;
use crate::access::{Audience, Caller};
use crate::events::{Chat, Origin, Visibility};
use crate::places::chats::Room;
use crate::places::mobs::Pair;
use crate::work::sessions::{Place, Session};

impl Viewer {
    /// Returns whether the viewer may see an event that came from this origin now.
    pub(crate) fn may_see(&self, origin: &Origin) -> bool {
        self.may_see_at(origin, Cursor::MAX)
    }

    /// Takes the event's cursor into account, because private events do not pass to an agent's new owner.
    pub(crate) fn may_see_at(&self, origin: &Origin, cursor: Cursor) -> bool {
        match origin {
            Origin::Integration(id) => self.may_watch(*id),
            Origin::Chat { integration, chat } => self.may_see_chat(*integration, chat, cursor),
            Origin::NoChat(_) => false,
            Origin::Table => !self.is_closed(),
            _ if self.is_confined() => false,
            Origin::Signal => !self.is_closed(),
            Origin::Run(session) => self.may_see_work_in(session),
            Origin::Question { session, targets } => {
                self.principal().account().is_some_and(|person| targets.contains(&person))
                    || self.may_see_work_in(session)
            }
            _ if self.is_closed() => false,
            Origin::Channel(channel) => self.may_read(*channel),
            Origin::Conversation(pair) => self.may_follow(*pair, cursor),
        }
    }

    /// Returns whether no origin is wholly hidden from the viewer, not even a deleted integration.
    pub(crate) fn sees_every_origin(&self) -> bool {
        matches!(&self.principal, Caller::Person(account) if account.admin)
    }

    /// Returns the integrations of which the viewer may see at least some events.
    pub(crate) fn visible_integrations(&self) -> impl Iterator<Item = IntegrationId> {
        let own = self.own_room().map(|room| room.integration);
        self.directory.integrations.keys().copied().filter(move |&id| own == Some(id) || self.may_watch(id))
    }

    /// Returns the chat that the viewer's session is in, as long as its agent still has access to that chat.
    pub(super) fn own_room(&self) -> Option<&Room> {
        let session = self.session()?;
        session.room().filter(|room| room.is_open_to(session.agent, self.is_confined(), &self.directory))
    }

    fn may_see_chat(&self, integration: IntegrationId, chat: &Chat, cursor: Cursor) -> bool {
        let own_room = self.own_room().filter(|room| room.is(integration, chat));
        match chat.visibility {
            Visibility::Public => own_room.is_some() || self.may_watch(integration),
            Visibility::Private if self.named_chats.contains(&chat.conversation_id) => {
                self.may_watch(integration) && !chat.is_from_outsider(&self.directory, integration)
            }
            _ => {
                own_room.is_some_and(|room| room.may_read(chat, cursor, &self.directory))
                    && self.directory.person_behind_at(self.principal(), cursor).is_some()
            }
        }
    }

    fn may_see_work_in(&self, session: &Session) -> bool {
        match &self.principal {
            Caller::Agent(agent) => {
                self.session().is_some_and(|own| own.id == session.id)
                    || session.is_open_to(agent, self.audience.as_ref(), &self.directory)
            }
            caller => session.is_visible_to(caller, &self.directory),
        }
    }

    fn may_read(&self, channel: ChannelId) -> bool {
        let directory = &self.directory;
        let is_in_it = matches!(self.place(), Some(Place::Channel(own)) if *own == channel);
        let may_know = |person| {
            directory.reads(PrincipalId::Account(person), channel)
                || directory.readers(channel).any(|reader| directory.person_behind(reader) == Some(person))
        };
        self.principal.is_admin()
            || directory.reads(self.principal(), channel) && (is_in_it || self.is_watched_only_by(may_know))
    }

    fn may_follow(&self, pair: Pair, cursor: Cursor) -> bool {
        let may_know = |person| {
            pair.parties().any(|party| self.directory.person_behind_at(party, cursor) == Some(person))
        };
        match self.principal() {
            PrincipalId::Account(person) => may_know(person),
            agent => {
                pair.includes(agent)
                    && self.directory.person_behind(agent).is_some_and(may_know)
                    && self.is_watched_only_by(may_know)
            }
        }
    }

    fn place(&self) -> Option<&Place> {
        self.session().map(|session| &session.place)
    }

    fn is_watched_only_by(&self, may_know: impl Fn(AccountId) -> bool) -> bool {
        matches!(&self.audience, Some(Audience::People(people)) if people.iter().copied().all(may_know))
    }
}
