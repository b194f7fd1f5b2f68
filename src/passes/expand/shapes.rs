//! Refuses the types that the core lacks, and spells `torch_index_select` as a gather.

use crate::ir::ops::{Gather, Indexing, OpKind};
use crate::ir::{Block, Cursor, Op, Type, Value};
use crate::types::{Result, unsupported};

/// Refuses what `refine-shapes` has not made static.
pub fn require_static(entry: Op) -> Result<()> {
    for op in entry.nested() {
        if let Some(ty) = values_of(op).map(Value::ty).find(|ty| ty.is_dynamic()) {
            return Err(op.blame(unsupported!("`{ty}` has a dynamic shape; refine it first")));
        }
    }
    Ok(())
}

/// Refuses any value that is neither a token nor an array of a known element type.
pub fn require_arrays(entry: Op) -> Result<()> {
    for op in [entry].into_iter().chain(entry.nested()) {
        let is_known = |ty: &Type| ty.is_tensor() && ty.shape().is_some() || ty.is_token();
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
