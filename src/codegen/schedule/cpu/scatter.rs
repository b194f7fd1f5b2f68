//! The two ways in which threads share a scatter whose updates may meet in one element.
//!
//! | Way | First launch | Second launch | Suits |
//! |---|---|---|---|
//! | Privatize | Each task scatters into a copy of its own | The copies are combined | A small array |
//! | Partition | Each task sorts its updates into buckets, by where they go | Each task applies one bucket | A large one |
//!
//! A partition keeps the order of the updates to each element, and so works for any combiner.
//! It also gives the bits of one plain loop, which a device with few threads runs in its place.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::blocking::{Blocking, Role, block_length};
use super::loops::{self, Band, Collisions, LoopNest, Loops, Origin};
use super::{SCRATCH_HEADER_BYTES, Scheduler, most_steps};
use crate::codegen::graph::index::{Atom, Index, Var, ceil_div, ceil_power_of_two};
use crate::codegen::graph::scalarize::Scatter;
use crate::codegen::graph::{Access, Combiner, Expr, Fold, Graph, Memory, Nest, Node, volume};
use crate::codegen::schedule::machine::Level;
use crate::codegen::schedule::text::{illegal, is_default, legal};
use crate::codegen::schedule::{Cost, LINE_BYTES, Machine, Traffic};
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{I32, I64};
use crate::types::Result;

/// After so many cache lines in a row, the processor fetches the next ones by itself.
const PREFETCHED_LINES: usize = 4;

/// Buckets pass from core to core, which their estimate leaves out. So they must promise to be
/// this many times as fast as one loop.
const LEAST_GAIN: f64 = 2.0;

/// The access, the values and the combiner of a scatter's update.
fn update(graph: &Graph, scatter: &Scatter) -> (Access, Vec<Node>, Combiner) {
    match graph.expr(scatter.nest.roots[0]).clone() {
        Expr::Update(access, values, combiner) => (access, values, combiner),
        _ => unreachable!("the root of a scatter is an update"),
    }
}

/// The plan that scatters into a copy for each task of `loops`, and the nest that combines those.
pub fn privatize(
    scheduler: &mut Scheduler,
    scatter: &Scatter,
    loops: &Loops,
) -> Result<(LoopNest, Nest)> {
    let Scheduler { graph, machine, workspace, .. } = scheduler;
    let (access, values, combiner) = update(graph, scatter);
    let (ty, identity) = (graph.ty(values[0]), combiner.identity_bits(&graph.types(&values)));
    let Some(&[identity]) = identity.as_deref() else {
        return Err(illegal(
            "only a scatter of one array whose combiner has an identity has copies",
        ));
    };
    let mut plan = LoopNest::plan(graph, &scatter.nest, loops, Collisions::RuledOut)?;
    legal!(plan.tasks.count() > 1, "there must be several copies");

    let pitch = ceil_div(scatter.size, LINE_BYTES) * LINE_BYTES;
    let [task, copy] = [plan.tasks.count(); 2].map(|count| graph.var(count));
    let (memory, element) =
        (workspace.reserve(pitch.saturating_mul(task.extent), ty), graph.var(scatter.size));
    let identity = graph.constant(ty, identity);
    let fill = graph.store(memory, Index::from(task) * pitch + element, identity);
    let offset = access.offset.clone() + Index::from(task) * pitch;
    let own = Access { memory, offset, guard: access.guard };
    plan.bands[0].roots = vec![graph.add(Expr::Update(own, values, combiner.clone()), ty)];
    let loops = vec![(element, Role::Vector(machine.lanes(ty)))];
    plan.bands.insert(0, Band { loops, roots: vec![fill] });
    plan.origin = Some(Origin::Task(task));

    let (vars, index) = graph.sweep(&[scatter.size]);
    let load =
        |graph: &mut Graph, memory, offset| graph.add(Expr::Load(Access::new(memory, offset)), ty);
    let inputs = vec![load(graph, memory, Index::from(copy) * pitch + index[0].clone())];
    let initial = vec![load(graph, access.memory, index[0].clone())];
    let total = graph.looped_fold(Fold::new(vec![copy], inputs, initial, combiner))[0];
    Ok((plan, Nest { vars, roots: vec![graph.store(access.memory, index[0].clone(), total)] }))
}

