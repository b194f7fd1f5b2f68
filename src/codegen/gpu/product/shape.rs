//! Sees an element graph as a batch of matrix products.

use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Graph, Nest, Node, volume};

/// With fewer rows or columns, fewer results or a shorter sum, a tile would be mostly padding.
const LEAST_SIDE: i64 = 4;
const LEAST_AREA: i64 = 256;
const LEAST_DEPTH: i64 = 8;

/// Several loops that are taken as one, the outermost first.
#[derive(Clone, Default)]
pub struct Axis(Vec<Var>);

impl Axis {
    pub fn extent(&self) -> i64 {
        volume(&self.0)
    }

    /// The value of each variable at `position`.
    pub fn at(&self, position: Index) -> Vec<(Var, Index)> {
        let extents: Vec<_> = self.0.iter().map(|var| var.extent).collect();
        self.0.iter().copied().zip(position.unravel(&extents)).collect()
    }

    /// The length of the runs along this axis that are consecutive in memory for one of `nodes`.
    pub fn run(&self, graph: &Graph, nodes: &[Node]) -> i64 {
        let is_consecutive = |var: &&Var| {
            let mut accesses = nodes.iter().filter_map(|&node| graph.expr(node).access());
            accesses.any(|access| access.offset.stride(**var) == Some(1))
        };
        self.0.last().filter(is_consecutive).map_or(1, |var| var.extent)
    }
}

/// The stores `roots`, which compute on the sum over k of `left(m, k) * right(n, k)`.
pub struct Product {
    pub roots: Vec<Node>,
    pub sum: Node,
    /// The left and the right.
    pub factors: [Node; 2],
    /// m, on which only the left factor depends, and n, along which the results lie if they can.
    pub sides: [Axis; 2],
    pub k: Axis,
    /// What both factors depend on.
    pub batch: Axis,
}

impl Product {
    pub fn find(graph: &Graph, nest: &Nest) -> Option<Self> {
        let (sum, input) = graph.sole_fold(nest)?;
        let (fold, mut factors) = (graph.expr(sum).as_fold()?, graph.factors(input)?);
        if !fold.combiner.is_sum() || *graph.expr(fold.initial[0]) != Expr::Constant(0) {
            return None;
        }
        if !graph.depends(factors[1], *nest.vars.last()?) {
            factors.reverse();
        }
        let (mut sides, mut batch) = (<[Axis; 2]>::default(), Axis::default());
        for &var in &nest.vars {
            match factors.map(|factor| graph.depends(factor, var)) {
                [true, false] => sides[0].0.push(var),
                [false, true] => sides[1].0.push(var),
                _ => batch.0.push(var),
            }
        }
        let ([m, n], k) = (sides.each_ref().map(Axis::extent), Axis(fold.vars.clone()));
        let is_large = m.min(n) >= LEAST_SIDE && m * n >= LEAST_AREA && k.extent() >= LEAST_DEPTH;
        is_large.then(|| Self { roots: nest.roots.clone(), sum, factors, sides, k, batch })
    }
}
