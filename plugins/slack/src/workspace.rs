//! Which workspace the bot token belongs to, and whether a request is from that one.
//!
//! Every workspace that installs an app sends requests with the same signing secret, so a signature
//! does not show that a request is ours.

use serde::{Deserialize, Serialize};
use wakeline_sdk::{Value, cache, json};

use crate::api::Api;
use crate::fields::id_at;

pub const FOREIGN_REASON: &str = "it is from another workspace than that of `bot_token`";

const IDENTITY_KEY: &str = "identity";
const IDENTITY_SECONDS: u32 = 3600;

/// Whose installation of the app a request was sent to.
#[derive(Clone, Copy, PartialEq)]
pub enum Installation {
    Ours,
    Foreign,
    /// Slack would not say which workspace is ours.
    Unconfirmed,
}

impl Installation {
    /// Takes a callback, an interaction or a command.
    pub fn of(api: &Api, payload: &Value) -> Self {
        match Workspace::of_request(payload).map_or(Some(true), |workspace| workspace.is_ours(api)) {
            Some(true) => Self::Ours,
            Some(false) => Self::Foreign,
            None => Self::Unconfirmed,
        }
    }
}

/// The ids that Slack gives for the bot token.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub user_id: Option<String>,
    pub bot_id: Option<String>,
    workspace: Workspace,
}

impl Identity {
    pub fn look_up(api: &Api) -> Option<Self> {
        let remembered = cache::get(IDENTITY_KEY).and_then(|ids| serde_json::from_str(&ids).ok());
        remembered.or_else(|| {
            let answer = api.look_up("auth.test", "")?;
            let identity = Self {
                user_id: id_at(&answer, &["/user_id"]),
                bot_id: id_at(&answer, &["/bot_id"]),
                workspace: Workspace::at(&answer, &["/team_id"], &["/enterprise_id"])?,
            };
            cache::set(IDENTITY_KEY, &json!(identity).to_string(), IDENTITY_SECONDS);
            Some(identity)
        })
    }
}

/// A workspace, its Enterprise Grid organisation, or both.
#[derive(Serialize, Deserialize)]
pub struct Workspace {
    team_id: Option<String>,
    enterprise_id: Option<String>,
}

impl Workspace {
    fn at(object: &Value, team: &[&str], enterprise: &[&str]) -> Option<Self> {
        let (team_id, enterprise_id) = (id_at(object, team), id_at(object, enterprise));
        (team_id.is_some() || enterprise_id.is_some()).then_some(Self { team_id, enterprise_id })
    }

    /// The installation that a callback, an interaction or a command was sent to.
    fn of_request(payload: &Value) -> Option<Self> {
        // In a Slack Connect channel, the other fields may name the workspace of whoever acted.
        Self::at(&payload["authorizations"][0], &["/team_id"], &["/enterprise_id"])
            .or_else(|| {
                let installed = id_at(payload, &["/view/app_installed_team_id"])?;
                let is_own_view = payload["team"]["id"] == installed;
                (!is_own_view).then_some(Self { team_id: Some(installed), enterprise_id: None })
            })
            .or_else(|| {
                let enterprise = ["/enterprise_id", "/enterprise/id", "/team/enterprise_id"];
                Self::at(payload, &["/team_id", "/team/id"], &enterprise)
            })
    }

    pub fn of_user(user: &Value) -> Option<Self> {
        Self::at(user, &["/team_id"], &["/enterprise_user/enterprise_id", "/enterprise_id"])
    }

    /// Whether it is the bot token's workspace, or one of the same enterprise. None if Slack will not say.
    pub fn is_ours(&self, api: &Api) -> Option<bool> {
        let ours = Identity::look_up(api)?.workspace;
        // Slack gives an enterprise's id as the team of whatever belongs to the whole enterprise.
        Some(self.ids().any(|id| ours.ids().any(|our_id| our_id == id)))
    }

    fn ids(&self) -> impl Iterator<Item = &String> {
        self.team_id.iter().chain(&self.enterprise_id)
    }
}
