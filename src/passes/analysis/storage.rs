//! What the passes that plan memory must know of an op: how much it stores, and where it may.

use itertools::Itertools;

use crate::ir::buffers::Buffers;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Op, Opcode, Value};
use crate::types::Result;

/// A buffer of at most this size is better off in registers or on the stack, and is not worth
/// any effort to share.
pub const TINY_BYTES: usize = 256;

/// The size of a tensor or a buffer. A token has none.
pub fn bytes(value: Value) -> usize {
    value.ty().shape().map_or(0, |shape| shape.bytes())
}

/// An operand and a result of one op, by position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    pub operand: usize,
    pub result: usize,
}

/// The results that must take over the storage of an operand.
pub fn updates(op: Op) -> Result<Vec<Pair>> {
    Ok(match op.opcode() {
        Opcode::While => {
            (0..op.result_count()).map(|result| Pair { operand: result, result }).collect()
        }
        Opcode::CustomCall => {
            let OpKind::CustomCall(call) = OpKind::of(op)? else { unreachable!() };
            let pairs = call.aliases.iter().map(|alias| Pair {
                operand: alias.operand,
                result: alias.output_path.first().copied().unwrap_or(0),
            });
            pairs.collect()
        }
        _ => {
            let pair = |(result, operand): (usize, i64)| {
                Some(Pair { operand: operand.try_into().ok()?, result })
            };
            positions(op, "updates").into_iter().enumerate().filter_map(pair).collect()
        }
    })
}

/// The results that may take over the storage of an operand.
pub fn overwrites(op: Op) -> Vec<Pair> {
    let positions = positions(op, "overwrites").into_iter().map(|position| position as usize);
    positions.tuples().map(|(operand, result)| Pair { operand, result }).collect()
}

/// Any op of the source may have an attribute of this name, but only in ours does it say this.
fn positions(op: Op, name: &str) -> Vec<i64> {
    op.attribute(name)
        .filter(|_| op.name().starts_with("loom."))
        .and_then(Attr::as_i64s)
        .unwrap_or_default()
}

/// The value that `value` is a reshape of, or else itself.
pub fn unreshaped(mut value: Value) -> Value {
    while let Some(reshape) = value.producer().filter(|op| op.is(Opcode::Reshape)) {
        value = reshape.operand(0);
    }
    value
}

/// The buffers that `op` itself reads and writes.
pub fn accesses(op: Op) -> Buffers {
    match op.opcode() {
        Opcode::Kernel | Opcode::Persistent | Opcode::RuntimeCall => Buffers::of(op),
        Opcode::Copy => Buffers { ins: vec![op.operand(0)], outs: vec![op.operand(1)] },
        _ => Buffers { ins: Vec::new(), outs: Vec::new() },
    }
}

/// Whether the regions of `op` belong to the host program, and not to a kernel.
pub fn is_control_flow(op: Op) -> bool {
    matches!(op.opcode(), Opcode::While | Opcode::Case | Opcode::Loop | Opcode::Switch)
}

/// The ops of the host program within `parent`, in program order, each before those that it holds.
pub fn host_ops(parent: Op) -> Vec<Op> {
    let within = |op: Op| op.regions().into_iter().flat_map(|block| block.ops()).rev();
    let (mut ops, mut pending) = (Vec::new(), within(parent).collect_vec());
    while let Some(op) = pending.pop() {
        ops.push(op);
        if is_control_flow(op) {
            pending.extend(within(op));
        }
    }
    ops
}
