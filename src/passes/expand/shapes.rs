//! Turns the ops that take their shapes as operands into static ones, and refuses what stays
//! dynamic.

use itertools::{Itertools, izip};

use crate::ir::ops::{Gather, Indexing, OpKind, PadAxis, SliceAxis};
use crate::ir::{Block, Cursor, Op, Type, Value};
use crate::passes::constant::evaluate;
use crate::passes::edit::{types_of, window_sizes};
use crate::types::{ElementType, Result, Shape, invalid, unsupported};

pub fn make_static(entry: Op) -> Result<()> {
    let ops = entry.nested();
    let (mut shape_operands, mut has_refined) = (Vec::new(), false);
    for &op in &ops {
        has_refined |= op.result_types().into_iter().any(is_dynamic);
        if has_refined {
            refine(op).map_err(|error| op.blame(error))?;
        }
        if let Some(value) = values_of(op).find(|value| is_dynamic(value.ty())) {
            let error =
                unsupported!("`{}` has a dynamic shape, which is not supported", value.ty());
            return Err(op.blame(error));
        }
        let operands = op.operands();
        if let Some(result) = static_form(op).map_err(|error| op.blame(error))? {
            op.replace_with(&[result]);
            shape_operands.extend(operands);
        }
    }
    // Shapes may be computed in `index`, a type that nothing else can handle.
    while let Some(value) = shape_operands.pop() {
        let is_dead = |op: &Op| op.is_unused() && op.block().is_some() && is_shape_arithmetic(*op);
        if let Some(op) = value.producer().filter(is_dead) {
            shape_operands.extend(op.operands());
            op.erase();
        }
    }
    Ok(())
}

/// Gives the results the dimensions that the operands settle, where their types leave them open,
/// and checks the op again, since the verifier has not seen the dimensions of its operands.
fn refine(op: Op) -> Result<()> {
    let (kind, declared) = (OpKind::of(op)?, op.result_types());
    kind.verify(op)?;
    let inferred = kind.infer(op.context(), &op.operands(), &op.regions(), &declared)?;
    for (result, ty) in izip!(op.results(), inferred).filter(|(result, _)| is_dynamic(result.ty()))
    {
        result.set_type(ty);
    }
    Ok(())
}

/// Refuses any value that is neither a token nor an array of a known element type.
pub fn require_arrays(entry: Op) -> Result<()> {
    for op in [entry].into_iter().chain(entry.nested()) {
        let is_known = |ty: &Type| ty.shape().is_some() || ty.is_token();
        if let Some(ty) = values_of(op).map(Value::ty).find(|ty| !is_known(ty)) {
            return Err(op.blame(unsupported!("the type `{ty}` is not supported")));
        }
    }
    Ok(())
}

fn values_of(op: Op) -> impl Iterator<Item = Value> {
    let arguments = op.regions().into_iter().flat_map(Block::arguments);
    op.operands().into_iter().chain(op.results()).chain(arguments)
}

fn is_dynamic(ty: Type) -> bool {
    match ty.tuple_members() {
        Some(members) => members.into_iter().any(is_dynamic),
        None => ty.dims().map_or(ty.scalar() != ty, |dims| dims.contains(&Type::DYNAMIC)),
    }
}

fn is_shape_arithmetic(op: Op) -> bool {
    use OpKind::*;
    matches!(OpKind::of(op), Ok(Constant(_) | Elementwise(_) | Reshape | Concatenate { .. }))
}

