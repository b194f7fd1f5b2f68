//! What a dot or a convolution is as a batch of matrix products, for every pass and target.
//!
//! [`Contraction`] gives the sizes of an op. [`ContractionNest`] gives the loops that stand for them
//! once the op has been fused, and its neighbours have become part of its indices.

use itertools::Itertools;

use super::index::Var;
use super::{Expr, Fold, Graph, Nest, Node, widened};
use crate::ir::ops::{Elementwise, OpKind, Precision, other_axes};
use crate::ir::{Op, Value};
use crate::types::ElementType;

/// The least side and area, in elements, of a result that fills tiles of registers on any target.
const LEAST_SIDE: i64 = 8;
const LEAST_AREA: i64 = 1024;

/// Products of an `m` by `k` matrix and a `k` by `n` one, alike for each member of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Contraction {
    pub m: i64,
    pub n: i64,
    pub k: i64,
    /// The type in which it multiplies and sums.
    pub accumulator: ElementType,
    pub precision: [Precision; 2],
}

impl Contraction {
    pub fn of(op: Op) -> Option<Self> {
        let volume = |value: Value, axes: &[usize]| {
            let shape = value.shape();
            axes.iter().map(|&axis| shape.dims()[axis]).product::<i64>()
        };
        let free = |value: Value, bound: [&[usize]; 2]| {
            volume(value, &other_axes(value.shape().rank(), &bound))
        };
        let ([m, n, k], precision) = match OpKind::of(op).ok()? {
            OpKind::DotGeneral(dot) => {
                let m = free(op.operand(0), [&dot.lhs_batch, &dot.lhs_contracting]);
                let n = free(op.operand(1), [&dot.rhs_batch, &dot.rhs_contracting]);
                ([m, n, volume(op.operand(0), &dot.lhs_contracting)], dot.precision)
            }
            OpKind::Convolution(convolution) => {
                let (result, feature) = (op.result(0), [convolution.output.feature]);
                let groups = convolution.feature_groups * convolution.batch_groups;
                let k = free(op.operand(1), [&[convolution.kernel.output_feature], &[]]);
                let sizes = [free(result, [&feature, &[]]), volume(result, &feature) / groups, k];
                (sizes, convolution.precision)
            }
            _ => return None,
        };
        let result = op.result(0).shape().element();
        let operands = op.operands().into_iter().map(|operand| operand.shape().element());
        let alike = operands.filter(|ty| ty.class() == result.class() && !ty.is_integer());
        let accumulator = alike.chain([result]).map(widened).max_by_key(|ty| ty.bits())?;
        Some(Self { m, n, k, accumulator, precision })
    }

    /// How often it uses each element of its left and of its right operand.
    pub fn reuse(self) -> [i64; 2] {
        [self.n, self.m]
    }

    /// Whether it uses both operands so often that a tile of sums is worth keeping in registers.
    pub fn is_matrix_product(self) -> bool {
        self.m.min(self.n) >= LEAST_SIDE && self.m.saturating_mul(self.n) >= LEAST_AREA
    }
}

/// A nest whose stores compute on one fold of `left(batch, m, k) * right(batch, k, n)`.
///
/// A fold of anything but products has no left factor, and then no `m`.
#[derive(Clone)]
pub struct ContractionNest {
    pub sum: Node,
    pub left: Option<Node>,
    pub right: Node,
    pub batch: Vec<Var>,
    pub m: Vec<Var>,
    pub n: Vec<Var>,
}

impl ContractionNest {
    /// That of `nest`, if it is one, with the factors in such an order that `column` is one of `n`.
    pub fn of(graph: &Graph, nest: &Nest, column: Var) -> Option<Self> {
        let (sum, term) = graph.sole_fold(nest)?;
        let (left, right) = match graph.factors(term) {
            Some([a, b]) if !graph.depends(a, column) => (Some(a), b),
            Some([a, b]) if !graph.depends(b, column) => (Some(b), a),
            _ => (None, term),
        };
        let (mut batch, mut m, mut n) = (Vec::new(), Vec::new(), Vec::new());
        for &var in &nest.vars {
            match (left.is_some_and(|left| graph.depends(left, var)), graph.depends(right, var)) {
                (true, false) => m.push(var),
                (false, true) => n.push(var),
                _ => batch.push(var),
            }
        }
        n.contains(&column).then_some(Self { sum, left, right, batch, m, n })
    }
}

impl Graph {
    /// The only fold in `nest` and its only input, if each of the stores has a fold of its own.
    fn sole_fold(&self, nest: &Nest) -> Option<(Node, Node)> {
        let nodes = self.reachable(&nest.roots).into_iter();
        let sum = nodes.filter(|&node| self.is_loop(node)).exactly_one().ok()?;
        let &[input] = &self.expr(sum).as_fold()?.inputs[..] else { return None };
        let is_everywhere = |node| self.loop_vars(node).len() == nest.vars.len();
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
