//! The meaning of each tensor op for one element of its result.
//!
//! This is the only place that says which elements of its operands an op reads. The kernels of
//! every target are built from it, and so are the decisions of `fuse`.

mod along_axis;
mod computation;
mod fusion;
mod indexing;
mod reduction;

use itertools::{Itertools, izip};

pub use self::along_axis::{SHORTEST_REORDERED_SCAN, Scan, Sort};
pub use self::computation::{Computation, Scatter};
pub use self::fusion::Scalarizer;
pub use self::indexing::in_place_update;
pub use self::reduction::{fold_length, is_along_rows, is_many_rows};
use super::index::Index;
use super::{Graph, Guard, Node, constant_bits};
use crate::ir::ops::{OpKind, PadAxis};
use crate::ir::{Op, Value};
use crate::types::{Result, internal};

/// Gives the elements of an op's operands.
pub trait Source {
    fn graph(&mut self) -> &mut Graph;

    /// The element of `value` at `index`, or some value if that is out of bounds.
    fn element(&mut self, value: Value, index: &[Index]) -> Result<Node>;
}

/// The element at `index` of each result of `op`, which must not be empty.
pub fn elements(source: &mut dyn Source, op: Op, index: &[Index]) -> Result<Vec<Node>> {
    let shape = op.result(0).shape();
    let ty = shape.element();
    let operand_dims = || op.operand(0).shape().dims().to_vec();
    let mut read = |at: Vec<Index>| source.element(op.operand(0), &at);
    let node = match OpKind::of(op)? {
        OpKind::Constant(value) => source.graph().constant(ty, constant_bits(value)?),
        OpKind::Iota { axis } => source.graph().position(index[axis].clone(), ty),
        OpKind::Elementwise(function) => {
            let operands = each(source, &op.operands(), index)?;
            source.graph().apply(function, &operands, ty)
        }
        OpKind::BroadcastInDim { axes } => {
            let position =
                |(axis, dim): (usize, i64)| if dim == 1 { 0.into() } else { index[axis].clone() };
            read(izip!(axes, operand_dims()).map(position).collect())?
        }
        OpKind::Transpose { permutation } => {
            let sorted = izip!(permutation, index).sorted_by_key(|&(axis, _)| axis);
            read(sorted.map(|(_, position)| position.clone()).collect())?
        }
        OpKind::Reshape => read(reshaped(index, shape.dims(), &operand_dims()))?,
        OpKind::Slice(axes) => read(
            izip!(index, axes).map(|(at, axis)| at.clone() * axis.stride + axis.start).collect(),
        )?,
        OpKind::Reverse { axes } => {
            let mut at = index.to_vec();
            for axis in axes {
                at[axis] = at[axis].clone() * -1 + (shape.dims()[axis] - 1);
            }
            read(at)?
        }
        OpKind::Pad(axes) => {
            let fill = source.element(op.operand(1), &[])?;
            padded(source, op.operand(0), index, &axes, fill)?
        }
        OpKind::Concatenate { axis } => {
            let parts = op.operands().into_iter().filter(|part| part.shape().count() > 0);
            concatenated(source, &parts.collect_vec(), axis, index.to_vec())?
        }
        OpKind::DynamicSlice { .. } => indexing::dynamic_slice(source, op, index)?,
        OpKind::DynamicUpdateSlice => indexing::updated(source, op, index)?,
        OpKind::Gather(gather) => indexing::gather(source, op, &gather, index)?,
        OpKind::Reduce { axes } => return reduction::reduce(source, op, &axes, index),
        OpKind::ReduceWindow(window) => return reduction::window(source, op, &window, index),
        OpKind::DotGeneral(dot) => reduction::dot(source, op, &dot, index)?,
        OpKind::Convolution(convolution) => {
            reduction::convolution(source, op, &convolution, index)?
        }
        _ => return Err(op.blame(internal!("`{}` has no value for one element", op.name()))),
    };
    Ok(vec![node])
}

/// The index in an array of the dimensions `to` that is `index` in one of `from`. Runs of axes that
/// hold the same elements are taken apart on their own, so that none mixes into another.
fn reshaped(index: &[Index], from: &[i64], to: &[i64]) -> Vec<Index> {
    let (mut moved, mut start) = (Vec::new(), 0);
    for end in 1..=from.len() {
        let (count, rest) = (from[start..end].iter().product::<i64>(), &to[moved.len()..]);
        let length =
            (1..=rest.len()).find(|&length| rest[..length].iter().product::<i64>() == count);
        if let Some(length) = length.filter(|_| count > 1) {
            moved.extend(
                Index::linear(&index[start..end], &from[start..end]).unravel(&rest[..length]),
            );
            start = end;
        }
    }
    moved.resize(to.len(), 0.into());
    moved
}

fn each(source: &mut dyn Source, values: &[Value], index: &[Index]) -> Result<Vec<Node>> {
    values.iter().map(|&value| source.element(value, index)).collect()
}

/// The element at `index` of `operand` with `fill` around it and between its elements.
fn padded(
    source: &mut dyn Source,
    operand: Value,
    index: &[Index],
    axes: &[PadAxis],
    fill: Node,
) -> Result<Node> {
    let mut bounds = Vec::new();
    let mut at = Vec::new();
    let shape = operand.shape();
    for (position, axis, &dim) in izip!(index, axes, shape.dims()) {
        let (shifted, step) = (position.clone() - axis.low, axis.interior + 1);
        at.push(shifted.clone() / step);
        bounds.extend([(shifted.clone() / step, dim), (shifted % step, 1)]);
    }
    let Some(guard) = Guard::all(bounds) else { return Ok(fill) };
    let inside = source.element(operand, &at)?;
    Ok(source.graph().choose(guard, inside, fill))
}

/// Chooses among `parts` by halving, so that a loop that is cut in two drops half of them.
fn concatenated(
    source: &mut dyn Source,
    parts: &[Value],
    axis: usize,
    mut index: Vec<Index>,
) -> Result<Node> {
    if let [only] = parts {
        // A part of a stack is then read at one place, whichever is chosen.
        if only.shape().dims()[axis] == 1 {
            index[axis] = 0.into();
        }
        return source.element(*only, &index);
    }
    let (front, back) = parts.split_at(parts.len() / 2);
    let length: i64 = front.iter().map(|part| part.shape().dims()[axis]).sum();
    let mut shifted = index.clone();
    shifted[axis] = index[axis].clone() - length;
    // Only the upper edge matters: what lies below the front is out of bounds anyway.
    let below = index[axis].least().min(0);
    match Guard::all([(index[axis].clone() - below, length - below)]) {
        None => concatenated(source, back, axis, shifted),
        Some(guard) if guard.always_holds() => concatenated(source, front, axis, index),
        Some(guard) => {
            let first = concatenated(source, front, axis, index)?;
            let second = concatenated(source, back, axis, shifted)?;
            Ok(source.graph().choose(guard, first, second))
        }
    }
}
