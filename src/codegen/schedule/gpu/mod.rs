//! The schedules for a GPU, and the plans that they give.
//!
//! Invariant: a block is a whole number of warps, and within a loop that runs as one kernel every
//! launch has that kernel's block.

mod layout;
mod nests;
mod product;
mod scan;
mod scatter;
mod sort;
mod transpose;

use serde::{Deserialize, Serialize};

use self::layout::Threads;
pub use self::layout::{Layout, MOST_THREADS, MOST_UNROLLED_STEPS, by_strides};
pub use self::product::{Chain, FRAGMENT, Factor, Gemm, Pass, TOTALS, Tiled, Unit};
pub use self::scan::TeamScan;
pub use self::sort::{DIGIT_BITS, Radix, SortTiles, record_types};
pub use self::transpose::{SIDE, Transpose};
use super::target::{GpuTarget, Settings};
use super::text::{illegal, legal};
use super::{Cost, Estimate, Machine, Traffic, Workspace};
use crate::codegen::graph::index::{Var, ceil_div, ceil_power_of_two};
use crate::codegen::graph::scalarize::{Computation, Scan, Sort};
use crate::codegen::graph::{Graph, Nest, Node, volume};
use crate::ir::ops::Elementwise;
use crate::types::{Result, invalid};

/// The widest access of one thread.
pub const VECTOR_BYTES: usize = 16;

/// The threads on each multiprocessor that hide the latency of memory.
const BUSY_THREADS: i64 = 512;

/// The most points of a kernel that are written out for a thread that works alone.
pub const MOST_SERIAL_POINTS: i64 = 32;

/// A `block` is always a number of threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Schedule {
    /// One thread, with every point written out, so that its offsets are known.
    Serial,
    Threads(Threads),
    /// Squares of the arrays that lie along this loop go through shared memory.
    Transpose {
        axis: usize,
        lanes: i64,
        block: i64,
    },
    Product(product::ProductSchedule),
    Chain(product::ChainSchedule),
    /// One of the outermost folds is computed first, in launches of its own.
    Ahead {
        fold: usize,
        first: Box<Schedule>,
        rest: Box<Schedule>,
    },
    /// The one fold that teams share is taken in so many parts, whose totals are then joined.
    SplitK {
        parts: i64,
        threads: Threads,
        join: Box<Schedule>,
    },
    /// A thread for each update of a scatter, which it does atomically.
    Atomic {
        block: i64,
    },
    /// Each element of a scatter has one of so many owners, which takes its updates in order.
    Owners {
        count: i64,
        block: i64,
    },
    /// The last update of each element is found first, and only those are done.
    Election {
        block: i64,
        winners: Box<Schedule>,
    },
    /// A team for each part of each row.
    Scan {
        parts: i64,
        threads: Threads,
    },
    /// A thread for each row, which keeps the order of the steps.
    SerialScan {
        block: i64,
    },
    Sort(SortTiles),
    Radix(Radix),
}

/// A schedule, applied to a fusion.
pub struct Plan {
    pub graph: Graph,
    /// Each with its time on the whole device.
    pub stages: Vec<(Stage, f64)>,
    pub workspace: Workspace,
    /// The arithmetic ops on elements.
    pub flops: i64,
}

/// One launch, or for a sort several.
pub enum Stage {
    Serial(Nest),
    /// If there is a `part`, it is one of the layout's rows, and the folds take only that part of
    /// their steps.
    Threads {
        layout: Layout,
        roots: Vec<Node>,
        part: Option<Var>,
    },
    Transpose(Transpose),
    Product(Gemm),
    Chain(Chain),
    Atomic {
        vars: Vec<Var>,
        update: Node,
        ops: Vec<Elementwise>,
        geometry: Geometry,
    },
    /// A thread for each point of `vars` does the update at all points of `in_order`.
    Owners {
        vars: Vec<Var>,
        in_order: Vec<Var>,
        update: Node,
        geometry: Geometry,
    },
    Scan(TeamScan),
    SerialScan(Scan, Geometry),
    Sort(Sort, SortTiles),
    Radix(Sort, Radix),
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub blocks: i64,
    /// In each block.
    pub threads: i64,
}

/// Where a kernel stands in its program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// The threads of the one block that it has, if it is part of a loop that runs as one kernel.
    pub block: Option<i64>,
    /// Whether a library should be able to take its place, for which it has to be one launch.
    pub is_for_library: bool,
}

/// The shared memory that a loop which runs as one kernel keeps for its temporaries.
pub const PERSISTENT_SHARED_BYTES: usize = 16 << 10;

/// Makes schedules and plans for one fusion.
pub struct Scheduler {
    graph: Graph,
    gpu: GpuTarget,
    machine: Machine,
    site: Site,
    /// False at `-O0`, where a thread has one lane and works alone.
    optimize: bool,
    deterministic: bool,
    workspace: Workspace,
    stages: Vec<(Stage, f64)>,
}

impl Scheduler {
    pub fn new(graph: Graph, (mut gpu, settings): (GpuTarget, &Settings), site: Site) -> Self {
        let Settings { mut machine, optimize, deterministic, .. } = *settings;
        if site.block.is_some() {
            machine.cores = [1, 1];
            gpu.shared_bytes -= PERSISTENT_SHARED_BYTES as i64;
        }
        let (workspace, stages) = Default::default();
        Self { graph, gpu, machine, site, optimize, deterministic, workspace, stages }
    }

