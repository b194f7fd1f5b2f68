//! Deals the sinks of a region out to chains, and finds the ops that each chain holds.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Block, Op, Value};
use crate::passes::analysis::wide::{Region, is_product};
use crate::passes::fuse::is_free;

/// The most ops after a chain's product that join it.
const LONGEST_EPILOGUE: usize = 16;

/// How far back an array is followed to see that it is made of small ones, as a mask is.
const DEEPEST_MASK: usize = 12;

pub struct Chain {
    pub sinks: Vec<Op>,
    /// In the order of the program. Other chains may hold copies of all but the sinks.
    pub members: Vec<Op>,
    /// What it gives: what comes of its products, and then the reductions that others need.
    pub results: Vec<Value>,
}

pub fn form(block: Block, region: &Region) -> Vec<Chain> {
    let positions = block.ops().into_iter().zip(0..).collect();
    let mut former = Former { region, positions, groups: Vec::new() };
    for &sink in region.sinks.keys() {
        let joins = |&group: &usize| {
            let sinks = [&former.groups[group][..], &[sink]].concat();
            former.suits(&former.groups[group], sink) && former.members(&sinks, &[]).is_some()
        };
        match (0..former.groups.len()).find(joins) {
            Some(group) => former.groups[group].push(sink),
            None => former.groups.push(vec![sink]),
        }
    }
    former.groups.iter().filter_map(|sinks| former.chain(sinks)).collect()
}

struct Former<'a> {
    region: &'a Region,
    positions: FxHashMap<Op, usize>,
    /// The sinks of each chain.
    groups: Vec<Vec<Op>>,
}

impl Former<'_> {
    /// Whether `sink` sums the same axes as `others`, and its loops can be theirs.
    fn suits(&self, others: &[Op], sink: Op) -> bool {
        let own = &self.region.sinks[&sink];
        let theirs = others.iter().flat_map(|other| &self.region.sinks[other]);
        let mut shared =
            theirs.filter_map(|(value, axes)| Some(own.get(value)? == axes)).peekable();
        let products = others.iter().chain([&sink]).filter(|op| is_product(**op));
        let rows = |op: &Op| (op.result(0).shape().dims().to_vec(), self.wide_side(*op));
        shared.peek().is_some() && shared.all(|agrees| agrees) && products.map(rows).all_equal()
    }

    fn wide_side(&self, product: Op) -> Option<usize> {
        product.operands().iter().position(|operand| self.region.wide.contains(operand))
    }

    fn chain(&self, sinks: &[Op]) -> Option<Chain> {
        let (products, reductions): (Vec<Op>, Vec<Op>) =
            sinks.iter().partition(|op| is_product(**op));
        let with = |epilogue: &[Op]| {
            let members = self.members(sinks, epilogue)?;
            let ends = epilogue.last().map_or(products.clone(), |&last| vec![last]);
            let is_end = |op| ends.contains(&op) || sinks.contains(&op) || epilogue.contains(&op);
            let totals = reductions.iter().flat_map(|op| op.results());
            let totals = totals.filter(|&total| escapes(total, &members, &is_end));
            let results = ends.iter().map(|op| op.result(0)).chain(totals).collect_vec();
            let members = members.into_iter().sorted_by_key(|op| self.positions[op]).collect();
            Some(Chain { sinks: sinks.to_vec(), members, results })
        };
        // An epilogue may transpose, and would then leave the totals without loops of their own.
        let epilogue = products.iter().exactly_one().map_or(Vec::new(), |&it| self.epilogue(it));
        let lengths = (1..=epilogue.len()).rev();
        let mut longer = lengths.filter_map(|length| with(&epilogue[..length]));
        longer.find(|chain| chain.results.len() == 1).or_else(|| with(&[]))
    }

    /// The elementwise ops and the moves that alone use the result of `product`, in turn.
    fn epilogue(&self, product: Op) -> Vec<Op> {
        let next = |op: &Op| {
            let user = op.result(0).uses().into_iter().map(|it| it.op).all_equal_value().ok()?;
            let kind = OpKind::of(user).ok().filter(|_| self.positions.contains_key(&user))?;
            matches!(kind, OpKind::Elementwise(_) | OpKind::Transpose { .. } | OpKind::Reshape)
                .then_some(user)
        };
        std::iter::successors(Some(product), next).skip(1).take(LONGEST_EPILOGUE).collect()
    }

    /// The ops of the chain of these `sinks`, unless one of its inputs would depend on it.
    fn members(&self, sinks: &[Op], epilogue: &[Op]) -> Option<IndexSet<Op>> {
        let derived = self.derived(sinks);
        let mut members: IndexSet<Op> = sinks.iter().chain(epilogue).copied().collect();
        let (mut inputs, mut next) = (Vec::new(), 0);
        while let Some(&op) = members.get_index(next) {
            next += 1;
            for operand in op.operands() {
                let Some(source) = operand.producer().filter(|it| self.positions.contains_key(it))
                else {
                    continue;
                };
                if sinks.contains(&source) && is_product(source) && epilogue.first() != Some(&op) {
                    return None;
                }
                let is_inside = self.region.wide.contains(&operand) || derived.contains(&source);
                match is_inside || members.contains(&source) || is_better_fused(source) {
                    true => drop(members.insert(source)),
                    false => inputs.push(source),
                }
            }
        }
        (!self.reaches(inputs, sinks)).then_some(members)
    }

    /// The ops that compute elementwise on the totals of these sinks.
    fn derived(&self, sinks: &[Op]) -> FxHashSet<Op> {
        let mut pending = sinks.iter().copied().filter(|&op| !is_product(op)).collect_vec();
        let mut found = FxHashSet::default();
        while let Some(op) = pending.pop() {
            let users = op.results().into_iter().flat_map(Value::uses).map(|used| used.op);
            let is_light = |&user: &Op| {
                OpKind::of(user)
                    .is_ok_and(|it| matches!(it, OpKind::Elementwise(_)) || is_free(&it))
            };
            pending.extend(users.filter(is_light).filter(|&user| found.insert(user)));
        }
        found
    }

    /// Whether one of `ops` depends on one of `sinks`, once each other chain is one op.
    fn reaches(&self, mut ops: Vec<Op>, sinks: &[Op]) -> bool {
        let (start, mut seen) = (
            self.positions[self.region.sinks.keys().next().expect("it has one")],
            FxHashSet::default(),
        );
        while let Some(op) = ops.pop() {
            if sinks.contains(&op) {
                return true;
            }
            if self.positions.get(&op).is_some_and(|&at| at >= start) && seen.insert(op) {
                ops.extend(
                    [op.operands(), op.captures()].concat().into_iter().filter_map(Value::producer),
                );
                ops.extend(self.groups.iter().filter(|group| group.contains(&op)).flatten());
            }
        }
        false
    }
}

