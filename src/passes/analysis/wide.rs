//! Finds the wide values of a block, and the axes along which each sink sums them.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::storage::{bytes, host_ops, is_control_flow};
use crate::codegen::graph::Contraction;
use crate::codegen::graph::chain::LONGEST_REPEATED_SUM;
use crate::codegen::schedule::Machine;
use crate::ir::ops::OpKind;
use crate::ir::{Block, Op, Value};
use crate::passes::rewrite::edit::{pick, producer};
use crate::types::Result;

/// A sum of fewer steps may be written out, and then is no product.
const SHORTEST_SUM: i64 = 8;

/// The most that a row may be longer than there are rows, each of whose threads packs all columns.
const LONGEST_ROW: i64 = 16;

/// For each wide value that a sink needs, the axes that it sums.
pub type Summed = FxHashMap<Value, Vec<usize>>;

/// Wide values that are computed from each other, and all their other users.
pub struct Region {
    pub wide: IndexSet<Value>,
    /// In the order of the program.
    pub sinks: IndexMap<Op, Summed>,
}

impl Region {
    /// Those of `block` that chains can hold.
    pub fn all_in(block: Block, machine: &Machine) -> Result<Vec<Self>> {
        let (ops, mut wide) = (block.ops(), IndexSet::new());
        for &op in &ops {
            let is_fed = op.operands().iter().any(|operand| wide.contains(operand));
            let is_wide = match OpKind::of(op)? {
                OpKind::Elementwise(_) | OpKind::Transpose { .. } | OpKind::Reshape => is_fed,
                OpKind::DotGeneral(_) => !is_fed && starts_wide(op, machine),
                _ => false,
            };
            wide.extend(is_wide.then(|| op.result(0)));
        }
        let mut regions = Vec::new();
        while let Some(&first) = wide.last() {
            let (mut found, mut next) = (IndexSet::from([first]), 0);
            while let Some(&value) = found.get_index(next) {
                let users = value.uses().into_iter().flat_map(|used| used.op.results());
                let sources = value.producer().into_iter().flat_map(Op::operands);
                found.extend(users.chain(sources).filter(|it| wide.contains(it)));
                next += 1;
            }
            wide.retain(|value| !found.contains(value));
            regions.extend(Self::of(found, &ops));
        }
        Ok(regions)
    }

    fn of(wide: IndexSet<Value>, ops: &[Op]) -> Option<Self> {
        let users = wide.iter().flat_map(|value| value.uses()).map(|used| used.op);
        let sinks: IndexSet<_> =
            users.filter(|op| !op.results().iter().any(|it| wide.contains(it))).collect();
        let in_order = ops.iter().copied().filter(|op| sinks.contains(op)).collect_vec();
        (in_order.len() == sinks.len() && sinks.iter().any(|&op| is_product(op))).then_some(())?;
        let sinks = in_order.into_iter().map(|op| Some((op, summed(op, &wide)?)));
        Some(Self { sinks: sinks.collect::<Option<_>>()?, wide })
    }

    pub fn bytes(&self) -> usize {
        self.wide.iter().copied().map(bytes).max().unwrap_or(0)
    }
}

/// The blocks of `function` in which to look for regions.
pub fn blocks(function: Op) -> Vec<Block> {
    let inner = host_ops(function).into_iter().filter(|&op| is_control_flow(op));
    inner.flat_map(Op::regions).chain(function.regions()).collect()
}

pub fn is_product(op: Op) -> bool {
    Contraction::of(op).is_some()
}

/// Whether a dot takes little time for each of its many results, beside that to store them.
fn starts_wide(dot: Op, machine: &Machine) -> bool {
    Contraction::of(dot).is_some_and(|Contraction { m, n, k, accumulator, .. }| {
        let bytes = dot.result(0).shape().count().saturating_mul(accumulator.bytes() as i64);
        (SHORTEST_SUM..=LONGEST_REPEATED_SUM).contains(&k)
            && m.min(n) >= 2 * k.max(SHORTEST_SUM * 2)
            && bytes > machine.l2_bytes()
            && accumulator.is_float()
    })
}

/// The axes that `sink` sums, if chains can take whole rows along them.
fn summed(sink: Op, wide: &IndexSet<Value>) -> Option<Summed> {
    let read = sink.operands().into_iter().enumerate().filter(|it| wide.contains(&it.1));
    let starts = match OpKind::of(sink).ok()? {
        OpKind::Reduce { axes } => read.map(|(_, value)| (value, axes.clone())).collect(),
        OpKind::DotGeneral(mut dot) => {
            let ((side, value), product) = (read.exactly_one().ok()?, Contraction::of(sink)?);
            let narrows = 2 * product.reuse()[side] <= product.k && product.is_matrix_product();
            vec![(value, Some(dot.axes_mut(side)[1].clone()).filter(|_| narrows)?)]
        }
        _ => return None,
    };
    // The axes are those of one factor, and the other has rows enough.
    let has_rows = |(value, axes): (&Value, &Vec<usize>)| {
        let Some((OpKind::DotGeneral(dot), op)) = producer(*value) else { return true };
        let (shape, batch) = (value.shape(), dot.lhs_batch.len());
        let middle = batch + dot.lhs_free(op.operand(0).shape().rank()).len();
        let length: i64 = pick(shape.dims(), axes).iter().product();
        [batch..middle, middle..shape.rank()].iter().any(|it| axes.iter().all(|at| it.contains(at)))
            && length > 1
            && shape.count() / length >= length / LONGEST_ROW
    };
    follow(starts, wide).filter(|all| all.iter().all(has_rows))
}

/// Follows some axes of wide values back to the products that those come from.
pub fn follow(mut pending: Vec<(Value, Vec<usize>)>, wide: &IndexSet<Value>) -> Option<Summed> {
    let mut all = Summed::default();
    while let Some((value, axes)) = pending.pop() {
        let ((kind, op), shape) = (producer(value)?, value.shape());
        let axes = axes.into_iter().filter(|&axis| shape.dims()[axis] > 1).sorted().collect_vec();
        if let Some(known) = all.insert(value, axes.clone()) {
            (known == axes).then_some(())?;
            continue;
        }
        let from = match kind {
            OpKind::Transpose { permutation } => pick(&permutation, &axes),
            OpKind::Reshape => before_reshape(op.operand(0).shape().dims(), shape.dims(), &axes)?,
            _ => axes,
        };
        let sources = op.operands().into_iter().filter(|operand| wide.contains(operand));
        pending.extend(sources.map(|source| (source, from.clone())));
    }
    Some(all)
}

/// The axes of `from` that hold the same positions as `axes` of its reshape `to`, if any do.
fn before_reshape(from: &[i64], to: &[i64], axes: &[usize]) -> Option<Vec<usize>> {
    let span = |dims: &[i64], axis: usize| {
        let inner: i64 = dims[axis + 1..].iter().product();
        inner..inner * dims[axis]
    };
    let overlaps = |&own: &usize| {
        let own = span(from, own);
        axes.iter()
            .map(|&axis| span(to, axis))
            .any(|it| it.start.max(own.start) < it.end.min(own.end))
    };
    let found = (0..from.len()).filter(overlaps).collect_vec();
    let length = |dims: &[i64], axes: &[usize]| pick(dims, axes).iter().product::<i64>();
    (length(from, &found) == length(to, axes)).then_some(found)
}
