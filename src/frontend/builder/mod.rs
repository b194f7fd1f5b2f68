//! Builds StableHLO programs from Rust.
//!
//! ```
//! use hloom::builder::*;
//! use hloom::{ElementType::F32, Shape};
//!
//! let builder = Builder::new("layer");
//! let x = builder.parameter(Shape::new(F32, [8, 16]));
//! let weights = builder.parameter(Shape::new(F32, [16, 4]));
//! let y = (x.dot(weights) + 1.0).tanh().sum([1]);
//! assert_eq!(y.shape()?, Shape::new(F32, [8]));
//! let module = builder.build(y)?;
//! # Ok::<(), hloom::Error>(())
//! ```
//!
//! Each op is checked as it is added, and its result type is inferred. No op returns a `Result`:
//! the builder keeps the first error, with the line of Rust that caused it, and [`Builder::build`]
//! returns it.
//!
//! Ops on arrays are the methods of [`ElementwiseOps`], [`ShapeOps`], [`ReductionOps`],
//! [`NumericOps`] and [`CollectiveOps`]. Sources of values, control flow, tuples and effects are
//! methods of [`Builder`].

mod attributes;
mod closure;
mod collective;
mod control;
mod custom_call;
mod effects;
mod elementwise;
mod emit;
mod named;
mod numeric;
mod operators;
mod options;
mod program;
mod quantizer;
mod receiver;
mod reduction;
mod shape;
mod value;

pub(crate) use closure::Closure;
pub use collective::CollectiveOps;
pub use custom_call::Call;
pub use elementwise::ElementwiseOps;
pub use named::NamedOp;
pub use numeric::NumericOps;
pub(crate) use operators::operators;
pub use options::Link;
pub use program::Builder;
pub use quantizer::Quantizer;
pub use receiver::Operand;
pub(crate) use receiver::{Receiver, Request, every};
pub use reduction::ReductionOps;
pub use shape::ShapeOps;
pub use value::{Value, Values};

pub use crate::ir::ops::{
    Convolution, Direction, Dot, FftKind, Gather, Groups, ImageAxes, Indexing, KernelAxes, PadAxis,
    Precision, RngAlgorithm, Scatter, Schedule, SliceAxis, Transposition, TriangularSolve,
    WindowAxis,
};
