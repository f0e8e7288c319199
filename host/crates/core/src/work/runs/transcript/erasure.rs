//! Takes edited and deleted words out of transcripts, and deletes whole transcripts, both in bounded steps.
//!
//! Whatever shows a post or a comment also shows the id of its event, or of the run whose output it was. So a
//! step that holds such an id is taken to *quote* it. The model may repeat the words in any later step, and so
//! those are erased too.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, RunId, SessionId, TraceId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::Table;

use super::{PROMPTS, STEPS, SUMMARIES, TRANSCRIPTS, Transcript};
use crate::engine::{Context, Timer, Walk};
use crate::wiring::Cascade;
use crate::work::runs::lists::RUNS_BY_SESSION;
use crate::work::runs::{RUNS, Run};

/// The first step in which each run quotes an id.
const QUOTES: Table<(u128, RunId), u32> = Table::new("transcript_quotes");
const QUOTES_BY_RUN: Table<(RunId, u128), ()> = Table::new("transcript_quotes_by_run");
/// When each id's words last changed. A run may have read the old ones just before, and report them just after.
const REVISIONS: Table<u128, TraceId> = Table::new("recent_revisions");

/// An answer that names more is abridged to far fewer, from its start.
const MOST_QUOTES: usize = 2000;
/// This is far longer than a run takes to report what it has read.
const REVISION_TIME: Duration = Duration::from_secs(3600);

/// The ids of the events and the runs that a text names.
#[derive(Clone, Default)]
pub struct Quotes(pub(super) BTreeSet<u128>);

impl Quotes {
    /// Finds them in a tool's whole answer, since abridging can keep some words and cut their id.
    pub fn in_text(text: &str) -> Self {
        static ID: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("(?:sevt|run)_[0-9A-Z]{26}").expect("the pattern is valid"));
        let bits = |id: &str| id.parse().map(EventId::bits).or_else(|_| id.parse().map(RunId::bits)).ok();
        Self(ID.find_iter(text).filter_map(|found| bits(found.as_str())).take(MOST_QUOTES).collect())
    }
}

impl Transcript {
    /// Notes that the latest step quotes these ids. The run read them under its present lease, and after the id
    /// `read_after` was made.
    pub(super) fn note_quotes(
        &mut self,
        cx: &mut Context,
        run: &Run,
        ids: BTreeSet<u128>,
        read_after: u128,
    ) -> Result<()> {
        let (_, step) = run.latest_step_key();
        let keys = Vec::from_iter(ids.iter().map(|&id| (id, run.id)));
        for (&(id, _), known) in keys.iter().zip(QUOTES.get_many(cx.rows, &keys)?) {
            if known.is_none() {
                QUOTES.put(cx.rows, &(id, run.id), &step);
                QUOTES_BY_RUN.put(cx.rows, &(run.id, id), &());
            }
        }
        let claimed_at = run.last_step().at;
        let mut revisions = REVISIONS.get_many(cx.rows, &ids)?.into_iter().flatten();
        if revisions.any(|revision| revision.bits() > read_after && revision.created_at() >= claimed_at) {
            self.erase(cx, run, step)?;
        }
        Ok(())
    }

    /// Erases the steps from one on. Those that an unfinished run goes on from are hidden until it ends.
    pub(super) fn erase(&mut self, cx: &mut Context, run: &Run, from: u32) -> Result<()> {
        if self.first_step < run.model_steps {
            self.erase_from = Some(from.max(self.first_step).min(self.erase_from.unwrap_or(u32::MAX)));
        }
        if from < self.first_step {
            cx.cascade(Cascade::StepsErased { run: run.id, from, to: self.first_step })?;
        }
        Ok(())
    }
}

/// Erases the steps that quote an event or a run's output, whose words have just been edited or deleted.
pub(crate) fn erase_quotes(cx: &mut Context, id: impl Id) -> Result<()> {
    let (quoted, revision): (_, TraceId) = (id.bits(), cx.new_id());
    REVISIONS.put(cx.rows, &quoted, &revision);
    Timer::ForgetRevision(quoted).set(cx, revision.created_at() + REVISION_TIME);
    if QUOTES.first(cx.rows, (quoted, RunId::MIN)..=(quoted, RunId::MAX), Order::Asc)?.is_none() {
        return Ok(());
    }
    cx.cascade(Cascade::QuoteRevised { quoted, revision })
}

