//! The schedule for inclusive prefixes along an axis.
//!
//! Threads share a long scan in three launches: the total of each part, the scan of those totals,
//! and the scan of each part from the total of all before it.

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::Scheduler;
use super::blocking::{Blocking, Role, block_length};
use super::loops::{self, Band, Loop, LoopNest};
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::scalarize::{self, SHORTEST_REORDERED_SCAN};
use crate::codegen::graph::{Access, Expr, Graph, Nest, Node, volume, widened};
use crate::codegen::schedule::text::{illegal, legal};
use crate::codegen::schedule::{Cost, Machine};
use crate::types::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    /// The loops over the other axes, and last the loop along the scan.
    pub order: Vec<Loop>,
}

/// The plan for one launch of a [`Scan`].
#[derive(Clone)]
pub struct ScanNest {
    pub scan: scalarize::Scan,
    /// The loops over the other axes and the parts.
    pub loops: Vec<(Var, Role)>,
    pub along: Role,
    pub tasks: Blocking,
    pub part: Option<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub var: Var,
    pub length: i64,
    pub phase: Phase,
}

#[derive(Clone)]
pub enum Phase {
    /// Only the part's totals are stored, here.
    Reduce(Vec<Access>),
    /// The part goes on from these totals, unless it is the first.
    Resume(Vec<Node>),
}

impl ScanNest {
    pub fn plan(
        scheduler: &mut Scheduler,
        scan: &scalarize::Scan,
        schedule: &Scan,
    ) -> Result<Vec<Self>> {
        let Scheduler { graph, workspace, .. } = scheduler;
        let (vars, along) = (&scan.nest.vars, scan.along);
        let (mut loops, mut tasks) =
            Loop::resolve(&schedule.order, &[&vars[..], &[along]].concat())?;
        let Some((_, role)) = loops.pop_if(|it| it.0 == along) else {
            return Err(illegal("the scan's own loop must be the last"));
        };
        legal!(schedule.order.iter().all(|it| it.unroll.is_none()), "a scan unrolls no loop");
        let length = tasks.0.pop_if(|it| it.0 == along).map(|it| it.1);
        let is_in_order = role == Role::Plain && length.is_none();
        legal!(
            is_in_order || along.extent >= SHORTEST_REORDERED_SCAN,
            "a short scan keeps its order"
        );
        let whole = Self { scan: scan.clone(), loops, along: role, tasks, part: None };
        let Some(length) = length else { return Ok(vec![whole]) };

        // The totals before part p are in slot p.
        let (count, types) = (ceil_div(along.extent, length), graph.types(&scan.nest.roots));
        let rooms =
            types.iter().map(|&ty| workspace.reserve(count * volume(vars), ty)).collect_vec();
        let slots = |part: Index| {
            let offset = part * volume(vars) + Index::over(vars);
            rooms.iter().map(|&room| Access::new(room, offset.clone())).collect_vec()
        };
        let loads = |graph: &mut Graph, part: Index| {
            izip!(slots(part), &types).map(|(at, &ty)| graph.add(Expr::Load(at), ty)).collect_vec()
        };
        let in_parts = |var: Var, phase| Self {
            loops: [&[(var, Role::Plain)], &whole.loops[..]].concat(),
            tasks: Blocking([&[(var, 1)], &whole.tasks.0[..]].concat()),
            part: Some(Part { var, length, phase }),
            ..whole.clone()
        };
        let [earlier, step, part] = [count - 1, count - 1, count].map(|extent| graph.var(extent));
        let reduce = in_parts(earlier, Phase::Reduce(slots(Index::from(earlier) + 1)));
        let resume = in_parts(part, Phase::Resume(loads(graph, part.into())));

        let totals = izip!(slots(Index::from(step) + 1), loads(graph, Index::from(step) + 1));
        let roots = totals.map(|(at, total)| graph.store(at.memory, at.offset, total)).collect();
        let (nest, combiner) = (Nest { vars: vars.clone(), roots }, scan.combiner.clone());
        let scan = scalarize::Scan { nest, along: step, combiner, types };
        let between = Self { scan, along: Role::Plain, tasks: Blocking::default(), ..whole };
        Ok([Some(reduce), (count > 2).then_some(between), Some(resume)]
            .into_iter()
            .flatten()
            .collect())
    }

