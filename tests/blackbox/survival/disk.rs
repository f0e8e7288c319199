//! The test's side of `disk.c`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use rand::RngExt;
use rand::rngs::StdRng;

use crate::support::*;

pub const PARTS: [&str; 3] = ["segments", "store.redb", "store.sums"];
const SECTOR_BYTES: usize = 512;

pub struct Disk(PathBuf);

impl Disk {
    pub async fn under_a_server() -> (Server, Self) {
        let (setup, disk) = Self::under(Setup::on(Store::embedded()));
        (setup.start().await, disk)
    }

    pub fn under(setup: Setup) -> (Setup, Self) {
        let (source, library) =
            (repository().join("tests/blackbox/survival/disk.c"), setup.home.path().join("disk.so"));
        assert!(
            Command::new("cc")
                .args(["-shared", "-fPIC", "-o"])
                .args([&library, &source])
                .status()
                .unwrap()
                .success()
        );
        let disk = Self(setup.store.data_folder());
        (setup.with("LD_PRELOAD", library.to_str().unwrap()), disk)
    }

    pub fn fill(&self, files: &[&str]) {
        files.iter().for_each(|name| fs::write(self.0.join(format!("{name}.full")), "").unwrap());
    }

    /// Makes the thread that next writes to the file panic.
    pub fn lie_about_writes_to(&self, name: &str) {
        fs::write(self.0.join(format!("{name}.lie")), "").unwrap();
    }

    pub fn fail_next_read_of(&self, name: &str) {
        fs::write(self.0.join(format!("{name}.eio")), "").unwrap();
    }

    pub fn make_room(&self) {
        PARTS.iter().for_each(|name| _ = fs::remove_file(self.0.join(format!("{name}.full"))));
    }

    /// Has the server die in its next sync of the file, and does `work` until then.
    pub async fn cut_at_next_sync_of(&self, name: &str, work: impl AsyncFn()) {
        let mark = self.0.join(format!("{name}.cut"));
        fs::write(&mark, "").unwrap();
        eventually("the sync", async || {
            work().await;
            (!mark.exists()).then_some(())
        })
        .await;
    }

    /// Takes back all, or about half, of the sectors that were written and not synced. Gives how many.
    pub fn lose_power(&self, random: &mut StdRng) -> usize {
        let (share, mut lost) = (if random.random() { 1.0 } else { 0.5 }, 0);
        for undo in
            files_under(&self.0).into_iter().filter(|path| path.extension().is_some_and(|it| it == "undo"))
        {
            let (log, file) = (
                fs::read(&undo).unwrap(),
                File::options().write(true).open(undo.with_extension("")).unwrap(),
            );
            for (offset, before) in writes_in(&log).into_iter().rev() {
                let (head, rest) =
                    before.split_at((offset.next_multiple_of(SECTOR_BYTES) - offset).min(before.len()));
                let mut at = offset;
                for sector in [head].into_iter().chain(rest.chunks(SECTOR_BYTES)) {
                    if random.random_bool(share) {
                        file.write_all_at(sector, at as u64).unwrap();
                        lost += 1;
                    }
                    at += sector.len();
                }
            }
            _ = fs::remove_file(undo);
        }
        lost
    }
}

/// A record that is cut short is of a write that was never made.
fn writes_in(mut log: &[u8]) -> Vec<(usize, &[u8])> {
    let next = || {
        let ((offset, rest), number) =
            (log.split_first_chunk()?, |bytes: &[u8; 8]| usize::from_ne_bytes(*bytes));
        let (count, rest) = rest.split_first_chunk()?;
        let (before, rest) = rest.split_at_checked(number(count))?;
        log = rest;
        Some((number(offset), before))
    };
    std::iter::from_fn(next).collect()
}
