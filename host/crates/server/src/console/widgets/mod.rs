//! The parts that pages are made of. Given nothing, each is empty.

mod boxes;
mod explanation;
mod forms;
mod json;
mod lists;
mod plots;
mod words;

pub use self::boxes::{Card, Facts, alert, empty, padded};
pub use self::explanation::{explanation, filter_facts, hint, trials};
pub use self::forms::{Field, Form, folded};
pub use self::json::{json, json_line};
pub use self::lists::{Table, entries, search, tabs};
pub use self::plots::traffic;
pub use self::words::{badge, code, count, joined, millis, passage, prose, spoken, time};
