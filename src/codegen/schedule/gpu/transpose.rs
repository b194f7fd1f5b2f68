//! The schedule for results that lie across what they are loaded from.

use std::cmp::Reverse;

use itertools::Itertools;

use super::layout::lanes;
use super::{BUSY_THREADS, Geometry, Schedule, Scheduler, Stage};
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Access, Expr, LONGEST_SHUFFLED_STRIDE, Nest, Node, volume};
use crate::codegen::schedule::text::{illegal, legal};
use crate::types::Result;

/// The side of a square: one element for each bank of shared memory.
pub const SIDE: i64 = 32;

pub struct Transpose {
    pub nest: Nest,
    /// The loop along which the `loads` lie.
    pub across: Var,
    pub loads: Vec<Node>,
    pub lanes: i64,
    /// Over the other loops, and the squares along `across` and along the last loop.
    pub squares: [i64; 3],
    pub threads: i64,
}

impl Scheduler {
    pub(super) fn choose_transpose(&self, nest: &Nest) -> Option<Schedule> {
        let (&last, outer) =
            nest.vars.split_last().filter(|_| self.optimize && self.site.block.is_none())?;
        // With a short axis, most of a square would be idle.
        let axes = (0..outer.len()).filter(|&axis| outer[axis].extent.min(last.extent) >= SIDE / 2);
        let with_loads = axes.map(|axis| (axis, loads_along(self, nest, outer[axis], last)));
        let (axis, loads) = with_loads.max_by_key(|it| it.1.len()).filter(|it| !it.1.is_empty())?;
        let lanes = lanes(self, &loads, outer[axis]).min(lanes(self, &nest.roots, last));
        let block = (BUSY_THREADS / 2).min(SIDE * SIDE / lanes / 2).max(self.gpu.warp);
        Some(Schedule::Transpose { axis, lanes, block })
    }

    pub(super) fn plan_transpose(
        &mut self,
        nest: &Nest,
        axis: usize,
        lanes: i64,
        threads: i64,
    ) -> Result<()> {
        let axes =
            nest.vars.split_last().and_then(|(&last, outer)| Some((*outer.get(axis)?, last)));
        let (across, last) =
            axes.ok_or_else(|| illegal(format_args!("loop {axis} is no outer loop")))?;
        let loads = loads_along(self, nest, across, last);
        let most = self::lanes(self, &loads, across).min(self::lanes(self, &nest.roots, last));
        let fits =
            lanes > 0 && most % lanes == 0 && self.check_block(threads)? * lanes <= SIDE * SIDE;
        legal!(fits && !loads.is_empty(), "it cannot be transposed so");
        let others = volume(&nest.vars) / across.extent / last.extent;
        let squares = [others, ceil_div(across.extent, SIDE), ceil_div(last.extent, SIDE)];
        let stage = Transpose { nest: nest.clone(), across, loads, lanes, squares, threads };
        self.add(
            Stage::Transpose(stage),
            nest,
            Geometry { blocks: squares.iter().product(), threads },
        )
    }
}

/// The loads that are contiguous along `var` and scattered along `last`, as many as fit in shared
/// memory. Each comes before those that it reads.
fn loads_along(scheduler: &Scheduler, nest: &Nest, var: Var, last: Var) -> Vec<Node> {
    let graph = &scheduler.graph;
    let is_transposed = |&node: &Node| {
        let Expr::Load(Access { offset, .. }) = graph.expr(node) else { return false };
        offset.stride(var).map(i64::abs) == Some(1)
            && offset.stride(last).is_none_or(|stride| stride.abs() >= LONGEST_SHUFFLED_STRIDE)
            && graph.vars(node).iter().all(|var| nest.vars.contains(var))
    };
    let loads = graph.varying(&nest.roots, &[last]).into_iter().filter(is_transposed);
    let mut room = scheduler.gpu.shared_bytes;
    let fits = |&load: &Node| {
        room -= SIDE * (SIDE + 2) * graph.ty(load).bytes() as i64 + 64;
        room >= 0
    };
    loads.sorted_by_key(|&load| Reverse(load)).take_while(fits).collect()
}
