//! Prepaid balances, in whole millionths, and the ledger of what went in and out.

mod prices;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{AccountId, EntryId, Id, RunId};
use wakeline_base::limits;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Table};

pub use self::prices::Prices;
use crate::access::{Caller, Change};
use crate::engine::{Context, Snapshot, moment_at};
use crate::work::costs::Day;
use crate::work::runs;
use crate::work::sessions::Session;

/// An account that was never credited has no row here, and is not metered.
const BALANCES: Table<AccountId, i64> = Table::new("balances");
const LEDGER: Table<(AccountId, EntryId), Entry> = Table::new("balance_entries");

/// One credit or charge in an account's ledger.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The id that orders the ledger, and records when the entry was made.
    pub id: EntryId,
    /// The amount in millionths, which is negative for a charge.
    pub micros: i64,
    /// What the amount was for.
    pub cause: Cause,
}

/// The reason for an entry in the ledger.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An administrator added to the balance.
    Credit,
    /// One run spent tokens.
    Run {
        /// The run that the charge is for.
        id: RunId,
        /// The run's session, which decides who may see that the charge is for this run.
        session: Session,
    },
    /// This sums one day's runs in private chats, so that no single one shows.
    DailyTotal,
}

/// Returns an account's balance in millionths, or `None` if the account is not metered.
pub fn of(rows: &dyn Rows, account: AccountId) -> Result<Option<i64>> {
    BALANCES.get(rows, &account)
}

pub(crate) fn is_spent(rows: &dyn Rows, account: AccountId) -> Result<bool> {
    Ok(of(rows, account)?.is_some_and(|balance| balance <= 0))
}

/// Adds to the entry, and returns the new balance.
fn book(cx: &mut Context, account: AccountId, mut entry: Entry) -> Result<i64> {
    let balance = of(cx.rows, account)?.unwrap_or(0).saturating_add(entry.micros);
    BALANCES.put(cx.rows, &account, &balance);
    let earlier = LEDGER.get(cx.rows, &(account, entry.id))?.map_or(0, |earlier| earlier.micros);
    entry.micros = entry.micros.saturating_add(earlier);
    LEDGER.put(cx.rows, &(account, entry.id), &entry);
    Ok(balance)
}

/// Charges an agent's owner, if they are metered. `entry` is the run's one entry, to which each of its reports adds.
pub(crate) fn charge(
    cx: &mut Context,
    owner: AccountId,
    (run, session): (RunId, &Session),
    cost: i64,
    entry: &mut Option<EntryId>,
) -> Result<()> {
    if cost == 0 || of(cx.rows, owner)?.is_none() {
        return Ok(());
    }
    let (id, cause) = if session.is_secret() {
        let Day(midnight) = Day::of(cx.now);
        (EntryId::first_of(moment_at(cx.rows, midnight)?), Cause::DailyTotal)
    } else {
        (*entry.get_or_insert_with(|| cx.new_id()), Cause::Run { id: run, session: session.clone() })
    };
    book(cx, owner, Entry { id, micros: -cost, cause }).map(drop)
}

/// A request to add to an account's prepaid balance.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCredit {
    /// In whole millionths. Zero adds nothing, but starts the metering.
    amount_micros: i64,
}

/// Adds to an account's balance, and admits the runs that were held for lack of it.
#[derive(Clone)]
pub struct Credit(pub AccountId, pub NewCredit);

impl Change for Credit {
    /// The output is the entry and the balance after it.
    type Output = (Entry, i64);

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<(Entry, i64)> {
        let Self(account, NewCredit { amount_micros: micros }) = self;
        caller.require_admin("give credit")?;
        caller.account(&cx.directory, account)?;
        let room = limits::BALANCE_MICROS - of(cx.rows, account)?.unwrap_or(0).max(0);
        if !(0..=room).contains(&micros) {
            return Err(Error::invalid(format!("give 0 to {room}")).at("amount_micros"));
        }
        let id = cx.new_id();
        let entry = || Entry { id, micros, cause: Cause::Credit };
        let balance = book(cx, account, entry())?;
        for agent in cx.directory.clone().agents.values().filter(|agent| agent.owner == account) {
            runs::release_held(cx, agent.id)?;
        }
        Ok((entry(), balance))
    }
}

/// Lists the ledger of an account that the caller has access to.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    account: AccountId,
    paging: Paging<EntryId>,
) -> Result<Page<Entry>> {
    caller.account(&at.directory, account)?;
    let entries = LEDGER.scan(&*at.rows, paging.ids_under(account), paging.order);
    paging.take(entries.map(|row| row.map(|((_, id), entry)| (id, entry))))
}
