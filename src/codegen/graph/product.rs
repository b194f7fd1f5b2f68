//! Finds the fold that a matrix product's kernel is built around.

use itertools::Itertools;

use super::{Expr, Fold, Graph, Nest, Node};
use crate::ir::ops::Elementwise;

impl Graph {
    /// The only fold in `nest` and its only input, if each of the stores has a fold of its own.
    pub fn sole_fold(&self, nest: &Nest) -> Option<(Node, Node)> {
        let nodes = self.reachable(&nest.roots).into_iter();
        let sum = nodes.filter(|&node| self.is_loop(node)).exactly_one().ok()?;
        let &[input] = &self.expr(sum).as_fold()?.inputs[..] else { return None };
        let is_everywhere = |node| self.vars(node).len() == nest.vars.len();
        let is_store =
            |&root: &Node| matches!(self.expr(root), Expr::Store(..)) && is_everywhere(root);
        (is_everywhere(sum) && nest.roots.iter().all(is_store)).then_some((sum, input))
    }

    /// The factors of the terms of `fold`, if it is a sum that need not round their products.
    pub fn fused_factors(&self, fold: &Fold) -> Option<[Node; 2]> {
        let &[term] = &fold.inputs[..] else { return None };
        self.factors(term).filter(|_| fold.combiner.is_sum() && !fold.is_ordered)
    }

    /// What `node` multiplies, if it is a multiplication.
    pub fn factors(&self, node: Node) -> Option<[Node; 2]> {
        match self.expr(node) {
            Expr::Apply(Elementwise::Multiply, pair) => Some([pair[0], pair[1]]),
            _ => None,
        }
    }
}
