//! Stalls in which one request gives the engine a great deal to do.

use std::iter;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::stage::{MOB_AGENTS, OPENED, Stage, opening};
use crate::{
    figures::Figures,
    http, random,
    subjects::{
        Wakes,
        wakeline::{Agent, Wakeline},
    },
};

const SIGNAL_BYTES: usize = 50_000;
const POST_BYTES: usize = 256 << 10;

/// A wait's path leads into an array that is nearly all of a payload.
pub async fn huge_payload(stage: &Stage) -> Result<Figures> {
    let Stage { wakeline, size: kib, .. } = stage;
    let wait_id =
        wakeline.create("/v1/waits", &json!({ "event_type": OPENED, "match": { "a.x": 1 } })).await?;
    let huge = wakeline.webhook(opening("a", &format!("[{}0]", "0,".repeat(kib * 512))));

    let work = async {
        http::bytes(huge).await?;
        // A wait takes events in order, so once it has this one it has judged the huge one.
        http::bytes(wakeline.webhook(opening("a", r#"{"x":1}"#))).await?;
        let event = Wakeline::delivered(&http::bytes(wakeline.block_on(&wait_id)).await?)?;
        ensure!(event["a"]["x"] == 1, "the wait took the wrong event");
        Ok(())
    };
    stage.watch(work).await
}

/// One signal ends many waits, each of which copies its text.
pub async fn mapped_waits(stage: &Stage) -> Result<Figures> {
    let Stage { wakeline, size: waits, .. } = stage;
    let wait = json!({ "event_type": "signal.news", "payload_mapping": { "text": "${event.text}" } });
    http::send_all((1..*waits).map(|_| wakeline.request(Method::POST, "/v1/waits").json(&wait))).await?;
    let last_id = wakeline.create("/v1/waits", &wait).await?;
    let signal = json!({ "text": random::text(stage.shrunk(SIGNAL_BYTES)) });

    let work = async {
        http::bytes(wakeline.request(Method::POST, "/v1/signals/news").json(&signal)).await?;
        stage.settle("/v1/waits", *waits, "matched").await?;
        let last: Value = http::json(wakeline.block_on(&last_id)).await?;
        ensure!(last["result"] == signal, "a wait's result is not the signal's text");
        Ok(())
    };
    stage.watch(work).await
}

/// One small webhook starts a run for each of many routines.
pub async fn many_routines(stage: &Stage) -> Result<Figures> {
    let trigger = json!({ "event": { "event_type": OPENED } });
    Agent::deploy(&stage.wakeline).await?.add_routines(iter::repeat_n(trigger, stage.size)).await?;

    let work = async {
        http::bytes(stage.small_webhook()).await?;
        stage.settle("/v1/runs", stage.size, "queued").await
    };
    stage.watch(work).await
}

/// Each of the largest posts becomes the prompt of every agent in a full mob.
pub async fn large_posts(stage: &Stage) -> Result<Figures> {
    let mob = stage.crowded_mob().await?;
    let posts =
        Vec::from_iter((0..stage.size).map(|_| stage.post(&mob, &random::text(stage.shrunk(POST_BYTES)))));

    let work = async {
        http::send_all(posts.into_iter()).await?;
        stage.settle("/v1/runs", stage.size * MOB_AGENTS, "queued").await
    };
    stage.watch(work).await
}
