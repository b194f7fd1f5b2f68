//! `select_and_scatter`, the gradient of pooling.
//!
//! A `reduce_window` finds the position that each window selects. Where few windows overlap, each
//! element of the result then asks the windows over it whether they selected it, which is
//! elementwise and needs no scatter.

use itertools::{Itertools, izip};

use super::regions::apply;
use crate::ir::ops::{Indexing, OpKind, Scatter, WindowAxis};
use crate::ir::{Block, Cursor, Op, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::types_of;
use crate::types::ElementType::{I32, I64};

/// With more windows than this over one element, asking them all costs more than a scatter.
const MAX_OVERLAP: i64 = 16;
/// What a window selects if it covers only padding.
const NOWHERE: i64 = -1;

pub fn select_and_scatter(cursor: Cursor, op: Op, window: &[WindowAxis]) -> Vec<Value> {
    let [operand, source, initial] = [0, 1, 2].map(|position| cursor.wrap(op.operand(position)));
    let (shape, combine) = (op.result(0).shape(), op.region(1));
    let (source, initial) = (source.convert(shape.element()), initial.convert(shape.element()));
    let blank = initial.broadcast_to(shape.dims());
    if shape.count() == 0 || source.shape().count() == 0 {
        return values([blank]);
    }
    let index_type = if shape.count() <= i32::MAX.into() { I32 } else { I64 };
    let positions = cursor.positions(&shape.with_element(index_type));
    let selected = select(cursor, op, window, operand, positions);

    let overlaps = window.iter().map(|axis| (axis.size - 1) / axis.stride + 1).collect_vec();
    if overlaps.iter().fold(1, |product: i64, &count| product.saturating_mul(count)) > MAX_OVERLAP {
        return values([scatter(cursor, blank, selected, source, combine)]);
    }
    // The furthest window first, so that the sources are combined in their own order.
    let shifts = overlaps.iter().map(|&count| (0..count).rev()).multi_cartesian_product();
    values([shifts.fold(blank, |result, shift| {
        let over = |per_window, fill| window_over(per_window, fill, window, &shift, shape.dims());
        let is_selected = over(selected, selected.scalar(NOWHERE)).equals(positions);
        is_selected.select(apply(cursor, combine, &[result, over(source, initial)])[0], result)
    })])
}

/// For each window, the row-major position of the element that it selects.
fn select(
    cursor: Cursor,
    op: Op,
    window: &[WindowAxis],
    operand: Array,
    positions: Array,
) -> Array {
    let initial = values([operand.scalar(0), positions.scalar(NOWHERE)]);
    let scalars = types_of(&initial).repeat(2);
    let body = cursor.region(&scalars, |inner, arguments| {
        let [a, a_at, b, b_at] = [0, 1, 2, 3].map(|position| inner.wrap(arguments[position]));
        // The earlier element is always the first argument, in whatever order the two meet.
        let keeps = |earlier, later| apply(inner, op.region(0), &[earlier, later])[0];
        let prefers_a = a_at.below(b_at).select(keeps(a, b), !keeps(b, a));
        let takes_a = b_at.below(0) | (a_at.at_least(0) & prefers_a);
        values([takes_a.select(a, b), takes_a.select(a_at, b_at)])
    });
    let (kind, inputs) = (OpKind::ReduceWindow(window.to_vec()), values([operand, positions]));
    cursor.wrap(cursor.values(kind, &[inputs, initial].concat(), &[body])[1])
}

/// For each element of an array of `dims`, the entry of the window that lies `shift` windows before
/// the last one that starts at or before it.
fn window_over(
    entries: Array,
    fill: Array,
    window: &[WindowAxis],
    shift: &[i64],
    dims: &[i64],
) -> Array {
    let counts = izip!(entries.dims(), shift).map(|(count, shift)| count + shift).collect_vec();
    let (strides, lows): (Vec<_>, Vec<_>) =
        window.iter().map(|axis| (axis.stride, -axis.low)).unzip();
    entries.place(fill, shift, &counts).repeat(&strides).place(fill, &lows, dims)
}

fn scatter(cursor: Cursor, blank: Array, targets: Array, source: Array, combine: Block) -> Array {
    let indexing = Indexing {
        collapsed_axes: vec![0],
        start_axes: vec![0],
        index_vector_axis: targets.dims().len(),
        ..Indexing::default()
    };
    let operands = values([blank.reshape(&[blank.shape().count()]), targets, source]);
    let kind = OpKind::Scatter(Scatter { indexing, ..Scatter::default() });
    cursor.wrap(cursor.values(kind, &operands, &[combine])[0]).reshape(&blank.dims())
}
