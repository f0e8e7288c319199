//! Bursts on the payload's repository, each for an issue that the payload is not about.

use anyhow::{Result, ensure};
use serde_json::json;

use super::Trial;
use crate::{
    figures::Figures,
    http,
    subjects::wakeline::{Agent, Wakeline},
};

/// Opens the bursts, measures, and then checks that one of them has held its event meanwhile.
pub async fn while_open(
    wakeline: &Wakeline,
    Trial { options, payload, .. }: &Trial<'_>,
    measure: impl Future<Output = Result<Figures>>,
) -> Result<Figures> {
    let agent = Agent::deploy(wakeline).await?;
    let routine = json!({
        "event": {
            "event_type": "github.issues.opened",
            "condition": "event.issue.number != params.other",
            "params": { "other": payload.issue },
        },
        "concurrency_key": "event.issue.number",
        "debounce": { "period": "24h", "max_events": 2 },
    });
    agent.add_routines([routine].into_iter()).await?;
    let open_issue = |offset| {
        let (issue, repository) =
            (json!({ "number": payload.issue + offset }), json!({ "full_name": payload.repository }));
        wakeline.webhook(
            json!({ "action": "opened", "issue": issue, "repository": repository }).to_string().into(),
        )
    };
    http::send_all((1..=u64::from(options.effort.bursts)).map(open_issue)).await?;

    let figures = measure.await?;

    http::bytes(open_issue(1)).await?;
    ensure!(agent.complete_next_run().await?, "a burst did not close with its second event");
    Ok(figures)
}
