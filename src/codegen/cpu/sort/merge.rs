//! The general form of a sort: merging runs of one, two, four… elements, by any comparator.
//!
//! Invariant: the comparator only chooses which of two runs gives the next element. So whatever it
//! answers, the kernel takes the same steps and its result is a permutation.

use itertools::{Itertools, izip};

use super::{Sort, in_lanes};
use crate::codegen::cpu::evaluate::{Evaluator, Role};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::ceil_power_of_two;
use crate::codegen::graph::{Access, Expr, Memory};
use crate::types::ElementType;

/// Instructions for each element of each pass, besides the comparator's.
const STEP_COST: i64 = 20;

/// Room for two rows, of which each pass reads one and writes the other.
struct Column {
    memory: Memory,
    ty: ElementType,
}

struct Merge<'a> {
    sort: &'a Sort,
    /// One for each input that is compared, and the last for their positions.
    columns: Vec<Column>,
}

/// Emits the sort, and gives the number of tasks.
pub fn emit(sort: &Sort, evaluator: &mut Evaluator) -> i64 {
    let length = sort.along.extent;
    let passes = i64::from(ceil_power_of_two(length).ilog2());
    let compared = sort.compared_inputs();
    let mut values = compared.iter().map(|&input| sort.inputs[input]).collect_vec();
    values.push(evaluator.graph.position(sort.along.into(), sort.position_type()));
    let (mut columns, mut stores) = (Vec::new(), Vec::new());
    for value in values {
        let ty = evaluator.graph.ty(value);
        // A run that is used up is still read, one element past its end.
        let memory = Memory::Scratch(evaluator.reserve((2 * length as usize + 1) * ty.bytes()));
        stores.push(evaluator.graph.store(memory, sort.along.into(), value));
        columns.push(Column { memory, ty });
    }
    let Column { memory, ty } = columns[compared.len()];
    let merge = Merge { sort, columns };

    let step = STEP_COST + sort.comparator.steps.len() as i64;
    let grid = sort.tasks(evaluator, 1, length.saturating_mul(passes * step));
    grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, block| {
        evaluator.each(&[block.over(sort.row, Role::Plain)], &mut |evaluator| {
            let along = in_lanes(evaluator, sort.along, &stores);
            evaluator.each(&[along], &mut |evaluator| evaluator.write(&stores));
            let all = (evaluator.number(0), evaluator.number(passes), 1);
            evaluator.count(all, |evaluator, pass| merge.pass(evaluator, pass));
            sort.permute(evaluator, evaluator.number(passes % 2 * length), |graph, entry| {
                graph.add(Expr::Load(Access::new(memory, entry)), ty)
            });
        });
    });
    grid.count()
}

impl Merge<'_> {
    /// Joins each two runs of `1 << pass` elements.
    fn pass<'e>(&self, evaluator: &mut Evaluator<'e>, pass: Lanes<'e>) {
        let length = self.sort.along.extent;
        let (run, from) = (1 << pass, (pass & 1) * length);
        let (limit, distance) = (from + length, length - from * 2);
        let pairs = (((length - 1) >> pass) >> 1) + 1;
        evaluator.count((evaluator.number(0), pairs, 1), |evaluator, pair| {
            let start = from + pair * run * 2;
            let (middle, end) = ((start + run).min(limit), (start + run * 2).min(limit));
            let heads = vec![start.into(), middle.into()];
            evaluator.repeat((start, end, 1), heads, |evaluator, at, heads| {
                let (left, right) = (heads[0].part(), heads[1].part());
                let (first, second) = (self.load(evaluator, left), self.load(evaluator, right));
                let overtakes = self.sort.precedes(&evaluator.graph, &second, &first);
                let takes_right = left.eq(middle) | (right.lt(end) & overtakes);
                let taken = izip!(second, first).map(|(b, a)| Element::select(takes_right, b, a));
                self.store(evaluator, at + distance, &taken.collect_vec());
                let step = takes_right.cast(ElementType::I64);
                vec![(left + 1 - step).into(), (right + step).into()]
            });
        });
    }

    fn load<'e>(&self, evaluator: &mut Evaluator<'e>, at: Lanes<'e>) -> Vec<Element<'e>> {
        self.with_entry(evaluator, at, |evaluator, entries| {
            let load = |(entry, column): (_, &Column)| evaluator.load(entry, column.ty, 0);
            izip!(entries, &self.columns).map(load).collect()
        })
    }

    fn store<'e>(&self, evaluator: &mut Evaluator<'e>, at: Lanes<'e>, values: &[Element<'e>]) {
        self.with_entry(evaluator, at, |evaluator, entries| {
            izip!(entries, values).for_each(|(entry, &value)| evaluator.store(entry, &[value], 0));
        });
    }

    /// Runs `body` with the place of entry `at` in each column.
    fn with_entry<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        at: Lanes<'e>,
        body: impl FnOnce(&mut Evaluator<'e>, &[Access]) -> T,
    ) -> T {
        let var = evaluator.graph.var(2 * self.sort.along.extent + 1);
        let entries = self.columns.iter().map(|column| Access::new(column.memory, var.into()));
        evaluator.bind(&[(var, at)], |evaluator| body(evaluator, &entries.collect_vec()))
    }
}
