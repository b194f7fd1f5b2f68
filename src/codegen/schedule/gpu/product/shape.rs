//! A contraction as the kernel sees it: four axes, each of several loops.

use super::unit::FRAGMENT;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{ContractionNest, Expr, Graph, Nest, Node, volume};
use crate::types::ElementType::I64;

/// Several loops that are taken as one, the outermost first.
#[derive(Clone, Default)]
pub struct Axis(pub Vec<Var>);

impl Axis {
    pub fn extent(&self) -> i64 {
        volume(&self.0)
    }

    /// The value of each variable at `position`.
    pub fn at(&self, position: Index) -> Vec<(Var, Index)> {
        let extents: Vec<_> = self.0.iter().map(|var| var.extent).collect();
        self.0.iter().copied().zip(position.unravel(&extents)).collect()
    }

    /// The same at the nearest position that there is, in steps of `width` from which `lane` counts.
    pub fn nearest(
        &self,
        graph: &mut Graph,
        position: Index,
        width: i64,
        lane: Index,
    ) -> Vec<(Var, Index)> {
        let position = graph.position(position, I64);
        self.at(graph.clamped(position, 0, self.extent() / width - 1) * width + lane)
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
        let columns = nest.vars.iter().rev().copied();
        let mut ways = columns.filter_map(|column| ContractionNest::of(graph, nest, column));
        let ContractionNest { sum, left, right, batch, m, n } =
            ways.find(|it| it.left.is_some())?;
        let (sides, k) = ([Axis(m), Axis(n)], Axis(graph.fold_at(sum).vars.clone()));
        let factors = [left.filter(|_| Self::is_plain(graph, sum))?, right];
        Some(Self { roots: nest.roots.clone(), sum, factors, sides, k, batch: Axis(batch) })
    }

    /// Whether the fold at `sum` adds up products, from zero and in any order.
    pub fn is_plain(graph: &Graph, sum: Node) -> bool {
        let fold = graph.fold_at(sum);
        graph.fused_factors(fold).is_some() && *graph.expr(fold.initial[0]) == Expr::Constant(0)
    }

    /// Whether it has the results and the steps for a fragment that is not mostly padding.
    pub fn fills_a_fragment(&self) -> bool {
        let [m, n] = self.sides.each_ref().map(Axis::extent);
        m.min(n) >= FRAGMENT / 4
            && m.saturating_mul(n) >= FRAGMENT * FRAGMENT
            && self.k.extent() >= FRAGMENT / 2
    }
}
