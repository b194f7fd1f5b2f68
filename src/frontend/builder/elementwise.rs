//! The methods for ops on single elements.

use std::borrow::Borrow;

use super::receiver::{Declared, Receiver, Request, apply};
use super::{Direction, Operand, Quantizer};
use crate::ir::ops::Elementwise::{self, *};
use crate::ir::ops::{MathFunction, OpKind};
use crate::types::ElementType;

macro_rules! unary {
    ($($name:ident => $op:expr, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $name(&self) -> Self {
            apply(OpKind::Elementwise($op), &[self])
        }
    )*};
}

macro_rules! binary {
    ($($name:ident => $op:expr, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $name(&self, other: impl Operand<Self>) -> Self {
            apply(OpKind::Elementwise($op), &[self, &other.beside(self)])
        }
    )*};
}

/// Ops that work element by element.
///
/// The operands must have the same dimensions, except that one of rank 0 is broadcast.
pub trait ElementwiseOps: Receiver {
    unary! {
        abs => Abs, "The magnitude, which is real for a complex number.";
        acos => Math(MathFunction::Acos), "The inverse cosine.";
        acosh => Math(MathFunction::Acosh), "The inverse hyperbolic cosine.";
        asin => Math(MathFunction::Asin), "The inverse sine.";
        asinh => Math(MathFunction::Asinh), "The inverse hyperbolic sine.";
        atan => Math(MathFunction::Atan), "The inverse tangent.";
        atanh => Math(MathFunction::Atanh), "The inverse hyperbolic tangent.";
        bessel_i1e => Math(MathFunction::BesselI1e), "The modified Bessel function `I1(x)`, times `exp(-|x|)`.";
        cbrt => Cbrt, "The cube root.";
        ceil => Ceil, "The nearest integer that is not smaller.";
        conj => Math(MathFunction::Conj), "The complex conjugate.";
        cos => Cosine, "The cosine.";
        cosh => Math(MathFunction::Cosh), "The hyperbolic cosine.";
        count_leading_zeros => CountLeadingZeros, "The number of zero bits above the highest one.";
        digamma => Math(MathFunction::Digamma), "The derivative of [`Self::lgamma`].";
        erf => Math(MathFunction::Erf), "The error function.";
        erf_inv => Math(MathFunction::ErfInv), "The inverse error function.";
        erfc => Math(MathFunction::Erfc), "`1 - erf(x)`.";
        exp => Exponential, "`e` to this power.";
        exp2 => Exp2, "2 to this power.";
        expm1 => ExponentialMinusOne, "`exp(x) - 1`, exact also near 0.";
        floor => Floor, "The nearest integer that is not greater.";
        imag => Imag, "The imaginary part.";
        is_finite => IsFinite, "Whether it is neither infinite nor NaN.";
        is_inf => Math(MathFunction::IsInf), "Whether it is infinite.";
        is_neg_inf => Math(MathFunction::IsNegInf), "Whether it is negative infinity.";
        is_pos_inf => Math(MathFunction::IsPosInf), "Whether it is positive infinity.";
        lgamma => Math(MathFunction::Lgamma), "The logarithm of the gamma function's magnitude.";
        log => Log, "The natural logarithm.";
        log1p => LogPlusOne, "`log(1 + x)`, exact also near 0.";
        log2 => Log2, "The logarithm to base 2.";
        logistic => Logistic, "`1 / (1 + exp(-x))`.";
        negate => Negate, "`-x`.";
        not => Not, "`!x`: every bit inverted.";
        popcnt => Popcnt, "The number of bits that are set.";
        real => Real, "The real part.";
        round_nearest_afz => RoundNearestAfz, "The nearest integer, with ties away from zero.";
        round_nearest_even => RoundNearestEven, "The nearest integer, with ties to even.";
        rsqrt => Rsqrt, "`1 / sqrt(x)`.";
        sign => Sign, "`x / |x|`, and `x` itself for a zero or NaN.";
        sin => Sine, "The sine.";
        sinh => Math(MathFunction::Sinh), "The hyperbolic sine.";
        sqrt => Sqrt, "The square root.";
        square => Math(MathFunction::Square), "`x * x`.";
        tan => Tan, "The tangent.";
        tanh => Tanh, "The hyperbolic tangent.";
    }

