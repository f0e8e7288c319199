//! A run's trace holds its worker's notes, and the host's notes of what it did on the run's behalf.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{Id, RunId, TraceId};
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::Table;
use wakeline_store::page::{Page, Paging};

use crate::access::{Caller, Change};
use crate::engine::{Context, Snapshot, Walk};
use crate::wiring::Cascade;

const ENTRIES: Table<(RunId, TraceId), Entry> = Table::new("trace_entries");
/// How much a run's workers have written.
const BYTES: Table<RunId, usize> = Table::new("trace_bytes");

/// This is roughly what an entry takes besides its data, so that empty entries are not free.
const BYTES_PER_ENTRY: usize = 128;

/// One note in a run's trace, from its worker or from the server.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = TraceEntry)]
pub struct Entry {
    id: TraceId,
    at: Time,
    by: TraceWriter,
    #[schema(value_type = Object)]
    data: Document,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TraceWriter)]
enum TraceWriter {
    Worker,
    Host,
}

fn write(cx: &mut Context, run: RunId, by: TraceWriter, data: Document) -> Entry {
    let entry = Entry { id: cx.new_id(), at: cx.now, by, data };
    ENTRIES.put(cx.rows, &(run, entry.id), &entry);
    entry
}

/// Notes something that the caller did, if the caller is a run.
pub(crate) fn note(cx: &mut Context, caller: &Caller, data: &serde_json::Value) {
    if let Some(run) = caller.run() {
        note_for(cx, run, data);
    }
}

pub(super) fn note_for(cx: &mut Context, run: RunId, data: &serde_json::Value) {
    write(cx, run, TraceWriter::Host, Document::of(data));
}

/// Adds a worker's note to the trace of the calling run, unless the trace is full.
#[derive(Clone)]
pub struct Append(pub Document);

impl Change for Append {
    type Output = Entry;
    const ENDS_WITH_LEASE: bool = true;
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Entry> {
        let run = caller.running()?.lease.run;
        let bytes = BYTES.get(cx.rows, &run)?.unwrap_or(0) + BYTES_PER_ENTRY + self.0.text().len();
        if bytes > limits::TRACE_BYTES {
            let message = format!("a run's trace holds {} MiB", limits::TRACE_BYTES >> 20);
            return Err(Error::new(Kind::OverQuota, "trace_full", message));
        }
        BYTES.put(cx.rows, &run, &bytes);
        Ok(write(cx, run, TraceWriter::Worker, self.0))
    }
}

/// Deletes the trace of a run that has gone.
pub(super) fn delete(cx: &mut Context, run: RunId) -> Result<()> {
    BYTES.delete(cx.rows, &run);
    let first = ENTRIES.first(cx.rows, (run, TraceId::MIN)..=(run, TraceId::MAX), Order::Asc)?;
    first.map_or(Ok(()), |_| cx.cascade(Cascade::TraceDeleted(run)))
}

/// Carries out [`delete`], as far as the budget allows.
pub(crate) fn delete_entries(cx: &mut Context, walk: &mut Walk, run: RunId) -> Result<()> {
    walk.each(cx, &ENTRIES, ((run, TraceId::MIN)..=(run, TraceId::MAX), Order::Asc), |cx, key, _| {
        ENTRIES.delete(cx.rows, &key);
        Ok(())
    })
}

/// Lists the trace of a run that the caller may see.
pub fn page(at: &Snapshot, caller: &Caller, run: RunId, paging: Paging<TraceId>) -> Result<Page<Entry>> {
    super::visible(&*at.rows, &at.directory, caller, run)?;
    let entries = ENTRIES.scan(&*at.rows, paging.ids_under(run), paging.order);
    paging.take(entries.map(|row| row.map(|((_, id), entry)| (id, entry))))
}
