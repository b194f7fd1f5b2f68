//! Narrow elements side by side in words, as matrix units take their factors.

use itertools::{Itertools, izip};

use super::index::{Index, Var};
use super::{Access, Expr, Graph, Node};
use crate::ir::ops::Elementwise::{BitcastConvert, Or, ShiftLeft};
use crate::types::ElementType::{self, U8, U16};

impl Graph {
    /// The integer of type `ty` that holds `node` at the values of `var` from `first` on, the first
    /// in its low bits.
    pub fn word(&mut self, node: Node, var: Var, first: &Index, ty: ElementType) -> Node {
        let steps = 0..(ty.bytes() / self.ty(node).bytes()) as i64;
        let at = |step| self.substitute(&[node], &[(var, first.clone() + step)])[0];
        let parts = steps.map(at).collect_vec();
        self.joined(&parts, ty)
    }

    fn joined(&mut self, parts: &[Node], ty: ElementType) -> Node {
        if let Some(access) = self.word_access(parts) {
            return self.add(Expr::Load(access), ty);
        }
        if parts.iter().all(|&part| *self.expr(part) == Expr::Constant(0)) {
            return self.constant(ty, 0);
        }
        let choice = |&part: &Node| match self.expr(part) {
            Expr::Choose(guard, sides) => Some((guard.clone(), *sides)),
            _ => None,
        };
        let choices = parts.iter().filter_map(choice).collect_vec();
        if choices.len() == parts.len() && choices.iter().map(|it| &it.0).all_equal() {
            let side = |side: usize| choices.iter().map(|it| it.1[side]).collect_vec();
            let [inside, outside] = [0, 1].map(|at| self.joined(&side(at), ty));
            return self.choose(choices[0].0.clone(), inside, outside);
        }
        let (mut shifted, bits) =
            (Vec::new(), if self.ty(parts[0]).bytes() == 2 { U16 } else { U8 });
        for (position, &part) in izip!(0.., parts) {
            let part = self.apply(BitcastConvert, &[part], bits);
            let shift = self.constant(ty, position * u128::from(bits.bits()));
            let operands = [self.convert(part, ty), shift];
            shifted.push(self.apply(ShiftLeft, &operands, ty));
        }
        shifted.into_iter().reduce(|a, b| self.apply(Or, &[a, b], ty)).expect("a word has parts")
    }

    /// Where the word lies, if `parts` are loaded from one that is in memory as it is.
    fn word_access(&self, parts: &[Node]) -> Option<Access> {
        let (Expr::Load(first), count) = (self.expr(parts[0]), parts.len() as i64) else {
            return None;
        };
        let follows = |(step, &part): (i64, &Node)| {
            *self.expr(part)
                == Expr::Load(Access { offset: first.offset.clone() + step, ..first.clone() })
        };
        let is_aligned = (first.offset.clone() % count).as_constant() == Some(0);
        (is_aligned && izip!(0.., parts).all(follows))
            .then(|| Access { offset: first.offset.clone() / count, ..first.clone() })
    }
}
