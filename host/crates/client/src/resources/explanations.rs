//! `wakeline explain` and `wakeline filter test`.

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::Value;
use wakeline_base::ids::{CommentId, PostId, WaitId};
use wakeline_base::text::list;

use super::names;
use super::routines::ROUTINES;
use crate::api::Answer;
use crate::filter::Clauses;
use crate::output::layout::{
    cell, {self},
};
use crate::output::{note, say, say_json};
use crate::terminal::Terminal;

#[derive(Args)]
pub struct Explain {
    /// A wait, a routine, or with --agent a post or a comment
    id: String,

    /// The event that you expected it to take [default: whichever came nearest]
    #[arg(long, visible_alias = "event", value_name = "EVENT", conflicts_with = "agent_id")]
    event_id: Option<String>,

    /// The member whose rules the post or the comment was to match
    #[arg(long, visible_alias = "agent", value_name = "AGENT")]
    agent_id: Option<String>,
}

impl Explain {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let explanation = self.fetch(terminal).await?;
        if terminal.json {
            return say_json(&explanation);
        }
        let explanation = explanation.to_value();
        say(format_args!("{}: {}", cell(&explanation["verdict"]), cell(&explanation["message"])))?;
        say_suggestion(&explanation)?;
        if let Some(id) = explanation["delivery_id"].as_str() {
            say(format_args!("To see the request: {} delivery get {id}", terminal.program))?;
        }
        say_trials(&explanation)
    }

    async fn fetch(&self, terminal: &Terminal) -> Result<Answer> {
        let (client, id) = (&terminal.client, self.id.trim());
        let writing = match (id.parse::<PostId>(), id.parse::<CommentId>()) {
            (Ok(_), _) => Some(("posts", "post_id")),
            (_, Ok(_)) => Some(("comments", "comment_id")),
            _ => None,
        };
        if let Some((collection, field)) = writing {
            let agent = self.agent_id.as_deref().context("say whose rules to explain, with --agent")?;
            let mob = client.get(&[collection, id]).send().await?.text("mob_id")?;
            let route = ["mobs", &mob, "members", agent.trim(), "explain"];
            return client.get(&route).query(&[(field, id)]).send().await;
        }
        ensure!(self.agent_id.is_none(), "--agent goes with the id of a post or a comment");
        let (collection, id) = match ROUTINES.id(terminal, id) {
            _ if id.parse::<WaitId>().is_ok() => ("waits", id.to_owned()),
            _ if id.starts_with("sevt_") => bail!("give the wait or the routine, and the event as --event"),
            routine => {
                ("routines", routine.await.context("`explain` takes a wait, a routine, a post or a comment")?)
            }
        };
        client.get(&[collection, &id, "explain"]).query(&[("event_id", &self.event_id)]).send().await
    }
}

#[derive(Subcommand)]
pub enum FilterVerb {
    /// Try a filter on the latest events, and save nothing
    Test(Box<FilterTest>),
}

#[derive(Args, Serialize)]
pub struct FilterTest {
    /// An event name, or one ending in `.*` for all that descend from it
    #[arg(value_name = "NAME")]
    event_type: String,

    #[command(flatten)]
    #[serde(flatten)]
    clauses: Clauses,

    /// Only this integration's events, by id or name
    #[arg(long, visible_alias = "integration", value_name = "INTEGRATION")]
    integration_id: Option<String>,

    /// How many events to try [default: 20]
    #[arg(long)]
    limit: Option<u32>,

    /// Read as this session's agent, under the grants that cover its audience
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
}

impl FilterVerb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let (Self::Test(mut test), client) = (self, &terminal.client);
        test.clauses.merge_params()?;
        let result =
            client.post(&["filters", "test"]).json(&names::resolved(client, &test).await?).send().await?;
        if terminal.json {
            return say_json(&result);
        }
        let result = result.to_value();
        items(&result["warnings"]).for_each(|warning| note(format_args!("warning: {}", cell(warning))));
        let (taken, rejected, errors) = (&result["taken"], &result["rejected"], &result["errors"]);
        say(format_args!("It takes {taken}, rejects {rejected} and fails on {errors}."))?;
        say_suggestion(&result)?;
        say_trials(&result)
    }
}

fn say_suggestion(answer: &Value) -> Result<()> {
    Some(&answer["suggestion"]).filter(|it| !it.is_null()).map_or(Ok(()), |suggestion| say(cell(suggestion)))
}

fn say_trials(answer: &Value) -> Result<()> {
    items(&answer["events"]).try_for_each(|trial| {
        let heading = layout::cells(&["event_id", "event_type", "received_at", "outcome"], trial).join("  ");
        say(format_args!("\n{heading}\n{}", layout::align(items(&trial["clauses"]).map(clause_row))))
    })
}

fn clause_row(clause: &Value) -> Vec<String> {
    let mark = match (&clause["holds"], &clause["error"]) {
        (Value::Bool(true), _) => "  yes",
        (_, Value::Null) => "  no",
        _ => "  error",
    };
    let missing = items(&clause["missing"]).map(|path| format!("there is no {}", cell(path)));
    let found =
        clause["actual"].as_object().into_iter().flatten().map(|(path, value)| format!("{path} is {value}"));
    vec![mark.into(), cell(&clause["text"]), cell(&list(missing.chain(found)).into())]
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
