//! Whether a chat's members belong to the organisation. No activity says, so they are looked up.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use wakeline_sdk::log::{self, Level};
use wakeline_sdk::{ActionError, Integration, Value, cache};

use crate::activity::{Activity, is_any_bot};
use crate::connector::Connector;

/// With the time that a look-up takes, a finding is never a minute old.
const FINDING_SECONDS: u32 = 55;
const LONG_SECONDS: u32 = 30 * 24 * 3600;
/// The host allows 16 calls. One may be repeated for a new token, and one may be for the author.
const MAX_PAGES: usize = 14;

/// Ordered so that the greatest of its members' is a chat's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Inside,
    Unclear,
    Outside,
}

/// The members of one activity's chat. It asks Teams only for what it is asked.
pub struct Roster<'a> {
    /// None if the integration has no bot, or the activity has no chat.
    source: Option<Source<'a>>,
    /// The activity tells of a change in members, which the roster may lag behind.
    is_changing: bool,
    everyone: Option<Standing>,
    /// The activity's authors, each with their standing once a page has listed them.
    authors: HashMap<&'a str, Option<Standing>>,
}

struct Source<'a> {
    connector: Result<Connector, ActionError>,
    conversation_id: &'a str,
    tenant_id: String,
}

impl<'a> Roster<'a> {
    pub fn of(
        integration: &Integration,
        connector: Result<Connector, ActionError>,
        activity: &'a Activity,
        parts: &'a [Activity],
    ) -> Self {
        let tenant_id = integration.setting("tenant_id").filter(|_| integration.has_secret("client_secret"));
        let source = activity.conversation().zip(tenant_id);
        Self {
            source: source.map(|(chat, tenant_id)| Source { connector, conversation_id: chat.id, tenant_id }),
            is_changing: matches!(activity.kind(), "conversationUpdate" | "installationUpdate"),
            everyone: None,
            authors: parts.iter().filter_map(Activity::author_id).map(|id| (id, None)).collect(),
        }
    }

    /// The standing of the least trusted member.
    pub fn everyone(&mut self) -> Standing {
        let Some(source) = &self.source else { return Standing::Unclear };
        *self.everyone.get_or_insert_with(|| {
            let mut look_up = || or_unclear("a chat's members", source.read_pages(&mut self.authors));
            if self.is_changing {
                start_generation();
                return look_up();
            }
            // Read before the look-up, so that one which a change overtakes is filed where nobody looks.
            let generation = cache::get("generation").unwrap_or_else(start_generation);
            cached(&format!("roster {generation} {}", source.conversation_id), look_up)
        })
    }

    /// The standing of one of the activity's authors.
    pub fn member(&self, id: &str) -> Standing {
        let Some(source) = &self.source else { return Standing::Unclear };
        let key = format!("member {id}");
        match self.authors.get(id).copied().flatten() {
            Some(listed) => remember(&key, listed),
            // There is no time for a call about each of many who have joined.
            None if self.authors.len() > 1 => Standing::Unclear,
            None => cached(&key, || or_unclear("an activity's author", source.read_member(id))),
        }
    }
}

impl Source<'_> {
    fn connector(&self) -> Result<&Connector, ActionError> {
        self.connector.as_ref().map_err(Clone::clone)
    }

    /// Gives the standing of the least trusted member, and notes those of the authors on the way.
    fn read_pages(&self, authors: &mut HashMap<&str, Option<Standing>>) -> Result<Standing, ActionError> {
        let unusable = |why: &str| ActionError::Unavailable(why.into());
        let (mut worst, mut next_page) = (None, None);
        for _ in 0..MAX_PAGES {
            let page = self.connector()?.members(self.conversation_id, next_page.as_deref())?;
            for member in page["members"].as_array().ok_or_else(|| unusable("the answer has no `members`"))? {
                let standing = standing_of(member, &self.tenant_id);
                worst = worst.max(standing);
                if let Some(author) = member["id"].as_str().and_then(|id| authors.get_mut(id)) {
                    *author = standing.max(*author);
                }
            }
            next_page =
                page["continuationToken"].as_str().filter(|token| !token.is_empty()).map(String::from);
            if next_page.is_none() || worst == Some(Standing::Outside) {
                return worst.ok_or_else(|| unusable("the answer lists nobody"));
            }
        }
        Err(unusable("there are too many"))
    }

    fn read_member(&self, id: &str) -> Result<Standing, ActionError> {
        let member = self.connector()?.member(self.conversation_id, id)?;
        Ok(standing_of(&member, &self.tenant_id).unwrap_or(Standing::Unclear))
    }
}

fn or_unclear(subject: &str, found: Result<Standing, ActionError>) -> Standing {
    found.unwrap_or_else(|error| {
        log::write(Level::Warn, &format!("{subject} could not be looked up: {}", error.reason()));
        Standing::Unclear
    })
}

fn cached(key: &str, look_up: impl FnOnce() -> Standing) -> Standing {
    match cache::get(key).as_deref() {
        Some("inside") => Standing::Inside,
        Some("outside") => Standing::Outside,
        _ => remember(key, look_up()),
    }
}

fn remember(key: &str, standing: Standing) -> Standing {
    match standing {
        Standing::Inside => cache::set(key, "inside", FINDING_SECONDS),
        Standing::Outside => cache::set(key, "outside", FINDING_SECONDS),
        Standing::Unclear => {}
    }
    standing
}

/// Drops every chat's finding: one who joins a team joins all of its channels, but only one is told.
fn start_generation() -> String {
    let generation = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_string();
    cache::set("generation", &generation, LONG_SECONDS);
    generation
}

/// None for a bot.
fn standing_of(member: &Value, tenant_id: &str) -> Option<Standing> {
    let field = |name: &str| member[name].as_str().unwrap_or_default().to_ascii_lowercase();
    if is_any_bot(member) {
        return None;
    }
    Some(match (field("userRole").as_str(), field("tenantId").as_str()) {
        // A guest has an account in our own tenant, with this mark in its name.
        _ if field("userPrincipalName").contains("#ext#") => Standing::Outside,
        ("guest" | "anonymous", _) => Standing::Outside,
        (_, "") => Standing::Unclear,
        (_, tenant) if !tenant.eq_ignore_ascii_case(tenant_id) => Standing::Outside,
        ("user" | "member" | "owner", _) => Standing::Inside,
        _ => Standing::Unclear,
    })
}