    binary! {
        add => Add, "`self + other`.";
        and => And, "`self & other`.";
        atan2 => Atan2, "The angle of the point that has `other` as x and `self` as y.";
        complex => Complex, "The complex number with `other` as its imaginary part.";
        divide => Divide, "`self / other`. Integers round toward zero.";
        maximum => Maximum, "The greater of the two, or NaN if either is.";
        minimum => Minimum, "The smaller of the two, or NaN if either is.";
        mulhi => Math(MathFunction::Mulhi), "The high half of the full product of two integers.";
        multiply => Multiply, "`self * other`.";
        next_after => Math(MathFunction::NextAfter), "The next float in the direction of `other`.";
        or => Or, "`self | other`.";
        polygamma => Math(MathFunction::Polygamma), "The derivative of order `self` of digamma, at `other`.";
        pow => Power, "`self` to the power of `other`.";
        remainder => Remainder, "`self % other`, which has the sign of `self`.";
        shift_left => ShiftLeft, "`self << other`.";
        shift_right_arithmetic => ShiftRightArithmetic, "A shift to the right that repeats the top bit.";
        shift_right_logical => ShiftRightLogical, "A shift to the right that brings in zeros.";
        subtract => Subtract, "`self - other`.";
        xor => Xor, "`self ^ other`.";
        zeta => Math(MathFunction::Zeta), "The Hurwitz zeta function, with `other` as its offset.";
        eq => Elementwise::compare(Direction::Eq), "Whether `self == other`.";
        ne => Elementwise::compare(Direction::Ne), "Whether `self != other`.";
        ge => Elementwise::compare(Direction::Ge), "Whether `self >= other`.";
        gt => Elementwise::compare(Direction::Gt), "Whether `self > other`.";
        le => Elementwise::compare(Direction::Le), "Whether `self <= other`.";
        lt => Elementwise::compare(Direction::Lt), "Whether `self < other`.";
    }

    /// Compares floats in the order `-NaN < -inf < -0 < +0 < +inf < +NaN`.
    #[track_caller]
    fn compare_total(&self, direction: Direction, other: impl Operand<Self>) -> Self {
        apply(
            OpKind::Elementwise(Compare { direction, total_order: true }),
            &[self, &other.beside(self)],
        )
    }

    /// `on_true` where this holds, and `on_false` elsewhere.
    #[track_caller]
    fn select(&self, on_true: impl Borrow<Self>, on_false: impl Operand<Self>) -> Self {
        apply(
            OpKind::Elementwise(Select),
            &[self, on_true.borrow(), &on_false.beside(on_true.borrow())],
        )
    }

    /// The nearest value between `min` and `max`.
    #[track_caller]
    fn clamp(&self, min: impl Operand<Self>, max: impl Operand<Self>) -> Self {
        apply(OpKind::Elementwise(Clamp), &[&min.beside(self), self, &max.beside(self)])
    }

    /// `self * factor + addend`, rounded once.
    #[track_caller]
    fn fma(&self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
        apply(OpKind::Elementwise(Fma), &[self, &factor.beside(self), &addend.beside(self)])
    }

    /// The same numbers in another type, as nearly as it can hold them.
    #[track_caller]
    fn convert(&self, element: ElementType) -> Self {
        Request::new(OpKind::Elementwise(Convert))
            .declaring(Declared::Element(element))
            .one(&[self])
    }

    /// The same bits as another type. A narrower type adds a last axis, and a wider one takes it.
    #[track_caller]
    fn bitcast_convert(&self, element: ElementType) -> Self {
        Request::new(OpKind::Elementwise(BitcastConvert))
            .declaring(Declared::Element(element))
            .one(&[self])
    }

    /// Rounds as a float type with these numbers of bits would, and keeps the type.
    #[track_caller]
    fn reduce_precision(&self, exponent_bits: u32, mantissa_bits: u32) -> Self {
        apply(OpKind::Elementwise(ReducePrecision { exponent_bits, mantissa_bits }), &[self])
    }

    /// The same numbers in a quantized type.
    #[track_caller]
    fn uniform_quantize(&self, quantizer: &Quantizer) -> Self {
        Request::new(OpKind::UniformQuantize)
            .declaring(Declared::Quantized(quantizer.clone()))
            .one(&[self])
    }

    /// The floats that a quantized array stands for.
    #[track_caller]
    fn uniform_dequantize(&self) -> Self {
        apply(OpKind::UniformDequantize, &[self])
    }
}

impl<R: Receiver> ElementwiseOps for R {}
