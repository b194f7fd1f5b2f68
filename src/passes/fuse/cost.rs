//! What it costs to compute an op where it is read, and not to load it from memory.

use rustc_hash::FxHashMap;

use crate::codegen::element;
use crate::codegen::graph::LONGEST_UNROLLED_FOLD;
use crate::codegen::graph::scalarize::{fold_length, is_along_rows, is_many_rows};
use crate::codegen::schedule::target::Settings;
use crate::codegen::schedule::{Cost, Machine};
use crate::ir::ops::OpKind;
use crate::ir::{Op, Opcode, Value};
use crate::passes::rewrite::edit::producer;
use crate::types::Result;

/// The machine, and what the kernels for it can do.
#[derive(Clone, Copy, Debug)]
pub struct CostModel {
    pub machine: Machine,
    /// Whether the loops over a row share what they compute through registers, unasked, and have no
    /// other place to keep a row.
    pub has_rows_in_registers: bool,
    /// How many rows or columns of a matrix product share one evaluation of an operand's element,
    /// if its kernel treats both operands alike.
    pub product_tile: Option<i64>,
    /// Whether a loop waits in each trip for a counter or a limit that is fused with arrays.
    pub has_host_counters: bool,
    /// The most values that a fusion may touch, any of which can become a parameter of its kernel.
    pub most_values: usize,
    /// Whether a scatter takes its updates one by one, without lanes.
    pub has_scalar_scatters: bool,
}

impl CostModel {
    pub fn new(settings: &Settings) -> Self {
        let is_gpu = settings.gpu.is_some();
        Self {
            machine: settings.machine,
            has_rows_in_registers: is_gpu,
            product_tile: is_gpu.then_some(64),
            has_host_counters: is_gpu,
            most_values: if is_gpu { 480 } else { usize::MAX },
            has_scalar_scatters: !is_gpu,
        }
    }

    /// The time for so many operations on elements.
    pub fn arithmetic(&self, operations: i64) -> f64 {
        self.machine.arithmetic(operations)
    }

    /// What it adds if a kernel of its own writes `count` elements, and another reads them.
    pub fn stored(&self, count: i64) -> f64 {
        let moves = self.arithmetic(count.saturating_mul(2));
        moves + self.machine.round_trip(WORD_BYTES * count as f64) + self.machine.launch_nanos
    }

    /// Whether a chain of so many instructions is computed as soon as it is loaded from a cache.
    fn is_cheap(&self, chain_cost: i64) -> bool {
        self.arithmetic(chain_cost) <= 0.51 * self.machine.round_trip(WORD_BYTES)
    }

    /// Whether so many operations are best one kernel although that has only a task for each of its
    /// `rows`. Kernels of their own would read `count` elements once more.
    pub fn has_enough_rows(&self, rows: i64, operations: i64, count: i64) -> bool {
        let nanos = self.arithmetic(operations) + self.stored(count) / 2.0;
        let tasks = self.machine.tasks_for(nanos);
        let estimate =
            |nanos, tasks| self.machine.estimate(Cost { nanos, tasks, ..Cost::default() });
        let apart = estimate(nanos, tasks) + estimate(self.stored(count) / 2.0, tasks);
        rows >= tasks || estimate(nanos, rows).is_better_than(apart)
    }
}

/// The size of the element that instructions are counted for.
const WORD_BYTES: f64 = 4.0;

/// An array of no more elements than this is replaced whole, and not updated in place.
const LARGEST_REPLACED: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It costs nothing, for it only changes an index.
    Free,
    /// It takes a few instructions for each element.
    Cheap,
    /// A long reduction along the innermost axis, which can be hoisted out of a loop over it.
    RowFold,
    /// A product, or another long fold, which gives a kernel its shape.
    Product,
    /// It writes only a part of its operand's storage.
    InPlace,
    /// Its elements cannot be computed one by one, or are wanted in memory.
    Whole,
}

#[derive(Clone, Copy, Debug)]
pub struct OpCost {
    pub class: Class,
    /// The instructions for an element, in the op alone and with the producers that only it reads.
    pub cost: i64,
    pub chain_cost: i64,
    /// The memory that this chain reads.
    chain_bytes: usize,
    /// The steps of its fold, if it is one.
    pub length: Option<i64>,
    /// Whether it is free and larger than its operands, so that no reader gains by loading it.
    pub is_generated: bool,
    /// Whether it is a slice whose elements lie apart, so that a vector of them takes many loads.
    pub is_strided: bool,
    pub is_worth_repeating: bool,
}

pub fn is_free(kind: &OpKind) -> bool {
    use OpKind::*;
    match kind {
        Constant(value) => value.as_dense().is_some_and(|dense| dense.is_splat),
        Iota { .. } | BroadcastInDim { .. } | Transpose { .. } | Reshape | Slice(_) => true,
        Reverse { .. } | DynamicSlice { .. } => true,
        _ => false,
    }
}

