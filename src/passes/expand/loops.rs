//! Ops as `while` loops over single elements: the general form, whatever their regions hold.
//!
//! It is slow, and it is there so that every valid program runs.

use itertools::{Itertools, izip};

use crate::ir::ops::{
    CarryScan, Gather, Indexing, OpKind, PadAxis, SliceAxis, WindowAxis, other_axes,
};
use crate::ir::{Block, Cursor, Op, Value};
use crate::passes::rewrite::array::{Array, Operand, values};
use crate::passes::rewrite::edit::{inverse, pick, window_sizes, window_starts};
use crate::passes::rewrite::loops::{read, repeat, write};
use crate::types::ElementType::{Bool, I64};

fn read_all(vectors: &[Array], index: Array) -> Vec<Array> {
    vectors.iter().map(|&vector| read(vector, 0, index)).collect()
}

fn write_all(vectors: &[Array], index: Array, elements: Vec<Array>) -> Vec<Array> {
    izip!(vectors, elements).map(|(&vector, element)| write(vector, 0, index, element)).collect()
}

fn call(cursor: Cursor, body: Block, arguments: impl IntoIterator<Item = Array>) -> Vec<Array> {
    cursor.wrap_all(&cursor.inline(body, &values(arguments)))
}

fn flat(array: Array) -> Array {
    array.reshape(&[array.shape().count()])
}

/// Arrays of `dims`, typed as the results of `body`, whose elements `element` gives by position.
fn generate(
    cursor: Cursor,
    dims: &[i64],
    body: Block,
    element: impl FnOnce(Cursor, Array) -> Vec<Array>,
) -> Vec<Array> {
    let count = dims.iter().product();
    let blank = |result: Value| cursor.full(&result.shape().with_dims([count]), 0);
    let blanks = body.yielded().into_iter().map(blank).collect();
    let filled = repeat(cursor, count, blanks, |inner, position, outputs| {
        write_all(&outputs, position, element(inner, position))
    });
    filled.into_iter().map(|output| output.reshape(dims)).collect()
}

pub fn map(cursor: Cursor, body: Block, arguments: &[Array]) -> Vec<Array> {
    let vectors = arguments.iter().copied().map(flat).collect_vec();
    generate(cursor, &arguments[0].dims(), body, |inner, position| {
        call(inner, body, read_all(&vectors, position))
    })
}

/// Folds the `count` elements of `vectors` from `first` on into `initial`.
fn fold(cursor: Cursor, op: Op, vectors: &[Array], first: Array, count: i64) -> Vec<Array> {
    let initial = cursor.wrap_all(&op.operands()[op.result_count()..]);
    repeat(cursor, count, initial, |inner, step, totals| {
        call(inner, op.region(0), [totals, read_all(vectors, step + first)].concat())
    })
}

pub fn reduce(cursor: Cursor, op: Op, axes: &[usize]) -> Vec<Value> {
    let inputs = cursor.wrap_all(&op.operands()[..op.result_count()]);
    let (dims, axes) = (inputs[0].dims(), axes.iter().copied().sorted().collect_vec());
    let (kept, count) = (other_axes(dims.len(), &[&axes]), pick(&dims, &axes).iter().product());
    let order = [&kept[..], &axes].concat();
    let vectors = inputs.iter().map(|input| flat(input.transpose(&order))).collect_vec();
    values(generate(cursor, &pick(&dims, &kept), op.region(0), |inner, position| {
        fold(inner, op, &vectors, position * count, count)
    }))
}

pub fn reduce_window(cursor: Cursor, op: Op, window: &[WindowAxis]) -> Vec<Value> {
    let (operands, shape) = (cursor.wrap_all(&op.operands()), op.result(0).shape());
    let (inputs, fills) = operands.split_at(op.result_count());
    let padding = |axis: &WindowAxis| PadAxis {
        low: axis.low,
        high: axis.high,
        interior: axis.base_dilation - 1,
    };
    let taps = |axis: &WindowAxis| SliceAxis {
        start: 0,
        limit: (axis.size - 1) * axis.window_dilation + 1,
        stride: axis.window_dilation,
    };
    let (padding, taps): (Vec<_>, Vec<_>) =
        window.iter().map(|axis| (padding(axis), taps(axis))).unzip();
    let extents = taps.iter().map(|taps| taps.limit).collect_vec();
    values(generate(cursor, shape.dims(), op.region(0), |inner, position| {
        let start = |(axis, sliding): (usize, &WindowAxis)| {
            let inner_count: i64 = shape.dims()[axis + 1..].iter().product();
            position / inner_count % shape.dims()[axis] * sliding.stride
        };
        let starts = window.iter().enumerate().map(start).collect_vec();
        let windows = izip!(inputs, fills).map(|(input, &fill)| {
            let padded = input.pad(fill, &padding).beside(position);
            flat(padded.dynamic_slice(&starts, &extents).slice(&taps))
        });
        let count = window.iter().map(|axis| axis.size).product();
        fold(inner, op, &windows.collect_vec(), position.scalar(0), count)
    }))
}

