//! Whether a loop is faster in one block of a GPU than as launches, and with how many threads.

use itertools::{Itertools, chain};

use crate::codegen::gpu::persistent::{MOST_LOOPS, threads_for};
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::graph::volume;
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::gpu::MOST_SERIAL_POINTS;
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::buffers::{Buffers, TRIPS, unviewed};
use crate::ir::{Attr, Op, Opcode, Value};
use crate::passes::analysis::storage::host_ops;
use crate::types::Result;

/// The most instructions of one point that are taken to follow each other.
const LONGEST_CHAIN: i64 = 400;

/// The longest that a kernel may keep a program from being cancelled.
const LONGEST_KERNEL_NANOS: f64 = 45e6;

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
    launched: f64,
    together: f64,
    alone: f64,
}

#[derive(Clone, Copy)]
struct Work {
    instructions: i64,
    /// The points of its loops, if a single thread can take them.
    points: Option<i64>,
}

impl Work {
    /// That of a `loom.kernel`, unless it must be launched.
    fn of(kernel: Op) -> Result<Option<Self>> {
        let (graph, computation) = Computation::read(kernel)?;
        Ok(match &computation {
            _ if !graph.kept_rows(computation.roots()).is_empty() => None,
            Computation::Scan(scan) => {
                let each = graph.size(&scan.nest.roots) + 8 * scan.combiner.cost();
                let count = volume(&scan.nest.vars) * scan.along.extent;
                Some(Self { instructions: count.saturating_mul(each), points: None })
            }
            _ => computation.nest().map(|nest| Self {
                instructions: graph.work(nest),
                points: Some(volume(&nest.vars)),
            }),
        })
    }

    /// That of copying each of `buffers` but the last to the next.
    fn of_copies(buffers: &[Value]) -> Self {
        let counts = buffers.iter().skip(1).map(|buffer| buffer.shape().count());
        let count = counts.fold(0, i64::saturating_add);
        Self { instructions: count.saturating_mul(2), points: Some(count) }
    }
}

impl Plan {
    /// Nothing, unless `op` is a loop that should be one kernel.
    pub fn of(op: Op, gpu: GpuTarget, machine: &Machine) -> Result<Option<Self>> {
        let ops = chain([op], host_ops(op)).collect_vec();
        let loops = ops.iter().copied().filter(|op| op.is(Opcode::Loop)).collect_vec();
        let buffers = ops.iter().flat_map(|op| op.operands()).map(|it| unviewed(it).0).unique();
        if !op.is(Opcode::Loop) || loops.len() > MOST_LOOPS || buffers.count() > MOST_BUFFERS {
            return Ok(None);
        }
        // With each step taken once, and as often as it is known to be.
        let (mut once, mut whole, mut largest) = (Time::default(), Time::default(), 0);
        for step in ops {
            let work = match step.opcode() {
                Opcode::Kernel => Work::of(step)?,
                Opcode::Copy | Opcode::Loop => Some(Work::of_copies(&step.operands())),
                Opcode::Alloc | Opcode::Data | Opcode::View | Opcode::Switch | Opcode::Yield => {
                    continue;
                }
                _ => None,
            };
            let Some(work) = work else { return Ok(None) };
            let around = step.ancestors().filter(|outer| loops.contains(outer));
            let time = Time::of(step, work, machine);
            once.add(time, 1.0);
            whole.add(time, around.filter_map(trips).map(|trips| trips as f64).product());
            largest = largest.max(work.instructions);
        }

        let is_alone = whole.alone <= whole.together;
        let [trip, time] = [once, whole].map(|it| if is_alone { it.alone } else { it.together });
        let is_short =
            time <= LONGEST_KERNEL_NANOS && loops.into_iter().all(|it| trips(it).is_some());
        Ok((time <= whole.launched && trip < LONGEST_KERNEL_NANOS).then(|| Self {
            threads: if is_alone { 1 } else { threads_for(largest, gpu) },
            most_trips: (!is_short).then(|| (LONGEST_KERNEL_NANOS / trip.max(1.0)) as i64),
        }))
    }
}

impl Time {
    fn of(step: Op, Work { instructions, points }: Work, machine: &Machine) -> Self {
        let launched = match step.opcode() {
            // The host may have to wait for the predicate, and its own counting is not free.
            Opcode::Loop => {
                trips(step).map_or(machine.readback_nanos / 2.0, |_| machine.launch_nanos / 4.0)
            }
            Opcode::Kernel if is_counting(step) => 0.0,
            _ => machine.launch_nanos,
        };
        // Threads share the steps of long folds.
        let chain = points.map_or(0, |points| instructions / points.max(1)).min(LONGEST_CHAIN);
        let waiting = machine.nanos(chain as f64 * machine.latency_cycles);
        // One block has too few warps to hide its waits, and reaches an eighth of a core's rate.
        let together = machine.barrier_nanos + waiting.max(8.0 * machine.arithmetic(instructions));
        let is_few = points.is_some_and(|points| points <= MOST_SERIAL_POINTS);
        let alone = machine.nanos(instructions as f64 * machine.latency_cycles / 2.0);
        Self { launched, together, alone: if is_few { alone } else { f64::INFINITY } }
    }

    fn add(&mut self, other: Self, times: f64) {
        self.launched += other.launched * times;
        self.together += other.together * times;
        self.alone += other.alone * times;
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
