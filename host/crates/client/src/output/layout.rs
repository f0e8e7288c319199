//! JSON laid out for people.

use comfy_table::{Table, presets};
use serde_json::Value;

use super::inert;

const NOTHING: &str = "-";

/// A column is a dotted path, headed by its last name. In `a|b`, `b` stands in for a missing `a`.
pub(crate) fn table(columns: &[&str], items: &[Value]) -> String {
    let heading = |column: &&str| inert::line(&column.rsplit('.').next().unwrap_or(column).to_uppercase());
    let rows = items.iter().map(|item| cells(columns, item));
    align(std::iter::once(columns.iter().map(heading).collect()).chain(rows))
}

pub(crate) fn cells(columns: &[&str], item: &Value) -> Vec<String> {
    let find = |column: &str| column.split('|').map(|path| pluck(item, path)).find(|found| !found.is_null());
    columns.iter().map(|column| cell(&find(column).unwrap_or_default())).collect()
}

/// A field on each line, and after them a table for each field that lists objects.
pub(crate) fn fields(object: &Value) -> String {
    let mut rows = Vec::new();
    let mut tables = String::new();
    for (name, value) in object.as_object().into_iter().flatten() {
        match value.as_array().filter(|items| items.first().is_some_and(Value::is_object)) {
            Some(items) => tables += &format!("\n\n{name}:\n{}", table(&field_names(items), items)),
            None if value.as_object().is_some_and(|members| !members.is_empty()) => {
                let members = value.as_object().into_iter().flatten();
                rows.extend(
                    members.map(|(key, member)| vec![inert::line(&format!("{name}.{key}")), cell(member)]),
                );
            }
            None => rows.push(vec![inert::line(name), cell(value)]),
        }
    }
    align(rows) + &tables
}

pub(crate) fn cell(value: &Value) -> String {
    match value {
        Value::Null => NOTHING.into(),
        Value::String(text) if text.is_empty() => NOTHING.into(),
        Value::String(text) => inert::line(text),
        Value::Array(items) if items.is_empty() => NOTHING.into(),
        Value::Array(items) => wakeline_base::text::list(items.iter().map(cell)),
        other => inert::line(&other.to_string()),
    }
}

/// A path through a list leads to what each of its items has there.
fn pluck(value: &Value, path: &str) -> Value {
    match (value, path.split_once('.')) {
        (Value::Array(items), _) => items.iter().map(|item| pluck(item, path)).collect(),
        (_, Some((name, rest))) => pluck(&value[name], rest),
        (_, None) => value[path].clone(),
    }
}

fn field_names(items: &[Value]) -> Vec<&str> {
    let mut names = Vec::new();
    for (name, _) in items.iter().filter_map(Value::as_object).flatten() {
        if !names.contains(&name.as_str()) {
            names.push(name.as_str());
        }
    }
    names
}

pub(crate) fn align(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
