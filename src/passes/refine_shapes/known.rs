//! The small values that have been computed so far. The ops that give them stay as they are.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use crate::ir::ops::{Elementwise, OpKind, SliceAxis};
use crate::ir::{Op, Opcode, Value};
use crate::passes::analysis::constant::{BUDGET, Constant};
use crate::passes::rewrite::edit::elementwise_producer;
use crate::types::Shape;

/// Whether ops of this kind, or their static forms, are computed if their operands are known.
pub fn can_compute(kind: &OpKind) -> bool {
    use OpKind::*;
    matches!(
        kind,
        Constant(_)
            | Iota { .. }
            | Elementwise(_)
            | BroadcastInDim { .. }
            | Concatenate { .. }
            | DynamicSlice { .. }
            | Reduce { .. }
            | Reshape
            | Reverse { .. }
            | Slice(_)
            | Transpose { .. }
            | DynamicBroadcastInDim { .. }
            | DynamicIota { .. }
            | DynamicReshape
            | DynamicTranspose
            | RealDynamicSlice
    )
}

#[derive(Default)]
pub struct Known(FxHashMap<Value, Constant>);

impl Known {
    fn get(&self, value: Value) -> Option<Constant> {
        let empty = || value.ty().shape().filter(|shape| shape.count() == 0).map(Constant::empty);
        self.0.get(&value).cloned().or_else(|| Constant::of(value)).or_else(empty)
    }

    pub fn has(&self, value: Value) -> bool {
        self.get(value).is_some()
    }

    /// The elements of a value of integers, booleans or indices.
    pub fn integers(&self, value: Value) -> Option<Vec<i64>> {
        self.get(value).and_then(|constant| constant.integers()).or_else(|| value.as_integers())
    }

    /// Notes that `to` is `from`.
    pub fn share(&mut self, from: Value, to: Value) {
        if let Some(constant) =
            self.get(from).filter(|_| from.ty() == to.ty() || to.ty().is_dynamic())
        {
            self.0.insert(to, constant);
        }
    }

    /// Computes an op that is static and valid, if that is possible.
    pub fn learn(&mut self, op: Op, kind: &OpKind) {
        if *kind == OpKind::OptimizationBarrier {
            izip!(op.operands(), op.results()).for_each(|(from, to)| self.share(from, to));
        } else if let Some(constant) = self.compute(op, kind) {
            self.0.insert(op.result(0), constant);
        }
    }

    fn compute(&self, op: Op, kind: &OpKind) -> Option<Constant> {
        if !can_compute(kind) || op.result_count() != 1 {
            return None;
        }
        let operands = op.operands().into_iter().map(|operand| self.get(operand));
        let (operands, shape) = (operands.collect::<Option<Vec<_>>>()?, op.result(0).ty().shape()?);
        match kind {
            OpKind::DynamicSlice { .. } => slice_at(&operands[0], &operands[1..], shape),
            OpKind::Reduce { axes } => {
                let body = op.region(0);
                let (combiner, combined) = elementwise_producer(*body.yielded().first()?)?;
                (combined == body.arguments()).then(|| reduce(combiner, &operands, axes, shape))?
            }
            _ => Constant::fold(kind, &operands, shape),
        }
    }

    /// Erases the arithmetic that only gave shapes. It may be in `index`, which no other pass takes.
    pub fn erase_unused(&self, function: Op) {
        let is_spent = |op: Op| {
            op.name().ends_with(".constant")
                || op.is(Opcode::Tuple)
                || op.is(Opcode::GetTupleElement)
                || (!op.is(Opcode::While) && op.result_count() == 1 && self.has_computed(op))
        };
        for op in function.nested().into_iter().rev() {
            if op.is_unused() && is_spent(op) {
                op.erase();
            }
        }
    }

    fn has_computed(&self, op: Op) -> bool {
        self.0.contains_key(&op.result(0))
    }
}

fn slice_at(array: &Constant, starts: &[Constant], shape: Shape) -> Option<Constant> {
    let axes = izip!(starts, array.shape().dims(), shape.dims()).map(|(start, dim, size)| {
        let start = start.integers()?[0].clamp(0, dim - size);
        Some(SliceAxis::range(start, start + size))
    });
    Constant::fold(&OpKind::Slice(axes.collect::<Option<_>>()?), std::slice::from_ref(array), shape)
}

/// Only integers, whose sums do not depend on their order.
fn reduce(
    combiner: Elementwise,
    operands: &[Constant],
    axes: &[usize],
    shape: Shape,
) -> Option<Constant> {
    let [array, initial] = operands else { return None };
    let (from, element) = (array.shape(), shape.element());
    if !(1..=BUDGET).contains(&from.count()) || from.element() != element || element.is_float() {
        return None;
    }
    let choices = from.dims().iter().enumerate().map(|(axis, &dim)| match axes.contains(&axis) {
        true => (0..dim).map(|at| SliceAxis::range(at, at + 1)).collect_vec(),
        false => vec![SliceAxis::range(0, dim)],
    });
    choices.multi_cartesian_product().try_fold(initial.resized(shape.dims()), |total, ranges| {
        let dims = ranges.iter().map(|range| range.limit - range.start).collect_vec();
        let part = Constant::fold(
            &OpKind::Slice(ranges),
            std::slice::from_ref(array),
            from.with_dims(dims),
        )?;
        Constant::fold(
            &OpKind::Elementwise(combiner),
            &[total, part.resized(shape.dims())],
            shape.clone(),
        )
    })
}
