//! Large matrices that are read once, and so as fast as memory delivers them.
//!
//! That is fastest from start to end, a row at a time. Rows that are read side by side hide their
//! order from the processor's own prefetcher, and get half the bandwidth unless they are fetched ahead.
//! Intel's prefetcher follows each page by itself, so there rows of a page or more are left to it.

use itertools::iproduct;

use super::lanes::Machine;
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Node};

pub const LINE_BYTES: i64 = 64;

const PAGE_BYTES: i64 = 4 << 10;

/// What memory delivers during its latency.
pub const LEAD_BYTES: i64 = 4 << 10;

/// A tile of rows up to this size is fetched while the one before it is read.
const LARGEST_TILE_BYTES: i64 = 64 << 10;

/// A row of this size has enough work to hide the joining of its lanes.
const LONG_ROW_BYTES: i64 = 1 << 10;

/// The loads of `fold` that go through a large matrix of `row` by `lane`.
fn streams(graph: &Graph, machine: Machine, fold: &Fold, row: Var, lane: Var) -> Vec<Node> {
    let mut loads = graph.varying(&fold.inputs, &[lane]);
    loads.retain(|&node| {
        let bytes = graph.ty(node).bytes() as i64;
        let is_followed = machine.follows_many_pages && lane.extent >= PAGE_BYTES / bytes;
        matches!(graph.expr(node), Expr::Load(Access { offset, .. })
            if !is_followed
                && offset.stride(lane) == Some(1)
                && offset.stride(row) == Some(lane.extent)
                && offset.most().saturating_mul(bytes) > machine.l2_bytes)
    });
    loads
}

/// Whether `fold` is fastest for one value of `row` at a time.
pub fn has_long_rows(graph: &Graph, machine: Machine, fold: &Fold, row: Var) -> bool {
    let &[lane] = &fold.vars[..] else { return false };
    let is_long = |load: Node| lane.extent * graph.ty(load).bytes() as i64 >= LONG_ROW_BYTES;
    streams(graph, machine, fold, row, lane).into_iter().any(is_long)
}

/// A load for each line that a step of `fold` should ask for.
pub fn ahead(
    graph: &mut Graph,
    machine: Machine,
    fold: &Fold,
    (row, rows): (Var, usize),
    (lane, lanes): (Var, usize),
) -> Vec<Node> {
    let mut loads = Vec::new();
    for node in streams(graph, machine, fold, row, lane) {
        let (Expr::Load(access), ty) = (graph.expr(node).clone(), graph.ty(node)) else { continue };
        let (Access { memory, offset, .. }, bytes) = (access, ty.bytes() as i64);
        let tile = (rows as i64 * lane.extent).saturating_mul(bytes);
        let is_tiled = rows > 1 && tile <= LARGEST_TILE_BYTES;
        let lead = if is_tiled { tile.max(3 * LEAD_BYTES) } else { LEAD_BYTES };
        let lines = (0..lanes as i64).step_by((LINE_BYTES / bytes) as usize);
        for (row, line) in iproduct!(0..rows as i64, lines) {
            let offset = offset.clone() + (lead / bytes + row * lane.extent + line);
            loads.push(graph.add(Expr::Load(Access::new(memory, offset)), ty));
        }
    }
    loads
}
