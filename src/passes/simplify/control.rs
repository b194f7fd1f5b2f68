//! Loops and branches: what they leave unchanged, what their counters can be, and when they can go.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::Site;
use super::dead::has_effect;
use super::ranges::Range;
use crate::ir::ops::{Direction, Elementwise, OpKind};
use crate::ir::{Block, Op, Opcode, Value};
use crate::passes::analysis::constant::integer;
use crate::passes::rewrite::edit::elementwise_producer;

/// A loop of elementwise ops is unrolled, so that its trips fuse, within these bounds.
const MAX_UNROLLED_TRIPS: i128 = 8;
const MAX_UNROLLED_OPS: i128 = 600;

pub fn known_branch(site: Site) -> Option<Vec<Value>> {
    let (index, branches) = (site.ranges.of(site.op.operand(0))?, site.op.regions());
    let last = branches.len() as i128 - 1;
    let taken = match index.point() {
        Some(index) if (0..last).contains(&index) => index,
        _ if last == 0 || index.least >= last || index.most < 0 => last,
        _ => return None,
    };
    Some(site.cursor.inline(branches[taken as usize], &[]))
}

/// Lets the users of a carry or a result read it from where it is simplest to have, which leaves it
/// dead. Tells whether there was such a user.
pub fn forward_unchanged(op: Op) -> bool {
    let (regions, mut has_changed) = (op.regions(), false);
    let mut forward = |from: Value, to: Value| {
        has_changed |= !from.is_unused();
        from.replace_uses_with(to);
    };
    let Some(looped) = Loop::of(op) else {
        let yielded = regions.iter().map(|branch| branch.yielded()).collect_vec();
        for (lane, result) in op.results().into_iter().enumerate() {
            let same = yielded.iter().map(|values| values[lane]).all_equal_value().ok();
            let is_outer = |value: &Value| value.block() != Some(regions[0]);
            same.filter(is_outer).into_iter().for_each(|outer| forward(result, outer));
        }
        return has_changed;
    };

    let copies =
        |lane| [looped.condition.argument(lane), looped.body.argument(lane), op.result(lane)];
    let mut counters = FxHashMap::default();
    for (lane, initial, next) in izip!(0.., op.operands(), looped.body.yielded()) {
        if next == looped.body.argument(lane) || next == initial {
            copies(lane).into_iter().for_each(|copy| forward(copy, initial));
        } else if let Some(counter) = looped.counter(lane) {
            // JAX's `fori_loop` counts twice.
            let first = *counters.entry((counter, initial.ty())).or_insert(lane);
            if first != lane {
                izip!(copies(lane), copies(first)).for_each(|(copy, same)| forward(copy, same));
            }
        }
    }
    has_changed
}

/// The range of each counter of a loop, within its body.
pub fn counter_ranges(op: Op) -> Vec<(Value, Range)> {
    let Some(looped) = Loop::of(op) else { return Vec::new() };
    let (trips, test) = (looped.trips(), looped.test());
    let range = |(lane, argument): (usize, Value)| {
        let (counter, whole) = (looped.counter(lane)?, Range::of_type(argument.shape().element())?);
        let last = match trips {
            Some(trips) => counter.after(trips - 1)?,
            // Whatever the limit is, a counter that is below it can grow by one without wrapping.
            None if counter.step == 1
                && test
                    .is_some_and(|test| (test.lane, test.direction) == (lane, Direction::Lt)) =>
            {
                whole.most
            }
            None => return None,
        };
        Some((
            argument,
            Range::covering([counter.start, last]).filter(|&range| whole.contains(range))?,
        ))
    };
    looped.body.arguments().into_iter().enumerate().filter_map(range).collect()
}

/// How often the body of a loop runs, if constants settle that.
pub fn trips(op: Op) -> Option<i64> {
    Loop::of(op)?.trips()?.try_into().ok()
}

pub fn unroll(site: Site) -> Option<Vec<Value>> {
    let looped = Loop::of(site.op)?;
    let (trips, ops) = (looped.trips()?, looped.body.ops());
    let is_worthwhile = trips <= 1
        || trips <= MAX_UNROLLED_TRIPS
            && trips * ops.len() as i128 <= MAX_UNROLLED_OPS
            && ops.into_iter().all(fuses);
    let mut tests = looped.condition.ops().into_iter().dropping_back(1);
    if !is_worthwhile || tests.any(has_effect) {
        return None;
    }
    Some(
        (0..trips).fold(site.op.operands(), |carries, _| site.cursor.inline(looped.body, &carries)),
    )
}

fn fuses(op: Op) -> bool {
    use OpKind::*;
    matches!(
        OpKind::of(op),
        Ok(Elementwise(_)
            | Constant(_)
            | Iota { .. }
            | BroadcastInDim { .. }
            | Reshape
            | Slice(_)
            | DynamicSlice { .. }
            | Return)
    )
}

#[derive(Clone, Copy)]
struct Loop {
    op: Op,
    condition: Block,
    body: Block,
}

/// A scalar carry that starts at a constant and grows by a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Counter {
    start: i128,
    step: i128,
}

/// A condition of the form `carry < limit`, or another comparison.
#[derive(Clone, Copy)]
struct Test {
    lane: usize,
    direction: Direction,
    limit: Value,
}

impl Counter {
    fn after(self, trips: i128) -> Option<i128> {
        self.step.checked_mul(trips)?.checked_add(self.start)
    }
}

fn number(value: Value) -> Option<i128> {
    integer(value.as_splat()?)
}

impl Loop {
    fn of(op: Op) -> Option<Self> {
        op.is(Opcode::While).then(|| Self { op, condition: op.region(0), body: op.region(1) })
    }

    fn counter(self, lane: usize) -> Option<Counter> {
        let (start, carry) = (number(self.op.operand(lane))?, self.body.argument(lane));
        let (function, operands) = elementwise_producer(self.body.terminator()?.operand(lane))?;
        let step = match (function, &operands[..]) {
            (Elementwise::Add, &[x, step] | &[step, x]) if x == carry => number(step)?,
            (Elementwise::Subtract, &[x, step]) if x == carry => -number(step)?,
            _ => return None,
        };
        carry.shape().element().is_integer().then_some(Counter { start, step })
    }

    fn test(self) -> Option<Test> {
        let (Elementwise::Compare { direction, .. }, sides) =
            elementwise_producer(self.condition.yielded()[0])?
        else {
            return None;
        };
        let lane = self.condition.arguments().iter().position(|&carry| carry == sides[0])?;
        Some(Test { lane, direction, limit: sides[1] })
    }

    /// How often the body runs, if constants settle that.
    fn trips(self) -> Option<i128> {
        if number(self.condition.yielded()[0]) == Some(0) {
            return Some(0);
        }
        let Test { lane, direction, limit } = self.test()?;
        let (counter, whole) = (self.counter(lane)?, Range::of_type(limit.shape().element())?);
        let ahead = number(limit)? - counter.start;
        let (distance, step) = match direction {
            Direction::Lt => (ahead, counter.step),
            Direction::Le => (ahead + 1, counter.step),
            Direction::Gt => (-ahead, -counter.step),
            Direction::Ge => (1 - ahead, -counter.step),
            Direction::Eq | Direction::Ne => return None,
        };
        let trips = (step > 0).then(|| (distance.max(0) + step - 1) / step)?;
        // A counter that wraps around does not stop where it seems to.
        whole.contains(Range::covering([counter.after(trips)?])?).then_some(trips)
    }
}
