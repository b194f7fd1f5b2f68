//! The ops whose indices come from data. No such index can lead outside its array.

use itertools::{Itertools, izip};

use super::{Source, each};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Combiner, Expr, Guard, Memory, Nest, Node};
use crate::ir::ops::{Gather, Indexing, OpKind, other_axes};
use crate::ir::{Op, Value};
use crate::types::Result;

/// The scalars `starts`, clamped so that `window` fits in `array` there.
fn clamped_starts(
    source: &mut dyn Source,
    starts: &[Value],
    array: Value,
    window: Value,
) -> Result<Vec<Index>> {
    let (array, window) = (array.shape(), window.shape());
    let clamp = |(&start, dim, size): (&Value, &i64, &i64)| {
        let start = source.element(start, &[])?;
        Ok(source.graph().clamped(start, 0, dim - size))
    };
    izip!(starts, array.dims(), window.dims()).map(clamp).collect()
}

fn shifted(index: &[Index], starts: Vec<Index>, sign: i64) -> Vec<Index> {
    izip!(index, starts).map(|(position, start)| position.clone() + start * sign).collect()
}

pub fn dynamic_slice(source: &mut dyn Source, op: Op, index: &[Index]) -> Result<Node> {
    let starts = clamped_starts(source, &op.operands()[1..], op.operand(0), op.result(0))?;
    source.element(op.operand(0), &shifted(index, starts, 1))
}

/// An element of a `dynamic_update_slice` that is not done in place.
pub fn updated(source: &mut dyn Source, op: Op, index: &[Index]) -> Result<Node> {
    let (array, update) = (op.operand(0), op.operand(1));
    let starts = clamped_starts(source, &op.operands()[2..], array, update)?;
    let within = shifted(index, starts, -1);
    let old = source.element(array, index)?;
    let Some(guard) = Guard::within(&within, update.shape().dims()) else { return Ok(old) };
    let new = source.element(update, &within)?;
    Ok(source.graph().choose(guard, new, old))
}

/// An axis of the operand, and the node that holds where a slice starts along it.
type Start = (usize, Node);

/// For the element at `index` of the slices: their starts, and the operand's index from there.
fn locate(
    source: &mut dyn Source,
    indexing: &Indexing,
    (operand, indices): (Value, Value),
    index: &[Index],
) -> Result<(Vec<Start>, Vec<Index>)> {
    let batch_axes = other_axes(index.len(), &[&indexing.window_axes]);
    let mut at = batch_axes.iter().map(|&axis| index[axis].clone()).collect_vec();
    let has_components = indexing.index_vector_axis < indices.shape().rank();
    if has_components {
        at.insert(indexing.index_vector_axis, 0.into());
    }
    let rank = operand.shape().rank();
    let mut relative = vec![Index::from(0); rank];
    for (axis, &window_axis) in izip!(indexing.operand_window_axes(rank), &indexing.window_axes) {
        relative[axis] = index[window_axis].clone();
    }
    for (&axis, &indices_axis) in izip!(&indexing.operand_batch, &indexing.indices_batch) {
        relative[axis] = at[indices_axis].clone();
    }
    let mut starts = Vec::new();
    for (component, &axis) in (0i64..).zip(&indexing.start_axes) {
        if has_components {
            at[indexing.index_vector_axis] = component.into();
        }
        starts.push((axis, source.element(indices, &at)?));
    }
    Ok((starts, relative))
}

pub fn gather(source: &mut dyn Source, op: Op, gather: &Gather, index: &[Index]) -> Result<Node> {
    let operand = op.operand(0);
    let (starts, mut at) = locate(source, &gather.indexing, (operand, op.operand(1)), index)?;
    for (axis, start) in starts {
        let last = operand.shape().dims()[axis] - gather.slice_sizes[axis];
        at[axis] = at[axis].clone() + source.graph().clamped(start, 0, last);
    }
    source.element(operand, &at)
}

/// The loops that do a `dynamic_update_slice` or a `scatter` in place, on the buffers from `first`.
/// They have no root if nothing is ever written.
pub fn in_place_update(source: &mut dyn Source, op: Op, first: usize) -> Result<Nest> {
    let array = op.operand(0);
    let scatter = match OpKind::of(op)? {
        OpKind::Scatter(scatter) => Some(scatter),
        _ => None,
    };
    let count = op.result_count();
    let updates =
        if scatter.is_some() { &op.operands()[count + 1..] } else { &[op.operand(1)][..] };
    let (shape, slices) = (array.shape(), updates[0].shape());
    if shape.count() == 0 || slices.count() == 0 {
        return Ok(Nest { vars: Vec::new(), roots: Vec::new() });
    }
    let (mut vars, index) = source.graph().sweep(slices.dims());
    let values = each(source, updates, &index)?;
    let memory = Memory::Buffer(first);
    let Some(scatter) = scatter else {
        let starts = clamped_starts(source, &op.operands()[2..], array, updates[0])?;
        let offset = Index::linear(&shifted(&index, starts, 1), shape.dims());
        return Ok(Nest { vars, roots: vec![source.graph().store(memory, offset, values[0])] });
    };

    let indexing = &scatter.indexing;
    let (starts, mut at) = locate(source, indexing, (array, op.operand(count)), &index)?;
    let mut bounds = Vec::new();
    for (axis, start) in starts {
        // A window that is partly outside is dropped whole, as XLA does.
        let places = shape.dims()[axis] - at[axis].most();
        let start = source.graph().clamped(start, -1, places);
        at[axis] = at[axis].clone() + start.clone();
        bounds.push((start, places));
    }
    let combiner = Combiner::read(op.region(0))?;
    let root = Guard::all(bounds).map(|guard| {
        let access = Access { memory, offset: Index::linear(&at, shape.dims()), guard };
        source.graph().add(Expr::Update(access, values, combiner), shape.element())
    });
    // One window is finished before the next begins, so that the last of two updates wins. But a
    // leading axis whose values never meet stays outside, where it keeps to the order of memory.
    let is_window = |var: Var| indexing.window_axes.iter().any(|&axis| index[axis] == var.into());
    let mut owns =
        |var| root.is_some_and(|root| source.graph().expr(root).updates_own_elements(var));
    let leading = vars.iter().copied().take_while(|&var| is_window(var)).filter(|&var| owns(var));
    let leading: Vec<_> = leading.collect();
    vars.sort_by_key(|&var| is_window(var) && !leading.contains(&var));
    Ok(Nest { vars, roots: root.into_iter().collect() })
}
