//! Chooses what a model is shown of a burst of events.

use serde_json::Value;
use wakeline_base::ids::RunId;
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_core::events::filters::MappedEvent;

/// The latest events of a burst, as many as a model is ever shown.
pub(super) struct Burst {
    newest_first: Vec<Document>,
    size: usize,
}

impl Burst {
    pub(super) fn of((events, size): (Vec<MappedEvent>, u32)) -> Self {
        let newest_first = take_within(events.iter().rev().map(Document::of), limits::MODEL_BURST_BYTES);
        let abridge = |event: Document| Document::of(&event.root().abridged(limits::MODEL_BURST_BYTES));
        Self { newest_first: newest_first.map(abridge).collect(), size: size as usize }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Returns the latest events that fit, oldest first, and the words that introduce them.
    pub(super) fn within(&self, room: usize, run: RunId) -> (Value, String) {
        let shown =
            take_within(self.newest_first.iter().cloned(), room).map(|event| event.root().abridged(room));
        let (mut shown, size) = (Vec::from_iter(shown), self.size);
        shown.reverse();
        let note = match size - shown.len() {
            0 => format!("These {size} events started the run, oldest first:"),
            left_out => format!(
                "{size} events started the run. The first {left_out} are left out for lack of room, and the tool \
                 `run_event_list` reads them, with the `run_id` {run}. These are the rest, oldest first:"
            ),
        };
        (shown.into(), note)
    }
}

/// Takes events while they fit, and the first however large it is.
fn take_within(events: impl Iterator<Item = Document>, room: usize) -> impl Iterator<Item = Document> {
    let mut used = 0;
    events.take_while(move |event| {
        let is_first = used == 0;
        used += event.text().len() + ",".len();
        is_first || used <= room
    })
}
