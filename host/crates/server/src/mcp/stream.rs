//! Serves `events/stream`, which pushes a feed's events for as long as the request lasts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{CustomNotification, ServerNotification};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::PrincipalId;
use wakeline_base::limits;
use wakeline_core::consumers::subscriptions::{Feed, Start};

use super::errors::{RpcResult, rpc_error};
use super::events::{FeedParams, Params};
use super::handler::{Context, Handler};
use super::unsent;
use crate::pool::Reservation;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// This is small because a slow client is still sent the events that were read before it lost access.
const EVENTS_PER_READ: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

struct EventStream<'a> {
    handler: &'a Handler,
    context: &'a Context,
    feed: Arc<Feed>,
    principal: PrincipalId,
    cursor: Cursor,
    heartbeat: Duration,
    last_sent_at: Instant,
}

/// What one read of the feed found.
struct Batch {
    start: Start,
    occurrences: Vec<(Value, Reservation)>,
    /// The next read goes on from here.
    cursor: Cursor,
    has_more: bool,
}

/// The client has gone, or has been told why the stream ends.
struct StreamEnded;

impl Handler {
    pub(super) async fn stream(&self, params: &Params, context: &Context) -> RpcResult<Value> {
        let feed_params: FeedParams = params.read()?;
        let heartbeat = params.number("heartbeatMs").map_or(limits::DEFAULT_HEARTBEAT, Duration::from_millis);
        let heartbeat = heartbeat.clamp(*limits::HEARTBEATS.start(), *limits::HEARTBEATS.end());
        let open = self.mcp.reader.read_as(self.user.credential, |at, caller| feed_params.open(at, caller));
        let (feed, viewer, start) = open.await?;

        let (feed, principal, cursor) = (feed.into(), viewer.principal(), start.cursor);
        let mut stream = EventStream {
            handler: self,
            context,
            feed,
            principal,
            cursor,
            heartbeat,
            last_sent_at: Instant::now(),
        };
        tokio::select! {
            _ = stream.follow(start) => {}
            () = context.ct.cancelled() => {}
            () = self.mcp.stopping.cancelled() => {}
        }
        Ok(json!({ "_meta": { SUBSCRIPTION_ID: context.id } }))
    }
}

impl EventStream<'_> {
    async fn follow(&mut self, start: Start) -> Result<Infallible, StreamEnded> {
        self.announce(start).await?;
        loop {
            let has_more = match self.read().await {
                Ok(Batch { start, occurrences, cursor, has_more }) => {
                    if start.is_truncated {
                        self.announce(start).await?;
                    }
                    for (occurrence, reservation) in occurrences {
                        self.send_reserved("event", occurrence, reservation).await?;
                    }
                    self.cursor = cursor;
                    has_more
                }
                Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => {
                    self.send_error("error", rpc_error(error)).await?;
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    true
                }
                Err(why) => return self.send_error("terminated", rpc_error(why)).await.and(Err(StreamEnded)),
            };
            if self.last_sent_at.elapsed() >= self.heartbeat {
                self.send("heartbeat", json!({ "cursor": self.cursor })).await?;
            }
            if !has_more {
                let event =
                    self.handler.mcp.engine.until_event(self.feed.selector(), self.principal, self.cursor);
                _ = timeout_at(self.last_sent_at + self.heartbeat, event).await;
            }
        }
    }

    async fn read(&self) -> Result<Batch> {
        let (Handler { mcp, user, .. }, feed, cursor) = (self.handler, self.feed.clone(), self.cursor);
        let pool = mcp.reader.pool().clone();
        let read = mcp.reader.read_as(user.credential, move |at, caller| {
            let viewer = feed.viewer(at, caller)?;
            let start = feed.start(at, &viewer, Some(cursor), None)?;
            let page = feed.read(at, &viewer, start.cursor, EVENTS_PER_READ)?;
            let occurrence = |event| (feed.placed_occurrence(event), unsent::reserve_for([event], &pool));
            let occurrences = page.events.iter().map(occurrence).collect();
            Ok(Batch { start, occurrences, cursor: page.cursor, has_more: page.has_more })
        });
        read.await
    }

    async fn announce(&mut self, Start { cursor, is_truncated }: Start) -> Result<(), StreamEnded> {
        let heartbeat = self.heartbeat.as_millis();
        self.send("active", json!({ "cursor": cursor, "truncated": is_truncated, "heartbeatMs": heartbeat }))
            .await
    }

    async fn send_error(&mut self, kind: &str, error: ErrorData) -> Result<(), StreamEnded> {
        self.send(kind, json!({ "error": error })).await
    }

    async fn send(&mut self, kind: &str, params: Value) -> Result<(), StreamEnded> {
        self.send_reserved(kind, params, self.handler.mcp.reader.pool().empty_reservation()).await
    }

    async fn send_reserved(
        &mut self,
        kind: &str,
        mut params: Value,
        reservation: Reservation,
    ) -> Result<(), StreamEnded> {
        self.handler.unsent.push(reservation);
        params["_meta"][SUBSCRIPTION_ID] = json!(self.context.id);
        let notification = CustomNotification::new(format!("notifications/events/{kind}"), Some(params));
        let sent =
            self.context.peer.send_notification(ServerNotification::CustomNotification(notification)).await;
        self.last_sent_at = Instant::now();
        sent.map_err(|_| StreamEnded)
    }
}
