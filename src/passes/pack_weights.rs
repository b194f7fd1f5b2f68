//! Lays the weights of a CPU's products out in panels, as their kernels read them.
//!
//! Weights are factors that are constant, or the same on every trip of a loop. The [`Prelude`] packs
//! the first, and a fusion before the loop the second. The product's fusion gets the ops that undo
//! this. Those only change indices, so its kernel reads each panel from end to end, and packs nothing.

use indexmap::IndexMap;
use itertools::Itertools;

use super::analysis::storage::{bytes, host_ops};
use super::rewrite::array::Array;
use super::rewrite::edit::{inverse, pick};
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::schedule::cpu::{PanelLayout, Scheduler};
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::{Elementwise, Fusion, OpKind, other_axes};
use crate::ir::{Block, Cursor, Entry, Op, Opcode, Prelude, Use, Value};
use crate::types::ElementClass::Signed;
use crate::types::ElementType::{I8, I32};
use crate::types::{ElementType, Result};

/// The layout in which each fusion would best find each of its weights.
type Wanted = IndexMap<Use, PanelLayout>;

pub fn run(module: Op) -> Result<()> {
    let (settings, ops) = (Settings::of(module)?, host_ops(Entry::of(module)?.function));
    if !settings.optimize || settings.gpu.is_some() {
        return Ok(());
    }
    let mut wanted = Wanted::default();
    for &op in ops.iter().filter(|op| op.is(Opcode::Fusion)) {
        let is_fixed = |it: &Value| it.as_constant().is_some() || loop_between(*it, op).is_some();
        let weights = op.operands().into_iter().map(|it| Some(it).filter(is_fixed)).collect_vec();
        // What stays in the first cache is read well in any order.
        let size: usize = weights.iter().flatten().copied().map(bytes).sum();
        if size as i64 <= settings.machine.l1_bytes() / 2 {
            continue;
        }
        let (graph, computation) = Computation::read(op)?;
        let shapes = weights.iter().map(|it| it.map(|it| it.shape())).collect_vec();
        let layouts = Scheduler::new(graph, &settings).panel_layouts(&computation, &shapes);
        wanted.extend(layouts.into_iter().map(|(position, it)| (Use { op, position }, it)));
    }
    pack_before_loops(&wanted, settings.machine.levels[2].bytes as usize);
    for op in ops.into_iter().filter(|op| op.is(Opcode::Constant)) {
        let (weights, uses) = (op.result(0), op.result(0).uses());
        // The artifact holds weights in one form only.
        let Ok(Some(layout)) = uses.iter().map(|it| wanted.get(it)).all_equal_value() else {
            continue;
        };
        let Some(constant) = weights.as_constant() else { continue };
        let prelude = Prelude::of(module);
        let packed = pack(prelude.cursor().wrap(prelude.import(constant)), layout);
        let packed = prelude.export(Cursor::before(op), packed.value);
        uses.into_iter().for_each(|used| read_packed(used, packed, layout));
        op.erase();
    }
    Ok(())
}

/// The loop that `user` is in and `value` is not, if that stands in the value's own block.
fn loop_between(value: Value, user: Op) -> Option<Op> {
    user.ancestor_in(value.block()?).filter(|outer| outer.is(Opcode::While))
}

/// The panels are a second copy, so a loop gets them only if they all fit in a cache of `room` bytes.
fn pack_before_loops(wanted: &Wanted, room: usize) {
    let mut loops = IndexMap::<Op, IndexMap<(Value, &PanelLayout), Vec<Use>>>::default();
    for (&used, layout) in wanted {
        let weights = used.op.operand(used.position);
        if let (None, Some(looped)) = (weights.as_constant(), loop_between(weights, used.op)) {
            loops.entry(looped).or_default().entry((weights, layout)).or_default().push(used);
        }
    }
    loops.retain(|_, all| all.keys().map(|&(weights, _)| bytes(weights)).sum::<usize>() <= room);
    for (looped, all) in loops {
        for ((weights, layout), uses) in all {
            let body = Block::new(&[weights.ty()], looped.location());
            let inside = Cursor::at_end(body, looped.location());
            let panels = pack(inside.wrap(body.argument(0)), layout).value;
            inside.op_typed(OpKind::Yield, &[panels], &[], &[]);
            let kind = OpKind::Fusion(Fusion { updates: vec![None], overwrites: Vec::new() });
            let packing =
                Cursor::before(looped).op_typed(kind, &[weights], &[panels.ty()], &[body]);
            uses.into_iter().for_each(|used| read_packed(used, packing.result(0), layout));
        }
    }
}

/// Hands a fusion the `packed` form of one of its operands.
fn read_packed(Use { op: fusion, position }: Use, packed: Value, layout: &PanelLayout) {
    let body = fusion.region(0);
    let (argument, top) = (body.argument(position), body.first().expect("it yields"));
    let (readers, shape) = (argument.uses(), argument.shape());
    fusion.set_operand(position, packed);
    argument.set_type(packed.ty());
    let cursor = Cursor::before(top);
    let unpacked = unpack(cursor, cursor.wrap(argument), layout, shape.element());
    let unpacked = unpacked.reshape(shape.dims()).value;
    readers.into_iter().for_each(|it| it.op.set_operand(it.position, unpacked));
}

/// The steps between weights and their panels.
struct Steps {
    /// The weights with whole panels.
    padded: Vec<i64>,
    /// The same with two axes for each of theirs. All but n and the last of k end in one of size 1.
    split: Vec<i64>,
    order: Vec<usize>,
}

impl Steps {
    fn of(PanelLayout { dims, n, ks, lanes, group }: &PanelLayout) -> Self {
        let (mut padded, mut inner, k) = (dims.clone(), vec![1; dims.len()], ks[ks.len() - 1]);
        padded[*n] = (dims[*n] + lanes - 1) / lanes * lanes;
        (inner[*n], inner[k]) = (*lanes, *group);
        let split = padded.iter().zip(inner).flat_map(|(dim, inner)| [dim / inner, inner]);
        let packed = [*n].iter().chain(ks).map(|axis| 2 * axis).collect_vec();
        let packed = [packed, vec![2 * n + 1, 2 * k + 1]].concat();
        let order = [other_axes(2 * dims.len(), &[&packed]), packed].concat();
        Self { split: split.collect(), padded, order }
    }
}

fn pack(weights: Array, layout: &PanelLayout) -> Array {
    let Steps { padded, split, order } = Steps::of(layout);
    let whole =
        weights.reshape(&layout.dims).place(weights.scalar(0), &vec![0; padded.len()], &padded);
    let panels = whole.reshape(&split).transpose(&order);
    if !layout.has_nibbles(weights.element()) {
        return panels;
    }
    let [low, high] = [0, 1].map(|half| panels.at(order.len() - 1, half).convert(I8));
    low & 15 | high << 4
}

fn unpack(cursor: Cursor, mut panels: Array, layout: &PanelLayout, element: ElementType) -> Array {
    let Steps { padded, split, order } = Steps::of(layout);
    if layout.has_nibbles(element) {
        let (dims, half) = (pick(&split, &order), order.len() - 1);
        let bytes = panels.convert(I32).broadcast(&dims, &(0..half).collect_vec());
        let shift = cursor.wrap(cursor.iota(&bytes.shape(), half)) * 4;
        panels = match element.class() {
            Signed => (bytes << (shift * -1 + 28)).binary(Elementwise::ShiftRightArithmetic, 28),
            _ => bytes >> shift & 15,
        }
        .convert(element);
    }
    panels.transpose(&inverse(&order)).reshape(&padded).narrow(layout.n, 0, layout.dims[layout.n])
}
