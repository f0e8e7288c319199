//! The log as server-sent events. A stream is a list that is read again after each commit.

use std::convert::Infallible;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use utoipa_axum::routes;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_core::events::log;
use wakeline_store::page::Paging;

use super::Routes;
use super::events::{Envelope, Listing};
use crate::http::ApiResult;
use crate::http::call::Call;
use crate::http::failure::Failure;
use crate::http::query::List;

const LAST_EVENT_ID: &str = "Last-Event-ID";

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(stream_events))
}

/// Follow the events that the caller may see
///
/// Each message has a cursor as its `id` and an envelope as its `data`. The first has only an `id`, which says
/// where the stream starts. One of the type `error` ends it.
#[utoipa::path(get, path = "/v1/events/stream", tag = "events",
    params(
        Listing,
        ("cursor" = Option<Cursor>, Query, description = "Starts after this. The default is the log's head."),
        ("Last-Event-ID" = Option<Cursor>, Header, description = "Like `cursor`, and wins over it."),
    ),
    responses((status = 200, content_type = "text/event-stream", body = Envelope)))]
async fn stream_events(List(paging, listing): List<Cursor, Listing>, call: Call) -> ApiResult<Response> {
    if paging.order == Order::Desc {
        return Err(Error::invalid("a stream runs oldest first").at("order").into());
    }
    let resumed = call.headers.get(LAST_EVENT_ID).filter(|id| !id.is_empty());
    let resumed =
        resumed.map(|id| String::from_utf8_lossy(id.as_bytes()).parse()).transpose().at(LAST_EVENT_ID)?;
    let start = match resumed.or(paging.cursor) {
        Some(cursor) => cursor,
        None => call.read(|at, _| log::head(&*at.rows)).await?,
    };

    let stopping = call.app.stopping.clone();
    let commits = call.app.engine.notices().commits();
    let mut follower = Follower { call, listing, paging: Paging { cursor: Some(start), ..paging }, commits };
    // Read before answering, so that a stream that cannot work is refused like any other request.
    let backlog = follower.read().await?;

    let rest = stream::unfold(Some(follower), async |follower| {
        let mut follower = follower?;
        Some(match follower.next().await {
            Ok(messages) => (messages, Some(follower)),
            Err(error) => (vec![Event::default().event("error").data(Failure::from(error).to_json())], None),
        })
    });
    let messages = stream::iter([vec![Event::default().id(start.to_string())], backlog]).chain(rest);
    let messages = messages.flat_map(stream::iter).take_until(stopping.cancelled_owned());
    let sse = Sse::new(messages.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Otherwise nginx holds messages back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], sse).into_response())
}

struct Follower {
    call: Call,
    listing: Listing,
    paging: Paging<Cursor>,
    commits: watch::Receiver<()>,
}

impl Follower {
    async fn next(&mut self) -> Result<Vec<Event>> {
        self.commits.changed().await.map_err(|_| Error::stopping())?;
        self.read().await
    }

    async fn read(&mut self) -> Result<Vec<Event>> {
        let (listing, paging) = (self.listing.clone(), self.paging);
        let read =
            self.call.read(move |at, caller| Ok((listing.page(at, caller, paging)?, log::head(&*at.rows)?)));
        let (page, head) = read.await?;
        self.paging.cursor =
            page.items.last().filter(|_| page.has_more).map(|last| last.id.cursor()).or(Some(head));
        if page.has_more {
            self.commits.mark_changed();
        }
        let message = |envelope: &wakeline_core::access::Envelope| {
            // JSON has line ends only between tokens, and simple clients expect a message on one line.
            let line = Document::of(envelope).text().replace(['\r', '\n'], "");
            Event::default().id(envelope.id.cursor().to_string()).data(line)
        };
        Ok(page.items.iter().map(message).collect())
    }
}
