//! How long the console's pages take, explanations among them, with few events stored and with many.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::{
    figures::{Figures, Metric, quantile},
    http,
    subjects::wakeline::{Agent, Wakeline, issue_filter},
};

pub const FEW_EVENTS: u32 = 1000;
const REPOSITORY: &str = "example/widgets";
const VISITS: usize = 15;

pub async fn measure(wakeline: &Wakeline, events: u32) -> Result<Figures> {
    let pages = pages_that_miss_everything(wakeline).await?;
    fill(wakeline, events).await?;

    let browser = wakeline.sign_in().await?;
    let mut medians_ms = Vec::new();
    for page in pages {
        let mut times_ms = Vec::new();
        for _ in 0..VISITS {
            let started = Instant::now();
            http::bytes(browser(&page)).await?;
            times_ms.push(started.elapsed().as_secs_f64() * 1e3);
        }
        let median_ms = quantile(&mut times_ms, 0.5);
        eprintln!("{median_ms:8.2} ms  {page}");
        medians_ms.push(median_ms);
    }
    Ok(Figures::from([
        (Metric::P50Ms, quantile(&mut medians_ms, 0.5)),
        (Metric::SlowestMs, quantile(&mut medians_ms, 1.0)),
    ]))
}

/// Searches that find nothing are the ones that could read the whole log.
async fn pages_that_miss_everything(wakeline: &Wakeline) -> Result<Vec<String>> {
    let (agent, unmet) = (Agent::deploy(wakeline).await?, issue_filter(REPOSITORY, 0));
    let routine = json!({ "name": "unmet", "agent_id": agent.id, "prompt": "Look.", "event": unmet });
    let integration = &wakeline.integration_id;
    Ok(vec![
        "/".into(),
        "/events".into(),
        "/events?event_type=github.push".into(),
        "/events?event_type=github.pull_request.*".into(),
        "/events?source_id=example/absent".into(),
        format!("/events?integration_id={integration}"),
        format!("/integrations/{integration}"),
        format!("/integrations/{integration}?outcome=rejected"),
        "/playground?event_type=github.issues.*&condition=event.issue.number<1".into(),
        wakeline.page_of_new("waits", &unmet).await?,
        wakeline.page_of_new("waits", &json!({ "event_type": "github.issue.opened" })).await?,
        wakeline.page_of_new("routines", &routine).await?,
    ])
}

async fn fill(wakeline: &Wakeline, events: u32) -> Result<()> {
    let opening = |number: u32| {
        json!({
            "action": "opened", "issue": { "number": number }, "repository": { "full_name": REPOSITORY },
        })
    };
    let requests = (1..=events).map(|number| wakeline.webhook(opening(number).to_string().into()));
    http::send_all(requests).await
}
