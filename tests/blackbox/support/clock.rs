//! A wall clock that is wrong for one server alone, by way of `clock.c`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use super::{Setup, repository};

pub struct WallClock(PathBuf);

impl Setup {
    pub fn with_clock_error(self, seconds: i64) -> (Self, WallClock) {
        let source = repository().join("tests/blackbox/support/clock.c");
        let (library, clock) = (self.home.path().join("clock.so"), WallClock(self.home.path().join("error")));
        let built = Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
        assert!(built.unwrap().success());
        clock.set_error(seconds);
        (
            self.with("LD_PRELOAD", library.to_str().unwrap()).with("CLOCK_ERROR", clock.0.to_str().unwrap()),
            clock,
        )
    }
}

impl WallClock {
    pub fn set_error(&self, seconds: i64) {
        let next = self.0.with_extension("next");
        symlink(seconds.to_string(), &next).unwrap();
        fs::rename(next, &self.0).unwrap();
    }
}
