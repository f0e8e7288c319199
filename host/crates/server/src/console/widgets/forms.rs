//! Forms that the script sends to the API as JSON. A field's name is its dotted path there.

use maud::{Markup, Render, html};
use serde_json::Value;

use super::{alert, prose};
use crate::console::record::Record;

/// With no fields, it is a button.
pub(crate) struct Form {
    call: String,
    label: String,
    tone: &'static str,
    then: Option<&'static str>,
    question: Option<String>,
    shown: Option<&'static str>,
    fixed: Option<Value>,
    fields: Option<Markup>,
    is_edit: bool,
    whole_objects: Option<String>,
}

impl Form {
    fn new(method: &str, route: &str, label: impl Into<String>) -> Self {
        Self::outside_api(format!("{method} /v1/{route}"), label)
    }

    pub(crate) fn outside_api(call: impl Into<String>, label: impl Into<String>) -> Self {
        let (call, label) = (call.into(), label.into());
        Self {
            call,
            label,
            tone: "",
            then: None,
            question: None,
            shown: None,
            fixed: None,
            fields: None,
            is_edit: false,
            whole_objects: None,
        }
    }

    pub(crate) fn post(route: &str, label: impl Into<String>) -> Self {
        Self::new("POST", route, label)
    }

    pub(crate) fn put(route: &str, label: &str) -> Self {
        Self::new("PUT", route, label)
    }

    /// A form whose fields show a stored record. It sends only those that the reader changes.
    pub(crate) fn edit(method: &str, route: &str) -> Self {
        Self { is_edit: true, ..Self::new(method, route, "Save") }
    }

    /// Names the objects that the API replaces instead of merging. If an edit changes a field of one, the
    /// object's other fields are sent too, with the values that are stored at that moment.
    pub(crate) fn replacing(self, objects: &[&str]) -> Self {
        Self { whole_objects: Some(objects.join(" ")), ..self }
    }

    pub(crate) fn delete(route: &str, label: &str, question: impl Into<String>) -> Self {
        Self::new("DELETE", route, label).asking(question)
    }

    pub(crate) fn primary(self) -> Self {
        Self { tone: "primary", ..self }
    }

    /// For what cannot be undone.
    pub(crate) fn asking(self, question: impl Into<String>) -> Self {
        Self { tone: "danger", question: Some(question.into()), ..self }
    }

    /// Where to go afterwards. `{id}` stands for the answer's.
    pub(crate) fn then(self, address: &'static str) -> Self {
        Self { then: Some(address), ..self }
    }

    /// It shows this field of the answer, or with an empty name all of it.
    pub(crate) fn showing(self, field: &'static str) -> Self {
        Self { shown: Some(field), ..self }
    }

    /// Fields that the reader has no say in.
    pub(crate) fn sending(self, fixed: Value) -> Self {
        Self { fixed: Some(fixed), ..self }
    }

    pub(crate) fn of(self, fields: Markup) -> Self {
        Self { fields: Some(fields), ..self.primary() }
    }
}

impl Render for Form {
    fn render(&self) -> Markup {
        let class = if self.fields.is_some() { "form" } else { "lone" };
        html! {
            // Without the script, a GET would put what was typed in the address.
            form.(class) method="post" data-call=(self.call) data-then=[self.then] data-ask=[&self.question]
                data-show=[self.shown] data-fixed=[&self.fixed] data-edit[self.is_edit]
                data-whole=[&self.whole_objects] {
                @if let Some(fields) = &self.fields { (fields) }
                button.(self.tone) { (self.label) }
                (alert(""))
                @if self.shown.is_some() { output {} }
            }
        }
    }
}

/// A form that is out of the way until it is wanted.
pub(crate) fn folded(summary: &str, form: impl Render) -> Markup {
    html! { details.folded { summary { (summary) } (form) } }
}

pub(crate) struct Field {
    name: String,
    label: String,
    control: Control,
    /// How the script reads it.
    reading: Option<&'static str>,
    /// The JSON that is sent for it when it is empty. By default it is left out.
    when_empty: Option<&'static str>,
    value: String,
    example: Option<String>,
    hint: String,
    is_required: bool,
}

enum Control {
    Line(&'static str),
    Lines,
    Flag,
    /// Values, each with its label.
    OneOf(Vec<(String, String)>),
    AnyOf(Vec<(String, String, bool)>),
}

impl Field {
    fn new(name: &str, label: &str, control: Control, reading: Option<&'static str>) -> Self {
        let (name, label, value, hint) = (name.into(), label.into(), String::new(), String::new());
        Self {
            name,
            label,
            control,
            reading,
            when_empty: None,
            value,
            example: None,
            hint,
            is_required: false,
        }
    }

