//! Removes work from a program, by many small rewrites.
//!
//! Invariant: every rewrite is exact. Floats keep their NaNs, infinities and signed zeros, so
//! `x + 0` stays, and no sum of floats is reassociated.
//!
//! A round sweeps the program once, meeting each op after its operands and what a rule builds right
//! away, and then removes dead code. A bounded number of rounds keeps the time linear.

mod algebra;
mod broadcast;
mod common;
mod control;
mod dead;
mod hoist;
mod indexing;
mod movement;
mod products;
mod ranges;
mod reductions;
mod sorts;
mod updates;

use common::Available;
pub use control::trips;
pub use dead::{has_effect, inputs, remove_dead_code};
use ranges::Ranges;

use super::analysis::constant::Constant;
use super::rewrite::array::{Array, values};
use super::rewrite::sweep::sweep;
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Entry, Op, Value};
use crate::types::{Result, Scalar, Shape};

/// A further round finds what a loop's or a dead user's going has uncovered. Few programs need four.
const MAX_ROUNDS: usize = 8;

pub fn run(module: Op) -> Result<()> {
    in_rounds(module, false)
}

/// Makes no two values one, and moves nothing, so that what is apart can be sharded apart.
pub fn without_sharing(module: Op) -> Result<()> {
    in_rounds(module, true)
}

fn in_rounds(module: Op, keeps_apart: bool) -> Result<()> {
    if !Settings::of(module)?.optimize {
        return Ok(());
    }
    let body = Entry::of(module)?.body;
    for _ in 0..MAX_ROUNDS {
        let mut round = Round { keeps_apart, ..Round::default() };
        round.simplify(body)?;
        if !(remove_dead_code(body)? | round.has_changed) {
            break;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Round {
    available: Available,
    ranges: Ranges,
    keeps_apart: bool,
    has_changed: bool,
}

/// The op that a rule looks at. A rule builds at `cursor`, and gives what replaces the results.
#[derive(Clone, Copy)]
struct Site<'a> {
    cursor: Cursor,
    op: Op,
    ranges: &'a Ranges,
}

impl Site<'_> {
    fn operand(self, position: usize) -> Array {
        self.cursor.wrap(self.op.operand(position))
    }

    fn operands(self) -> Vec<Array> {
        self.cursor.wrap_all(&self.op.operands())
    }

    /// The shape of the first result.
    fn shape(self) -> Shape {
        self.op.result(0).shape()
    }
}

impl Round {
    fn simplify(&mut self, block: Block) -> Result<()> {
        self.available.enter();
        sweep(block, |op| self.visit(op))?;
        self.available.leave();
        Ok(())
    }

    fn visit(&mut self, op: Op) -> Result<()> {
        let kind = OpKind::of(op)?;
        if op.result_count() > 0 && op.is_unused() && !dead::has_effect(op) {
            op.erase();
            return Ok(());
        }
        self.available.localize_operands(op)?;
        self.ranges.infer(op, &kind);
        let site = Site { cursor: Cursor::before(op), op, ranges: &self.ranges };
        if let Some(results) = rewrite(site, &kind) {
            self.has_changed = true;
            op.replace_with(&results);
            return Ok(());
        }

        match kind {
            OpKind::While | OpKind::Case => {
                self.has_changed |= control::forward_unchanged(op);
                self.ranges.extend(control::counter_ranges(op));
                op.regions().into_iter().try_for_each(|region| self.simplify(region))?;
                self.has_changed |=
                    kind == OpKind::While && !self.keeps_apart && hoist::invariants(op)?;
            }
            _ => {
                // Any other region must stay closed, so it is told of nothing outside.
                for region in op.regions() {
                    let mut inner = Self::default();
                    inner.simplify(region)?;
                    self.has_changed |= inner.has_changed;
                }
                if !self.keeps_apart
                    && let Some(earlier) = self.available.find_or_add(op, kind)?
                {
                    self.has_changed = true;
                    op.replace_with(&earlier.results());
                }
            }
        }
        Ok(())
    }
}

fn rewrite(site: Site, kind: &OpKind) -> Option<Vec<Value>> {
    use OpKind::*;
    let results = match kind {
        Constant(_) | CustomCall(_) | OptimizationBarrier | Empty | Shard(_) => return None,
        Case => return control::known_branch(site),
        While => return control::unroll(site),
        _ if site.op.results().first()?.ty().shape()?.count() == 0 => {
            site.op.results().iter().map(|empty| site.cursor.full(&empty.shape(), 0)).collect()
        }
        Reduce { axes } => reductions::reduce(site, axes)?,
        ReduceWindow(window) => reductions::window(site, window)?,
        &Sort { axis, .. } => sorts::sort(site, axis)?,
        Scatter(scatter) => indexing::scatter(site, &scatter.indexing)?,
        _ => vec![fold(site, kind).or_else(|| rewrite_one(site, kind))?],
    };
    Some(values(results))
}

/// The rules of the ops that have one result.
fn rewrite_one(site: Site, kind: &OpKind) -> Option<Array> {
    use OpKind::*;
    match kind {
        &Elementwise(function) => algebra::rewrite(site, function)
            .or_else(|| updates::rewrite(site, function))
            .or_else(|| broadcast::compute_before(site, function)),
        BroadcastInDim { axes } => broadcast::compose(site, axes),
        Reshape => movement::reshape(site),
        Transpose { permutation } => movement::transpose(site, permutation)
            .or_else(|| products::transposed(site, permutation)),
        Slice(axes) => movement::slice(site, axes),
        Pad(axes) => movement::pad(site, axes),
        Reverse { axes } => movement::reverse(site, axes),
        &Concatenate { axis } => movement::concatenate(site, axis),
        DynamicSlice { sizes } => indexing::dynamic_slice(site, sizes),
        DynamicUpdateSlice => indexing::dynamic_update(site),
        Gather(gather) => indexing::gather(site, gather),
        DotGeneral(dot) => products::dot(site, dot),
        Convolution(convolution) => products::convolution(site, convolution),
        _ => None,
    }
}

/// The constant that the op gives, if its range or its operands settle that.
fn fold(site: Site, kind: &OpKind) -> Option<Array> {
    if site.op.result_count() != 1 {
        return None;
    }
    if let Some(number) = site.ranges.of(site.op.result(0)).and_then(ranges::Range::point) {
        return Some(site.cursor.wrap(site.cursor.splat(&site.shape(), Scalar::Integer(number))));
    }
    let operands: Vec<_> =
        site.op.operands().into_iter().map(Constant::of).collect::<Option<_>>()?;
    // An iota, or a broadcast of a few elements, is cheaper to compute than to load.
    let is_growth = match kind {
        OpKind::BroadcastInDim { .. } => site.op.operand(0).as_splat().is_none(),
        _ => operands.is_empty(),
    };
    let folded = Constant::fold(kind, &operands, site.shape()).filter(|_| !is_growth)?;
    Some(site.cursor.wrap(folded.build(site.cursor)))
}

/// Whether nothing else needs `value`, so that a rule may compute something in its place.
fn has_one_use(value: Value) -> bool {
    value.uses().len() == 1
}
