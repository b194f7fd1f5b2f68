//! Elementwise ops that change only updated windows, done on those windows alone.
//!
//! A loop can then keep its array in place, and a trip costs the window and not the array.

use std::iter::successors;

use super::broadcast::Broadcast;
use super::{Site, has_one_use};
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Block, Opcode, Value};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{elementwise_producer, producer};
use crate::passes::rewrite::scatter_sum::ScatterSum;
use crate::types::Scalar;

/// How many terms of a sum are looked at, and how many values in a proof, which keeps the time linear.
const MOST_TERMS: usize = 64;
const MOST_STEPS: usize = 4 * MOST_TERMS;

pub fn rewrite(site: Site, function: Elementwise) -> Option<Array> {
    match (function, &site.operands()[..]) {
        (Elementwise::Add, &[x, y]) => [(x, y), (y, x)].into_iter().find_map(|(total, term)| {
            add_window(site, total, term).or_else(|| add_scattered(site, total, term))
        }),
        (Elementwise::Select, &[predicate, on_true, on_false]) => {
            select(site, predicate, on_true, on_false)
        }
        _ => None,
    }
}

/// A `dynamic_update_slice` that nothing else needs.
struct Update {
    base: Array,
    window: Array,
    starts: Vec<Array>,
}

impl Update {
    fn of(site: Site, x: Array) -> Option<Self> {
        let op = x.value.producer().filter(|op| op.is(Opcode::DynamicUpdateSlice))?;
        let operands = site.cursor.wrap_all(&op.operands());
        let update =
            Self { base: operands[0], window: operands[1], starts: operands[2..].to_vec() };
        (has_one_use(x.value) && op.block() == site.op.block()).then_some(update)
    }

    /// `x`, with what lies in the window's place changed.
    fn change(&self, x: Array, change: impl FnOnce(Array) -> Array) -> Array {
        let old = x.dynamic_slice(&self.starts, &self.window.dims());
        x.dynamic_update(change(old), &self.starts)
    }
}

/// A total plus a window among zeros, which is the gradient of a slice in a loop.
fn add_window(site: Site, total: Array, term: Array) -> Option<Array> {
    let update = Update::of(site, term)?;
    adds_nothing(total.value, update.base.value)
        .then(|| update.change(total, |old| old + update.window))
}

/// A total plus windows scattered among zeros, which is the gradient of a gather in a loop.
fn add_scattered(site: Site, total: Array, term: Array) -> Option<Array> {
    // A total that is sparse too is left for the one that both are added to.
    let is_sparse = scattered(site, total.value, total.value).is_some_and(|sums| !sums.is_empty());
    let sums =
        scattered(site, total.value, term.value).filter(|it| !it.is_empty() && !is_sparse)?;
    // Floats that meet must be added to each other first, or a large total would swallow them.
    let ty = total.element();
    if ty.is_integer() || sums.iter().map(ScatterSum::most_terms).sum::<i64>() == 1 {
        return Some(sums.iter().fold(total, |total, sum| sum.add_to(site.cursor, total)));
    }
    let add = |old: Array, sum: Array| old + sum.convert(ty);
    sums.iter()
        .all(ScatterSum::is_sparse)
        .then(|| ScatterSum::through_scratch(site.cursor, &sums, total, add))
}

/// The scatters whose updates make up `term`, if all else in it adds nothing to `total`.
fn scattered(site: Site, total: Value, term: Value) -> Option<Vec<ScatterSum>> {
    let (mut sums, mut pending) = (Vec::new(), vec![term]);
    for _ in 0..MOST_TERMS {
        let Some(term) = pending.pop() else { return Some(sums) };
        if adds_nothing(total, term) {
            continue;
        }
        let op = term.producer().filter(|op| has_one_use(term) && op.block() == site.op.block())?;
        if let Some(sum) = ScatterSum::of(op).filter(|sum| sum.most_terms() > 0) {
            pending.push(sum.array());
            sums.insert(0, sum);
        } else {
            pending.extend(elementwise_producer(term).filter(|it| it.0 == Elementwise::Add)?.1);
        }
    }
    None
}