fn static_form(op: Op) -> Result<Option<Value>> {
    use OpKind::*;
    let (cursor, operands) = (Cursor::before(op), op.operands());
    let known = |position: usize| {
        evaluate(operands[position])
            .ok_or_else(|| unsupported!("`{}` needs operand {position} at compile time", op.name()))
    };
    let (kind, count) = match OpKind::of(op)? {
        GetDimensionSize { axis } => {
            let size = operands[0].ty().dims().unwrap_or_default()[axis];
            return Ok(Some(cursor.full(&Shape::scalar(ElementType::I32), size).value));
        }
        // The result's type is static, so it says what the operand must.
        SetDimensionSize { .. } | DynamicReshape => (Reshape, 1),
        DynamicBroadcastInDim { axes, .. } => (BroadcastInDim { axes }, 1),
        DynamicIota { axis } => (Iota { axis }, 0),
        DynamicGather(gather) => {
            let [from, to] =
                [operands[0], op.result(0)].map(|value| value.ty().dims().unwrap_or_default());
            let slice_sizes = window_sizes(&from, &to, &gather.indexing);
            (Gather(self::Gather { slice_sizes, ..gather }), 2)
        }
        DynamicConv(mut convolution) => {
            for (axis, (low, high)) in
                izip!(&mut convolution.window, known(2)?.into_iter().tuples())
            {
                (axis.low, axis.high) = (low, high);
            }
            (Convolution(convolution), 2)
        }
        DynamicPad => {
            let axes = izip!(known(2)?, known(3)?, known(4)?);
            (Pad(axes.map(|(low, high, interior)| PadAxis { low, high, interior }).collect()), 2)
        }
        RealDynamicSlice => match (known(1), known(2), known(3)?) {
            (Ok(starts), Ok(limits), strides) => {
                let axes = izip!(starts, limits, strides);
                (
                    Slice(
                        axes.map(|(start, limit, stride)| SliceAxis { start, limit, stride })
                            .collect(),
                    ),
                    1,
                )
            }
            (.., strides) => return moving_slice(cursor, op, &strides).map(Some),
        },
        _ => return Ok(None),
    };
    let replacement = cursor.op_typed(kind.clone(), &operands[..count], &op.result_types(), &[]);
    // The constants that were just found have not been through the verifier.
    kind.verify(replacement)?;
    Ok(Some(replacement.result(0)))
}

/// A slice whose size is known, and whose start is not.
fn moving_slice(cursor: Cursor, op: Op, strides: &[i64]) -> Result<Value> {
    let types = types_of(&[op.operand(0), op.operand(1), op.result(0)]);
    if let Some(ty) = types.iter().find(|ty| ty.shape().is_none()) {
        return Err(unsupported!(
            "`{}` at a start that varies is not supported for `{ty}`",
            op.name()
        ));
    }
    let (array, starts) = (cursor.wrap(op.operand(0)), cursor.wrap(op.operand(1)));
    let taps = izip!(op.result(0).shape().dims(), strides)
        .map(|(&size, &stride)| SliceAxis {
            start: 0,
            limit: ((size - 1) * stride + 1).max(0),
            stride,
        })
        .collect_vec();
    let extents = taps.iter().map(|taps| taps.limit).collect_vec();
    if izip!(&taps, array.dims()).any(|(taps, dim)| taps.stride < 1 || taps.limit > dim) {
        return Err(invalid!("the slice does not fit into {}", array.shape()));
    }
    let starts = (0..taps.len()).map(|axis| starts.at(0, axis as i64)).collect_vec();
    Ok(array.dynamic_slice(&starts, &extents).slice(&taps).value)
}

/// `torch_index_select`: the axes of the indices, but for the batch, take the place of `axis`.
pub fn index_select(cursor: Cursor, op: Op, axis: i64, batch_axes: i64) -> Result<Vec<Value>> {
    let (operand, indices) = (op.operand(0).shape(), op.operand(1).shape());
    let resolved =
        |axis: i64, rank: usize| (if axis < 0 { axis + rank as i64 } else { axis }) as usize;
    let (axis, batch) = (resolved(axis, operand.rank()), resolved(batch_axes, indices.rank()));
    let after = axis + indices.rank() - batch;
    let size = |(at, &dim): (usize, &i64)| if at < batch || at == axis { dim.min(1) } else { dim };
    let gather = Gather {
        indexing: Indexing {
            window_axes: (batch..axis).chain(after..op.result(0).shape().rank()).collect(),
            collapsed_axes: vec![axis],
            operand_batch: (0..batch).collect(),
            indices_batch: (0..batch).collect(),
            start_axes: vec![axis],
            index_vector_axis: indices.rank(),
        },
        slice_sizes: operand.dims().iter().enumerate().map(size).collect(),
        indices_are_sorted: false,
    };
    Ok(cursor.op(OpKind::Gather(gather), &op.operands(), &[])?.results())
}
