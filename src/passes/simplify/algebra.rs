//! Identities of elementwise ops.

use super::common::commutes;
use super::ranges::Range;
use super::{Site, has_one_use};
use crate::ir::ops::{Elementwise, OpKind};
use crate::passes::analysis::constant::{holds, integer, limits};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{elementwise_producer, producer};
use crate::types::{ElementType, Scalar};

pub fn rewrite(site: Site, function: Elementwise) -> Option<Array> {
    use Elementwise::*;
    let x = site.operand(0);
    let inner = |wanted| {
        let (_, operands) = elementwise_producer(x.value).filter(|(found, _)| *found == wanted)?;
        Some(site.cursor.wrap_all(&operands))
    };
    match function {
        Negate | Not => Some(inner(function)?[0]),
        Real if !x.element().is_complex() => Some(x),
        Real => Some(inner(Complex)?[0]),
        Imag => Some(inner(Complex)?[1]),
        BitcastConvert if x.element() == site.shape().element() => Some(x),
        BitcastConvert => Some(inner(function)?[0].bitcast(site.shape().element())),
        Convert => convert(site, x, site.shape().element()),
        Select => select(site, x, site.operand(1), site.operand(2)),
        Clamp => {
            let [low, within, high] = [0, 1, 2].map(|at| site.ranges.of(site.op.operand(at)));
            (low?.most <= within?.least && within?.most <= high?.least).then(|| site.operand(1))
        }
        _ if function.arity() == 2 => {
            let y = site.operand(1);
            let swapped =
                || commutes(function, x.element()).then(|| binary(site, function, y, x))?;
            binary(site, function, x, y).or_else(swapped)
        }
        _ => None,
    }
}

fn select(site: Site, predicate: Array, on_true: Array, on_false: Array) -> Option<Array> {
    use Scalar::Bool;
    match [predicate, on_true, on_false].map(|operand| operand.value.as_splat()) {
        [Some(Bool(holds)), ..] => Some(if holds { on_true } else { on_false }),
        [_, Some(Bool(true)), Some(Bool(false))] => Some(predicate),
        _ if on_true.value == on_false.value => Some(on_true),
        _ => match elementwise_producer(predicate.value)? {
            (Elementwise::Not, negated) => {
                Some(site.cursor.wrap(negated[0]).select(on_false, on_true))
            }
            _ => None,
        },
    }
}

fn binary(site: Site, function: Elementwise, x: Array, y: Array) -> Option<Array> {
    use Elementwise::*;
    let ranges = site.ranges.of(x.value).zip(site.ranges.of(y.value));
    match (function, ranges) {
        (And | Or | Maximum | Minimum, _) if x.value == y.value => return Some(x),
        (Compare { direction, .. }, Some(_)) if x.value == y.value => {
            let result = holds(direction, std::cmp::Ordering::Equal);
            return Some(site.cursor.full(&site.shape(), result.into()));
        }
        (Maximum, Some((a, b))) if a.least >= b.most => return Some(x),
        (Minimum, Some((a, b))) if a.most <= b.least => return Some(x),
        (Remainder, Some((a, b))) if 0 <= a.least && a.most < b.least => return Some(x),
        _ => {}
    }

    let (number, element) = (y.value.as_splat()?, x.element());
    if is_right_identity(function, number, element) {
        return Some(x);
    }
    let real = match number {
        Scalar::Float(real) if element.bits() >= 16 => real,
        Scalar::Integer(whole) => whole as f64,
        _ => return None,
    };
    match (function, real) {
        (Power, 0.0) => Some(site.cursor.full(&site.shape(), 1)),
        (Power, 2.0) => Some(x * x),
        (Power, 3.0) if element.is_integer() => Some(x * x * x),
        (Power, -1.0) if element.is_float() => Some(x.scalar(1) / x),
        (Divide, _) if element.is_float() && has_exact_reciprocal(real, element) => {
            Some(x * real.recip())
        }
        _ => None,
    }
}

/// Whether `function(x, number)` is `x`, to the bit, for every `x`.
pub fn is_right_identity(function: Elementwise, number: Scalar, element: ElementType) -> bool {
    use Elementwise::*;
    if let Scalar::Float(number) = number {
        let identity = match function {
            Add => -0.0,
            Subtract => 0.0,
            Multiply | Divide | Power => 1.0,
            Maximum => f64::NEG_INFINITY,
            Minimum => f64::INFINITY,
            _ => return false,
        };
        return number.to_bits() == identity.to_bits();
    }
    let (least, most) = limits(element);
    let identity = match function {
        Add | Subtract | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic => 0,
        Multiply | Divide | Power => 1,
        And => least | most,
        Maximum => least,
        Minimum => most,
        _ => return false,
    };
    integer(number) == Some(identity)
}

/// Whether `number` is a power of two that is normal, as is its reciprocal.
fn has_exact_reciprocal(number: f64, element: ElementType) -> bool {
    let exponents = if element == ElementType::F16 { 14 } else { 126 };
    let is_power_of_two = number.to_bits() << 12 == 0;
    is_power_of_two && number.abs().log2().abs() <= exponents.into()
}

fn convert(site: Site, x: Array, to: ElementType) -> Option<Array> {
    use Elementwise::*;
    let from = x.element();
    if from == to {
        return Some(x);
    }
    let is_truncation = from.is_integer() && to.is_integer() && to.bits() < from.bits();
    let (kind, op) = producer(x.value)?;
    let operands = site.cursor.wrap_all(&op.operands());
    match kind {
        OpKind::Elementwise(Convert) if keeps_values(site, operands[0], from) => {
            Some(operands[0].convert(to))
        }
        OpKind::Iota { axis } if is_truncation && keeps_values(site, x, to) => {
            let fits = Range::of_type(from)?.most >= x.dims()[axis].into();
            fits.then(|| site.cursor.wrap(site.cursor.iota(&site.shape(), axis)))
        }
        // The low bits of these depend only on low bits, and narrow lanes are more.
        OpKind::Elementwise(function @ (Add | Subtract | Multiply))
            if is_truncation && from.bits() == 64 && has_one_use(x.value) =>
        {
            Some(operands[0].convert(to).binary(function, operands[1].convert(to)))
        }
        _ => None,
    }
}

/// Whether converting `x` to `to` changes no value.
fn keeps_values(site: Site, x: Array, to: ElementType) -> bool {
    use ElementType::*;
    match Range::of_type(to).zip(site.ranges.of(x.value)) {
        Some((room, range)) => room.contains(range),
        None => matches!((x.element(), to), (BF16 | F16, F32 | F64) | (F32, F64) | (C64, C128)),
    }
}
