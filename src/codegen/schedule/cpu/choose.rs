//! Lists the schedules that a fusion could have on a CPU, the best first.

use itertools::Itertools;

use super::blocking::Role;
use super::loops::{self, Collisions, Loop, Loops};
use super::{Schedule, Scheduler, chain, collisions, product, scan, scatter, sort, split};
use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::scalarize::{Computation, Scatter};
use crate::codegen::graph::{Nest, volume};
use crate::codegen::schedule::Estimate;

/// The scalar instructions of a kernel that the host program may hold itself.
const LARGEST_INLINE_KERNEL: i64 = 1500;

/// So few results fit in scalar registers.
const MOST_SCALAR_RESULTS: i64 = 8;

/// The instructions that the math functions of one kernel may come to, if each is written out.
const LARGEST_INLINE_MATH: i64 = 400;

/// What a call from Python takes anyway.
const UNNOTICED_NANOS: f64 = 3000.0;

/// What a schedule is chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    /// As plain as can be: one lane and one task. This is `-O0`.
    Plain,
    Fast,
    /// Fast, for a kernel that runs once among others, with which it can share math functions.
    FastOnce,
    /// The least code, if the kernel then still takes no time that anyone notices.
    Frugal,
}

type Candidates = Vec<(Schedule, Estimate)>;

impl Scheduler {
    pub fn candidates(&mut self, computation: &Computation, goal: Goal) -> Vec<Schedule> {
        if goal == Goal::Plain {
            return vec![plain(computation)];
        }
        let (graph, roots) = (&self.graph, computation.roots());
        let work = computation.nest().map_or(i64::MAX, |nest| graph.work(nest));
        let nodes = graph.reachable(roots).into_iter();
        let math: i64 = nodes.filter(|&it| graph.is_math(it)).map(|it| graph.cost(it)).sum();
        let is_brief = self.machine.arithmetic(work) <= UNNOTICED_NANOS;
        self.calls_math =
            math > LARGEST_INLINE_MATH || math > 0 && is_brief && goal == Goal::FastOnce;

        let is_inline = work <= LARGEST_INLINE_KERNEL;
        let mut found = match computation {
            _ if is_inline => self.tiny(computation),
            Computation::Nest(nest) => self.for_nest(nest),
            Computation::Scatter(scatter) => self.for_scatter(computation, scatter),
            Computation::Scan(scan) => {
                let schedules = scan::candidates(self, scan).into_iter().map(Schedule::Scan);
                self.estimated(computation, schedules)
            }
            Computation::Sort(sort) => {
                let schedules = sort::candidates(self, sort).into_iter().map(Schedule::Sort);
                self.estimated(computation, schedules)
            }
        };
        Estimate::rank(&mut found);
        // The order of a sum follows from the schedule, and must not depend on a setting.
        if goal == Goal::Frugal
            && !matches!(computation, Computation::Scan(_) | Computation::Scatter(_))
            && !self.graph.has_inexact_fold(roots)
        {
            let size = |it: &Estimate| {
                if it.nanos[0] <= UNNOTICED_NANOS { it.instructions } else { f64::INFINITY }
            };
            found.sort_by(|a, b| size(&a.1).total_cmp(&size(&b.1)));
        }
        let wrap = |(schedule, _)| {
            let schedule =
                if self.calls_math { Schedule::CallMath(Box::new(schedule)) } else { schedule };
            if is_inline { Schedule::Inline(Box::new(schedule)) } else { schedule }
        };
        found.into_iter().map(wrap).collect()
    }

    /// Those of `schedules` that are legal, each with its estimate.
    fn estimated(
        &mut self,
        computation: &Computation,
        schedules: impl IntoIterator<Item = Schedule>,
    ) -> Candidates {
        let estimate = |schedule| {
            let stages = self.stages(computation, &schedule).ok()?;
            Some((schedule, self.estimate(&stages)))
        };
        schedules.into_iter().filter_map(estimate).collect()
    }

    /// For a kernel that is inlined, and so has one task and no scratch memory to set up.
    fn tiny(&mut self, computation: &Computation) -> Candidates {
        let Some(nest) = computation.nest() else { return Vec::new() };
        let is_scalar = volume(&nest.vars) <= MOST_SCALAR_RESULTS
            && self.graph.work(nest) < LARGEST_INLINE_KERNEL / 4;
        let scalar = self.estimated(computation, is_scalar.then_some(Schedule::Unrolled));
        if !scalar.is_empty() {
            return scalar;
        }
        let mut found = self.loops(nest, Collisions::Possible);
        found.retain_mut(|(schedule, _)| {
            let Schedule::Loops(loops) = schedule else { return false };
            loops.order.iter_mut().for_each(|it| it.task = None);
            loops.epilogue.is_empty()
        });
        found
    }

