//! What the traits of ops ask of the type whose methods they become.
//!
//! Each method states its op as a [`Request`] and knows nothing of what becomes of it. A [`Value`]
//! adds the op to a program, and an eager tensor runs it at once.

use num_complex::Complex;

use super::{Closure, Quantizer, Value};
use crate::ir::ops::OpKind;
use crate::types::{ElementType, Scalar, Shape};

/// Something that ops can be applied to. It is public only as a bound, and cannot be named.
pub trait Receiver: Clone {
    /// Gives `request.results` results, even if the op fails. There is at least one operand.
    #[track_caller]
    fn apply(request: &Request, operands: &[&Self]) -> Vec<Self>;

    fn rank(&self) -> usize;

    fn is_unsigned(&self) -> bool;

    /// A constant of rank 0 that has this array's element type.
    #[track_caller]
    fn scalar_like(&self, value: Scalar) -> Self;
}

/// An op without its operands.
#[derive(Hash)]
pub struct Request<'a> {
    pub kind: OpKind,
    pub declared: Declared,
    pub bodies: Vec<Body<'a>>,
    pub results: usize,
}

/// What the caller says of a result that the operands do not determine.
#[derive(Hash)]
pub enum Declared {
    Nothing,
    /// The first operand's elements, in these dimensions.
    Dims(Vec<i64>),
    Element(ElementType),
    /// The first operand's type, and then an array of this shape.
    Second(Shape),
    Quantized(Quantizer),
}

/// A region on scalars.
#[derive(Hash)]
pub struct Body<'a> {
    /// For each argument, the operand whose element type it has.
    pub arguments: Vec<usize>,
    pub build: Closure<'a>,
}

impl<'a> Request<'a> {
    pub fn new(kind: OpKind) -> Self {
        Self { kind, declared: Declared::Nothing, bodies: Vec::new(), results: 1 }
    }

    pub fn declaring(self, declared: Declared) -> Self {
        Self { declared, ..self }
    }

    pub fn body(
        mut self,
        arguments: impl IntoIterator<Item = usize>,
        build: impl for<'r> Fn(&[Value<'r>]) -> Vec<Value<'r>> + 'a,
    ) -> Self {
        let build = Closure::new(move |_, arguments| build(arguments));
        self.bodies.push(Body { arguments: arguments.into_iter().collect(), build });
        self
    }

    /// A body that takes two elements of the first operand, and gives one value.
    pub fn pairwise(self, build: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r> + 'a) -> Self {
        self.body([0, 0], move |pair| vec![build(pair[0], pair[1])])
    }

    /// A body that takes an element of each of the first `N` operands, twice, and gives `N` values.
    pub fn combining<const N: usize>(
        self,
        build: impl for<'r> Fn([Value<'r>; N], [Value<'r>; N]) -> [Value<'r>; N] + 'a,
    ) -> Self {
        self.body((0..N).chain(0..N), move |all| build(every(all, 0, 1), every(all, N, 1)).into())
    }

    #[track_caller]
    pub fn one<R: Receiver>(self, operands: &[&R]) -> R {
        let [result] = self.many(operands);
        result
    }

    #[track_caller]
    pub fn many<R: Receiver, const N: usize>(self, operands: &[&R]) -> [R; N] {
        const { assert!(N > 0, "an op needs at least one input") };
        every(&R::apply(&Self { results: N, ..self }, operands), 0, 1)
    }
}

/// `N` of `items`, from `start` in steps of `step`.
pub fn every<T: Clone, const N: usize>(items: &[T], start: usize, step: usize) -> [T; N] {
    std::array::from_fn(|position| items[start + position * step].clone())
}

/// The result of an op whose operands say all about it.
#[track_caller]
pub fn apply<R: Receiver>(kind: OpKind, operands: &[&R]) -> R {
    Request::new(kind).one(operands)
}

/// An array, or a Rust number that takes the element type of the array that it is used with.
///
/// A float is rounded to that type. It is an error if an integer type cannot hold the number.
pub trait Operand<R> {
    /// The operand as an array that can stand beside `other`.
    #[track_caller]
    fn beside(self, other: &R) -> R;
}

impl<R: Receiver> Operand<R> for R {
    fn beside(self, _: &R) -> R {
        self
    }
}

impl<R: Receiver> Operand<R> for &R {
    fn beside(self, _: &R) -> R {
        self.clone()
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<R: Receiver> Operand<R> for $number {
            fn beside(self, other: &R) -> R {
                other.scalar_like(self.into())
            }
        }
    )*};
}

numbers!(bool, i32, i64, u32, u64, f32, f64, Complex<f64>);
