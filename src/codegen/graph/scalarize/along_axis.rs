//! Scans and sorts, whose results cannot be computed one by one.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::{Scalarizer, Source, each};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Combiner, Expr, Function, Graph, Nest, Node, Step};
use crate::ir::Op;
use crate::ir::ops::{Direction, Elementwise};
use crate::types::ElementType::{self, Bool, I32, I64};
use crate::types::Result;

/// A shorter scan keeps the order of its steps, as users expect of small sums.
pub const SHORTEST_REORDERED_SCAN: i64 = 32;

/// Stores of a scan's inputs, each where its prefix belongs.
#[derive(Clone)]
pub struct Scan {
    /// Over the other axes.
    pub nest: Nest,
    pub along: Var,
    pub combiner: Combiner,
    /// The types of the results. The inputs and the combiner may have wider ones.
    pub types: Vec<ElementType>,
}

impl Scan {
    pub(super) fn read(
        scalarizer: &mut Scalarizer,
        op: Op,
        axis: usize,
        reverse: bool,
    ) -> Result<Self> {
        let shape = op.result(0).shape();
        let mut others = shape.dims().to_vec();
        let along = scalarizer.graph.var(others.remove(axis));
        let (vars, mut index) = scalarizer.graph.sweep(&others);
        index.insert(
            axis,
            if reverse { Index::from(along) * -1 + (along.extent - 1) } else { along.into() },
        );
        let mut inputs = each(scalarizer, &op.operands(), &index)?;
        let (types, mut combiner) =
            (scalarizer.graph.types(&inputs), Combiner::read(op.region(0))?);
        if let Some(wide) = combiner.widened(&types, along.extent) {
            scalarizer.graph.widen(&mut inputs);
            combiner = wide;
        }
        let store = |(position, input)| {
            let output = scalarizer.output(position);
            scalarizer.graph.store(output, Index::linear(&index, shape.dims()), input)
        };
        let roots = inputs.into_iter().enumerate().map(store).collect();
        let nest = scalarizer.graph.fit_loops(Nest { vars, roots });
        Ok(Self { nest, along, combiner, types })
    }

    /// The outputs and the inputs in the stores of a scan.
    pub fn split(graph: &Graph, stores: &[Node]) -> (Vec<Access>, Vec<Node>) {
        let parts = |&root: &Node| match graph.expr(root) {
            Expr::Store(access, values) => (access.clone(), values[0]),
            _ => unreachable!("the roots of a scan are stores"),
        };
        stores.iter().map(parts).unzip()
    }
}

#[derive(Clone)]
pub struct Sort {
    /// Over all the other axes.
    pub row: Var,
    /// Along a row of the inputs.
    pub along: Var,
    /// Along a row of the outputs, which for a top-k is shorter.
    pub place: Var,
    pub inputs: Vec<Node>,
    pub outputs: Vec<Access>,
    /// Takes two elements of each input in turn.
    pub comparator: Rc<Function>,
}

impl Sort {
    pub(super) fn read(scalarizer: &mut Scalarizer, op: Op, axis: usize) -> Result<Self> {
        Self::with_comparator(scalarizer, op, axis, Function::read(op.region(0))?)
    }

    /// A top-k is the start of a descending sort of the operand and its positions.
    pub(super) fn read_top_k(scalarizer: &mut Scalarizer, op: Op) -> Result<Self> {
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
        Ok(Self { row, along, place, inputs, outputs, comparator: comparator.into() })
    }

    pub fn position_type(&self) -> ElementType {
        if self.along.extent <= i32::MAX.into() { I32 } else { I64 }
    }

    /// The inputs that the comparator reads.
    pub fn compared_inputs(&self) -> Vec<usize> {
        let function = &self.comparator;
        let operands = function.steps.iter().flat_map(|step| match step {
            Step::Apply(_, _, operands) => &operands[..],
            Step::Constant(..) => &[],
        });
        let arguments = operands.chain(&function.results).filter(|&&at| at < function.arguments);
        arguments.map(|argument| argument / 2).sorted().dedup().collect()
    }

    /// What the comparator says of two records, which start with the inputs that it reads.
    pub fn precedes<'e>(&self, graph: &Graph, a: &[Element<'e>], b: &[Element<'e>]) -> Lanes<'e> {
        let emitter = a[0].parts()[0].emitter();
        let unread = |&input| [Element::constant(emitter, graph.ty(input), 0); 2];
        let mut pairs = self.inputs.iter().map(unread).collect_vec();
        for (input, &a, &b) in izip!(self.compared_inputs(), a, b) {
            pairs[input] = [a, b];
        }
        self.comparator.emit(emitter, pairs.as_flattened())[0].part()
    }
}