pub(crate) fn forget_revision(cx: &mut Context, quoted: u128, due: Time) -> Result<()> {
    if REVISIONS.get(cx.rows, &quoted)?.is_some_and(|latest| latest.created_at() + REVISION_TIME <= due) {
        REVISIONS.delete(cx.rows, &quoted);
    }
    Ok(())
}

/// Visits the runs that quote an id. Those that came after the revision have only seen the new words.
pub(crate) fn erase_quoting(
    cx: &mut Context,
    walk: &mut Walk,
    quoted: u128,
    revision: TraceId,
) -> Result<()> {
    let earlier = (quoted, RunId::MIN)..(quoted, RunId::from_bits(revision.bits()));
    walk.each(cx, &QUOTES, (earlier, Order::Asc), |cx, (_, id), step| {
        let Some((run, mut transcript)) = RUNS.get(cx.rows, &id)?.zip(TRANSCRIPTS.get(cx.rows, &id)?) else {
            return Ok(());
        };
        transcript.erase(cx, &run, step)?;
        TRANSCRIPTS.put(cx.rows, &id, &transcript);
        Ok(())
    })
}

/// Deletes the prompts and the answers of some steps, and leaves their summaries.
pub(crate) fn erase_steps(cx: &mut Context, walk: &mut Walk, run: RunId, steps: Range<u32>) -> Result<()> {
    walk.each(cx, &SUMMARIES, ((run, steps.start)..(run, steps.end), Order::Asc), |cx, key, mut summary| {
        summary.is_erased = true;
        SUMMARIES.put(cx.rows, &key, &summary);
        PROMPTS.delete(cx.rows, &key);
        STEPS.delete(cx.rows, &key);
        Ok(())
    })?;
    delete_unsummarized(cx, walk, run, steps)
}

/// Deletes the answers that no summary led to, which are from before format 2.
fn delete_unsummarized(cx: &mut Context, walk: &mut Walk, run: RunId, steps: Range<u32>) -> Result<()> {
    walk.each(cx, &STEPS, ((run, steps.start)..(run, steps.end), Order::Asc), |cx, key, _| {
        STEPS.delete(cx.rows, &key);
        Ok(())
    })
}

/// Deletes the transcript of a run that has ended for good.
pub(crate) fn delete(cx: &mut Context, run: RunId) -> Result<()> {
    TRANSCRIPTS.delete(cx.rows, &run);
    cx.cascade(Cascade::TranscriptDeleted(run))
}

/// Deletes the transcripts of a deleted session's runs, since they hold its thread, its memory and its files.
pub(crate) fn delete_in_session(cx: &mut Context, walk: &mut Walk, session: SessionId) -> Result<()> {
    walk.under(cx, &RUNS_BY_SESSION, session, |cx, run| {
        if TRANSCRIPTS.get(cx.rows, &run)?.is_some() { delete(cx, run) } else { Ok(()) }
    })
}

/// Deletes all the rows of a deleted transcript.
pub(crate) fn delete_steps(cx: &mut Context, walk: &mut Walk, run: RunId) -> Result<()> {
    let steps = || ((run, 0)..=(run, u32::MAX), Order::Asc);
    walk.each(cx, &SUMMARIES, steps(), |cx, key, summary| {
        SUMMARIES.delete(cx.rows, &key);
        PROMPTS.delete(cx.rows, &key);
        STEPS.delete(cx.rows, &key);
        summary.system.iter().try_for_each(|system| system.release(cx, summary.id))
    })?;
    delete_unsummarized(cx, walk, run, 0..u32::MAX)?;
    walk.each(cx, &QUOTES_BY_RUN, ((run, 0)..=(run, u128::MAX), Order::Asc), |cx, (_, quoted), ()| {
        QUOTES_BY_RUN.delete(cx.rows, &(run, quoted));
        QUOTES.delete(cx.rows, &(quoted, run));
        Ok(())
    })
}
