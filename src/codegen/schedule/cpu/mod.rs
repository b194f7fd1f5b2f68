//! The schedules for a CPU, and the plans that they give.

mod blocking;
mod chain;
mod choose;
mod loops;
mod product;
mod scan;
mod scatter;
mod sort;
mod split;
mod tile;

use serde::{Deserialize, Serialize};

pub use self::blocking::{Blocking, Role};
pub use self::chain::{ChainNest, Skipping};
pub use self::choose::Goal;
pub use self::loops::{Band, InnerLoops, LoopNest, Origin};
use self::loops::{Collisions, Loops};
use self::product::Product;
pub use self::product::{
    Flush, Gemm, NextBlock, Orientation, PanelLayout, Panels, Side, Stream, TILE_SIDE, Unit,
};
pub use self::scan::{Part, Phase as ScanPhase, ScanNest};
pub use self::scatter::Buckets;
pub use self::sort::{Method, Network, Phase as SortPhase, Shared, SortNest};
use super::target::Settings;
use super::text::{illegal, legal};
use super::{Cost, Estimate, Machine, Workspace};
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::graph::{Graph, Nest, Node, volume};
use crate::types::Result;

/// The bytes at the start of a thread's scratch memory, where a kernel notes what the rest holds.
pub const SCRATCH_HEADER_BYTES: usize = 64;

/// The most lanes, rows or points that are written out.
const MOST_STEPS: i64 = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Schedule {
    /// Every point is written out as scalars, which can stay in registers between inlined kernels.
    Unrolled,
    Loops(Loops),
    Product(Product),
    Chain(chain::Chain),
    Scan(scan::Scan),
    Sort(sort::Sort),
    /// The longest fold is taken in parts of so many steps, whose totals are then joined.
    SplitK {
        steps: i64,
        parts: Box<Schedule>,
        join: Box<Schedule>,
    },
    /// Each task of a scatter has a copy of the array, and the copies are then joined.
    Privatize {
        updates: Loops,
        join: Box<Schedule>,
    },
    Partition(scatter::Partition),
    /// The code goes into the host program, and is not called.
    Inline(Box<Schedule>),
    /// Math functions are called, and not written out at each use.
    CallMath(Box<Schedule>),
}

/// A schedule, applied to a fusion.
pub struct Plan {
    pub graph: Graph,
    /// One kernel each, in the order of their launches.
    pub stages: Vec<(Stage, Vec<PlannedLaunch>)>,
    pub workspace_bytes: usize,
    pub is_inline: bool,
    pub calls_math: bool,
}

pub enum Stage {
    /// The stores at each point in turn.
    Unrolled(Vec<Vec<Node>>),
    Loops(LoopNest),
    /// Packs the shared panels of one factor of a product.
    Pack(Gemm, Side),
    Product(Gemm),
    Chain(ChainNest),
    Scan(ScanNest),
    Sort(SortNest),
    FillBuckets(Buckets),
    ApplyBuckets(Buckets),
}

#[derive(Clone, Debug)]
pub struct PlannedLaunch {
    pub cost: Cost,
    /// The arithmetic ops on elements.
    pub flops: i64,
    pub scalars: Vec<i64>,
}

type Stages = Vec<(Stage, Vec<PlannedLaunch>)>;

/// Makes schedules and plans for one fusion.
pub struct Scheduler {
    graph: Graph,
    machine: Machine,
    workspace: Workspace,
    /// While it is at the links of a chain: the blocks of rows that share their panels.
    blocks: Option<i64>,
    calls_math: bool,
}

impl Scheduler {
    pub fn new(graph: Graph, settings: &Settings) -> Self {
        let (machine, workspace) = (settings.host_machine(), Workspace::default());
        Self { graph, machine, workspace, blocks: None, calls_math: false }
    }

    /// Refuses a schedule that is illegal for `computation`.
    pub fn plan(mut self, computation: &Computation, mut schedule: &Schedule) -> Result<Plan> {
        let mut is_inline = false;
        (self.workspace, self.calls_math) = Default::default();
        loop {
            match schedule {
                Schedule::Inline(inner) => (is_inline, schedule) = (true, inner),
                Schedule::CallMath(inner) => (self.calls_math, schedule) = (true, inner),
                _ => break,
            }
        }
        let stages = self.stages(computation, schedule)?;
        let is_one_task = matches!(&stages[..], [(_, launches)] if launches[0].cost.tasks == 1);
        legal!(is_one_task || !is_inline, "only a single task can be inlined");
        let Self { graph, workspace, calls_math, .. } = self;
        Ok(Plan { graph, stages, workspace_bytes: workspace.bytes, is_inline, calls_math })
    }

