//! The schedule for matrix products, convolutions and sums down columns.
//!
//! All are a fold of `left(m, k) * right(k, n)`, whatever the two factors compute:
//!
//! ```text
//! for each block of n, for each block of m
//!   for each block of k
//!     pack right[k block, n block] into panels one tile wide, unless they hold it already
//!     for each tile of m, for each tile of n
//!       sum over the k block in registers: left is broadcast, right is in the lanes
//!   compute the results from the sums
//! ```
//!
//! So whatever feeds `right` is done while packing, and whatever follows is done from the cache.
//!
//! A task is a few rows in one block of n. A thread joins the tasks that it takes into blocks of m,
//! so fine tasks cost two threads nothing.

mod candidates;
mod cost;
mod orientation;
mod prefetch;
mod unit;

use serde::{Deserialize, Serialize};

pub use self::candidates::candidates;
pub use self::orientation::Orientation;
pub use self::prefetch::{NextBlock, Prefetch, Prefetches};
pub use self::unit::Unit;
use super::blocking::{Blocking, Role};
use super::tile::Tile;
use super::{Scheduler, most_steps, split};
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Graph, Memory, Nest, volume};
use crate::codegen::schedule::text::{illegal, is_default, legal};
use crate::types::Result;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    /// The loop that is n. The factor that depends on it is the right one.
    pub axis: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub unit: Unit,
    /// The rows and the lanes that are summed in registers.
    pub tile: (i64, i64),
    /// What a block covers of m, n and k.
    pub block: (i64, i64, i64),
    /// The rows of a task. Without it the whole product is one task.
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub packing: Packing,
    /// If `right` lies along k: the values of k and of n that packing transposes at a time.
    #[serde(skip_serializing_if = "is_default")]
    pub transpose: Option<(i64, i64)>,
    /// The rows and lanes in which results are computed from sums in scratch memory. Without it
    /// they are stored straight from the registers.
    #[serde(skip_serializing_if = "is_default")]
    pub epilogue: Option<(i64, i64)>,
    #[serde(skip_serializing_if = "is_default")]
    pub prefetch: Vec<Prefetch>,
}

/// Where `right` is read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    /// From where it lies.
    #[default]
    None,
    /// From panels that each thread packs for itself, a block at a time.
    Private,
    /// From panels that all threads have packed together, in a launch before.
    Shared,
}

/// The plan for a [`Product`].
#[derive(Clone, Debug)]
pub struct Gemm {
    pub product: Orientation,
    pub unit: Unit,
    /// The tile that is summed in registers.
    pub rows: i64,
    pub lanes: i64,
    /// The most that a block covers of m, n and k.
    pub height: i64,
    pub width: i64,
    pub depth: i64,
    /// The blocks of n, for each point of the loops that are in neither the rows nor the lanes.
    pub columns: Blocking,
    /// The blocks of k, and the position of the outermost variable of which they cover several values.
    pub depths: Blocking,
    pub depth_var: usize,
    pub task_rows: Option<i64>,
    pub panels: Option<Panels>,
    /// The loops that compute results from sums in scratch memory.
    pub epilogue: Option<Vec<(Var, Role)>>,
    pub prefetches: Prefetches,
}

#[derive(Clone, Debug)]
pub struct Panels {
    /// The loops that pack them.
    pub loops: Vec<(Var, Role)>,
    /// Where they are if they are shared, and the tasks that pack them there.
    pub shared: Option<(Memory, Blocking)>,
}

impl Gemm {
    pub fn plan(scheduler: &mut Scheduler, nest: &Nest, schedule: &Product) -> Result<Self> {
        let (graph, &Product { axis, unit, .. }) = (&mut scheduler.graph, schedule);
        let product = nest.vars.get(axis).and_then(|&n| Orientation::new(graph, nest, n));
        let product =
            product.ok_or_else(|| illegal(format_args!("loop {axis} is no n of a product")))?;
        let product = unit.adapt(graph, &product).filter(|_| scheduler.units.contains(&unit));
        let product =
            product.ok_or_else(|| illegal(format_args!("{unit:?} cannot multiply this")))?;
        Self::new(scheduler, product, schedule)
    }

