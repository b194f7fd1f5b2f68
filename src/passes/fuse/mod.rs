//! Gathers ops into `loom.fusion`s, each of which becomes one kernel.
//!
//! A block is walked from its end, so that when an op is reached, it is known which fusions read
//! it and at which indices. It then joins them, becomes a further result of the first of them, or
//! starts a fusion of its own.
//!
//! Invariant: a fusion stands where its last op stood, and all who read its results come later.
//! So fusing never makes a cycle.

mod build;
mod cost;
mod group;
mod sink;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use self::cost::is_free;
use self::cost::{Class, CostModel, OpCost};
use self::group::Group;
use super::simplify;
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::TRIPS;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Block, Cursor, Entry, Op, Opcode, Use, Value};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    fuse_block(Entry::of(module)?.body, settings.optimize, CostModel::new(&settings))
}

fn fuse_block(block: Block, optimize: bool, model: CostModel) -> Result<()> {
    if optimize {
        sink::into(block, model)?;
    }
    for op in block.ops() {
        if let OpKind::Concatenate { axis } = OpKind::of(op)? {
            narrow(op, axis, model.most_values);
        }
        // Fusions will hide the counter.
        if let Some(trips) = simplify::trips(op).filter(|_| optimize) {
            op.set_attribute(TRIPS, Attr::i64(op.context(), trips));
        }
        if matches!(OpKind::of(op)?, OpKind::While | OpKind::Case) {
            op.regions().into_iter().try_for_each(|region| fuse_block(region, optimize, model))?;
        }
    }
    let ops = block.ops();
    let mut planner = Planner {
        block,
        optimize,
        model,
        positions: ops.iter().copied().zip(0..).collect(),
        costs: cost::costs(&ops, model)?,
        groups: Vec::new(),
        readers: FxHashMap::default(),
    };
    ops.iter().rev().try_for_each(|&op| planner.place(op))?;
    planner.groups.iter().try_for_each(build::fusion)?;
    for op in ops.into_iter().rev() {
        if op.is(Opcode::OptimizationBarrier) {
            op.replace_with(&op.operands());
        } else if planner.costs.contains_key(&op) && op.is_unused() {
            op.erase();
        }
    }
    Ok(())
}

/// Leaves a concatenation with no more than `most` operands, by joining runs of them first.
fn narrow(op: Op, axis: usize, most: usize) {
    while op.operand_count() > most {
        let join = |run: &[Value]| Cursor::before(op).concatenate(run, axis);
        op.set_operands(&op.operands().chunks(most).map(join).collect_vec());
    }
}

/// Whether `op` computes an integer from scalars, which a loop hands on to its next trip.
fn is_next_count(op: Op) -> bool {
    let (result, block) = (op.result(0), op.block());
    op.parent().is_some_and(|outer| outer.is(Opcode::While))
        && sink::is_scalar_integer(result)
        && op.operands().into_iter().all(sink::is_scalar_integer)
        && result.uses().iter().any(|used| Some(used.op) == block.and_then(Block::terminator))
}

struct Planner {
    block: Block,
    optimize: bool,
    model: CostModel,
    positions: FxHashMap<Op, usize>,
    /// One for each op that can be part of a fusion.
    costs: FxHashMap<Op, OpCost>,
    /// The last in the block comes first.
    groups: Vec<Group>,
    /// The groups with a member that has the value as an operand.
    readers: FxHashMap<Value, IndexSet<usize>>,
}

impl Planner {
    fn place(&mut self, op: Op) -> Result<()> {
        let Some(&cost) = self.costs.get(&op) else { return Ok(()) };
        let results = op.results();
        let readers = results.iter().filter_map(|result| self.readers.get(result)).flatten();
        let mut readers = readers.copied().sorted().dedup().collect_vec();
        let uses = results.iter().flat_map(|result| result.uses());
        let first_outside_use = uses.filter_map(|used| self.position_if_outside(used)).min();
        let is_needed_outside = first_outside_use.is_some();

        let may_duplicate = match readers.len() {
            _ if !self.optimize => false,
            _ if is_needed_outside => cost.is_generated,
            0 | 1 => true,
            _ => cost.is_worth_repeating,
        };
        if may_duplicate {
            let ways = readers.iter().map(|&group| self.groups[group].way_in(op, cost));
            if let Some(ways) = ways.collect::<Option<Vec<_>>>() {
                for (group, way) in readers.drain(..).zip(ways) {
                    self.groups[group].absorb(op, cost, way)?;
                    self.note_member(op, group);
                }
            }
        }
        // A constant needs no kernel to be in memory.
        if readers.is_empty() && !is_needed_outside || op.is(Opcode::Constant) {
            return Ok(());
        }

        let stays_apart = self.model.has_host_counters && is_next_count(op);
        if let Some(&first) = readers.last().filter(|_| self.optimize && !stays_apart) {
            let host = &mut self.groups[first];
            let is_in_time =
                first_outside_use.is_none_or(|used| used > self.positions[&host.root()]);
            if is_in_time && host.try_multi_output(op, cost)? {
                self.note_member(op, first);
                return Ok(());
            }
        }
        self.groups.push(Group::new(op, cost, self.model)?);
        self.note_member(op, self.groups.len() - 1);
        Ok(())
    }

    fn note_member(&mut self, op: Op, group: usize) {
        for (position, operand) in op.operands().into_iter().enumerate() {
            if !self.is_updated(Use { op, position }) {
                self.readers.entry(operand).or_default().insert(group);
            }
        }
    }

    /// Whether the operand is an array that its op updates in place.
    fn is_updated(&self, Use { op, position }: Use) -> bool {
        self.costs[&op].class == Class::InPlace && position < op.result_count()
    }

    /// Where in the block a use is, if it needs its value in memory whatever is fused.
    fn position_if_outside(&self, used: Use) -> Option<usize> {
        let is_inside = self.costs.contains_key(&used.op) && !self.is_updated(used);
        used.op.ancestor_in(self.block).filter(|_| !is_inside).map(|op| self.positions[&op])
    }
}