/// The cost of each of `ops` that can be part of a fusion.
pub fn costs(ops: &[Op], model: CostModel) -> Result<FxHashMap<Op, OpCost>> {
    let mut costs: FxHashMap<Op, OpCost> = FxHashMap::default();
    for &op in ops {
        let kind = OpKind::of(op)?;
        let length = fold_length(op, &kind);
        let Some((class, cost)) = classify(op, &kind, length) else { continue };
        let shape = op.result(0).shape();
        let (mut chain_cost, mut chain_bytes) = (cost, 0usize);
        for operand in op.operands() {
            let producer = operand.producer().and_then(|producer| costs.get(&producer));
            match producer.filter(|upstream| upstream.is_worth_repeating || has_one_user(operand)) {
                Some(upstream) if operand.shape().count() >= shape.count() => {
                    let each = upstream.chain_cost.saturating_mul(length.unwrap_or(1));
                    chain_cost = chain_cost.saturating_add(each);
                    chain_bytes = chain_bytes.saturating_add(upstream.chain_bytes);
                }
                _ => chain_bytes = chain_bytes.saturating_add(operand.shape().bytes()),
            }
        }
        let grows = op.operands().iter().all(|operand| operand.shape().count() < shape.count());
        let is_light = chain_bytes <= (shape.bytes() + shape.bytes() / 4).max(16);
        let own = OpCost {
            class,
            cost,
            chain_cost,
            chain_bytes: if class == Class::Free {
                chain_bytes.min(shape.bytes())
            } else {
                chain_bytes
            },
            length,
            is_generated: class == Class::Free && grows,
            is_strided: is_strided(op, &kind),
            is_worth_repeating: class == Class::Free
                || class == Class::Cheap && model.is_cheap(chain_cost) && is_light,
        };
        costs.insert(op, own);
    }
    Ok(costs)
}

fn is_strided(op: Op, kind: &OpKind) -> bool {
    let skips = match kind {
        OpKind::Slice(axes) => axes.last().is_some_and(|axis| axis.stride > 1),
        OpKind::DynamicSlice { .. } => false,
        _ => return false,
    };
    let width = |value: Value| value.shape().dims().last().copied();
    let is_column = width(op.result(0)) == Some(1) && width(op.operand(0)) > Some(1);
    (skips || is_column || transposes_rows(op.operand(0))) && op.result(0).shape().count() > 1
}

/// Whether `value` is a transpose that has another innermost axis than its operand.
pub fn transposes_rows(value: Value) -> bool {
    matches!(
        producer(value),
        Some((OpKind::Transpose { permutation }, _)) if permutation.last() != permutation.iter().max()
    )
}

fn has_one_user(value: Value) -> bool {
    value.uses().windows(2).all(|pair| pair[0].op == pair[1].op)
}

fn classify(op: Op, kind: &OpKind, length: Option<i64>) -> Option<(Class, i64)> {
    use OpKind::*;
    let count = || op.result(0).shape().count();
    let folding = length.unwrap_or(0).saturating_mul(2);
    Some(match kind {
        _ if is_free(kind) => (Class::Free, 0),
        Elementwise(function) => {
            let ty = op.result(0).shape().element().max(op.operand(0).shape().element());
            (Class::Cheap, element::cost(*function, ty).into())
        }
        Pad(_) | Gather(_) => (Class::Cheap, 2),
        Concatenate { .. } => (Class::Cheap, op.operand_count() as i64),
        DynamicUpdateSlice if replaces_most(op) => (Class::Cheap, 2),
        DynamicUpdateSlice | Scatter(_) => (Class::InPlace, 1),
        Sort { .. } | TopK { .. } | Scan { .. } | Pack => (Class::Whole, 1),
        DotGeneral(_) if length >= Some(4) && count() >= 256 => (Class::Product, folding),
        Convolution(convolution) if convolution.feature_groups == 1 => (Class::Product, folding),
        _ if is_many_rows(op, kind) => (Class::RowFold, folding),
        _ if length? <= LONGEST_UNROLLED_FOLD => (Class::Cheap, folding),
        Reduce { axes } if is_along_rows(op, axes) => (Class::RowFold, folding),
        _ => (Class::Product, folding),
    })
}

/// Whether it is no dearer to write the whole result of a `dynamic_update_slice`. That needs no
/// copy where the update reads the array, as a stencil's does.
fn replaces_most(op: Op) -> bool {
    let is_constant = |start: &Value| start.producer().is_some_and(|op| op.is(Opcode::Constant));
    let (whole, part) = (op.operand(0).shape().count(), op.operand(1).shape().count());
    whole <= LARGEST_REPLACED || part >= whole / 2 && op.operands()[2..].iter().all(is_constant)
}
