//! Cuts the sum of a vector times a large matrix into slabs of whole rows.
//!
//! Such a product waits for memory. Threads that shared its columns would each read a piece of every
//! row, at half the speed of one that reads its slabs from start to end.

use crate::codegen::graph::scalarize::accumulator;
use crate::codegen::schedule::target::CpuTarget;
use crate::ir::ops::{Dot, Elementwise, OpKind};
use crate::ir::{Cursor, Op, Type, Value};
use crate::types::Shape;

const FEWEST_SLABS: i64 = 8;
const MOST_SLABS: i64 = 64;

/// The sums of a slab make a trip through memory, which fewer rows would not repay.
const FEWEST_ROWS: i64 = 32;

/// The result of the dot `op`, if it is such a product.
pub fn by_slabs(op: Op, dot: &Dot, target: &CpuTarget) -> Option<Value> {
    let (cursor, result, ty) = (Cursor::before(op), op.result(0).shape(), accumulator(op));
    let sides = [(op.operand(0), &dot.lhs_contracting), (op.operand(1), &dot.rhs_contracting)];
    let side = sides.iter().position(|(operand, axes)| {
        matches!(operand.shape().dims(), &[_, columns] if columns == result.count())
            && axes[..] == [0]
    })?;
    let (matrix, vector) = (sides[side].0, sides[1 - side].0);
    let (rows, columns) = (matrix.shape().dims()[0], result.count());
    let is_worthwhile = dot.lhs_batch.is_empty()
        && vector.shape().count() == rows
        && matrix.shape().bytes() > target.l2_bytes
        && columns > 1
        && columns as usize * ty.bytes() <= target.l1_bytes / 2;
    if !is_worthwhile || !ty.is_float() {
        return None;
    }
    let wanted = (matrix.shape().bytes() as i64 >> 21).clamp(FEWEST_SLABS, MOST_SLABS);
    let divisors = (2..=MOST_SLABS.min(rows / FEWEST_ROWS)).filter(|slabs| rows % slabs == 0);
    let slabs = divisors.min_by_key(|slabs| (slabs % 2, (slabs - wanted).abs()))?;

    let operands = [
        cursor.reshape(vector, &[slabs, rows / slabs]),
        cursor.reshape(matrix, &[slabs, rows / slabs, columns]),
    ];
    let [lhs_batch, rhs_batch, lhs_contracting, rhs_contracting] = [0, 0, 1, 1].map(|it| vec![it]);
    let batched = Dot { lhs_batch, rhs_batch, lhs_contracting, rhs_contracting, ..dot.clone() };
    let sums = Type::tensor(op.context(), &Shape::new(ty, [slabs, columns]));
    let sums = cursor.op_typed(OpKind::DotGeneral(batched), &operands, &[sums], &[]).result(0);
    let total = cursor.reduce(sums, cursor.scalar(ty, 0), &[0], Elementwise::Add);
    Some(cursor.convert(cursor.reshape(total, result.dims()), result.element()))
}
