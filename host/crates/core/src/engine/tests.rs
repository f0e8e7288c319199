//! Tests several engines on one store, with a commit that is lost at a chosen moment.

use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio::sync::watch;
use wakeline_base::ids::{EventId, WaitId};
use wakeline_base::json::Document;
use wakeline_store::{
    Cluster, CommitCallback, EmbeddedStore, Health, Rows, SoleWriteLock, Table, WriteLock, Writes,
};

use super::*;
use crate::access::{Credential, InstallAdminKey, keys};
use crate::consumers::waits::{self, Wait};
use crate::events::{SendSignal, log};
use crate::testing::{MINUTE, World};

#[derive(Clone, Copy)]
enum Loss {
    OfTheCommit,
    OfItsAnswer,
}

/// A shared store in which no node hears of another's commits unless it asks. The tests make one write at a time.
#[derive(Clone)]
struct Database {
    store: Arc<EmbeddedStore>,
    next_loss: Arc<Mutex<Option<Loss>>>,
    _folder: Arc<TempDir>,
}

impl Store for Database {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        self.store.snapshot()
    }

    fn health(&self) -> &Health {
        self.store.health()
    }

    fn begin(&self, prefetch: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let (lock, loss) = (self.store.begin(prefetch)?, self.next_loss.lock().unwrap().take());
        let commit = move |writes: &Writes| match loss {
            None => lock.commit(writes),
            Some(Loss::OfTheCommit) => Err(wakeline_store::unreachable("on purpose")),
            Some(Loss::OfItsAnswer) => {
                lock.commit(writes).and(Err(wakeline_store::unreachable("on purpose")))
            }
        };
        Ok(Box::new(SoleWriteLock(self.snapshot()?, commit)))
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }
}

impl Cluster for Database {
    fn latest(&self) -> Result<Box<dyn Rows>> {
        self.snapshot()
    }

    fn on_others_commits(&self, _: CommitCallback) {}

    fn membership(&self) -> watch::Receiver<Membership> {
        watch::channel(Membership::Member).1
    }
}

async fn two_nodes() -> (Database, [Engine; 2], Credential) {
    let folder = TempDir::new().unwrap();
    let store = EmbeddedStore::open(folder.path()).unwrap().into();
    let database = Database { store, next_loss: Arc::default(), _folder: folder.into() };
    let nodes = [(); 2].map(|()| Engine::start(Box::new(database.clone()), Clock::system()).unwrap());
    nodes[1].catch_up().await.unwrap();
    let token = keys::random_token();
    nodes[0].submit(InstallAdminKey::new(&token)).await.unwrap();
    let admin = Credential::Key(nodes[0].directory().authenticate(&token).unwrap());
    (database, nodes, admin)
}

async fn signal(node: &Engine, admin: Credential) -> EventId {
    node.ask(admin, SendSignal::new("go", None, Document::parse("{}").unwrap()).unwrap()).await.unwrap()
}

#[tokio::test]
async fn a_command_is_applied_once_whether_its_commit_or_the_answer_to_that_is_lost() {
    let (database, [one, other], admin) = two_nodes().await;
    for loss in [Loss::OfTheCommit, Loss::OfItsAnswer] {
        let before = signal(&other, admin).await;
        *database.next_loss.lock().unwrap() = Some(loss);

        let event = signal(&one, admin).await;

        assert!(log::get(&*database.snapshot().unwrap(), event).unwrap().is_some());
        assert_eq!(event.cursor(), before.cursor().next());
        assert_eq!(signal(&one, admin).await.cursor(), event.cursor().next());
    }
}

#[tokio::test]
async fn a_read_has_the_directory_of_its_rows_though_the_node_has_heard_nothing() {
    let (_database, [_one, other], admin) = two_nodes().await;
    assert!(other.directory().keys.is_empty());

    other.read_as(admin, |_, _| Ok(())).await.unwrap();
}

#[tokio::test]
async fn a_node_that_missed_more_commits_than_are_kept_loads_everything_and_wakes_everyone() {
    let (_database, [one, other], admin) = two_nodes().await;
    let mut listener = other.notices().listen_on(Topic::DueReplies);
    let mut last = signal(&one, admin).await;
    for _ in 0..change_record::KEPT {
        last = signal(&one, admin).await;
    }

    other.read_as(admin, |_, _| Ok(())).await.unwrap();
    other.catch_up().await.unwrap();

    assert!(futures_util::FutureExt::now_or_never(listener.noticed()).is_some());
    assert_eq!(other.directory().keys.len(), 1);
    assert_eq!(signal(&other, admin).await.cursor(), last.cursor().next());
}

/// Makes a wait's record unreadable, or puts it back.
#[derive(Clone)]
struct Damage(WaitId, Option<Wait>);

impl Command for Damage {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        match self.1 {
            Some(wait) => Table::new("waits").put(cx.rows, &self.0, &wait),
            None => Table::new("waits").put(cx.rows, &self.0, &"damaged".to_owned()),
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_timer_that_fails_is_tried_again_and_holds_up_no_other() {
    let world = World::new().await;
    let request = r#"{"event_type": "signal.go", "timeout": "1m"}"#;
    let (failing, other) = (world.wait(request).await.unwrap(), world.wait(request).await.unwrap());
    let whole = waits::visible(&*world.rows(), &world.engine.directory(), &world.admin(), failing).unwrap();
    world.engine.submit(Damage(failing, None)).await.unwrap();

    world.pass(MINUTE).await;
    world.pass(MINUTE).await;
    assert_eq!(world.status(other), "timed_out");
    world.engine.submit(Damage(failing, Some(whole))).await.unwrap();
    world.pass(MINUTE).await;

    assert_eq!(world.status(failing), "timed_out");
}
