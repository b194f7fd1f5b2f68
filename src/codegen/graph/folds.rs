//! Finds the folds of a graph, and puts other nodes in their places.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::index::{Index, Var, union};
use super::{Access, Expr, Fold, Graph, Guard, Nest, Node};
use crate::ir::ops::Elementwise::BitcastConvert;
use crate::types::ElementType::{F32, F64, I32};

impl Graph {
    pub fn fold_at(&self, node: Node) -> &Fold {
        self.expr(node).as_fold().expect("it is a fold")
    }

    /// A member of each fold that is inside no loops but those of `nest`, after those that it reads.
    pub fn outermost_folds(&self, nest: &Nest) -> Vec<Node> {
        let is_outermost = |&node: &Node| self.vars(node).iter().all(|var| nest.vars.contains(var));
        let nodes = self.reachable(&nest.roots).into_iter().filter(is_outermost);
        let folds = nodes.filter(|&node| self.expr(node).as_fold().is_some());
        folds.unique_by(|&node| self.fold_at(node)).collect()
    }

    /// The variables of the folds and kept rows under `roots`, in the order in which they were made.
    pub fn inner_vars(&self, roots: &[Node]) -> Vec<Var> {
        union(self.reachable(roots).into_iter().map(|node| self.expr(node).own_vars())).to_vec()
    }

    /// The inputs that change no total of `fold`, if they are known.
    pub fn identity(&mut self, fold: &Fold) -> Option<Vec<Node>> {
        let types = self.types(&fold.inputs);
        let bits = fold.combiner.identity_bits(&types)?;
        Some(izip!(types, bits).map(|(ty, bits)| self.constant(ty, bits)).collect())
    }

    /// `roots` with `new` in the place of the members of `fold`.
    pub fn replace_fold(&mut self, roots: &[Node], fold: &Rc<Fold>, new: &[Node]) -> Vec<Node> {
        let members = self.members(fold);
        izip!(members, new)
            .fold(roots.to_vec(), |roots, (old, &new)| self.replace(&roots, old, new))
    }

    /// The guard and the access of `choice`, if it is a load of plain numbers or else zero, and a
    /// loop over `run` goes straight through either.
    pub fn padded_run(&self, choice: Node, run: Var) -> Option<(Guard, Access)> {
        let Expr::Choose(guard, [inside, outside]) = self.expr(choice) else { return None };
        let (Expr::Load(access), Expr::Constant(0)) = (self.expr(*inside), self.expr(*outside))
        else {
            return None;
        };
        let is_straight = access.offset.stride(run) == Some(1) && !guard.depends(run);
        let is_guarded = access.guard.bounds().iter().all(|bound| guard.bounds().contains(bound));
        (is_straight && is_guarded && matches!(self.ty(choice), F32 | F64 | I32))
            .then(|| (guard.clone(), access.clone()))
    }

    /// The access that `node` loads, if it is zero wherever else, and each `width` values of `run` give
    /// one aligned vector.
    pub fn as_copy(&self, node: Node, run: Option<Var>, width: i64) -> Option<Access> {
        let access = match self.expr(node) {
            Expr::Load(access) => access.clone(),
            Expr::Apply(BitcastConvert, from) if self.ty(from[0]).bits() >= 8 => {
                self.as_copy(from[0], run, width)?
            }
            Expr::Choose(guard, [inside, outside]) if *self.expr(*outside) == Expr::Constant(0) => {
                let access = self.as_copy(*inside, run, width)?;
                let more = guard.bounds().iter().map(|bound| (bound.index.clone(), bound.size));
                Access { guard: access.guard.and(more)?, ..access }
            }
            _ => return None,
        };
        let is_vector = |run: Var| {
            access.offset.stride(run) == Some(1)
                && (access.offset.clone() - Index::from(run)).common_factor() % width == 0
                && !access.guard.depends(run)
        };
        (width == 1 || run.is_some_and(is_vector)).then_some(access)
    }

    /// The loads of `fold` that go straight along `var`, and read no element twice.
    pub fn streams(&self, fold: &Fold, var: Var) -> Vec<Node> {
        let all = union(fold.inputs.iter().map(|&input| self.vars(input)));
        let mut loads = self.varying(&fold.inputs, &[var]);
        loads.retain(|&node| {
            matches!(self.expr(node), Expr::Load(access) if access.offset.stride(var) == Some(1))
                && self.vars(node) == &all[..]
        });
        loads
    }
}
