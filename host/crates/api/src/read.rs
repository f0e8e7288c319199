//! Reading responses. A field that is missing or null reads as empty, as false or as zero.

use ref_cast::RefCast;
use serde_json::Value;

use crate::{Field, Includes};

/// A type that a field's value can have.
pub trait Read: 'static {
    /// The form in which it is borrowed from JSON, such as `&str` for a `String`.
    type Borrowed<'a>;

    /// Reads `json` as this type. JSON of any other type reads as empty.
    fn read(json: &Value) -> Self::Borrowed<'_>;
}

/// JSON that follows one of the API's object schemas, or null.
pub trait Object: RefCast<From = Value> + From<Value> + 'static {
    /// Returns the JSON that it wraps.
    fn json(&self) -> &Value;

    /// Returns whether the object itself is absent.
    fn is_null(&self) -> bool {
        self.json().is_null()
    }

    /// Reads a field, as the method with the field's name does.
    fn get<T: Read>(&self, field: Field<Self, T>) -> T::Borrowed<'_> {
        T::read(self.json_of(field))
    }

    /// Returns a field's JSON, whatever its type.
    fn json_of<T>(&self, field: Field<Self, T>) -> &Value {
        &self.json()[field.name]
    }

    /// Returns whether a field is present and not null.
    fn has<T>(&self, field: Field<Self, T>) -> bool {
        !self.json_of(field).is_null()
    }

    /// Views the object as another schema, all of whose fields it has.
    fn as_part<Part: Object>(&self) -> &Part
    where
        Self: Includes<Part>,
    {
        Part::ref_cast(self.json())
    }
}

impl<S: Object> Read for S {
    type Borrowed<'a> = &'a S;

    fn read(json: &Value) -> &S {
        S::ref_cast(json)
    }
}

impl Read for String {
    type Borrowed<'a> = &'a str;

    fn read(json: &Value) -> &str {
        json.as_str().unwrap_or_default()
    }
}

impl Read for bool {
    type Borrowed<'a> = bool;

    fn read(json: &Value) -> bool {
        json.as_bool().unwrap_or_default()
    }
}

impl Read for f64 {
    type Borrowed<'a> = f64;

    fn read(json: &Value) -> f64 {
        json.as_f64().unwrap_or_default()
    }
}

impl Read for Value {
    type Borrowed<'a> = &'a Value;

    fn read(json: &Value) -> &Value {
        json
    }
}

impl<T: Read> Read for Vec<T> {
    type Borrowed<'a> = Vec<T::Borrowed<'a>>;

    fn read(json: &Value) -> Self::Borrowed<'_> {
        json.as_array().into_iter().flatten().map(T::read).collect()
    }
}
