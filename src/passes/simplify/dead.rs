//! Removes ops whose results nothing needs, and such results from the ops that have several.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ir::ops::OpKind;
use crate::ir::{Block, Op, Opcode, Value};
use crate::passes::rewrite::edit::{pick, rebuild};
use crate::types::Result;

/// Cleans `block` and the regions in it, and tells whether anything was dead.
pub fn remove_dead_code(block: Block) -> Result<bool> {
    let mut has_changed = false;
    for op in block.ops().into_iter().rev() {
        if op.is_unused() && !has_effect(op) {
            op.erase();
            has_changed = true;
        } else if op.region_count() > 0 {
            has_changed |= prune(op)?;
        }
    }
    Ok(has_changed)
}

/// Whether `op` matters for more than its results. A terminator does.
pub fn has_effect(op: Op) -> bool {
    let is_ordered = |op: Op| {
        matches!(op.opcode(), Opcode::Send | Opcode::Recv)
            || op.is(Opcode::CustomCall)
                && matches!(OpKind::of(op), Ok(OpKind::CustomCall(call)) if call.has_side_effect)
    };
    op.block().and_then(Block::terminator) == Some(op)
        || is_ordered(op)
        || op.nested().into_iter().any(is_ordered)
}

/// Results, operands and region arguments go together in lanes, one for each result. This drops the
/// lanes that neither a user nor a live lane reads, and cleans the regions.
fn prune(op: Op) -> Result<bool> {
    let (kind, count, regions) = (OpKind::of(op)?, op.result_count(), op.regions());
    let clean =
        || regions.iter().try_fold(false, |any, &region| Ok(any | remove_dead_code(region)?));
    let argument_lane = |position| match kind {
        OpKind::Sort { .. } => position / 2,
        _ => position % count,
    };
    let operand_lane = |position| match kind {
        OpKind::Case => None,
        OpKind::Scatter(_) => Some(position % (count + 1)).filter(|&lane| lane < count),
        _ => Some(position % count),
    };
    // The regions that give a value for each lane, and those that give a verdict.
    let (yielding, deciding) = match kind {
        OpKind::While => (&regions[1..], &regions[..1]),
        OpKind::Sort { .. } => (&regions[..0], &regions[..]),
        OpKind::Case
        | OpKind::Reduce { .. }
        | OpKind::ReduceWindow(_)
        | OpKind::Scatter(_)
        | OpKind::Scan { .. } => (&regions[..], &regions[..0]),
        _ => return clean(),
    };

    let mut live = op.results().iter().map(|result| !result.is_unused()).collect_vec();
    if !live.contains(&false) {
        return clean();
    }
    let yields = yielding.iter().filter_map(|region| region.terminator()).collect_vec();
    let yielded = |lane| yields.iter().map(move |terminator| terminator.operand(lane));
    let effects = regions.iter().flat_map(|region| region.ops());
    let effects = effects.filter(|inner| !yields.contains(inner) && has_effect(*inner));
    let mut pending: Vec<Value> = effects.flat_map(inputs).collect();
    pending.extend(live.iter().positions(|&is_live| is_live).flat_map(yielded));
    let mut needed = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !value.block().is_some_and(|block| regions.contains(&block)) || !needed.insert(value) {
            continue;
        }
        match value.producer() {
            Some(producer) => pending.extend(inputs(producer)),
            None => {
                let lane = argument_lane(value.position());
                live[lane] = true;
                pending.extend(yielded(lane));
            }
        }
    }
    let lanes = live.iter().positions(|&is_live| is_live).collect_vec();
    if lanes.len() == count {
        return clean();
    }

    yields.iter().for_each(|last| last.set_operands(&pick(&last.operands(), &lanes)));
    clean()?;
    for region in yielding.iter().chain(deciding) {
        let dead = (0..region.argument_count()).rev().filter(|&at| !live[argument_lane(at)]);
        dead.for_each(|position| region.erase_argument(position));
    }
    let kept = (0..op.operand_count()).filter(|&at| operand_lane(at).is_none_or(|lane| live[lane]));
    let operands = pick(&op.operands(), &kept.collect_vec());
    let pruned = rebuild(op, &operands, &pick(&op.result_types(), &lanes));
    for (&lane, result) in lanes.iter().zip(pruned.results()) {
        op.result(lane).replace_uses_with(result);
    }
    op.erase();
    Ok(true)
}

/// Every value that `op` reads from outside.
pub fn inputs(op: Op) -> Vec<Value> {
    [op.operands(), op.captures()].concat()
}
