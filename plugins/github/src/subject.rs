//! The little of a webhook's payload that names its event, places it and gives its echo key.

use serde::Deserialize;
use wakeline_sdk::{Value, parse_json};

#[derive(Default, Deserialize)]
pub struct Subject {
    #[serde(default)]
    pub action: Value,
    pub repository: Option<Object>,
    pub issue: Option<Object>,
    pub pull_request: Option<Object>,
    pub comment: Option<Object>,
    pub review: Option<Object>,
    pub label: Option<Object>,
    pub assignee: Option<Object>,
}

/// The fields that are read of any of those objects. The rest are skipped without being built.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Object {
    pub id: Value,
    pub number: Value,
    pub name: Value,
    pub full_name: Value,
    pub login: Value,
    pub merged: Value,
    pub merge_commit_sha: Value,
    pub pull_request_review_id: Value,
}

/// All that an event cannot do without.
#[derive(Deserialize)]
struct Essentials {
    #[serde(default)]
    action: Value,
    repository: Option<Object>,
}

impl Subject {
    /// A payload in which one of the other fields is not an object loses only its echo key.
    pub fn read(json: &[u8]) -> serde_json::Result<Self> {
        parse_json(json).or_else(|_| {
            let Essentials { action, repository } = parse_json(json)?;
            Ok(Self { action, repository, ..Self::default() })
        })
    }

    pub fn repository_name(&self) -> Option<&str> {
        self.repository.as_ref()?.full_name.as_str()
    }
}
