//! Decides which values share storage, and turns the program on tensors into one on buffers.
//!
//! First every copy that could be needed is made ([`dataflow`]). That version is right whatever the
//! program does, and `-O0` stops there. Then copies are elided, by joining the storage classes of
//! their two ends wherever the contents that those hold do not get in each other's way
//! ([`classes`]). A loop's copies that remain become swaps of pointers if they can ([`rings`]).
//!
//! Invariant: storage is reused only after the last read of its old contents. In
//! `x[1..] = x[..3]` the update still reads `x` while it is written, so `x` is copied first.

mod classes;
mod dataflow;
mod lifetimes;
mod rewrite;
mod rings;

use std::cmp::Reverse;

use itertools::Itertools;

use self::classes::Classes;
use self::dataflow::Dataflow;
use self::rings::Rings;
use super::analysis::aliasing;
use super::analysis::storage::{self, TINY_BYTES, host_ops};
use crate::codegen::schedule::target::Settings;
use crate::ir::{Attr, Block, Cursor, Entry, Op, Opcode, Use, Value};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let entry = Entry::of(module)?;
    let aliases = aliasing::of(entry)?.aliases;
    fill_splats(entry)?;
    let dataflow = Dataflow::read(entry, &aliases)?;
    let mut classes = Classes::new(&dataflow);
    let mut rings = Rings::default();
    if Settings::of(module)?.optimize {
        elide_copies(&dataflow, &mut classes);
        rings = Rings::find(&dataflow, &classes);
        overwrite_dying_operands(&dataflow, &mut classes, &rings);
    }
    rewrite::to_buffers(entry, &dataflow, &classes, &rings)
}

/// The copies that would cost most are the first to be tried.
fn elide_copies(dataflow: &Dataflow, classes: &mut Classes) {
    let optional = dataflow.copies.iter().rev().filter(|copy| copy.is_optional);
    let cost = |copy: &&dataflow::Transfer| {
        let scope = dataflow.lifetimes.scope_of(copy.to);
        Reverse((dataflow.lifetimes.loop_depth(scope), dataflow.shapes[copy.to].bytes()))
    };
    for copy in optional.sorted_by_key(cost) {
        classes.try_join(copy.from, copy.to);
    }
}

/// Saves no copy, but memory, and the kernel writes to lines that are in the cache already.
fn overwrite_dying_operands(dataflow: &Dataflow, classes: &mut Classes, rings: &Rings) {
    for &(operand, result) in &dataflow.overwrites {
        let is_in_ring = [operand, result].iter().any(|&node| rings.holds(classes.of(node)));
        if dataflow.shapes[result].bytes() > TINY_BYTES && !is_in_ring {
            classes.try_join(operand, result);
        }
    }
}

/// Replaces large splats by kernels that fill memory. A user that would copy one gets its own.
fn fill_splats(entry: Entry) -> Result<()> {
    for op in host_ops(entry.function).into_iter().filter(|op| op.is(Opcode::Constant)) {
        let splat = op.result(0);
        if storage::bytes(splat) <= TINY_BYTES
            || !splat.as_constant().and_then(Attr::as_dense).is_some_and(|it| it.is_splat)
        {
            continue;
        }
        for Use { op: user, position } in splat.uses() {
            let is_yielded = user.block().and_then(Block::terminator) == Some(user);
            if is_yielded || storage::updates(user)?.iter().any(|pair| pair.operand == position) {
                user.set_operand(position, fill(Cursor::before(user), op));
            }
        }
        if !splat.is_unused() {
            splat.replace_uses_with(fill(Cursor::before(op), op));
        }
        op.erase();
    }
    Ok(())
}

fn fill(cursor: Cursor, splat: Op) -> Value {
    let (context, body) = (cursor.context(), Block::new(&[], splat.location()));
    let inside = Cursor::at_end(body, splat.location());
    let copy = inside.copy(splat, &mut Default::default());
    inside.create("loom.yield", &copy.results(), &[], &[], &[]);
    let attributes =
        [("updates", Attr::i64s(context, &[-1])), ("overwrites", Attr::i64s(context, &[]))];
    cursor.create("loom.fusion", &[], &splat.result_types(), &attributes, &[body]).result(0)
}
