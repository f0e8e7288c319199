use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Serialize;
use serde_json::Value;

use super::mobs::MOBS;
use super::pages::Paging;
use super::{Resource, names};
use crate::api::Request;
use crate::input;
use crate::output::note;
use crate::terminal::Terminal;

const MEMBERS: Resource = Resource {
    noun: "member",
    collection: "members",
    columns: &["handle", "principal_id", "can_read_posts", "participation"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Add a person or an agent to a mob, or change their terms
    #[command(visible_aliases = ["add", "create", "update"])]
    Put {
        #[command(flatten)]
        member: Which,
        #[command(flatten)]
        terms: Terms,
    },
    /// List a mob's members
    List {
        mob: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a member, with an agent's rules
    Get(Which),
    /// Take a member out of a mob
    #[command(visible_alias = "remove")]
    Delete(Which),
}

#[derive(Args)]
pub struct Which {
    mob: String,
    /// A person or an agent
    principal: String,
}

#[derive(Args, Serialize)]
pub struct Terms {
    /// [default: true]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    can_read_posts: Option<bool>,
    /// Whether an agent's rules need a mention: `mention_only` or `all` [default: mention_only]
    #[arg(long)]
    participation: Option<String>,
    /// A list of rules, such as '[{"event": "post", "keywords": ["outage"]}]', in place of those it has
    #[arg(long, value_name = "JSON", value_parser = input::json)]
    rules: Option<Value>,
}

impl Which {
    async fn request<'a>(&self, terminal: &'a Terminal, method: Method) -> Result<Request<'a>> {
        let mob = MOBS.id(terminal, &self.mob).await?;
        Ok(terminal.client.request(method, &[MOBS.collection, &mob, MEMBERS.collection, &self.principal]))
    }
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Put { member, terms } => {
                let terms = names::resolved(&terminal.client, &terms).await?;
                terminal.show(&member.request(terminal, Method::PUT).await?.json(&terms).send().await?)
            }
            Self::List { mob, paging } => MEMBERS.list_under(terminal, (&MOBS, &mob), &(), paging).await,
            Self::Get(member) => terminal.show(&member.request(terminal, Method::GET).await?.send().await?),
            Self::Delete(member) => {
                member.request(terminal, Method::DELETE).await?.send().await?;
                note(format_args!("Took {} out of {}", member.principal, member.mob));
                Ok(())
            }
        }
    }
}
