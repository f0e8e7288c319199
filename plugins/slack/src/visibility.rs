//! Who can read a chat, from what its payloads say, what is remembered and what Slack answers.
//!
//! Two things are remembered. A chat's *latest* reach saves look-ups for a minute. Its *restrictions*
//! outlast that, so that neither a late retry nor a failed look-up makes it public again. Each
//! restriction has a key of its own, so calls that run at once cannot overwrite a stricter one.

use wakeline_sdk::{Value, Visibility, cache, http};

use crate::api::Api;

const LATEST_SECONDS: u32 = 60;
/// As long as Slack may go on retrying an event.
const RESTRICTION_SECONDS: u32 = 24 * 3600;

/// A visibility that is known, from the least strict to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Public,
    Private,
    Direct,
    External,
}

/// What a payload says about its chat.
#[derive(Clone, Copy)]
pub enum Claim {
    Silent,
    /// It gives the chat's type, but not whether there are outsiders.
    AtLeast(Reach),
    Exactly(Reach),
}

impl Reach {
    const RESTRICTIONS: [Self; 3] = [Self::External, Self::Direct, Self::Private];

    fn name(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Direct => "direct",
            Self::External => "external",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::RESTRICTIONS.into_iter().chain([Self::Public]).find(|reach| reach.name() == name)
    }

    /// From a conversation object. It is public only if it says so.
    fn of(conversation: &Value) -> Option<Self> {
        let is_any = |flags: &[&str]| flags.iter().any(|flag| conversation[flag] == true);
        if is_any(&["is_ext_shared", "is_pending_ext_shared"]) {
            Some(Self::External)
        } else if is_any(&["is_im"]) {
            Some(Self::Direct)
        } else if is_any(&["is_private", "is_group", "is_mpim"]) {
            Some(Self::Private)
        } else {
            (conversation["is_private"] == false).then_some(Self::Public)
        }
    }
}

impl Claim {
    fn reach(self) -> Option<Reach> {
        match self {
            Self::Silent => None,
            Self::AtLeast(reach) | Self::Exactly(reach) => Some(reach),
        }
    }
}

pub fn of(api: &Api, chat: &str, claim: Claim) -> Visibility {
    // A `C` starts the ids of public and private channels alike, but a `D` only those of direct chats.
    let is_direct = chat.starts_with('D') && claim.reach() <= Some(Reach::Direct);
    match resolve(api, chat, if is_direct { Claim::Exactly(Reach::Direct) } else { claim }) {
        Some(Reach::Public) => Visibility::Public,
        Some(Reach::Private) => Visibility::Private,
        Some(Reach::Direct) => Visibility::Direct,
        Some(Reach::External) => Visibility::External,
        None => Visibility::Unknown,
    }
}

/// Whether Slack says at this moment that the chat is shared with another organisation, or soon will be.
pub fn is_external(api: &Api, chat: &str) -> Option<bool> {
    ask_slack(api, chat).map(|reach| reach == Reach::External)
}

/// For when a chat is said to have changed. Its restrictions stand until a look-up lifts them.
pub fn forget_latest(chat: &str) {
    cache::set(&latest_key(chat), "", 0);
}

fn resolve(api: &Api, chat: &str, claim: Claim) -> Option<Reach> {
    let claimed = claim.reach();
    restrict(chat, claimed);
    let latest = cache::get(&latest_key(chat)).and_then(|name| Reach::named(&name));
    if let Claim::Exactly(reach) = claim
        && restriction(chat).max(latest) <= claimed
    {
        // A payload may be a late retry, so its `public` does not speak for other events.
        if reach != Reach::Public {
            cache::set(&latest_key(chat), reach.name(), LATEST_SECONDS);
        }
        return claimed;
    }
    // The restriction is read last, since one may have come during the look-up.
    latest.or_else(|| look_up(api, chat, claimed)).max(claimed).max(restriction(chat))
}

fn look_up(api: &Api, chat: &str, claimed: Option<Reach>) -> Option<Reach> {
    // The answer can overrule only what was known before the question.
    let earlier: Vec<_> = restrictions(chat).collect();
    let reach = ask_slack(api, chat).map(|reach| claimed.map_or(reach, |claimed| reach.max(claimed)))?;
    restrict(chat, Some(reach));
    for lifted in earlier.into_iter().filter(|earlier| *earlier > reach) {
        cache::set(&restriction_key(chat, lifted), "", 0);
    }
    cache::set(&latest_key(chat), reach.name(), LATEST_SECONDS);
    Some(reach)
}

fn ask_slack(api: &Api, chat: &str) -> Option<Reach> {
    Reach::of(&api.look_up("conversations.info", &format!("?channel={}", http::encode(chat)))?["channel"])
}

fn restrict(chat: &str, reach: Option<Reach>) {
    if let Some(reach) = reach.filter(|reach| *reach != Reach::Public) {
        cache::set(&restriction_key(chat, reach), "", RESTRICTION_SECONDS);
    }
}

fn restriction(chat: &str) -> Option<Reach> {
    restrictions(chat).next()
}

/// The strictest first.
fn restrictions(chat: &str) -> impl Iterator<Item = Reach> {
    Reach::RESTRICTIONS.into_iter().filter(move |reach| cache::get(&restriction_key(chat, *reach)).is_some())
}

fn latest_key(chat: &str) -> String {
    format!("latest:{chat}")
}

fn restriction_key(chat: &str, reach: Reach) -> String {
    format!("{}:{chat}", reach.name())
}
