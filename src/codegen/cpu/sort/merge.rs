//! The general form of a sort: merging runs of one, two, four… elements, by any comparator.
//!
//! Invariant: the comparator only chooses which of two runs gives the next element. So whatever it
//! answers, the kernel takes the same steps and its result is a permutation.

use itertools::{Itertools, izip};

use super::{ANY_ENTRY, Piece, Sort};
use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, ceil_power_of_two};
use crate::codegen::graph::{Access, Expr, Memory, Node};
use crate::codegen::schedule::cpu::{SortNest, SortPhase};
use crate::types::ElementType;

/// Room for two rows, of which each pass reads one and writes the other.
struct Column {
    memory: Memory,
    ty: ElementType,
    value: Node,
}

struct Merge<'a> {
    sort: &'a Sort,
    lanes: i64,
    /// One for each input that is compared, and the last for their positions.
    columns: Vec<Column>,
}

/// The first of some entries, and the one after their last.
type Run<'e> = (Lanes<'e>, Lanes<'e>);

pub fn emit(nest: &SortNest, evaluator: &mut Evaluator) {
    let (sort, length) = (&nest.sort, nest.sort.along.extent);
    let mut values = sort.compared_inputs().iter().map(|&input| sort.inputs[input]).collect_vec();
    values.push(evaluator.graph.position(sort.along.into(), sort.position_type()));
    let column = |(at, value): (usize, Node)| {
        let ty = evaluator.graph.ty(value);
        // A run that is used up is still read, one element past its end.
        let own = || Memory::Scratch(evaluator.reserve((2 * length as usize + 1) * ty.bytes()));
        Column { memory: nest.shared.as_ref().map_or_else(own, |it| it.tables[0][at]), ty, value }
    };
    let merge = Merge {
        sort,
        lanes: nest.lanes,
        columns: values.into_iter().enumerate().map(column).collect(),
    };
    let (zero, passes) = (evaluator.number(0), ceil_power_of_two(length).ilog2());

    let Some(shared) = &nest.shared else {
        return evaluator.each_task(&nest.tasks, &mut |evaluator, _, task| {
            evaluator.each(&[task.over(sort.row, Role::Plain)], &mut |evaluator| {
                merge.sort_span(evaluator, zero, Span::Whole, passes);
                merge.finish(evaluator, zero, Span::Whole, passes);
            });
        });
    };
    Piece::each(evaluator, (nest, shared), &mut |evaluator, piece| match shared.phase {
        SortPhase::Start => {
            merge.sort_span(evaluator, piece.base, piece.of(sort.along), shared.piece.ilog2())
        }
        SortPhase::Merge => merge.shared_pass(evaluator, piece, shared.piece),
        _ => merge.finish(evaluator, piece.base, piece.of(sort.place), passes),
    });
}

