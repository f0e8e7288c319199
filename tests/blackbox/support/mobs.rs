//! A mob with one channel.

use serde_json::{Value, json};

use super::{Call, Client, Json, unique};

pub struct Mob {
    pub creator: Client,
    pub id: String,
    pub path: String,
    /// For every member.
    pub channel: String,
}

impl Client {
    pub async fn mob(&self) -> Mob {
        let id = self.post("/v1/mobs", json!({ "name": unique("mob") })).await.created().id().to_owned();
        let mut mob =
            Mob { creator: self.clone(), path: format!("/v1/mobs/{id}"), id, channel: String::new() };
        mob.channel = mob.add_channel(Value::Null).await;
        mob
    }

    pub fn try_post(&self, channel: &str, post: Value) -> Call {
        self.post(format!("/v1/channels/{channel}/posts"), post)
    }

    pub async fn post_in(&self, channel: &str, body: &str) -> Value {
        self.try_post(channel, json!({ "body": body })).await.created()
    }

    pub fn comment(&self, post: &Value, body: &str) -> Call {
        self.post(format!("/v1/posts/{}/comments", post.id()), json!({ "body": body }))
    }

    pub async fn comments(&self, post: &Value) -> Value {
        self.list(format!("/v1/posts/{}/comments", post.id())).await.into()
    }

    pub fn write_to(&self, recipient: &Client, body: &str) -> Call {
        self.post("/v1/direct-messages", json!({ "to": recipient.id, "body": body }))
    }
}

impl Mob {
    pub fn member_path(&self, member: &Client) -> String {
        format!("{}/members/{}", self.path, member.id)
    }

    pub fn try_put(&self, member: &Client, terms: Value) -> Call {
        self.creator.put(self.member_path(member), terms)
    }

    pub async fn put(&self, member: &Client, terms: Value) -> Value {
        self.try_put(member, terms).await.ok()
    }

    /// Gives its id.
    pub async fn add_channel(&self, readers: Value) -> String {
        let channel = json!({ "name": unique("channel"), "readers": readers });
        self.creator.post(format!("{}/channels", self.path), channel).await.created().id().into()
    }

    pub fn try_webhook(&self, fields: Value) -> Call {
        let webhook = json!({ "name": unique("alerts"), "channel_id": self.channel }).with(fields);
        self.creator.post(format!("{}/webhooks", self.path), webhook)
    }

    /// By its creator, in its first channel.
    pub async fn say(&self, body: &str) -> Value {
        self.creator.post_in(&self.channel, body).await
    }

    pub async fn posts(&self) -> Vec<Value> {
        self.creator.list(format!("/v1/channels/{}/posts", self.channel)).await
    }
}
