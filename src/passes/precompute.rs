//! Moves what a program does to its large constants into the [`Prelude`].
//!
//! Invariant: the constants do not grow. So weights are transposed, sliced and scaled when
//! compiling, but quantized ones stay narrow.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::analysis::storage::{TINY_BYTES, bytes, host_ops, unreshaped};
use super::rewrite::edit::erase_unused;
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::OpKind;
use crate::ir::{Cursor, Entry, Mapping, Op, Opcode, Prelude, Value};
use crate::types::Result;

/// By how much a constant may grow all the same, as when it is padded.
const SLACK: f64 = 1.125;

/// Each value that depends on constants alone, with its share of their bytes.
type Shares = FxHashMap<Value, f64>;

pub fn run(module: Op) -> Result<()> {
    let (settings, ops) = (Settings::of(module)?, host_ops(Entry::of(module)?.function));
    let stored = ops.iter().filter(|op| is_stored(**op)).map(|op| bytes(op.result(0)));
    // Less is not worth a second compilation.
    let is_worthwhile = |bytes: usize| bytes as i64 >= settings.machine.l1_bytes();
    if !settings.optimize || !is_worthwhile(stored.sum()) {
        return Ok(());
    }
    let shares = shares(&ops)?;
    let chosen = largest_storable(&ops, &shares);
    if !is_worthwhile(chosen.iter().copied().map(bytes).sum()) {
        return Ok(());
    }
    let (prelude, mut copies) = (Prelude::of(module), Mapping::default());
    let results: Vec<_> = chosen.iter().map(|&value| copy(prelude, value, &mut copies)).collect();
    for (value, result) in chosen.into_iter().zip(results) {
        let Some(op) = value.producer().filter(|op| !op.is_erased()) else { continue };
        value.replace_uses_with(prelude.export(Cursor::before(op), result));
        erase_unused(op, |_| true);
    }
    Ok(())
}

fn is_stored(op: Op) -> bool {
    op.is(Opcode::Constant) && op.result(0).as_splat().is_none()
}

fn shares(ops: &[Op]) -> Result<Shares> {
    use OpKind::*;
    let (mut shares, mut each_use) = (Shares::default(), Shares::default());
    for &op in ops.iter().filter(|op| op.result_count() == 1) {
        let share = match OpKind::of(op)? {
            Constant(_) if is_stored(op) => Some(bytes(op.result(0)) as f64),
            // The host may take the terms of a sum in another order than the target.
            Reduce { .. } if !op.result(0).shape().element().is_integer() => None,
            Constant(_)
            | Iota { .. }
            | Elementwise(_)
            | Reduce { .. }
            | BroadcastInDim { .. }
            | Concatenate { .. }
            | Pad(_)
            | Reshape
            | Reverse { .. }
            | Slice(_)
            | Transpose { .. }
            | Pack => op.operands().iter().map(|it| each_use.get(it)).sum(),
            _ => None,
        };
        if let Some(share) = share {
            let result = op.result(0);
            shares.insert(result, share);
            each_use.insert(result, share / result.uses().len().max(1) as f64);
        }
    }
    Ok(shares)
}

/// The values nearest to what the program computes at run time that take no more than their share.
fn largest_storable(ops: &[Op], shares: &Shares) -> Vec<Value> {
    let is_known = |op: &&Op| op.result_count() == 1 && shares.contains_key(&op.result(0));
    let read = ops.iter().filter(|op| !is_known(op)).flat_map(|op| op.operands());
    let mut seen: IndexSet<Value> = read.filter(|it| shares.contains_key(it)).collect();
    let (mut chosen, mut next) = (Vec::new(), 0);
    while let Some(&value) = seen.get_index(next) {
        next += 1;
        let source = unreshaped(value).producer().expect("it comes from constants");
        if source.is(Opcode::Constant) || bytes(value) <= TINY_BYTES {
            continue;
        }
        match bytes(value) as f64 <= SLACK * shares[&value] {
            true => chosen.push(value),
            false => seen.extend(source.operands()),
        }
    }
    chosen
}

/// `value`, as `prelude` computes it.
fn copy(prelude: Prelude, value: Value, copies: &mut Mapping) -> Value {
    if let Some(&known) = copies.get(&value) {
        return known;
    }
    let op = value.producer().expect("it comes from constants");
    let operands: Vec<_> = op.operands().into_iter().map(|it| copy(prelude, it, copies)).collect();
    let copied = match value.as_constant() {
        Some(constant) if is_stored(op) => prelude.import(constant),
        _ if op.is(Opcode::Pack) => operands[0],
        _ => prelude.cursor().copy(op, copies).result(0),
    };
    copies.insert(value, copied);
    copied
}
