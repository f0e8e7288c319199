//! The filters of a wait that has several, each of which may have its own mapping.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::Result;
use wakeline_base::ids::IntegrationId;
use wakeline_base::json::{self, Document, Object};

use super::{Take, Terms, Wait};
use crate::events::filters::{Filter, FilterSpec, Mapping, with_filter_fields};

with_filter_fields! {
    /// One filter of `any_of` or `all_of`.
    #[derive(Clone, Serialize, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    #[schema(as = Branch)]
    pub(super) struct BranchSpec {
        [
            /// An event name, or one ending in `.*` for all that descend from it.
            pub(super) event_type: String,
        ]
        ..filter
        [
            /// The shape of what this branch takes, in place of the wait's `payload_mapping`.
            #[schema(value_type = Option<Object>)]
            pub(super) payload_mapping: Option<Object>,
        ]
    }
}

impl Terms {
    /// Returns the template for what a branch takes, if there is one.
    pub(super) fn mapping_of(&self, branch: usize) -> Option<&Mapping> {
        self.branch_mappings.get(&branch).or(self.mapping.as_ref())
    }

    pub(super) fn branch_specs(&self) -> Result<Vec<BranchSpec>> {
        let spec = |(branch, filter): (_, &Filter)| {
            let FilterSpec { event_type, integration_id, source_id, equalities, condition, params } =
                filter.to_spec();
            let payload_mapping =
                self.branch_mappings.get(&branch).map(|it| json::decode(&Document::of(it))).transpose()?;
            Ok(BranchSpec {
                event_type,
                integration_id,
                source_id,
                equalities,
                condition,
                params,
                payload_mapping,
            })
        };
        self.branches.iter().enumerate().map(spec).collect()
    }
}

impl Wait {
    /// Yields all that its branches have taken, in the order in which they did.
    pub(super) fn takes(&self) -> impl Iterator<Item = &Take> {
        self.earlier_takes.iter().chain(self.take())
    }

    pub(super) fn take_of(&self, branch: usize) -> Option<&Take> {
        self.takes().find(|take| take.branch == branch)
    }

    /// Yields the branches that have taken nothing.
    pub(super) fn open_branches(&self) -> impl Iterator<Item = usize> {
        (0..self.terms.branches.len()).filter(|&branch| self.take_of(branch).is_none())
    }
}
