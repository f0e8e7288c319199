//! The routes that credit a person's balance and list its ledger.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::ids::{AccountId, AgentId, EntryId, Id, RunId};
use wakeline_base::time::Time;
use wakeline_core::work::balances::{
    Cause, Credit, NewCredit, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(give_credit)).routes(routes!(list_ledger))
}

#[derive(Serialize, ToSchema)]
#[schema(as = LedgerEntry)]
struct Entry {
    id: EntryId,
    account_id: AccountId,
    /// `credit`, `run`, or `daily_total` for all of one day's runs in chats that are not public.
    kind: &'static str,
    /// Below zero for a charge.
    amount_micros: i64,
    /// These two are null where the caller may not see the run.
    run_id: Option<RunId>,
    agent_id: Option<AgentId>,
    /// For a daily total, the start of its day in UTC.
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Credit)]
struct Credited {
    #[serde(flatten)]
    entry: Entry,
    /// The account's, just after it.
    balance_micros: i64,
}

impl Entry {
    fn of(entry: balances::Entry, account_id: AccountId, call: &Call) -> Self {
        let (kind, run) = match entry.cause {
            Cause::Credit => ("credit", None),
            Cause::Run { id, session } => {
                ("run", session.is_visible_to(&call.caller, &call.directory()).then_some((id, session.agent)))
            }
            Cause::DailyTotal => ("daily_total", None),
        };
        let (id, (run_id, agent_id)) = (entry.id, run.unzip());
        Self {
            id,
            account_id,
            kind,
            amount_micros: entry.micros,
            run_id,
            agent_id,
            created_at: id.created_at(),
        }
    }
}

/// Add to a person's prepaid balance
///
/// From the first credit on, their agents' runs draw on it.
#[utoipa::path(post, path = "/v1/accounts/{id}/credits", tag = "accounts", request_body = NewCredit,
    responses((status = 201, body = Credited)))]
async fn give_credit(PathId(account): PathId<AccountId>, call: Call) -> ApiResult<Created<Credited>> {
    let (entry, balance_micros) = call.submit(Credit(account, call.body()?)).await?;
    Ok(Created(Credited { entry: Entry::of(entry, account, &call), balance_micros }))
}

/// List what went into a person's balance, and out
#[utoipa::path(get, path = "/v1/accounts/{id}/ledger", tag = "accounts", params(PageQuery),
    responses((status = 200, body = Page<Entry>)))]
async fn list_ledger(
    PathId(account): PathId<AccountId>,
    List(paging, _): List<EntryId>,
    call: Call,
) -> ApiResult<Json<Page<Entry>>> {
    let page = call.read(move |at, caller| balances::page(at, caller, account, paging)).await?;
    Ok(Json(page.map(|entry| Entry::of(entry, account, &call))))
}
