//! Cuts a long reduction with few results in two, so that threads can share the first part.
//!
//! The cut depends on the shape alone, so the result does not depend on the number of threads.

use crate::codegen::graph::Combiner;
use crate::codegen::scalarize::widened;
use crate::ir::ops::{PadAxis, other_axes};
use crate::ir::{Cursor, Op};
use crate::types::{Result, Shape};

/// Fewer elements than this are reduced by one thread anyway.
const LEAST_ELEMENTS: i64 = 1 << 16;

/// Results that are enough to share: one for each row, or a few vectors of columns for each task.
const ENOUGH_ROWS: i64 = 8;
const ENOUGH_COLUMNS: i64 = 512;

/// The number of parts that is wanted.
const PARTS: i64 = 64;

pub fn split(op: Op, axes: &[usize]) -> Result<()> {
    let (input, cursor) = (op.operand(0), Cursor::before(op));
    let (shape, count) = (input.shape(), op.result(0).shape().count());
    let dims = shape.dims();
    let is_along_rows =
        dims.iter().rposition(|&dim| dim != 1).is_some_and(|axis| axes.contains(&axis));
    if shape.count() < LEAST_ELEMENTS
        || count >= if is_along_rows { ENOUGH_ROWS } else { ENOUGH_COLUMNS }
    {
        return Ok(());
    }
    let combiner = Combiner::read(op.region(0))?;
    let ty = if combiner.is_sum() { widened(shape.element()) } else { shape.element() };
    let long = axes.iter().copied().filter(|&axis| dims[axis] >= ENOUGH_ROWS).min();
    let (Combiner::Monoid(ops), Some(identity), Some(axis)) =
        (&combiner, combiner.identity_bits(&[ty]), long)
    else {
        return Ok(());
    };
    let &[function] = &ops[..] else { return Ok(()) };

    let identity = cursor.constant(&Shape::scalar(ty), &identity[0].to_le_bytes()[..ty.bytes()]);
    let divisor = (ENOUGH_ROWS..=2 * PARTS).filter(|parts| dims[axis] % parts == 0);
    let parts = divisor.min_by_key(|parts| (parts - PARTS).abs()).unwrap_or(PARTS);
    let length = (dims[axis] + parts - 1) / parts;
    let mut padding = vec![PadAxis::default(); dims.len()];
    padding[axis].high = parts * length - dims[axis];
    let padded = cursor.pad(cursor.convert(input, ty), identity, &padding);

    let cut =
        cursor.reshape(padded, &[&dims[..axis], &[parts, length], &dims[axis + 1..]].concat());
    let within: Vec<_> = axes.iter().map(|&other| other + usize::from(other >= axis)).collect();
    let partial = cursor.reduce(cut, identity, &within, function);
    let across = other_axes(axis, &[axes]).len();
    let total = cursor.reduce(partial, cursor.convert(op.operand(1), ty), &[across], function);
    op.replace_with(&[cursor.convert(total, shape.element())]);
    Ok(())
}
