//! How a factor gets from global memory into shared memory, and from there into registers.
//!
//! Its *stage* in shared memory has lines along the axis on which the factor is consecutive in
//! global memory, so that it is both read and written in vectors.

use itertools::{Itertools, izip};

use super::in_lanes;
use super::shape::Product;
use super::tiling::Tiling;
use super::unit::Unit;
use crate::codegen::element::Element;
use crate::codegen::emit::Pointer;
use crate::codegen::gpu::VECTOR_BYTES;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Graph, Guard, Memory, Node};
use crate::types::ElementType::{self, I64};

#[derive(Clone, Copy)]
pub struct Factor {
    /// 0 for the left factor, and 1 for the right.
    pub side: usize,
    /// The element as it is staged.
    node: Node,
    pub ty: ElementType,
    pub is_along_k: bool,
    /// The most elements of a line that can be fetched as one vector.
    width: i64,
    /// The elements between lines, which make the lines that a warp reads start in different banks.
    padding: i64,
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
    fn dims(&self, tiling: &Tiling) -> [i64; 2] {
        self.oriented([tiling.tile[self.side], tiling.depth])
    }

    /// Turns a pair for the factor's own side and k into one for the line and the place in it, or
    /// back.
    fn oriented<T>(&self, [own, k]: [T; 2]) -> [T; 2] {
        if self.is_along_k { [own, k] } else { [k, own] }
    }

    fn width(&self, tiling: &Tiling) -> i64 {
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

/// A factor's part of shared memory.
pub struct Stage {
    pub factor: Factor,
    pub tiling: Tiling,
    pub memory: Memory,
}

impl Stage {
    fn access(&self, at: [Index; 2]) -> Access {
        let [line, place] = self.factor.oriented(at);
        let pitch = self.factor.dims(&self.tiling)[1] + self.factor.padding;
        Access::new(self.memory, line * pitch + place)
    }

    /// For each vector of `thread`, its line and its number within that.
    fn vectors(&self, thread: &Index) -> Vec<[Index; 2]> {
        let Self { factor, tiling, .. } = self;
        let per_line = factor.dims(tiling)[1] / factor.width(tiling);
        let numbers = (0..factor.fetches(tiling)).map(|nth| thread.clone() + nth * tiling.threads);
        numbers.map(|number| [number.clone() / per_line, number % per_line]).collect()
    }

    /// The vectors of `thread` for the part of the factor in `batch` that starts at `origin`.
    ///
    /// Beyond the factor's edge they repeat its last line, whose results are never stored, and
    /// beyond the end of the sum they are zero.
    pub fn fetch<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        product: &Product,
        (batch, origin): (&Index, [Index; 2]),
        thread: &Index,
    ) -> Vec<Element<'e>> {
        let Self { factor, tiling, .. } = self;
        let axes = [&product.sides[factor.side], &product.k];
        let (width, widths) = (factor.width(tiling), factor.oriented([1, factor.width(tiling)]));
        let fetch = |vector: [Index; 2]| {
            let vector = factor.oriented(vector);
            let wanted = [0, 1].map(|at| origin[at].clone() / widths[at] + vector[at].clone());
            let counts = [0, 1].map(|at| axes[at].extent() / widths[at]);
            in_lanes(evaluator, width, |evaluator, lane| {
                let graph = &mut evaluator.graph;
                let mut values = product.batch.at(batch.clone());
                for (at, lane) in factor.oriented([0.into(), lane]).into_iter().enumerate() {
                    let position = graph.position(wanted[at].clone(), I64);
                    let nearest = graph.clamped(position, 0, counts[at] - 1);
                    values.extend(axes[at].at(nearest * widths[at] + lane));
                }
                let (inside, zero) =
                    (graph.substitute(&[factor.node], &values)[0], graph.constant(factor.ty, 0));
                let guard = Guard::all([(wanted[1].clone(), counts[1])]);
                let node = guard.map_or(zero, |guard| graph.choose(guard, inside, zero));
                evaluator.value(node, 0).splat(width as usize)
            })
        };
        self.vectors(thread).into_iter().map(fetch).collect()
    }

    /// Stores as many of `values` as [`Self::fetch`] gives.
    pub fn fill<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        thread: &Index,
        values: impl Iterator<Item = Element<'e>>,
    ) {
        let width = self.factor.width(&self.tiling);
        for ([line, number], value) in izip!(self.vectors(thread), values) {
            in_lanes(evaluator, width, |evaluator, lane| {
                let at = self.factor.oriented([line, number * width + lane]);
                evaluator.store(&self.access(at), &[value], 0);
            });
        }
    }

    pub fn address<'e>(&self, evaluator: &mut Evaluator<'e>, at: [Index; 2]) -> Pointer<'e> {
        evaluator.address(self.memory, self.factor.ty, &self.access(at).offset, 0)
    }

    /// So many elements along the factor's own side and along k, from `at` on. Those of one k are
    /// in neighbouring lanes.
    pub fn read<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        at: [Index; 2],
        counts: [usize; 2],
    ) -> Element<'e> {
        let (factor, [lines, length]) = (self.factor, self.factor.oriented(counts));
        let [line, place] = factor.oriented(at);
        let load = |nth: usize| {
            in_lanes(evaluator, length as i64, |evaluator, lane| {
                let at = factor.oriented([line.clone() + nth as i64, place.clone() + lane]);
                evaluator.load(&self.access(at), factor.ty, 0).parts()
            })
        };
        let loaded = (0..lines).map(load).collect_vec();
        let order = (0..counts[1]).cartesian_product(0..counts[0]).map(|(k, own)| {
            let [line, place] = factor.oriented([own, k]);
            line * length + place
        });
        let parts = (0..loaded[0].len()).map(|part| {
            let all = loaded.iter().map(|parts| parts[part]).tree_reduce(|a, b| a.concat(b));
            all.expect("there is a line").pick(order.clone())
        });
        Element::from_parts(factor.ty, parts)
    }
}
