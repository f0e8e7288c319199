//! The routes for people's accounts, and for asking whose key this is.

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, Id, KeyId, PrincipalId, RunId, SessionId};
use wakeline_base::time::Time;
use wakeline_core::access::Caller;
use wakeline_core::access::accounts::{
    AccountPatch, DeleteAccount, NewAccount, UpdateAccount, {self},
};
use wakeline_core::engine::Snapshot;
use wakeline_core::work::balances;
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(get_me)).routes(routes!(create_account, list_accounts)).routes(routes!(
        get_account,
        update_account,
        delete_account
    ))
}

#[derive(Serialize, ToSchema)]
struct Account {
    id: AccountId,
    handle: String,
    admin: bool,
    /// Null if it was never credited, and so is not metered.
    balance_micros: Option<i64>,
    created_at: Time,
}

impl Account {
    fn of(account: &accounts::Account, at: &Snapshot) -> Result<Self> {
        let accounts::Account { id, handle, admin } = account.clone();
        Ok(Self {
            id,
            handle,
            admin,
            balance_micros: balances::of(&*at.rows, id)?,
            created_at: id.created_at(),
        })
    }

    /// Reads with the rights that the caller had when they asked, because the call may have just demoted
    /// them.
    async fn find(call: &Call, id: AccountId) -> Result<Self> {
        let caller = call.caller.clone();
        call.read(move |at, _| Self::of(&*caller.account(&at.directory, id)?, at)).await
    }
}

#[derive(Serialize, ToSchema)]
struct Me {
    id: PrincipalId,
    handle: String,
    admin: bool,
    /// Null for a run's token, which has the next two in its place.
    key_id: Option<KeyId>,
    run_id: Option<RunId>,
    session_id: Option<SessionId>,
}

/// Say whose key this is
#[utoipa::path(get, path = "/v1/me", tag = "accounts", responses((status = 200, body = Me)))]
async fn get_me(Call { caller, credential, .. }: Call) -> Json<Me> {
    let handle = match &caller {
        Caller::Person(account) => account.handle.clone(),
        Caller::Agent(agent) => agent.handle.clone(),
        Caller::Run(run) => run.agent.handle.clone(),
    };
    Json(Me {
        id: caller.id(),
        handle,
        admin: caller.is_admin(),
        key_id: credential.key(),
        run_id: caller.run(),
        session_id: caller.running().ok().map(|run| run.session.id),
    })
}

/// Create a person's account
#[utoipa::path(post, path = "/v1/accounts", tag = "accounts", request_body = NewAccount,
    responses((status = 201, body = Account)))]
async fn create_account(call: Call) -> ApiResult<Created<Account>> {
    let id = call.submit(call.body::<NewAccount>()?).await?;
    Ok(Created(Account::find(&call, id).await?))
}

/// List accounts
#[utoipa::path(get, path = "/v1/accounts", tag = "accounts", params(PageQuery),
    responses((status = 200, body = Page<Account>)))]
async fn list_accounts(List(paging, _): List<AccountId>, call: Call) -> ApiResult<Json<Page<Account>>> {
    let page = call
        .read(move |at, _| paging.of(&at.directory.accounts, |_| true)?.try_map(|it| Account::of(it, at)));
    Ok(Json(page.await?))
}

/// Get an account
#[utoipa::path(get, path = "/v1/accounts/{id}", tag = "accounts", responses((status = 200, body = Account)))]
async fn get_account(PathId(id): PathId<AccountId>, call: Call) -> ApiResult<Json<Account>> {
    Ok(Json(Account::find(&call, id).await?))
}

/// Change an account
#[utoipa::path(patch, path = "/v1/accounts/{id}", tag = "accounts", request_body = AccountPatch,
    responses((status = 200, body = Account)))]
async fn update_account(PathId(id): PathId<AccountId>, call: Call) -> ApiResult<Json<Account>> {
    call.submit_after_cleanup(UpdateAccount(id, call.body::<AccountPatch>()?)).await?;
    Ok(Json(Account::find(&call, id).await?))
}

/// Delete an account that owns nothing, with its keys
#[utoipa::path(delete, path = "/v1/accounts/{id}", tag = "accounts", responses((status = 204)))]
async fn delete_account(PathId(id): PathId<AccountId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeleteAccount(id)).await?;
    Ok(NoContent)
}
