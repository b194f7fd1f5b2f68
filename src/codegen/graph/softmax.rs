//! Recognises a softmax, whose terms that underflow change nothing but themselves.

use super::{Combiner, Expr, Graph, Memory, Node};
use crate::ir::ops::Elementwise::{self, Add, Convert, Divide, Exponential, Maximum, Subtract};

impl Graph {
    /// Whether `node` is `exp(x - max x) / sum exp(x - max x)`, of an `x` in memory. That sum is at
    /// least one.
    pub fn is_softmax(&self, node: Node) -> bool {
        let of_sum = |[power, sum]: [Node; 2]| Some([power, self.term(sum, Add)?]);
        let powers = self.both(node, Divide).and_then(of_sum);
        powers.is_some_and(|[a, b]| self.scores(a).is_some() && self.scores(a) == self.scores(b))
    }

    /// The memory of `x`, if `power` is `exp(x - max x)`.
    fn scores(&self, power: Node) -> Option<Memory> {
        let Expr::Apply(Exponential, exponent) = self.expr(self.plain(power)) else { return None };
        let [x, most] = self.both(exponent[0], Subtract)?;
        let memory = |node| Some(self.expr(self.plain(node)).access()?.memory);
        memory(x).filter(|&own| self.term(most, Maximum).and_then(memory) == Some(own))
    }

    fn both(&self, node: Node, op: Elementwise) -> Option<[Node; 2]> {
        match self.expr(self.plain(node)) {
            Expr::Apply(own, operands) if *own == op => Some([operands[0], operands[1]]),
            _ => None,
        }
    }

    /// The input of `node`, if it is a fold by `op` that starts from nothing.
    fn term(&self, node: Node, op: Elementwise) -> Option<Node> {
        let fold = self.expr(self.plain(node)).as_fold()?;
        let identity = fold.combiner.identity_bits(&self.types(&fold.initial))?[0];
        let is_neutral = |bits| bits == identity || op == Add && bits == 0;
        let starts = matches!(*self.expr(self.plain(fold.initial[0])), Expr::Constant(bits) if is_neutral(bits));
        (fold.combiner == Combiner::Monoid(vec![op]) && starts).then(|| fold.inputs[0])
    }

    /// What `node` is a conversion between floats of, or an element of a kept row of.
    fn plain(&self, node: Node) -> Node {
        match (self.expr(node), self.row_read_by(node).map(|row| self.expr(row))) {
            (_, Some(&Expr::Row(_, value))) => self.plain(value),
            (Expr::Apply(Convert, from), _) if self.ty(node).is_float() => self.plain(from[0]),
            _ => node,
        }
    }
}
