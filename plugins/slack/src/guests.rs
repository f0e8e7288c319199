//! Finding the guests who are in a chat but have never done anything there.
//!
//! Slack lists a chat's members only as ids, so they are compared with the workspace's guests. Those
//! come from `users.list`, which gives about 4,000 people a minute. A webhook cannot wait for that, so
//! each one reads a few more pages, and the last complete list serves until the next is complete.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_sdk::{Value, cache, http, json};

use crate::api::Api;
use crate::users::is_guest;

/// The last complete list.
const LIST_KEY: &str = "guests";
const LIST_SECONDS: u32 = 30 * 24 * 3600;
/// The pages of the next list that have been read so far.
const SCAN_KEY: &str = "guests:scan";
/// While this key is set, no page is read.
const REST_KEY: &str = "guests:rest";
/// A guest who is newer than the list is still noticed when they join one of the bot's chats.
const REFRESH_SECONDS: u32 = 3600;
const RETRY_SECONDS: u32 = 60;

/// Slack advises no more users in a page than this.
const USERS_PER_PAGE: u32 = 200;
const MEMBERS_PER_PAGE: u32 = 999;
/// With a request's three other look-ups, these pages stay within the host's 16 calls.
const USER_PAGES: usize = 4;
const MEMBER_PAGES: usize = 9;
/// No page of users is asked for this late in a request, so that the chat's members still can be.
const SCAN_TIME: Duration = Duration::from_millis(1000);

pub struct Guests(HashSet<String>);

#[derive(Default, Serialize, Deserialize)]
struct Scan {
    cursor: String,
    guests: HashSet<String>,
}

impl Guests {
    /// Gives none until the workspace has been read to its end once.
    pub fn of_workspace(api: &Api) -> Option<Self> {
        if cache::get(REST_KEY).is_none() {
            // Set first, so that the requests which come meanwhile do not read the same pages.
            cache::set(REST_KEY, "", RETRY_SECONDS);
            if let Some(rest_seconds) = continue_scan(api) {
                cache::set(REST_KEY, "", rest_seconds);
            }
        }
        serde_json::from_str(&cache::get(LIST_KEY)?).ok().map(Self)
    }

    /// Whether any of them is in the chat. None if its members cannot all be listed.
    pub fn are_in(&self, api: &Api, chat: &str) -> Option<bool> {
        if self.0.is_empty() {
            return Some(false);
        }
        let query = format!("?channel={}&limit={MEMBERS_PER_PAGE}", http::encode(chat));
        let mut cursor = String::new();
        for _ in 0..MEMBER_PAGES {
            let (members, next) = page(api, "conversations.members", &query, &cursor)?;
            if members.iter().filter_map(Value::as_str).any(|id| self.0.contains(id)) {
                return Some(true);
            }
            if next.is_empty() {
                return Some(false);
            }
            cursor = next;
        }
        None
    }
}

/// Gives the seconds until the next page is due, or none if Slack failed.
fn continue_scan(api: &Api) -> Option<u32> {
    let saved = cache::get(SCAN_KEY).and_then(|scan| serde_json::from_str(&scan).ok());
    let mut scan: Scan = saved.unwrap_or_default();
    for _ in (0..USER_PAGES).take_while(|_| api.elapsed() < SCAN_TIME) {
        let (users, next) = page(api, "users.list", &format!("?limit={USERS_PER_PAGE}"), &scan.cursor)?;
        let guests = users.iter().filter(|user| is_guest(user) && user["deleted"] != true);
        scan.guests.extend(guests.filter_map(|user| user["id"].as_str().map(String::from)));
        if next.is_empty() {
            cache::set(LIST_KEY, &json!(scan.guests).to_string(), LIST_SECONDS);
            cache::set(SCAN_KEY, "", 0);
            return Some(REFRESH_SECONDS);
        }
        scan.cursor = next;
        // A cursor that Slack has stopped taking is forgotten with this entry, and the scan starts again.
        cache::set(SCAN_KEY, &json!(scan).to_string(), REFRESH_SECONDS);
    }
    Some(0)
}

/// Gives a page's members and the cursor of the next, which is empty after the last.
fn page(api: &Api, method: &str, query: &str, cursor: &str) -> Option<(Vec<Value>, String)> {
    let cursor = if cursor.is_empty() { String::new() } else { format!("&cursor={}", http::encode(cursor)) };
    let mut answer = api.look_up(method, &format!("{query}{cursor}"))?;
    let Value::Array(members) = answer["members"].take() else { return None };
    Some((members, answer["response_metadata"]["next_cursor"].as_str().unwrap_or_default().into()))
}
