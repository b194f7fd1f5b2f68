//! Tensor arithmetic that reads like arithmetic, for passes that build more than an op or two.
//!
//! An operand of rank 0 is broadcast to the other's dimensions, and a number takes the other's
//! type. `>>` shifts in zeros.

use std::ops;

use itertools::izip;

use crate::ir::ops::{Direction, Elementwise, OpKind, PadAxis, SliceAxis};
use crate::ir::{Cursor, Value};
use crate::types::{ElementType, Shape};

/// A static tensor, and the place where the ops that use it go.
#[derive(Clone, Copy)]
pub struct Array {
    cursor: Cursor,
    pub value: Value,
}

/// What can stand beside an [`Array`] in an op.
pub trait Operand {
    fn beside(self, other: Array) -> Array;
}

impl Operand for Array {
    fn beside(self, other: Array) -> Array {
        other.with(self.value)
    }
}

impl Operand for i64 {
    fn beside(self, other: Array) -> Array {
        other.with(other.cursor.splat(&other.shape(), self))
    }
}

impl Operand for f64 {
    fn beside(self, other: Array) -> Array {
        other.with(other.cursor.splat(&other.shape(), self))
    }
}

impl Cursor {
    pub fn wrap(self, value: Value) -> Array {
        Array { cursor: self, value }
    }

    pub fn wrap_all(self, values: &[Value]) -> Vec<Array> {
        values.iter().map(|&value| self.wrap(value)).collect()
    }

    /// An array of `shape` whose every element is `number`.
    pub fn full(self, shape: &Shape, number: i64) -> Array {
        self.wrap(self.splat(shape, number))
    }

    /// An array of `shape` that holds each element's position in row-major order.
    pub fn positions(self, shape: &Shape) -> Array {
        self.wrap(self.iota(&shape.with_dims([shape.count()]), 0)).reshape(shape.dims())
    }
}

pub fn values(arrays: impl IntoIterator<Item = Array>) -> Vec<Value> {
    arrays.into_iter().map(|array| array.value).collect()
}

impl Array {
    fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn cursor(self) -> Cursor {
        self.cursor
    }

    pub fn shape(self) -> Shape {
        self.value.shape()
    }

    pub fn dims(self) -> Vec<i64> {
        self.value.ty().dims().unwrap_or_default()
    }

    pub fn element(self) -> ElementType {
        self.shape().element()
    }

    /// The array of rank 0 and of this element type that holds `number`.
    pub fn scalar(self, number: i64) -> Self {
        self.cursor.full(&Shape::scalar(self.element()), number)
    }

    pub fn unary(self, op: Elementwise) -> Self {
        self.elementwise(op, &[self])
    }

    pub fn binary(self, op: Elementwise, rhs: impl Operand) -> Self {
        self.elementwise(op, &[self, rhs.beside(self)])
    }

    fn elementwise(self, op: Elementwise, operands: &[Self]) -> Self {
        let dims = operands.iter().map(|operand| operand.dims()).max_by_key(Vec::len);
        let dims = dims.unwrap_or_default();
        let operands =
            values(operands.iter().map(|operand| operand.beside(self).broadcast_to(&dims)));
        self.with(self.cursor.elementwise(op, &operands))
    }