impl Merge<'_> {
    /// Reads a `span` of the row whose columns start at `base`, and does its first `passes`.
    fn sort_span<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        base: Lanes<'e>,
        span: Span<'e>,
        passes: u32,
    ) {
        let (graph, var) = (&mut evaluator.graph, self.sort.along);
        let origin = graph.var(ANY_ENTRY);
        let store =
            |column: &Column| graph.store(column.memory, Index::from(origin) + var, column.value);
        let stores = self.columns.iter().map(store).collect_vec();
        let along = Loop { var, span, role: Role::Vector(self.lanes) };
        evaluator
            .bind(&[(origin, base)], |this| this.each(&[along], &mut |this| this.write(&stores)));

        let (first, end) = evaluator.limits(along);
        let all = (evaluator.number(0), evaluator.number(passes.into()), 1);
        evaluator.count(all, |evaluator, pass| {
            let pairs = (first >> (pass + 1), ((end - 1) >> (pass + 1)) + 1, 1);
            evaluator.count(pairs, |evaluator, pair| {
                let ([left, right], target) = self.pair(base, pass, pair);
                self.merge(evaluator, [left, right], target);
            });
        });
    }

    /// The two runs of `1 << pass` entries that make up a pair, and where they go.
    fn pair<'e>(
        &self,
        base: Lanes<'e>,
        pass: Lanes<'e>,
        pair: Lanes<'e>,
    ) -> ([Run<'e>; 2], Lanes<'e>) {
        let length = self.sort.along.extent;
        let (run, from) = (1 << pass, (pass & 1) * length);
        let (start, limit) = (base + from + pair * run * 2, base + from + length);
        let (middle, end) = ((start + run).min(limit), (start + run * 2).min(limit));
        ([(start, middle), (middle, end)], start + length - from * 2)
    }

    fn merge<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        [left, right]: [Run<'e>; 2],
        target: Lanes<'e>,
    ) {
        let (middle, end) = (left.1, right.1);
        let targets = (target, target + (middle - left.0) + (end - right.0), 1);
        evaluator.repeat(targets, vec![left.0.into(), right.0.into()], |evaluator, at, heads| {
            let (left, right) = (heads[0].part(), heads[1].part());
            let (first, second) = (self.load(evaluator, left), self.load(evaluator, right));
            let overtakes = self.sort.precedes(&evaluator.graph, &second, &first);
            let takes_right = left.eq(middle) | (right.lt(end) & overtakes);
            let taken = izip!(second, first).map(|(b, a)| Element::select(takes_right, b, a));
            self.store(evaluator, at, &taken.collect_vec());
            let step = takes_right.cast(ElementType::I64);
            vec![(left + 1 - step).into(), (right + step).into()]
        });
    }

    /// Writes one piece of the pass that the launch names, whose runs are at least a piece long.
    ///
    /// The pair of runs is halved until that piece is left. All tasks cut at the same places, so
    /// their parts never overlap, even if the comparator is no order.
    fn shared_pass<'e>(&self, evaluator: &mut Evaluator<'e>, piece: Piece<'e>, length: i64) {
        let pass = evaluator.scalar(0);
        let ([left, right], target) = self.pair(piece.base, pass, piece.first >> (pass + 1));
        let within = piece.first & ((2 << pass) - 1);
        let halvings = (evaluator.number(0), pass + 1 - i64::from(length.ilog2()), 1);
        let runs = [left.0, left.1, right.0, right.1].map(Element::from).to_vec();
        let runs = evaluator.repeat(halvings, runs, |evaluator, done, runs| {
            let ([a, a_end, b, b_end], half) =
                ([0, 1, 2, 3].map(|at| runs[at].part()), 1 << (pass - done));
            let count = half.min(a_end - a + (b_end - b));
            let from_left =
                self.merge_path(evaluator, [(a, a_end), (b, b_end)], count, pass - done + 1);
            let (a_cut, b_cut, is_later) =
                (a + from_left, b + count - from_left, (within & half).ne(0));
            let sides = [(a_cut, a), (a_end, a_cut), (b_cut, b), (b_end, b_cut)];
            sides.map(|(later, earlier)| is_later.select(later, earlier).into()).to_vec()
        });
        let [a, a_end, b, b_end] = [0, 1, 2, 3].map(|at| runs[at].part());
        self.merge(evaluator, [(a, a_end), (b, b_end)], target + within);
    }

    /// How many of the first `count` entries of a merge come from the left run, by so many bisections.
    fn merge_path<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        [left, right]: [Run<'e>; 2],
        count: Lanes<'e>,
        steps: Lanes<'e>,
    ) -> Lanes<'e> {
        let bounds = [(count - (right.1 - right.0)).max(0), count.min(left.1 - left.0)];
        let bounds = evaluator.repeat(
            (evaluator.number(0), steps, 1),
            bounds.map(Element::from).to_vec(),
            |evaluator, _, bounds| {
                let (low, high) = (bounds[0].part(), bounds[1].part());
                let middle = (low + high) >> 1;
                let first = self.load(evaluator, left.0 + middle);
                let second = self.load(evaluator, right.0 + (count - middle - 1).max(0));
                let takes_left =
                    low.lt(high) & !self.sort.precedes(&evaluator.graph, &second, &first);
                vec![
                    takes_left.select(middle + 1, low).into(),
                    takes_left.select(high, middle).into(),
                ]
            },
        );
        bounds[0].part()
    }

    /// Writes a `span` of the outputs, after so many `passes`.
    fn finish<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        base: Lanes<'e>,
        span: Span<'e>,
        passes: u32,
    ) {
        let Column { memory, ty, .. } = self.columns[self.columns.len() - 1];
        let start = base + i64::from(passes % 2) * self.sort.along.extent;
        self.sort.permute(evaluator, start, (span, self.lanes), |graph, entry| {
            graph.add(Expr::Load(Access::new(memory, entry)), ty)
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
        let var = evaluator.graph.var(ANY_ENTRY);
        let entries = self.columns.iter().map(|column| Access::new(column.memory, var.into()));
        evaluator.bind(&[(var, at)], |evaluator| body(evaluator, &entries.collect_vec()))
    }
}
