//! Tests of the embedded store's snapshots, recovery and reclaiming, against a map as the model.

mod damage;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use bytes::Bytes;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;
use wakeline_base::order::Order;

use super::*;
use crate::{Table, Transaction};

const WORDS: Table<u32, String> = Table::new("words");
/// With these, every few commits make a checkpoint and a new segment.
const SMALL: Sizes = Sizes { checkpoint_bytes: 1500, segment_bytes: 2000 };

type Model = BTreeMap<u32, String>;
/// The bytes of each of a store's files, by its path within the folder.
type Image = BTreeMap<PathBuf, Vec<u8>>;

fn open(folder: &TempDir) -> EmbeddedStore {
    open_with(folder, SMALL).unwrap()
}

/// Leaves reclaiming to the test, so that no file changes while it is being copied.
fn open_with(folder: &TempDir, sizes: Sizes) -> Result<EmbeddedStore> {
    let mut store = EmbeddedStore::open_with(folder.path(), sizes)?;
    Arc::get_mut(&mut store.0).unwrap().workers.pop().unwrap().stop();
    Ok(store)
}

fn contents(rows: &dyn Rows) -> Model {
    WORDS.scan(rows, .., Order::Asc).collect::<Result<_>>().unwrap()
}

fn contents_of(image: &Image) -> Model {
    contents(&*open(&folder_with(image)).snapshot().unwrap())
}

/// Half are short enough for the index to have a copy.
fn words(random: &mut StdRng) -> String {
    format!("<{:08x}>", random.random::<u32>()).repeat(if random.random() { 1 } else { 10 })
}

fn commit(
    store: &EmbeddedStore,
    model: &mut Model,
    changes: impl IntoIterator<Item = (u32, Option<String>)>,
) {
    let mut transaction = Transaction::begin(store).unwrap();
    for (key, value) in changes {
        match value {
            Some(value) => WORDS.put(&mut transaction, &key, model.entry(key).insert_entry(value).get()),
            None => model.remove(&key).iter().for_each(|_| WORDS.delete(&mut transaction, &key)),
        }
    }
    transaction.commit().unwrap();
}

fn commit_at_random(store: &EmbeddedStore, model: &mut Model, random: &mut StdRng) {
    let changes = [false, random.random(), true]
        .map(|is_put| (random.random_range(0..40), is_put.then(|| words(random))));
    commit(store, model, changes);
}

fn reclaim(store: &EmbeddedStore) {
    let mut reclaimer = Reclaimer::default();
    // What one pass moves, the next removes.
    (0..2).for_each(|_| reclaimer.pass(&store.0.layers).unwrap());
}

fn image_of(folder: &TempDir) -> Image {
    let entries =
        ["", files::SEGMENTS].into_iter().flat_map(|name| folder.path().join(name).read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(folder.path()).unwrap().into(), fs::read(path).unwrap())).collect()
}

/// Takes the image that `kill -9` would leave.
fn crash(store: &EmbeddedStore, folder: &TempDir) -> Image {
    let _indexing = store.0.layers.indexing.lock();
    image_of(folder)
}

fn folder_with(image: &Image) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join(files::SEGMENTS)).unwrap();
    image.iter().for_each(|(path, bytes)| fs::write(folder.path().join(path), bytes).unwrap());
    folder
}

fn is_segment(path: &Path) -> bool {
    path.starts_with(files::SEGMENTS)
}

fn has_in_a_segment(image: &Image, text: &str) -> bool {
    image
        .iter()
        .any(|(path, bytes)| is_segment(path) && memchr::memmem::find(bytes, text.as_bytes()).is_some())
}

#[test]
fn a_snapshot_keeps_its_rows_through_later_commits_checkpoints_and_reclaiming() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1));
    let (store, mut model, mut snapshots) = (open(&folder), Model::new(), Vec::new());

    for step in 0..300 {
        commit_at_random(&store, &mut model, &mut random);
        snapshots.push((store.snapshot().unwrap(), model.clone()));
        if step % 10 == 0 {
            reclaim(&store);
            snapshots.iter().for_each(|(rows, model)| assert_eq!(contents(&**rows), *model));
            snapshots.retain(|_| random.random_bool(0.3));
        }
    }
}

#[test]
fn compaction_beside_commits_overwrites_none_of_them() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(2));
    let (store, mut model) = (open(&folder), Model::new());

    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..600 {
                commit_at_random(&store, &mut model, &mut random);
                assert_eq!(contents(&*store.snapshot().unwrap()), model);
            }
        });
        while !writer.is_finished() {
            reclaim(&store);
        }
    });

    assert_eq!(contents_of(&crash(&store, &folder)), model);
}

