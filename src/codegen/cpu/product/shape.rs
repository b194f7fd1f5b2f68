//! Recognises a product in an element graph, and decides which of its axes goes in the lanes.

use itertools::Itertools;

use crate::codegen::cpu::lanes::{MOST_SHARING_ROWS, Machine, load_cost, shares_loads};
use crate::codegen::evaluate::is_transposed;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Fold, Graph, Nest, Node, volume};

/// A sum down columns that is no longer than this is done at once by the general kernel.
const LONGEST_PLAIN_COLUMN: i64 = 32;

/// The stores `roots`, which compute on a fold of `left(m, k) * right(k, n)`, or of `right` alone.
#[derive(Clone)]
pub struct Product {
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

/// A way to see a fold as a product.
#[derive(Clone, Copy)]
struct Orientation {
    left: Option<Node>,
    right: Node,
    n: Var,
}

impl Product {
    pub fn find(graph: &mut Graph, machine: Machine, nest: &Nest) -> Option<Self> {
        let (sum, input) = graph.sole_fold(nest).filter(|_| machine.optimize)?;
        let fold = graph.expr(sum).as_fold()?;
        fold.combiner.identity_bits(&[graph.ty(sum)])?;

        let mut factors = vec![(None, input)];
        if let Some([a, b]) = graph.factors(input) {
            factors = vec![(Some(a), b), (Some(b), a), (None, input)];
        }
        let orientations = factors.into_iter().cartesian_product(nest.vars.iter().rev());
        let orientations = orientations.map(|((left, right), &n)| Orientation { left, right, n });
        let costs =
            orientations.filter_map(|way| Some((way, way.cost(graph, machine, nest, fold)?)));
        let (way, cost) = costs.min_by(|a, b| a.1.total_cmp(&b.1))?;
        // With few rows or columns, the general kernel's sums along the lanes are faster.
        let k = fold.vars[fold.vars.len() - 1];
        let is_thin = nest
            .vars
            .iter()
            .any(|&var| var.extent <= MOST_SHARING_ROWS && shares_loads(graph, fold, var));
        let is_long = fold.length() >= 64 && k.extent >= 8;
        if is_thin && cost > 2.0 && is_long && is_contiguous(graph, input, k) {
            return None;
        }
        Some(Self::oriented(graph, nest, sum, way))
    }

    fn oriented(
        graph: &mut Graph,
        nest: &Nest,
        sum: Node,
        Orientation { right, n, .. }: Orientation,
    ) -> Self {
        let others = nest.vars.iter().copied().filter(|&var| var != n);
        let (batch, mut repeats): (Vec<_>, Vec<_>) =
            others.partition(|&var| graph.depends(right, var));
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
        Self { roots, sum, right, n, m, batch, repeats, is_transposed }
    }

    pub fn fold<'a>(&self, graph: &'a Graph) -> &'a Fold {
        graph.expr(self.sum).as_fold().expect("a product's sum is a fold")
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

    /// Whether `right` is as quickly read where it is as from a panel, caches aside.
    pub fn is_right_in_lanes(&self, graph: &Graph) -> bool {
        is_contiguous(graph, self.right, self.n)
    }
}

fn is_contiguous(graph: &Graph, node: Node, var: Var) -> bool {
    graph.varying(&[node], &[var]).into_iter().all(|node| match graph.expr(node) {
        Expr::Load(access) => access.offset.stride(var) == Some(1),
        _ => true,
    })
}

impl Orientation {
    /// The instructions for each useful vector of multiplications, if this is a product at all.
    fn cost(self, graph: &Graph, machine: Machine, nest: &Nest, fold: &Fold) -> Option<f64> {
        let Self { left, right, n } = self;
        if !graph.depends(right, n) || left.is_some_and(|left| graph.depends(left, n)) {
            return None;
        }
        let width = machine.width(graph.ty(right)) as i64;
        let repeats = nest.vars.iter().filter(|&&var| !graph.depends(right, var));
        let reuse: i64 = repeats.map(|var| var.extent).product();
        let is_last = nest.vars.last() == Some(&n);
        let is_column_sum = is_last && is_contiguous(graph, right, n) && n.extent > 4 * width;
        if reuse == 1 && !(is_column_sum && fold.length() > LONGEST_PLAIN_COLUMN) {
            return None;
        }

        let node_cost = |node: Node| match graph.expr(node) {
            Expr::Load(access) if fold.vars.iter().any(|&k| is_transposed(access, k, n)) => 8.0,
            Expr::Load(access) => load_cost(access, n, width),
            _ => graph.cost(node) as f64,
        };
        let packing: f64 = graph.varying(&[right], &fold.vars).into_iter().map(node_cost).sum();
        let scalars =
            graph.varying(left.as_slice(), &fold.vars).into_iter().map(|node| graph.cost(node));
        let vectors = (n.extent as f64 / width as f64).ceil();
        let multiplying = 1f64.max(scalars.sum::<i64>() as f64 / vectors.min(4.0));
        let storing = if is_last { 0.0 } else { 12.0 / fold.length() as f64 };
        let filled = n.extent as f64 / (vectors * width as f64);
        Some((multiplying + 2.0 * packing / reuse as f64 + storing) / filled)
    }
}
