//! `wakeline verify`, which reads a whole store for damage and can salvage it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use wakeline_base::data_folder::DataFolder;
use wakeline_client::http::Json;
use wakeline_client::output::{note, print_json, print_line};
use wakeline_core::salvage;
use wakeline_store::{EmbeddedStore, Findings};

use crate::progress::Progress;

#[derive(Args)]
pub struct Verify {
    /// Copy all that is readable into a new data folder, along with the keys. The old one is left as it is
    #[arg(long, value_name = "DIR")]
    salvage: Option<PathBuf>,
}

impl Verify {
    /// Fails for any damage, unless it has salvaged the store.
    pub fn run(self, data: &Path, json: bool) -> Result<ExitCode> {
        let mut progress = Progress::new("Read", None);
        let progress = &mut |bytes| progress.advance(bytes);
        let Findings { lost, mendable } = match &self.salvage {
            None => EmbeddedStore::verify(data, progress)?,
            Some(into) => {
                DataFolder::new(into).create()?;
                let mut findings = EmbeddedStore::salvage(data, into, progress)?;
                if !findings.lost.is_empty() {
                    let events = salvage::drop_orphans(&EmbeddedStore::open(into)?)?;
                    findings
                        .lost
                        .extend(events.into_iter().map(|event| format!("{event}: its payload is lost")));
                }
                DataFolder::new(data).copy_keys_to(&DataFolder::new(into))?;
                findings
            }
        };
        let is_whole = lost.is_empty() && mendable.is_empty();

        if json {
            print_json(&Json::of(&json!({ "whole": is_whole, "lost": lost, "mendable": mendable })))?;
        } else {
            mendable.iter().try_for_each(|fault| print_line(format_args!("mendable: {fault}")))?;
            lost.iter().try_for_each(|record| print_line(format_args!("lost: {record}")))?;
            let losses = if lost.is_empty() { "Nothing is lost." } else { "What is lost is listed above." };
            match &self.salvage {
                Some(into) => print_line(format_args!("The new store is in {}. {losses}", into.display()))?,
                None if is_whole => print_line("The store is whole.")?,
                None => note(format_args!(
                    "The store is damaged. {losses} `--salvage DIR` copies all else to a new one."
                )),
            }
        }
        Ok(if is_whole || self.salvage.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
