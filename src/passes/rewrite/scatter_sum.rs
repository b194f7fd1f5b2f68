//! Scatters that add their updates to one array, and the ways to carry such sums elsewhere.

use itertools::{Itertools, izip};

use super::array::{Array, values};
use super::edit::{pick, window_sizes};
use crate::codegen::graph::{Combiner, LONGEST_NARROW_FOLD, widened};
use crate::ir::ops::{Elementwise, Gather, OpKind, Scatter};
use crate::ir::{Cursor, Op, Type, Value};
use crate::types::ElementType;

/// A scatter adds one term after the other, so its error grows with their number. It takes its sums
/// in f64 if an element can get more terms than this, or if the average element gets more than that.
const MOST_TERMS_IN_F32: i64 = 1 << 14;
const MOST_AVERAGE_TERMS_IN_F32: i64 = 64;

/// The passes over the updates that summing in a scratch array takes.
const SCRATCH_PASSES: i64 = 4;

pub struct ScatterSum {
    pub op: Op,
    scatter: Scatter,
}

impl ScatterSum {
    pub fn of(op: Op) -> Option<Self> {
        let OpKind::Scatter(scatter) = OpKind::of(op).ok()? else { return None };
        let adds = op.operand(0).ty() == op.result(0).ty()
            && Combiner::read(op.region(0)).is_ok_and(|combiner| combiner == Combiner::sum());
        adds.then_some(Self { op, scatter })
    }

    pub fn array(&self) -> Value {
        self.op.operand(0)
    }

    fn updates(&self) -> Value {
        self.op.operand(2)
    }

    /// Whether going by the updates costs less than going through the whole array.
    pub fn is_sparse(&self) -> bool {
        self.updates().shape().count() < self.array().shape().count() / SCRATCH_PASSES
    }

    /// The most updates that can meet in one element.
    pub fn most_terms(&self) -> i64 {
        let (indexing, updates) = (&self.scatter.indexing, self.updates().shape());
        let window = pick(updates.dims(), &indexing.window_axes);
        let batch = pick(self.array().shape().dims(), &indexing.operand_batch);
        match window.iter().chain(&batch).product::<i64>() {
            0 => 0,
            _ if self.scatter.unique_indices => 1,
            apart => updates.count() / apart,
        }
    }

    /// The type that keeps the sums of all these scatters into one array accurate.
    pub fn accumulator(sums: &[Self]) -> ElementType {
        let array = sums[0].array().shape();
        let terms: i64 = sums.iter().map(Self::most_terms).sum();
        let updates: i64 = sums.iter().map(|sum| sum.updates().shape().count()).sum();
        let is_long =
            terms > MOST_TERMS_IN_F32 || updates / array.count().max(1) > MOST_AVERAGE_TERMS_IN_F32;
        match array.element() {
            ElementType::C64 if is_long => ElementType::C128,
            ty if ty.is_float() && is_long => ElementType::F64,
            ty if terms > LONGEST_NARROW_FOLD => widened(ty),
            ty => ty,
        }
    }

    /// `array` plus the updates, in the type of `array`.
    pub fn add_to(&self, cursor: Cursor, array: Array) -> Array {
        let updates = cursor.wrap(self.updates()).convert(array.element());
        let sum = cursor.combiner(Elementwise::Add, array.element());
        let operands = [array.value, self.op.operand(1), updates.value];
        cursor.wrap(cursor.values(OpKind::Scatter(self.scatter.clone()), &operands, &[sum])[0])
    }

    /// `array`, with each element that these scatters reach replaced by what `finish` makes of it
    /// and of the sum of its updates. That sum has the type of the [`accumulator`](Self::accumulator).
    ///
    /// The sums are taken in a scratch array, of which only those elements are ever touched.
    pub fn through_scratch(
        cursor: Cursor,
        sums: &[Self],
        array: Array,
        finish: impl Fn(Array, Array) -> Array,
    ) -> Array {
        let ty = Self::accumulator(sums);
        let scratch = [Type::tensor(cursor.context(), &array.shape().with_element(ty))];
        let scratch = cursor.wrap(cursor.op_typed(OpKind::Empty, &[], &scratch, &[]).result(0));
        let cleared = sums.iter().fold(scratch, |scratch, sum| {
            let windows = sum.updates().shape().with_element(ty);
            let zeros = cursor.full(&windows, 0);
            sum.write(cursor, scratch, zeros.unary(Elementwise::Negate))
        });
        let totals = sums.iter().fold(cleared, |scratch, sum| sum.add_to(cursor, scratch));
        let new = sums.iter().map(|sum| finish(sum.read(cursor, array), sum.read(cursor, totals)));
        izip!(sums, new.collect_vec())
            .fold(array, |array, (sum, new)| sum.write(cursor, array, new))
    }

    /// The windows of `array` that the updates go to. One that is out of bounds means nothing.
    fn read(&self, cursor: Cursor, array: Array) -> Array {
        let indexing = self.scatter.indexing.clone();
        let slice_sizes = window_sizes(&array.dims(), self.updates().shape().dims(), &indexing);
        let gather = Gather { indexing, slice_sizes, ..Gather::default() };
        cursor.wrap(cursor.apply(OpKind::Gather(gather), &[array.value, self.op.operand(1)]))
    }

    /// `array` with those windows replaced. They are equal where they meet, so any order will do.
    fn write(&self, cursor: Cursor, array: Array, windows: Array) -> Array {
        let last = cursor.scalar_region(&[array.element(); 2], |_, pair| vec![pair[1]]);
        let kind = OpKind::Scatter(Scatter { unique_indices: true, ..self.scatter.clone() });
        let operands = values([array, cursor.wrap(self.op.operand(1)), windows]);
        cursor.wrap(cursor.values(kind, &operands, &[last])[0])
    }
}
