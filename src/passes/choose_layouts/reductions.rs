//! Cuts a long reduction with few results in two, so that threads and lanes can share the first part.
//!
//! The cut depends on the shape alone, so the result does not depend on the number of threads.

use crate::codegen::graph::scalarize::is_along_rows;
use crate::codegen::graph::{Combiner, widened};
use crate::ir::ops::other_axes;
use crate::ir::{Cursor, Op};
use crate::types::{Result, Shape};

/// Fewer elements than this are reduced by one thread anyway.
const LEAST_ELEMENTS: i64 = 1 << 16;

/// Results that are enough to share: one for each row, or a few vectors of columns for each task.
const ENOUGH_ROWS: i64 = 8;
const ENOUGH_COLUMNS: i64 = 512;

/// The number of parts that is wanted.
const PARTS: i64 = 64;

/// Fewer columns than this do not fill the lanes, so that `SPREAD` rows are taken side by side.
const NARROW: i64 = 32;
const SPREAD: i64 = 16;

pub fn split(op: Op, axes: &[usize]) -> Result<()> {
    let (input, cursor) = (op.operand(0), Cursor::before(op));
    let (shape, count) = (input.shape(), op.result(0).shape().count());
    let enough = if is_along_rows(op, axes) { ENOUGH_ROWS } else { ENOUGH_COLUMNS };
    if shape.count() < LEAST_ELEMENTS || count >= enough {
        return Ok(());
    }
    let dims = shape.dims();
    let combiner = Combiner::read(op.region(0))?;
    let ty = if combiner.rounds(&[shape.element()]) {
        widened(shape.element())
    } else {
        shape.element()
    };
    let long = axes.iter().copied().filter(|&axis| dims[axis] >= ENOUGH_ROWS).min();
    let (Combiner::Monoid(ops), Some(identity), Some(axis)) =
        (&combiner, combiner.identity_bits(&[ty]), long)
    else {
        return Ok(());
    };
    let &[function] = &ops[..] else { return Ok(()) };
    let identity = cursor.constant(&Shape::scalar(ty), &identity[0].to_le_bytes()[..ty.bytes()]);

    let columns: i64 = dims[axis + 1..].iter().product();
    let is_narrow = (2..NARROW).contains(&columns) && axes.iter().all(|&other| other <= axis);
    let spread = if is_narrow && dims[axis] >= 4 * PARTS * SPREAD { SPREAD } else { 1 };
    let divisors = (ENOUGH_ROWS..=2 * PARTS).filter(|parts| dims[axis] % (parts * spread) == 0);
    let parts = divisors.min_by_key(|parts| (parts - PARTS).abs()).unwrap_or(PARTS);
    let length = dims[axis] / (parts * spread);
    let rows = |start, limit| cursor.convert(cursor.slice_along(input, axis, start, limit), ty);

    let bulk = parts * length * spread;
    let cut = cursor.reshape(
        rows(0, bulk),
        &[&dims[..axis], &[parts, length, spread], &dims[axis + 1..]].concat(),
    );
    let moved = |&other: &usize| other + usize::from(other >= axis) + usize::from(other > axis);
    let partial =
        cursor.reduce(cut, identity, &axes.iter().map(moved).collect::<Vec<_>>(), function);
    let across = other_axes(axis, &[axes]).len();
    let mut total =
        cursor.reduce(partial, cursor.convert(op.operand(1), ty), &[across, across + 1], function);
    if bulk < dims[axis] {
        total = cursor.binary(
            function,
            total,
            cursor.reduce(rows(bulk, dims[axis]), identity, axes, function),
        );
    }
    op.replace_with(&[cursor.convert(total, shape.element())]);
    Ok(())
}
