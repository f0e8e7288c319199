//! The `cache` interface, in which an adapter keeps small values from one call to the next.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use wakeline_base::limits;

use crate::bindings::cache::Host;
use crate::guest::Guest;

const ENTRY_OVERHEAD_BYTES: usize = 100;

/// One integration's cache. It is held in memory, and evicts the least used entries when it is full.
pub(crate) struct AdapterCache(Mutex<Cache<String, Entry, ByBytes>>);

struct Entry {
    value: String,
    expires_at: Instant,
}

struct ByBytes;

impl Weighter<String, Entry> for ByBytes {
    fn weight(&self, key: &String, entry: &Entry) -> u64 {
        (ENTRY_OVERHEAD_BYTES + key.len() + entry.value.len()) as u64
    }
}

impl Default for AdapterCache {
    fn default() -> Self {
        let bytes = limits::ADAPTER_CACHE_BYTES;
        Self(Cache::with_weighter(bytes / ENTRY_OVERHEAD_BYTES, bytes as u64, ByBytes).into())
    }
}

impl Host for Guest {
    fn get(&mut self, key: String) -> Option<String> {
        let cache = self.context.as_ref()?.cache.0.lock();
        cache.get(&key).filter(|entry| Instant::now() < entry.expires_at).map(|entry| entry.value.clone())
    }

    fn set(&mut self, key: String, value: String, ttl_seconds: u32) {
        if let Some(context) = &self.context {
            let expires_at = Instant::now() + Duration::from_secs(ttl_seconds.into());
            context.cache.0.lock().insert(key, Entry { value, expires_at });
        }
    }
}
