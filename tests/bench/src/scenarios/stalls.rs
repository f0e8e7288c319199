//! Whether one caller can hold up another's webhooks, or take the server's memory.

mod bystander;
mod clients;
mod deletions;
mod fan_outs;
mod stage;

use std::{fmt, time::Duration};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;
use tokio::time::timeout;

use self::stage::Stage;
use super::shared_cache;
use crate::{
    cases::{Case, Subject},
    figures::{Figures, Metric},
    machine,
    options::Options,
    scratch::Scratch,
    subjects::{postgres::Postgres, wakeline::Wakeline},
};

/// The largest whole number of KiB that leaves room for some JSON around it in a webhook's body.
const LARGEST_PAYLOAD_KIB: usize = 36 * 1024 - 1;

/// A way to give the server far more work than the request was to send.
#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Stall {
    HugePayload,
    MappedWaits,
    ManyRoutines,
    LargePosts,
    DeleteAgent,
    RevokeGrant,
    DeleteIntegration,
    DeleteUnrelated,
    DeleteMob,
    BlockedCallers,
    UnreadStreams,
    UnreadPages,
    IdleStreams,
    HiddenEvents,
    PausedUploads,
    LargeUploads,
    UnreadBackup,
}

impl Stall {
    /// How many there usually are of what a scale multiplies, and what that is.
    fn usual_size(self) -> (u32, &'static str) {
        match self {
            Self::HugePayload => (30 * 1024, "KiB"),
            Self::MappedWaits => (5_000, "waits"),
            Self::ManyRoutines => (20_000, "routines"),
            Self::LargePosts => (10, "posts"),
            Self::DeleteAgent | Self::DeleteMob => (100_000, "runs"),
            Self::RevokeGrant | Self::DeleteIntegration | Self::DeleteUnrelated => {
                (100_000, "waits and runs")
            }
            Self::BlockedCallers => (200, "callers"),
            Self::UnreadStreams => (40, "streams"),
            Self::UnreadPages => (60, "pages"),
            Self::IdleStreams => (100, "streams"),
            Self::HiddenEvents => (60_000, "events"),
            Self::PausedUploads => (8, "uploads"),
            Self::LargeUploads => (200, "uploads"),
            Self::UnreadBackup => (64, "events"),
        }
    }

    pub fn unit(self) -> &'static str {
        self.usual_size().1
    }

    fn size_at(self, scale: f64) -> usize {
        let size = (f64::from(self.usual_size().0) * scale).ceil() as usize;
        if matches!(self, Self::HugePayload) { size.min(LARGEST_PAYLOAD_KIB) } else { size }
    }

    async fn provoke(self, stage: &Stage) -> Result<Figures> {
        match self {
            Self::HugePayload => fan_outs::huge_payload(stage).await,
            Self::MappedWaits => fan_outs::mapped_waits(stage).await,
            Self::ManyRoutines => fan_outs::many_routines(stage).await,
            Self::LargePosts => fan_outs::large_posts(stage).await,
            Self::DeleteAgent => deletions::delete_agent(stage).await,
            Self::RevokeGrant => deletions::revoke_grant(stage).await,
            Self::DeleteIntegration => deletions::delete_integration(stage).await,
            Self::DeleteUnrelated => deletions::delete_unrelated(stage).await,
            Self::DeleteMob => deletions::delete_mob(stage).await,
            Self::BlockedCallers => clients::blocked_callers(stage).await,
            Self::UnreadStreams => clients::unread_streams(stage).await,
            Self::UnreadPages => clients::unread_pages(stage).await,
            Self::IdleStreams => clients::idle_streams(stage).await,
            Self::HiddenEvents => clients::hidden_events(stage).await,
            Self::PausedUploads => clients::paused_uploads(stage).await,
            Self::LargeUploads => clients::large_uploads(stage).await,
            Self::UnreadBackup => clients::unread_backup(stage).await,
        }
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

#[derive(Serialize)]
pub struct StallResult {
    pub stall: Stall,
    pub subject: Subject,
    pub size: usize,
    /// The figures, or why there are none.
    pub outcome: Result<Figures, String>,
}

impl StallResult {
    pub fn store(&self) -> &'static str {
        if self.subject == Subject::Cluster { "PostgreSQL" } else { "embedded" }
    }
}

impl fmt::Display for StallResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({}, {} {}): ", self.stall, self.store(), self.size, self.stall.unit())?;
        match &self.outcome {
            Ok(it) => {
                write!(f, "{:.1} ms at worst, in {:.0} MiB", it[&Metric::SlowestMs], it[&Metric::PeakMib])
            }
            Err(error) => write!(f, "{error}"),
        }
    }
}

/// Measures each chosen stall at each scale, on the store of each case. One that fails does not stop the rest.
pub async fn measure_all(cases: &[Case], options: &Options) -> Vec<StallResult> {
    let stalls = if options.stalls.is_empty() { Stall::value_variants() } else { &options.stalls };
    let mut results = Vec::new();
    for &scale in &options.scales {
        for &Case { subject, .. } in cases {
            for &stall in stalls {
                let outcome =
                    measure(stall, subject, scale, options).await.map_err(|error| format!("{error:#}"));
                let result = StallResult { stall, subject, size: stall.size_at(scale), outcome };
                eprintln!("{result}");
                results.push(result);
            }
        }
    }
    results
}

async fn measure(stall: Stall, subject: Subject, scale: f64, options: &Options) -> Result<Figures> {
    machine::flush_disk(&options.data)?;
    let scratch = Scratch::new_in(&options.data)?;
    let postgres = (subject == Subject::Cluster).then(|| Postgres::start(&scratch)).transpose()?;
    let database = postgres.as_ref().map(|postgres| ("WAKELINE_DATABASE_URL", postgres.url.clone()));
    let settings = database.into_iter().chain([shared_cache(options)]).collect();
    let wakeline = Wakeline::start(&options.wakeline, settings, &scratch).await?;

    let patience = Duration::from_secs(options.stall_seconds.into());
    let stage = Stage { wakeline, size: stall.size_at(scale), scale, patience };
    let figures = timeout(patience, stall.provoke(&stage)).await;
    figures
        .with_context(|| format!("not done after {patience:?}"))
        .flatten()
        .inspect_err(|_| eprintln!("The end of the server's log:\n{}\n", scratch.log_tail()))
}
