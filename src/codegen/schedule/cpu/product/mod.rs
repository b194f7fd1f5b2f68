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
mod panels;
mod prefetch;
mod unit;
mod weights;

use serde::{Deserialize, Serialize};

pub use self::candidates::candidates;
pub use self::orientation::{Orientation, Side};
pub use self::panels::Panels;
pub use self::prefetch::{NextBlock, Prefetch, Prefetches, Stream};
pub use self::unit::{TILE_SIDE, Unit};
pub use self::weights::PanelLayout;
use super::blocking::{Blocking, Role};
use super::tile::Tile;
use super::{Scheduler, most_steps, split};
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Expr, Graph, Nest, Node};
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::text::{illegal, is_default, legal};
use crate::ir::ops::{Elementwise, Precision};
use crate::types::Result;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    /// The loop that is n. The factor that depends on it is the right one.
    pub axis: usize,
    /// Whether `right` lies in panels of the tile's width, as constant weights do.
    #[serde(skip_serializing_if = "is_default")]
    pub prepacked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unit: Unit,
    /// The rows and the lanes that are summed in registers.
    pub tile: (i64, i64),
    /// What a block covers of m, n and k.
    pub block: (i64, i64, i64),
    /// The rows of a task. Without it the whole product is one task.
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<i64>,
    /// That of `right`, and that of `left`.
    #[serde(skip_serializing_if = "is_default")]
    pub packing: Packing,
    #[serde(skip_serializing_if = "is_default")]
    pub left: Packing,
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

/// Where a factor is read from.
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
    /// Those of the factors that are packed.
    pub panels: Vec<Panels>,
    /// Whether it may note in the header of the scratch memory which panels it has packed there.
    pub has_header: bool,
    pub flush: Option<Flush>,
    /// The loops that compute results from sums in scratch memory.
    pub epilogue: Option<Vec<(Var, Role)>>,
    pub prefetches: Prefetches,
}

/// Around what the processor is switched to count subnormal numbers as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    Block,
    /// For the sake of arithmetic that follows straight from the registers.
    Tile,
}

impl Gemm {
    pub fn plan(scheduler: &mut Scheduler, nest: &Nest, schedule: &Product) -> Result<Self> {
        let (graph, &Product { axis, unit, prepacked, .. }) = (&mut scheduler.graph, schedule);
        let orient = if prepacked { Orientation::prepacked } else { Orientation::new };
        let product = nest.vars.get(axis).and_then(|&n| orient(graph, nest, n));
        let product = product
            .ok_or_else(|| illegal(format_args!("loop {axis} is no n of such a product")))?;
        let product = unit.adapt(graph, &scheduler.machine, &product);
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
        legal!(product.panel.is_none_or(|it| it.1 == lanes), "its tile is not as wide as a panel");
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
            panels: Vec::new(),
            has_header: !scheduler.workspace.is_private,
            flush: None,
            epilogue: None,
            prefetches: Prefetches::default(),
        };
        if gemm.unit == Unit::Tiles {
            let is_whole = [rows, lanes].iter().all(|it| [TILE_SIDE, 2 * TILE_SIDE].contains(it))
                && gemm.depths.cuts_at_multiples(ks[ks.len() - 1], TILE_SIDE);
            legal!(is_whole && schedule.epilogue.is_some(), "it needs whole tiles and an epilogue");
        }
        for side in [Side::Left, Side::Right] {
            let panels = gemm.panels(scheduler, side, schedule)?;
            gemm.panels.extend(panels);
        }
        gemm.epilogue = schedule.epilogue.map(|tile| gemm.epilogue(tile)).transpose()?;
        let is_summed_at_once = gemm.depths.count() == 1;
        legal!(is_summed_at_once || gemm.epilogue.is_some(), "blocks of k need an epilogue");
        let Scheduler { graph, machine, .. } = scheduler;
        gemm.flush = gemm.flush(graph, machine);
        gemm.prefetches = Prefetches::plan(graph, machine, &gemm, &schedule.prefetch);
        Ok(gemm)
    }

    /// At the default precision a subnormal factor or sum may count as zero, but nothing else.
    fn flush(&self, graph: &Graph, machine: &Machine) -> Option<Flush> {
        let product = &self.product;
        let is_allowed = self.unit == Unit::Vector
            && product.fold(graph).precision == Some([Precision::Default; 2])
            && graph.ty(product.sum).real().is_float();
        let is_exact = |&node: &Node| match graph.expr(node) {
            Expr::Apply(Elementwise::Convert, _) if graph.ty(node).is_float() => true,
            Expr::Apply(_, operands) => operands.iter().all(|&it| !graph.ty(it).real().is_float()),
            _ => true,
        };
        let unpacked =
            [Side::Left, Side::Right].into_iter().filter(|&it| self.packed(it).is_none());
        let factors: Vec<_> =
            unpacked.map(|side| product.factor(graph, side)).collect::<Option<_>>()?;
        let only_stores = |node| graph.depends(node, product.n) && is_exact(&node);
        let is_apart =
            self.epilogue.is_some() || product.epilogue(graph).into_iter().all(only_stores);
        machine.mode_switch_cycles?;
        (is_allowed && graph.reachable(&factors).iter().all(is_exact)).then_some(if is_apart {
            Flush::Block
        } else {
            Flush::Tile
        })
    }

    pub fn packed(&self, side: Side) -> Option<&Panels> {
        self.panels.iter().find(|panels| panels.side == side)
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
        self.packed(Side::Right).is_some_and(|panels| panels.shared.is_none())
    }

    /// Whether each step of k finds its vectors of `right` in another row of a wider array.
    fn reads_across_rows(&self) -> bool {
        let product = &self.product;
        self.packed(Side::Right).is_none()
            && product.panel.is_none()
            && product.n.extent > self.lanes
    }

    /// Each of its loops that takes several values at a time, and how many.
    pub fn steps(&self, graph: &Graph) -> Vec<(Var, i64)> {
        let product = &self.product;
        let tile = [(product.n, self.lanes), (product.last_k(graph), self.granule())];
        let packing = self.panels.iter().filter(|it| it.shared.is_none()).flat_map(|it| &it.loops);
        let loops = packing.chain(self.epilogue.iter().flatten()).map(|it| (it.0, it.1.step()));
        loops.chain(tile).chain(product.m.map(|m| (m, self.rows))).collect()
    }

    /// The distance between rows of sums, which is odd in cache lines so that they do not collide.
    pub fn pitch(&self) -> i64 {
        self.width | 16
    }
}
