//! Cards, and the other boxes that group a page's content.

use maud::{Markup, Render, html};

use super::prose;

/// A titled box. A live page is refreshed one card at a time.
pub(crate) struct Card {
    title: String,
    key: Option<String>,
    aside: Markup,
}

impl Card {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), key: None, aside: html! {} }
    }

    /// Renders a card without a title, for content that the page's heading already names.
    pub(crate) fn untitled(body: impl Render) -> Markup {
        html! { section.card data-region="list" tabindex="-1" { (body) } }
    }

    /// Stands in for a page's cards while there are none.
    pub(crate) fn placeholder(message: &str) -> Markup {
        html! { section.card data-region="placeholder" tabindex="-1" { (empty(message)) } }
    }

    /// Gives the card a key, for when its title does not tell it from the others on its page.
    pub(crate) fn keyed(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Puts something across from the title.
    pub(crate) fn aside(self, aside: impl Render) -> Self {
        Self { aside: aside.render(), ..self }
    }

    pub(crate) fn see_all(self, address: &str) -> Self {
        self.aside(html! { a href=(address) { "See all" } })
    }

    /// Renders the card around a body. If that is empty, there is no card.
    pub(crate) fn of(self, body: impl Render) -> Markup {
        let body = body.render();
        html! {
            @if !body.0.is_empty() {
                section.card data-region=(self.key.as_ref().unwrap_or(&self.title)) aria-label=(self.title) tabindex="-1" {
                    header { h2 { (self.title) } (self.aside) }
                    (body)
                }
            }
        }
    }
}

/// A list of labelled values, which leaves out those that are empty.
#[derive(Default)]
pub(crate) struct Details(Vec<(String, Markup)>);

impl Details {
    pub(crate) fn and(mut self, label: &str, value: impl Render) -> Self {
        self.0.extend(Some((label.into(), value.render())).filter(|(_, value)| !value.0.is_empty()));
        self
    }
}

impl Render for Details {
    fn render(&self) -> Markup {
        html! {
            @if !self.0.is_empty() {
                dl.facts { @for (label, value) in &self.0 { dt { (label) } dd { (value) } } }
            }
        }
    }
}

pub(crate) fn padded(body: impl Render) -> Markup {
    let body = body.render();
    html! { @if !body.0.is_empty() { div.padded { (body) } } }
}

pub(crate) fn empty(what_to_do: &str) -> Markup {
    html! { p.empty { (prose(what_to_do)) } }
}

/// Renders an error. The element is there even when it is empty, so that a screen reader announces what the
/// script puts in it.
pub(crate) fn alert(message: &str) -> Markup {
    html! { p.alert role="alert" { (prose(message)) } }
}