    fn stages(&mut self, computation: &Computation, schedule: &Schedule) -> Result<Stages> {
        let once =
            |stage, cost, flops| (stage, vec![PlannedLaunch { cost, flops, scalars: Vec::new() }]);
        Ok(match (computation, schedule) {
            (_, Schedule::Unrolled) if let Some(nest) = computation.nest() => {
                let graph = &mut self.graph;
                let has_loops = graph.reachable(&nest.roots).iter().any(|&it| graph.is_loop(it));
                legal!(!has_loops && volume(&nest.vars) <= MOST_STEPS, "it is too long to unroll");
                let work = graph.work(nest) as f64;
                let nanos = self.machine.nanos(work / self.machine.issue_width);
                let cost = Cost { nanos, tasks: 1, repeated_nanos: 0.0, instructions: work };
                let points = graph.unroll(&nest.roots, &nest.vars);
                vec![once(Stage::Unrolled(points), cost, graph.flops(nest))]
            }
            (_, Schedule::Loops(loops)) if let Some(nest) = computation.nest() => {
                let plan = LoopNest::plan(&mut self.graph, nest, loops, collisions(computation))?;
                let cost = plan.cost(&self.graph, &self.machine, self.calls_math);
                vec![once(Stage::Loops(plan), cost, self.graph.flops(nest))]
            }
            (Computation::Nest(nest), Schedule::Product(product)) => {
                let gemm = Gemm::plan(self, nest, product)?;
                let (packing, cost) = gemm.costs(&self.graph, &self.machine);
                let pack =
                    |(side, cost)| once(Stage::Pack(gemm.clone(), side), self.amortized(cost), 0);
                let mut stages: Stages = packing.into_iter().map(pack).collect();
                stages.push(once(Stage::Product(gemm), cost, self.graph.flops(nest)));
                stages
            }
            (Computation::Nest(nest), Schedule::Chain(chain)) => {
                let (plan, cost, flops) = ChainNest::plan(self, nest, chain)?;
                vec![once(Stage::Chain(plan), cost, flops)]
            }
            (Computation::Nest(nest), Schedule::SplitK { steps, parts, join }) => {
                let [first, second] =
                    split::split(&mut self.graph, &mut self.workspace, nest, *steps)?;
                let mut stages = self.nest_stages(first, parts)?;
                stages.extend(self.nest_stages(second, join)?);
                stages
            }
            (Computation::Scatter(scatter), Schedule::Privatize { updates, join }) => {
                let (plan, copies) = scatter::privatize(self, scatter, updates)?;
                let cost = plan.cost(&self.graph, &self.machine, self.calls_math);
                let mut stages =
                    vec![once(Stage::Loops(plan), cost, self.graph.flops(&scatter.nest))];
                stages.extend(self.nest_stages(copies, join)?);
                stages
            }
            (Computation::Scatter(scatter), &Schedule::Partition(partition)) => {
                let buckets = Buckets::plan(self, scatter, partition)?;
                let [sorting, applying] = buckets.costs(&self.graph, &self.machine);
                let fill = once(Stage::FillBuckets(buckets.clone()), sorting, buckets.entry.extent);
                vec![
                    fill,
                    once(Stage::ApplyBuckets(buckets), applying, self.graph.flops(&scatter.nest)),
                ]
            }
            (Computation::Scan(scan), Schedule::Scan(schedule)) => {
                let nests = ScanNest::plan(self, scan, schedule)?;
                let stage = |nest: ScanNest| {
                    let cost = nest.cost(&self.graph, &self.machine, self.calls_math);
                    let flops = volume(&nest.scan.nest.vars) * nest.scan.along.extent;
                    once(Stage::Scan(nest), cost, flops)
                };
                nests.into_iter().map(stage).collect()
            }
            (Computation::Sort(sort), &Schedule::Sort(schedule)) => {
                let nests = SortNest::plan(self, sort, schedule)?;
                let stage = |nest: SortNest| {
                    let launches = nest.launches(&self.graph, &self.machine);
                    (Stage::Sort(nest), launches)
                };
                nests.into_iter().map(stage).collect()
            }
            _ => return Err(illegal("it is for another kind of fusion")),
        })
    }

    fn nest_stages(&mut self, nest: Nest, schedule: &Schedule) -> Result<Stages> {
        self.stages(&Computation::Nest(nest), schedule)
    }

    /// What falls to one block of a chain's rows of the `cost` of packing shared panels.
    fn amortized(&self, cost: Cost) -> Cost {
        Cost { nanos: cost.nanos / self.blocks.unwrap_or(1) as f64, ..cost }
    }

    fn estimate(&self, stages: &Stages) -> Estimate {
        let launches = stages.iter().flat_map(|(_, launches)| launches);
        launches.map(|launch| self.machine.estimate(launch.cost)).sum()
    }
}

fn collisions(computation: &Computation) -> Collisions {
    match computation {
        Computation::Scatter(scatter) if scatter.is_unique => Collisions::RuledOut,
        _ => Collisions::Possible,
    }
}

/// `count`, if so many lanes or rows can be written out.
fn most_steps(count: i64) -> Result<i64> {
    legal!(
        (1..=MOST_STEPS).contains(&count),
        "{count} lanes or rows are not within 1 to {MOST_STEPS}"
    );
    Ok(count)
}
