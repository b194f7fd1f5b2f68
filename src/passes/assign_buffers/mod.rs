//! Gives every temporary and every constant its place.
//!
//! A tiny temporary goes on the stack. The others are packed by liveness into results that are not
//! written yet and into one arena, which becomes the entry's last argument. A large constant gets
//! an offset in the artifact's data. At `-O0` no two temporaries share memory.
//!
//! A GPU reaches neither the stack nor the code, so for it nothing counts as tiny.

mod pack;

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::pack::{Packer, Ticks};
use super::analysis::storage::{TINY_BYTES, bytes, host_ops, is_control_flow};
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::{is_on_host, unviewed, view};
use crate::ir::{Attr, Block, Cursor, Entry, Op, Opcode, Type, Value};
use crate::types::{ALIGNMENT, ElementType, Error, ErrorKind, Result, Shape};

/// What tiny temporaries may take of the stack.
const STACK_BYTES: usize = 16 << 10;
/// How many results are offered as room for temporaries. Each makes every placement slower.
const LENT_RESULTS: usize = 16;
/// No machine has this much memory, and sums of offsets below it cannot overflow.
const ADDRESS_SPACE: usize = 1 << 56;

pub fn run(module: Op) -> Result<()> {
    let (entry, Settings { optimize, gpu, .. }) = (Entry::of(module)?, Settings::of(module)?);
    let ops = host_ops(entry.function);
    let buffers = ops.iter().flat_map(|op| op.results()).chain(entry.body.arguments());
    if buffers.map(bytes).fold(0, usize::saturating_add) > ADDRESS_SPACE {
        let message = "the program's arrays are too large for any memory";
        return Err(entry.function.blame(Error::new(ErrorKind::ResourceExhausted, message)));
    }
    place_constants(&ops, |constant| match gpu {
        Some(_) => is_on_host(constant),
        None => bytes(constant) <= TINY_BYTES,
    });

    let mut lives = Lives::default();
    lives.walk(entry.body);
    let mut temporaries = ops.into_iter().filter(|op| op.is(Opcode::Alloc)).collect_vec();
    if !optimize {
        lives.ticks.clear();
    } else if gpu.is_none() {
        temporaries = move_tiny_to_stack(temporaries);
    }
    place_temporaries(entry, temporaries, &lives);
    Ok(())
}

fn place_constants(ops: &[Op], stays_in_code: impl Fn(Value) -> bool) {
    let (mut offsets, mut end) = (FxHashMap::default(), 0);
    for &op in ops.iter().filter(|op| op.is(Opcode::Data) && !stays_in_code(op.result(0))) {
        let offset = *offsets.entry(op.attribute("value")).or_insert_with(|| {
            let next = end + bytes(op.result(0)).next_multiple_of(ALIGNMENT);
            std::mem::replace(&mut end, next)
        });
        op.set_attribute("offset", Attr::i64(op.context(), offset as i64));
    }
}

/// Moves tiny temporaries to the stack, those of the deepest loops first, and gives the rest.
fn move_tiny_to_stack(mut temporaries: Vec<Op>) -> Vec<Op> {
    let depth = |op: Op| op.ancestors().filter(|op| op.is(Opcode::Loop)).count();
    temporaries.sort_by_cached_key(|op| {
        Reverse(op.result(0).uses().iter().map(|user| depth(user.op)).max())
    });
    let mut used = 0;
    temporaries.retain(|&op| {
        let size = bytes(op.result(0)).max(1).next_multiple_of(ALIGNMENT);
        let fits = size <= TINY_BYTES && used + size <= STACK_BYTES;
        if fits {
            used += size;
            op.replace_with(&[Cursor::before(op).value("loom.stack", &[], op.result(0).ty(), &[])]);
        }
        !fits
    });
    temporaries
}

fn place_temporaries(entry: Entry, mut temporaries: Vec<Op>, lives: &Lives) {
    // A result that nothing touches stands for an argument, and so is not free.
    let results = entry.body.arguments().into_iter().skip(entry.argument_count());
    let results = results.filter(|result| lives.ticks.contains_key(result));
    let mut homes =
        results.sorted_by_key(|&it| Reverse(bytes(it))).take(LENT_RESULTS).collect_vec();
    let rooms = homes.iter().map(|&home| (bytes(home), lives.ticks[&home].start));
    let mut packer = Packer::new(lives.now + 1, rooms);

    temporaries.sort_by_key(|op| Reverse(bytes(op.result(0))));
    let place = |op: &Op| {
        let life = lives.ticks.get(&op.result(0)).cloned().unwrap_or(0..lives.now + 1);
        packer.place(bytes(op.result(0)), life)
    };
    let places = temporaries.iter().map(place).collect_vec();

    let arena = Shape::new(ElementType::I8, [packer.arena_bytes() as i64]);
    let arena = Type::memref(entry.function.context(), &arena);
    homes.push(entry.body.add_argument(arena, entry.function.location()));
    entry.retype();
    for (op, (home, offset)) in temporaries.into_iter().zip(places) {
        op.replace_with(&[view(Cursor::before(op), homes[home], offset, op.result(0).ty())]);
    }
}

/// From the first use of each buffer to its last. A use in a loop counts for the whole loop, unless
/// the buffer is allocated in there.
#[derive(Default)]
struct Lives {
    now: usize,
    ticks: FxHashMap<Value, Ticks>,
}

impl Lives {
    /// Gives the buffers from outside `block` that it uses.
    fn walk(&mut self, block: Block) -> Vec<Value> {
        let mut used = Vec::new();
        for op in block.ops().into_iter().filter(|op| !op.is(Opcode::View)) {
            let start = self.now;
            self.now += 1;
            let mut buffers = op.operands().into_iter().map(|it| unviewed(it).0).collect_vec();
            if is_control_flow(op) {
                let inner = op.regions().into_iter().flat_map(|block| self.walk(block));
                if op.is(Opcode::Loop) { buffers.extend(inner) } else { used.extend(inner) }
            }
            for &buffer in &buffers {
                let ticks = self.ticks.entry(buffer).or_insert(start..start);
                *ticks = ticks.start.min(start)..self.now;
            }
            used.extend(buffers);
        }
        used.into_iter().filter(|buffer| buffer.block() != Some(block)).unique().collect()
    }
}
