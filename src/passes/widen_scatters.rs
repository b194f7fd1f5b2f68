//! Carries the long sums of scatters in a wider type, so that a count does not stall.
//!
//! A fold keeps its error small by blocks. A scatter cannot, since data decides which terms meet.

use super::rewrite::scatter_sum::ScatterSum;
use crate::ir::{Cursor, Entry, Op};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    for op in Entry::of(module)?.function.nested() {
        let Some(sum) = Some(op).filter(|op| !op.is_erased()).and_then(ScatterSum::of) else {
            continue;
        };
        let (cursor, sums) = (Cursor::before(op), std::slice::from_ref(&sum));
        let array = cursor.wrap(sum.array());
        let (ty, wide) = (array.element(), ScatterSum::accumulator(sums));
        let result = match sum.is_sparse() {
            _ if wide == ty => continue,
            true => ScatterSum::through_scratch(cursor, sums, array, |old, sum| {
                (old.convert(wide) + sum).convert(ty)
            }),
            false => sum.add_to(cursor, array.convert(wide)).convert(ty),
        };
        op.replace_with(&[result.value]);
    }
    Ok(())
}