/// The loops of `serial` cut into so many `copies` along the updates.
pub fn with_copies(graph: &Graph, scatter: &Scatter, serial: &Loops, copies: i64) -> Loops {
    let update = graph.expr(scatter.nest.roots[0]);
    let steps = serial.order.iter().map(|it| (scatter.nest.vars[it.axis], it.lanes.unwrap_or(1)));
    let tasks = Blocking::of(steps.filter(|&(var, _)| !update.updates_own_elements(var)), copies);
    let mut loops = serial.clone();
    loops.order.iter_mut().for_each(|it| it.task = tasks.cut(scatter.nest.vars[it.axis]));
    loops
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    /// The updates that one task sorts. A window of updates counts as one.
    pub task: i64,
    /// A power of two.
    pub buckets: i64,
    /// Buckets take turns with stretches of so many elements, which is a power of two too.
    pub stretch: i64,
    /// For the last loop over a window.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lanes: Option<i64>,
    /// How many entries ahead to ask for the start of a window, which may lie anywhere.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefetch: Option<i64>,
    /// With fewer threads than this, the first task applies the updates as they come.
    #[serde(default, skip_serializing_if = "is_default")]
    pub threads: Option<i64>,
}

/// The plan for both launches of a [`Partition`].
#[derive(Clone)]
pub struct Buckets {
    /// Over the updates, in their order, and the tasks that sort them.
    pub entry: Var,
    pub parts: Blocking,
    /// The bucket of an entry. The one after the last is for those that are out of bounds.
    pub bucket: Node,
    pub count: i64,
    /// For each part, the first slot of each bucket and of that last one.
    pub starts: Memory,
    /// A task's next slot for each bucket.
    pub cursors: Memory,
    /// Over the sorted entries, and the stores that put an entry in one.
    pub slot: Var,
    pub stores: Vec<Node>,
    /// Applies the entry in a slot.
    pub apply: Band,
    /// Loads whose addresses are fetched before that.
    pub ahead: Vec<Node>,
    /// The fewest threads for which to use the buckets, and the loops to run instead.
    pub direct: Option<(i64, Band)>,
}

/// The loops of a scatter over its entries, and those over the window of one.
fn entries_and_window(graph: &Graph, scatter: &Scatter) -> (Vec<Var>, Vec<Var>) {
    let (update, access) = (graph.expr(scatter.nest.roots[0]), update(graph, scatter).0);
    let data = access.offset.atoms().into_iter().filter(|atom| !matches!(atom, Atom::Var(_)));
    let moving = data.flat_map(Atom::vars).collect_vec();
    scatter.nest.vars.iter().partition(|&&var| {
        moving.contains(&&var) || access.guard.depends(var) || !update.updates_own_elements(var)
    })
}

