//! How a factor lies in shared memory.
//!
//! Its *stage* there has lines along the axis on which the factor is consecutive in global memory,
//! so that it is both read and written in vectors.

use super::shape::Product;
use super::tiling::Tiling;
use super::unit::Unit;
use crate::codegen::graph::{Graph, Node};
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::types::ElementType;

#[derive(Clone, Copy)]
pub struct Factor {
    /// 0 for the left factor, and 1 for the right.
    pub side: usize,
    /// The element as it is staged.
    pub node: Node,
    pub ty: ElementType,
    pub is_along_k: bool,
    /// The most elements of a line that can be fetched as one vector.
    width: i64,
    /// The elements between lines, which make the lines that a warp reads start in different banks.
    pub padding: i64,
    pub code_size: i64,
}

impl Factor {
    pub fn new(graph: &mut Graph, product: &Product, side: usize, unit: Unit) -> Self {
        let node = unit.operand(graph, product.factors[side]);
        let (nodes, ty) = (graph.reachable(&[node]), graph.ty(node));
        let [across, along] =
            [&product.sides[side], &product.k].map(|axis| axis.run(graph, &nodes));
        let (is_along_k, vector) = (along > across, (VECTOR_BYTES / ty.bytes()) as i64);
        Self {
            side,
            node,
            ty,
            is_along_k,
            width: vector.min(1 << along.max(across).trailing_zeros()),
            padding: vector * unit.padding(is_along_k),
            code_size: graph.size(&[node]),
        }
    }

    /// The number of lines in the stage, and their length.
    pub fn dims(&self, tiling: &Tiling) -> [i64; 2] {
        self.oriented([tiling.tile[self.side], tiling.depth])
    }

    /// Turns a pair for the factor's own side and k into one for the line and the place in it, or
    /// back.
    pub fn oriented<T>(&self, [own, k]: [T; 2]) -> [T; 2] {
        if self.is_along_k { [own, k] } else { [k, own] }
    }

    pub fn width(&self, tiling: &Tiling) -> i64 {
        self.width.min(tiling.tile[self.side] * tiling.depth / tiling.threads)
    }

    /// The number of vectors that each thread fetches for one step.
    pub fn fetches(&self, tiling: &Tiling) -> i64 {
        tiling.tile[self.side] * tiling.depth / tiling.threads / self.width(tiling)
    }

    pub fn stage_bytes(&self, tiling: &Tiling) -> i64 {
        let [lines, length] = self.dims(tiling);
        lines * (length + self.padding) * self.ty.bytes() as i64
    }
}
