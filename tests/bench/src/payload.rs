//! The GitHub payloads that every subject is sent. No two are alike, since a repeated body would flatter
//! compression.

mod generated;
mod variation;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const ISSUE_IN_CORPUS: &str = "issues/opened.payload.json";
/// A load goes through this many bodies in turn.
const MIXED_BODIES: usize = 2048;

/// The opening of one issue, which waits and routines are for.
pub struct Payload {
    pub bytes: Vec<u8>,
    pub json: Value,
    pub repository: String,
    pub issue: u64,
}

/// Webhooks of many kinds, for a load. Any issue that one is about has the number of the [`Payload`]'s.
pub struct Mix {
    pub origin: String,
    pub webhooks: Vec<Webhook>,
}

pub struct Webhook {
    /// The value of `X-GitHub-Event`.
    pub event: String,
    pub body: Vec<u8>,
}

pub fn choose(file: Option<&Path>, corpus: Option<&Path>) -> Result<(Payload, Mix)> {
    let (origin, issue, models) = match (file, corpus.map(|corpus| corpus.join("github"))) {
        (Some(file), _) => (format!("`{}`", file.display()), read(file)?, None),
        (None, Some(github)) => {
            let models = recorded(&github)?;
            (
                format!("{} recorded payloads", models.len()),
                read(&github.join(ISSUE_IN_CORPUS))?,
                Some(models),
            )
        }
        (None, None) => ("a generated `issues.opened`".into(), generated::issue_opened(), None),
    };
    let payload = Payload::new(issue)?;
    let models = models.unwrap_or_else(|| vec![("issues".into(), payload.json.clone())]);
    let webhook = |(seed, (event, model)): (u64, &(String, Value))| {
        let mut json = variation::of(model, seed);
        json.pointer_mut("/issue/number").into_iter().for_each(|number| *number = payload.issue.into());
        Webhook { event: event.clone(), body: json.to_string().into_bytes() }
    };
    // Stepping by a prime spreads each folder's payloads over the load.
    let shuffled = (0..MIXED_BODIES).map(|place| &models[place * 7919 % models.len()]);
    let webhooks = (0..).zip(shuffled).map(webhook).collect();
    Ok((payload, Mix { origin: format!("{MIXED_BODIES} variations of {origin}"), webhooks }))
}

fn read(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).with_context(|| format!("reading {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not JSON", path.display()))
}

/// Reads the payloads in each folder, which is named for their event.
fn recorded(github: &Path) -> Result<Vec<(String, Value)>> {
    let list = |folder: &Path| -> Result<Vec<PathBuf>> {
        let entries = folder.read_dir().with_context(|| format!("reading {}", folder.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        Ok(paths)
    };
    let mut models = Vec::new();
    for folder in list(github)?.into_iter().filter(|path| path.is_dir()) {
        let event = folder.file_name().unwrap_or_default().to_string_lossy();
        for file in list(&folder)? {
            models.push((event.to_string(), read(&file)?));
        }
    }
    Ok(models)
}

impl Payload {
    fn new(json: Value) -> Result<Self> {
        ensure!(json["action"] == "opened", "the payload's action is not \"opened\"");
        let repository = json["repository"]["full_name"].as_str().context("the payload has no repository")?;
        let issue = json["issue"]["number"].as_u64().context("the payload has no issue number")?;
        Ok(Self { bytes: json.to_string().into_bytes(), repository: repository.into(), issue, json })
    }

    /// A variation of the payload, about an issue of the same repository.
    pub fn varied(&self, issue: u64, seed: u64) -> Self {
        let mut json = variation::of(&self.json, seed);
        json["issue"]["number"] = issue.into();
        json["repository"]["full_name"] = self.repository.clone().into();
        Self { bytes: json.to_string().into_bytes(), repository: self.repository.clone(), issue, json }
    }

    /// The body of a variation that is about another issue.
    pub fn renumbered(&self, issue: u64) -> Vec<u8> {
        self.varied(issue, issue).bytes
    }
}

impl Mix {
    pub fn mean_bytes(&self) -> usize {
        self.webhooks.iter().map(|webhook| webhook.body.len()).sum::<usize>() / self.webhooks.len()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn generated_payloads_all_differ_and_are_as_large_as_recorded_ones() {
        let (_, mix) = choose(None, None).unwrap();

        assert_eq!(HashSet::<_>::from_iter(mix.webhooks.iter().map(|it| &it.body)).len(), MIXED_BODIES);
        assert!((10_500..12_500).contains(&mix.mean_bytes()), "{} bytes", mix.mean_bytes());
    }
}
