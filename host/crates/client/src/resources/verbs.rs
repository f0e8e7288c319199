//! What the verbs do, whichever resource they are given.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::pages::{self, Paging};
use super::{Resource, names};
use crate::api::Answer;
use crate::console::Console;
use crate::input::Object;
use crate::output::{layout, note, say, say_json};

impl Resource {
    pub async fn create(&self, console: &Console, new: &impl Serialize) -> Result<()> {
        post(console, &[self.collection], new).await
    }

    pub async fn get(&self, console: &Console, typed: &str) -> Result<()> {
        console.show(&self.fetch(console, typed).await?)
    }

    pub async fn fetch(&self, console: &Console, typed: &str) -> Result<Answer> {
        console.client.get(&[self.collection, &self.id(console, typed).await?]).send().await
    }

    pub async fn update(&self, console: &Console, typed: &str, patch: &impl Serialize) -> Result<()> {
        self.patch(console, typed, &names::resolved(&console.client, patch).await?).await
    }

    /// Like [`Self::update`], with the fields as they are, nulls included.
    pub async fn patch(&self, console: &Console, typed: &str, patch: &Object) -> Result<()> {
        ensure!(!patch.is_empty(), "nothing to change; --help lists what can be");
        let id = self.id(console, typed).await?;
        console.show(&console.client.patch(&[self.collection, &id]).json(patch).send().await?)
    }

    pub async fn delete(&self, console: &Console, typed: &str) -> Result<()> {
        let id = self.id(console, typed).await?;
        console.client.delete(&[self.collection, &id]).send().await?;
        note(format_args!("Deleted {} {id}", self.noun));
        Ok(())
    }

    /// Posts to a route beneath one object.
    pub async fn act(
        &self,
        console: &Console,
        typed: &str,
        action: &str,
        body: &impl Serialize,
    ) -> Result<()> {
        post(console, &[self.collection, &self.id(console, typed).await?, action], body).await
    }

    pub async fn list(&self, console: &Console, filter: &impl Serialize, paging: Paging) -> Result<()> {
        self.list_at(console, &[self.collection], filter, paging).await
    }

    /// Lists those that belong to one object of another resource.
    pub async fn list_under(
        &self,
        console: &Console,
        (parent, typed): (&Self, &str),
        filter: &impl Serialize,
        paging: Paging,
    ) -> Result<()> {
        let id = parent.id(console, typed).await?;
        self.list_at(console, &[parent.collection, &id, self.collection], filter, paging).await
    }

    async fn list_at(
        &self,
        console: &Console,
        route: &[&str],
        filter: &impl Serialize,
        paging: Paging,
    ) -> Result<()> {
        let filter = names::resolved(&console.client, filter).await?;
        let page = pages::read(&console.client, route, &filter, paging).await?;
        if console.json {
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

    pub async fn id(&self, console: &Console, typed: &str) -> Result<String> {
        names::id(&console.client, &[self], typed).await
    }
}

async fn post(console: &Console, route: &[&str], body: &impl Serialize) -> Result<()> {
    let body = names::resolved(&console.client, body).await?;
    console.show(&console.client.post(route).json(&body).send().await?)
}
