//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, value_parser};
use serde::Serialize;

use crate::{cases::Pick, scenarios::stalls::Stall};

/// Measures Wakeline beside Restate and adnanh/webhook, and prints a Markdown report.
///
/// Fails if Wakeline loses an event, fails a request or leaves work undone. A missed speed target is only reported.
#[derive(Parser)]
#[command(bin_name = "tests/bench/run", args_override_self = true)]
pub struct Options {
    /// A smoke run on a debug build, whose figures mean little
    #[arg(long)]
    pub quick: bool,

    #[command(flatten)]
    pub effort: Effort,

    /// Subjects (wakeline, restate, webhook, cluster, pgbench) and scenarios (ingest, parked-ingest, bursts-ingest, wake,
    /// parked-wake, runs, idle, idle-routines, idle-bursts, upload, pages, crowded-pages, failover, late-ingest, steady, fan-out, stalls)
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub only: Vec<Pick>,

    /// The cases of the `stalls` scenario [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub stalls: Vec<Stall>,

    /// The multiples of its usual size that each stall is measured at
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', value_parser = scale)]
    #[arg(default_value = "1,10", default_value_if("quick", "true", "0.01"))]
    pub scales: Vec<f64>,

    /// How long one stall may take, with its set-up, before it counts as failed
    #[arg(long, default_value = "1800", default_value_if("quick", "true", "120"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub stall_seconds: u32,

    /// An `issues.opened` payload, to send variations of [default: all of the corpus's, else a generated one]
    #[arg(long, value_name = "FILE")]
    pub payload: Option<PathBuf>,

    /// A folder of recorded payloads that has github/EVENT/*.json, with issues/opened.payload.json among them
    #[arg(long, value_name = "DIR", env = "WAKELINE_CORPUS")]
    pub corpus: Option<PathBuf>,

    /// Also write the report, with every round's figures, as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// Also draw the comparisons with peers, as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,

    /// The server to measure, in place of a build of this clone
    #[arg(long, value_name = "PATH")]
    pub wakeline: PathBuf,

    /// Where Restate and its handler are installed
    #[arg(long, value_name = "DIR")]
    pub restate: PathBuf,

    /// Where the subjects keep their data, which decides the disk that is measured
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=100.0).contains(scale)).ok_or("not a number from 0.001 to 100")
}

#[derive(Args, Clone, Copy, Serialize)]
pub struct Effort {
    /// How many times to measure everything
    #[arg(long, default_value = "3", default_value_if("quick", "true", "1"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,

    /// How long each load of events or of runs is timed for
    #[arg(long, default_value = "10", default_value_if("quick", "true", "1"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub seconds: u32,

    /// How many waits the parked scenarios park
    #[arg(long, default_value = "10000000", default_value_if("quick", "true", "1000"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub parked: u32,

    /// How many bursts the scenarios with bursts leave open
    #[arg(long, default_value = "100000", default_value_if("quick", "true", "200"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub bursts: u32,

    /// How many wakes to time, after half as many to warm up
    #[arg(long, default_value = "500", default_value_if("quick", "true", "40"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub wakes: u32,

    /// How many routines the runs are spread over
    #[arg(long, default_value = "1000", default_value_if("quick", "true", "100"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub routines: u32,

    /// How many routines are left idle
    #[arg(long, default_value = "10000", default_value_if("quick", "true", "1000"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub idle_routines: u32,

    /// How long a server at rest is watched
    #[arg(long, default_value = "20", default_value_if("quick", "true", "1"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub idle_seconds: u32,

    /// How many waits one event wakes
    #[arg(long, default_value = "10000", default_value_if("quick", "true", "200"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub fan_out: u32,

    /// How many events a crowded store has
    #[arg(long, default_value = "1000000", default_value_if("quick", "true", "2000"))]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub stored: u32,
}
