//! A bounded cache of compiled code that threads share.
//!
//! Invariant: no lock is held while compiling, and threads that want the same key at once compile
//! it once. A failure is not kept, and pushes nothing out.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::runtime::sync::lock;
use crate::types::Result;

/// What has happened in a cache of compiled code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheCounters {
    /// The calls that found their code, or waited for another thread to compile it.
    pub hits: u64,
    /// The calls that had to compile, with success or not.
    pub misses: u64,
    /// The entries that were dropped to make room.
    pub evictions: u64,
    /// The entries that there are now.
    pub entries: usize,
}

/// Keeps the `capacity` values that were used last.
pub(crate) struct CodeCache<V> {
    capacity: usize,
    state: Mutex<State<V>>,
}

struct State<V> {
    ready: FxHashMap<Box<[u8]>, Entry<V>>,
    compiling: FxHashMap<Box<[u8]>, Arc<OnceLock<Result<V>>>>,
    counters: CacheCounters,
    clock: u64,
}

struct Entry<V> {
    value: V,
    last_used: u64,
}

impl<V: Clone> CodeCache<V> {
    pub fn new(capacity: usize) -> Self {
        let (ready, compiling, counters) = Default::default();
        Self { capacity, state: Mutex::new(State { ready, compiling, counters, clock: 0 }) }
    }

    pub fn counters(&self) -> CacheCounters {
        let state = lock(&self.state);
        CacheCounters { entries: state.ready.len(), ..state.counters }
    }

    pub fn values(&self) -> Vec<V> {
        lock(&self.state).ready.values().map(|entry| entry.value.clone()).collect()
    }

    pub fn get_or_compile(&self, key: &[u8], compile: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = {
            let state = &mut *lock(&self.state);
            state.clock += 1;
            if let Some(entry) = state.ready.get_mut(key) {
                state.counters.hits += 1;
                entry.last_used = state.clock;
                return Ok(entry.value.clone());
            }
            match state.compiling.contains_key(key) {
                true => state.counters.hits += 1,
                false => state.counters.misses += 1,
            }
            state.compiling.entry(key.into()).or_default().clone()
        };
        let compile_and_keep = || {
            let outcome = compile();
            // Unloading code takes time too, so it is done once the lock is released.
            let _evicted = lock(&self.state).finish(key, outcome.as_ref().ok(), self.capacity);
            outcome
        };
        slot.get_or_init(compile_and_keep).clone()
    }
}

impl<V: Clone> State<V> {
    /// Ends the compiling of `key`, and gives the entry that had to make room for `value`.
    fn finish(&mut self, key: &[u8], value: Option<&V>, capacity: usize) -> Option<Entry<V>> {
        self.compiling.remove(key);
        self.clock += 1;
        self.ready.insert(key.into(), Entry { value: value?.clone(), last_used: self.clock });
        if self.ready.len() <= capacity {
            return None;
        }
        self.counters.evictions += 1;
        let (oldest, _) = self.ready.iter().min_by_key(|(_, entry)| entry.last_used)?;
        self.ready.remove(&oldest.clone())
    }
}
