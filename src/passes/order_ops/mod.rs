//! Puts the ops of each block in the order in which they will run.
//!
//! Invariant: ops with side effects keep their order. Within that, the order heeds the hints of
//! custom calls, lets the readers of a value go before the op that wants to overwrite it, and is
//! whichever of two candidates needs less memory: the source's order, or that of demand.

mod graph;
mod order;

use rustc_hash::FxHashSet;

use self::graph::Dependencies;
use super::analysis::aliasing;
use super::analysis::storage::{host_ops, is_control_flow};
use crate::artifact::AliasKind;
use crate::codegen::schedule::target::Settings;
use crate::ir::{Block, Cursor, Entry, Op, Opcode, Value};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    if !Settings::of(module)?.optimize {
        return Ok(());
    }
    let entry = Entry::of(module)?;
    let returned = entry.body.yielded();
    let aliases = aliasing::of(entry)?.aliases.into_iter();
    let donated = aliases.filter(|alias| alias.kind != AliasKind::PassThrough);
    let heirs = donated.map(|alias| (entry.body.argument(alias.argument), returned[alias.result]));
    reorder(entry.body, heirs.collect())?;

    for op in host_ops(entry.function).into_iter().filter(|&op| is_control_flow(op)) {
        for (position, block) in op.regions().into_iter().enumerate() {
            let is_loop_body = op.is(Opcode::While) && position == 1;
            let carries = block.arguments().into_iter().zip(block.yielded());
            reorder(block, carries.filter(|_| is_loop_body).collect())?;
        }
    }
    Ok(())
}

/// `heirs` pairs arguments of the block with the values that end up in their storage.
fn reorder(block: Block, heirs: Vec<(Value, Value)>) -> Result<()> {
    let Some(terminator) = block.terminator() else { return Ok(()) };
    let graph = Dependencies::new(block, &heirs)?;
    let end = Cursor::before(terminator);
    for task in order::best(&graph) {
        end.take(graph.tasks[task].op);
    }
    sink_constants(block);
    Ok(())
}

/// Moves each constant to just before its first user, since a splat is filled where it stands.
fn sink_constants(block: Block) {
    let mut sunk = FxHashSet::default();
    for user in block.ops() {
        for producer in graph::inputs(user).into_iter().filter_map(Value::producer) {
            if graph::is_constant(producer)
                && producer.block() == Some(block)
                && sunk.insert(producer)
            {
                Cursor::before(user).take(producer);
            }
        }
    }
}
