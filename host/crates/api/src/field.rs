//! The names of fields, typed by the schema that they belong to.

use std::marker::PhantomData;

use serde_json::Value;

/// A field of the object or the operation `S`, whose value is a `T`.
pub struct Field<S, T = String> {
    /// Its name in JSON or in a URL.
    pub name: &'static str,
    /// Where a request carries it.
    pub location: Location,
    /// The name of its value's schema, such as `AgentId`. It is empty if that schema has no name.
    pub schema: &'static str,
    types: PhantomData<fn(S) -> T>,
}

/// The part of a request that holds a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    /// A segment of the URL's path.
    Path,
    /// The URL's query.
    Query,
    /// The JSON body.
    Body,
}

/// Marks a schema that has every field of `Part`, so that code which is written for `Part` can serve it.
pub trait Includes<Part> {}

impl<S> Includes<S> for S {}

impl<S, T> Field<S, T> {
    pub(crate) const fn new(name: &'static str, location: Location, schema: &'static str) -> Self {
        Self { name, location, schema, types: PhantomData }
    }

    /// Returns the path to something within this field's object.
    pub fn dot(self, inner: impl Into<Path<T>>) -> Path<S> {
        self.followed_by(inner.into().as_ref())
    }

    fn followed_by(self, rest: &str) -> Path<S> {
        Path(format!("{}.{rest}", self.name), PhantomData)
    }
}

impl<S, T> Field<S, Vec<T>> {
    /// Returns the path to something within each item of this field's list.
    pub fn each(self, inner: impl Into<Path<T>>) -> Path<S> {
        self.followed_by(inner.into().as_ref())
    }
}

impl<S> Field<S, Value> {
    /// Returns the path to a member of this field's object, whose keys the API leaves open.
    pub fn key(self, key: &str) -> Path<S> {
        self.followed_by(key)
    }
}

impl<S, T> Clone for Field<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, T> Copy for Field<S, T> {}

impl<S, T> AsRef<str> for Field<S, T> {
    fn as_ref(&self) -> &str {
        self.name
    }
}

/// Names with dots between, which lead from an `S` to a value within it.
pub struct Path<S>(String, PhantomData<fn(S)>);

impl<S, T> From<Field<S, T>> for Path<S> {
    fn from(field: Field<S, T>) -> Self {
        Self(field.name.into(), PhantomData)
    }
}

impl<S> AsRef<str> for Path<S> {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
