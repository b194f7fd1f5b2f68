//! The least and the greatest value that the elements of an integer or boolean array can have.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::ops::{Direction, Elementwise, OpKind};
use crate::ir::{Op, Value};
use crate::passes::analysis::constant::{Constant, holds, integer, limits};
use crate::types::ElementType;

/// The numbers from `least` to `most`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub least: i128,
    pub most: i128,
}

impl Range {
    /// All values of an integer or boolean type.
    pub fn of_type(element: ElementType) -> Option<Self> {
        let (least, most) = limits(element);
        (element.is_integer() || element == ElementType::Bool).then_some(Self { least, most })
    }

    pub fn covering(numbers: impl IntoIterator<Item = i128>) -> Option<Self> {
        numbers.into_iter().minmax().into_option().map(|(least, most)| Self { least, most })
    }

    /// The only number in the range.
    pub fn point(self) -> Option<i128> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn contains(self, other: Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    fn ends(self) -> [i128; 2] {
        [self.least, self.most]
    }

    /// The range of a function that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let corners = self.ends().into_iter().cartesian_product(other.ends());
        Self::covering(corners.map(|(a, b)| function(a, b)).collect::<Option<Vec<_>>>()?)
    }
}

/// What is known beyond the types.
#[derive(Default)]
pub struct Ranges(FxHashMap<Value, Range>);

impl Ranges {
    /// None unless `value` holds integers or booleans.
    pub fn of(&self, value: Value) -> Option<Range> {
        if let Some(&known) = self.0.get(&value) {
            return Some(known);
        }
        let whole = Range::of_type(value.ty().element()?)?;
        let constant = || Range::covering(Constant::of(value)?.scalars().filter_map(integer));
        constant().or(Some(whole))
    }

    pub fn extend(&mut self, known: impl IntoIterator<Item = (Value, Range)>) {
        self.0.extend(known);
    }

    /// Notes the range of the result of `op`, whose operands have been met.
    pub fn infer(&mut self, op: Op, kind: &OpKind) {
        let [result] = op.results()[..] else { return };
        let Some(whole) = result.ty().element().and_then(Range::of_type) else { return };
        // A result outside its type has wrapped around.
        if let Some(range) = self.unwrapped(op, kind).filter(|&range| whole.contains(range)) {
            self.0.insert(result, range);
        }
    }

    fn unwrapped(&self, op: Op, kind: &OpKind) -> Option<Range> {
        use OpKind::*;
        let of_all = |values: &[Value]| {
            values.iter().map(|&value| self.of(value)).collect::<Option<Vec<_>>>()
        };
        let union =
            |values: &[Value]| Range::covering(of_all(values)?.into_iter().flat_map(Range::ends));
        let operands = op.operands();
        match *kind {
            Iota { axis } => Range::covering([0, (op.result(0).shape().dims()[axis] - 1).into()]),
            BroadcastInDim { .. }
            | Reshape
            | Transpose { .. }
            | Slice(_)
            | Reverse { .. }
            | DynamicSlice { .. }
            | Gather(_) => self.of(operands[0]),
            Concatenate { .. } | Pad(_) => union(&operands),
            Elementwise(self::Elementwise::Select) => union(&operands[1..]),
            Elementwise(function) => {
                elementwise(function, &of_all(&operands)?, op.result(0).shape().element())
            }
            _ => None,
        }
    }
}

fn elementwise(function: Elementwise, operands: &[Range], element: ElementType) -> Option<Range> {
    use Elementwise::*;
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let up_to = |most| Some(Range { least: 0, most });
    match function {
        Convert => Some(a),
        Add => a.corners(b, i128::checked_add),
        Subtract => a.corners(b, i128::checked_sub),
        Multiply => a.corners(b, i128::checked_mul),
        Divide if b.least > 0 => a.corners(b, i128::checked_div),
        Remainder if a.least >= 0 && b.least > 0 => up_to(a.most.min(b.most - 1)),
        Maximum => a.corners(b, |a, b| Some(a.max(b))),
        Minimum => a.corners(b, |a, b| Some(a.min(b))),
        Clamp => {
            elementwise(Minimum, &[elementwise(Maximum, &operands[..2], element)?, b], element)
        }
        And => up_to([a, b].iter().filter(|range| range.least >= 0).map(|range| range.most).min()?),
        Or if element == ElementType::Bool => elementwise(Maximum, operands, element),
        ShiftRightLogical if a.least >= 0 && b.least >= 0 && b.most < element.bits().into() => {
            a.corners(b, |a, b| Some(a >> b))
        }
        Compare { direction: direction @ (Direction::Eq | Direction::Ne), .. } => {
            let are_apart = a.most < b.least || b.most < a.least;
            Range::covering(are_apart.then_some((direction == Direction::Ne).into()))
        }
        Compare { direction, .. } => a.corners(b, |a, b| Some(holds(direction, a.cmp(&b)).into())),
        _ => None,
    }
}