#[test]
fn a_crash_at_any_step_of_a_commit_or_checkpoint_loses_nothing_acknowledged() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(3));
    let (store, mut model) = (open(&folder), Model::new());

    for step in 0..40 {
        let (before, acknowledged) = (crash(&store, &folder), model.clone());
        let start = store.0.layers.journal.lock().end().at;
        commit_at_random(&store, &mut model, &mut random);
        let (after, end) = (crash(&store, &folder), store.0.layers.journal.lock().end().at);
        let mut unindexed = before.clone();
        unindexed.extend(after.clone().into_iter().filter(|(path, _)| is_segment(path)));

        // The commit was acknowledged. Any checkpoint that it started is first lost, and then as far as it came.
        assert_eq!(
            [contents_of(&unindexed), contents_of(&after)],
            [model.clone(), model.clone()],
            "step {step}"
        );

        // One of its bytes never reached the disk, so the sync never returned.
        let segment = unindexed.get_mut(Path::new(&segments::name(end.segment))).unwrap();
        segment.truncate(end.offset as usize);
        segment[random.random_range(if start.segment == end.segment { start.offset } else { 0 }..end.offset)
            as usize] ^= 1;
        assert_eq!(contents_of(&unindexed), acknowledged, "step {step}");
    }
}

#[test]
fn a_crash_while_reclaiming_loses_nothing() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(4));
    let (store, mut model) = (open(&folder), Model::new());
    (0..100).for_each(|_| commit_at_random(&store, &mut model, &mut random));
    store.0.layers.checkpoint().unwrap();
    let mut image = crash(&store, &folder);

    // The segments were erased and removed, but the index never heard of it.
    reclaim::erase(&store.0.layers).unwrap();
    image.retain(|path, _| !is_segment(path));
    image.extend(crash(&store, &folder).into_iter().filter(|(path, _)| is_segment(path)));

    let folder = folder_with(&image);
    let store = open(&folder);
    reclaim(&store);
    assert_eq!(contents(&*store.snapshot().unwrap()), model);
}

#[test]
fn what_is_deleted_or_replaced_leaves_the_segments_once_no_snapshot_can_read_it() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(5));
    let (store, mut model, mut written) = (open(&folder), Model::new(), Vec::new());
    (0..50).for_each(|_| commit_at_random(&store, &mut model, &mut random));
    store.0.layers.checkpoint().unwrap();
    let (reader, read) = (store.snapshot().unwrap(), model.clone());
    for _ in 0..100 {
        written.extend(model.values().cloned());
        commit_at_random(&store, &mut model, &mut random);
    }

    reclaim(&store);
    assert_eq!(contents(&*reader), read);
    drop(reader);
    reclaim(&store);

    let image = crash(&store, &folder);
    for text in written {
        assert_eq!(has_in_a_segment(&image, &text), model.values().any(|kept| *kept == text), "{text}");
    }
}

#[test]
fn a_few_old_rows_do_not_keep_their_segments() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(6));
    let (store, mut model) = (open(&folder), Model::new());
    let size = || {
        crash(&store, &folder).iter().filter(|(path, _)| is_segment(path)).map(|it| it.1.len()).sum::<usize>()
    };
    (0..100).for_each(|n| {
        commit(&store, &mut model, (n * 20..n * 20 + 20).map(|key| (key, Some(words(&mut random)))))
    });
    let full = size();

    (0..100).for_each(|n| commit(&store, &mut model, (n * 20 + 1..n * 20 + 20).map(|key| (key, None))));
    reclaim(&store);

    assert!(size() < full / 10, "{} of {full} bytes are left", size());
    assert_eq!(contents_of(&crash(&store, &folder)), model);
}

#[test]
fn a_value_of_any_bytes_or_none_reads_back() {
    let folder = TempDir::new().unwrap();
    let values = [0, 1, 12, 16, 17, 100_000].map(|length| Bytes::from(vec![0; length]));
    let mut writes = Writes::default();
    writes
        .table_mut("raw")
        .extend(values.iter().map(|value| (value.slice(..value.len().min(50)), Some(value.clone()))));
    Transaction::resume(&open(&folder), writes).unwrap().commit().unwrap();

    let store = open(&folder);
    let rows = store.snapshot().unwrap();
    assert_eq!(Vec::from_iter(crate::table::scan_raw(&*rows, "raw").map(|row| row.unwrap().1)), values);
}