/// Whether an op outside `members` needs `value`, or what they make of it short of an end.
fn escapes(value: Value, members: &IndexSet<Op>, is_end: &dyn Fn(Op) -> bool) -> bool {
    let (mut seen, mut next) = (IndexSet::from([value]), 0);
    while let Some(&value) = seen.get_index(next) {
        next += 1;
        for user in value.uses().into_iter().map(|used| used.op).filter(|&op| !is_end(op)) {
            if !members.contains(&user) {
                return true;
            }
            seen.extend(user.results());
        }
    }
    false
}

/// Whether `op` costs less where it is read than its result would in memory.
fn is_better_fused(op: Op) -> bool {
    let widens = || op.operand(0).shape().bytes() < op.result(0).shape().bytes();
    match OpKind::of(op) {
        Ok(OpKind::Elementwise(Elementwise::Convert)) if widens() => true,
        Ok(kind) => is_free(&kind) || is_generated(op, DEEPEST_MASK, &mut FxHashSet::default()),
        Err(_) => false,
    }
}

/// Whether `op` is elementwise work on broadcasts and iotas. Those in `seen` are.
fn is_generated(op: Op, depth: usize, seen: &mut FxHashSet<Op>) -> bool {
    let grows = || op.operands().iter().all(|it| it.shape().count() < op.result(0).shape().count());
    match OpKind::of(op) {
        _ if !seen.insert(op) => true,
        Ok(kind) if is_free(&kind) && grows() => true,
        Ok(kind) if depth > 0 && (is_free(&kind) || matches!(kind, OpKind::Elementwise(_))) => {
            let mut sources = op.operands().into_iter().map(Value::producer);
            sources.all(|source| source.is_some_and(|it| is_generated(it, depth - 1, seen)))
        }
        _ => false,
    }
}
