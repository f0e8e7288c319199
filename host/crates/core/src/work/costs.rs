//! Totals of what runs have cost, by day, agent and routine. They need no balance, and outlast their runs.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::{AccountId, AgentId, Id, RoutineId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_base::{limits, text};
use wakeline_store::Table;
use wakeline_store::page::{Page, Paging, Position};

use crate::access::Caller;
use crate::engine::{Context, Engine, Snapshot};
use crate::retention::{self, Expiring, Horizon};
use crate::work::runs::Usage;
use crate::work::sessions::Session;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A day in UTC, held as its first instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Day(pub(crate) Time);

impl Day {
    pub(crate) fn of(time: Time) -> Self {
        Self(Time::from_millis(time.millis() - time.millis() % DAY.as_millis() as u64))
    }
}

impl FromStr for Day {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let time = typed.parse().or_else(|_| format!("{typed}T00:00:00Z").parse());
        time.map(Self::of).map_err(|_| {
            Error::invalid(format!("`{}` is not a date; write one like `2027-01-04`", text::excerpt(typed)))
        })
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.10}", self.0.to_string())
    }
}

/// What runs have spent.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Spending {
    /// How many runs spent their first tokens.
    pub(crate) runs: u64,
    pub(crate) usage: Usage,
    pub(crate) micros: i64,
}

impl Spending {
    fn add(&mut self, more: Self) {
        self.runs += more.runs;
        self.usage = self.usage.plus(more.usage);
        self.micros = add_micros(self.micros, more.micros);
    }

    /// Leaves out all that would tell how much was said, or how often.
    fn cost_alone(self) -> Self {
        Self { micros: self.micros, ..Self::default() }
    }
}

/// Adds two costs. The sum stops at the largest number that every reader of JSON holds exactly.
pub(crate) fn add_micros(one: i64, other: i64) -> i64 {
    one.saturating_add(other).min(limits::BALANCE_MICROS)
}

/// What one owner's runs of one kind have spent on one day.
#[derive(Serialize, Deserialize)]
pub(crate) struct Total {
    day: Day,
    owner: AccountId,
    /// This is `None` for runs in chats that are not public.
    agent: Option<AgentId>,
    routine: Option<RoutineId>,
    /// Whether the runs were in direct messages or such chats, which an administrator may not see.
    is_private: bool,
    spending: Spending,
}

/// The day and the owner, and then a digest of the rest that tells one total from another.
type TotalKey = ((Time, AccountId), u128);

impl Total {
    fn key(&self) -> TotalKey {
        let kind = wakeline_store::encode(&(self.agent, self.routine, self.is_private));
        ((self.day.0, self.owner), wakeline_base::crypto::digest(&[&kind]))
    }
}

impl Expiring for Total {
    type Key = TotalKey;
    const TABLE: Table<TotalKey, Self> = Table::new("cost_totals");

    fn expire(self, cx: &mut Context, _: Time) -> Result<()> {
        Self::TABLE.delete(cx.rows, &self.key());
        Ok(())
    }
}

fn keys_of(days: Range<Time>) -> Range<TotalKey> {
    ((days.start, AccountId::MIN), 0)..((days.end, AccountId::MIN), 0)
}

/// Removes the totals that have outlasted their runs for long enough.
pub(crate) async fn sweep(engine: &Engine, horizon: Horizon) -> Result<()> {
    let days = Time::default()..horizon.time - DAY * limits::COST_DAYS;
    retention::sweep::<Total>(engine, keys_of(days), horizon.time).await
}

/// Adds to today's totals. It must not be called for a confined run, of which they show no sign.
pub(crate) fn record(
    cx: &mut Context,
    owner: AccountId,
    (session, routine): (&Session, Option<RoutineId>),
    spending: Spending,
) -> Result<()> {
    let (agent, spending) =
        if session.is_secret() { (None, spending.cost_alone()) } else { (Some(session.agent), spending) };
    if agent.is_none() && spending.micros == 0 {
        return Ok(());
    }
    let mut total =
        Total { day: Day::of(cx.now), owner, agent, routine, is_private: session.is_private(), spending };
    let key = total.key();
    total.spending.add(Total::TABLE.get(cx.rows, &key)?.map(|earlier| earlier.spending).unwrap_or_default());
    Total::TABLE.put(cx.rows, &key, &total);
    Ok(())
}

