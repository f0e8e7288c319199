//! Flips bits in a store's files. `WAKELINE_FLIPS=1000` makes a long run.

use std::env;

use super::*;
use crate::DAMAGED;

const SIZES: Sizes = Sizes { checkpoint_bytes: 30_000, segment_bytes: 40_000 };
const KEYS: u32 = 1500;

/// Gives a store that was killed, with rows that were replaced, deleted, moved and left out of the index.
fn used_store(random: &mut StdRng) -> (Image, Model) {
    let (folder, mut model) = (TempDir::new().unwrap(), Model::new());
    let store = open_with(&folder, SIZES).unwrap();
    for step in 0..120 {
        let mut change = || (random.random_range(0..KEYS), random.random_bool(0.8).then(|| words(random)));
        commit(&store, &mut model, [(); 40].map(|()| change()));
        if step == 100 {
            reclaim(&store);
        }
    }
    (crash(&store, &folder), model)
}

/// Salvages a store, and returns the findings and the rows of the new one.
fn salvage(folder: &TempDir) -> (Findings, Model) {
    let into = TempDir::new().unwrap();
    let findings = EmbeddedStore::salvage(folder.path(), into.path(), &mut drop).unwrap();
    (findings, contents(&*open(&into).snapshot().unwrap()))
}

#[test]
fn no_flipped_bit_gives_a_wrong_row_and_a_salvage_loses_only_what_it_names() {
    let mut random = StdRng::seed_from_u64(1);
    let ((whole, model), mut noticed) = (used_store(&mut random), 0);
    let flips = env::var("WAKELINE_FLIPS").map_or(40, |flips| flips.parse().unwrap());

    for (flip, path) in (0..flips).zip(whole.keys().cycle()) {
        let mut image = whole.clone();
        let bytes = image.get_mut(path).unwrap();
        let written = Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at] != 0));
        let at = written[random.random_range(0..written.len())];
        bytes[at] ^= 1 << random.random_range(0..8);
        let (folder, case) = (folder_with(&image), format!("flip {flip}, at {at} of {}", path.display()));

        let (Findings { lost, mendable }, saved) = salvage(&folder);
        assert!(image_of(&folder) == image, "{case}");
        let wrong = (0..KEYS).filter(|key| saved.get(key) != model.get(key)).count();
        assert!(
            wrong <= lost.len() && lost.len() <= usize::from(is_segment(path)),
            "{case}: {wrong}, {lost:?}"
        );

        let mut errors = Vec::new();
        match open_with(&folder, SIZES) {
            Err(error) => errors.push(error),
            Ok(store) => {
                let rows = store.snapshot().unwrap();
                for key in 0..KEYS {
                    match WORDS.get(&*rows, &key) {
                        Ok(value) => assert_eq!(value.as_ref(), model.get(&key), "{case}"),
                        Err(error) => errors.push(error),
                    }
                }
                assert_eq!(store.health().damaged_records().len(), errors.len().min(100), "{case}");
                assert!(!is_segment(path) || errors.len() <= 1, "{case}");
            }
        }
        assert!(errors.iter().all(|error| error.code == DAMAGED), "{case}: {errors:?}");
        assert!(errors.is_empty() || lost.len() + mendable.len() > 0, "{case}: {errors:?}");
        noticed += usize::from(!errors.is_empty());
    }
    assert!(noticed > flips / 10, "{noticed}");
}

#[test]
fn a_store_with_no_index_is_refused_and_can_be_salvaged_whole() {
    let (whole, model) = used_store(&mut StdRng::seed_from_u64(2));

    for name in [files::INDEX, files::INDEX_SUMS] {
        let mut image = whole.clone();
        image.remove(Path::new(name));
        let folder = folder_with(&image);

        assert_eq!(EmbeddedStore::open(folder.path()).err().unwrap().code, DAMAGED);
        assert!(image_of(&folder) == image);
        let (findings, saved) = salvage(&folder);
        assert_eq!((findings.lost.len(), findings.mendable.len(), saved), (0, 1, model.clone()));
    }
}

#[test]
fn a_damaged_page_of_the_index_fails_only_its_own_rows_until_a_checkpoint_needs_it() {
    let (folder, mut model, mut random) = (TempDir::new().unwrap(), Model::new(), StdRng::seed_from_u64(3));
    commit(&open(&folder), &mut model, (0..KEYS).map(|key| (key, Some(format!("<{key}>")))));
    let mut image = image_of(&folder);
    let index = image.get_mut(Path::new(files::INDEX)).unwrap();
    memchr::memmem::find_iter(&index.clone(), "<700>").for_each(|at| index[at] ^= 1);
    let folder = folder_with(&image);
    let store = open(&folder);

    let (rows, mut readable) = (store.snapshot().unwrap(), Vec::new());
    assert!(WORDS.get(&*rows, &700).unwrap_err().message.contains("words/000002bc"));
    assert_eq!(WORDS.get(&*rows, &1400).unwrap().as_ref(), model.get(&1400));
    assert!(
        WORDS.scan(&*rows, .., Order::Asc).try_for_each(|row| row.map(|row| readable.push(row))).is_err()
    );
    assert!(readable.len() > 500 && WORDS.get(&*rows, &(readable.len() as u32)).is_err());
    commit(&store, &mut model, [(1, Some(words(&mut random)))]);
    store.0.layers.checkpoint().unwrap();
    assert!(!store.health().is_failing());

    commit(&store, &mut model, [(700, Some(words(&mut random)))]);
    store.0.layers.checkpoint().unwrap_err();
    let mut refused = Transaction::begin(&store).unwrap();
    WORDS.put(&mut refused, &2, &words(&mut random));
    assert!(refused.commit().unwrap_err().code == DAMAGED && store.health().is_failing());

    drop((rows, store));
    let (findings, saved) = salvage(&folder);
    assert_eq!((findings.lost.len(), saved), (0, model));
}
