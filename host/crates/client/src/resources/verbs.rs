//! What the verbs do, whichever resource they are given.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::pages::{
    Paging, {self},
};
use super::{Resource, names};
use crate::api::Answer;
use crate::input::Object;
use crate::output::{layout, note, say, say_json};
use crate::terminal::Terminal;

impl Resource {
    pub async fn create(&self, terminal: &Terminal, new: &impl Serialize) -> Result<()> {
        post(terminal, &[self.collection], new).await
    }

    pub async fn get(&self, terminal: &Terminal, typed: &str) -> Result<()> {
        terminal.show(&self.fetch(terminal, typed).await?)
    }

    pub(crate) async fn fetch(&self, terminal: &Terminal, typed: &str) -> Result<Answer> {
        terminal.client.get(&[self.collection, &self.id(terminal, typed).await?]).send().await
    }

    pub(crate) async fn update(
        &self,
        terminal: &Terminal,
        typed: &str,
        patch: &impl Serialize,
    ) -> Result<()> {
        self.patch(terminal, typed, &names::resolved(&terminal.client, patch).await?).await
    }

    /// Like [`Self::update`], with the fields as they are, nulls included.
    pub(crate) async fn patch(&self, terminal: &Terminal, typed: &str, patch: &Object) -> Result<()> {
        ensure!(!patch.is_empty(), "nothing to change; --help lists what can be");
        let id = self.id(terminal, typed).await?;
        terminal.show(&terminal.client.patch(&[self.collection, &id]).json(patch).send().await?)
    }

    pub async fn delete(&self, terminal: &Terminal, typed: &str) -> Result<()> {
        let id = self.id(terminal, typed).await?;
        terminal.client.delete(&[self.collection, &id]).send().await?;
        note(format_args!("Deleted {} {id}", self.noun));
        Ok(())
    }

    /// Posts to a route beneath one object.
    pub async fn act(
        &self,
        terminal: &Terminal,
        typed: &str,
        action: &str,
        body: &impl Serialize,
    ) -> Result<()> {
        post(terminal, &[self.collection, &self.id(terminal, typed).await?, action], body).await
    }

    pub(crate) async fn list(
        &self,
        terminal: &Terminal,
        filter: &impl Serialize,
        paging: Paging,
    ) -> Result<()> {
        self.list_at(terminal, &[self.collection], filter, paging).await
    }

    /// Lists those that belong to one object of another resource.
    pub(crate) async fn list_under(
        &self,
        terminal: &Terminal,
        (parent, typed): (&Self, &str),
        filter: &impl Serialize,
        paging: Paging,
    ) -> Result<()> {
        let id = parent.id(terminal, typed).await?;
        self.list_at(terminal, &[parent.collection, &id, self.collection], filter, paging).await
    }

    async fn list_at(
        &self,
        terminal: &Terminal,
        route: &[&str],
        filter: &impl Serialize,
        paging: Paging,
    ) -> Result<()> {
        let filter = names::resolved(&terminal.client, filter).await?;
        let page = pages::read(&terminal.client, route, &filter, paging).await?;
        if terminal.json {
            return say_json(&Answer::of(&page));
        }
        if page.items.is_empty() {
            note(format_args!("No {} found", self.noun));
        } else {
            say(layout::table(self.columns, &page.items.iter().map(Answer::to_value).collect::<Vec<_>>()))?;
        }
        page.mention_more();
        Ok(())
    }

    pub(crate) async fn id(&self, terminal: &Terminal, typed: &str) -> Result<String> {
        names::id(&terminal.client, &[self], typed).await
    }
}

async fn post(terminal: &Terminal, route: &[&str], body: &impl Serialize) -> Result<()> {
    let body = names::resolved(&terminal.client, body).await?;
    terminal.show(&terminal.client.post(route).json(&body).send().await?)
}
