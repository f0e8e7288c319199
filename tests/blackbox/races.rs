//! What arrives at the same moment.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const SEED: u64 = 7420;
const AT_ONCE: usize = 32;

/// One race, in which each of two sides is held back for a moment.
struct Race {
    number: u32,
    delays: [Duration; 2],
}

impl Race {
    async fn between<A: IntoFuture, B: IntoFuture>(&self, a: A, b: B) -> (A::Output, B::Output) {
        tokio::join!(after(self.delays[0], a), after(self.delays[1], b))
    }

    fn terms(&self) -> Value {
        json!({ "event_type": "signal.race", "match": { "number": self.number } })
    }

    async fn signal(&self, client: &Client) -> Value {
        client.signal("race", json!({ "number": self.number })).await
    }
}

async fn after<W: IntoFuture>(delay: Duration, work: W) -> W::Output {
    tokio::time::sleep(delay).await;
    work.await
}

async fn run_races<T>(count: u32, run: impl AsyncFn(Race) -> T) -> Vec<T> {
    let mut random = StdRng::seed_from_u64(SEED);
    let mut delay = || Duration::from_millis(random.random_range(0..10));
    let races = (0..count).map(|number| Race { number, delays: [delay(), delay()] });
    stream::iter(races).map(|race| run(race)).buffer_unordered(AT_ONCE).collect().await
}

/// Sends every race's event again, which must change no wait that has ended.
async fn assert_none_ends_again(admin: &Client, ended: Vec<Value>) {
    run_races(ended.len() as u32, async |race| race.signal(admin).await).await;

    let waits = admin.list("/v1/waits?limit=1000").await;
    let by_id: BTreeMap<_, _> = waits.iter().map(|wait| (wait.id(), wait)).collect();
    for wait in ended {
        // A hint is worked out when one wait is read, and is no part of its ending.
        assert_eq!(*by_id[wait.id()], wait.with(json!({ "hint": null })));
    }
}

#[tokio::test]
async fn a_wait_with_a_cursor_never_misses_an_event_that_races_its_creation() {
    let server = Server::start().await;
    let admin = &server.admin;

    let races = run_races(2000, async |race| {
        let terms = race.terms().with(json!({ "after": admin.cursor().await }));
        // On a slow store one side can win every true race, so each is also given a few.
        let (wait, event) = match race.number % 100 {
            0 => (admin.wait(terms).await, race.signal(admin).await),
            1 => {
                let event = race.signal(admin).await;
                (admin.wait(terms).await, event)
            }
            _ => race.between(admin.wait(terms), race.signal(admin)).await,
        };
        let ended = wait.matched().await;
        assert_eq!(ended["result"], event);
        (wait.created["status"] == "pending", ended)
    });
    let (was_parked, ended): (Vec<_>, Vec<_>) = races.await.into_iter().unzip();

    assert!(was_parked.contains(&true) && was_parked.contains(&false), "one side won every race");
    assert_none_ends_again(admin, ended).await;
}

#[tokio::test]
async fn a_cancel_that_races_an_event_ends_the_wait_once_and_loses_nothing() {
    let server = Server::start().await;
    let admin = &server.admin;

    let ended = run_races(200, async |race| {
        let wait = admin.wait(race.terms()).await;
        let (cancel, event) = race.between(wait.cancel(), race.signal(admin)).await;
        let ended = cancel.ok();
        assert_eq!(taken_by_or_after(admin, &race, &ended).await, event);
        ended
    });

    assert_none_ends_again(admin, ended.await).await;
}

#[tokio::test]
async fn a_time_out_that_races_an_event_ends_the_wait_once_and_loses_nothing() {
    let server = Server::start().await;
    let admin = &server.admin;

    let ended = run_races(200, async |race| {
        let timeout = format!("{}ms", 1 + race.number % 50);
        let wait = admin.wait(race.terms().with(json!({ "timeout": timeout }))).await;
        let (ended, event) = race.between(wait.block(), race.signal(admin)).await;
        let ended = ended.ok();
        assert_eq!(taken_by_or_after(admin, &race, &ended).await, event);
        ended
    });

    assert_none_ends_again(admin, ended.await).await;
}

/// The event that a wait took, or else the one that the next wait takes from its cursor.
async fn taken_by_or_after(admin: &Client, race: &Race, ended: &Value) -> Value {
    if ended["status"] == "matched" {
        return ended["result"].clone();
    }
    let next = admin.wait(race.terms().with(json!({ "after": ended["cursor"] }))).await;
    next.matched().await["result"].take()
}
