//! The ops that take sizes as operands, as the ops that have them as attributes.

use itertools::{Itertools, izip};

use super::known::Known;
use super::settle_types;
use crate::ir::ops::{Gather, OpKind, PadAxis, SliceAxis, require};
use crate::ir::{Attr, Cursor, Op, Value};
use crate::passes::analysis::compile_time::{gives_dynamic, slice_lengths};
use crate::passes::rewrite::edit::{types_of, window_sizes};
use crate::types::{ElementType, Result, invalid, unsupported};

/// The value that replaces `op`, if that is dynamic. All the operands that it needs are known.
pub fn replacement(op: Op, kind: &OpKind, known: &Known) -> Result<Option<Value>> {
    use OpKind::*;
    let cursor = Cursor::before(op);
    let data_operands = match kind {
        &GetDimensionSize { axis } => return dimension_size(cursor, op, axis).map(Some),
        &SetDimensionSize { axis } => return shortened(cursor, op, axis, known).map(Some),
        RealDynamicSlice if (1..3).any(|at| known.integers(op.operand(at)).is_none()) => {
            return moving_slice(cursor, op, known).map(Some);
        }
        DynamicIota { .. } => 0,
        DynamicBroadcastInDim { .. } | DynamicReshape | DynamicTranspose | RealDynamicSlice => 1,
        DynamicConv(_) | DynamicGather(_) | DynamicPad | Rng(_) => 2,
        _ => return Ok(None),
    };
    // A shape rule reads the operands that are constants.
    for (position, operand) in op.operands().into_iter().enumerate().skip(data_operands) {
        if let Some(values) = known.integers(operand) {
            let constant = Constant(Attr::dense_i64s(operand.ty(), &values));
            op.set_operand(
                position,
                cursor.op_typed(constant, &[], &[operand.ty()], &[]).result(0),
            );
        }
    }
    settle_types(op, kind)?;

    let sizes = |position: usize| op.operand(position).as_integers().unwrap_or_default();
    let static_kind = match kind.clone() {
        DynamicIota { axis } => Iota { axis },
        DynamicBroadcastInDim { axes, .. } => BroadcastInDim { axes },
        DynamicReshape => Reshape,
        DynamicTranspose => {
            Transpose { permutation: sizes(1).into_iter().map(|axis| axis as usize).collect() }
        }
        RealDynamicSlice => {
            let axes = izip!(sizes(1), sizes(2), sizes(3));
            Slice(axes.map(|(start, limit, stride)| SliceAxis { start, limit, stride }).collect())
        }
        DynamicConv(mut convolution) => {
            for (axis, (low, high)) in izip!(&mut convolution.window, sizes(2).into_iter().tuples())
            {
                (axis.low, axis.high) = (low, high);
            }
            Convolution(convolution)
        }
        DynamicGather(gather) => {
            let slice_sizes =
                window_sizes(&dims(op.operand(0)), &dims(op.result(0)), &gather.indexing);
            Gather(self::Gather { slice_sizes, ..gather })
        }
        DynamicPad => {
            let axes = izip!(sizes(2), sizes(3), sizes(4));
            Pad(axes.map(|(low, high, interior)| PadAxis { low, high, interior }).collect())
        }
        _ => return Ok(None),
    };
    let operands = &op.operands()[..data_operands];
    Ok(Some(cursor.op_typed(static_kind, operands, &op.result_types(), &[]).result(0)))
}

fn dims(value: Value) -> Vec<i64> {
    value.ty().dims().unwrap_or_default()
}

fn dimension_size(cursor: Cursor, op: Op, axis: usize) -> Result<Value> {
    let size = dims(op.operand(0))[axis];
    let size = i32::try_from(size)
        .map_err(|_| invalid!("a dimension of {size} does not fit in an i32"))?;
    Ok(cursor.scalar(ElementType::I32, size))
}

/// `set_dimension_size` keeps the first positions along its axis.
fn shortened(cursor: Cursor, op: Op, axis: usize, known: &Known) -> Result<Value> {
    let (array, dims_before) = (op.operand(0), dims(op.operand(0)));
    let size =
        known.integers(op.operand(1)).map_or_else(|| dims(op.result(0))[axis], |size| size[0]);
    require!(
        (0..=dims_before[axis]).contains(&size),
        "`{}` cannot give axis {axis} of {} the size {size}",
        op.name(),
        array.ty()
    );
    let mut axes = dims_before.into_iter().map(|dim| SliceAxis::range(0, dim)).collect_vec();
    axes[axis].limit = size;
    Ok(cursor.op(OpKind::Slice(axes), &[array], &[])?.result(0))
}

/// A `real_dynamic_slice` whose size is known, and whose start is not.
fn moving_slice(cursor: Cursor, op: Op, known: &Known) -> Result<Value> {
    if let Some(ty) = types_of(&op.operands()[..2]).into_iter().find(|ty| ty.shape().is_none()) {
        return Err(unsupported!(
            "`{}` at a start that varies is not supported for `{ty}`",
            op.name()
        ));
    }
    let (array, starts) = (cursor.wrap(op.operand(0)), cursor.wrap(op.operand(1)));
    let strides = known.integers(op.operand(3)).unwrap_or_default();
    let lengths =
        slice_lengths(op).filter(|_| gives_dynamic(op)).and_then(|lengths| known.integers(lengths));
    let lengths = lengths.unwrap_or_else(|| {
        let spanned = |(size, &stride): (i64, &i64)| {
            (size - 1).saturating_mul(stride).saturating_add(1).max(0)
        };
        izip!(dims(op.result(0)), &strides).map(spanned).collect()
    });
    let taps = izip!(&lengths, strides)
        .map(|(&limit, stride)| SliceAxis { start: 0, limit, stride })
        .collect_vec();
    require!(
        izip!(&taps, array.dims())
            .all(|(taps, dim)| taps.stride > 0 && (0..=dim).contains(&taps.limit)),
        "a slice of the lengths {lengths:?} does not fit into {}",
        array.shape()
    );
    let starts = (0..taps.len()).map(|axis| starts.at(0, axis as i64)).collect_vec();
    Ok(array.dynamic_slice(&starts, &lengths).slice(&taps).value)
}
