//! Who can read an activity, going by its chat's roster, its author and its channel's type.

use wakeline_sdk::{ChatAction, Visibility};

use crate::activity::Activity;
use crate::roster::{Roster, Standing};
use crate::targeted::Targeted;

pub struct Audience {
    pub visibility: Visibility,
    pub from_outsider: Option<bool>,
    pub shared: Option<bool>,
}

impl Audience {
    pub fn of(activity: &Activity, action: ChatAction, roster: &mut Roster) -> Self {
        let is_targeted = Targeted::applies_to(activity);
        // Whoever installs the app, deletes a message or has left need not be in the chat.
        let is_author_present = is_targeted
            || matches!(
                action,
                ChatAction::Message
                    | ChatAction::Edit
                    | ChatAction::Reaction
                    | ChatAction::Button
                    | ChatAction::Join
            );
        let person = activity.author_id().filter(|_| is_author_present && !activity.is_from_any_bot());

        // Only its author can read a targeted message, whoever else is in the chat.
        let (members, shared) = match is_targeted {
            true => (None, None),
            false => (Some(roster.everyone()), is_shared_channel(activity)),
        };
        let author = person.map(|id| roster.member(id));
        let visibility = match members.max(author) {
            _ if shared == Some(true) => Visibility::External,
            Some(Standing::Inside) if is_targeted || activity.is_personal() => Visibility::Direct,
            Some(Standing::Inside) => Visibility::Private,
            Some(Standing::Outside) => Visibility::External,
            Some(Standing::Unclear) | None => Visibility::Unknown,
        };
        let from_outsider = author.filter(|it| *it != Standing::Unclear).map(|it| it == Standing::Outside);
        Self { visibility, from_outsider, shared }
    }
}

/// A shared channel can take in whole teams from elsewhere, whom its roster need not list. Few
/// activities give the channel's type, so the host stores what this finds.
fn is_shared_channel(activity: &Activity) -> Option<bool> {
    // News of a channel, such as its creation, is sent to the team's first channel.
    let (named, chat) = (activity.text_at("/channelData/channel/id"), activity.conversation()?.id);
    if named.is_some_and(|named| named != chat) {
        return None;
    }
    match (activity.text_at("/channelData/channel/type"), activity.text_at("/channelData/eventType")) {
        (Some("shared"), _) | (_, Some("channelShared" | "channelUnshared")) => Some(true),
        (Some("standard" | "private"), _) => Some(false),
        _ => None,
    }
}