    fn loops(&mut self, nest: &Nest, meet: Collisions) -> Candidates {
        let found = loops::candidates(self, nest, meet).into_iter();
        found.map(|(loops, cost)| (Schedule::Loops(loops), self.machine.estimate(cost))).collect()
    }

    /// The schedules in which no fold is split, the best first.
    pub(super) fn unsplit(&mut self, nest: &Nest) -> Candidates {
        let mut found = self.loops(nest, Collisions::Possible);
        let products = product::candidates(self, nest).into_iter();
        found.extend(products.map(|(product, estimate)| (Schedule::Product(product), estimate)));
        Estimate::rank(&mut found);
        found
    }

    fn for_nest(&mut self, nest: &Nest) -> Candidates {
        let chains = chain::candidates(self, nest).into_iter().map(Schedule::Chain).collect_vec();
        let chains = self.estimated(&Computation::Nest(nest.clone()), chains);
        if !chains.is_empty() {
            return chains;
        }
        let mut found = self.unsplit(nest);
        let (machine, [one, _, many]) = (self.machine, found[0].1.nanos);
        let speedup = (one / (many - machine.barrier_nanos).max(1.0)) as i64;
        // Even with enough tasks, a split may save each thread from packing what the others do.
        let fold = split::longest_fold(&self.graph, nest);
        let Some(fold) = fold.filter(|_| {
            machine.wants_more_tasks(one, speedup.max(1)) && 4 * speedup < 3 * machine.cores[1]
        }) else {
            return found;
        };
        let vars = self.graph.fold_at(fold).vars.clone();
        let most = machine.tasks_for(one).min(4 * machine.cores[1]);
        let counts = [most, most / 4, ceil_div(2 * machine.cores[1], speedup.max(1)).min(most / 8)];
        let lengths = counts.into_iter().filter_map(|count| split::part_steps(&vars, count.max(2)));
        for steps in lengths.unique().collect_vec() {
            let Ok(nests) = split::split(&mut self.graph, &mut self.workspace, nest, steps) else {
                continue;
            };
            let (parts, (join, joining)) =
                (self.unsplit(&nests[0]), self.unsplit(&nests[1]).remove(0));
            for (parts, estimate) in parts.into_iter().take(2) {
                let (parts, join) = (Box::new(parts), Box::new(join.clone()));
                found.push((Schedule::SplitK { steps, parts, join }, estimate + joining));
            }
        }
        found
    }

    fn for_scatter(&mut self, computation: &Computation, scatter: &Scatter) -> Candidates {
        let mut found = self.loops(&scatter.nest, collisions(computation));
        Estimate::rank(&mut found);
        let (machine, (best, Estimate { nanos: [one, _, many], .. })) =
            (self.machine, found[0].clone());
        let (Schedule::Loops(serial), speedup) = (best, (one / many) as i64) else { return found };
        if !machine.wants_more_tasks(one, speedup.max(1)) {
            return found;
        }
        let mut schedules = scatter::partitions(self, scatter, one)
            .into_iter()
            .map(Schedule::Partition)
            .collect_vec();
        let most = machine.tasks_for(one).min(2 * machine.cores[1]);
        for copies in [most, most / 2, most / 8, most / 32].into_iter().filter(|&it| it > 1) {
            let updates = scatter::with_copies(&self.graph, scatter, &serial, copies);
            if let Ok((_, nest)) = scatter::privatize(self, scatter, &updates) {
                let join = Box::new(self.unsplit(&nest).remove(0).0);
                schedules.push(Schedule::Privatize { updates, join });
            }
        }
        found.extend(self.estimated(computation, schedules));
        found
    }
}

fn plain(computation: &Computation) -> Schedule {
    let order = |count: usize| (0..count).map(|axis| Loop::new(axis, Role::Plain, None)).collect();
    match computation {
        Computation::Nest(nest) | Computation::Scatter(Scatter { nest, .. }) => {
            Schedule::Loops(Loops { order: order(nest.vars.len()), ..Loops::default() })
        }
        Computation::Scan(scan) => {
            Schedule::Scan(scan::Scan { order: order(scan.nest.vars.len() + 1) })
        }
        Computation::Sort(_) => Schedule::Sort(sort::Sort {
            by: sort::Algorithm::Merge,
            lanes: 1,
            task: None,
            piece: None,
        }),
    }
}
