//! How things are going, and what needs attention.

use std::time::Duration;

use wakeline_base::time::Time;

use super::prelude::*;
use super::{deliveries, events, waits};

/// Of each kind of thing that needs attention.
const SHOWN: usize = 4;
/// How many are looked through for them.
const SEARCHED: usize = 50;
const RECENT: Duration = Duration::from_secs(24 * 60 * 60);
const LONG_QUEUED: Duration = Duration::from_secs(10 * 60);

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let counts = visit.get(&format!("traffic?{}", visit.passing(&["window"]))).await?;
    let (integrations, latest) =
        (visit.latest("integrations", SEARCHED).await?, visit.latest("events", 8).await?);
    let mut concerns = unanswered(&mut visit).await?;
    concerns.extend(refusing(&mut visit, &integrations).await?);
    concerns.extend(broken(&mut visit).await?);
    concerns.extend(gone_wrong(&mut visit).await?);

    let attention = html! {
        @if concerns.is_empty() {
            (empty("Nothing needs your attention."))
        } @else {
            ul.entries { @for concern in concerns { (concern) } }
        }
    };
    let body = html! {
        @if integrations.items().is_empty() { (first_steps()) }
        (traffic(&counts))
        (Card::new("Needs attention").of(attention))
        (Card::new("Latest events")
            .all_at("/events")
            .of(events::table(&visit, &latest).or("No event has arrived yet.")))
    };
    Ok(Page::new("Overview", body).actions(tabs(&visit, "window", "1h", &["6h", "24h"])).live())
}

fn first_steps() -> Markup {
    Card::new("Getting started").of(html! {
        ol.steps {
            li {
                h3 { a href="/integrations/new" { "Connect a provider" } }
                p { "You get a URL to give to GitHub, Slack or any other sender of webhooks." }
            }
            li {
                h3 { a href="/agents" { "Make an agent" } }
                p { "Grant it the integration, and give it a worker or a model." }
            }
            li {
                h3 { a href="/routines/new" { "Say what wakes it" } }
                p { "A routine gives it a run on each event that a filter takes." }
            }
        }
    })
}

fn concern(state: &str, address: String, words: Markup, at: &str) -> Markup {
    html! {
        li {
            div.byline {
                span.fixed { (badge(state)) }
                a.grows.clipped.quiet href=(address) { (words) }
                (time(at))
            }
        }
    }
}

fn named(visit: &Visit, id: &str) -> Markup {
    html! { strong { (visit.name(id)) } }
}

async fn unanswered(visit: &mut Visit) -> Result<Vec<Markup>> {
    let questions =
        visit.latest(&format!("interactions?status=pending&target_id={}", visit.visitor.id), SHOWN).await?;
    let asks = |it: &Value| {
        let words = html! { (named(visit, it.text("agent_id"))) " asks: " (it.text("prompt")) };
        concern("pending", format!("/questions/{}", it.id()), words, it.text("created_at"))
    };
    Ok(questions.items().iter().map(asks).collect())
}

async fn refusing(visit: &mut Visit, integrations: &Value) -> Result<Vec<Markup>> {
    let mut concerns = Vec::new();
    for id in integrations.items().iter().map(Record::id) {
        let last = deliveries::last(visit, id).await?;
        if deliveries::is_refused(&last) && concerns.len() < SHOWN {
            let words =
                html! { (named(visit, id)) " refused its last request: " (prose(last.text("reason"))) };
            concerns.push(concern(
                last.text("outcome"),
                format!("/integrations/{id}"),
                words,
                last.text("received_at"),
            ));
        }
    }
    Ok(concerns)
}

async fn broken(visit: &mut Visit) -> Result<Vec<Markup>> {
    let (routines, plugins) =
        (visit.latest("routines?status=paused", SEARCHED).await?, visit.all("plugins").await?);
    let routines = routines.items().iter().filter(|it| it.text("pause_reason") == "needs_repair").map(|it| {
        let words = html! { (named(visit, it.id())) " is paused: " (prose(it.text("pause_message"))) };
        concern("needs_repair", format!("/routines/{}", it.id()), words, "")
    });
    let plugins =
        plugins.items().iter().filter(|it| is_within(visit, it, "health.last_failed_at", RECENT)).map(|it| {
            let words = html! {
                "The " strong { (it.text("provider")) } " adapter failed: "
                (it.text("health.last_failure"))
            };
            concern(
                "adapter_failed",
                format!("/plugins/{}", it.text("provider")),
                words,
                it.text("health.last_failed_at"),
            )
        });
    Ok(routines.take(SHOWN).chain(plugins.take(SHOWN)).collect())
}

async fn gone_wrong(visit: &mut Visit) -> Result<Vec<Markup>> {
    let failed = visit.latest("runs?state=failed", SHOWN).await?;
    let queued = visit.get(&format!("runs?state=queued&limit={SEARCHED}")).await?;
    let timed_out = visit.latest("waits?status=timed_out", SHOWN).await?;
    let of_run = |it: &Value, words: Markup| {
        let words = html! { "A run of " (named(visit, it.text("agent_id"))) (words) };
        concern(it.text("state"), format!("/runs/{}", it.id()), words, it.text("created_at"))
    };
    let is_recent = |it: &&Value| is_within(visit, it, "ended_at", RECENT);
    let is_left_waiting =
        |it: &&Value| it.number("attempts") == 0.0 && !is_within(visit, it, "created_at", LONG_QUEUED);

    let failed = failed.items().iter().filter(is_recent);
    let failed = failed.map(|it| of_run(it, html! { " failed: " (prose(it.text("error.message"))) }));
    let queued =
        queued.items().iter().find(is_left_waiting).map(|it| of_run(it, html! { " has yet to be claimed" }));
    let timed_out = timed_out.items().iter().filter(is_recent).map(|it| {
        let words = html! { "A wait for " (code(&waits::awaited(it))) " timed out" };
        concern("timed_out", format!("/waits/{}", it.id()), words, it.text("ended_at"))
    });
    Ok(failed.chain(queued).chain(timed_out).collect())
}

fn is_within(visit: &Visit, record: &Value, path: &str, span: Duration) -> bool {
    record.text(path).parse::<Time>().is_ok_and(|at| visit.now().since(at) < span)
}
