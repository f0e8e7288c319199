//! Setting the fields of a request, or of an object within one.

use std::marker::PhantomData;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Field, Includes, Location, Object};

/// The fields of the operation or the object `S` that have been set so far.
pub struct Builder<S> {
    pub(crate) arguments: Vec<Argument>,
    schema: PhantomData<fn(S)>,
}

/// A field with its value.
#[derive(Clone)]
pub struct Argument {
    /// The field's name.
    pub name: &'static str,
    /// Where the request carries it.
    pub location: Location,
    /// The name of the value's schema, as in [`Field::schema`].
    pub schema: &'static str,
    /// The value is kept as text, since a [`Value`] would round the numbers in a user's own JSON.
    json: Box<RawValue>,
}

/// Marks what may be sent as a field of the type `T`.
///
/// An object must be built for the field's own schema. Scalars are left for the server to check.
pub trait ValueFor<T>: Serialize {}

impl<V: Serialize> ValueFor<String> for V {}
impl<V: Serialize> ValueFor<bool> for V {}
impl<V: Serialize> ValueFor<f64> for V {}
impl<V: Serialize> ValueFor<Value> for V {}
impl<V: Serialize> ValueFor<Vec<String>> for V {}
impl<S: Object> ValueFor<S> for Builder<S> {}
impl<S: Object> ValueFor<S> for Option<Builder<S>> {}
impl<S: Object> ValueFor<Vec<S>> for Vec<Builder<S>> {}
impl<S: Object> ValueFor<Vec<S>> for Option<Vec<Builder<S>>> {}
/// A list that a user typed as JSON is passed on as it is.
impl<S: Object> ValueFor<Vec<S>> for Option<Value> {}

impl<S> Builder<S> {
    /// Sets a field, as the method with the field's name does. `None` leaves the field out.
    pub fn set<T>(self, field: Field<S, T>, value: impl ValueFor<T>) -> Self {
        let argument = Argument::new(field, &value);
        if argument.json() == "null" { self } else { self.insert(argument) }
    }

    /// Sets a field to null if `condition` holds, which is how a patch removes a value.
    pub fn set_null_if<T>(self, condition: bool, field: Field<S, T>) -> Self {
        if condition { self.insert(Argument::new(field, &())) } else { self }
    }

    /// Sets the fields that are set in `part`.
    pub fn merge<Part>(self, part: Builder<Part>) -> Self
    where
        S: Includes<Part>,
    {
        part.arguments.into_iter().fold(self, Self::insert)
    }

    /// Returns `None` if no field is set, so that an empty object can be left out.
    pub fn unless_empty(self) -> Option<Self> {
        (!self.arguments.is_empty()).then_some(self)
    }

    fn insert(mut self, argument: Argument) -> Self {
        self.arguments.retain(|other| other.name != argument.name);
        self.arguments.push(argument);
        self
    }
}

impl<S: Object> Builder<S> {
    /// Returns the object with these fields, to be read like a response.
    pub fn build(&self) -> S {
        serde_json::to_value(self).unwrap_or_default().into()
    }
}

impl<S> Default for Builder<S> {
    fn default() -> Self {
        Self { arguments: Vec::new(), schema: PhantomData }
    }
}

impl<S> Clone for Builder<S> {
    fn clone(&self) -> Self {
        Self { arguments: self.arguments.clone(), schema: PhantomData }
    }
}

impl<S> Serialize for Builder<S> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        Body(&self.arguments).serialize(writer)
    }
}

/// Serialises as an object of those arguments that belong in a body.
pub(crate) struct Body<'a>(pub(crate) &'a [Argument]);

impl Serialize for Body<'_> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let fields = self.0.iter().filter(|it| it.location == Location::Body);
        writer.collect_map(fields.map(|it| (it.name, &it.json)))
    }
}

impl Argument {
    fn new<S, T>(Field { name, location, schema, .. }: Field<S, T>, value: &impl Serialize) -> Self {
        Self { name, location, schema, json: to_json(value) }
    }

    /// Returns the value as JSON text.
    pub fn json(&self) -> &str {
        self.json.get()
    }

    /// Returns the value as a URL carries it: a string without its quotes, and anything else as JSON.
    pub fn text(&self) -> String {
        serde_json::from_str(self.json()).unwrap_or_else(|_| self.json().into())
    }

    /// Replaces the value.
    pub fn set(&mut self, value: &impl Serialize) {
        self.json = to_json(value);
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("a request holds only types that are valid as JSON")
}