impl Buckets {
    pub fn plan(scheduler: &mut Scheduler, scatter: &Scatter, schedule: Partition) -> Result<Self> {
        let Scheduler { graph, machine, workspace, .. } = scheduler;
        let Partition { task, buckets: count, stretch, lanes, prefetch, threads } = schedule;
        let is_power = |it: i64| (1..=1 << 20).contains(&it) && it.count_ones() == 1;
        legal!(is_power(count) && is_power(stretch), "buckets and stretches go by powers of two");
        let (entries, window) = entries_and_window(graph, scatter);
        let total = volume(&entries);
        legal!(
            (2..1 << 31).contains(&total) && (1..=total).contains(&task),
            "it cannot cut {total} updates so"
        );

        let [entry, slot] = [total; 2].map(|extent| graph.var(extent));
        let extents = entries.iter().map(|var| var.extent).collect_vec();
        let point = entries.iter().copied().zip(Index::from(entry).unravel(&extents)).collect_vec();
        let root = graph.substitute(&scatter.nest.roots, &point)[0];
        let Expr::Update(access, values, combiner) = graph.expr(root).clone() else {
            unreachable!()
        };
        let within: Index =
            window.iter().map(|&var| Index::from(var) * access.offset.weight(var)).sum();
        let key = access.offset.clone() - within.clone();
        let ty = if key.most().max(-key.least()) < 1 << 31 { I32 } else { I64 };
        let key = graph.position(key, ty);

        let [shift, mask, none] =
            [stretch.ilog2().into(), count - 1, count].map(|it| graph.constant(ty, it as u128));
        let turn = graph.apply(Elementwise::ShiftRightLogical, &[key, shift], ty);
        let bucket = graph.apply(Elementwise::And, &[turn, mask], ty);
        let bucket = graph.choose(access.guard, bucket, none);

        // An entry holds its values, or its number if they are a whole window.
        let carried = if window.is_empty() {
            values.clone()
        } else {
            vec![graph.position(entry.into(), I32)]
        };
        let (stores, mut loads) = workspace.carry(graph, &[slot], &[&[key], &carried[..]].concat());
        let offset = graph.clamped(loads.remove(0), 0, scatter.size - 1 - within.most()) + within;
        if !window.is_empty() {
            let number = graph.clamped(loads[0], 0, total - 1);
            loads = graph.substitute(&values, &[(entry, number)]);
        }
        let update = Expr::Update(Access::new(access.memory, offset), loads, combiner);
        let roots = vec![graph.add(update, graph.ty(root))];
        let mut loops = window.iter().map(|&var| (var, Role::Plain)).collect_vec();
        if let Some(lanes) = lanes {
            let last =
                loops.last_mut().filter(|it| loops::allows_lanes(graph, &roots, &window, it.0));
            last.ok_or_else(|| illegal("its windows cannot have lanes"))?.1 =
                Role::Vector(most_steps(lanes)?);
        }
        let ahead = match prefetch {
            Some(entries) => later_lines(graph, &roots, (slot, most_steps(entries)?), &window),
            None => Vec::new(),
        };
        let direct = threads.map(|threads| {
            let (roots, lanes) = (scatter.nest.roots.clone(), Role::Vector(machine.lanes(I32)));
            let has_lanes =
                |var| window.is_empty() && loops::allows_lanes(graph, &roots, &entries, var);
            let role = |&var: &Var| (var, if has_lanes(var) { lanes } else { Role::Plain });
            (
                threads,
                Band { loops: entries.iter().map(role).chain(loops.clone()).collect(), roots },
            )
        });
        let parts = Blocking(vec![(entry, task)]);
        let starts = workspace.reserve(parts.count() * (count + 1), I32);
        let (cursors, apply) = (Memory::Scratch(SCRATCH_HEADER_BYTES), Band { loops, roots });
        Ok(Self {
            entry,
            parts,
            bucket,
            count,
            starts,
            cursors,
            slot,
            stores,
            apply,
            ahead,
            direct,
        })
    }

