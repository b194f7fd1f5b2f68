//! Elementwise ops that change only updated windows, done on those windows alone.
//!
//! A loop can then keep its array in place, and a trip costs the window and not the array.

use std::iter::successors;

use super::broadcast::Broadcast;
use super::{Site, has_one_use};
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Op, Opcode, Value};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{elementwise_producer, producer};
use crate::passes::rewrite::scatter_sum::ScatterSum;
use crate::types::Scalar;

/// How many terms of a sum are looked at, which keeps the time linear.
const MOST_TERMS: usize = 64;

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
///
/// A sum is -0 only if both its terms are. So a carry has none if it starts with none, and each trip
/// only adds to it.
fn lacks_negative_zero(total: Value) -> bool {
    let starts_without = |start: Value| match start.as_splat() {
        Some(Scalar::Float(number)) => number.to_bits() != (-0.0f64).to_bits(),
        _ => false,
    };
    let is_running_total = |carry: Value| {
        let looped = carry.block()?.parent().filter(|op| op.is(Opcode::While))?;
        let (body, lane) = (looped.region(1), carry.position());
        let start = carry.producer().is_none().then(|| looped.operand(lane))?;
        Some(starts_without(start) && terms(body.yielded()[lane]).contains(&body.argument(lane)))
    };
    let is_zero = |term: Value| term.as_splat() == Some(Scalar::Float(0.0)) && starts_without(term);
    terms(total).into_iter().any(|term| is_zero(term) || is_running_total(term) == Some(true))
}

/// `total`, and some of the arrays to which something was added to give it.
fn terms(total: Value) -> Vec<Value> {
    let (mut found, mut next) = (vec![total], 0);
    while next < found.len() && found.len() < MOST_TERMS {
        found.extend(addends(found[next]).unwrap_or_default());
        next += 1;
    }
    found
}

/// The operands of a sum, or the array that an update or a scatter adds to.
fn addends(sum: Value) -> Option<Vec<Value>> {
    match producer(sum)? {
        (OpKind::Elementwise(Elementwise::Add), op) => Some(op.operands()),
        (OpKind::Scatter(_), op) if ScatterSum::of(op).is_some() => Some(vec![op.operand(0)]),
        (OpKind::Scatter(_), _) => {
            let total = added_to_windows(sum)?;
            let is_step = |&it: &Value| added_to_windows(it) == Some(total);
            let earlier = |it: &Value| Some(it.producer().filter(|_| is_step(it))?.operand(0));
            (successors(Some(sum), earlier).last() == Some(total)).then(|| vec![total])
        }
        (OpKind::DynamicUpdateSlice, op) => {
            let (function, operands) = elementwise_producer(op.operand(1))?;
            let is_part =
                |part: Op| part.is(Opcode::DynamicSlice) && part.operand(0) == op.operand(0);
            let adds = function == Elementwise::Add
                && operands.iter().filter_map(|operand| operand.producer()).any(is_part);
            adds.then(|| vec![op.operand(0)])
        }
        _ => None,
    }
}

/// If `result` comes from a scatter that writes windows of an array plus something: that array.
fn added_to_windows(result: Value) -> Option<Value> {
    let (OpKind::Scatter(_), op) = producer(result)? else { return None };
    let (function, terms) = elementwise_producer(op.operand(2))?;
    let (OpKind::Gather(_), gather) = producer(terms[0])? else { return None };
    let replaces = op.region(0).yielded() == [op.region(0).argument(1)];
    (function == Elementwise::Add && replaces).then(|| gather.operand(0))
}
