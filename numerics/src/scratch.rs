//! Working memory that each thread keeps between calls.

use std::cell::RefCell;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{MatMut, traits::ComplexField};
use num_traits::Zero;

/// More than this is given back at once: the work on it dwarfs its allocation.
const KEPT_BYTES: usize = 1 << 20;

thread_local! {
    /// A stack, because uses nest.
    static SPARE: RefCell<Vec<MemBuffer>> = const { RefCell::new(Vec::new()) };
}

pub fn with_stack<R>(needed: StackReq, work: impl FnOnce(&mut MemStack) -> R) -> R {
    let spare = SPARE.with_borrow_mut(Vec::pop);
    let mut buffer = spare
        .filter(|buffer| buffer.len() >= needed.unaligned_bytes_required())
        .unwrap_or_else(|| {
            let bytes = StackReq::new::<u8>(needed.unaligned_bytes_required());
            MemBuffer::try_new(bytes).expect("out of memory for a numerical routine")
        });
    let result = work(MemStack::new(&mut buffer));
    if buffer.len() <= KEPT_BYTES {
        SPARE.with_borrow_mut(|spare| spare.push(buffer));
    }
    result
}

pub fn with_zeros<T: Zero, R>(count: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    with_stack(StackReq::new::<T>(count), |stack| {
        work(&mut stack.make_with(count, |_| T::zero()).0)
    })
}

pub fn with_matrix<T: ComplexField + Zero, R>(
    rows: usize,
    columns: usize,
    work: impl FnOnce(MatMut<T>) -> R,
) -> R {
    with_zeros(rows * columns, |zeros| {
        work(MatMut::from_column_major_slice_mut(zeros, rows, columns))
    })
}
