//! Copies free ops into the loops and branches that use them, where they can be fused.

use super::cost::{CostModel, is_free};
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Mapping, Op, Opcode, Value};
use crate::types::Result;

/// The longest chain of free ops that is copied for one use.
const LONGEST_CHAIN: usize = 16;

/// Gives `block` its own copy of each free op outside it that its ops read.
pub fn into(block: Block, model: CostModel) -> Result<()> {
    let mut copies = Mapping::default();
    let is_condition = |outer: &Op| outer.is(Opcode::While) && outer.region(0) == block;
    if let Some(outer) = block.parent().filter(|it| model.has_host_counters && is_condition(it)) {
        // A limit that is an element of an array is read once, before the loop.
        let is_limit = |it: &Value| is_scalar_integer(*it) && it.as_constant().is_none();
        copies.extend(outer.captures().into_iter().filter(is_limit).map(|limit| (limit, limit)));
    }
    let is_fusible = |op: &Op| !op.is(Opcode::While) && Some(*op) != block.terminator();
    let mut users = block.ops().into_iter().filter(is_fusible);
    users.try_for_each(|user| copy_operands(user, &mut copies, LONGEST_CHAIN))
}

pub fn is_scalar_integer(value: Value) -> bool {
    value.ty().shape().is_some_and(|shape| shape.count() == 1 && shape.element().is_integer())
}

fn copy_operands(user: Op, copies: &mut Mapping, depth: usize) -> Result<()> {
    for (position, operand) in user.operands().into_iter().enumerate() {
        let outer = operand.producer().filter(|op| op.block() != user.block());
        let Some(producer) = outer.filter(|_| depth > 0) else { continue };
        if !copies.contains_key(&operand) && is_free(&OpKind::of(producer)?) {
            let copy = Cursor::before(user).copy(producer, copies);
            copy_operands(copy, copies, depth - 1)?;
        }
        if let Some(&copy) = copies.get(&operand) {
            user.set_operand(position, copy);
        }
    }
    Ok(())
}
