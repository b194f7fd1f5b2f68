//! The values of a program that is being built, and Rust's operators on them.

use std::{fmt, ops};

use super::receiver::{Receiver, Request};
use super::{Builder, ElementwiseOps, Operand};
use crate::ir;
use crate::ir::ops::OpKind;
use crate::types::{ElementClass, Result, Scalar, Shape, ValueType, invalid};

/// An array, a tuple or a token in the program of a [`Builder`].
///
/// The operators `+ - * / % & | ^ << >>`, and unary `-` and `!`, work element by element. `>>` is
/// arithmetic for signed types, and logical for unsigned ones.
#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub(super) builder: &'b Builder,
    pub(super) handle: ir::Value,
}

impl<'b> Value<'b> {
    /// The builder of this value, with which the closure of a region makes its constants.
    pub fn builder(&self) -> &'b Builder {
        self.builder
    }

    /// The value's type, or the builder's error if it has one.
    pub fn ty(&self) -> Result<ValueType> {
        self.builder.status()?;
        self.handle.ty().value_type()
    }

    /// The shape of an array, or the builder's error if it has one.
    pub fn shape(&self) -> Result<Shape> {
        match self.ty()? {
            ValueType::Array(shape) => Ok(shape),
            other => Err(invalid!("the value is {other}, which is not an array")),
        }
    }

    /// A member of a tuple.
    #[track_caller]
    pub fn get_tuple_element(&self, index: usize) -> Self {
        self.builder.one(OpKind::GetTupleElement { index }, &[*self], &[])
    }
}

impl Receiver for Value<'_> {
    fn apply(request: Request, operands: &[&Self]) -> Vec<Self> {
        operands[0]
            .builder
            .request(request, &operands.iter().map(|&&operand| operand).collect::<Vec<_>>())
    }

    fn rank(&self) -> usize {
        self.handle.ty().dims().map_or(0, |dims| dims.len())
    }

    fn scalar_like(&self, value: Scalar) -> Self {
        let ty = self.handle.ty();
        match ty.element() {
            Some(element) => self.builder.splat(Shape::scalar(element), value),
            None => self.builder.fail(invalid!("a number cannot be used with {ty}")),
        }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.builder.status() {
            Ok(()) => write!(f, "Value({})", self.handle.ty()),
            Err(error) => write!(f, "Value({error})"),
        }
    }
}

/// What a program, a loop or a branch gives: one [`Value`], an array of them, or a `Vec`.
pub trait Values<'b>: sealed::List<'b> {}

impl<'b, T: sealed::List<'b>> Values<'b> for T {}

pub(super) mod sealed {
    use super::Value;

    pub trait List<'b> {
        fn into_list(self) -> Vec<Value<'b>>;

        /// `list` is as long as one that `into_list` gave.
        fn from_list(list: Vec<Value<'b>>) -> Self;
    }

    impl<'b> List<'b> for Value<'b> {
        fn into_list(self) -> Vec<Value<'b>> {
            vec![self]
        }

        fn from_list(list: Vec<Value<'b>>) -> Self {
            list[0]
        }
    }

    impl<'b, const N: usize> List<'b> for [Value<'b>; N] {
        fn into_list(self) -> Vec<Value<'b>> {
            self.into()
        }

        fn from_list(list: Vec<Value<'b>>) -> Self {
            std::array::from_fn(|position| list[position])
        }
    }

    impl<'b> List<'b> for Vec<Value<'b>> {
        fn into_list(self) -> Vec<Value<'b>> {
            self
        }

        fn from_list(list: Vec<Value<'b>>) -> Self {
            list
        }
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident => $op:path,)*) => {$(
        impl<T: Operand<Self>> ops::$operator<T> for Value<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, rhs: T) -> Self {
                $op(&self, rhs)
            }
        }

        operators!(@left f64, $operator::$method);
        operators!(@left i64, $operator::$method);
    )*};
    (@left $number:ty, $operator:ident::$method:ident) => {
        impl<'b> ops::$operator<Value<'b>> for $number {
            type Output = Value<'b>;

            #[track_caller]
            fn $method(self, rhs: Value<'b>) -> Value<'b> {
                ops::$operator::$method(self.beside(&rhs), rhs)
            }
        }
    };
}

operators! {
    Add::add => ElementwiseOps::add,
    Sub::sub => ElementwiseOps::subtract,
    Mul::mul => ElementwiseOps::multiply,
    Div::div => ElementwiseOps::divide,
    Rem::rem => ElementwiseOps::remainder,
    BitAnd::bitand => ElementwiseOps::and,
    BitOr::bitor => ElementwiseOps::or,
    BitXor::bitxor => ElementwiseOps::xor,
    Shl::shl => ElementwiseOps::shift_left,
    Shr::shr => Self::shift_right,
}

impl Value<'_> {
    #[track_caller]
    fn shift_right(&self, amount: impl Operand<Self>) -> Self {
        match self.handle.ty().element().map(|element| element.class()) {
            Some(ElementClass::Unsigned) => self.shift_right_logical(amount),
            _ => self.shift_right_arithmetic(amount),
        }
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.negate()
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        ElementwiseOps::not(&self)
    }
}
