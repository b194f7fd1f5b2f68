//! Estimates how much code an elementwise op takes.

use super::narrow::Format;
use crate::ir::ops::{Elementwise, MathFunction};
use crate::types::ElementType;

/// Whether `op` on `ty` is a math function with more code than a call of it takes.
pub fn is_callable(op: Elementwise, ty: ElementType) -> bool {
    let is_brief = matches!(op, Elementwise::Rsqrt | Elementwise::Math(MathFunction::NextAfter));
    ty.is_float() && !is_brief && cost(op, ElementType::F32) >= 15
}

/// Roughly how many instructions' time `op` takes on one vector of operands of type `ty`.
pub fn cost(op: Elementwise, ty: ElementType) -> u32 {
    use Elementwise::*;
    use MathFunction::*;
    let real = match op {
        Real | Imag | Complex | BitcastConvert => return 0,
        Select if !ty.is_complex() => return 1,
        Divide | Remainder | Power if ty.is_integer() => return 25,
        Abs | Sign if ty.is_complex() => return 30,
        Add | Subtract | Multiply | Fma | Negate | Abs | And | Or | Xor | Not | Select => 1,
        Floor | Ceil | RoundNearestEven | Compare { .. } | Convert | Math(Conj | Square) => 1,
        ShiftLeft | ShiftRightArithmetic | ShiftRightLogical => 2,
        Maximum | Minimum | IsFinite | Math(IsInf | IsNegInf | IsPosInf) => 2,
        Clamp | Sign | RoundNearestAfz | Popcnt | CountLeadingZeros | Math(Mulhi) => 4,
        Divide | Sqrt | ReducePrecision { .. } => 8,
        Rsqrt | Exponential | Exp2 | Math(NextAfter) => 15,
        ExponentialMinusOne | Log | Log2 | LogPlusOne | Logistic | Tanh | Sine | Cosine => 25,
        Cbrt | Tan | Atan2 | Remainder | Math(Erf | Atan | Asin | Acos | Sinh | Cosh) => 40,
        Power | Math(Erfc | ErfInv | Asinh | Acosh | Atanh | BesselI1e) => 60,
        Math(Lgamma | Digamma) => 200,
        Math(Polygamma | Zeta) => 1000,
    };
    match ty {
        _ if ty.is_complex() => real * 4,
        ElementType::F64 if real > 10 => real * 2,
        _ if Format::of(ty).is_some() => real + 4,
        _ => real,
    }
}
