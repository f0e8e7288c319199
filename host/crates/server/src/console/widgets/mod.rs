//! The parts that pages are made of. Given nothing, each is empty.

mod boxes;
mod explanation;
mod forms;
mod json;
mod lists;
mod plots;
mod words;

pub(crate) use self::boxes::{Card, Facts, alert, empty, padded};
pub(crate) use self::explanation::{explanation, filter_facts, hint, trials};
pub(crate) use self::forms::{Field, Form, folded};
pub(crate) use self::json::{json, json_line};
pub(crate) use self::lists::{Table, entries, search, tabs};
pub(crate) use self::plots::traffic;
pub(crate) use self::words::{badge, code, count, joined, millis, passage, prose, spoken, time};
