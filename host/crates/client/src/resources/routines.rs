use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};
use wakeline_base::ids::RoutineId;

use super::integrations::INTEGRATIONS;
use super::pages::Paging;
use super::{Naming, Resource, names};
use crate::filter::Clauses;
use crate::input::Object;
use crate::terminal::Terminal;

pub(crate) const ROUTINES: Resource = Resource {
    noun: "routine",
    collection: "routines",
    columns: &["id", "name", "status", "pause_reason", "agent_id", "next_run_at", "event.event_type"],
    naming: Naming::by::<RoutineId>("name"),
};

const TRIGGERS: [&str; 4] = ["event", "cron", "interval", "at"];

#[derive(Subcommand)]
pub enum Verb {
    /// Give an agent a run on each event that a filter takes, or on a schedule
    Create(Box<New>),
    /// List routines
    List {
        /// Only this agent's
        #[arg(long, visible_alias = "agent", value_name = "AGENT")]
        agent_id: Option<String>,
        /// Only those that are `active`, or `paused`
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a routine
    Get { routine: String },
    /// Change a routine; --event replaces its whole filter, and --action all its actions
    Update {
        routine: String,
        #[command(flatten)]
        patch: Box<Patch>,
    },
    /// Stop a routine from queueing runs
    Pause { routine: String },
    /// Let a routine go on from now
    Resume { routine: String },
    /// Delete a routine, and cancel its unfinished runs
    Delete { routine: String },
}

#[derive(Args)]
#[command(group(ArgGroup::new("trigger").args(TRIGGERS).required(true)))]
pub struct New {
    /// What you will call it
    name: String,
    /// Whose runs it starts
    #[arg(long, visible_alias = "agent", value_name = "AGENT")]
    agent_id: String,
    /// What each run is asked to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Args)]
#[command(group(ArgGroup::new("trigger").args(TRIGGERS)))]
pub struct Patch {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// What each run is asked to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    #[command(flatten)]
    terms: Terms,
    /// Go back to one run at a time
    #[arg(long, conflicts_with = "concurrency_key")]
    no_concurrency_key: bool,
    /// Let its runs call no action
    #[arg(long, conflicts_with = "actions")]
    no_actions: bool,
}

#[derive(Args)]
struct Terms {
    /// A provider's event name, or one ending in `.*` for all that descend from it
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    #[command(flatten)]
    clauses: Clauses,
    /// An integration to watch; repeatable [default: the only eligible one]
    #[arg(long = "integration", alias = "integration-id", value_name = "INTEGRATION")]
    sources: Vec<String>,
    /// Runs go one at a time for each value of this, and not for the whole routine
    #[arg(long, value_name = "CEL")]
    concurrency_key: Option<String>,
    #[command(flatten)]
    schedule: Schedule,
    /// Actions that its runs may call, such as my-repos:get_issue,comment_on_issue; repeatable
    #[arg(long = "action", value_name = "INTEGRATION:NAMES", value_parser = binding)]
    actions: Vec<Binding>,
}

#[derive(Args, Serialize)]
struct Schedule {
    /// Fire by the clock, such as '30 9 * * MON-FRI'
    #[arg(long, value_name = "PATTERN")]
    cron: Option<String>,
    /// For --cron, such as Europe/Berlin [default: the one it had, else UTC]
    #[arg(long, value_name = "ZONE", requires = "cron")]
    timezone: Option<String>,
    /// Fire this often, such as 15m
    #[arg(long, value_name = "DURATION")]
    interval: Option<String>,
    /// Fire once, such as at 2027-01-04T09:00:00Z
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

#[derive(Clone, Serialize)]
struct Binding {
    integration_id: String,
    names: Vec<String>,
}

fn binding(typed: &str) -> Result<Binding> {
    let (integration, names) = typed.rsplit_once(':').context("write it as INTEGRATION:NAME")?;
    Ok(Binding {
        integration_id: integration.into(),
        names: names.split(',').map(|it| it.trim().into()).collect(),
    })
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => {
                let New { name, agent_id, prompt, terms } = *new;
                let own = json!({ "name": name, "agent_id": agent_id, "prompt": prompt });
                ROUTINES.create(terminal, &terms.beside(terminal, own).await?).await
            }
            Self::List { agent_id, status, paging } => {
                ROUTINES.list(terminal, &json!({ "agent_id": agent_id, "status": status }), paging).await
            }
            Self::Get { routine } => ROUTINES.get(terminal, &routine).await,
            Self::Update { routine, patch } => {
                patch.send(terminal, &ROUTINES.id(terminal, &routine).await?).await
            }
            Self::Pause { routine } => ROUTINES.act(terminal, &routine, "pause", &()).await,
            Self::Resume { routine } => ROUTINES.act(terminal, &routine, "resume", &()).await,
            Self::Delete { routine } => ROUTINES.delete(terminal, &routine).await,
        }
    }
}

impl Patch {
    async fn send(self, terminal: &Terminal, id: &str) -> Result<()> {
        let Self { name, prompt, mut terms, no_concurrency_key, no_actions } = self;
        if let Schedule { cron: Some(_), timezone: timezone @ None, .. } = &mut terms.schedule {
            *timezone = ROUTINES.fetch(terminal, id).await?.at("schedule.timezone").as_text();
        }
        let mut fields = terms.beside(terminal, json!({ "name": name, "prompt": prompt })).await?;
        fields.extend(no_concurrency_key.then(|| ("concurrency_key".into(), Value::Null)));
        fields.extend(no_actions.then(|| ("actions".into(), json!([]))));
        ROUTINES.patch(terminal, id, &fields).await
    }
}

impl Terms {
    /// The request's fields: these flags, and those that the verb has of its own.
    async fn beside(self, terminal: &Terminal, own: Value) -> Result<Object> {
        let Self { event, mut clauses, mut sources, concurrency_key, schedule, mut actions } = self;
        clauses.merge_params()?;
        let mut filter = names::resolved(&terminal.client, &clauses).await?;
        ensure!(event.is_some() || filter.is_empty(), "a filter is given whole, so add --event");
        filter.extend(event.map(|name| ("event_type".into(), name.into())));
        for typed in sources.iter_mut().chain(actions.iter_mut().map(|binding| &mut binding.integration_id)) {
            *typed = INTEGRATIONS.id(terminal, typed).await?;
        }

        let schedule = names::resolved(&terminal.client, &schedule).await?;
        let terms = json!({
            "event": (!filter.is_empty()).then_some(filter),
            "sources": (!sources.is_empty()).then_some(sources),
            "concurrency_key": concurrency_key,
            "schedule": (!schedule.is_empty()).then_some(schedule),
            "actions": (!actions.is_empty()).then_some(actions),
        });
        let mut fields = names::resolved(&terminal.client, &own).await?;
        fields.extend(names::resolved(&terminal.client, &terms).await?);
        Ok(fields)
    }
}