pub fn scatter(cursor: Cursor, op: Op, indexing: &Indexing) -> Vec<Value> {
    let (operands, count) = (cursor.wrap_all(&op.operands()), op.result_count());
    let (inputs, indices, updates) = (&operands[..count], operands[count], &operands[count + 1..]);
    let (shape, update_shape) = (inputs[0].shape(), updates[0].shape());
    if shape.count() == 0 {
        return values(inputs.iter().copied());
    }

    // The gather that mirrors the scatter finds the position that each update goes to.
    let sizes = window_sizes(shape.dims(), update_shape.dims(), indexing);
    let mirror =
        Gather { indexing: indexing.clone(), slice_sizes: sizes.clone(), ..Gather::default() };
    let sources = values([cursor.positions(&shape.with_element(I64)), indices]);
    let targets = flat(cursor.wrap(cursor.apply(OpKind::Gather(mirror), &sources)));

    let scattered_axes = other_axes(update_shape.rank(), &[&indexing.window_axes]);
    let mut fits = cursor.full(&update_shape.with_element(Bool), 1);
    for (start, &axis) in izip!(window_starts(indices, indexing), &indexing.start_axes) {
        let inside = start.at_least(0) & start.at_most(shape.dims()[axis] - sizes[axis]);
        fits = fits & inside.broadcast(update_shape.dims(), &scattered_axes);
    }

    let (fits, updates) = (flat(fits), updates.iter().copied().map(flat).collect_vec());
    let vectors = inputs.iter().copied().map(flat).collect();
    let results = repeat(cursor, update_shape.count(), vectors, |inner, position, vectors| {
        let (target, fits) = (read(targets, 0, position), read(fits, 0, position));
        let old = read_all(&vectors, target);
        let new = call(inner, op.region(0), [old.clone(), read_all(&updates, position)].concat());
        write_all(
            &vectors,
            target,
            izip!(new, old).map(|(new, old)| fits.select(new, old)).collect(),
        )
    });
    values(results.into_iter().map(|result| result.reshape(shape.dims())))
}

/// A stable merge sort, from the bottom up, of all rows laid end to end.
pub fn sort(cursor: Cursor, op: Op, axis: usize) -> Vec<Value> {
    let inputs = cursor.wrap_all(&op.operands());
    let (dims, count) = (inputs[0].dims(), inputs[0].shape().count());
    let order = [other_axes(dims.len(), &[&[axis]]), vec![axis]].concat();
    let vectors = inputs.iter().map(|input| flat(input.transpose(&order))).collect();
    let levels = (dims[axis] as u64).next_power_of_two().ilog2().into();

    let sorted = repeat(cursor, levels, vectors, |level_cursor, level, runs| {
        let width = level.scalar(1) << level;
        let state = [vec![level.scalar(0)], runs.clone()].concat();
        let merged = repeat(level_cursor, count, state, |inner, position, state| {
            let column = position % dims[axis];
            let (first, row_end) =
                (position - column % (width * 2), position - column + dims[axis]);
            let (middle, end) = ((first + width).min(row_end), (first + width * 2).min(row_end));
            let left = position.equals(first).select(first, state[0]);
            let right = middle + position - left;

            let (lefts, rights) = (read_all(&runs, left), read_all(&runs, right));
            let pairs = rights.iter().interleave(&lefts).copied();
            let right_is_first = call(inner, op.region(0), pairs)[0];
            let takes_right = right.below(end) & (left.at_least(middle) | right_is_first);
            let taken = izip!(rights, lefts).map(|(right, left)| takes_right.select(right, left));
            let outputs = write_all(&state[1..], position, taken.collect());
            [vec![takes_right.select(left, left + 1)], outputs].concat()
        });
        merged[1..].to_vec()
    });
    let restore = |vector: Array| vector.reshape(&pick(&dims, &order)).transpose(&inverse(&order));
    values(sorted.into_iter().map(restore))
}

pub fn carry_scan(cursor: Cursor, op: Op, scan: CarryScan) -> Vec<Value> {
    let CarryScan { axis, input_count, output_count, reverse, .. } = scan;
    let operands = cursor.wrap_all(&op.operands());
    let (inputs, initial) = operands.split_at(input_count);
    let length = if input_count > 0 { op.operand(0) } else { op.result(0) }.shape().dims()[axis];
    let blanks =
        op.results().into_iter().take(output_count).map(|output| cursor.full(&output.shape(), 0));
    let state = blanks.chain(initial.iter().copied()).collect();
    values(repeat(cursor, length, state, |inner, step, state| {
        let index = if reverse { step.scalar(length - 1) - step } else { step };
        let slices = inputs.iter().map(|&input| read(input, axis, index));
        let mut next =
            call(inner, op.region(0), slices.chain(state[output_count..].iter().copied()));
        for (slice, &output) in next.iter_mut().zip(&state[..output_count]) {
            *slice = write(output, axis, index, *slice);
        }
        next
    }))
}
