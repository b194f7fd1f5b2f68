//! The kernels that sort rows, or find the first elements that sorting would give.
//!
//! A kernel works out where each element of the result comes from, and then evaluates the inputs
//! at those positions. So an operand that is not compared is moved once, and an iota never.
//!
//! If the comparator orders by `keys`, they are packed into `record`s, and `blocks` of those go
//! through a vector `network`; a few of many are found by a `tournament`. Any other comparator,
//! and all at `-O0`, gets a `merge` sort.
//!
//! Invariant: every sort is stable, whether or not the op asks for that.

mod blocks;
mod keys;
mod merge;
mod network;
mod record;
mod tournament;

use itertools::{Itertools, izip};

use self::blocks::Blocks;
use self::keys::Keys;
use self::tournament::Tournament;
use super::evaluate::{Evaluator, Loop, Role, Span};
use super::grid::{Grid, wanted_tasks};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::{Access, Function, Graph, Nest, Node, Step};
use crate::codegen::index::{Index, Var};
use crate::codegen::scalarize::{Scalarizer, Source};
use crate::ir::Op;
use crate::ir::ops::{Direction, Elementwise};
use crate::types::ElementType::{self, Bool, I32, I64};
use crate::types::Result;

/// A network's code grows with the number of keys, and a merge's hardly does.
const MOST_KEYS: usize = 4;

pub struct Sort {
    /// Over all the other axes.
    row: Var,
    /// Along a row of the inputs.
    along: Var,
    /// Along a row of the outputs, which for a top-k is shorter.
    place: Var,
    inputs: Vec<Node>,
    outputs: Vec<Access>,
    /// Takes two elements of each input in turn.
    comparator: Function,
}

impl Sort {
    pub fn read(scalarizer: &mut Scalarizer, op: Op, axis: usize) -> Result<Self> {
        Self::with_comparator(scalarizer, op, axis, Function::read(op.region(0))?)
    }

    /// A top-k is the start of a descending sort of the operand and its positions.
    pub fn read_top_k(scalarizer: &mut Scalarizer, op: Op) -> Result<Self> {
        let greater = Elementwise::Compare { direction: Direction::Gt, total_order: true };
        let steps = vec![Step::Apply(Bool, greater, vec![0, 1])];
        let comparator = Function { arguments: 4, steps, results: vec![4] };
        let axis = op.operand(0).shape().dims().len() - 1;
        let mut sort = Self::with_comparator(scalarizer, op, axis, comparator)?;
        sort.inputs.push(scalarizer.graph.position(sort.along.into(), I32));
        Ok(sort)
    }

    fn with_comparator(
        scalarizer: &mut Scalarizer,
        op: Op,
        axis: usize,
        comparator: Function,
    ) -> Result<Self> {
        let (mut others, result) = (op.operand(0).shape().dims().to_vec(), op.result(0).shape());
        let along = scalarizer.graph.var(others.remove(axis));
        let place = scalarizer.graph.var(result.dims()[axis]);
        let row = scalarizer.graph.var(others.iter().product());
        let index = |var: Var| {
            let mut index = Index::from(row).unravel(&others);
            index.insert(axis, var.into());
            index
        };
        let input = |operand| scalarizer.element(operand, &index(along));
        let inputs = op.operands().into_iter().map(input).collect::<Result<_>>()?;
        let offset = Index::linear(&index(place), result.dims());
        let output = |position| Access::new(scalarizer.output(position), offset.clone());
        let outputs = (0..op.result_count()).map(output).collect();
        Ok(Self { row, along, place, inputs, outputs, comparator })
    }

    /// Emits the sort, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let types = self.inputs.iter().map(|&input| evaluator.graph.ty(input)).collect_vec();
        let keys = Keys::of(&self.comparator, &types).filter(|keys| {
            let is_in_range = self.along.extent > 1 && self.position_type() == I32;
            evaluator.machine.optimize && is_in_range && keys.keys.len() <= MOST_KEYS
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
        let first = evaluator.graph.var(evaluator.scratch_bytes() as i64);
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
