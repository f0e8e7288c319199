//! What a session keeps between runs: memory, which is JSON by key, and files, which are bytes by name.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::SessionId;
use wakeline_base::time::Time;
use wakeline_base::{limits, text};
use wakeline_store::{Rows, Table};

use crate::access::{Caller, Change};
use crate::engine::{Context, Snapshot};

type ShelfKey = (SessionId, u8);

/// Apart from the contents, so that a list or a quota reads none of those.
const LABELS: Table<ShelfKey, Vec<Label>> = Table::new("session_labels");
const CONTENTS: Table<(ShelfKey, String), Bytes> = Table::new("session_contents");

#[derive(Clone, Copy)]
pub enum Shelf {
    Memory = 0,
    Files = 1,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    pub bytes: usize,
    pub updated_at: Time,
}

/// Where one thing is kept.
#[derive(Clone)]
pub struct Slot {
    session: SessionId,
    shelf: Shelf,
    name: String,
}

impl Shelf {
    fn noun(self) -> &'static str {
        match self {
            Self::Memory => "memory key",
            Self::Files => "file",
        }
    }

    fn labels(self, rows: &dyn Rows, session: SessionId) -> Result<Vec<Label>> {
        Ok(LABELS.get(rows, &(session, self as u8))?.unwrap_or_default())
    }

    /// Oldest first.
    pub fn list(self, at: &Snapshot, caller: &Caller, session: SessionId) -> Result<Vec<Label>> {
        super::visible(&*at.rows, &at.directory, caller, session)?;
        self.labels(&*at.rows, session)
    }

    /// Of what [`Self::list`] gave in the same snapshot.
    pub fn contents(self, at: &Snapshot, session: SessionId, label: &Label) -> Result<Bytes> {
        Ok(CONTENTS.get(&*at.rows, &((session, self as u8), label.name.clone()))?.unwrap_or_default())
    }

    pub fn slot(self, session: SessionId, name: &str) -> Result<Slot> {
        let field = if let Self::Memory = self { "key" } else { "name" };
        Ok(Slot { session, shelf: self, name: text::label(name).at(field)? })
    }
}

impl Slot {
    fn shelf_key(&self) -> ShelfKey {
        (self.session, self.shelf as u8)
    }

    fn place_among(&self, labels: &[Label]) -> Result<usize> {
        let missing = || Error::not_found(self.shelf.noun(), format_args!("`{}`", self.name));
        labels.iter().position(|label| label.name == self.name).ok_or_else(missing)
    }

    pub fn read(&self, at: &Snapshot, caller: &Caller) -> Result<(Label, Bytes)> {
        let mut labels = self.shelf.list(at, caller, self.session)?;
        let label = labels.swap_remove(self.place_among(&labels)?);
        self.shelf.contents(at, self.session, &label).map(|contents| (label, contents))
    }

    fn labels_to_change(&self, caller: &Caller, cx: &Context) -> Result<Vec<Label>> {
        super::usable(cx.rows, &cx.directory, caller, self.session)?;
        self.shelf.labels(cx.rows, self.session)
    }
}

#[derive(Clone)]
pub struct Put(pub Slot, pub Bytes);

impl Change for Put {
    type Output = Label;
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Label> {
        let Self(slot, contents) = self;
        let mut labels = slot.labels_to_change(caller, cx)?;
        let label = Label { name: slot.name.clone(), bytes: contents.len(), updated_at: cx.now };
        match slot.place_among(&labels) {
            Ok(place) => labels[place] = label.clone(),
            Err(_) => labels.push(label.clone()),
        }
        let (most, most_bytes) = (limits::SESSION_ENTRIES, limits::SESSION_BYTES);
        if labels.len() > most || labels.iter().map(|label| label.bytes).sum::<usize>() > most_bytes {
            let (noun, mebibytes) = (slot.shelf.noun(), most_bytes >> 20);
            let message =
                format!("a session holds {most} {noun}s, with {mebibytes} MiB in them; delete some");
            return Err(Error::new(Kind::OverQuota, "session_full", message));
        }
        LABELS.put(cx.rows, &slot.shelf_key(), &labels);
        CONTENTS.put(cx.rows, &(slot.shelf_key(), slot.name), &contents);
        Ok(label)
    }
}

#[derive(Clone)]
pub struct Delete(pub Slot);

impl Change for Delete {
    type Output = ();
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Self(slot) = self;
        let mut labels = slot.labels_to_change(caller, cx)?;
        labels.remove(slot.place_among(&labels)?);
        LABELS.put(cx.rows, &slot.shelf_key(), &labels);
        CONTENTS.delete(cx.rows, &(slot.shelf_key(), slot.name));
        Ok(())
    }
}

pub(super) fn delete_all(cx: &mut Context, session: SessionId) -> Result<()> {
    for shelf in [Shelf::Memory, Shelf::Files] {
        for label in shelf.labels(cx.rows, session)? {
            CONTENTS.delete(cx.rows, &((session, shelf as u8), label.name));
        }
        LABELS.delete(cx.rows, &(session, shelf as u8));
    }
    Ok(())
}
