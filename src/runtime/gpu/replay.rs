//! Queues batches, and those that repeat as graphs: a launch costs the host some microseconds, and
//! a whole graph little more.
//!
//! A batch is captured when it is seen for the second time. The allocator hands out the same
//! blocks to executions that follow each other, so in a steady state every batch is a graph.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::batch::Batch;
use super::driver::{Graph, Queue};
use super::{Gpu, LoadedKernels};
use crate::runtime::Memory;
use crate::runtime::sync::lock;
use crate::types::Result;

/// Fewer commands than this are as quickly queued one by one.
const MIN_COMMANDS: usize = 3;
/// The most commands in one program's graphs, each of which takes some kilobytes in the driver.
const MAX_COMMANDS: usize = 32 << 10;
/// The number of batches after which those that did not come again are forgotten. Evicting the
/// oldest for each new one instead would capture for ever in a cycle that does not fit.
const EPOCH: usize = 2048;

#[derive(Default)]
pub(super) struct Replays(Mutex<History>);

#[derive(Default)]
struct History {
    /// The hashes of this epoch's batches.
    seen: FxHashSet<u64>,
    batches: usize,
    /// `None` where the driver could not capture, so that it is not asked again.
    graphs: FxHashMap<Batch, Option<Arc<Captured>>>,
    commands: usize,
}

struct Captured {
    graph: Box<dyn Graph>,
    pinned: Option<Memory>,
}

impl Replays {
    /// # Safety
    ///
    /// The commands must be those of `code`'s program, on memory that it still has.
    pub unsafe fn queue(&self, batch: &Batch, gpu: &Gpu, code: &LoadedKernels) -> Result<()> {
        let capture = || {
            let pinned = batch.pin(gpu).ok()?;
            // SAFETY: nothing runs now, and each replay keeps the pinned memory.
            let mut record =
                |queue: &dyn Queue| unsafe { batch.queue(queue, code, pinned.as_ref()) };
            Some(Arc::new(Captured { graph: gpu.compute.capture(&mut record).ok()?, pinned }))
        };
        let captured = (batch.len() >= MIN_COMMANDS).then(|| lock(&self.0).graph(batch, capture));
        let (queued, pinned) = match captured.flatten() {
            // SAFETY: the graph is that of an equal batch.
            Some(it) => (unsafe { it.graph.replay() }, it.pinned.as_ref().map(Memory::share)),
            None => {
                let pinned = batch.pin(gpu)?;
                // SAFETY: the caller vouches for the commands, and the pinned memory is kept below.
                (unsafe { batch.queue(gpu.compute(), code, pinned.as_ref()) }, pinned)
            }
        };
        if pinned.is_some() {
            gpu.when_done(|_| drop(pinned));
        }
        queued
    }
}

impl History {
    fn graph(
        &mut self,
        batch: &Batch,
        capture: impl FnOnce() -> Option<Arc<Captured>>,
    ) -> Option<Arc<Captured>> {
        self.batches += 1;
        if self.batches.is_multiple_of(EPOCH) {
            self.graphs.retain(|batch, _| self.seen.contains(&FxBuildHasher.hash_one(batch)));
            self.commands = self.graphs.keys().map(Batch::len).sum();
            self.seen.clear();
        }
        let is_new = self.seen.insert(FxBuildHasher.hash_one(batch));
        if let Some(known) = self.graphs.get(batch) {
            return known.clone();
        }
        if is_new || self.commands + batch.len() > MAX_COMMANDS {
            return None;
        }
        self.commands += batch.len();
        self.graphs.entry(batch.clone()).or_insert(capture()).clone()
    }
}
