//! Building constants, and reading them back.

use super::OpKind;
use crate::ir::{Attr, Cursor, Op, Opcode, Type, Value};
use crate::types::{ElementType, Scalar, Shape};

/// The most elements that are read as a list of integers: a splat can be of any size.
const SMALL: i64 = 1 << 16;

impl Cursor {
    /// The array whose elements lie in `bytes` as they do in memory.
    pub fn constant(self, shape: &Shape, bytes: &[u8]) -> Value {
        let ty = Type::tensor(self.context(), shape);
        self.op_typed(OpKind::Constant(Attr::dense(ty, bytes)), &[], &[ty], &[]).result(0)
    }

    /// An array that holds `value` everywhere, rounded to the element type.
    pub fn splat(self, shape: &Shape, value: impl Into<Scalar>) -> Value {
        self.constant(shape, &value.into().encode(shape.element()))
    }

    pub fn scalar(self, element: ElementType, value: impl Into<Scalar>) -> Value {
        self.splat(&Shape::scalar(element), value)
    }

    /// An array that holds `values` in row-major order, each rounded to the element type.
    pub fn array(self, shape: &Shape, values: impl IntoIterator<Item: Into<Scalar>>) -> Value {
        let bytes = values.into_iter().flat_map(|value| value.into().encode(shape.element()));
        self.constant(shape, &bytes.collect::<Vec<_>>())
    }
}

impl Value {
    /// The dense attribute of an unquantized constant.
    pub fn as_constant(self) -> Option<Attr> {
        let op = self.producer().filter(|op| op.name().ends_with(".constant"))?;
        match OpKind::of(op) {
            Ok(OpKind::Constant(value)) if value.ty() == self.ty() => Some(value),
            _ => None,
        }
    }

    /// The one value that a constant, or a broadcast or a reshape of one, holds everywhere.
    pub fn as_splat(self) -> Option<Scalar> {
        let source = |value: &Value| {
            let repeats = |op: &Op| op.is(Opcode::BroadcastInDim) || op.is(Opcode::Reshape);
            value.producer().filter(repeats).map(|op| op.operand(0))
        };
        // A short look keeps the cost constant along chains.
        let value = std::iter::successors(Some(self), source).take(4).last()?.as_constant()?;
        let (element, dense) = (value.ty().element()?, value.as_dense()?);
        (dense.bytes.len() == element.bytes()).then(|| Scalar::decode(element, &dense.bytes))
    }

    /// The elements of a small constant of integers.
    pub fn as_integers(self) -> Option<Vec<i64>> {
        self.as_constant()?.as_integers()
    }
}

impl Attr {
    /// The elements of a small dense tensor of integers.
    pub fn as_integers(self) -> Option<Vec<i64>> {
        let count = self.ty().dims()?.into_iter().fold(1, i64::saturating_mul);
        (0..=SMALL).contains(&count).then(|| self.as_dense_i64s())?
    }
}
