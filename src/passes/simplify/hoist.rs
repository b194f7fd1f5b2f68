//! Moves out of a loop the work that is the same on every trip.
//!
//! What is hoisted has to be stored, and read again on each trip. So an op stays if fusing it into
//! its user costs less than that: a view of its operand, or cheap arithmetic that gives more than it
//! reads.

use rustc_hash::FxHashMap;

use super::dead::inputs;
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Block, Cursor, Mapping, Op, Value};
use crate::passes::analysis::storage::bytes;
use crate::types::Result;

/// Tells whether anything was hoisted out of the loop `op`.
pub fn invariants(op: Op) -> Result<bool> {
    op.regions().into_iter().try_fold(false, |any, region| Ok(any | hoist(op, region)?))
}

fn hoist(looped: Op, block: Block) -> Result<bool> {
    // For each invariant value of the block, the bytes that a user reads to get it.
    let mut reads: FxHashMap<Value, usize> = FxHashMap::default();
    let mut invariant = Vec::new();
    for op in block.ops() {
        let read = |value: Value| match value.block() == Some(block) {
            true => reads.get(&value).copied(),
            false => Some(bytes(value)),
        };
        let Some(sources) = inputs(op).into_iter().map(read).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let sources = sources.into_iter().fold(0, usize::saturating_add);
        let leaves = match OpKind::of(op)? {
            // A call may fail and a loop may not end, and this loop may never have run them.
            OpKind::CustomCall(_)
            | OpKind::While
            | OpKind::Case
            | OpKind::OptimizationBarrier
            | OpKind::AfterAll
            | OpKind::CreateToken
            | OpKind::Return
            | OpKind::Other => continue,
            // Each trip would have to copy it before writing to it.
            OpKind::Empty => continue,
            OpKind::Constant(_)
            | OpKind::Iota { .. }
            | OpKind::BroadcastInDim { .. }
            | OpKind::Reshape
            | OpKind::Slice(_)
            | OpKind::Pad(_) => false,
            OpKind::Elementwise(function) if is_cheap(function) => {
                bytes(op.result(0)) <= sources.max(SMALL_BYTES)
            }
            _ => true,
        };
        reads.extend(op.results().into_iter().map(|result| match leaves {
            true => (result, bytes(result)),
            false => (result, sources.min(bytes(result))),
        }));
        invariant.push((op, leaves));
    }
    if !invariant.iter().any(|&(_, leaves)| leaves) {
        return Ok(false);
    }

    // The ops that stay are copied as well, for those that leave to read.
    let mut outside = Mapping::default();
    for (op, leaves) in invariant {
        let copy = Cursor::before(looped).copy(op, &mut outside);
        if leaves {
            op.results()
                .into_iter()
                .zip(copy.results())
                .for_each(|(old, new)| old.replace_uses_with(new));
        }
    }
    Ok(true)
}

/// So little that storing it costs nothing.
const SMALL_BYTES: usize = 64;

fn is_cheap(function: Elementwise) -> bool {
    use Elementwise::*;
    matches!(
        function,
        Add | Subtract
            | Multiply
            | Fma
            | Negate
            | Abs
            | Maximum
            | Minimum
            | And
            | Or
            | Xor
            | Not
            | Compare { .. }
            | Select
            | Clamp
            | Convert
            | BitcastConvert
    )
}
