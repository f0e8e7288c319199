//! What every other crate uses: errors, ids, time, text, JSON, cryptography, limits, and keys with their order.

#![warn(missing_docs, unreachable_pub)]

pub mod address;
pub mod crypto;
pub mod cursor;
pub mod data_folder;
pub mod error;
pub mod ids;
pub mod json;
pub mod key;
pub mod limits;
pub mod order;
pub mod rate;
pub mod text;
pub mod time;