    pub fn cost(&self, graph: &Graph, machine: &Machine, calls_math: bool) -> Cost {
        let scalarize::Scan { nest, along, combiner, .. } = &self.scan;
        let is_own = |it: &&(Var, Role)| nest.vars.contains(&it.0);
        let loops =
            self.loops.iter().filter(is_own).copied().chain([(*along, self.along)]).collect_vec();
        let roots = match &self.part {
            Some(Part { phase: Phase::Reduce(_), .. }) => {
                scalarize::Scan::split(graph, &nest.roots).1
            }
            _ => nest.roots.clone(),
        };
        let lanes = loops.iter().map(|it| it.1.step().min(it.0.extent)).product::<i64>();
        let band = LoopNest::of(Band { loops, roots }, Default::default(), false);
        let moving = band.cost(graph, machine, calls_math);

        // Along the lanes, each round of doubling is a shuffle and a combination.
        let vectors = ceil_div(lanes, machine.lanes(widened(graph.ty(nest.roots[0]))));
        let rounds = i64::from(self.along.step().ilog2());
        let instructions =
            (vectors * (rounds * (combiner.cost() + 1) + 2 * combiner.cost())) as f64;
        let cycles = (instructions / machine.issue_width).max(machine.latency_cycles);
        let tiles = volume(&nest.vars) as f64 * along.extent as f64 / lanes as f64;
        Cost {
            nanos: machine.overlapped(machine.nanos(tiles * cycles), moving.nanos),
            tasks: self.tasks.count(),
            repeated_nanos: 0.0,
            instructions: moving.instructions + instructions,
        }
    }
}

/// Lanes go across neighbouring scans if there are such, and otherwise along the one.
pub fn candidates(scheduler: &Scheduler, scan: &scalarize::Scan) -> Vec<Scan> {
    let Scheduler { graph, machine, calls_math, .. } = scheduler;
    let (Nest { vars, roots }, along) = (&scan.nest, scan.along);
    let width = machine.common_lanes(graph, &graph.reachable(roots));
    let offset = &scalarize::Scan::split(graph, roots).0[0].offset;
    let across = vars.last().copied().filter(|&var| offset.weight(var) == 1);
    let role = |var| if across == Some(var) { Role::Vector(4 * width) } else { Role::Plain };
    let loops = vars.iter().map(|&var| (var, role(var))).collect_vec();
    let may_reorder = along.extent >= SHORTEST_REORDERED_SCAN;
    let role = if across.is_none() && may_reorder { Role::Vector(width) } else { Role::Plain };

    let whole =
        ScanNest { scan: scan.clone(), loops, along: role, tasks: Blocking::default(), part: None };
    let nanos = whole.cost(graph, machine, *calls_math).nanos;
    let wanted = machine.tasks_for(nanos);
    let tasks = loops::tasks(&whole.loops, wanted);
    let mut cuts = vec![tasks.clone()];
    if may_reorder && machine.wants_more_tasks(nanos, tasks.count()) {
        // Few parts keep their totals' own scan short, and whole rows keep memory in order.
        let parts = wanted.min(4 * machine.cores[1]);
        for tasks in [tasks, Blocking::default()] {
            let step = (role.step()).max(SHORTEST_REORDERED_SCAN) / role.step() * role.step();
            let length = block_length(along.extent, ceil_div(parts, tasks.count()), step);
            cuts.push(Blocking([tasks.0, vec![(along, length)]].concat()));
        }
    }
    let (all, loops) =
        ([&vars[..], &[along]].concat(), [&whole.loops[..], &[(along, role)]].concat());
    cuts.iter().map(|tasks| Scan { order: Loop::describe(&loops, tasks, &all) }).dedup().collect()
}
