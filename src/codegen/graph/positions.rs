//! Moves integer arithmetic on iotas into indices, where ranges and strides are known.

use std::rc::Rc;

use super::index::{Atom, Data, Index};
use super::{Expr, Graph, Node};
use crate::ir::ops::Elementwise;
use crate::types::{ElementClass, ElementType};

/// Integers beyond this stay ordinary data, so that arithmetic on indices cannot overflow.
const LARGEST: i64 = i32::MAX as i64;

impl Graph {
    /// `index` as an element of type `ty`.
    pub fn position(&mut self, index: Index, ty: ElementType) -> Node {
        if let Some(node) = self.exact_position(&index, ty) {
            return node;
        }
        let wide = [ElementType::I32, ElementType::I64];
        let node = wide.into_iter().find_map(|ty| self.exact_position(&index, ty));
        let node = node.expect("every index fits in 64 bits");
        self.add(Expr::Apply(Elementwise::Convert, [node].into_iter().collect()), ty)
    }

    fn exact_position(&mut self, index: &Index, ty: ElementType) -> Option<Node> {
        let (min, max) = match ty.class() {
            ElementClass::Signed => (-1i128 << (ty.bits() - 1), (1 << (ty.bits() - 1)) - 1),
            ElementClass::Unsigned => (0, (1 << ty.bits()) - 1),
            _ => return None,
        };
        let fits = min <= index.least().into() && i128::from(index.most()) <= max;
        fits.then(|| match index.as_constant() {
            Some(value) => self.constant(ty, value as u128 & (u128::MAX >> (128 - ty.bits()))),
            None => self.add(Expr::Position(index.clone()), ty),
        })
    }

    /// The value of an integer constant.
    fn as_integer(&self, node: Node) -> Option<i128> {
        let (&Expr::Constant(bits), ty) = (self.expr(node), self.ty(node)) else { return None };
        let unused = 128 - ty.bits();
        match ty.class() {
            ElementClass::Signed => Some((bits as i128) << unused >> unused),
            ElementClass::Unsigned => Some((bits << unused >> unused) as i128),
            _ => None,
        }
    }

    pub(super) fn as_index(&self, node: Node) -> Option<Index> {
        let index = match self.expr(node) {
            Expr::Position(index) => index.clone(),
            _ => i64::try_from(self.as_integer(node)?).ok()?.into(),
        };
        (-LARGEST <= index.least() && index.most() <= LARGEST).then_some(index)
    }

    /// The integer in `node`, clamped to `min..=max`.
    pub fn clamped(&self, node: Node, min: i64, max: i64) -> Index {
        if let Some(value) = self.as_integer(node) {
            return (value.clamp(min.into(), max.into()) as i64).into();
        }
        let data = || Atom::Data(Rc::new(Data { node, min, max, vars: self.vars(node).into() }));
        let within =
            self.as_index(node).filter(|index| min <= index.least() && index.most() <= max);
        within.unwrap_or_else(|| data().into())
    }

    pub(super) fn apply_to_positions(
        &mut self,
        op: Elementwise,
        operands: &[Node],
        ty: ElementType,
    ) -> Option<Node> {
        use Elementwise::*;
        let first = self.as_index(operands[0])?;
        let second = || self.as_index(operands[1]);
        let index = match op {
            Convert => first,
            Add => first + second()?,
            Subtract => first - second()?,
            Multiply => match first.as_constant() {
                Some(factor) => second()? * factor,
                None => first * second()?.as_constant()?,
            },
            ShiftRightLogical if first.least() >= 0 => {
                let shift = second()?.as_constant().filter(|shift| (0..62).contains(shift))?;
                (first / (1 << shift)).as_constant()?.into()
            }
            _ => return None,
        };
        self.exact_position(&index, ty)
    }
}
