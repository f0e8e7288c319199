//! The report as Markdown.

use std::fmt::{self, Display, Formatter};

use super::{
    Report, Setup,
    targets::{self, Verdict},
};
use crate::{
    cases::{
        Case,
        Scenario::{self, Failover, FanOut, Idle, Ingest, Pages, Runs, Stalls, Steady, Upload, Wake},
    },
    figures::Metric::{self, *},
};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let speed = [EventsPerSecond, P50Ms, P99Ms, CpuUsPerEvent, IdleMib, LoadedMib, FailedRequests];
        let crash = [AcknowledgedEvents, LostEvents, RepeatedEvents, DiskBytesPerEvent, ReadyAfterKillMs];
        let steady = [EventsPerSecond, P99Ms, HalfwayDiskMib, FinalDiskMib, FailedRequests];
        let ledger = [AcknowledgedEvents, MissingRuns, SurplusRuns];

        write!(f, "{}", self.setup)?;
        self.write_figures(f, Ingest.activity(), &speed, Ingest)?;
        self.write_figures(f, "After `kill -9`", &crash, Ingest)?;
        self.write_figures(f, Steady.activity(), &steady, Steady)?;
        self.write_figures(f, Wake.activity(), &[P50Ms, P99Ms], Wake)?;
        self.write_figures(f, FanOut.activity(), &[SlowestMs], FanOut)?;
        self.write_figures(f, Runs.activity(), &[CompletedPerSecond, LoadedMib], Runs)?;
        self.write_figures(f, "Ledger after `kill -9`", &ledger, Runs)?;
        self.write_figures(f, Idle.activity(), &[CpuMs, CpuPercent, IdleMib, FirstReadyMs], Idle)?;
        self.write_figures(f, Upload.activity(), &[P50Ms, SlowestMs], Upload)?;
        self.write_figures(f, Pages.activity(), &[P50Ms, SlowestMs], Pages)?;
        self.write_figures(f, Failover.activity(), &[BackAfterKillMs, BackAfterFreezeMs], Failover)?;
        self.write_stalls(f)?;
        self.write_targets(f)
    }
}

impl Report {
    fn write_figures(
        &self,
        f: &mut Formatter,
        title: &str,
        metrics: &[Metric],
        like: Scenario,
    ) -> fmt::Result {
        let includes = |case: Case| case.scenario.activity() == like.activity();
        let rows = self.results.iter().filter(|result| includes(result.case)).filter_map(|result| {
            let cell = |&metric| result.combined.get(&metric).map(|&value| cell(metric, value));
            let cells = metrics.iter().map(|metric| cell(metric).unwrap_or_default());
            cell(&metrics[0]).map(|_| (result.case.to_string(), cells.collect()))
        });
        let headings: Vec<_> = metrics.iter().map(|metric| metric.label()).collect();
        write_table(f, title, &headings, rows.collect())
    }

    fn write_stalls(&self, f: &mut Formatter) -> fmt::Result {
        let metrics = [SlowestMs, PeakMib, CpuMs, WatchedMs];
        let rows = self.stalls.iter().map(|result| {
            let figures = result.outcome.as_ref().ok();
            let verdict = match figures.map(|figures| targets::is_stall_met(result.subject, figures)) {
                Some(true) => "met",
                Some(false) => "**missed**",
                None => "**failed**",
            };
            let size = format!("{} {}", grouped(result.size as u64), result.stall.unit());
            let measured =
                metrics.map(|metric| figures.map(|it| cell(metric, it[&metric])).unwrap_or_default());
            let cells = [result.store().into(), size].into_iter().chain(measured).chain([verdict.into()]);
            (format!("`{}`", result.stall), cells.collect())
        });
        let headings = [&["Store", "Size"][..], &metrics.map(Metric::label), &["Verdict"]].concat();
        write_table(f, Stalls.activity(), &headings, rows.collect())
    }

    fn write_targets(&self, f: &mut Formatter) -> fmt::Result {
        let rows = self.targets.iter().map(|&Verdict { name, goal, measured, met }| {
            let verdict = if met { "met" } else { "**missed**" };
            (name.into(), vec![goal.to_string(), goal.show(measured), verdict.into()])
        });
        write_table(f, "Target", &["Goal", "Measured", "Verdict"], rows.collect())
    }
}

impl Display for Setup {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { machine, versions, payload, payload_bytes, connections, effort } = self;
        writeln!(f, "- Machine: {machine}")?;
        writeln!(f, "- Versions: {}", Vec::from_iter(versions.iter().cloned()).join(", "))?;
        writeln!(f, "- Payloads: {payload}, of {} bytes on average", grouped(*payload_bytes as u64))?;
        writeln!(f, "- Ingest: {} s of `wrk` on {connections} connections", effort.seconds)?;
        writeln!(f, "- Wakes timed: {}, one at a time", grouped(effort.wakes.into()))?;
        writeln!(f, "- Waits parked, where stated: {}", grouped(effort.parked.into()))?;
        let (routines, idle_routines) =
            (grouped(effort.routines.into()), grouped(effort.idle_routines.into()));
        writeln!(f, "- Runs: {} s with {connections} in flight, over {routines} routines", effort.seconds)?;
        writeln!(f, "- Bursts open, where stated: {}", grouped(effort.bursts.into()))?;
        writeln!(f, "- At rest: {} s, with {idle_routines} routines where stated", effort.idle_seconds)?;
        writeln!(f, "- Waits that one event ends: {}", grouped(effort.fan_out.into()))?;
        writeln!(f, "- Events in a crowded store: {}", grouped(effort.stored.into()))?;
        writeln!(
            f,
            "- Rounds: {}; counts are their totals, other figures their medians. Ten times the events, retention, a crowded store, and bursts or connections at rest have one.",
            effort.rounds
        )
    }
}

/// Writes nothing if there are no rows.
fn write_table(
    f: &mut Formatter,
    title: &str,
    headings: &[&str],
    rows: Vec<(String, Vec<String>)>,
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n| {title} | {} |", headings.join(" | "))?;
    writeln!(f, "|---|{}", "--:|".repeat(headings.len()))?;
    rows.iter().try_for_each(|(name, cells)| writeln!(f, "| {name} | {} |", cells.join(" | ")))
}

pub(super) fn cell(metric: Metric, value: f64) -> String {
    match metric {
        P50Ms | P99Ms | SlowestMs | CpuPercent => format!("{value:.2}"),
        _ => grouped(value.round() as u64),
    }
}

fn grouped(number: u64) -> String {
    match (number / 1000, number % 1000) {
        (0, units) => units.to_string(),
        (thousands, units) => format!("{},{units:03}", grouped(thousands)),
    }
}
