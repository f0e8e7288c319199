//! Reading, opening, labelling and commenting on issues. To GitHub, a pull request is an issue too.

use serde::{Deserialize, Serialize};
use wakeline_sdk::{ActionError, Value, json};

use crate::api::Api;
use crate::input::{self, Names, Number, Repository, Text};
use crate::{echo, output};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Get {
    number: Number,
}

pub fn get(api: &Api, Get { number }: Get) -> Result<Value, ActionError> {
    api.get(&format!("issues/{number}"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    number: Number,
    body: Text,
}

pub fn comment(api: &Api, Comment { number, body }: Comment) -> Result<Value, ActionError> {
    let comment = api.post(&format!("issues/{number}/comments"), json!({ "body": body }))?;
    let output = json!({ "id": comment["id"], "html_url": comment["html_url"] });
    Ok(echo::attach(output, echo::comment(&comment["id"])))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddLabels {
    number: Number,
    labels: Names,
}

pub fn add_labels(api: &Api, repository: &Repository, input: AddLabels) -> Result<Value, ActionError> {
    let AddLabels { number, labels: Names(added) } = input;
    if added.is_empty() {
        return Err(input::invalid("`labels` is empty"));
    }
    let labels = api.post(&format!("issues/{number}/labels"), json!({ "labels": added }))?;
    let echoes = added.iter().map(|label| echo::addition("label", label, repository, number));
    Ok(echo::attach(json!({ "labels": output::each(&labels, "name") }), echoes))
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Create {
    title: Text,
    body: Option<String>,
    labels: Option<Names>,
    assignees: Option<Names>,
}

pub fn create(api: &Api, repository: &Repository, input: Create) -> Result<Value, ActionError> {
    let issue = api.post("issues", json!(input))?;
    // GitHub silently drops the labels and assignees that it will not set, so the output says which it did.
    let (labels, assignees) =
        (output::each(&issue["labels"], "name"), output::each(&issue["assignees"], "login"));
    let number = &issue["number"];
    let output =
        json!({ "number": number, "html_url": issue["html_url"], "labels": labels, "assignees": assignees });

    let labelled = labels.iter().map(|label| echo::addition("label", label, repository, number));
    let assigned = assignees.iter().map(|login| echo::addition("assignee", login, repository, number));
    Ok(echo::attach(output, echo::issue(&issue["id"]).into_iter().chain(labelled).chain(assigned)))
}
