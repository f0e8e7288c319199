//! Measures Wakeline beside Restate and adnanh/webhook. `tests/bench/run` prepares and starts it.

mod cases;
mod figures;
mod github;
mod http;
mod machine;
mod options;
mod payload;
mod process;
mod random;
mod report;
mod scenarios;
mod scratch;
mod subjects;
mod wrk;

use std::{collections::BTreeSet, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    cases::{Case, Scenario},
    figures::Figures,
    machine::Machine,
    options::Options,
    payload::{Mix, Payload},
    report::{Plot, Report, Setup},
    scenarios::stalls,
};

// One thread, so that the harness takes little from the subject and adds no hand-off to a timed wake.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Dropping the run kills its servers and deletes their data.
    tokio::select! {
        outcome = run(&options) => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

async fn run(options: &Options) -> Result<()> {
    let cases = Case::picked(&options.only);
    ensure!(!cases.is_empty(), "none of those subjects runs any of those scenarios");
    let payloads = payload::choose(options.payload.as_deref(), options.corpus.as_deref())?;
    let setup = prepare(&cases, options, &payloads.1)?;

    let (stores, cases): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.scenario == Scenario::Stalls);
    let rounds = measure_rounds(&cases, options, &payloads).await?;
    let report = Report::new(setup, rounds, stalls::measure_all(&stores, options).await);
    print!("{report}");
    let json = serde_json::to_string_pretty(&report)? + "\n";
    for (path, contents) in [(&options.json, json), (&options.plot, Plot(&report).to_string())] {
        let Some(path) = path else { continue };
        fs::write(path, contents).with_context(|| format!("writing {}", path.display()))?;
    }

    let faults = report.faults();
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    Ok(())
}

fn prepare(cases: &[Case], options: &Options, mix: &Mix) -> Result<Setup> {
    fs::create_dir_all(&options.data).with_context(|| format!("making {}", options.data.display()))?;
    let machine = Machine::inspect(&options.data)?;
    ensure!(
        options.quick || !machine.keeps_data_in_memory(),
        "{} is in memory, where a durable write is free: give --data a folder on a disk",
        options.data.display()
    );
    let picked: BTreeSet<_> = cases.iter().map(|case| case.subject).collect();
    let versions = picked.iter().map(|&subject| subjects::version(subject, options));
    Ok(Setup {
        machine,
        versions: versions.collect::<Result<_>>()?,
        payload: mix.origin.clone(),
        payload_bytes: mix.mean_bytes(),
        connections: wrk::CONNECTIONS,
        effort: options.effort,
    })
}

async fn measure_rounds(
    cases: &[Case],
    options: &Options,
    payloads: &(Payload, Mix),
) -> Result<Vec<(Case, Vec<Figures>)>> {
    let (rounds, mut parked) = (options.effort.rounds, None);
    let mut measured: Vec<_> = cases.iter().map(|&case| (case, Vec::new())).collect();
    for round in 1..=rounds {
        for (case, figures) in measured.iter_mut().filter(|(case, _)| round == 1 || !case.scenario.is_slow())
        {
            let step =
                format!("round {round} of {rounds}: {} ({case})", case.scenario.activity().to_lowercase());
            eprintln!("{step}");
            figures.push(scenarios::measure(*case, options, payloads, &mut parked).await.context(step)?);
        }
        // A machine that drifts then favours no subject.
        measured.reverse();
    }
    Ok(measured)
}
