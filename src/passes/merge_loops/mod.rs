//! Makes one GPU kernel of a loop whose kernels are so small that launches would take most of its
//! time.
//!
//! The loop moves into a `loom.persistent`. Its small buffers become temporaries in there, which
//! are kept in registers or in shared memory, and are copied in and out around the loop.
//!
//! Invariant: such a kernel ends soon, so that its program can be cancelled. Unless its loops are
//! known to be short, it pauses after some trips, and a loop of the host launches it again.

mod cost;

use indexmap::IndexSet;
use itertools::{Itertools, chain, izip};

use self::cost::Plan;
use super::analysis::storage::{accesses, bytes, host_ops, is_control_flow};
use crate::codegen::gpu::persistent::{MOST_TRIPS, THREADS, room_for};
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::target::{GpuTarget, Settings};
use crate::ir::buffers::{Buffers, SCHEDULE, unviewed, view};
use crate::ir::{Attr, Block, Cursor, Entry, Op, Opcode, Type, Value};
use crate::types::{ElementType, Result, Shape};

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    match settings.gpu.filter(|_| settings.optimize) {
        Some(gpu) => merge_in(Entry::of(module)?.body, gpu, &settings.machine),
        None => Ok(()),
    }
}

fn merge_in(block: Block, gpu: GpuTarget, machine: &Machine) -> Result<()> {
    for op in block.ops().into_iter().filter(|&op| is_control_flow(op)) {
        match Plan::of(op, gpu, machine)? {
            Some(plan) => merge(op, plan),
            None => {
                op.regions().into_iter().try_for_each(|region| merge_in(region, gpu, machine))?
            }
        }
    }
    Ok(())
}

fn merge(repeat: Op, Plan { threads, most_trips }: Plan) {
    let loops = chain([repeat], host_ops(repeat)).filter(|op| op.is(Opcode::Loop));
    let loops = loops.collect_vec();
    loops.iter().copied().for_each(copy_instead_of_rotating);
    let (outer, phase) = most_trips.map(|_| resume_from_the_host(repeat)).unzip();
    // A pause in an inner loop comes in the middle of a trip.
    let keeps_temporaries = phase.is_some() && loops.len() > 1;

    let ops = host_ops(repeat);
    ops.iter().for_each(|op| op.remove_attribute(SCHEDULE));
    let base = |buffer| unviewed(buffer).0;
    let written: IndexSet<Value> = ops.iter().flat_map(|&op| accesses(op).outs).map(base).collect();
    let used = ops.iter().flat_map(|op| op.operands()).map(base).unique().collect_vec();
    let mut room = room_for(threads);
    let kept: IndexSet<Value> =
        used.iter().copied().sorted_by_key(|&it| bytes(it)).take_while(|&it| room(it)).collect();
    for op in ops {
        if op.is(Opcode::Data)
            || op.is(Opcode::Alloc) && (keeps_temporaries || !kept.contains(&op.result(0)))
        {
            Cursor::before(outer.unwrap_or(repeat)).take(op);
        }
    }

    let captured = repeat.captures().into_iter().map(base).unique();
    let (mut outs, ins): (Vec<_>, Vec<_>) = captured.partition(|buffer| written.contains(buffer));
    outs.extend(phase);
    let operands = [&ins[..], &outs].concat();
    let body = Block::new(&operands.iter().map(|it| it.ty()).collect_vec(), repeat.location());
    let numbers = chain([(THREADS, threads)], most_trips.map(|trips| (MOST_TRIPS, trips)));
    let attributes =
        numbers.map(|(name, it)| (name, Attr::i64(repeat.context(), it))).collect_vec();
    Buffers { ins, outs }.create(Cursor::before(repeat), "loom.persistent", &attributes, &[body]);
    let inside = Cursor::at_end(body, repeat.location());
    inside.take(repeat);

    for (buffer, argument) in izip!(operands, body.arguments()) {
        let mut place = argument;
        if kept.contains(&buffer) {
            place = Cursor::before(repeat).value("loom.alloc", &[], buffer.ty(), &[]);
            copy(Cursor::before(repeat), argument, place);
            if written.contains(&buffer) {
                copy(inside, place, argument);
            }
        }
        redirect(repeat, buffer, place);
    }
    inside.create("loom.yield", &[], &[], &[], &[]);
}

/// Makes the ops in `repeat` use `place` for `buffer`, also where they use a view of it.
fn redirect(repeat: Op, buffer: Value, place: Value) {
    for captured in repeat.captures().into_iter().filter(|&it| unviewed(it).0 == buffer) {
        let own = match captured == buffer {
            true => place,
            false => view(Cursor::before(repeat), place, unviewed(captured).1, captured.ty()),
        };
        let uses = captured.uses().into_iter().filter(|it| it.op.ancestors().contains(&repeat));
        uses.for_each(|used| used.op.set_operand(used.position, own));
    }
}

/// A buffer that moves has no place in registers.
fn copy_instead_of_rotating(repeat: Op) {
    let (buffers, context) = (repeat.operands(), repeat.context());
    let (end, mut rest) = (before_end(repeat.region(1)), &buffers[..]);
    for size in repeat.attribute("rings").and_then(Attr::as_i64s).unwrap_or_default() {
        let ring;
        (ring, rest) = rest.split_at(size as usize);
        ring.windows(2).rev().for_each(|pair| copy(end, pair[0], pair[1]));
    }
    for region in repeat.regions() {
        for (position, &buffer) in buffers.iter().enumerate().rev() {
            region.argument(position).replace_uses_with(buffer);
            region.erase_argument(position);
        }
    }
    repeat.set_operands(&[]);
    repeat.set_attribute("rings", Attr::i64s(context, &[]));
}

/// Puts `repeat` in a new loop, which goes on while a new byte is not zero. Gives both.
fn resume_from_the_host(repeat: Op) -> (Op, Value) {
    let (cursor, context, location) = (Cursor::before(repeat), repeat.context(), repeat.location());
    let byte = Shape::scalar(ElementType::I8);
    let (ty, zero) =
        (Type::memref(context, &byte), Attr::dense(Type::tensor(context, &byte), &[0]));
    let phase = cursor.value("loom.alloc", &[], ty, &[]);
    copy(cursor, cursor.value("loom.data", &[], ty, &[("value", zero)]), phase);

    let regions = [&[phase][..], &[]].map(|yielded| {
        let block = Block::new(&[], location);
        Cursor::at_end(block, location).create("loom.yield", yielded, &[], &[], &[]);
        block
    });
    let rings = [("rings", Attr::i64s(context, &[]))];
    let outer = cursor.create("loom.loop", &[], &[], &rings, &regions);
    before_end(regions[0]).take(repeat);
    (outer, phase)
}

fn before_end(block: Block) -> Cursor {
    Cursor::before(block.terminator().expect("a region ends in a yield"))
}

fn copy(cursor: Cursor, source: Value, target: Value) {
    cursor.create("loom.copy", &[source, target], &[], &[], &[]);
}
