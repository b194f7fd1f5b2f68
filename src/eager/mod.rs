//! Runs one op at a time, on the devices of clients or on devices of your own.
//!
//! ```
//! use hloom::HostArray;
//! use hloom::eager::*;
//!
//! let context = Context::cpu()?;
//! let x = context.tensor(&HostArray::vector(&[1f32, 2.0, 3.0]))?;
//! let y = (&x * &x + 1.0).sum([0]);
//! assert_eq!(y.to_vec::<f32>()?, [17.0]);
//! # Ok::<(), hloom::Error>(())
//! ```
//!
//! A [`Tensor`] has the methods and operators of the [builder](crate::builder)'s values. Each op is
//! compiled the first time that it meets a signature, and then found in a cache.

mod context;
mod custom;
mod device;
mod dispatch;
mod function;
mod logging;
mod methods;
mod name;
mod op;
mod parallel;
mod physical;
mod print;
mod program;
mod tensor;
mod variable;

pub use context::{Context, ContextOptions, CopyPolicy};
pub use custom::{CustomDevice, CustomHandle};
pub use device::Device;
pub use function::Function;
pub use logging::Logging;
pub use name::DeviceName;
pub use op::Op;
pub use parallel::Parallel;
pub use tensor::Tensor;
pub use variable::Variable;

#[doc(no_inline)]
pub use crate::frontend::builder::{
    CollectiveOps, ElementwiseOps, NamedOp, NumericOps, ReductionOps, ShapeOps,
};
