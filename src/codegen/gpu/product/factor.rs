//! How a factor gets from global memory into shared memory, and from there into registers.

use itertools::{Itertools, izip};

use super::in_lanes;
use crate::codegen::element::Element;
use crate::codegen::emit::Pointer;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Guard, Memory};
use crate::codegen::schedule::gpu::{Factor, Product, Tiling};
use crate::types::ElementType::I64;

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
