//! Tables, and the ways to narrow them and page through them.

use maud::{Markup, Render, html};
use serde_json::Value;

use super::{empty, spoken, time};
use crate::console::record::Record;
use crate::console::visit::Visit;

pub(crate) struct Table<'a> {
    visit: &'a Visit,
    page: &'a Value,
    columns: Vec<(&'static str, Vec<Markup>)>,
}

impl<'a> Table<'a> {
    pub(crate) fn of(visit: &'a Visit, page: &'a Value) -> Self {
        Self { visit, page, columns: Vec::new() }
    }

    pub(crate) fn column<R: Render>(mut self, heading: &'static str, cell: impl Fn(&'a Value) -> R) -> Self {
        self.columns.push((heading, self.page.items().iter().map(|item| cell(item).render()).collect()));
        self
    }

    pub(crate) fn link(self, heading: &'static str, path: &str) -> Self {
        let visit = self.visit;
        self.column(heading, |item| visit.link(item.text(path)))
    }

    pub(crate) fn time(self, heading: &'static str, path: &str) -> Self {
        self.column(heading, |item| time(item.text(path)))
    }

    /// The table, or these words if it has no rows.
    pub(crate) fn or(self, words: &str) -> Markup {
        if self.page.items().is_empty() {
            return empty(words);
        }
        html! {
            table {
                thead { tr { @for (heading, _) in &self.columns { th scope="col" { (heading) } } } }
                tbody {
                    @for row in 0..self.page.items().len() {
                        tr {
                            @for (heading, cells) in &self.columns {
                                td data-label=(heading) { (cells[row]) }
                            }
                        }
                    }
                }
            }
        }
    }

    /// The same for a page's own list, with the way to the rest of it.
    pub(crate) fn paged_or(self, words: &str) -> Markup {
        let pager = self.visit.pager(self.page);
        html! { (self.or(words)) (pager) }
    }
}

impl Visit {
    pub(crate) fn pager(&self, page: &Value) -> Markup {
        let (is_first, is_last) = (self.param("cursor").is_empty(), !page.is("has_more"));
        html! {
            @if !(is_first && is_last) {
                nav.footer aria-label="Pages" {
                    @if !is_first { a.button href=(self.address_with("cursor", "")) { "Newest" } }
                    @if !is_last {
                        a.button href=(self.address_with("cursor", page.text("next_cursor"))) rel="next" {
                            "Older"
                        }
                    }
                }
            }
        }
    }

    /// Which of these parameters narrow the list, each with a way to drop it.
    pub(crate) fn narrowing(&self, parameters: &[&str]) -> Markup {
        html! {
            @for name in parameters.iter().filter(|name| !self.param(name).is_empty()) {
                p.hint {
                    "Only those of " (self.link(self.param(name))) ". "
                    a href=(self.address_with(name, "")) { "Show all" }
                }
            }
        }
    }
}

/// A page that was fetched newest first, shown in the order of its writing.
pub(crate) fn entries(page: &Value, when_empty: &str, entry: impl Fn(&Value) -> Markup) -> Markup {
    html! {
        @if page.items().is_empty() {
            (empty(when_empty))
        } @else {
            ol.entries { @for item in page.items().iter().rev() { li { (entry(item)) } } }
        }
    }
}

/// The values of one parameter. The first tab is for its absence.
pub(crate) fn tabs(visit: &Visit, parameter: &str, first: &str, others: &[&str]) -> Markup {
    let tabs = [("", first)].into_iter().chain(others.iter().map(|value| (*value, *value)));
    html! {
        nav.tabs aria-label=(parameter) {
            @for (value, label) in tabs {
                a href=(visit.address_with(parameter, value)) aria-current=[(visit.param(parameter) == value).then_some("true")] {
                    (spoken(label))
                }
            }
        }
    }
}

/// A form that asks for this page again, with other parameters.
pub(crate) fn search(label: &str, fields: Markup) -> Markup {
    html! { form.search method="get" role="search" { (fields) button { (label) } } }
}
