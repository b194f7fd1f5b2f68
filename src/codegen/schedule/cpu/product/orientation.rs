//! Lays a contraction over a tile of registers: which loop goes in the lanes, and which in the rows.

use itertools::Itertools;

use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{ContractionNest, Expr, Fold, Graph, Nest, Node, volume};

/// The stores `roots`, which compute on a fold of `left(m, k) * right(k, n)`, or of `right` alone.
#[derive(Clone, Debug)]
pub struct Orientation {
    pub roots: Vec<Node>,
    pub sum: Node,
    pub right: Node,
    /// The variable in the lanes. Only `right` depends on it.
    pub n: Var,
    /// The variable in the rows. Only `left` depends on it.
    pub m: Option<Var>,
    /// The other variables that `right` depends on.
    pub batch: Vec<Var>,
    /// The other variables that it does not.
    pub repeats: Vec<Var>,
    /// Whether the results lie along m, and not along n.
    pub is_transposed: bool,
}

impl Orientation {
    /// `nest` with `n` in the lanes, if it is a contraction whose fold has an identity.
    pub fn new(graph: &mut Graph, nest: &Nest, n: Var) -> Option<Self> {
        let ContractionNest { sum, right, m: mut repeats, .. } =
            ContractionNest::of(graph, nest, n)?;
        let fold = graph.fold_at(sum);
        fold.combiner.identity_bits(&[graph.ty(sum)]).filter(|_| !fold.is_ordered)?;
        let batch = nest.vars.iter().copied().filter(|var| *var != n && !repeats.contains(var));
        let batch = batch.collect_vec();
        let is_transposed = repeats.last().is_some_and(|m| nest.vars.last() == Some(m));

        // Rows run across all axes that lie together in the results, such as those of an image.
        let offsets = nest.roots.iter().filter_map(|&root| graph.expr(root).access());
        let offsets = offsets.map(|access| &access.offset).collect_vec();
        let adjoin = |outer: Var, inner: Var| {
            offsets.iter().all(|at| at.weight(outer) == at.weight(inner) * inner.extent)
        };
        let first =
            (1..repeats.len()).rfind(|&at| !adjoin(repeats[at - 1], repeats[at])).unwrap_or(0);
        let rows = repeats.split_off(first);
        let m = (!rows.is_empty()).then(|| graph.var(volume(&rows)));
        let positions =
            m.map(|m| Index::from(m).unravel(&rows.iter().map(|var| var.extent).collect_vec()));
        let rows = rows.into_iter().zip(positions.unwrap_or_default()).collect_vec();
        let mut roots = graph.substitute(&[&nest.roots[..], &[sum]].concat(), &rows);
        let sum = roots.pop().expect("a fold is never dropped");
        Some(Self { roots, sum, right, n, m, batch, repeats, is_transposed })
    }

    pub fn fold<'a>(&self, graph: &'a Graph) -> &'a Fold {
        graph.fold_at(self.sum)
    }

    /// The variables that are in neither the rows nor the lanes.
    pub fn outer(&self) -> impl Iterator<Item = Var> {
        self.batch.iter().chain(&self.repeats).copied()
    }

    pub fn row_count(&self) -> i64 {
        self.m.map_or(1, |m| m.extent)
    }

    /// How often each element of `right` is used.
    pub fn reuse(&self) -> i64 {
        self.row_count() * volume(&self.repeats)
    }

    /// The factor that is broadcast, if there is one.
    pub fn left(&self, graph: &Graph) -> Option<Node> {
        let term = Some(self.fold(graph).inputs[0]).filter(|&term| term != self.right)?;
        graph.operands(term).iter().copied().find(|&factor| factor != self.right)
    }

    /// The loops over a block of results, with the one that they lie along last.
    pub fn result_vars(&self) -> Vec<Var> {
        let vars = self.m.into_iter().chain([self.n]);
        if self.is_transposed { vars.rev().collect() } else { vars.collect() }
    }

    /// The loop of the fold along which `right` is best read while it is packed.
    pub fn packing_var(&self, graph: &Graph) -> Var {
        let (vars, nodes) = (&self.fold(graph).vars, graph.varying(&[self.right], &[self.n]));
        let is_along = |&&k: &&Var| {
            let is_load = |&node: &Node| matches!(graph.expr(node), Expr::Load(access) if access.is_transposed(k, self.n));
            nodes.iter().any(is_load)
        };
        *vars.iter().rfind(is_along).unwrap_or(&vars[vars.len() - 1])
    }

    /// What follows the sums.
    pub fn epilogue(&self, graph: &Graph) -> Vec<Node> {
        graph.reachable_if(&self.roots, |node| node != self.sum && !graph.vars(node).is_empty())
    }
}
