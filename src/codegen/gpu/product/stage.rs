//! How a factor gets from global memory into shared memory, and from there into registers.

use itertools::{Itertools, izip};

use super::in_lanes;
use crate::codegen::element::Element;
use crate::codegen::emit::Pointer;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Guard, Memory, Node};
use crate::codegen::schedule::gpu::{Factor, Tiled};

/// The part of shared memory that holds a factor for one step.
#[derive(Clone)]
pub struct Stage<'a> {
    tiled: &'a Tiled,
    pub factor: Factor,
    /// Which of the factor's stages it is.
    number: Index,
}

impl<'a> Stage<'a> {
    pub fn new(tiled: &'a Tiled, side: usize, number: Index) -> Self {
        Self { tiled, factor: tiled.factors[side], number }
    }

    /// The element at these positions along the factor's own side and k.
    pub fn access(&self, at: [Index; 2]) -> Access {
        let (Tiled { tiling, starts, .. }, factor) = (self.tiled, &self.factor);
        let first = self.number.clone() * factor.stage_elements(tiling);
        Access::new(Memory::Shared(starts[factor.side] as usize), first + factor.offset(tiling, at))
    }

    pub fn address<'e>(&self, evaluator: &mut Evaluator<'e>, at: [Index; 2]) -> Pointer<'e> {
        let Access { memory, offset, .. } = self.access(at);
        evaluator.address(memory, self.factor.ty, &offset, 0)
    }

    /// So many elements along the factor's own side and along k, from `at` on. Those of one k are
    /// in neighbouring lanes.
    pub fn read<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        at: [Index; 2],
        counts: [i64; 2],
    ) -> Element<'e> {
        let (factor, [lines, length]) = (self.factor, self.factor.oriented(counts));
        let ([line, place], width) = (factor.oriented(at), length.min(factor.vector()));
        let load = |(nth, piece): (i64, i64)| {
            in_lanes(evaluator, width, |evaluator, lane| {
                let at =
                    factor.oriented([line.clone() + nth, place.clone() + piece * width + lane]);
                evaluator.load(&self.access(at), factor.ty, 0).parts()
            })
        };
        let loaded = (0..lines).cartesian_product(0..length / width).map(load).collect_vec();
        let order = (0..counts[1]).cartesian_product(0..counts[0]).map(|(k, own)| {
            let [line, place] = factor.oriented([own, k]);
            (line * length + place) as usize
        });
        let parts = (0..loaded[0].len()).map(|part| {
            let all = loaded.iter().map(|parts| parts[part]).tree_reduce(|a, b| a.concat(b));
            all.expect("there is a line").pick(order.clone())
        });
        Element::from_parts(factor.ty, parts)
    }
}

/// A stage, and the part of its factor that is to fill it.
pub struct Feed<'a> {
    pub stage: Stage<'a>,
    pub batch: Index,
    /// Where that starts along the factor's own side and k.
    pub origin: [Index; 2],
}

impl Feed<'_> {
    pub fn is_copied(&self) -> bool {
        self.stage.factor.is_copied(&self.stage.tiled.tiling)
    }

    /// Starts the thread's asynchronous copies.
    pub fn copy(&self, evaluator: &mut Evaluator) {
        self.each_vector(evaluator, |evaluator, vector, lane| {
            let (node, ty) = (self.element(evaluator, &vector, lane.clone()), self.stage.factor.ty);
            let (target, width) = (self.place(vector, lane.clone()), self.width());
            match evaluator.graph.as_copy(node, lane.vars().first().copied(), width) {
                Some(source) => evaluator.copy_async(&target, &source, ty, width),
                // It is known to be padding.
                None => {
                    let value = evaluator.value(node, 0);
                    evaluator.store(&target, &[value], 0);
                }
            }
        });
    }

    /// The thread's vectors, on their way through its registers.
    pub fn fetch<'e>(&self, evaluator: &mut Evaluator<'e>) -> Vec<Element<'e>> {
        self.each_vector(evaluator, |evaluator, vector, lane| {
            let node = self.element(evaluator, &vector, lane);
            evaluator.value(node, 0).splat(self.width() as usize)
        })
    }

    /// Stores what [`Self::fetch`] has given.
    pub fn fill<'e>(&self, evaluator: &mut Evaluator<'e>, values: &[Element<'e>]) {
        let mut values = values.chunks(1);
        self.each_vector(evaluator, |evaluator, vector, lane| {
            evaluator.store(&self.place(vector, lane), values.next().expect("it was fetched"), 0);
        });
    }

    fn width(&self) -> i64 {
        self.stage.factor.width(&self.stage.tiled.tiling)
    }

    /// What `body` gives for each of the thread's vectors: its line and its number in that, and its lanes.
    fn each_vector<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        mut body: impl FnMut(&mut Evaluator<'e>, [Index; 2], Index) -> T,
    ) -> Vec<T> {
        let (factor, tiling) = (&self.stage.factor, &self.stage.tiled.tiling);
        let per_line = factor.dims(tiling)[1] / self.width();
        let of_vector = |nth: i64| {
            let number = Index::from(evaluator.processor.thread) + nth * tiling.threads;
            let vector = [number.clone() / per_line, number % per_line];
            in_lanes(evaluator, self.width(), |evaluator, lane| body(evaluator, vector, lane))
        };
        (0..factor.fetches(tiling)).map(of_vector).collect()
    }

    fn place(&self, [line, number]: [Index; 2], lane: Index) -> Access {
        self.stage.access(self.stage.factor.oriented([line, number * self.width() + lane]))
    }

    /// Beyond the factor's edge it repeats the last line, whose results are never stored, and beyond
    /// the end of the sum it is zero.
    fn element(&self, evaluator: &mut Evaluator, vector: &[Index; 2], lane: Index) -> Node {
        let (factor, product, graph) =
            (&self.stage.factor, &self.stage.tiled.product, &mut evaluator.graph);
        let (axes, widths) =
            ([&product.sides[factor.side], &product.k], factor.oriented([1, self.width()]));
        let vector = factor.oriented(vector.clone());
        let wanted = [0, 1].map(|at| self.origin[at].clone() / widths[at] + vector[at].clone());
        let mut values = product.batch.at(self.batch.clone());
        for (axis, wanted, width, lane) in
            izip!(axes, &wanted, widths, factor.oriented([0.into(), lane]))
        {
            values.extend(axis.nearest(graph, wanted.clone(), width, lane));
        }
        let (inside, zero) =
            (graph.substitute(&[factor.node], &values)[0], graph.constant(factor.ty, 0));
        let guard = Guard::all([(wanted[1].clone(), product.k.extent() / widths[1])]);
        guard.map_or(zero, |guard| graph.choose(guard, inside, zero))
    }
}
