//! The kernels that sort rows, or find the first elements that sorting would give.
//!
//! A kernel works out where each element of the result comes from, and then evaluates the inputs
//! at those positions. So an operand that is not compared is moved once, and an iota never.
//!
//! If the comparator orders by `keys`, they are packed into `record`s, and `blocks` of those go
//! through a vector `network`; a few of many are found by a `tournament`. Any other comparator,
//! and all at `-O0` or in frugal code, gets a `merge` sort.
//!
//! Invariant: every sort is stable, whether or not the op asks for that.

mod blocks;
mod merge;
mod network;
mod record;
mod tournament;

use itertools::{Itertools, izip};

use self::blocks::Blocks;
use self::tournament::Tournament;
use super::evaluate::{Evaluator, Loop, Role, Span};
use super::grid::{Grid, wanted_tasks};
use super::lanes::Machine;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::keys::Keys;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::graph::{Graph, Nest, Node};
use crate::types::ElementType::{self, I32, I64};

/// A network's code grows with the number of keys, and a merge's hardly does.
const MOST_KEYS: usize = 4;

impl Sort {
    /// Emits the sort, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let types = self.inputs.iter().map(|&input| evaluator.graph.ty(input)).collect_vec();
        let keys = Keys::of(&self.comparator, &types).filter(|keys| {
            let is_in_range = self.along.extent > 1 && self.position_type() == I32;
            let Machine { optimize, is_frugal, .. } = evaluator.machine;
            // Without a total order, a merge would leave NaNs elsewhere than a network does.
            let is_merged = is_frugal && keys.keys.iter().all(|key| !key.joins_zeros);
            optimize && !is_merged && is_in_range && keys.keys.len() <= MOST_KEYS
        });
        let Some(keys) = keys else { return merge::emit(self, evaluator) };
        let blocks = Blocks::new(self, &keys, evaluator);
        match Tournament::new(self, &keys, evaluator) {
            Some(tournament) if tournament.cost() < blocks.cost() => tournament.emit(evaluator),
            _ => blocks.emit(evaluator),
        }
    }

    /// The ranks of the keys in the current tile.
    fn ranks<'e>(&self, evaluator: &mut Evaluator<'e>, keys: &Keys) -> Vec<Lanes<'e>> {
        let lanes = evaluator.lane_count(&[self.along]);
        let ranks = keys.ranks(evaluator.emitter, &evaluator.values(&self.inputs, 0));
        ranks.into_iter().map(|rank| rank.splat(lanes)).collect()
    }

    /// The positions in the current tile, as integers of the given type.
    fn positions<'e>(&self, evaluator: &Evaluator<'e>, ty: ElementType) -> Lanes<'e> {
        let lanes = evaluator.lane_count(&[self.along]);
        evaluator.emitter.iota(ty, lanes) + evaluator.binding(self.along).cast(ty)
    }

    /// The tasks for blocks of `rows` rows, if ordering a row takes `work` scalar instructions.
    fn tasks(&self, evaluator: &Evaluator, rows: i64, work: i64) -> Grid {
        let reading = Nest { vars: vec![self.row, self.along], roots: self.inputs.clone() };
        let work = work.saturating_mul(self.row.extent);
        let work = work.saturating_add(evaluator.graph.work(&reading));
        let wanted = if evaluator.machine.optimize { wanted_tasks(work) } else { 1 };
        Grid::of([(self.row, rows)], wanted)
    }

    fn position_type(&self) -> ElementType {
        if self.along.extent <= i32::MAX.into() { I32 } else { I64 }
    }

    /// Writes a row of each output. Its order is in scratch memory from entry `start` on, and
    /// `source` gives the position in the inputs that an entry stands for.
    fn permute<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        start: Lanes<'e>,
        source: impl FnOnce(&mut Graph, Index) -> Node,
    ) {
        // Even a constant start is a variable, or a load from there could be hoisted above the sort.
        let first = evaluator.graph.var(evaluator.reserved_bytes() as i64);
        let graph = &mut evaluator.graph;
        let source = source(graph, Index::from(first) + self.place);
        let position = graph.clamped(source, 0, self.along.extent - 1);
        let values = graph.substitute(&self.inputs, &[(self.along, position)]);
        let stores = izip!(&self.outputs, values)
            .map(|(output, value)| graph.store(output.memory, output.offset.clone(), value));
        let stores = stores.collect_vec();
        let across = in_lanes(evaluator, self.place, &stores);
        let start = Loop { var: first, span: Span::At(start), role: Role::Plain };
        evaluator.each(&[start, across], &mut |evaluator| evaluator.write(&stores));
    }
}

/// The loop over `var` that computes `roots` a register at a time.
fn in_lanes<'e>(evaluator: &Evaluator<'e>, var: Var, roots: &[Node]) -> Loop<'e> {
    let Evaluator { graph, machine, .. } = evaluator;
    Loop::whole(var, Role::Lanes(machine.common_width(graph, &graph.reachable(roots))))
}