    /// That of sorting, and that of applying.
    pub fn costs(&self, graph: &Graph, machine: &Machine) -> [Cost; 2] {
        let entries = self.entry.extent as f64;
        let bytes =
            entries * self.stores.iter().map(|&it| graph.ty(it).bytes() as f64).sum::<f64>();
        // It reads the indices twice, and writes each bucket as a stream of its own.
        let each = (graph.size(&[self.bucket]) + graph.size(&self.stores) + 8) as f64;
        let moving = 3.0 * machine.transfer(Traffic::in_order(bytes), 2.0 * bytes);
        let segments = (self.parts.count() * self.count) as f64;
        let nanos = machine
            .overlapped(machine.nanos((entries * each + segments) / machine.issue_width), moving);
        let sorting = Cost {
            nanos,
            tasks: self.parts.count(),
            repeated_nanos: 0.0,
            instructions: 2.0 * each,
        };

        let loops = [&[(self.slot, Role::Plain)], &self.apply.loops[..]].concat();
        let band = Band { loops, roots: self.apply.roots.clone() };
        // The array that one bucket updates is so many times smaller.
        let levels =
            machine.levels.map(|it| Level { bytes: it.bytes.saturating_mul(self.count), ..it });
        let local =
            if self.apply.loops.is_empty() { Machine { levels, ..*machine } } else { *machine };
        let mut applying = LoopNest::of(band, Default::default(), false).cost(graph, &local, false);
        // It jumps to the slots of each part, and to the window of each entry.
        let jumps = segments + if self.apply.loops.is_empty() { 0.0 } else { entries };
        applying.nanos +=
            moving / 3.0 + machine.nanos(jumps * machine.levels[2].latency_cycles / 2.0);
        [sorting, Cost { tasks: self.count, ..applying }]
    }
}

/// A load from each of the first cache lines that `roots` touch so many `entries` after a `slot`.
fn later_lines(
    graph: &mut Graph,
    roots: &[Node],
    (slot, entries): (Var, i64),
    window: &[Var],
) -> Vec<Node> {
    let Some(&last) = window.last() else { return Vec::new() };
    let later = graph.position(Index::from(slot) + entries, I32);
    let later = graph.clamped(later, 0, slot.extent - 1);
    let mut lines = Vec::new();
    for node in graph.varying(roots, &[last]) {
        let Some(access) = graph.expr(node).access().cloned() else { continue };
        let ty = graph.ty(node);
        let load = graph.add(Expr::Load(Access::new(access.memory, access.offset)), ty);
        let starts = (0..last.extent).step_by(LINE_BYTES as usize / ty.bytes());
        for start in starts.take(PREFETCHED_LINES) {
            let at = window.iter().map(|&var| (var, if var == last { start } else { 0 }.into()));
            lines.extend(
                graph.substitute(&[load], &at.chain([(slot, later.clone())]).collect_vec()),
            );
        }
    }
    lines
}

/// The ways to partition a scatter that takes `nanos` on one thread.
pub fn partitions(scheduler: &mut Scheduler, scatter: &Scatter, nanos: f64) -> Vec<Partition> {
    let Scheduler { graph, machine, .. } = &*scheduler;
    let ((entries, window), root) = (entries_and_window(graph, scatter), scatter.nest.roots[0]);
    let (total, wanted) = (volume(&entries), machine.tasks_for(nanos).min(4 * machine.cores[1]));
    let buckets = ceil_power_of_two(wanted).min(2 * ceil_power_of_two(machine.cores[1]));
    // Stretches are short enough for each bucket to get several, and share no cache line.
    let line = LINE_BYTES / graph.ty(root).bytes() as i64;
    let stretch = ceil_power_of_two((scatter.size / (4 * buckets)).clamp(line, 64 * line));
    let has_lanes = window.last().is_some_and(|&var| !graph.expr(root).needs_one_at_a_time(var));
    let lanes = has_lanes.then(|| 2 * machine.lanes(graph.ty(root)));
    let tasks = [wanted, wanted / 4, wanted / 16].map(|parts| block_length(total, parts, 1));
    let prefetch = has_lanes.then_some(machine.overlapped_misses as i64);
    let partition = |task| {
        let always = Partition { task, buckets, stretch, lanes, prefetch, threads: None };
        let costs = Buckets::plan(scheduler, scatter, always).ok()?;
        let costs = costs.costs(&scheduler.graph, &scheduler.machine);
        let threads = LEAST_GAIN * (costs[0].nanos + costs[1].nanos) / nanos;
        Some(Partition { threads: Some(threads.ceil().max(2.0) as i64), ..always })
    };
    tasks.into_iter().dedup().filter_map(partition).collect()
}