    pub(crate) fn text(name: &str, label: &str) -> Self {
        Self::new(name, label, Control::Line("text"), None)
    }

    pub(crate) fn secret(name: &str, label: &str) -> Self {
        Self::new(name, label, Control::Line("password"), None)
    }

    /// The file is the request's body, and the other fields go in its query.
    pub(crate) fn file(label: &str) -> Self {
        Self::new("file", label, Control::Line("file"), None).required(true)
    }

    /// Typed with commas between.
    pub(crate) fn list(name: &str, label: &str) -> Self {
        Self::new(name, label, Control::Line("text"), Some("list"))
    }

    pub(crate) fn passage(name: &str, label: &str) -> Self {
        Self::new(name, label, Control::Lines, None)
    }

    pub(crate) fn code(name: &str, label: &str) -> Self {
        Self::new(name, label, Control::Lines, Some("code"))
    }

    pub(crate) fn json(name: &str, label: &str, value: &Value) -> Self {
        let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        let field = Self::new(name, label, Control::Lines, Some("json"));
        if is_empty { field } else { field.value(format!("{value:#}")) }
    }

    pub(crate) fn flag(name: &str, label: &str, is_set: bool) -> Self {
        Self::new(name, label, Control::Flag, Some("flag")).value(is_set.to_string())
    }

    pub(crate) fn one_of(name: &str, label: &str, choices: &[(&str, &str)]) -> Self {
        let choices = choices.iter().map(|&(value, label)| (value.into(), label.into()));
        Self::new(name, label, Control::OneOf(choices.collect()), None)
    }

    /// The id of one of a page's items, which go by their field `by`. `none` labels choosing none.
    pub(crate) fn item(name: &str, label: &str, page: &Value, by: &str, none: Option<&str>) -> Self {
        let items = page.items().iter().map(|item| (item.id(), item.text(by)));
        let choices: Vec<_> = none.map(|none| ("", none)).into_iter().chain(items).collect();
        Self::one_of(name, label, &choices).required(none.is_none())
    }

    pub(crate) fn any_of<'a>(
        name: &str,
        label: &str,
        choices: impl IntoIterator<Item = (&'a str, &'a str, bool)>,
    ) -> Self {
        let choices = choices.into_iter().map(|(value, label, is_set)| (value.into(), label.into(), is_set));
        Self::new(name, label, Control::AnyOf(choices.collect()), Some("each"))
    }

    pub(crate) fn value(self, value: impl Into<String>) -> Self {
        Self { value: value.into(), ..self }
    }

    pub(crate) fn example(self, example: &str) -> Self {
        Self { example: Some(example.into()), ..self }
    }

    pub(crate) fn hint(self, hint: &str) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub(crate) fn required(self, is_required: bool) -> Self {
        Self { is_required, ..self }
    }

    pub(crate) fn when_empty(self, json: &'static str) -> Self {
        Self { when_empty: Some(json), ..self }
    }
}

impl Render for Field {
    fn render(&self) -> Markup {
        let Self { name, label, reading, when_empty, value, example, is_required, .. } = self;
        let hint = html! { @if !self.hint.is_empty() { small.hint { (prose(&self.hint)) } } };
        let labelled = |control| html! { label.field { span { (label) } (control) (hint) } };
        let tick = |value: &str, label: &str, is_set: bool| {
            html! {
                label.tick {
                    input type="checkbox" name=(name) value=(value) checked[is_set]
                        data-as=[reading] data-empty=[when_empty];
                    (label)
                }
            }
        };
        match &self.control {
            Control::Line(kind) => labelled(html! {
                input type=(kind) name=(name) value=(value) placeholder=[example] data-as=[reading] data-empty=[when_empty]
                    required[*is_required] spellcheck="false" autocapitalize="off"
                    autocomplete=(if *kind == "password" { "new-password" } else { "off" });
            }),
            Control::Lines => labelled(html! {
                textarea name=(name) placeholder=[example] data-as=[reading] data-empty=[when_empty]
                    required[*is_required] spellcheck=(reading.is_none()) { (value) }
            }),
            Control::OneOf(choices) => labelled(html! {
                select name=(name) required[*is_required] {
                    @for (choice, label) in choices {
                        option value=(choice) selected[choice == value] { (label) }
                    }
                }
            }),
            Control::Flag => tick("", label, value == "true"),
            Control::AnyOf(choices) => html! {
                fieldset.field {
                    legend { (label) }
                    div.ticks { @for (value, label, is_set) in choices { (tick(value, label, *is_set)) } }
                    (hint)
                }
            },
        }
    }
}
