//! Presents a wait as an MCP task. The task is only a name for the wait, so it needs no record of its own.

use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use rmcp::ErrorData;
use rmcp::model::{CreateTaskResult, DetailedTask, Task, TaskPayload, TaskStatus};
use serde_json::json;
use wakeline_base::ids::{Id, PrincipalId, WaitId};
use wakeline_base::key::Key;
use wakeline_core::consumers::waits::{CancelWait, Status};

use super::errors::RpcResult;
use super::handler::Handler;
use crate::tools::{ToolOutput, WaitSummary};

const POLL_MILLIS: u64 = 1000;

impl Handler {
    pub(super) async fn start_task(&self, wait: WaitSummary) -> RpcResult<CreateTaskResult> {
        Ok(CreateTaskResult::new(task(self.task_id(wait.id, self.principal().await?), wait)))
    }

    pub(super) async fn read_task(&self, id: &str) -> RpcResult<DetailedTask> {
        let (wait, output) = self.wait_of_task(id).await?;
        let payload = match wait.status {
            Status::Pending => TaskPayload::Working,
            // A cancellation with any other cause is a result, so that the model hears of it.
            Status::Cancelled if output.content["error"]["code"] == "cancelled" => TaskPayload::Cancelled,
            _ => {
                let result = json!(self.collect(output).await?);
                TaskPayload::Completed { result: result.as_object().cloned().unwrap_or_default() }
            }
        };
        Ok(DetailedTask::new(task(id.into(), wait), payload))
    }

    pub(super) async fn stop_task(&self, id: &str) -> RpcResult<()> {
        let (wait, _) = self.wait_of_task(id).await?;
        Ok(self.mcp.engine.ask(self.user.credential, CancelWait(wait.id)).await?)
    }

    pub(super) async fn wait_of_task(&self, id: &str) -> RpcResult<(WaitSummary, ToolOutput)> {
        let unknown = || ErrorData::invalid_params("there is no such task", None);
        let principal = self.principal().await?;
        let is_genuine = |wait: &WaitId| {
            verify_slices_are_equal(self.task_id(*wait, principal).as_bytes(), id.as_bytes()).is_ok()
        };
        let wait = id
            .split_once('.')
            .and_then(|(wait, _)| wait.parse().ok())
            .filter(is_genuine)
            .ok_or_else(unknown)?;
        let output = self.mcp.tools.wait(&self.user, wait, Duration::ZERO).await?;
        match output.wait {
            Some(wait) => Ok((wait, output)),
            None if output.content["error"]["code"] == "not_found" => Err(unknown().into()),
            None => Err(ErrorData::internal_error("the task could not be read", Some(output.content)).into()),
        }
    }

    /// Signs a wait's id for the principal who may use it, because an id can be guessed from its neighbour.
    fn task_id(&self, wait: WaitId, principal: PrincipalId) -> String {
        format!("{wait}.{:032x}", self.mcp.master_key.fingerprint(&[b"task", &(wait, principal).to_bytes()]))
    }

    pub(super) async fn principal(&self) -> RpcResult<PrincipalId> {
        Ok(self.mcp.reader.read_as(self.user.credential, |_, caller| Ok(caller.id())).await?)
    }
}

fn task(id: String, wait: WaitSummary) -> Task {
    let (created_at, updated_at) = (wait.id.created_at(), wait.ended_at.unwrap_or(wait.id.created_at()));
    Task::new(id, TaskStatus::Working, created_at.to_string(), updated_at.to_string())
        .with_poll_interval_ms(POLL_MILLIS)
}
