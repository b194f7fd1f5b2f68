//! The factors of ops that read or write at computed places.
//!
//! Reading along a dimension that is cut is a sum: one device has the element, and the others give
//! zero. Writing there needs nothing of the others, since each leaves out what is not its own.

use itertools::{Itertools, izip};

use super::{Kind, Rule, dims, identity, reduction};
use crate::ir::Op;
use crate::ir::ops::{Indexing, other_axes};
use crate::passes::rewrite::edit::window_sizes;
use crate::types::Reduction;

fn picked(op: Op) -> Kind {
    let zero = identity(Reduction::Sum, op.result(0).shape().element());
    zero.map_or(Kind::Whole, |_| Kind::Summed(Reduction::Sum))
}

pub fn dynamic_slice(rule: &mut Rule, op: Op) {
    for (dim, size, taken) in izip!(0.., dims(op.operand(0)), dims(op.result(0))) {
        match taken == size {
            true => rule.share(dim, size, Kind::Free),
            false => rule.add(size, picked(op), &[(0, dim)], &[]),
        };
    }
}

/// Where the update starts along `dim`, if that is known and it is large enough to be cut too.
pub fn is_shifted_update(op: Op, dim: usize) -> Option<i64> {
    let [size, length] = [0, 1].map(|at| dims(op.operand(at))[dim]);
    let start = *op.operand(2 + dim).as_integers()?.first()?;
    (2 * length >= size && start >= 0).then(|| start.min(size - length))
}

pub fn dynamic_update(rule: &mut Rule, op: Op) {
    for (dim, size, length) in izip!(0.., dims(op.operand(0)), dims(op.operand(1))) {
        match is_shifted_update(op, dim) {
            _ if length == size => rule.share(dim, size, Kind::Free),
            Some(_) => rule.share(dim, size, Kind::Shifted),
            None => rule.add(size, Kind::Free, &[(0, dim)], &[(0, dim)]),
        };
    }
}

/// For each dimension of the indices but their components: it, its size, the dimension of the
/// slices, and that of the operand if it is a batch.
fn index_dims(
    indices: &[i64],
    slices: usize,
    indexing: &Indexing,
) -> Vec<(usize, i64, usize, Option<usize>)> {
    let own = other_axes(indices.len(), &[&[indexing.index_vector_axis]]);
    let batch = |dim| {
        izip!(&indexing.indices_batch, &indexing.operand_batch)
            .find(|it| *it.0 == dim)
            .map(|it| *it.1)
    };
    izip!(own, other_axes(slices, &[&indexing.window_axes]))
        .map(|(dim, to)| (dim, indices[dim], to, batch(dim)))
        .collect()
}

/// For each dimension of the operand but its batch: it, and the dimension of the slices if they
/// hold all of it, or else whether each takes one element of it at an index.
fn operand_dims(
    operand: &[i64],
    slices: &[i64],
    indexing: &Indexing,
) -> Vec<(usize, Result<usize, bool>)> {
    let (sizes, windows) =
        (window_sizes(operand, slices, indexing), indexing.operand_window_axes(operand.len()));
    let role = |dim: usize| match windows.iter().position(|&it| it == dim) {
        Some(at) if sizes[dim] == operand[dim] => (dim, Ok(indexing.window_axes[at])),
        _ => (dim, Err(sizes[dim] == 1 && indexing.start_axes.contains(&dim))),
    };
    other_axes(operand.len(), &[&indexing.operand_batch]).into_iter().map(role).collect()
}

pub fn gather(rule: &mut Rule, op: Op, indexing: &Indexing) {
    let [operand, indices, result] = [op.operand(0), op.operand(1), op.result(0)].map(dims);
    for (dim, size, to, batch) in index_dims(&indices, result.len(), indexing) {
        let from = [(1, dim)].into_iter().chain(batch.map(|batch| (0, batch))).collect_vec();
        rule.add(size, Kind::Free, &from, &[(0, to)]);
    }
    for (dim, role) in operand_dims(&operand, &result, indexing) {
        match role {
            Ok(to) => _ = rule.add(operand[dim], Kind::Free, &[(0, dim)], &[(0, to)]),
            Err(true) => _ = rule.add(operand[dim], picked(op), &[(0, dim)], &[]),
            Err(false) => {}
        }
    }
}

pub fn scatter(rule: &mut Rule, op: Op, indexing: &Indexing) {
    let count = op.result_count();
    let [operand, indices, updates] = [0, count, count + 1].map(|at| dims(op.operand(at)));
    let places = |first: usize, dim: Option<usize>| {
        dim.into_iter()
            .flat_map(|dim| (first..first + count).map(move |at| (at, dim)))
            .collect_vec()
    };
    let meeting = reduction(op).map_or(Kind::Whole, Kind::Summed);
    for (dim, size, from, batch) in index_dims(&indices, updates.len(), indexing) {
        let operands =
            [places(0, batch), vec![(count, dim)], places(count + 1, Some(from))].concat();
        rule.add(size, batch.map_or(meeting, |_| Kind::Free), &operands, &places(0, batch));
    }
    for (dim, role) in operand_dims(&operand, &updates, indexing) {
        let operands = [places(0, Some(dim)), places(count + 1, role.ok())].concat();
        let kind = if role == Err(false) { Kind::Whole } else { Kind::Free };
        rule.add(operand[dim], kind, &operands, &places(0, Some(dim)));
    }
}
