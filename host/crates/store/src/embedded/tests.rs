//! Tests of the embedded store's snapshots and crash recovery, against a map as the model.

use std::collections::BTreeMap;
use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;
use wakeline_base::order::Order;

use super::*;

const NUMBERS: Table<u8, u32> = Table::new("numbers");
/// This is small enough that the journal changes files every few commits.
const SMALL_CHECKPOINT_BYTES: u64 = 400;

type Model = BTreeMap<u8, u32>;

fn open(folder: &TempDir) -> EmbeddedStore {
    EmbeddedStore::open_with(folder.path(), SMALL_CHECKPOINT_BYTES).unwrap()
}

fn contents(rows: &dyn Rows) -> Model {
    NUMBERS.scan(rows, .., Order::Asc).collect::<Result<_>>().unwrap()
}

fn commit_at_random(store: &EmbeddedStore, model: &mut Model, random: &mut StdRng) {
    let mut transaction = Transaction::begin(store).unwrap();
    for is_put in [false, true, random.random()] {
        let (key, value) = (random.random_range(0..40), random.random());
        if is_put {
            NUMBERS.put(&mut transaction, &key, &value);
            model.insert(key, value);
        } else {
            NUMBERS.delete(&mut transaction, &key);
            model.remove(&key);
        }
    }
    transaction.commit().unwrap();
}

fn copy(from: &TempDir, to: &TempDir, files: &[&str]) {
    files.iter().for_each(|file| _ = fs::copy(from.path().join(file), to.path().join(file)).unwrap());
}

#[test]
fn a_snapshot_keeps_its_rows_through_later_commits_and_checkpoints() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1));
    let (store, mut model, mut snapshots) = (open(&folder), Model::new(), Vec::new());

    for _ in 0..200 {
        commit_at_random(&store, &mut model, &mut random);
        snapshots.push((store.snapshot().unwrap(), model.clone()));
    }

    snapshots.iter().for_each(|(rows, model)| assert_eq!(contents(&**rows), *model));
}

#[test]
fn a_crash_at_any_step_of_a_commit_or_checkpoint_loses_nothing_acknowledged() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(2));
    let (store, mut model) = (open(&folder), Model::new());

    for step in 0..60 {
        let (before, mut image) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        copy(&folder, &before, &["store.redb", "journal.0", "journal.1"]);
        let acknowledged = model.clone();
        commit_at_random(&store, &mut model, &mut random);
        store.0.finish_checkpoint(&mut store.0.writer.lock()).unwrap();

        // One of the record's bytes never reached the disk.
        copy(&before, &image, &["store.redb"]);
        for file in ["journal.0", "journal.1"] {
            let [old, mut new] = [&before, &folder].map(|at| fs::read(at.path().join(file)).unwrap());
            let changed: Vec<_> =
                (0..new.len()).filter(|&at| new[at] != *old.get(at).unwrap_or(&0)).collect();
            if !changed.is_empty() {
                let at = changed[random.random_range(0..changed.len())];
                new[at] = *old.get(at).unwrap_or(&0);
            }
            fs::write(image.path().join(file), new).unwrap();
        }
        assert_eq!(contents(&*open(&image).snapshot().unwrap()), acknowledged, "step {step}");

        // The commit was acknowledged. Any checkpoint that it started is first lost, and then complete.
        for tree in [&before, &folder] {
            image = TempDir::new().unwrap();
            copy(tree, &image, &["store.redb"]);
            copy(&folder, &image, &["journal.0", "journal.1"]);
            assert_eq!(contents(&*open(&image).snapshot().unwrap()), model, "step {step}");
        }
    }
}

#[test]
fn both_journal_files_are_read_when_a_checkpoint_is_behind() {
    let (folder, image, mut random) =
        (TempDir::new().unwrap(), TempDir::new().unwrap(), StdRng::seed_from_u64(3));
    let (store, mut model) = (open(&folder), Model::new());
    copy(&folder, &image, &["store.redb"]);

    while folder.path().join("journal.1").metadata().unwrap().len() == 1 {
        commit_at_random(&store, &mut model, &mut random);
    }
    copy(&folder, &image, &["journal.0", "journal.1"]);

    assert_eq!(contents(&*open(&image).snapshot().unwrap()), model);
}

#[test]
fn a_store_that_was_closed_is_whole_without_its_journal() {
    let (folder, image, mut model) = (TempDir::new().unwrap(), TempDir::new().unwrap(), Model::new());
    commit_at_random(&open(&folder), &mut model, &mut StdRng::seed_from_u64(4));

    copy(&folder, &image, &["store.redb"]);

    assert_eq!(contents(&*open(&image).snapshot().unwrap()), model);
}
