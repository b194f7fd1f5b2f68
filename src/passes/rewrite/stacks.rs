//! Arrays as stacks of the parts that a group's members have, along a new first axis.

use itertools::Itertools;

use crate::ir::{Cursor, Value};

/// The stack of so many `parts` of `whole`, which is cut along `axis`.
pub fn split(cursor: Cursor, whole: Value, axis: usize, parts: i64) -> Value {
    let mut dims = whole.shape().dims().to_vec();
    dims[axis] /= parts;
    dims.insert(axis, parts);
    let order = [axis].into_iter().chain(0..axis).chain(axis + 1..dims.len()).collect_vec();
    cursor.transpose(cursor.reshape(whole, &dims), &order)
}

/// The parts of a stack, concatenated along their `axis`.
pub fn merge(cursor: Cursor, stack: Value, axis: usize) -> Value {
    let mut dims = stack.shape().dims().to_vec();
    let order = (1..=axis).chain([0]).chain(axis + 1..dims.len()).collect_vec();
    let parts = dims.remove(0);
    dims[axis] *= parts;
    cursor.reshape(cursor.transpose(stack, &order), &dims)
}
