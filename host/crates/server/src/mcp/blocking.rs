//! Holds a call open for a client without Tasks, for no longer than that client will wait.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::model::ProgressNotificationParam;
use tokio::time::Instant;
use wakeline_base::error::Result;
use wakeline_base::ids::WaitId;
use wakeline_base::limits;
use wakeline_core::consumers::waits::Status;

use super::handler::{Context, Handler};
use crate::tools::ToolOutput;

impl Handler {
    /// Returns the wait as soon as it has ended, or as it stands when the client's block is over.
    pub(super) async fn block_on(&self, wait: WaitId, context: &Context) -> Result<ToolOutput> {
        let deadline = Instant::now() + self.block_time(context);
        loop {
            // The API ends a long block early, and any block when the server stops.
            let left = deadline.saturating_duration_since(Instant::now());
            let output = self.mcp.tools.wait(&self.user, wait, left).await?;
            let is_pending = output.wait.is_some_and(|wait| wait.status == Status::Pending);
            if !is_pending || left <= limits::BLOCK_TIME || self.mcp.stopping.is_cancelled() {
                return Ok(output);
            }
        }
    }

    /// Without progress the connection is silent, and proxies cut one that is silent for longer than the API blocks.
    fn block_time(&self, context: &Context) -> Duration {
        let (default, longest) = match context.meta.get_progress_token() {
            Some(_) => (limits::DEFAULT_TOOL_BLOCK_TIME_WITH_PROGRESS, limits::QUESTION_TIME),
            None => (limits::DEFAULT_TOOL_BLOCK_TIME, limits::BLOCK_TIME),
        };
        self.block.unwrap_or(default).min(longest)
    }
}

/// Does a call's work, and meanwhile sends progress if the client asked for it. A quick call sends none.
pub(super) async fn with_progress<T>(context: &Context, work: impl Future<Output = T>) -> T {
    tokio::select! {
        outcome = work => outcome,
        never = send_progress(context) => match never {},
    }
}

/// The progress is the number of seconds so far, since it has to grow and nothing says how much is left.
async fn send_progress(context: &Context) -> Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        let start = Instant::now();
        loop {
            tokio::time::sleep(limits::TOOL_PROGRESS_TIME).await;
            let progress =
                ProgressNotificationParam::new(token.clone(), start.elapsed().as_secs_f64().floor());
            if context.peer.notify_progress(progress.with_message("Still waiting.")).await.is_err() {
                break;
            }
        }
    }
    std::future::pending().await
}
