//! Reductions. Their order depends on the shapes and the target, never on the threads.
//!
//! A fold that differs from lane to lane keeps a vector of totals, and takes its steps in order.
//! One that does not may use the lanes for its own steps, and joins them at the end.

use itertools::{Itertools, izip};

use super::blocks::{Blocked, PRODUCT_BLOCK, SUM_BLOCK};
use super::{Evaluator, Loop, Processor, Role, Span};
use crate::codegen::element::{self, Element};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::{Expr, Fold, Node};
use crate::types::ElementType;

/// The running totals of a fold: each member for the first row, then for the second, and so on.
type Totals<'e> = Vec<Element<'e>>;

/// A fold that is being emitted.
struct OpenFold<'a, 'e> {
    fold: &'a Fold,
    /// Totals that change nothing, to fill spare lanes and to start a block with. Where none are
    /// known they are the initial values, which the specification lets a fold use at will.
    neutral: Totals<'e>,
    /// Loads whose addresses are prefetched at each step.
    ahead: &'a [Node],
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// The members of the fold at `node`, for each row.
    pub(super) fn fold(&mut self, node: Node, fold: &Fold) -> Vec<Vec<Element<'e>>> {
        let vars = self.graph.vars(node).to_vec();
        let (rows, outer_lanes) = (self.rows(&vars), self.lanes(&vars));
        let own = self.processor.lanes_for(fold).filter(|_| outer_lanes.is_none());
        let lanes = outer_lanes.or(own).map_or(1, |(_, count)| count);

        let plain = fold.vars.iter().filter(|&&var| own.is_none_or(|(own, _)| own != var));
        let role = |var| self.processor.rows_for(var).map_or(Role::Plain, Role::Unroll);
        let loops = plain.map(|&var| Loop::whole(var, role(var)));
        let mut loops = loops.sorted_by_key(|it| it.role.depth()).collect_vec();
        loops.extend(own.map(|(var, count)| Loop::whole(var, Role::Vector(count as i64))));
        loops.sort_by_key(|it| {
            own.is_some()
                && it.role == Role::Plain
                && self.graph.picks_halves(&fold.inputs, &fold.vars, it.var)
        });

        let initial = (0..rows).flat_map(|row| self.values(&fold.initial, row)).collect_vec();
        let types = initial.iter().map(|element| element.ty()).collect_vec();
        let identity = fold.combiner.identity(self.emitter, &types[..fold.inputs.len()]);
        let splat =
            |totals: &[Element<'e>]| totals.iter().map(|total| total.splat(lanes)).collect_vec();
        let unrolled = self.scope().rows.filter(|(var, _)| vars.contains(var));
        let ahead =
            own.map(|(var, _)| self.processor.ahead_of(&mut self.graph, fold, unrolled, var));
        let ahead = ahead.unwrap_or_default();
        let sweep = OpenFold {
            fold,
            ahead: &ahead,
            neutral: splat(&identity.map_or_else(|| initial.clone(), |one| one.repeat(rows))),
        };

        let start = if own.is_some() { sweep.neutral.clone() } else { splat(&initial) };
        let loops = loops.into_iter().map(|over| (over, over.var.extent)).collect_vec();
        let totals = self.sweep(&sweep, &self.blocked(fold, &loops, SUM_BLOCK), start);
        let width = fold.inputs.len();
        let finish = |(totals, initial, neutral): (&[_], &[_], &[_])| match own {
            Some(_) => {
                fold.combiner.emit(self.emitter, initial, &self.join_lanes(fold, totals, neutral))
            }
            None => totals.to_vec(),
        };
        izip!(totals.chunks(width), initial.chunks(width), sweep.neutral.chunks(width))
            .map(finish)
            .collect()
    }

