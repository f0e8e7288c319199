//! `events/stream`: a feed that is read again after each commit, for as long as the request lasts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{CustomNotification, ServerNotification};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Kind, Result};
use wakeline_base::limits;
use wakeline_core::consumers::subscriptions::{Feed, Start};

use super::errors::{Rpc, rpc_error};
use super::events::{Following, Params};
use super::handler::{Context, Handler};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// Few, since a slow client is still sent those that were read before it lost its right to them.
const EVENTS_PER_READ: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

struct Stream<'a> {
    handler: &'a Handler,
    context: &'a Context,
    feed: Arc<Feed>,
    cursor: Cursor,
    heartbeat: Duration,
    last_sent_at: Instant,
}

/// The client has gone, or has been told why the stream ends.
struct Over;

impl Handler {
    pub(super) async fn stream(&self, params: &Params, context: &Context) -> Rpc<Value> {
        let following: Following = params.read()?;
        let heartbeat = params.number("heartbeatMs").map_or(limits::DEFAULT_HEARTBEAT, Duration::from_millis);
        let heartbeat = heartbeat.clamp(*limits::HEARTBEATS.start(), *limits::HEARTBEATS.end());
        let open = self.mcp.engine.read_as(self.user.credential, |at, caller| following.open(at, caller));
        let (feed, _, start) = open.await?;

        let (feed, cursor) = (feed.into(), start.cursor);
        let mut stream =
            Stream { handler: self, context, feed, cursor, heartbeat, last_sent_at: Instant::now() };
        tokio::select! {
            _ = stream.follow(start) => {}
            () = context.ct.cancelled() => {}
            () = self.mcp.stopping.cancelled() => {}
        }
        Ok(json!({ "_meta": { SUBSCRIPTION_ID: context.id } }))
    }
}

impl Stream<'_> {
    async fn follow(&mut self, start: Start) -> Result<Infallible, Over> {
        let mut commits = self.handler.mcp.engine.notices().commits();
        self.announce(start).await?;
        loop {
            commits.mark_unchanged();
            let has_more = match self.read().await {
                Ok((start, occurrences, cursor, has_more)) => {
                    if start.is_truncated {
                        self.announce(start).await?;
                    }
                    for occurrence in occurrences {
                        self.send("event", occurrence).await?;
                    }
                    self.cursor = cursor;
                    has_more
                }
                Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => {
                    self.report("error", rpc_error(error)).await?;
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    true
                }
                Err(why) => return self.report("terminated", rpc_error(why)).await.and(Err(Over)),
            };
            if self.last_sent_at.elapsed() >= self.heartbeat {
                self.send("heartbeat", json!({ "cursor": self.cursor })).await?;
            }
            if !has_more {
                _ = timeout_at(self.last_sent_at + self.heartbeat, commits.changed()).await;
            }
        }
    }

    /// Where it started, what it found, where it got to, and whether there is more.
    async fn read(&self) -> Result<(Start, Vec<Value>, Cursor, bool)> {
        let (Handler { mcp, user }, feed, cursor) = (self.handler, self.feed.clone(), self.cursor);
        let read = mcp.engine.read_as(user.credential, move |at, caller| {
            let viewer = feed.viewer(at, caller)?;
            let start = feed.start(at, &viewer, Some(cursor), None)?;
            let batch = feed.read(at, &viewer, start.cursor, EVENTS_PER_READ)?;
            let occurrences = batch.events.iter().map(|event| feed.placed_occurrence(event)).collect();
            Ok((start, occurrences, batch.cursor, batch.has_more))
        });
        read.await
    }

    async fn announce(&mut self, Start { cursor, is_truncated }: Start) -> Result<(), Over> {
        let heartbeat = self.heartbeat.as_millis();
        self.send("active", json!({ "cursor": cursor, "truncated": is_truncated, "heartbeatMs": heartbeat }))
            .await
    }

    async fn report(&mut self, kind: &str, error: ErrorData) -> Result<(), Over> {
        self.send(kind, json!({ "error": error })).await
    }

    async fn send(&mut self, kind: &str, mut params: Value) -> Result<(), Over> {
        params["_meta"][SUBSCRIPTION_ID] = json!(self.context.id);
        let notification = CustomNotification::new(format!("notifications/events/{kind}"), Some(params));
        let sent =
            self.context.peer.send_notification(ServerNotification::CustomNotification(notification)).await;
        self.last_sent_at = Instant::now();
        sent.map_err(|_| Over)
    }
}
