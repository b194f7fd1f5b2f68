//! The kernels that sort rows, or find the first elements that sorting would give.
//!
//! A kernel works out where each element of the result comes from, and then evaluates the inputs
//! at those positions. So an operand that is not compared is moved once, and an iota never.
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
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::keys::Keys;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::graph::{Graph, Node};
use crate::codegen::schedule::cpu::{Blocking, Method, Shared, SortNest};
use crate::types::ElementType;

/// More entries than any table has.
const ANY_ENTRY: i64 = 1 << 48;

pub fn emit(evaluator: &mut Evaluator, nest: &SortNest) {
    let keys = Keys::of(&nest.sort.comparator, &evaluator.graph.types(&nest.sort.inputs));
    match (nest.method, &keys) {
        (Method::Network(network), Some(keys)) => {
            Blocks::new(nest, keys, network, evaluator).emit(evaluator)
        }
        (Method::Tournament { group }, Some(keys)) => {
            Tournament::new(nest, keys, group, evaluator).emit(evaluator)
        }
        _ => merge::emit(nest, evaluator),
    }
}

/// One task's part of a row that threads share.
#[derive(Clone, Copy)]
struct Piece<'e> {
    /// Where the row starts in each table.
    base: Lanes<'e>,
    number: Lanes<'e>,
    /// Its first element, and the one after its last, which may be beyond the row.
    first: Lanes<'e>,
    end: Lanes<'e>,
}

impl<'e> Piece<'e> {
    /// Its share of the values of `var`.
    fn of(self, var: Var) -> Span<'e> {
        Span::Part(self.first, self.end.min(var.extent))
    }

    /// Runs `body` for each task, with the row bound.
    fn each(
        evaluator: &mut Evaluator<'e>,
        (nest, shared): (&SortNest, &Shared),
        body: &mut dyn FnMut(&mut Evaluator<'e>, Self),
    ) {
        let (row, piece) = (nest.sort.row, evaluator.graph.var(nest.pieces()));
        evaluator.each_task(&Blocking(vec![(row, 1), (piece, 1)]), &mut |evaluator, _, task| {
            evaluator.each(&[task.over(row, Role::Plain)], &mut |evaluator| {
                let (base, number) =
                    (evaluator.binding(row) * shared.length, evaluator.start(task, piece));
                let first = number * shared.piece;
                body(evaluator, Self { base, number, first, end: first + shared.piece });
            });
        });
    }
}

impl Sort {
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

    /// Writes a `span` of a row of each output. Its order is in a table from entry `start` on, and
    /// `source` gives the position in the inputs that an entry stands for.
    fn permute<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        start: Lanes<'e>,
        (span, most_lanes): (Span<'e>, i64),
        source: impl FnOnce(&mut Graph, Index) -> Node,
    ) {
        // Even a constant start is a variable, or a load from there could be hoisted above the sort.
        let first = evaluator.graph.var(ANY_ENTRY);
        let graph = &mut evaluator.graph;
        let source = source(graph, Index::from(first) + self.place);
        let position = graph.clamped(source, 0, self.along.extent - 1);
        let values = graph.substitute(&self.inputs, &[(self.along, position)]);
        let stores = izip!(&self.outputs, values)
            .map(|(output, value)| graph.store(output.memory, output.offset.clone(), value));
        let stores = stores.collect_vec();
        let lanes = evaluator.processor.machine.common_lanes(graph, &graph.reachable(&stores));
        let across = Loop { var: self.place, span, role: Role::Vector(lanes.min(most_lanes)) };
        let start = Loop { var: first, span: Span::At(start), role: Role::Plain };
        evaluator.each(&[start, across], &mut |evaluator| evaluator.write(&stores));
    }
}
