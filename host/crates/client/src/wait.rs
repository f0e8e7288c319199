//! `wakeline wait`: makes a wait, and follows it to its end.

use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeline_base::time::{Clock, Time};

use crate::api::{
    Answer, BLOCK, Backoff, Client, {self},
};
use crate::filter::Clauses;
use crate::output::{note, say_json};
use crate::resources::names;
use crate::terminal::Terminal;
use crate::{environment, input, park};

/// As `timeout(1)` has it.
const TIMED_OUT: u8 = 124;
/// How long a server may stay down past the time when it owed an answer.
const GRACE: Duration = Duration::from_secs(300);

const HELP: &str = "\
A VALUE is JSON if it reads as JSON, and otherwise text: number=7 is a number, and 'number=\"7\"' is text.
JSON can also come from a file, as @PATH, or from standard input, as -.

Exits 0 on a match, 124 on a time-out, and otherwise 1. The wait outlives restarts of the server, and Ctrl-C.";

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    new: NewWait,

    /// Inside a run: do not block, but let go of the run until the wait ends. Exit straight afterwards
    #[arg(long)]
    park: bool,

    /// With --park, any JSON, which comes back as the job's `resume.checkpoint`
    #[arg(long, value_name = "JSON", requires = "park", allow_negative_numbers = true)]
    checkpoint: Option<String>,
}

#[derive(Args, Serialize)]
#[command(after_help = HELP)]
pub struct NewWait {
    /// An event name, or one ending in `.*` for all that descend from it
    #[arg(value_name = "NAME", required_unless_present = "any_of")]
    event_type: Option<String>,

    #[command(flatten)]
    #[serde(flatten)]
    clauses: Clauses,

    /// Only this integration's events, by id or name
    #[arg(long, visible_alias = "integration", value_name = "INTEGRATION")]
    integration_id: Option<String>,

    /// A list of filters in place of the one; the first event that any takes ends the wait
    #[arg(long, value_name = "JSON", value_parser = input::json, conflicts_with = "event_type")]
    any_of: Option<Value>,

    /// The result's shape: an object whose strings may hold ${expression} [default: the envelope]
    #[arg(long, value_name = "JSON", value_parser = input::json)]
    payload_mapping: Option<Value>,

    /// How long to wait, such as 90s or 1h30m [default: 24h]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,

    /// Take the first match after this cursor, even one that has already come
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,

    /// Like --after, from this long ago
    #[arg(long, value_name = "DURATION")]
    lookback: Option<String>,

    /// Let a person's message to the session end the wait
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    interruptible: Option<bool>,

    /// Wait as this session's agent, under the grants that cover its audience
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
}

impl Wait {
    pub async fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let Terminal { client, program, .. } = terminal;
        let Self { new, park, checkpoint } = self;
        if let Some(verb @ ("cancel" | "create" | "get" | "list" | "resume")) = new.event_type.as_deref() {
            bail!("`{verb}` is no event's name; did you mean `{program} waits {verb}`?");
        }
        ensure!(
            new.event_type.as_deref() != Some("explain"),
            "`explain` is no event's name; did you mean `{program} explain`?"
        );
        let new = new.with_params_merged()?;
        // The same key on every try, so that an answer that was lost makes no second wait.
        let key = api::idempotency_key();
        let create = async || {
            let body = names::resolved(client, &new).await?;
            client.post(&["waits"]).once(&key).json(&body).send().await
        };
        if park {
            park::on_new_wait(terminal, checkpoint.as_deref(), create).await.map(|()| ExitCode::SUCCESS)
        } else {
            follow(terminal, create).await
        }
    }
}

impl NewWait {
    pub(crate) fn with_params_merged(mut self) -> Result<Self> {
        self.clauses.merge_params().map(|()| self)
    }
}

/// As much of a wait as following it takes.
#[derive(Deserialize)]
struct Progress {
    id: String,
    status: String,
    expires_at: Time,
    warnings: Vec<String>,
    cursor: Option<String>,
    error: Option<Reason>,
}

#[derive(Deserialize)]
struct Reason {
    message: String,
}

/// Blocks until the wait that `fetch` gives has ended, and reports how. `fetch` may be repeated.
pub(crate) async fn follow(
    terminal: &Terminal,
    fetch: impl AsyncFnMut() -> Result<Answer>,
) -> Result<ExitCode> {
    let Terminal { client, program, .. } = terminal;
    let mut stop = pin!(environment::stop_signal()?);
    let start = async {
        client.make_contact().await?;
        Backoff::lasting(GRACE).retry(fetch).await
    };
    let wait = tokio::select! {
        wait = start => wait?,
        () = &mut stop => bail!("stopped before the server answered; see `{program} waits list`"),
    };

    let Progress { id, status, expires_at, warnings, .. } = wait.read()?;
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    if status != "pending" {
        return report(terminal, &wait);
    }
    note(format_args!("Waiting until {expires_at} as {id}"));
    let why = tokio::select! {
        ended = ending(client, &id, expires_at) => match ended {
            Ok(wait) => return report(terminal, &wait),
            Err(error) => format!("lost track of {id}: {error:#}"),
        },
        () = stop => format!("stopped, but {id} goes on\nTo cancel it: {program} waits cancel {id}"),
    };
    bail!("{why}\nTo resume it: {program} waits resume {id}")
}

async fn ending(client: &Client, id: &str, expires_at: Time) -> Result<Answer> {
    let block = async || client.get(&["waits", id]).query(&[("block", BLOCK)]).send().await;
    loop {
        let wait = Backoff::lasting(expires_at.since(Clock::system().now()) + GRACE).retry(block).await?;
        if wait.text("status")? != "pending" {
            return Ok(wait);
        }
    }
}

fn report(terminal: &Terminal, wait: &Answer) -> Result<ExitCode> {
    let Progress { status, cursor, error, .. } = wait.read()?;
    if terminal.json {
        say_json(wait)?;
    } else if error.is_none() {
        say_json(&wait.field("result"))?;
    }
    if let Some(text) = wait.at("message.text").as_text() {
        note(format_args!("{status}: a person wrote to its session: {text}"));
    } else if let Some(Reason { message }) = &error {
        note(format_args!("{status}: {message}"));
    }
    for line in ["hint.message", "hint.suggestion"].into_iter().filter_map(|path| wait.at(path).as_text()) {
        note(line);
    }
    if let Some(cursor) = cursor {
        note(format_args!("To go on from here: --after {cursor}"));
    }
    Ok(match status.as_str() {
        "matched" if error.is_none() => ExitCode::SUCCESS,
        "timed_out" => TIMED_OUT.into(),
        _ => ExitCode::FAILURE,
    })
}
