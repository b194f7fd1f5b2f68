//! Bitcasts between types of different widths, as shifts. The first piece has the lowest bits.

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::ir::ops::Elementwise;
use crate::ir::{Cursor, Op, Value};
use crate::passes::rewrite::array::Array;
use crate::types::{ElementClass, ElementType, Result, unsupported};

pub fn expand(cursor: Cursor, op: Op) -> Result<Option<Vec<Value>>> {
    let (operand, to) = (cursor.wrap(op.operand(0)), op.result(0).shape().element());
    let from = operand.element();
    if from.bits() == to.bits() {
        return Ok(None);
    }
    // No integer is as wide as a float of six bits, so nothing can shift it.
    if [from, to].iter().any(|element| !element.bits().is_power_of_two()) {
        return Err(unsupported!("a bitcast from {from} to {to} is not supported"));
    }
    Ok(Some(vec![reinterpret(cursor, operand, to).value]))
}

/// The bits of `array` as elements of `to`. The pieces of the wider type lie along a last axis.
pub fn reinterpret(cursor: Cursor, array: Array, to: ElementType) -> Array {
    let (from, rank) = (array.element(), array.dims().len());
    if from.bits() == to.bits() {
        array.bitcast(to)
    } else if from.is_complex() {
        // A part of the wider type is a whole number of the narrower, with its real part low.
        let parts = |z: Array| [Elementwise::Real, Elementwise::Imag].map(|part| z.unary(part));
        let recast =
            |parts: [Array; 2], axis| reinterpret(cursor, Array::stack(&parts, axis), to.real());
        let complex =
            |pairs: Array, axis| pairs.at(axis, 0).binary(Elementwise::Complex, pairs.at(axis, 1));
        let axis = if from.bits() > to.bits() { rank + 1 } else { rank - 1 };
        complex(recast(parts(array), rank), axis)
    } else if from.bits() > to.bits() {
        split(cursor, array, to)
    } else {
        join(array, to)
    }
}

fn split(cursor: Cursor, wide: Array, to: ElementType) -> Array {
    let (rank, width) = (wide.dims().len(), i64::from(to.bits()));
    let dims = [wide.dims(), vec![i64::from(wide.element().bits()) / width]].concat();
    let words = wide.bitcast(unsigned(wide.element())).broadcast(&dims, &(0..rank).collect_vec());
    let pieces = words >> (cursor.wrap(cursor.iota(&words.shape(), rank)) * width);
    match to {
        ElementType::Bool => (pieces & 1).convert(to),
        _ => pieces.convert(unsigned(to)).bitcast(to),
    }
}

fn join(narrow: Array, to: ElementType) -> Array {
    let (last, width) = (narrow.dims().len() - 1, i64::from(narrow.element().bits()));
    let pieces = narrow.bitcast(unsigned(narrow.element())).convert(unsigned(to));
    let higher = 1..narrow.dims()[last];
    higher
        .fold(pieces.at(last, 0), |word, at| word | (pieces.at(last, at) << (at * width)))
        .bitcast(to)
}

/// The unsigned type of the same width; where there is none, the type itself.
pub fn unsigned(element: ElementType) -> ElementType {
    let fits = |other: &ElementType| {
        other.class() == ElementClass::Unsigned && other.bits() == element.bits()
    };
    ElementType::iter().find(fits).unwrap_or(element)
}
