//! Lays a contraction over a tile of registers: which loop goes in the lanes, and which in the rows.

use itertools::{Itertools, izip};

use crate::codegen::graph::index::{Atom, Index, Var, ceil_div};
use crate::codegen::graph::{ContractionNest, Expr, Fold, Graph, Nest, Node, volume};
use crate::codegen::schedule::LINE_BYTES;
use crate::types::ElementType;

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
    /// If `right` lies in panels already: the parameter for the one that holds n, and their width.
    pub panel: Option<(Var, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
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
        let m = if rows.len() > 1 { Some(graph.var(volume(&rows))) } else { rows.first().copied() };
        let positions =
            m.map(|m| Index::from(m).unravel(&rows.iter().map(|var| var.extent).collect_vec()));
        let rows = rows.into_iter().zip(positions.unwrap_or_default()).collect_vec();
        let mut roots = graph.substitute(&[&nest.roots[..], &[sum]].concat(), &rows);
        let sum = roots.pop().expect("a fold is never dropped");
        Some(Self { roots, sum, right, n, m, batch, repeats, is_transposed, panel: None })
    }

    /// The same, if `right` lies in panels. Those are the last digit of `n`, or else `n` is one
    /// panel and the loop before it counts them.
    pub fn prepacked(graph: &mut Graph, nest: &Nest, n: Var) -> Option<Self> {
        let ContractionNest { right, n: columns, .. } = ContractionNest::of(graph, nest, n)?;
        let offsets = graph.varying(&[right], &[n]).into_iter();
        let offsets = offsets.filter_map(|it| Some(&graph.expr(it).access()?.offset));
        let mut divisions = offsets.flat_map(Index::atoms).filter_map(Atom::division);
        let (product, width) = match divisions.find(|it| *it.0 == n.into()) {
            Some((_, width)) => (Self::new(graph, nest, n)?, width),
            None => {
                let at = nest.vars.iter().position(|&var| var == n)?.checked_sub(1)?;
                let panel = Some(nest.vars[at]).filter(|var| columns.contains(var))?;
                let (mut vars, both) = (nest.vars.clone(), graph.var(panel.extent * n.extent));
                vars.splice(at..at + 2, [both]);
                let digits = Index::from(both).unravel(&[panel.extent, n.extent]);
                let roots = graph.substitute(&nest.roots, &izip!([panel, n], digits).collect_vec());
                (Self::new(graph, &Nest { vars, roots }, both)?, n.extent)
            }
        };
        let n = product.n;
        let epilogue = product.epilogue(graph).into_iter();
        if epilogue.flat_map(|it| graph.expr(it).indices()).any(|it| it.stride(n).is_none()) {
            return None;
        }
        // Within a tile the panel is fixed, and so the offsets are linear in n.
        let (panel, lane) = (graph.parameter(ceil_div(n.extent, width)), graph.var(width));
        let start = Index::from(panel) * width;
        let right = graph.substitute(&[product.right], &[(n, start.clone() + lane)]);
        let right = graph.substitute(&right, &[(lane, Index::from(n) - start)])[0];
        let both = [&product.roots[..], &[product.sum]].concat();
        let mut roots = graph.replace(&both, product.right, right);
        let sum = roots.pop().expect("a fold is never dropped");
        Some(Self { roots, sum, right, panel: Some((panel, width)), ..product })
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

    pub fn factor(&self, graph: &Graph, side: Side) -> Option<Node> {
        if side == Side::Left { self.left(graph) } else { Some(self.right) }
    }

    /// The types of the elements in the factors, if those are words.
    pub fn word_types(&self, graph: &Graph) -> Option<[ElementType; 2]> {
        match graph.expr(self.fold(graph).inputs[0]) {
            Expr::Dot(types, _) => Some(*types),
            _ => None,
        }
    }

    /// The innermost loop of the fold.
    pub fn last_k(&self, graph: &Graph) -> Var {
        *self.fold(graph).vars.last().expect("a fold has a loop")
    }

    /// The bytes that a factor moves on by at each step, if each step is in a cache line of its own.
    pub fn pitch(&self, graph: &Graph, side: Side) -> Option<i64> {
        let bytes = farthest_step(graph, self.factor(graph, side)?, self.last_k(graph));
        bytes.filter(|&bytes| bytes >= LINE_BYTES)
    }

    /// The bytes between the rows of `left`.
    pub fn row_pitch(&self, graph: &Graph) -> i64 {
        let rows = self.left(graph).zip(self.m);
        rows.and_then(|(left, m)| farthest_step(graph, left, m)).unwrap_or(1)
    }

    /// Whether `left` is an image whose padding can be read from a row of zeros, at no cost to a step.
    pub fn has_padded_left(&self, graph: &Graph) -> bool {
        self.left(graph).is_some_and(|left| graph.padded_run(left, self.last_k(graph)).is_some())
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

/// The most bytes by which a load of `factor` moves with each value of `var`.
fn farthest_step(graph: &Graph, factor: Node, var: Var) -> Option<i64> {
    let bytes =
        |it| Some(graph.expr(it).access()?.offset.weight(var).abs() * graph.ty(it).bytes() as i64);
    graph.varying(&[factor], &[var]).into_iter().filter_map(bytes).max()
}
