//! Mathematical functions of f32 and f64, as generated vector code.
//!
//! A function reduces its argument to a short interval, evaluates a polynomial from [`tables`]
//! there, and undoes the reduction. Where cases differ, all are computed and one is selected.
//! The algorithm is the same in both precisions, with or without a fused multiply-add.
//! `docs/numerics.md` gives the errors.

mod bessel;
pub mod complex;
mod double;
mod erf;
mod exp;
mod fma;
mod gamma;
mod hyperbolic;
mod inverse_trig;
mod log;
mod power;
mod precision;
mod remainder;
#[rustfmt::skip]
mod tables;
mod trig;

pub use self::complex::Complex;
pub use self::fma::{fma, fma_to_odd};
pub use self::precision::Precision;
use super::emit::Lanes;
use crate::ir::ops::{Elementwise, MathFunction};
use crate::types::ElementType::F64;

/// Emits the function `op` of `x`, or of `x` and `y`.
pub fn apply<'e>(op: Elementwise, x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    use Elementwise::*;
    use MathFunction::*;
    let y = x.constant(y);
    let x = y.constant(x);
    match op {
        Rsqrt => 1.0 / x.sqrt(),
        Cbrt => power::cbrt(x),
        Power => power::pow(x, y),
        Remainder => remainder::remainder(x, y),
        Exponential => exp::exp(x),
        Exp2 => exp::exp2(x),
        ExponentialMinusOne => exp::expm1(x),
        Logistic => exp::logistic(x),
        Log => log::log(x),
        Log2 => log::log2(x),
        LogPlusOne => log::log1p(x),
        Sine => trig::sin_cos(x).0,
        Cosine => trig::sin_cos(x).1,
        Tan => trig::tan(x),
        Math(Asin) => inverse_trig::asin(x),
        Math(Acos) => inverse_trig::acos(x),
        Math(Atan) => inverse_trig::atan(x),
        Atan2 => inverse_trig::atan2(x, y),
        Math(Sinh) => hyperbolic::sinh(x),
        Math(Cosh) => hyperbolic::cosh(x),
        Tanh => hyperbolic::tanh(x),
        Math(Asinh) => hyperbolic::asinh(x),
        Math(Acosh) => hyperbolic::acosh(x),
        Math(Atanh) => hyperbolic::atanh(x),
        Math(Erf) => erf::erf(x),
        Math(Erfc) => erf::erfc(x),
        Math(ErfInv) => erf::erf_inv(x),
        // These are too rare to have an f32 form of their own.
        Math(BesselI1e) => bessel::i1e(x.cast(F64)).cast(x.ty()),
        Math(Lgamma) => gamma::lgamma(x.cast(F64)).cast(x.ty()),
        Math(Digamma) => gamma::digamma(x.cast(F64)).cast(x.ty()),
        Math(Polygamma) => gamma::polygamma(x.cast(F64), y.cast(F64)).cast(x.ty()),
        Math(Zeta) => gamma::zeta(x.cast(F64), y.cast(F64)).cast(x.ty()),
        _ => unreachable!("the verifier refuses {} on floats", op.name()),
    }
}
