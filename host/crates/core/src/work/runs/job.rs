//! All that a worker is handed with a run.

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::Result;
use wakeline_base::json::Document;

use super::{CHECKPOINTS, Checkpoint, LeaseId, RunView, events};
use crate::consumers::routines::{
    ActionBinding, EventMapper, {self},
};
use crate::consumers::waits::{
    WaitView, {self},
};
use crate::engine::Snapshot;
use crate::events::filters::MappedEvent;
use crate::work::sessions::messages::{
    Message, {self},
};

/// A claimed run, with all that a worker needs to carry it out.
#[derive(Serialize, ToSchema)]
pub struct Job {
    /// The run as the ledger shows it.
    #[serde(flatten)]
    pub run: RunView,
    /// The bearer token for all that the run does. It dies with the lease.
    token: String,
    /// The instructions that the agent has for all of its runs.
    pub system_prompt: String,
    /// The event that started the run, or what its routine's `payload_mapping` makes of it. Null if the agent may
    /// no longer see it.
    #[schema(value_type = Option<Object>)]
    pub envelope: Option<MappedEvent>,
    /// If its routine has `debounce`, every event of the burst in order, in the same form. The last is `envelope`.
    #[schema(value_type = Option<Vec<Object>>)]
    pub envelopes: Option<Vec<MappedEvent>>,
    /// The latest of the session's thread. This run's own messages come last.
    pub messages: Vec<Message>,
    /// For a routine's run, the only actions that it may call.
    actions: Option<Vec<ActionBinding>>,
    /// A routine started it from a private chat, so it may only read, keep memory and files, and report.
    confined: bool,
    /// Outsiders can steer it or hear it, so it may use only its own chat, memory, files and questions.
    closed: bool,
    /// Where it last parked.
    pub resume: Option<Resume>,
}

/// What a run that has parked needs in order to continue.
#[derive(Serialize, ToSchema)]
pub struct Resume {
    /// The wait that the run parked on, with its outcome.
    pub wait: WaitView,
    /// The JSON that the worker saved when it parked the run.
    #[schema(value_type = Option<serde_json::Value>)]
    pub checkpoint: Option<Document>,
}

impl Job {
    /// Reads the job with the run's own current permissions, so it fails if the lease has ended. It also fails
    /// with [`routines::MAPPING_ERROR`].
    pub fn read(at: &Snapshot, lease: LeaseId, master_key: &MasterKey) -> Result<Self> {
        Self::read_within(at, lease, master_key, usize::MAX)
    }

    /// Works like [`Self::read`], but reads a burst from its end, and only until its events come to this size.
    pub fn read_within(
        at: &Snapshot,
        lease: LeaseId,
        master_key: &MasterKey,
        burst_bytes: usize,
    ) -> Result<Self> {
        let rows = &*at.rows;
        let caller = super::holder(rows, &at.directory, at.now, lease)?;
        let (agent, run) = (&caller.running()?.agent, super::get(rows, lease.run)?);
        let viewer = at.viewer(&caller)?;
        let resume = |Checkpoint { wait, state }| -> Result<_> {
            Ok(Resume {
                wait: waits::visible(rows, &at.directory, &caller, wait)?.view_with_hint(at, &caller)?,
                checkpoint: state,
            })
        };
        let checkpoint = CHECKPOINTS.get(rows, &run.id)?;
        // A mapping may be changed under a run that has acted, and failing that would invite a retry that acts again.
        let has_begun = checkpoint.is_some() || run.model_steps > 0;
        let (mapper, mut envelopes, mut bytes) = (EventMapper::of(rows, run.routine())?, Vec::new(), 0);
        for id in run.events(rows)?.into_iter().rev() {
            let Some(event) = events::open(at, &viewer, id)? else { continue };
            let envelope = if has_begun { mapper.map_or_keep(event) } else { mapper.map(&event)? };
            bytes += envelope.bytes();
            envelopes.push(envelope);
            if bytes > burst_bytes {
                break;
            }
        }
        envelopes.reverse();
        Ok(Self {
            token: lease.token(master_key).expose().to_owned(),
            system_prompt: agent.system_prompt.clone(),
            envelope: envelopes.last().cloned(),
            envelopes: run.burst.is_some().then_some(envelopes),
            messages: messages::thread_for(
                rows,
                agent,
                (run.session.id, run.venue.thread.as_deref()),
                run.id,
            )?,
            actions: viewer.routine().map(|routine| routines::bound_actions(rows, routine)).transpose()?,
            confined: lease.is_confined,
            closed: caller.is_closed(),
            resume: checkpoint.map(resume).transpose()?,
            run: run.view(rows)?,
        })
    }
}
