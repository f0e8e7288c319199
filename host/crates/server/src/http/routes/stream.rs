//! The route that follows the log as server-sent events. A stream is a list that is read again as the log grows.

use axum::response::Response;
use futures_util::{StreamExt, stream};
use utoipa_axum::routes;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::order::Order;
use wakeline_core::events::log;
use wakeline_store::page::{Page, Paging};

use super::Routes;
use super::events::{Envelope, Listing};
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::Call;
use crate::http::query::List;
use crate::http::sse::{self, Message};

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
    let mut events =
        EventStream { call, listing, paging: Paging { cursor: Some(start), ..paging }, has_more: false };
    // The first read comes before the answer, so that a stream that cannot work is refused like any request.
    let backlog = events.read().await?;

    let rest = stream::unfold(Some(events), async |events| {
        let mut events = events?;
        Some(match events.next().await {
            Ok(messages) => (messages, Some(events)),
            Err(error) => (vec![Message::error(&error.into())], None),
        })
    });
    let batches = stream::iter([vec![Message::position(start)], backlog]).chain(rest);
    Ok(sse::respond(batches.take_until(stopping.cancelled_owned())))
}

struct EventStream {
    call: Call,
    listing: Listing,
    paging: Paging<Cursor>,
    has_more: bool,
}

impl EventStream {
    async fn next(&mut self) -> Result<Vec<Message>> {
        if let Some(cursor) = self.paging.cursor.filter(|_| !self.has_more) {
            self.call
                .app
                .engine
                .until_event(self.listing.selection()?.into(), self.call.caller.id(), cursor)
                .await;
        }
        self.read().await
    }

    async fn read(&mut self) -> Result<Vec<Message>> {
        let (listing, paging, pool) =
            (self.listing.clone(), self.paging, self.call.app.reader.pool().clone());
        let read = self.call.read(move |at, caller| {
            let Page { items, has_more, .. } = listing.page(at, caller, paging)?;
            let cursor = match items.last() {
                Some(last) if has_more => last.id.cursor(),
                _ => log::head(&*at.rows)?,
            };
            let messages = items.iter().map(|it| Message::data(it.id.cursor(), Encoded::new(it, &pool)));
            Ok((messages.collect(), cursor, has_more))
        });
        let (messages, cursor, has_more) = read.await?;
        (self.paging.cursor, self.has_more) = (Some(cursor), has_more);
        Ok(messages)
    }
}
