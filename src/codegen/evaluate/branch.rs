//! Choices of which a GPU's thread computes only one side, as among the parts of a concatenation.

use super::control::{flatten, regroup};
use super::{Evaluator, Processor};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::{Expr, Graph, Node};

/// With fewer instructions on a side, computing both costs no more than the branch.
const LEAST_SIDE: i64 = 6;

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    pub(super) fn is_worth_a_branch(&self, choice: Node) -> bool {
        let Expr::Choose(_, sides) = *self.graph.expr(choice) else { return false };
        self.emitter.features().gpu
            && self.rows(self.graph.vars(choice)) == 1
            && sides.iter().all(|&side| self.graph.size(&[side]) >= LEAST_SIDE)
            && is_tree(&self.graph, choice)
    }

    /// The first of the `sides` of `choice` if the scalar `holds`, and else the second.
    pub(super) fn either(
        &mut self,
        holds: Lanes<'e>,
        choice: Node,
        sides: [Node; 2],
    ) -> Element<'e> {
        let (vars, mut model) = (self.graph.vars(choice).to_vec(), Vec::new());
        // Binding the variables anew keeps what depends on them from being hoisted.
        let bindings: Vec<_> = vars.iter().map(|&var| (var, self.binding(var))).collect();
        let blocks = sides.map(|side| {
            self.block(&[], |this, _| {
                let value = this.bind(&bindings, |this| this.value(side, 0));
                model = vec![value.splat(this.lane_count(&vars))];
                model.clone()
            })
        });
        let pieces = flatten(&model);
        let types: Vec<_> = pieces.iter().map(|piece| piece.value().ty()).collect();
        let op = self.emitter.cursor().create("scf.if", &[holds.value()], &types, &[], &blocks);
        regroup(&model, &pieces, &op.results())[0]
    }
}

/// Whether `node` is choices among straight code. A side repeats what it shares with the code around
/// it, which would be wrong for a fold that threads share, and would multiply through other choices.
fn is_tree(graph: &Graph, node: Node) -> bool {
    let is_straight = |node| !matches!(graph.expr(node), Expr::Choose(..) | Expr::Fold(..));
    match graph.expr(node) {
        Expr::Choose(_, sides) => sides.iter().all(|&side| is_tree(graph, side)),
        _ => graph.reachable(&[node]).into_iter().all(is_straight),
    }
}
