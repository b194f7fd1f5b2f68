//! Fuses products with the large arrays between them, so that those are never stored.
//!
//! A product with a short sum and a result much larger than its operands starts *wide* values, as the
//! scores of attention are. Elementwise ops hand them on, until *sinks* sum them away: reductions and
//! further products. Whatever is written in between, each sink needs only whole rows or whole columns.
//!
//! The sinks that sum along the same axes form a [chain](crate::codegen::graph::chain), which is one
//! fusion that computes the wide values for itself. Attention is one chain, and its gradient two more.

mod build;
mod chains;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::analysis::wide::{self, Region};
use super::rewrite::edit::erase_unused;
use super::simplify::has_effect;
use crate::codegen::schedule::target::Settings;
use crate::ir::{Block, Cursor, Entry, Op, Value};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let (settings, entry) = (Settings::of(module)?, Entry::of(module)?);
    if !settings.optimize {
        return Ok(());
    }
    for block in wide::blocks(entry.function) {
        for region in Region::all_in(block, &settings.machine)? {
            fuse(block, &region, &settings)?;
        }
    }
    Ok(())
}

fn fuse(block: Block, region: &Region, settings: &Settings) -> Result<()> {
    let chains = chains::form(block, region);
    // To compute wide values twice is worth it only where they would go through memory.
    if chains.len() > 1 && region.bytes() as i64 <= settings.machine.levels[2].bytes {
        return Ok(());
    }
    let members: FxHashSet<Op> = chains.iter().flat_map(|it| it.members.iter().copied()).collect();
    let ops = block.ops();
    let first = ops.iter().position(|op| region.sinks.contains_key(op)).expect("it has sinks");
    let last = ops.iter().rposition(|op| members.contains(op)).expect("it has members");
    // The ops among the sinks will change places.
    if ops[first..=last].iter().any(|&op| has_effect(op)) {
        return Ok(());
    }
    let (before, after) = (ops[first - 1], ops[last + 1]);
    let fusions: Vec<_> = chains
        .iter()
        .map(|it| build::fusion(Cursor::before(after), it, region, settings))
        .try_collect()?;
    if fusions.iter().all(|fusion| fusion.is_chain) {
        fusions
            .iter()
            .flat_map(|it| &it.results)
            .for_each(|(old, new)| old.replace_uses_with(*new));
    }
    let moved = std::iter::successors(before.next(), |op| op.next()).take_while(|&op| op != after);
    let moved: IndexSet<Op> = moved.collect();
    let is_ours = |op: Op| members.contains(&op) || !ops.contains(&op);
    moved.iter().rev().for_each(|&op| erase_unused(op, is_ours));
    sort_topologically(moved.into_iter().filter(|op| !op.is_erased()).collect(), after);
    Ok(())
}

/// Puts `ops` before `end`, each after those that it reads, and otherwise in their order.
fn sort_topologically(ops: IndexSet<Op>, end: Op) {
    fn place(op: Op, unplaced: &mut FxHashSet<Op>, end: Op) {
        if unplaced.remove(&op) {
            let read = [op.operands(), op.captures()].concat().into_iter();
            read.filter_map(Value::producer).for_each(|source| place(source, unplaced, end));
            Cursor::before(end).take(op);
        }
    }
    let mut unplaced = ops.iter().copied().collect();
    ops.into_iter().for_each(|op| place(op, &mut unplaced, end));
}
