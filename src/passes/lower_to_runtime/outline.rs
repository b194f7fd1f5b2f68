//! Cuts long blocks into functions of bounded size, since LLVM's time grows faster than a function.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Host;
use super::function::Function;
use crate::ir::buffers::{Launch, unviewed};
use crate::ir::{Block, Op, Opcode, Value};
use crate::passes::analysis::storage::{host_ops, is_control_flow};
use crate::types::Result;

/// About how many LLVM instructions a function should have at most.
const FUNCTION_SIZE: usize = 4000;
/// About how many it takes to make a call and check it, and to pass one buffer.
const CALL_SIZE: usize = 10;
const BUFFER_SIZE: usize = 4;

impl Function<'_> {
    pub fn block(&mut self, block: Block) -> Result<()> {
        match &self.host.parts_of(block)[..] {
            [(whole, _)] => whole.iter().try_for_each(|&op| self.op(op)),
            parts => parts.iter().try_for_each(|(part, _)| self.outline(part)),
        }
    }

    fn outline(&mut self, part: &[Op]) -> Result<()> {
        let nested = part.iter().filter(|&&op| is_control_flow(op)).flat_map(|&op| host_ops(op));
        let ops = part.iter().copied().chain(nested).collect_vec();
        let counts = use_counts(&ops);
        let is_shared = |buffer: &Value| {
            let is_on_stack = buffer.producer().is_some_and(|op| op.is(Opcode::Stack));
            self.addresses.contains_key(buffer)
                || is_on_stack && counts[buffer] < self.host.use_counts[buffer]
        };
        let shared = used_buffers(&ops).unique().filter(is_shared).collect_vec();
        let addresses: Vec<_> = shared.iter().map(|&buffer| self.address(buffer)).try_collect()?;

        let name = format!("part_{}", self.host.parts);
        self.host.parts += 1;
        let mut callee = Function::new(self.host, &name, &shared, &[self.llvm.internal()]);
        part.iter().try_for_each(|&op| callee.op(op))?;
        callee.finish();
        self.call_checked(Some(&name), &[&[self.context, self.buffers], &addresses[..]].concat());
        Ok(())
    }
}

impl Host {
    /// The ops of `block` that do something, in runs that each fit a function, with their sizes.
    fn parts_of(&self, block: Block) -> Vec<(Vec<Op>, usize)> {
        let mut parts: Vec<(Vec<Op>, usize)> = Vec::new();
        let terminator = block.terminator();
        for op in
            block.ops().into_iter().filter(|&op| op.result_count() == 0 && Some(op) != terminator)
        {
            let size = self.size_of(op);
            match parts.last_mut() {
                Some((ops, total)) if *total + size <= FUNCTION_SIZE => {
                    ops.push(op);
                    *total += size;
                }
                _ => parts.push((vec![op], size)),
            }
        }
        parts
    }

    fn size_of(&self, op: Op) -> usize {
        let size_of_block = |block| match &self.parts_of(block)[..] {
            [(_, size)] => *size,
            parts => parts.len() * CALL_SIZE,
        };
        let inner = match Launch::of(op) {
            Some(launch) => self.inlined.get(&launch.kernel).copied().unwrap_or(0),
            None if is_control_flow(op) => op.regions().into_iter().map(size_of_block).sum(),
            None => 0,
        };
        CALL_SIZE + BUFFER_SIZE * op.operand_count() + inner
    }
}

pub fn use_counts(ops: &[Op]) -> FxHashMap<Value, usize> {
    used_buffers(ops).counts().into_iter().collect()
}

fn used_buffers(ops: &[Op]) -> impl Iterator<Item = Value> {
    let users = ops.iter().filter(|op| !op.is(Opcode::View));
    users.flat_map(|op| op.operands()).map(|buffer| unviewed(buffer).0)
}
