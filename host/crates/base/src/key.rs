//! Values that can be the keys of ordered tables.

use crate::time::Time;

/// A value that can be a table's key. Its bytes sort as the value does, and show where they end, so that keys
/// can be concatenated.
pub trait Key: Sized {
    /// Appends the value's encoding to `bytes`.
    fn write(&self, bytes: &mut Vec<u8>);

    /// Decodes one value from the front of `bytes` and advances past it. Returns `None` if there is none.
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    /// Encodes the value as a whole key.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(48);
        self.write(&mut bytes);
        bytes
    }
}

macro_rules! integer_keys {
    ($($integer:ty),*) => {$(
        impl Key for $integer {
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_be_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let (value, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_be_bytes(*value))
            }
        }
    )*};
}

integer_keys!(u8, u32, u64, u128);

/// The key of a table with one row.
impl Key for () {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

/// The byte that ends a string, which UTF-8 never uses. It makes a string sort before its own prefixes.
const END_OF_TEXT: u8 = 0xFF;

impl Key for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
        bytes.push(END_OF_TEXT);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (text, rest) = bytes.split_at(memchr::memchr(END_OF_TEXT, bytes)?);
        *bytes = &rest[1..];
        Self::from_utf8(text.to_vec()).ok()
    }
}

impl Key for Time {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.millis().write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        u64::read(bytes).map(Self::from_millis)
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}
