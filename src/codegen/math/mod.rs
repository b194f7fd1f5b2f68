//! Mathematical functions of f32 and f64, as generated vector code.

pub mod complex;
mod precision;

pub use self::complex::Complex;
pub use self::precision::Precision;
use super::emit::Lanes;
use crate::ir::ops::Elementwise;

/// Emits the function `op` of `x`, or of `x` and `y`.
pub fn apply<'e>(op: Elementwise, x: Lanes<'e>, _y: Lanes<'e>) -> Lanes<'e> {
    match op {
        Elementwise::Rsqrt => 1.0 / x.sqrt(),
        _ => unimplemented!("{}", op.name()),
    }
}