    /// Takes the steps of `fold`, which has an identity, from the totals of each row. Each of the
    /// `loops` comes with the most values that it covers, and each step prefetches what the loads
    /// `ahead` would read.
    pub fn accumulate(
        &mut self,
        fold: &Fold,
        loops: &[(Loop<'e>, i64)],
        totals: Totals<'e>,
        ahead: &[Node],
    ) -> Totals<'e> {
        let identity = fold.combiner.identity(self.emitter, &[totals[0].ty()]);
        let identity = identity.expect("the fold has an identity")[0];
        let neutral = totals.iter().map(|total| identity.splat(total.lanes())).collect();
        let loops = self.blocked(fold, loops, PRODUCT_BLOCK);
        self.sweep(&OpenFold { fold, neutral, ahead }, &loops, totals)
    }

    fn blocked(&self, fold: &Fold, loops: &[(Loop<'e>, i64)], block: i64) -> Vec<Blocked<'e>> {
        match fold.combiner.rounds(&self.graph.types(&fold.initial)) {
            true => Blocked::nest(loops, block),
            false => loops.iter().map(|&(over, _)| Blocked::uncut(over)).collect(),
        }
    }

    fn sweep(
        &mut self,
        sweep: &OpenFold<'_, 'e>,
        loops: &[Blocked<'e>],
        totals: Totals<'e>,
    ) -> Totals<'e> {
        match loops.split_first() {
            // Such as the halves of a byte, which then are taken out by constant shifts.
            Some((&Blocked { over, .. }, [])) if self.is_pair(over) => {
                (0..2).fold(totals, |totals, half| {
                    self.bind(&[(over.var, self.number(half))], |this| {
                        this.sweep(sweep, &[], totals)
                    })
                })
            }
            Some((outer, inner)) => {
                self.sweep_blocks(sweep, (outer.over, &outer.lengths), inner, totals)
            }
            None => match self.scope().rows.filter(|(var, _)| sweep.fold.vars.contains(var)) {
                Some((_, rows)) => {
                    (0..rows).fold(totals, |totals, row| self.step(sweep, totals, row))
                }
                None => self.step(sweep, totals, 0),
            },
        }
    }

    fn is_pair(&self, over: Loop<'e>) -> bool {
        matches!((over.var.extent, over.span, over.role), (2, Span::Whole, Role::Plain))
            && !self.emitter.features().gpu
    }

    /// Takes the steps in each block of the first of `lengths` on their own, and then their total.
    fn sweep_blocks(
        &mut self,
        sweep: &OpenFold<'_, 'e>,
        (over, lengths): (Loop<'e>, &[i64]),
        inner: &[Blocked<'e>],
        totals: Totals<'e>,
    ) -> Totals<'e> {
        let Some((&length, shorter)) = lengths.split_first() else {
            return self.tiles(over, totals, &mut |this, totals| this.sweep(sweep, inner, totals));
        };
        self.blocks(over, length, totals, |this, block, totals| {
            let own = this.sweep_blocks(sweep, (block, shorter), inner, sweep.neutral.clone());
            this.combine(sweep.fold, &totals, &own)
        })
    }

    /// Takes the inputs of the rows from `first` on, one row for each of the `totals`.
    fn step(&mut self, sweep: &OpenFold<'_, 'e>, totals: Totals<'e>, first: usize) -> Totals<'e> {
        let OpenFold { fold, neutral, .. } = sweep;
        let (width, factors) = (fold.inputs.len(), self.graph.fused_factors(fold));
        // The last tile of the fold's own lanes may be narrower than the totals.
        let lanes = self.scope().lanes.filter(|(var, _)| fold.vars.contains(var));
        let fill = |input: Element<'e>, rest| match lanes {
            Some((_, count)) => padded(input.splat(count), rest),
            None => input,
        };
        sweep.ahead.iter().for_each(|&load| self.prefetch(load, 1));
        let mut next = Vec::new();
        for (row, totals, neutral) in izip!(first.., totals.chunks(width), neutral.chunks(width)) {
            let combined = if let Some(factors) = factors {
                let [a, b] = factors.map(|factor| self.value(factor, row));
                let count = lanes.map_or(totals[0].lanes(), |(_, count)| count);
                let total = totals[0].map_parts(|part| part.pick(0..count));
                vec![fill(element::multiply_add(a, b, total), totals[0])]
            } else if let Expr::Dot(types, words) = *self.graph.expr(fold.inputs[0]) {
                vec![self.dot(totals[0].part(), types, words, row).into()]
            } else {
                let inputs = izip!(self.values(&fold.inputs, row), neutral);
                let inputs = inputs.map(|(input, &rest)| fill(input, rest)).collect_vec();
                fold.combiner.emit(self.emitter, totals, &inputs)
            };
            next.extend(izip!(combined, totals).map(|(new, old)| new.splat(old.lanes())));
        }
        next
    }

    /// One step of a product of words. Those of 64 bits go by blocks, and a total is for two rows.
    fn dot(
        &mut self,
        total: Lanes<'e>,
        types: [ElementType; 2],
        words: [Node; 2],
        row: usize,
    ) -> Lanes<'e> {
        if self.graph.ty(words[0]) == ElementType::I32 {
            return total.dot(types, words.map(|word| self.value(word, row).part()));
        }
        let last = self.rows(self.graph.vars(words[0])) - 1;
        let rows = [2 * row, last.min(2 * row + 1)].map(|row| self.value(words[0], row).part());
        total.dot_blocks(types, rows, self.value(words[1], 0).part())
    }

    fn combine(&self, fold: &Fold, left: &[Element<'e>], right: &[Element<'e>]) -> Totals<'e> {
        let rows = izip!(left.chunks(fold.inputs.len()), right.chunks(fold.inputs.len()));
        rows.flat_map(|(left, right)| fold.combiner.emit(self.emitter, left, right)).collect()
    }

    /// Combines the lanes of one row's totals, by halves.
    pub fn join_lanes(
        &self,
        fold: &Fold,
        totals: &[Element<'e>],
        neutral: &[Element<'e>],
    ) -> Totals<'e> {
        let mut totals = totals.to_vec();
        while let lanes @ 2.. = totals[0].lanes() {
            let half = lanes.div_ceil(2);
            let pick = |total: &Element<'e>, range: std::ops::Range<usize>| {
                total.map_parts(|part| part.pick(range.clone()))
            };
            let low = totals.iter().map(|total| pick(total, 0..half)).collect_vec();
            let upper = |(total, rest)| padded(pick(total, half..lanes), pick(rest, 0..half));
            let high = izip!(&totals, neutral).map(upper).collect_vec();
            totals = self.join(fold, low, high);
        }
        totals
    }

    /// Combines the totals of two sets of steps, whichever came first.
    pub fn join(&self, fold: &Fold, mut left: Totals<'e>, mut right: Totals<'e>) -> Totals<'e> {
        // A selection may prefer its left operand, which must then be the earlier element.
        if let Some(member) = self.graph.position_member(fold) {
            let swap = right[member].part().lt(left[member].part());
            for (a, b) in izip!(&mut left, &mut right) {
                (*a, *b) = (Element::select(swap, *b, *a), Element::select(swap, *a, *b));
            }
        }
        fold.combiner.emit(self.emitter, &left, &right)
    }
}

/// The lanes of `front`, followed by the rest of `whole`.
fn padded<'e>(front: Element<'e>, whole: Element<'e>) -> Element<'e> {
    let count = front.lanes();
    if count == whole.lanes() {
        return front;
    }
    let picks =
        (0..whole.lanes()).map(|lane| if lane < count { lane } else { count + lane }).collect_vec();
    let join = |(front, whole): (Lanes<'e>, Lanes<'e>)| front.shuffle(whole, &picks);
    Element::from_parts(front.ty(), izip!(front.parts(), whole.parts()).map(join))
}
