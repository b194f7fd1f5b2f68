//! Keeps the scalars that steer a GPU program on the host, so that its loops need not wait.
//!
//! Those are the predicates of loops, the indices of branches, the scalars that they are computed
//! from, and any integer that a loop computes from such scalars and constants alone. Their buffers
//! move to the stack. What they need from the device is copied, before the loop if it can be.
//!
//! Invariant: a kernel runs on the host if and only if it writes host buffers, and then all its
//! buffers are there. A kernel on the device may read host buffers; a custom call has none.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::{Buffers, Kernel, ON_HOST, SCHEDULE, unviewed};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Cursor, Entry, Mapping, Op, Opcode, Value};
use crate::passes::analysis::storage::{accesses, host_ops};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    if settings.gpu.is_none() || !settings.optimize {
        return Ok(());
    }
    let ops = host_ops(Entry::of(module)?.function);
    let mut placement = Placement::default();
    for &op in &ops {
        for buffer in accesses(op).outs {
            placement.writers.entry(base(buffer)).or_default().push(op);
        }
    }
    placement.host_with_sources(ops.iter().filter_map(|&op| steering(op)).map(base).collect());
    placement.host_with_sources(placement.free_counters());

    ops.into_iter().for_each(|op| placement.connect(op));
    for op in placement.hosted.into_iter().filter_map(Value::producer) {
        op.replace_with(&[new_buffer(Cursor::before(op), "loom.stack", op.result(0))]);
    }
    Ok(())
}

#[derive(Default)]
struct Placement {
    writers: IndexMap<Value, Vec<Op>>,
    hosted: IndexSet<Value>,
    /// The host's copy of a device buffer, made just before an op.
    fetched: FxHashMap<(Value, Op), Value>,
}

impl Placement {
    fn writers(&self, buffer: Value) -> &[Op] {
        self.writers.get(&buffer).map_or(&[], Vec::as_slice)
    }

    fn sources(&self, buffer: Value) -> impl Iterator<Item = Value> {
        self.writers(buffer).iter().flat_map(|&op| accesses(op).ins).map(base)
    }

    fn can_host(&self, buffer: Value) -> bool {
        is_made_by(buffer, Opcode::Alloc)
            && is_scalar(buffer)
            && self.writers(buffer).iter().all(|&op| is_scalar_work(op))
    }

    fn host_with_sources(&mut self, mut pending: Vec<Value>) {
        while let Some(buffer) = pending.pop() {
            if self.can_host(buffer) && self.hosted.insert(buffer) {
                pending.extend(self.sources(buffer));
            }
        }
    }

    /// The integers that loops compute, and that the host can have with no more from the device.
    fn free_counters(&self) -> Vec<Value> {
        let candidates = self.writers.keys().copied().filter(|&buffer| self.can_host(buffer));
        let mut free: IndexSet<Value> = candidates.collect();
        loop {
            let is_known = |source| free.contains(&source) || is_made_by(source, Opcode::Data);
            let stays = |it: &Value| self.hosted.contains(it) || self.sources(*it).all(is_known);
            let staying: IndexSet<Value> = free.iter().copied().filter(stays).collect();
            if std::mem::replace(&mut free, staying).len() == free.len() {
                break;
            }
        }
        let counts = |op: &Op| op.is(Opcode::Kernel) && loops_around(*op).next().is_some();
        let is_counter =
            |it: &Value| it.shape().element().is_integer() && self.writers(*it).iter().any(counts);
        free.into_iter().filter(is_counter).collect()
    }

    /// Gives `op` its buffers on the side where it runs.
    fn connect(&mut self, op: Op) {
        let Buffers { ins, outs } = accesses(op);
        let is_hosted = |buffer: &Value| self.hosted.contains(&base(*buffer));
        if op.is(Opcode::RuntimeCall) {
            for (position, buffer) in ins.into_iter().enumerate().filter(|(_, it)| is_hosted(it)) {
                op.set_operand(position, copied(Cursor::before(op), buffer, "loom.alloc", buffer));
            }
        } else if outs.iter().any(is_hosted) {
            op.remove_attribute(SCHEDULE);
            for (position, buffer) in (ins.len()..).zip(outs).filter(|(_, it)| !is_hosted(it)) {
                let own = new_buffer(Cursor::before(op), "loom.stack", buffer);
                op.set_operand(position, own);
                Cursor::after(op).create("loom.copy", &[own, buffer], &[], &[], &[]);
            }
            let missing = ins.into_iter().enumerate().filter(|(_, it)| !is_hosted(it));
            for (position, buffer) in missing.collect_vec() {
                op.set_operand(position, self.fetch(buffer, op));
            }
        }
    }

    /// A host buffer with the contents that `reader` would find in `buffer`.
    fn fetch(&mut self, buffer: Value, reader: Op) -> Value {
        let source = base(buffer);
        if let Some(data) = source.producer().filter(|op| op.is(Opcode::Data)) {
            let constant = Cursor::before(reader).copy(data, &mut Mapping::default());
            constant.set_attribute(ON_HOST, Attr::unit(data.context()));
            constant.result(0).set_type(buffer.ty());
            return constant.result(0);
        }
        let leaves_alone = |outer: &Op| {
            !self.writers(source).iter().any(|&writer| loops_around(writer).contains(outer))
        };
        let first = loops_around(reader).take_while(leaves_alone).last().unwrap_or(reader);
        let download = || copied(Cursor::before(first), source, "loom.stack", buffer);
        *self.fetched.entry((buffer, first)).or_insert_with(download)
    }
}

/// The buffer that decides what a loop or a branch does.
fn steering(op: Op) -> Option<Value> {
    match op.opcode() {
        Opcode::Loop => Some(op.region(0).yielded()[0]),
        Opcode::Switch => Some(op.operand(0)),
        _ => None,
    }
}

/// Whether `op` is a copy, or a kernel that computes scalars afresh from scalars.
fn is_scalar_work(op: Op) -> bool {
    let Some(Kernel { buffers, .. }) = Kernel::of(op) else { return op.is(Opcode::Copy) };
    let is_small = |value: Value| value.ty().shape().is_some_and(|shape| shape.count() == 1);
    // A top-k needs scratch memory, and that is the device's.
    let is_top_k = |op: Op| matches!(OpKind::of(op), Ok(OpKind::TopK { .. }));
    let is_straight =
        |op: Op| op.region_count() == 0 && !is_top_k(op) && op.results().into_iter().all(is_small);
    buffers.ins.into_iter().chain(buffers.outs).all(is_scalar)
        && op.nested().into_iter().all(is_straight)
}

/// Whether a buffer is one element that fits a kernel's parameter.
fn is_scalar(buffer: Value) -> bool {
    buffer.ty().shape().is_some_and(|shape| shape.count() == 1 && shape.bytes() <= size_of::<u64>())
}

fn base(buffer: Value) -> Value {
    unviewed(buffer).0
}

fn is_made_by(buffer: Value, opcode: Opcode) -> bool {
    buffer.producer().is_some_and(|op| op.is(opcode))
}

/// The innermost comes first.
fn loops_around(op: Op) -> impl Iterator<Item = Op> {
    op.ancestors().skip(1).filter(|outer| outer.is(Opcode::Loop))
}

fn new_buffer(cursor: Cursor, kind: &str, like: Value) -> Value {
    cursor.value(kind, &[], like.ty(), &[])
}

fn copied(cursor: Cursor, source: Value, kind: &str, like: Value) -> Value {
    let copy = new_buffer(cursor, kind, like);
    cursor.create("loom.copy", &[source, copy], &[], &[], &[]);
    copy
}
