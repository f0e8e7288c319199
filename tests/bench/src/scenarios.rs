//! Measures one case, on a server and data of its own.

mod audit;
mod bursts;
mod closed_loop;
mod cluster;
mod connections;
mod fan_out;
mod idle;
mod ingest;
mod pages;
mod parked;
mod runs;
pub mod stalls;
mod steady;
mod upload;
mod wake;

use std::rc::Rc;

use anyhow::Result;

use self::cluster::Nodes;
pub use self::parked::Parked;
use crate::{
    cases::{Case, Scenario, Subject},
    figures::{Figures, Metric},
    machine,
    options::Options,
    payload::{Mix, Payload},
    scratch::Scratch,
    subjects::{postgres::Postgres, restate::Restate, wakeline::Wakeline, webhook::Webhook},
    wrk,
};

/// `parked` keeps the server with parked waits from one call to the next.
pub async fn measure(
    case: Case,
    options: &Options,
    (payload, mix): &(Payload, Mix),
    parked: &mut Option<Parked>,
) -> Result<Figures> {
    // No subject should pay for the writes of the one before.
    machine::flush_disk(&options.data)?;
    let scratch = match parked {
        Some(parked) if case.scenario.is_parked() => parked.scratch.clone(),
        _ => Scratch::new_in(&options.data)?.into(),
    };
    let trial = Trial { options, payload, mix, scratch };
    let figures = match case.subject {
        Subject::Wakeline if case.scenario.is_parked() => trial.among_waits(case.scenario, parked).await,
        Subject::Wakeline => trial.wakeline(case.scenario, None).await,
        Subject::Cluster => trial.wakeline(case.scenario, Some(&Postgres::start(&trial.scratch)?.url)).await,
        Subject::Pgbench => {
            Postgres::start(&trial.scratch)?.measure_pgbench(mix, options.effort.seconds, &trial.scratch)
        }
        Subject::Restate => trial.restate(case.scenario).await,
        Subject::Webhook => trial.webhook().await,
    };
    figures.inspect_err(|_| eprintln!("The end of the server's log:\n{}\n", trial.scratch.log_tail()))
}

/// This setting spares all servers but the first the compiling of the built-in adapters.
fn shared_cache(options: &Options) -> (&'static str, String) {
    ("WAKELINE_CACHE", options.data.join("compiled-adapters").display().to_string())
}

struct Trial<'a> {
    options: &'a Options,
    payload: &'a Payload,
    mix: &'a Mix,
    scratch: Rc<Scratch>,
}

impl Trial<'_> {
    async fn start(&self, scenario: Scenario, database: Option<&str>) -> Result<Wakeline> {
        let settings = [
            database.map(|url| ("WAKELINE_DATABASE_URL", url.to_owned())),
            (scenario == Scenario::Steady).then(|| ("WAKELINE_RETENTION", steady::RETENTION.to_owned())),
            self.options.quick.then(|| shared_cache(self.options)),
        ];
        let settings = settings.into_iter().flatten().collect();
        Wakeline::start(&self.options.wakeline, settings, &self.scratch).await
    }

    async fn wakeline(&self, scenario: Scenario, database: Option<&str>) -> Result<Figures> {
        let mut wakeline = self.start(scenario, database).await?;
        match scenario {
            Scenario::Wake if database.is_some() => {
                wake::measure(&mut Nodes::around(wakeline, self).await?, self).await
            }
            Scenario::Failover => Nodes::around(wakeline, self).await?.measure_failover(self.payload).await,
            Scenario::Ingest | Scenario::ParkedIngest => Ok(self.ingest_through_a_crash(wakeline).await?.1),
            Scenario::Wake | Scenario::ParkedWake => wake::measure(&mut wakeline, self).await,
            Scenario::LateIngest => {
                wrk::run(&wakeline, self.mix, 10 * self.options.effort.seconds, &self.scratch).await?;
                let mut figures = ingest::measure(&wakeline, self).await?.0;
                figures.remove(&Metric::IdleMib);
                Ok(figures)
            }
            Scenario::BurstsIngest => {
                let ingest = async { Ok(ingest::measure(&wakeline, self).await?.0) };
                bursts::while_open(&wakeline, self, ingest).await
            }
            Scenario::IdleBursts => bursts::while_open(&wakeline, self, idle::measure(&wakeline, self)).await,
            Scenario::FanOut => fan_out::measure(&wakeline, self.payload, self.options.effort.fan_out).await,
            Scenario::Steady => steady::measure(&wakeline, self).await,
            Scenario::Runs => runs::measure_wakeline(wakeline, self).await,
            Scenario::Idle => {
                let mut figures = idle::measure(&wakeline, self).await?;
                figures.insert(Metric::FirstReadyMs, wakeline.ready_ms());
                Ok(figures)
            }
            Scenario::IdleRoutines => idle::measure_with_routines(&wakeline, self).await,
            Scenario::IdleConnections => connections::measure_at_rest(&wakeline, self).await,
            Scenario::Upload => upload::measure(&wakeline, self.payload).await,
            Scenario::Pages => pages::measure(&wakeline, pages::FEW_EVENTS).await,
            Scenario::CrowdedPages => pages::measure(&wakeline, self.options.effort.stored).await,
            Scenario::Stalls => unreachable!("stalls are not measured in rounds"),
        }
    }

    async fn among_waits(&self, scenario: Scenario, kept: &mut Option<Parked>) -> Result<Figures> {
        let Parked { mut wakeline, scratch, mut samples } = match kept.take() {
            Some(parked) => parked,
            None => Parked::park(self.start(scenario, None).await?, self).await?,
        };
        let (wakeline, figures) = if scenario.is_ingest() {
            self.ingest_through_a_crash(wakeline).await?
        } else {
            let figures = wake::measure(&mut wakeline, self).await?;
            (wakeline, figures)
        };
        samples.check_one_wakes(&wakeline, self.payload).await?;
        *kept = Some(Parked { wakeline, scratch, samples });
        Ok(figures)
    }

    async fn ingest_through_a_crash(&self, wakeline: Wakeline) -> Result<(Wakeline, Figures)> {
        let bytes_before = self.scratch.data_bytes()?;
        let (mut figures, load) = ingest::measure(&wakeline, self).await?;
        let wakeline = wakeline.crash_and_restart(&self.options.wakeline, &self.scratch).await?;
        let growth = self.scratch.data_bytes()?.saturating_sub(bytes_before);

        figures.extend(audit::compare(&load, &wakeline.stored_event_ids().await?)?);
        if !wakeline.is_on_postgres() {
            figures.insert(Metric::DiskBytesPerEvent, growth as f64 / load.acknowledged as f64);
        }
        figures.insert(Metric::ReadyAfterKillMs, wakeline.ready_ms());
        Ok((wakeline, figures))
    }

    async fn restate(&self, scenario: Scenario) -> Result<Figures> {
        let mut restate = Restate::start(&self.options.restate, &self.scratch).await?;
        match scenario {
            Scenario::Ingest => Ok(ingest::measure(&restate, self).await?.0),
            Scenario::Runs => runs::measure_restate(&restate, self).await,
            _ => wake::measure(&mut restate, self).await,
        }
    }

    async fn webhook(&self) -> Result<Figures> {
        let webhook = Webhook::start(self.payload, &self.scratch).await?;
        Ok(ingest::measure(&webhook, self).await?.0)
    }
}
