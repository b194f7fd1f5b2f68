//! Prefetches a large matrix whose rows are folded a few at a time.
//!
//! The processor's own prefetcher starts anew in each page, and so leaves a third of the memory's
//! bandwidth unused.

use itertools::iproduct;

use super::lanes::Machine;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Node};
use crate::codegen::index::Var;

pub const LINE_BYTES: i64 = 64;

/// What memory delivers during its latency, several times over.
const LEAD_BYTES: i64 = 12 << 10;

/// A tile of rows up to this size is fetched while the one before it is read.
const LARGEST_TILE_BYTES: i64 = 64 << 10;

/// A load for each line that a step of `fold` should ask for.
pub fn ahead(
    graph: &mut Graph,
    machine: Machine,
    fold: &Fold,
    (row, rows): (Var, usize),
    (lane, lanes): (Var, usize),
) -> Vec<Node> {
    let mut loads = Vec::new();
    for node in graph.varying(&fold.inputs, &[lane]) {
        let (Expr::Load(access), ty) = (graph.expr(node).clone(), graph.ty(node)) else { continue };
        let (Access { memory, offset, .. }, bytes) = (access, ty.bytes() as i64);
        let is_stream = offset.stride(lane) == Some(1)
            && offset.stride(row) == Some(lane.extent)
            && offset.most().saturating_mul(bytes) > machine.l2_bytes;
        if !is_stream {
            continue;
        }
        let tile = (rows as i64 * lane.extent).saturating_mul(bytes);
        let lead = if tile <= LARGEST_TILE_BYTES { tile.max(LEAD_BYTES) } else { LEAD_BYTES };
        let lines = (0..lanes as i64).step_by((LINE_BYTES / bytes) as usize);
        for (row, line) in iproduct!(0..rows as i64, lines) {
            let offset = offset.clone() + (lead / bytes + row * lane.extent + line);
            loads.push(graph.add(Expr::Load(Access::new(memory, offset)), ty));
        }
    }
    loads
}
