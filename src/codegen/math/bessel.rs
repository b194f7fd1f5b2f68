//! The modified Bessel function of the first kind and order 1, in f64.

use super::exp::exp;
use super::tables::{BESSEL_FAR, BESSEL_NEAR};
use crate::codegen::emit::Lanes;

/// exp(-|x|) I₁(x)
pub(super) fn i1e(x: Lanes) -> Lanes {
    let magnitude = x.abs();
    let near = exp(-magnitude) * BESSEL_NEAR.at(x * x) * magnitude;
    let far = BESSEL_FAR.at(1 / magnitude - 0.0625) / magnitude.sqrt();
    near.unless(magnitude.gt(8), far).copysign(x)
}
