//! Whether a loop is faster in one block of a GPU than as launches, and with how many threads.
//!
//! Times are rough, and in cycles of a multiprocessor.

use itertools::{Itertools, chain};

use crate::codegen::gpu::persistent::{MOST_LOOPS, Work, threads_for};
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::buffers::{Buffers, TRIPS, unviewed};
use crate::ir::{Attr, Op, Value};
use crate::passes::analysis::storage::host_ops;
use crate::types::Result;

/// From the start of one tiny kernel to that of the next, and from a kernel to the host and back.
const LAUNCH: i64 = 3000;
const WAIT: i64 = 15_000;

/// A barrier, with a store to shared memory before it and a load after it.
const MEETING: i64 = 120;

/// The cycles that an instruction waits for the one that it needs.
const LATENCY: i64 = 4;

/// The most instructions of one point that are taken to follow each other.
const LONGEST_CHAIN: i64 = 400;

/// The instructions that a block does in a cycle, when it has its share of waits for memory.
const THROUGHPUT: i64 = 16;

/// The most points of a kernel that are written out for a thread that works alone.
const MOST_LONE_POINTS: i64 = 32;

/// Some tens of milliseconds.
const LONGEST_KERNEL: i64 = 1 << 26;

/// Each is a parameter, of which a kernel cannot have many more.
const MOST_BUFFERS: usize = 256;

#[derive(Clone, Copy)]
pub struct Plan {
    pub threads: i64,
    /// After so many of any of its loops the kernel must pause, if they can have so many.
    pub most_trips: Option<i64>,
}

/// The time of some steps: as launches, in one block, and in one thread.
#[derive(Clone, Copy, Default)]
struct Time {
    launched: i64,
    together: i64,
    alone: i64,
}

impl Plan {
    /// Nothing, unless `op` is a loop that should be one kernel.
    pub fn of(op: Op, gpu: GpuTarget) -> Result<Option<Self>> {
        let ops = chain([op], host_ops(op)).collect_vec();
        let loops = ops.iter().copied().filter(|op| op.is("loom.loop")).collect_vec();
        let buffers = ops.iter().flat_map(|op| op.operands()).map(|it| unviewed(it).0).unique();
        if !op.is("loom.loop") || loops.len() > MOST_LOOPS || buffers.count() > MOST_BUFFERS {
            return Ok(None);
        }
        // With each step taken once, and as often as it is known to be.
        let (mut once, mut whole, mut largest) = (Time::default(), Time::default(), 0);
        for step in ops {
            let work = match step.name() {
                "loom.kernel" => Work::of(step)?,
                "loom.copy" | "loom.loop" => Some(Work::of_copies(&step.operands())),
                "loom.alloc" | "loom.data" | "loom.view" | "loom.switch" | "loom.yield" => continue,
                _ => None,
            };
            let Some(work) = work else { return Ok(None) };
            let around = step.ancestors().filter(|outer| loops.contains(outer));
            let time = Time::of(step, work);
            once.add(time, 1);
            whole.add(time, around.filter_map(trips).fold(1, i64::saturating_mul));
            largest = largest.max(work.instructions);
        }

        let is_alone = whole.alone <= whole.together;
        let [trip, time] = [once, whole].map(|it| if is_alone { it.alone } else { it.together });
        let is_short = time <= LONGEST_KERNEL && loops.into_iter().all(|it| trips(it).is_some());
        Ok((time <= whole.launched && trip < LONGEST_KERNEL).then(|| Self {
            threads: if is_alone { 1 } else { threads_for(largest, gpu) },
            most_trips: (!is_short).then(|| LONGEST_KERNEL / trip.max(1)),
        }))
    }
}

impl Time {
    fn of(step: Op, Work { instructions, points }: Work) -> Self {
        let launched = match step.name() {
            // The host may have to wait for the predicate, and its own counting is not free.
            "loom.loop" => trips(step).map_or(WAIT / 2, |_| LAUNCH / 4),
            "loom.kernel" if is_counting(step) => 0,
            _ => LAUNCH,
        };
        // Threads share the steps of long folds.
        let chain = points.map_or(0, |points| instructions / points.max(1)).min(LONGEST_CHAIN);
        let is_few = points.is_some_and(|points| points <= MOST_LONE_POINTS);
        Self {
            launched,
            together: MEETING + (chain * LATENCY).max(instructions / THROUGHPUT),
            alone: if is_few { instructions.saturating_mul(2) } else { i64::MAX },
        }
    }

    fn add(&mut self, other: Self, times: i64) {
        self.launched = self.launched.saturating_add(other.launched.saturating_mul(times));
        self.together = self.together.saturating_add(other.together.saturating_mul(times));
        self.alone = self.alone.saturating_add(other.alone.saturating_mul(times));
    }
}

fn trips(repeat: Op) -> Option<i64> {
    repeat.attribute(TRIPS).and_then(Attr::as_i64).map(|trips| trips.max(1))
}

/// Whether a kernel is likely to be one that the host would run itself.
fn is_counting(kernel: Op) -> bool {
    let is_count = |it: &Value| it.shape().count() == 1 && !it.shape().element().real().is_float();
    let Buffers { ins, outs } = Buffers::of(kernel);
    chain(&ins, &outs).all(is_count)
}
