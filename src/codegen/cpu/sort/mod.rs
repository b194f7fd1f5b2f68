//! The kernels that sort rows, or find the first elements that sorting would give.
//!
//! A kernel works out where each element of the result comes from, and then evaluates the inputs
//! at those positions. So an operand that is not compared is moved once, and an iota never.
//!
//! Invariant: every sort is stable, whether or not the op asks for that.

mod merge;

use itertools::{Itertools, izip};

use super::evaluate::{Evaluator, Loop, Role};
use super::grid::{Grid, wanted_tasks};
use crate::codegen::graph::{Access, Function, Nest, Node, Step};
use crate::codegen::index::{Index, Var};
use crate::codegen::scalarize::{Scalarizer, Source};
use crate::ir::Op;
use crate::ir::ops::{Direction, Elementwise};
use crate::types::ElementType::{self, Bool, I32, I64};
use crate::types::Result;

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
        merge::emit(self, evaluator)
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

    /// Writes a row of each output, from the position in the inputs that `source` gives for it.
    fn permute(&self, evaluator: &mut Evaluator, source: Node) {
        let graph = &mut evaluator.graph;
        let position = graph.clamped(source, 0, self.along.extent - 1);
        let values = graph.substitute(&self.inputs, &[(self.along, position)]);
        let stores = izip!(&self.outputs, values)
            .map(|(output, value)| graph.store(output.memory, output.offset.clone(), value));
        let stores = stores.collect_vec();
        let across = in_lanes(evaluator, self.place, &stores);
        evaluator.each(&[across], &mut |evaluator| evaluator.write(&stores));
    }
}

/// The loop over `var` that computes `roots` a register at a time.
fn in_lanes<'e>(evaluator: &Evaluator<'e>, var: Var, roots: &[Node]) -> Loop<'e> {
    let Evaluator { graph, machine, .. } = evaluator;
    Loop::whole(var, Role::Lanes(machine.common_width(graph, &graph.reachable(roots))))
}