/// Which totals are wanted, and how they are added up.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// Any of `day`, `agent` and `routine`, with commas between. The default is all three.
    group_by: Option<String>,
    /// The first day, in UTC, such as `2027-01-04`. The default makes 30 days.
    since: Option<String>,
    /// The last day. The default is today.
    until: Option<String>,
    /// Only this agent's runs.
    agent_id: Option<AgentId>,
    /// Only the runs that this routine started.
    routine_id: Option<RoutineId>,
}

/// What a group of runs has spent. A field that the list is not grouped by is null.
#[derive(Serialize, ToSchema)]
pub struct CostTotal {
    /// A date in UTC.
    day: Option<String>,
    agent_id: Option<AgentId>,
    /// Null also for the runs that no routine started.
    routine_id: Option<RoutineId>,
    /// It is for runs that the caller may not see, so it has a cost and no agent, routine, runs or tokens.
    private: bool,
    /// How many runs spent their first tokens.
    runs: u64,
    usage: Usage,
    /// In millionths, at the agents' prices of the time.
    cost_micros: i64,
}

impl Listing {
    /// Returns whether to group by day, by agent and by routine.
    fn grouping(&self) -> Result<[bool; 3]> {
        const FIELDS: [&str; 3] = ["day", "agent", "routine"];
        let Some(typed) = self.group_by.as_deref().map(str::to_lowercase) else { return Ok([true; 3]) };
        let names = text::words(&typed);
        let names = Vec::from_iter(names.map(|name| name.trim_end_matches("_id")));
        if let Some(unknown) = names.iter().find(|name| !FIELDS.contains(name)) {
            return Err(Error::invalid(format!(
                "`{}` is not `day`, `agent` or `routine`",
                text::excerpt(unknown)
            )));
        }
        Ok(FIELDS.map(|field| names.contains(&field)))
    }

    fn days(&self, now: Time) -> Result<impl Iterator<Item = Time> + use<>> {
        let day = |typed: &Option<String>| typed.as_deref().map(str::parse::<Day>).transpose();
        let Day(last) = day(&self.until).at("until")?.unwrap_or(Day::of(now));
        let first =
            day(&self.since).at("since")?.map_or(last - DAY * (limits::DEFAULT_COST_DAYS - 1), |it| it.0);
        if first > last {
            return Err(Error::invalid(format!("it is after the last day, {}", Day(last))).at("since"));
        }
        if last.since(first) >= DAY * limits::COST_DAYS {
            return Err(Error::invalid(format!("ask for at most {} days", limits::COST_DAYS)).at("since"));
        }
        Ok((0..limits::COST_DAYS).map(move |days| first + DAY * days).take_while(move |day| *day <= last))
    }
}

/// Adds up the totals that the caller may see: an administrator's are everyone's, a person's are from when they
/// owned the agent, and an agent's are its own under its present owner.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<Position>,
) -> Result<Page<CostTotal>> {
    let [by_day, by_agent, by_routine] = listing.grouping().at("group_by")?;
    let person =
        at.directory.person_behind(caller.id()).ok_or_else(|| Error::internal("a caller has no owner"))?;
    let (first, last) = if caller.is_admin() { (AccountId::MIN, AccountId::MAX) } else { (person, person) };

    let mut groups = BTreeMap::<_, Spending>::new();
    for day in listing.days(at.now)? {
        for row in Total::TABLE.scan(&*at.rows, ((day, first), 0)..=((day, last), u128::MAX), Order::Asc) {
            let (_, Total { day, owner, agent, routine, is_private, spending }) = row?;
            let agent = agent.filter(|_| !is_private || owner == person);
            let is_wanted = |wanted: Option<AgentId>| wanted.is_none() || wanted == agent;
            if !(is_wanted(listing.agent_id) && is_wanted(caller.id().agent()))
                || listing.routine_id.is_some_and(|wanted| routine != Some(wanted))
            {
                continue;
            }
            let group = (
                by_day.then_some(day),
                agent.is_none(),
                agent.filter(|_| by_agent),
                routine.filter(|_| by_routine),
            );
            groups.entry(group).or_default().add(if agent.is_some() {
                spending
            } else {
                spending.cost_alone()
            });
            if groups.len() > limits::COST_TOTALS {
                let message =
                    format!("that is over {} totals; ask for fewer days or groups", limits::COST_TOTALS);
                return Err(Error::new(Kind::OverQuota, "too_many_totals", message));
            }
        }
    }
    paging.of_all(groups.into_iter().map(|((day, private, agent_id, routine_id), spending)| CostTotal {
        day: day.map(|day| day.to_string()),
        agent_id,
        routine_id,
        private,
        runs: spending.runs,
        usage: spending.usage,
        cost_micros: spending.micros,
    }))
}
