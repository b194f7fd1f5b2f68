//! Reductions. Their order depends on the shapes and the target, never on the threads.
//!
//! A fold that differs from lane to lane keeps a vector of totals, and takes its steps in order.
//! One that does not may use the lanes for its own steps, and joins them at the end.

use itertools::{Itertools, izip};

use super::{Evaluator, Loop, Processor, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::{Fold, Node};

/// The most terms that a floating-point total takes before it is added to a higher one. This keeps
/// the error of a long sum near that of pairwise summation.
const SUM_BLOCK: i64 = 256;

/// The running totals of a fold: each member for the first row, then for the second, and so on.
type Totals<'e> = Vec<Element<'e>>;

/// A fold that is being emitted.
struct Sweep<'a, 'e> {
    fold: &'a Fold,
    /// Totals that change nothing, to fill spare lanes and to start a block with.
    neutral: Totals<'e>,
    in_blocks: bool,
    /// Loads whose addresses are prefetched at each step.
    ahead: &'a [Node],
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// The members of the fold at `node`, for each row.
    pub(super) fn fold(&mut self, node: Node, fold: &Fold) -> Vec<Vec<Element<'e>>> {
        let vars = self.graph.vars(node).to_vec();
        let (rows, outer_lanes) = (self.rows(&vars), self.lanes(&vars));
        let own = if outer_lanes.is_none() {
            self.machine.lanes_for(&self.graph, fold, rows)
        } else {
            None
        };
        let lanes = outer_lanes.or(own).map_or(1, |(_, count)| count);

        let plain = fold.vars.iter().filter(|&&var| own.is_none_or(|(own, _)| own != var));
        let mut loops = plain.map(|&var| Loop::whole(var, Role::Plain)).collect_vec();
        loops.extend(own.map(|(var, count)| Loop::whole(var, Role::Lanes(count))));

        let initial = (0..rows).flat_map(|row| self.values(&fold.initial, row)).collect_vec();
        let types = initial.iter().map(|element| element.ty()).collect_vec();
        let identity = fold.combiner.identity(self.emitter, &types[..fold.inputs.len()]);
        let spread =
            |totals: &[Element<'e>]| totals.iter().map(|total| total.splat(lanes)).collect_vec();
        let steps = fold.length() / own.map_or(1, |(_, count)| count as i64);
        let is_inexact = fold.combiner.is_sum() && types.iter().any(|ty| ty.real().is_float());
        let ahead = match (self.scope().rows.filter(|(var, _)| vars.contains(var)), own) {
            (Some(rows), Some(own)) => self.machine.ahead_of(&mut self.graph, fold, rows, own),
            _ => Vec::new(),
        };
        let sweep = Sweep {
            fold,
            ahead: &ahead,
            in_blocks: is_inexact && identity.is_some() && steps > SUM_BLOCK,
            neutral: spread(&identity.map_or_else(|| initial.clone(), |one| one.repeat(rows))),
        };

        let start = if own.is_some() { sweep.neutral.clone() } else { spread(&initial) };
        let totals = self.sweep(&sweep, &loops, start);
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

    /// Takes the steps of `fold` over `loops` in order, from the totals of each row. Each step
    /// prefetches what the loads `ahead` would read.
    pub fn accumulate(
        &mut self,
        fold: &Fold,
        loops: &[Loop<'e>],
        totals: Totals<'e>,
        ahead: &[Node],
    ) -> Totals<'e> {
        self.sweep(&Sweep { fold, neutral: totals.clone(), in_blocks: false, ahead }, loops, totals)
    }

    fn sweep(
        &mut self,
        sweep: &Sweep<'_, 'e>,
        loops: &[Loop<'e>],
        totals: Totals<'e>,
    ) -> Totals<'e> {
        let Some((&outer, inner)) = loops.split_first() else { return self.step(sweep, totals) };
        let trips = outer.var.extent / outer.role.step();
        let levels = if sweep.in_blocks { (trips - 1).max(1).ilog(SUM_BLOCK) } else { 0 };
        self.sweep_blocks(sweep, (outer, inner), levels, totals)
    }

    /// Cuts the loop `outer` into blocks, `levels` deep, each of which is summed on its own.
    fn sweep_blocks(
        &mut self,
        sweep: &Sweep<'_, 'e>,
        (outer, inner): (Loop<'e>, &[Loop<'e>]),
        levels: u32,
        totals: Totals<'e>,
    ) -> Totals<'e> {
        if levels == 0 {
            return self.tiles(outer, totals, &mut |this, totals| {
                if !sweep.in_blocks || inner.is_empty() {
                    return this.sweep(sweep, inner, totals);
                }
                let block = this.sweep(sweep, inner, sweep.neutral.clone());
                this.combine(sweep.fold, &totals, &block)
            });
        }
        let ((start, end), length) =
            (self.limits(outer), outer.role.step() * SUM_BLOCK.pow(levels));
        self.repeat((start, end, length), totals, |this, first, totals| {
            let part = Loop { span: Span::Part(first, (first + length).min(end)), ..outer };
            let block = this.sweep_blocks(sweep, (part, inner), levels - 1, sweep.neutral.clone());
            this.combine(sweep.fold, &totals, &block)
        })
    }

    fn step(&mut self, sweep: &Sweep<'_, 'e>, totals: Totals<'e>) -> Totals<'e> {
        let Sweep { fold, neutral, .. } = sweep;
        let width = fold.inputs.len();
        // The last tile of the fold's own lanes may be narrower than the totals.
        let lanes = self.scope().lanes.filter(|(var, _)| fold.vars.contains(var));
        sweep.ahead.iter().for_each(|&load| self.prefetch(load));
        let mut next = Vec::new();
        for (row, (totals, neutral)) in
            izip!(totals.chunks(width), neutral.chunks(width)).enumerate()
        {
            let mut inputs = self.values(&fold.inputs, row);
            if let Some((_, count)) = lanes {
                inputs = izip!(inputs, neutral)
                    .map(|(input, &rest)| padded(input.splat(count), rest))
                    .collect();
            }
            let combined = fold.combiner.emit(self.emitter, totals, &inputs);
            next.extend(izip!(combined, totals).map(|(new, old)| new.splat(old.lanes())));
        }
        next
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