    fn new(scheduler: &mut Scheduler, product: Orientation, schedule: &Product) -> Result<Self> {
        let (rows, lanes) = (most_steps(schedule.tile.0)?, most_steps(schedule.tile.1)?);
        let ((height, width, depth), n, m) = (schedule.block, product.n, product.row_count());
        let is_in = |length: i64, step: i64, extent: i64| {
            (1..extent + step).contains(&length) && (length % step == 0 || length == extent)
        };
        legal!(is_in(height, rows, m), "a block's {height} of {m} rows are not whole tiles");
        let is_whole = is_in(width, lanes, n.extent) && width % lanes == 0;
        legal!(is_whole, "a block's {width} of {} columns are not whole tiles", n.extent);
        let task_rows = schedule.task;
        legal!(task_rows.is_none_or(|it| is_in(it, rows, m)), "a task's rows are not whole tiles");

        let ks = product.fold(&scheduler.graph).vars.clone();
        let (depth_var, length) = split::cut(&ks, depth)?;
        let one_each = |vars: &[Var]| vars.iter().map(|&var| (var, 1)).collect::<Vec<_>>();
        let depths = Blocking([one_each(&ks[..depth_var]), vec![(ks[depth_var], length)]].concat());
        let columns = [one_each(&product.batch), vec![(n, width)], one_each(&product.repeats)];
        let mut gemm = Self {
            product,
            unit: schedule.unit,
            rows,
            lanes,
            height,
            width,
            depth,
            columns: Blocking(columns.concat()),
            depths,
            depth_var,
            task_rows,
            panels: None,
            epilogue: None,
            prefetches: Prefetches::default(),
        };
        if schedule.packing != Packing::None {
            gemm.panels = Some(gemm.panels(scheduler, schedule)?);
        }
        gemm.epilogue = schedule.epilogue.map(|tile| gemm.epilogue(tile)).transpose()?;
        let is_summed_at_once = gemm.depths.count() == 1;
        legal!(is_summed_at_once || gemm.epilogue.is_some(), "blocks of k need an epilogue");
        let Scheduler { graph, machine, .. } = scheduler;
        gemm.prefetches = Prefetches::plan(graph, machine, &gemm, &schedule.prefetch);
        Ok(gemm)
    }

    fn panels(&self, scheduler: &mut Scheduler, schedule: &Product) -> Result<Panels> {
        let (graph, product, n) = (&scheduler.graph, &self.product, self.product.n);
        let ks = &product.fold(graph).vars;
        let mut loops: Vec<_> = ks.iter().map(|&k| (k, Role::Plain)).collect();
        match schedule.transpose {
            None => loops.push((n, Role::Vector(self.lanes))),
            // A source that lies along k is read along its own rows.
            Some((steps, lanes)) => {
                let (k, steps, lanes) =
                    (product.packing_var(graph), most_steps(steps)?, most_steps(lanes)?);
                let fits = self.lanes % lanes == 0 && self.depths.cuts_at_multiples(k, steps);
                legal!(fits, "what is transposed at a time does not divide a panel");
                loops.retain(|it| it.0 != k);
                loops.extend([(n, Role::Vector(lanes)), (k, Role::Unroll(steps))]);
            }
        }
        let shared = (schedule.packing == Packing::Shared).then(|| {
            let count = self.panel_elements(graph).saturating_mul(volume(&product.batch));
            let batch = product.batch.iter().map(|&var| (var, 1));
            let step =
                |&(var, role): &(Var, Role)| (var, if var == n { self.lanes } else { role.step() });
            let wanted =
                scheduler.machine.tasks_for(self.packing_nanos(graph, &scheduler.machine, &loops));
            let tasks = Blocking::of(batch.chain(loops.iter().map(step)), wanted);
            (scheduler.workspace.reserve(count, graph.ty(product.sum)), tasks)
        });
        Ok(Panels { loops, shared })
    }

    /// The elements in the panels for all of one member of the batch.
    pub fn panel_elements(&self, graph: &Graph) -> i64 {
        let columns = ceil_div(self.product.n.extent, self.lanes) * self.lanes;
        columns.saturating_mul(self.product.fold(graph).length())
    }

    fn epilogue(&self, (rows, lanes): (i64, i64)) -> Result<Vec<(Var, Role)>> {
        let vars = self.product.result_vars();
        let tile = Self::epilogue_tile(&vars, most_steps(rows)?, most_steps(lanes)?);
        let loops: Vec<_> = vars.iter().map(|&var| (var, tile.role(var))).collect();
        let fits = loops.iter().all(|&(var, role)| self.cuts_at_multiples(var, role.step()));
        legal!(fits, "the epilogue's tile does not divide a block and a task");
        Ok(loops)
    }

    fn epilogue_tile(vars: &[Var], rows: i64, lanes: i64) -> Tile {
        let rows = (vars.len() > 1 && rows > 1).then_some((vars[0], rows));
        Tile { rows, lanes: Some((vars[vars.len() - 1], lanes)) }
    }

    /// Whether every block of m or n starts at a multiple of `step`.
    fn cuts_at_multiples(&self, var: Var, step: i64) -> bool {
        let lengths = match var == self.product.n {
            true => [Some(self.width), None],
            false => [Some(self.height), self.task_rows],
        };
        lengths.into_iter().flatten().all(|length| length >= var.extent || length % step == 0)
    }

    /// The tasks in each block of n.
    pub fn row_tasks(&self) -> i64 {
        self.task_rows.map_or(1, |rows| ceil_div(self.product.row_count(), rows))
    }

    pub fn tasks(&self) -> i64 {
        if self.task_rows.is_some() { self.columns.count() * self.row_tasks() } else { 1 }
    }

    pub fn packs_privately(&self) -> bool {
        self.panels.as_ref().is_some_and(|panels| panels.shared.is_none())
    }

    /// The distance between rows of sums, which is odd in cache lines so that they do not collide.
    pub fn pitch(&self) -> i64 {
        self.width | 16
    }
}
