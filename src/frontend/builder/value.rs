//! The values of a program that is being built.

use std::fmt;

use super::receiver::{Receiver, Request};
use super::{Builder, operators};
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

    /// The text of the element type, if it is quantized.
    pub(crate) fn quantized_element(&self) -> Option<String> {
        let ty = self.handle.ty();
        (ty.is_tensor() && ty.quantization().is_some()).then(|| ty.scalar().to_string())
    }

    /// A member of a tuple.
    #[track_caller]
    pub fn get_tuple_element(&self, index: usize) -> Self {
        self.builder.one(OpKind::GetTupleElement { index }, &[*self], &[])
    }
}

impl Receiver for Value<'_> {
    fn apply(request: &Request, operands: &[&Self]) -> Vec<Self> {
        operands[0]
            .builder
            .request(request, &operands.iter().map(|&&operand| operand).collect::<Vec<_>>())
    }

    fn rank(&self) -> usize {
        self.handle.ty().dims().map_or(0, |dims| dims.len())
    }

    fn is_unsigned(&self) -> bool {
        self.handle.ty().element().is_some_and(|element| element.class() == ElementClass::Unsigned)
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

operators!(<'b> Value<'b> => Value<'b>);
