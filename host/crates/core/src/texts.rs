//! Long texts that many records have, such as a post that is the prompt of a hundred runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::crypto;
use wakeline_base::error::Result;
use wakeline_base::ids::Id;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use crate::engine::Context;

/// By the digest of each.
const TEXTS: Table<String, Arc<str>> = Table::new("texts");
/// The records that refer to each. A text goes with the last of them.
const HOLDERS: Table<(String, u128), ()> = Table::new("text_holders");

/// A text of up to this size costs less to copy than to refer to.
const INLINE_BYTES: usize = 2048;

/// A text in a record. The record must [`hold`](Self::hold) it when it is first saved with it, and
/// [`release`](Self::release) it when it is deleted or given another.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum SharedText {
    Inline(Arc<str>),
    Stored {
        digest: String,
        bytes: usize,
        /// Only a new one has it, since it may not be in the store yet.
        #[serde(skip)]
        content: Option<Arc<str>>,
    },
}

impl From<&str> for SharedText {
    fn from(text: &str) -> Self {
        if text.len() <= INLINE_BYTES {
            return Self::Inline(text.into());
        }
        Self::Stored {
            digest: crypto::sha256_hex(text.as_bytes()),
            bytes: text.len(),
            content: Some(text.into()),
        }
    }
}

impl SharedText {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Inline(text) => text.len(),
            Self::Stored { bytes, .. } => *bytes,
        }
    }

    /// The text, if that takes no read.
    pub(crate) fn at_hand(&self) -> Option<&str> {
        match self {
            Self::Inline(text) => Some(text),
            Self::Stored { content, .. } => content.as_deref(),
        }
    }

    /// It is empty if its record is a copy that has outlived the stored one.
    pub(crate) fn read(&self, rows: &dyn Rows) -> Result<String> {
        match self {
            Self::Stored { digest, content: None, .. } => {
                Ok(TEXTS.get(rows, digest)?.as_deref().unwrap_or_default().into())
            }
            _ => Ok(self.at_hand().unwrap_or_default().into()),
        }
    }

    /// Whether it has the same words as a text that has just been made.
    pub(crate) fn is_same_as(&self, new: &Self) -> bool {
        match (self, new) {
            (Self::Stored { digest, .. }, Self::Stored { digest: other, .. }) => digest == other,
            _ => self.at_hand() == new.at_hand(),
        }
    }

    pub(crate) fn hold(&self, cx: &mut Context, holder: impl Id) -> Result<()> {
        let Self::Stored { digest, content, .. } = self else { return Ok(()) };
        if let Some(content) = content
            && !is_held(cx.rows, digest)?
        {
            TEXTS.put(cx.rows, digest, content);
        }
        HOLDERS.put(cx.rows, &(digest.clone(), holder.bits()), &());
        Ok(())
    }

    pub(crate) fn release(&self, cx: &mut Context, holder: impl Id) -> Result<()> {
        let Self::Stored { digest, .. } = self else { return Ok(()) };
        HOLDERS.delete(cx.rows, &(digest.clone(), holder.bits()));
        if !is_held(cx.rows, digest)? {
            TEXTS.delete(cx.rows, digest);
        }
        Ok(())
    }
}

/// It looks from the newest holder, since the oldest are the first to be deleted.
fn is_held(rows: &dyn Rows, digest: &str) -> Result<bool> {
    Ok(HOLDERS.first(rows, (digest.to_owned(), 0)..=(digest.to_owned(), u128::MAX), Order::Desc)?.is_some())
}