/// Whether `total + term` is known to be `total`.
fn adds_nothing(total: Value, term: Value) -> bool {
    match term.as_splat() {
        Some(Scalar::Integer(number)) => number == 0,
        Some(Scalar::Float(number)) => number == 0.0 && lacks_negative_zero(total),
        _ => false,
    }
}

/// One choice for all elements between an array and an update of it.
fn select(site: Site, predicate: Array, on_true: Array, on_false: Array) -> Option<Array> {
    let update_of = |new, old: Array| Update::of(site, new).filter(|it| it.base.value == old.value);
    let uniform = Broadcast::of(predicate.value).filter(|broadcast| broadcast.axes.is_empty());
    let holds = || match predicate.dims().is_empty() {
        true => Some(predicate),
        false => Some(uniform?.over(site.cursor, &[], &[])),
    };
    let (update, is_taken) = match update_of(on_true, on_false) {
        Some(update) => (update, holds()?),
        None => (update_of(on_false, on_true)?, !holds()?),
    };
    Some(update.change(update.base, |old| is_taken.select(update.window, old)))
}

/// Whether no element is -0, the one number that adding 0 changes.
fn lacks_negative_zero(total: Value) -> bool {
    Induction { assumed: Vec::new(), steps: MOST_STEPS }.proves(total)
}

/// A sum is -0 only if both its terms are, and a move makes none. So a carry has none if it starts
/// with none, and has none after a trip that starts with none.
struct Induction {
    assumed: Vec<Value>,
    steps: usize,
}

impl Induction {
    fn proves(&mut self, value: Value) -> bool {
        use OpKind::*;
        if let Some(Scalar::Float(number)) = value.as_splat() {
            return number.to_bits() != (-0.0f64).to_bits();
        }
        let Some(steps) = self.steps.checked_sub(1) else { return false };
        self.steps = steps;
        let Some((kind, op)) = producer(value) else { return self.proves_carry(value) };
        let operands = op.operands();
        let sources = match kind {
            Elementwise(self::Elementwise::Add) => {
                return operands.into_iter().any(|it| self.proves(it));
            }
            DynamicUpdateSlice | Pad(_) => &operands[..2],
            Elementwise(self::Elementwise::Select) => &operands[1..],
            Concatenate { .. } => &operands[..],
            BroadcastInDim { .. } | DynamicSlice { .. } | Reshape | Slice(_) | Transpose { .. } => {
                &operands[..1]
            }
            Scatter(_) if ScatterSum::of(op).is_some() => &operands[..1],
            Scatter(_) => return windows_added_to(value).is_some_and(|total| self.proves(total)),
            _ => return false,
        };
        sources.iter().all(|&source| self.proves(source))
    }

    fn proves_carry(&mut self, carry: Value) -> bool {
        let looped = carry.block().and_then(Block::parent).filter(|op| op.is(Opcode::While));
        let Some(looped) = looped.filter(|_| !self.assumed.contains(&carry)) else {
            return looped.is_some();
        };
        self.assumed.push(carry);
        let ends = [looped.operands(), looped.region(1).yielded()].map(|all| all[carry.position()]);
        let holds = ends.into_iter().all(|end| self.proves(end));
        self.assumed.pop();
        holds
    }
}

/// The array that `sum` is, after scatters that each write windows of it plus something.
fn windows_added_to(sum: Value) -> Option<Value> {
    let total = added_to_windows(sum)?;
    let is_step = |&it: &Value| added_to_windows(it) == Some(total);
    let earlier = |it: &Value| Some(it.producer().filter(|_| is_step(it))?.operand(0));
    successors(Some(sum), earlier).last().filter(|&first| first == total)
}

/// If `result` comes from a scatter that writes windows of an array plus something: that array.
fn added_to_windows(result: Value) -> Option<Value> {
    let (OpKind::Scatter(_), op) = producer(result)? else { return None };
    let (function, terms) = elementwise_producer(op.operand(2))?;
    let (OpKind::Gather(_), gather) = producer(terms[0])? else { return None };
    let replaces = op.region(0).yielded() == [op.region(0).argument(1)];
    (function == Elementwise::Add && replaces).then(|| gather.operand(0))
}
