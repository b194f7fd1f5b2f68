//! Counted loops over arrays, and the slices at their counters.

use super::array::{Array, Operand, values};
use crate::ir::{Cursor, Value};
use crate::types::ElementType::I64;
use crate::types::Shape;

/// Runs `step` with the counter and the carries, `count` times, and gives the last carries.
pub fn repeat(
    cursor: Cursor,
    count: i64,
    carries: Vec<Array>,
    step: impl FnOnce(Cursor, Array, Vec<Array>) -> Vec<Array>,
) -> Vec<Array> {
    // A step would slice an empty array, which is invalid even if it never runs.
    if count == 0 {
        return carries;
    }
    let initial = values([cursor.full(&Shape::scalar(I64), 0)].into_iter().chain(carries));
    let goes_on = |inner: Cursor, state: &[Value]| inner.wrap(state[0]).below(count).value;
    let results = cursor.while_loop(&initial, goes_on, |inner, state| {
        let counter = inner.wrap(state[0]);
        let carries = step(inner, counter, inner.wrap_all(&state[1..]));
        values([counter + 1].into_iter().chain(carries))
    });
    cursor.wrap_all(&results[1..])
}

fn starts(array: Array, axis: usize, index: Array) -> Vec<Array> {
    (0..array.dims().len()).map(|at| if at == axis { index } else { index.scalar(0) }).collect()
}

/// The slice of `array` at `index` along `axis`, without that axis, read where `index` is.
pub fn read(array: Array, axis: usize, index: Array) -> Array {
    let mut dims = array.dims();
    dims[axis] = 1;
    let slice = array.beside(index).dynamic_slice(&starts(array, axis, index), &dims);
    dims.remove(axis);
    slice.reshape(&dims)
}

/// `array` with `slice` at `index` along `axis`.
pub fn write(array: Array, axis: usize, index: Array, slice: Array) -> Array {
    let mut dims = array.dims();
    dims[axis] = 1;
    array.beside(index).dynamic_update(slice.reshape(&dims), &starts(array, axis, index))
}
