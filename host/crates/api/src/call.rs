//! A request to the API, in the parts that any transport needs.

use crate::builder::{Body, to_json};
use crate::{Argument, Builder, Location};

/// One method of one route.
pub trait Operation {
    /// The HTTP method, in upper case.
    const METHOD: &'static str;
    /// The path under `/v1/`, with its parameters in braces.
    const ROUTE: &'static str;
    /// Whether its body is an object whose fields the API names. Any other body is the caller's to add.
    const HAS_BODY: bool;
    /// The schema of a successful response.
    type Output;
}

/// An operation with its arguments. It has no type parameter, so the code that sends it is compiled once.
#[derive(Clone)]
pub struct Call {
    /// The operation's [`Operation::METHOD`].
    pub method: &'static str,
    /// The operation's [`Operation::ROUTE`].
    pub route: &'static str,
    /// The fields that were set. The path's parameters come first, in their order.
    pub arguments: Vec<Argument>,
    has_body: bool,
}

impl<O: Operation> From<Builder<O>> for Call {
    fn from(builder: Builder<O>) -> Self {
        Self { method: O::METHOD, route: O::ROUTE, arguments: builder.arguments, has_body: O::HAS_BODY }
    }
}

impl Call {
    /// Returns the arguments that go in one part of the request.
    pub fn arguments_in(&self, location: Location) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(move |it| it.location == location)
    }

    /// Returns the segments of the path under `/v1/`, not yet percent-encoded.
    pub fn segments(&self) -> Vec<String> {
        let fill = |segment: &str| {
            let name = segment.strip_prefix('{')?.strip_suffix('}')?;
            self.arguments_in(Location::Path).find(|it| it.name == name).map(Argument::text)
        };
        self.route.split('/').map(|segment| fill(segment).unwrap_or_else(|| segment.into())).collect()
    }

    /// Returns the query's names and values, not yet percent-encoded.
    pub fn query(&self) -> Vec<(&'static str, String)> {
        self.arguments_in(Location::Query).map(|it| (it.name, it.text())).collect()
    }

    /// Returns the body as JSON text, if the operation has one that is made of fields.
    pub fn body(&self) -> Option<String> {
        self.has_body.then(|| to_json(&Body(&self.arguments)).get().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;
    use crate::{UpdateAgent, Usage, complete_run, get_row, list_trace, update_agent};

    #[test]
    fn each_argument_goes_in_its_own_part_of_the_request() {
        assert_eq!(Call::from(get_row("a/b", "{id}")).segments(), ["tables", "a/b", "rows", "{id}"]);

        let call = Call::from(list_trace("run_1").limit(5).order("asc").order("desc"));
        assert_eq!(call.query(), [("limit", "5".into()), ("order", "desc".into())]);
        assert_eq!(call.body(), None);
    }

    #[test]
    fn a_body_has_nulls_only_where_they_were_asked_for() {
        let patch = update_agent("bot").handle(None::<&str>).set_null_if(true, UpdateAgent::MAX_CONCURRENT);
        assert_eq!(Call::from(patch).body().unwrap(), r#"{"max_concurrent":null}"#);
    }

    #[test]
    fn a_body_keeps_every_digit() {
        let output = RawValue::from_string("[123456789012345678901234567890]".into()).unwrap();
        let call = Call::from(complete_run("run_1").output(output).usage(Usage::builder().input_tokens(3)));
        let expected = r#"{"output":[123456789012345678901234567890],"usage":{"input_tokens":3}}"#;
        assert_eq!(call.body().unwrap(), expected);
    }
}
