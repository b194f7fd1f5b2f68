//! Which steps of a loop may be taken in another order, or at the same time.

use super::index::{Atom, Var, union};
use super::{Expr, Fold, Graph, Node, volume};

/// A shorter reduction keeps the order of its steps, as users expect of small sums, unless there
/// are so many as `MANY_FOLDS`.
pub const SHORTEST_REORDERED_FOLD: i64 = 32;
const MANY_FOLDS: i64 = 64;

impl Graph {
    /// Whether lanes or threads may each take some of the steps of `fold`.
    pub fn may_reorder(&self, fold: &Fold) -> bool {
        let types = self.types(&fold.initial);
        let any_order =
            fold.combiner.identity_bits(&types).is_some() || self.position_member(fold).is_some();
        let steps = volume(&union(fold.inputs.iter().map(|&input| self.vars(input))));
        let is_small =
            fold.length() < SHORTEST_REORDERED_FOLD && steps / fold.length() < MANY_FOLDS;
        any_order && !is_small && !fold.is_ordered
    }

    /// Whether `roots` need a fold whose result depends on the order of its steps.
    pub fn has_inexact_fold(&self, roots: &[Node]) -> bool {
        self.reachable(roots).into_iter().any(|node| {
            self.expr(node).as_fold().is_some_and(|fold| fold.combiner.rounds(&[self.ty(node)]))
        })
    }

    /// For a fold that selects one of its steps, as an argmax does: the member that tells their
    /// order.
    pub fn position_member(&self, fold: &Fold) -> Option<usize> {
        let counts = |&input: &Node| match (self.expr(input), &fold.vars[..]) {
            (Expr::Position(index), &[var]) => index.stride(var) == Some(1),
            _ => false,
        };
        fold.inputs.iter().position(counts).filter(|_| fold.combiner.selects())
    }
}

impl Expr {
    /// Whether the node, which depends on `var`, cannot be done for several of its values at once.
    pub fn needs_one_at_a_time(&self, var: Var) -> bool {
        match self {
            Self::Row(..) => true,
            Self::Store(access, _) => access.guard.depends(var),
            // Lanes must not update the same element.
            Self::Update(access, ..) => {
                access.offset.stride(var).is_none_or(|stride| stride == 0)
                    || access.guard.depends(var)
            }
            _ => false,
        }
    }

    /// Whether it is an update that data places anew for each value of `var`. A CPU can still find
    /// the places in lanes, and then applies the lanes in turn.
    pub fn is_scattered(&self, var: Var) -> bool {
        matches!(self, Self::Update(access, ..) if access.offset.stride(var).is_none())
    }

    /// Whether updates at different values of `var` can never touch the same element: the variable
    /// must run along an axis that no datum moves.
    pub fn updates_own_elements(&self, var: Var) -> bool {
        let offset = &self.access().expect("an update has an access").offset;
        let weight = offset.weight(var).abs();
        let mut below = 0;
        for (atom, other) in offset.terms().iter().filter(|(atom, _)| *atom != Atom::Var(var)) {
            let most = match atom {
                Atom::Var(other) => other.extent - 1,
                // The guard rules out both ends of its range.
                Atom::Data(data) => data.max - 1,
                _ => return false,
            };
            if other.abs() < weight {
                below += other.abs() * most;
            } else if weight == 0 || other % (weight * var.extent) != 0 {
                return false;
            }
        }
        below < weight
    }
}
