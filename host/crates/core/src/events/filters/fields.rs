//! A filter's fields as callers write them, declared once for every request and answer that has them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::ids::IntegrationId;
use wakeline_base::json::Object;

/// Declares a struct that has a filter's fields in the place of `..filter`. They cannot be flattened into it,
/// since serde then accepts unknown fields. The event's name is left out, since not every request requires one.
macro_rules! with_filter_fields {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident { [$($before:tt)*] ..filter [$($after:tt)*] }) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($before)*
            pub(crate) integration_id: Option<IntegrationId>,
            pub(crate) source_id: Option<String>,
            /// Values that dotted paths must equal, as in `{"event.number": 7}`.
            #[serde(rename = "match")]
            #[schema(value_type = Option<Object>)]
            pub(crate) equalities: Option<Object>,
            /// A CEL expression over `event`, `meta` and `params`.
            pub(crate) condition: Option<String>,
            #[schema(value_type = Option<Object>)]
            pub(crate) params: Option<Object>,
            $($after)*
        }

        #[allow(dead_code, reason = "each struct needs only some of these")]
        impl $name {
            /// Moves its filter's fields out, as a filter on this name.
            pub(crate) fn take_filter(&mut self, event_type: String) -> $crate::events::filters::FilterSpec {
                $crate::events::filters::FilterSpec {
                    event_type,
                    integration_id: self.integration_id.take(),
                    source_id: self.source_id.take(),
                    equalities: self.equalities.take(),
                    condition: self.condition.take(),
                    params: self.params.take(),
                }
            }

            /// Returns the name of the first filter field that is given.
            pub(crate) fn given_filter_field(&self) -> Option<&'static str> {
                let fields = [
                    ("integration_id", self.integration_id.is_some()),
                    ("source_id", self.source_id.is_some()),
                    ("match", self.equalities.is_some()),
                    ("condition", self.condition.is_some()),
                    ("params", self.params.is_some()),
                ];
                fields.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
            }
        }
    };
}
pub(crate) use with_filter_fields;

with_filter_fields! {
    /// Which events are wanted. All the parts that are given must hold.
    #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    #[schema(as = Filter)]
    pub struct FilterSpec {
        [
            /// An event name, or one ending in `.*` for all that descend from it.
            pub event_type: String,
        ]
        ..filter
        []
    }
}