    /// The schedules that are worth trying, the best first.
    pub fn candidates(&mut self, computation: &Computation) -> Result<Vec<Schedule>> {
        if !self.graph.kept_rows(computation.roots()).is_empty() {
            let chains = computation.nest().map_or(Vec::new(), |nest| self.chain_candidates(nest));
            let refusal = || {
                invalid!("a GPU keeps rows with `loom.pack` only in a chain that it has room for")
            };
            return Some(chains).filter(|it| !it.is_empty()).ok_or_else(refusal);
        }
        Ok(match computation {
            Computation::Scan(scan) => vec![self.choose_scan(scan)],
            Computation::Sort(sort) => self.sort_candidates(sort)?,
            _ if self.site.block == Some(1) || computation.roots().is_empty() => {
                vec![Schedule::Serial]
            }
            Computation::Scatter(scatter) => vec![self.choose_scatter(scatter)],
            Computation::Nest(nest) => {
                let products = self.product_candidates(nest);
                if products.is_empty() { vec![self.choose_for_nest(nest)] } else { products }
            }
        })
    }

    /// Refuses a schedule that is illegal for `computation`.
    pub fn plan(mut self, computation: &Computation, schedule: &Schedule) -> Result<Plan> {
        (self.workspace, self.stages) = Default::default();
        match (computation, schedule) {
            (Computation::Nest(nest), &Schedule::Chain(chain)) => self.plan_chain(nest, chain)?,
            _ if !self.graph.kept_rows(computation.roots()).is_empty() => return Err(other_kind()),
            (_, Schedule::Serial) if let Some(nest) = computation.nest() => {
                legal!(volume(&nest.vars) <= MOST_SERIAL_POINTS, "it is too long for one thread");
                if !nest.roots.is_empty() {
                    self.add(
                        Stage::Serial(nest.clone()),
                        nest,
                        Geometry { blocks: 1, threads: 1 },
                    )?;
                }
            }
            (Computation::Nest(nest), _) => self.plan_nest(nest, schedule)?,
            (Computation::Scatter(scatter), _) => self.plan_scatter(scatter, schedule)?,
            (Computation::Scan(scan), _) => self.plan_scan(scan, schedule)?,
            (Computation::Sort(sort), &Schedule::Sort(tiles)) => self.plan_sort(sort, tiles)?,
            (Computation::Sort(sort), &Schedule::Radix(radix)) => self.plan_radix(sort, radix)?,
            _ => return Err(other_kind()),
        }
        let flops = match computation {
            Computation::Scan(scan) => volume(&scan.nest.vars) * scan.along.extent,
            Computation::Sort(sort) => sort.row.extent * sort.along.extent,
            _ => computation.nest().map_or(0, |nest| self.graph.flops(nest)),
        };
        Ok(Plan { graph: self.graph, stages: self.stages, workspace: self.workspace, flops })
    }

    /// Appends a launch that does `nest`.
    fn add(&mut self, stage: Stage, nest: &Nest, geometry: Geometry) -> Result<()> {
        let is_serial = matches!(stage, Stage::Serial(_));
        if !is_serial {
            self.check_block(geometry.threads)?;
        }
        legal!(
            self.site.block.is_none_or(|it| it == geometry.threads),
            "its loop has another block"
        );
        let bytes = self.graph.touched_bytes(&self.graph.reachable(&nest.roots));
        let nanos = self.roofline(self.graph.work(nest), bytes, geometry).nanos[2];
        // Within a loop that is one kernel, a barrier takes the place of a launch.
        let saved =
            self.site.block.map_or(0.0, |_| self.machine.launch_nanos - self.machine.barrier_nanos);
        self.stages.push((stage, nanos - saved));
        Ok(())
    }

    fn check_block(&self, threads: i64) -> Result<i64> {
        let is_whole =
            threads.count_ones() == 1 && (self.gpu.warp..=MOST_THREADS).contains(&threads);
        legal!(is_whole || self.site.block == Some(threads), "{threads} threads are no block");
        Ok(threads)
    }

    /// The time for so many operations on so many bytes, by as many multiprocessors as are busy.
    fn roofline(
        &self,
        operations: i64,
        bytes: f64,
        Geometry { blocks, threads }: Geometry,
    ) -> Estimate {
        let machine = &self.machine;
        let nanos = machine.overlapped(
            machine.arithmetic(operations),
            machine.transfer(Traffic::in_order(bytes), bytes),
        );
        let tasks = ceil_div(blocks.saturating_mul(threads), BUSY_THREADS).min(blocks);
        machine.estimate(Cost { nanos, tasks, ..Cost::default() })
    }

    fn processors(&self) -> i64 {
        self.machine.cores[1]
    }

    /// The number of threads that keeps the whole device busy.
    fn capacity(&self) -> i64 {
        self.site.block.unwrap_or(self.processors() * BUSY_THREADS)
    }

    /// The block for `count` threads that work alone. It is smaller if that spreads them wider.
    fn block_for(&self, count: i64) -> i64 {
        let threads = ceil_power_of_two(count / (2 * self.processors()))
            .clamp(BUSY_THREADS / 4, BUSY_THREADS / 2);
        self.site.block.unwrap_or(threads.min(ceil_power_of_two(count)).max(self.gpu.warp))
    }

    /// The launch for a thread at each point of `vars`.
    fn geometry(&self, vars: &[Var], threads: i64) -> Result<Geometry> {
        Ok(Geometry { blocks: ceil_div(volume(vars), self.check_block(threads)?), threads })
    }
}

fn other_kind() -> crate::types::Error {
    illegal("it is for another kind of fusion")
}
