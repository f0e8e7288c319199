//! Reading what the API answered. What is missing reads as empty, and what is empty is not shown.

use serde_json::Value;

pub(crate) trait Record {
    /// What a dotted path leads to.
    fn at(&self, path: &str) -> &Value;

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn number(&self, path: &str) -> f64 {
        self.at(path).as_f64().unwrap_or_default()
    }

    fn is(&self, path: &str) -> bool {
        *self.at(path) == true
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, path: &str) -> impl Iterator<Item = &str> {
        self.list(path).iter().filter_map(Value::as_str)
    }

    fn id(&self) -> &str {
        self.text("id")
    }

    /// Of a page.
    fn items(&self) -> &[Value] {
        self.list("items")
    }
}

impl Record for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }
}
