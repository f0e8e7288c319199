//! Serialises a value as JSON without copying the large documents in it.
//!
//! Serde hands a writer only borrowed bytes. So a large document *offers* its shared buffer on the side while it
//! is being serialised, and the writer takes the buffer if those are the very bytes that it is handed.

use std::cell::Cell;
use std::{io, mem, ptr};

use bytes::Bytes;
use serde::Serialize;

use super::Document;

/// A smaller document is cheaper to copy than to send as a piece of its own.
const SHARED_BYTES: usize = 64 << 10;

thread_local! {
    static OFFERED: Cell<Option<Bytes>> = const { Cell::new(None) };
}

/// A part of a JSON text.
pub enum Piece {
    /// These bytes were written for this text alone.
    Owned(Vec<u8>),
    /// These bytes are a document's, and are shared with whoever else holds it.
    Shared(Bytes),
}

/// Returns the pieces of a value's JSON, in order.
pub fn to_pieces(value: &impl Serialize) -> Vec<Piece> {
    let mut writer = PieceWriter::default();
    serde_json::to_writer(&mut writer, value).expect("our own types are valid as JSON");
    writer.end_owned_piece();
    writer.pieces
}

/// Offers a document's buffer for as long as `serialize` runs.
pub(super) fn offer<T>(document: &Document, serialize: impl FnOnce() -> T) -> T {
    if document.text().len() < SHARED_BYTES {
        return serialize();
    }
    OFFERED.set(Some(document.bytes()));
    let output = serialize();
    OFFERED.take();
    output
}

#[derive(Default)]
struct PieceWriter {
    pieces: Vec<Piece>,
    owned: Vec<u8>,
}

impl PieceWriter {
    fn end_owned_piece(&mut self) {
        if !self.owned.is_empty() {
            self.pieces.push(Piece::Owned(mem::take(&mut self.owned)));
        }
    }
}

impl io::Write for PieceWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() >= SHARED_BYTES
            && let Some(offered) = OFFERED.take()
            && ptr::eq(&*offered, bytes)
        {
            self.end_owned_piece();
            self.pieces.push(Piece::Shared(offered));
        } else {
            self.owned.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_document_is_shared_and_the_pieces_are_the_whole_text() {
        let text = "x".repeat(SHARED_BYTES);
        let large = Document::parse(format!(" [\"{text}\"]\n")).unwrap();
        let value = (Document::of(&1), &large, &text);

        let pieces = to_pieces(&value);

        let [Piece::Owned(before), Piece::Shared(shared), Piece::Owned(after)] = &pieces[..] else {
            panic!("there are {} pieces", pieces.len());
        };
        assert!(ptr::eq(&**shared, large.text().as_bytes()));
        assert!([before, &shared[..], after].concat() == format!(r#"[1,["{text}"],"{text}"]"#).as_bytes());
    }
}
