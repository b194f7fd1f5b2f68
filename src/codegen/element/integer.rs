//! Elementwise ops on integers and booleans.
//!
//! Results wrap around. Where the specification leaves one open, it is XLA's.

use super::Element;
use super::storage::low_bits;
use crate::codegen::emit::Lanes;
use crate::ir::ops::{Elementwise, MathFunction};
use crate::types::{ElementClass, ElementType};

pub(super) fn apply<'e>(op: Elementwise, operands: &[Element<'e>]) -> Element<'e> {
    use Elementwise::*;
    let ty = operands[0].ty;
    let (x, y) = (operands[0].part(), operands[operands.len() - 1].part());
    let width = i64::from(ty.bits());
    // A negative amount counts as a huge one.
    let amount = || y.unsigned().min(width - 1);
    let shifts_all_out = || y.unsigned().ge(width);
    let pattern = || low_bits(x.unsigned(), ty);
    let result = match op {
        Add | Maximum if ty == ElementType::Bool => x | y,
        Multiply | Minimum if ty == ElementType::Bool => x & y,
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => divide(x, y, quotient, -x, x.constant(-1)),
        Remainder => divide(x, y, |x, y| x - quotient(x, y) * y, x.constant(0), x),
        Power => power(x, y),
        Maximum => x.max(y),
        Minimum => x.min(y),
        Abs => x.abs(),
        Negate => -x,
        Sign if is_signed(ty) => x.max(-1).min(1),
        Sign => x.min(1),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Not => !x,
        ShiftLeft => (x.unsigned() << amount()).unless(shifts_all_out(), 0),
        ShiftRightLogical => (pattern() >> amount()).unless(shifts_all_out(), 0),
        ShiftRightArithmetic => extend_sign(x.signed(), ty) >> amount().signed(),
        Popcnt => pattern().count_ones(),
        CountLeadingZeros => pattern().leading_zeros() - (i64::from(x.ty().bits()) - width),
        Math(MathFunction::Mulhi) if width < 8 => (x * y) >> width,
        Math(MathFunction::Mulhi) => x.mul_high(y),
        _ => unreachable!("the verifier refuses {} on {ty}", op.name()),
    };
    wrap(result.bitcast(x.ty()), ty)
}

/// The element that has the low bits of `x`.
pub(super) fn wrap(x: Lanes, ty: ElementType) -> Element {
    Element::from_parts(ty, [if is_signed(ty) { extend_sign(x, ty) } else { low_bits(x, ty) }])
}

/// The least and the greatest value of `ty`.
pub(super) fn range(ty: ElementType) -> (i128, i128) {
    let count = 1 << ty.bits();
    if is_signed(ty) { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

fn is_signed(ty: ElementType) -> bool {
    ty.class() == ElementClass::Signed
}

/// Copies the highest of the bits that `ty` has into those above it.
fn extend_sign(x: Lanes, ty: ElementType) -> Lanes {
    match i64::from(x.ty().bits() - ty.bits()) {
        0 => x,
        spare => (x << spare) >> spare,
    }
}

/// A quotient or a remainder, given what it is for the divisors at which a machine may trap.
fn divide<'e>(
    x: Lanes<'e>,
    y: Lanes<'e>,
    operation: fn(Lanes<'e>, Lanes<'e>) -> Lanes<'e>,
    by_minus_one: Lanes<'e>,
    by_zero: Lanes<'e>,
) -> Lanes<'e> {
    if y.as_int().is_some_and(|divisor| !matches!(divisor, 0 | -1)) {
        return operation(x, y);
    }
    let is_zero = y.eq(0);
    if !is_signed(x.ty()) {
        return operation(x, y.unless(is_zero, 1)).unless(is_zero, by_zero);
    }
    let is_minus_one = y.eq(-1);
    let ordinary = operation(x, y.unless(is_zero | is_minus_one, 1));
    ordinary.unless(is_minus_one, by_minus_one).unless(is_zero, by_zero)
}

/// Processors divide vectors of floats but not of integers. The rounded quotient of integers that
/// a float holds with bits to spare has the right whole part.
fn quotient<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    use ElementType::{F32, F64, I32};
    let is_cheap = y.as_int().is_some() || x.lanes().max(y.lanes()) == 1;
    match x.ty().bits() {
        8 | 16 if !is_cheap => (x.cast(F32) / y.cast(F32)).cast(I32).cast(x.ty()),
        32 if !is_cheap => (x.cast(F64) / y.cast(F64)).cast(x.ty()),
        _ => x / y,
    }
}

/// Squares and multiplies. A power whose exponent has more than six bits overflows, unless the
/// base is 0, 1 or -1, so like XLA this looks at no more.
fn power<'e>(base: Lanes<'e>, exponent: Lanes<'e>) -> Lanes<'e> {
    let (mut product, mut square) = (base.constant(1), base);
    for bit in 0..6 {
        product = product.unless((exponent & (1 << bit)).ne(0), product * square);
        square = square * square;
    }
    let is_fraction = exponent.lt(0) & base.abs().ne(1);
    product.unless(is_fraction | (base.eq(0) & exponent.ne(0)), 0)
}
