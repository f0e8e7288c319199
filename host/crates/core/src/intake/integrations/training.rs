//! Trains a dictionary for each busy integration, on the first of what it is sent.
//!
//! Nothing of a chat is ever a sample. Each node trains its own, and forgets them when it stops.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use wakeline_base::ids::IntegrationId;

use super::{Receive, TranslationResult};
use crate::events::Dictionary;
use crate::retention::Retention;

/// More samples than this make a dictionary hardly any better.
const SAMPLES: usize = 128;
const SAMPLE_BYTES: usize = 32 << 10;
/// Only this many of the busiest integrations have samples or a dictionary, which bounds their memory.
const INTEGRATIONS: usize = 32;
/// A dictionary is used for no longer than this after its first sample came. Its pieces of that payload then
/// outlast the payload by no more.
const LIFETIME: Duration = Duration::from_secs(2 * 3600);

/// The dictionaries that one node compresses with.
pub struct Dictionaries {
    lifetime: Duration,
    trainings: Cache<IntegrationId, Arc<Training>>,
}

struct Training {
    began: Instant,
    stage: Mutex<Stage>,
}

enum Stage {
    /// Each sample is a payload, and the record of its delivery if that was folded.
    Sampling(Vec<[Vec<u8>; 2]>),
    /// There is none while it is being trained, or if that failed.
    Sampled(Option<Arc<Dictionary>>),
}

impl Dictionaries {
    /// Makes a set that has none yet. None is used for longer than events are kept.
    pub fn new(retention: Retention) -> Self {
        Self {
            lifetime: retention.age.map_or(LIFETIME, |age| age.min(LIFETIME)),
            trainings: Cache::new(INTEGRATIONS),
        }
    }

    fn training(&self, integration: IntegrationId) -> Option<Arc<Training>> {
        self.trainings.get(&integration).filter(|training| training.began.elapsed() < self.lifetime)
    }

    /// Returns the dictionary for an integration's next events, if it has one.
    pub fn of(&self, integration: IntegrationId) -> Option<Arc<Dictionary>> {
        match &*self.training(integration)?.stage.lock() {
            Stage::Sampled(dictionary) => dictionary.clone(),
            Stage::Sampling(_) => None,
        }
    }

    /// Puts a request in the form in which it takes the least room, and learns from it.
    pub fn prepare(&self, mut receive: Receive) -> Receive {
        let record = receive.fold();
        if let TranslationResult::Events(arrivals) = &receive.finding
            && let Some(arrival) = arrivals.iter().find(|arrival| arrival.event.is_ordinary())
        {
            self.learn(
                receive.integration,
                arrival.event.payload().text().as_bytes(),
                record.unwrap_or_default(),
            );
        }
        receive
    }

    fn learn(&self, integration: IntegrationId, payload: &[u8], record: Vec<u8>) {
        let training = self.training(integration).unwrap_or_else(|| {
            let training =
                Arc::new(Training { began: Instant::now(), stage: Stage::Sampling(Vec::new()).into() });
            self.trainings.insert(integration, training.clone());
            training
        });
        let stage = &mut *training.stage.lock();
        let Stage::Sampling(samples) = stage else { return };
        samples.push([payload[..payload.len().min(SAMPLE_BYTES)].into(), record]);
        if samples.len() == SAMPLES {
            let (samples, training) = (mem::take(samples).into_flattened(), training.clone());
            *stage = Stage::Sampled(None);
            tokio::task::spawn_blocking(move || {
                let dictionary = Dictionary::train(&samples).map(Arc::new);
                *training.stage.lock() = Stage::Sampled(dictionary);
            });
        }
    }
}