    pub fn equals(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::compare(Direction::Eq), rhs)
    }

    pub fn below(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::compare(Direction::Lt), rhs)
    }

    pub fn at_least(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::compare(Direction::Ge), rhs)
    }

    pub fn at_most(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::compare(Direction::Le), rhs)
    }

    pub fn min(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::Minimum, rhs)
    }

    pub fn max(self, rhs: impl Operand) -> Self {
        self.binary(Elementwise::Maximum, rhs)
    }

    /// `on_true` where this array is true, and `on_false` elsewhere.
    pub fn select(self, on_true: Self, on_false: impl Operand) -> Self {
        let on_false = on_false.beside(on_true.beside(self));
        self.elementwise(Elementwise::Select, &[self, on_true, on_false])
    }

    pub fn convert(self, element: ElementType) -> Self {
        self.with(self.cursor.convert(self.value, element))
    }

    /// The same bits, as elements of the same width.
    pub fn bitcast(self, element: ElementType) -> Self {
        self.with(self.cursor.bitcast(self.value, element))
    }

    pub fn reshape(self, dims: &[i64]) -> Self {
        self.with(self.cursor.reshape(self.value, dims))
    }

    /// Axis `i` becomes axis `axes[i]` of an array with `dims`.
    pub fn broadcast(self, dims: &[i64], axes: &[usize]) -> Self {
        self.with(self.cursor.broadcast(self.value, dims, axes))
    }

    /// A broadcast that aligns the last axes, as NumPy does.
    pub fn broadcast_to(self, dims: &[i64]) -> Self {
        self.broadcast(dims, &Vec::from_iter(dims.len() - self.dims().len()..dims.len()))
    }

    /// Each element `counts[axis]` times in a row, along each axis.
    pub fn repeat(self, counts: &[i64]) -> Self {
        let (mut tiles, mut axes, mut dims) = (Vec::new(), Vec::new(), Vec::new());
        for (dim, &count) in self.dims().into_iter().zip(counts) {
            axes.push(tiles.len());
            tiles.extend([dim].into_iter().chain((count != 1).then_some(count)));
            dims.push(dim * count);
        }
        self.broadcast(&tiles, &axes).reshape(&dims)
    }

    /// Puts `lows` elements of `fill` in front, and pads or crops the ends to reach `dims`.
    pub fn place(self, fill: Self, lows: &[i64], dims: &[i64]) -> Self {
        let edges = izip!(self.dims(), lows, dims).map(|(own, &low, dim)| PadAxis {
            low,
            high: dim - low - own,
            interior: 0,
        });
        self.pad(fill, &Vec::from_iter(edges))
    }

    pub fn transpose(self, permutation: &[usize]) -> Self {
        self.with(self.cursor.transpose(self.value, permutation))
    }

    pub fn slice(self, axes: &[SliceAxis]) -> Self {
        self.with(self.cursor.slice(self.value, axes))
    }

    /// The positions `start..limit` along one axis.
    pub fn narrow(self, axis: usize, start: i64, limit: i64) -> Self {
        self.with(self.cursor.slice_along(self.value, axis, start, limit))
    }

    /// The slice at `position` along `axis`, without that axis.
    pub fn at(self, axis: usize, position: i64) -> Self {
        let mut dims = self.dims();
        dims.remove(axis);
        self.narrow(axis, position, position + 1).reshape(&dims)
    }

    pub fn pad(self, fill: Self, axes: &[PadAxis]) -> Self {
        self.with(self.cursor.pad(self.value, fill.value, axes))
    }

    pub fn dynamic_slice(self, starts: &[Self], sizes: &[i64]) -> Self {
        let operands = values([&[self], starts].concat());
        self.with(self.cursor.apply(OpKind::DynamicSlice { sizes: sizes.to_vec() }, &operands))
    }

    pub fn dynamic_update(self, update: Self, starts: &[Self]) -> Self {
        let operands = values([&[self, update], starts].concat());
        self.with(self.cursor.apply(OpKind::DynamicUpdateSlice, &operands))
    }

    /// `parts`, which have equal dimensions, side by side along a new axis.
    pub fn stack(parts: &[Self], axis: usize) -> Self {
        let mut dims = parts[0].dims();
        dims.insert(axis, 1);
        let slices = values(parts.iter().map(|part| part.reshape(&dims)));
        parts[0].with(parts[0].cursor.concatenate(&slices, axis))
    }

    pub fn reduce(self, op: Elementwise, initial: i64, axes: &[usize]) -> Self {
        self.with(self.cursor.reduce(self.value, self.scalar(initial).value, axes, op))
    }

    pub fn sum(self, axes: &[usize]) -> Self {
        self.reduce(Elementwise::Add, 0, axes)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident => $op:ident),* $(,)?) => {$(
        impl<T: Operand> ops::$operator<T> for Array {
            type Output = Self;
            fn $method(self, rhs: T) -> Self {
                self.binary(Elementwise::$op, rhs)
            }
        }
    )*};
}

operators! {
    Add::add => Add, Sub::sub => Subtract, Mul::mul => Multiply, Div::div => Divide,
    Rem::rem => Remainder, BitAnd::bitand => And, BitOr::bitor => Or, BitXor::bitxor => Xor,
    Shl::shl => ShiftLeft, Shr::shr => ShiftRightLogical,
}

impl ops::Not for Array {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Elementwise::Not)
    }
}
