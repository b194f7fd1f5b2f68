//! Lets a long reduction down a few columns fill the lanes, by taking several rows side by side.

use crate::codegen::graph::{Combiner, SHORTEST_REORDERED_FOLD, widened};
use crate::codegen::schedule::Machine;
use crate::ir::{Cursor, Op};
use crate::types::{Result, Shape};

pub fn widen_columns(op: Op, axes: &[usize], machine: &Machine) -> Result<()> {
    let (input, cursor, combiner) =
        (op.operand(0), Cursor::before(op), Combiner::read(op.region(0))?);
    let (shape, element) = (input.shape(), input.shape().element());
    let ty = if combiner.rounds(&[element]) { widened(element) } else { element };
    let (Combiner::Monoid(ops), Some(identity), Some(&axis)) =
        (&combiner, combiner.identity_bits(&[ty]), axes.iter().max())
    else {
        return Ok(());
    };
    let (dims, side_by_side) = (shape.dims(), machine.lanes(ty));
    let (columns, length) = (dims[axis + 1..].iter().product::<i64>(), dims[axis] / side_by_side);
    // Each row would wait for the one before, which is to take longer than one more kernel's fork.
    let waiting = machine.nanos(machine.latency_cycles * (shape.count() / columns.max(1)) as f64);
    let is_worthwhile = (2..2 * side_by_side).contains(&columns)
        && length >= SHORTEST_REORDERED_FOLD
        && waiting > 4.0 * machine.barrier_nanos;
    let (&[function], true) = (&ops[..], is_worthwhile) else { return Ok(()) };

    let identity = cursor.constant(&Shape::scalar(ty), &identity[0].to_le_bytes()[..ty.bytes()]);
    let rows = |start, limit| cursor.convert(cursor.slice_along(input, axis, start, limit), ty);
    let bulk = length * side_by_side;
    let wide = cursor.reshape(
        rows(0, bulk),
        &[&dims[..axis], &[length, side_by_side], &dims[axis + 1..]].concat(),
    );
    let partial = cursor.reduce(wide, identity, axes, function);
    let across = axis + 1 - axes.len();
    let mut total = cursor.reduce(partial, cursor.convert(op.operand(1), ty), &[across], function);
    if bulk < dims[axis] {
        total = cursor.binary(
            function,
            total,
            cursor.reduce(rows(bulk, dims[axis]), identity, axes, function),
        );
    }
    op.replace_with(&[cursor.convert(total, element)]);
    Ok(())
}
