//! The kernel for a `loom.persistent`, in which one block runs a small program of loops, branches,
//! copies and fusions.
//!
//! Each fusion has been scheduled as usual, but for a device of one multiprocessor with blocks of this
//! size. Their code is put where they would be launched, in a loop over their blocks and before a
//! barrier. Temporaries are in shared memory, or in registers if the block is a single thread.

mod control;
mod steps;

use itertools::{Itertools, izip, repeat_n};
use rustc_hash::FxHashMap;

use self::control::Control;
use self::steps::Steps;
use super::emit_kernels;
use super::kernels::{Step, Summary, declare_shared, features, function};
use super::parts::{Part, shared_name};
use super::thread::{private_memory, shared_memory};
use crate::codegen::emit::Emitter;
use crate::codegen::graph::index::ceil_power_of_two;
use crate::codegen::schedule::gpu::{MOST_THREADS, PERSISTENT_SHARED_BYTES, Plan, VECTOR_BYTES};
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::buffers::{Dispatch, TRIPS};
use crate::ir::{Attr, Cursor, Mapping, Op, Opcode, Type, Value};
use crate::types::ElementType::U8;
use crate::types::{Result, invalid};

/// The attribute of a `loom.persistent` that has the size of its block.
pub const THREADS: &str = "threads";

/// Its attribute that has the number of trips after which it pauses. Its last buffer is then a byte
/// that tells in which loop it has paused and will go on, and is zero at the start and at the end.
pub const MOST_TRIPS: &str = "most_trips";

/// So many can be told apart by that byte.
pub const MOST_LOOPS: usize = i8::MAX as usize;

/// The room for temporaries: in registers, for one of them and for all.
const LARGEST_IN_REGISTERS: usize = 256;
const REGISTER_BYTES: usize = 1 << 10;

/// The instructions that a thread should have in the largest kernel.
const LEAST_INSTRUCTIONS: i64 = 16;

/// The block for a program whose largest step has so many `instructions`.
pub fn threads_for(instructions: i64, gpu: GpuTarget) -> i64 {
    ceil_power_of_two((instructions / LEAST_INSTRUCTIONS).clamp(gpu.warp, MOST_THREADS))
}

/// Tells of one buffer after another whether it fits among the temporaries of so many `threads`.
pub fn room_for(threads: i64) -> impl FnMut(Value) -> bool {
    let (largest, all) = if threads == 1 {
        (LARGEST_IN_REGISTERS, REGISTER_BYTES)
    } else {
        (PERSISTENT_SHARED_BYTES, PERSISTENT_SHARED_BYTES)
    };
    let mut used = 0_usize;
    move |buffer| {
        used = used.saturating_add(slot_bytes(buffer));
        slot_bytes(buffer) <= largest && used <= all
    }
}

fn slot_bytes(buffer: Value) -> usize {
    buffer.shape().bytes().max(1).next_multiple_of(VECTOR_BYTES)
}

/// The size of the block of a `loom.persistent`.
pub fn threads(op: Op, gpu: GpuTarget) -> Result<i64> {
    let is_possible = |&threads: &i64| {
        threads == 1 || threads == threads_for(threads.saturating_mul(LEAST_INSTRUCTIONS), gpu)
    };
    let threads = op.attribute(THREADS).and_then(Attr::as_i64).filter(is_possible);
    threads.ok_or_else(|| invalid!("`{THREADS}` is not the size of a block"))
}

/// Defines the kernel `name` for `op` at `cursor`, which is in a `gpu.module`. `plan` gives that of
/// each kernel inside.
pub fn emit(
    cursor: Cursor,
    name: &str,
    op: Op,
    gpu: GpuTarget,
    plan: impl Fn(Op) -> Result<Plan>,
) -> Result<Summary> {
    let (context, body, ops) = (cursor.context(), op.region(0), op.nested());
    let (threads, parts) = (threads(op, gpu)?, super::module(cursor));
    let (mut fusions, mut flops, mut nanos) = (FxHashMap::default(), 0_i64, 0.0);
    for (number, &kernel) in ops.iter().filter(|op| op.is(Opcode::Kernel)).enumerate() {
        let (cursor, name) = (Cursor::at_end(parts, kernel.location()), format!("part_{number}"));
        let summary = emit_kernels(cursor, &name, (plan(kernel)?, kernel.region(0)), gpu);
        let trips = kernel.ancestors().filter_map(|outer| outer.attribute(TRIPS)?.as_i64());
        let trips = trips.fold(1, i64::saturating_mul);
        flops = flops.saturating_add(trips.saturating_mul(summary.flops));
        nanos += trips as f64 * summary.steps.iter().map(|step| step.nanos).sum::<f64>();
        fusions.insert(kernel, summary);
    }
    let most = |of: fn(&Summary) -> usize| fusions.values().map(of).max().unwrap_or(0);
    let (scratch_bytes, mut shared_bytes) =
        (most(|it| it.scratch_bytes), most(|it| it.shared_bytes));

    let count = body.argument_count() + usize::from(scratch_bytes > 0);
    let kernel =
        function(cursor, name, &repeat_n(Type::pointer(context), count).collect_vec(), threads);
    let (entry, shared) = (kernel.region(0), shared_name(name));
    let (inside, symbol) =
        (Cursor::at_end(entry, cursor.location()), Attr::symbol(context, &shared));
    let emitter = Emitter::new(inside, features(gpu));
    let mut places: Mapping = izip!(body.arguments(), entry.arguments()).collect();
    for temporary in ops.iter().filter(|op| op.is(Opcode::Alloc)).map(|op| op.result(0)) {
        let place = if threads == 1 {
            private_memory(inside, slot_bytes(temporary), gpu.instructions)
        } else {
            let place = shared_memory(&emitter, symbol).plus(shared_bytes as i64, U8);
            shared_bytes += slot_bytes(temporary);
            inside.value("llvm.addrspacecast", &[place.value()], Type::pointer(context), &[])
        };
        places.insert(temporary, place);
    }
    let scratch = entry.arguments().get(body.argument_count()).copied();
    let steps = Steps {
        emitter: &emitter,
        threads,
        places,
        scratch,
        shared: symbol,
        parts: Part::all_in(parts),
        fusions,
    };
    Control::emit(&steps, op, gpu.instructions)?;
    inside.create("gpu.return", &[], &[], &[], &[]);
    declare_shared(Cursor::before(kernel), &shared, shared_bytes);
    parts.parent().into_iter().for_each(Op::erase);

    let dispatch = Dispatch::linear(1, threads);
    let steps = vec![Step {
        kernel: name.into(),
        dispatch,
        scalars: Vec::new(),
        has_scratch: scratch.is_some(),
        nanos,
    }];
    Ok(Summary { steps, scratch_bytes, shared_bytes, flops })
}
