//! Bytes that a program unpacks into all low halves and then all high ones.

use crate::ir::{Cursor, Op, Value};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::elementwise_producer;

/// The most ops between the bytes and a half.
const LONGEST_UNPACKING: usize = 6;

/// Makes such a concatenation a stack. Its halves then have a loop of their own, and one load of a
/// byte serves both.
pub fn stack_halves(op: Op, axis: usize) {
    let (cursor, shape) = (Cursor::before(op), op.result(0).shape());
    let [low, high] = op.operands()[..] else { return };
    let is_bytes =
        |it: &Value| it.shape().element().is_integer() && it.shape().element().bytes() == 1;
    if low != high
        && low.shape().dims()[axis] > 1
        && sources(low).iter().any(|it| is_bytes(it) && sources(high).contains(it))
    {
        let stack = Array::stack(&cursor.wrap_all(&[low, high]), axis);
        op.replace_with(&[stack.reshape(shape.dims()).value]);
    }
}

/// The arrays from which `value` is computed by elementwise ops with constants.
fn sources(value: Value) -> Vec<Value> {
    let before = |&value: &Value| {
        elementwise_producer(value)?.1.into_iter().find(|operand| operand.as_splat().is_none())
    };
    std::iter::successors(Some(value), before).take(LONGEST_UNPACKING).collect()
}
