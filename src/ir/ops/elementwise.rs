//! The ops that compute each element of the result from the same element of each operand.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// An op on single elements. It prints as StableHLO names it, without the dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Elementwise {
    Abs,
    Cbrt,
    Ceil,
    Cosine,
    CountLeadingZeros,
    Exp2,
    Exponential,
    ExponentialMinusOne,
    Floor,
    Imag,
    IsFinite,
    Log,
    Log2,
    LogPlusOne,
    Logistic,
    Negate,
    Not,
    Popcnt,
    Real,
    RoundNearestAfz,
    RoundNearestEven,
    Rsqrt,
    Sign,
    Sine,
    Sqrt,
    Tan,
    Tanh,

    Add,
    And,
    Atan2,
    Complex,
    Divide,
    Maximum,
    Minimum,
    Multiply,
    Or,
    Power,
    Remainder,
    ShiftLeft,
    ShiftRightArithmetic,
    ShiftRightLogical,
    Subtract,
    Xor,

    /// With `total_order`, floats are ordered -NaN < -inf < -0 < +0 < +inf < +NaN.
    Compare {
        direction: Direction,
        total_order: bool,
    },
    /// Operands: predicate, on true, on false.
    Select,
    /// Operands: minimum, operand, maximum.
    Clamp,
    /// `a * b + c`, rounded once.
    Fma,
    /// To the result's element type.
    Convert,
    /// To the result's element type.
    BitcastConvert,
    ReducePrecision {
        exponent_bits: u32,
        mantissa_bits: u32,
    },
    Math(MathFunction),
}

/// The relation that a comparison tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Direction {
    /// Equal.
    #[default]
    Eq,
    /// Not equal.
    Ne,
    /// Greater or equal.
    Ge,
    /// Greater.
    Gt,
    /// Less or equal.
    Le,
    /// Less.
    Lt,
}

/// CHLO's elementwise functions: `chlo.NAME`, or `loom.math {function = "NAME"}`.
///
/// `chlo.tan` is read as [`Elementwise::Tan`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum MathFunction {
    #[default]
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    #[strum(to_string = "bessel_i1e")]
    BesselI1e,
    Conj,
    Cosh,
    Digamma,
    Erf,
    ErfInv,
    Erfc,
    IsInf,
    IsNegInf,
    IsPosInf,
    Lgamma,
    /// The high half of the full product of two integers.
    Mulhi,
    NextAfter,
    /// Operands: order, argument.
    Polygamma,
    Sinh,
    Square,
    Zeta,
}

impl Elementwise {
    /// An ordinary comparison.
    pub const fn compare(direction: Direction) -> Self {
        Self::Compare { direction, total_order: false }
    }

    /// The name without the dialect, such as `add` or `erf`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Math(function) => function.into(),
            other => other.into(),
        }
    }

    /// The number of operands.
    pub fn arity(self) -> usize {
        use Elementwise::*;
        use MathFunction::{Mulhi, NextAfter, Polygamma, Zeta};
        match self {
            Select | Clamp | Fma => 3,
            Add
            | And
            | Atan2
            | Complex
            | Divide
            | Maximum
            | Minimum
            | Multiply
            | Or
            | Power
            | Remainder
            | ShiftLeft
            | ShiftRightArithmetic
            | ShiftRightLogical
            | Subtract
            | Xor
            | Compare { .. }
            | Math(Mulhi | NextAfter | Polygamma | Zeta) => 2,
            _ => 1,
        }
    }
}
