//! Tests the cases that take too long, or need too old a log, for the black-box tests.

use serde_json::json;
use wakeline_base::crypto::MasterKey;
use wakeline_base::limits;

use super::changes::{Advance, RecordProgress};
use super::*;
use crate::testing::{DAY, HOUR, MILLISECOND, MINUTE, World, body};

const ID: SubscriptionId = SubscriptionId::MAX;

fn feed(world: &World) -> Feed {
    Feed::new("signal.go", Arguments::default(), &world.snapshot(), &world.admin()).unwrap()
}

async fn subscribe(world: &World, start: Cursor) -> Option<Progress> {
    let master_key: MasterKey = MasterKey::generate().expose().parse().unwrap();
    let secret = format!("whsec_{}", "A".repeat(32)).into();
    let subscriber =
        Subscriber::at_checked_url("https://localhost/".parse().unwrap(), &secret, &master_key).unwrap();
    let subscribe = Subscribe {
        id: ID,
        key: world.key,
        feed: feed(world),
        subscriber,
        secret_print: 0,
        nonce: 1,
        lasts: HOUR,
        start,
    };
    world.ask(subscribe).await.unwrap().1
}

fn progress(world: &World) -> Option<Progress> {
    PROGRESS.get(&*world.rows(), &ID).unwrap()
}

async fn fail(world: &World, event: Cursor, times: usize) -> Progress {
    fail_with(world, DeliveryError::Http5xx, event, times).await
}

async fn fail_with(world: &World, failure: DeliveryError, event: Cursor, times: usize) -> Progress {
    for _ in 0..times {
        world
            .engine
            .submit(RecordProgress {
                id: ID,
                nonce: 1,
                resumptions: 0,
                advance: Advance::Failed(event, failure),
            })
            .await
            .unwrap();
    }
    progress(world).unwrap()
}

#[tokio::test]
async fn failures_suspend_it_and_an_event_is_abandoned_only_after_a_second_round() {
    let world = World::new().await;
    let event = world.signal("go", "{}").await.cursor();
    subscribe(&world, event.previous()).await;

    assert!(!fail(&world, event, 5).await.is_suspended);
    let suspended = fail(&world, event, 1).await;
    assert!(suspended.is_suspended && suspended.cursor < event);

    assert!(subscribe(&world, event).await.unwrap().is_suspended);
    assert!(fail(&world, event, 5).await.cursor < event);
    let past = fail(&world, event, 1).await;
    assert!(!past.is_suspended && past.cursor == event);
}

#[tokio::test]
async fn no_event_is_abandoned_to_a_subscriber_that_is_down() {
    let world = World::new().await;
    let event = world.signal("go", "{}").await.cursor();

    for _ in 0..3 {
        subscribe(&world, event.previous()).await;
        let stood = fail_with(&world, DeliveryError::ConnectionRefused, event, 6).await;
        assert!(stood.is_suspended && stood.cursor < event);
    }
}

#[tokio::test]
async fn it_lapses_when_its_last_refresh_runs_out_even_across_a_restart() {
    let world = World::new().await;
    subscribe(&world, Cursor::MIN).await;
    world.pass(30 * MINUTE).await;
    subscribe(&world, Cursor::MIN).await;

    let world = world.restart(HOUR - MILLISECOND).await;
    assert!(progress(&world).is_some());
    world.pass(MILLISECOND).await;

    assert!(progress(&world).is_none() && world.engine.directory().subscriptions.is_empty());
}

#[tokio::test]
async fn one_whose_cursor_the_log_no_longer_has_is_told_of_the_gap() {
    let world = World::new().await;
    let event = world.signal("go", "{}").await.cursor();
    subscribe(&world, Cursor::MIN).await;

    let at = world.snapshot();
    let Some((_, _, Next::Send { body, .. })) = plan(&at, ID, false).unwrap() else {
        panic!("nothing is sent");
    };
    assert_eq!(body.text(), json!({ "type": "gap", "cursor": event.previous() }).to_string());
}

#[tokio::test]
async fn a_lasting_one_is_retried_through_a_days_outage_and_never_drops_its_event() {
    let (world, master_key) = (World::new().await, MasterKey::generate().expose().parse().unwrap());
    let secret = format!("whsec_{}", "A".repeat(32));
    let new = json!({ "event_type": "signal.go", "url": "https://localhost/", "secret": secret });
    let create = body::<NewSubscription>(new).prepare(&world.snapshot(), world.key, &master_key).unwrap();
    let (id, event) = (world.ask(create).await.unwrap(), world.signal("go", "{}").await.cursor());
    let start = world.now();

    while let (subscription, _, Next::Send { cursor, pause, .. }) =
        plan(&world.snapshot(), id, false).unwrap().unwrap()
    {
        assert!(cursor == event && pause.is_some_and(|pause| pause <= limits::LASTING_PAUSE));
        let advance = Advance::Failed(cursor, DeliveryError::Http5xx);
        world
            .engine
            .submit(RecordProgress { id, nonce: subscription.nonce, resumptions: 0, advance })
            .await
            .unwrap();
        world.pass(pause.unwrap()).await;
    }
    assert!(world.now().since(start) > DAY);

    let world = world.restart(30 * DAY).await;
    world.ask(ResumeSubscription { id, key: world.key, resumption: body(json!({})) }).await.unwrap();
    let (_, _, next) = plan(&world.snapshot(), id, false).unwrap().unwrap();
    assert!(matches!(next, Next::Send { cursor, notice: None, .. } if cursor == event));
}
