//! The routes that call a provider's actions, and that read the record of those calls.

use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{ActionId, Id, IntegrationId, InteractionId, PrincipalId, RunId, SessionId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_core::consumers::waits::Reissue;
use wakeline_core::work::actions::{
    CollectAction, Listing, RecordAction, Status, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId, PathParams, parse_path_id};
use crate::http::failure::Problem;
use crate::http::query::{List, PageQuery, Query};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(call_action)).routes(routes!(list_actions)).routes(routes!(get_action))
}

#[derive(Serialize, ToSchema)]
struct Action {
    id: ActionId,
    integration_id: IntegrationId,
    name: String,
    status: Status,
    principal_id: PrincipalId,
    session_id: Option<SessionId>,
    run_id: Option<RunId>,
    /// The question that asks for its approval, if it needs that. It ends when the action has.
    interaction_id: Option<InteractionId>,
    attempts: u32,
    /// Null unless the caller may read all that whoever called the action could.
    #[schema(value_type = Option<Object>)]
    input: Option<Document>,
    #[schema(value_type = Option<serde_json::Value>)]
    output: Option<Document>,
    error: Option<Problem>,
    created_at: Time,
}

impl Action {
    fn of((action, input): (actions::Action, Option<Document>)) -> Self {
        let result = action.result();
        Self {
            id: action.id,
            integration_id: action.integration,
            status: action.status(),
            interaction_id: action.question,
            principal_id: action.principal,
            session_id: action.session_id(),
            run_id: action.run,
            attempts: action.attempts,
            input,
            output: result.and_then(Result::ok).cloned(),
            error: result.and_then(Result::err).map(|failure| Error::from(failure).into()),
            created_at: action.id.created_at(),
            name: action.name,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ActionQuery {
    /// Acts as this session's agent, under the grants that cover its audience.
    session_id: Option<SessionId>,
}

/// Do something at the provider
///
/// The body is the action's input, whose schema is in the integration's list of actions. An agent needs an `act` grant.
#[utoipa::path(post, path = "/v1/integrations/{id}/actions/{name}", tag = "actions", params(ActionQuery),
    request_body = Object, responses((status = 200, body = Action),
    (status = 202, body = Action, description = "It is held for approval, or the host has yet to send it")))]
async fn call_action(
    PathParams((id, name)): PathParams<(String, String)>,
    Query(query): Query<ActionQuery>,
    reissue: Option<Extension<Reissue>>,
    call: Call,
) -> ApiResult<(StatusCode, Json<Action>)> {
    let (input, integration) = (call.object()?, parse_path_id(&id)?);
    call.wait_for_tools(integration).await;
    let id = call
        .submit(RecordAction {
            integration,
            name,
            session: query.session_id,
            input: input.clone(),
            reissue: reissue.map(|it| it.0),
        })
        .await?;
    let action = call.app.actions.clone().perform(call.credential, id, input.clone()).await?;
    if action.request.is_some() && action.result().is_some() && action.status() != Status::OutcomeUnknown {
        call.app.engine.submit(CollectAction(id)).await?;
    }
    if let Some(Err(failure)) = action.result() {
        let error = Error::from(failure);
        return Err(Error { message: format!("{error} ({id})"), ..error }.into());
    }
    let status = if action.result().is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, Json(Action::of((action, Some(input))))))
}

/// List the actions that the caller or their agents called, and those on integrations that they manage
#[utoipa::path(get, path = "/v1/actions", tag = "actions", params(Listing, PageQuery),
    responses((status = 200, body = Page<Action>)))]
async fn list_actions(
    List(paging, listing): List<ActionId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<Action>>> {
    call.answer(move |at, caller| Ok(actions::page(at, caller, &listing, paging)?.map(Action::of))).await
}

/// Get an action
#[utoipa::path(get, path = "/v1/actions/{id}", tag = "actions", responses((status = 200, body = Action)))]
async fn get_action(PathId(id): PathId<ActionId>, call: Call) -> ApiResult<Encoded<Action>> {
    call.answer(move |at, caller| {
        let action = actions::visible(at, caller, id)?;
        action.input_for(at, caller).map(|input| Action::of((action, input)))
    })
    .await
}
