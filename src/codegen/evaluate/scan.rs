//! The walk along a scan's axis, for every target.
//!
//! As in a fold, a total that is rounded starts afresh in each block. A prefix is then the total of
//! all that lies before its block, combined with its prefix within the block.

use itertools::{Itertools, izip};

use super::blocks::{Blocked, SUM_BLOCK};
use super::{Evaluator, Loop, Processor};
use crate::codegen::element::{self, Element};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::scalarize::Scan;
use crate::codegen::graph::{Combiner, Node};
use crate::ir::ops::Elementwise;

type Elements<'e> = Vec<Element<'e>>;

/// The scan of one tile on its own.
pub struct TileScan<'e> {
    pub prefixes: Elements<'e>,
    /// None for a tile of one step, whose prefixes are its total.
    pub total: Option<Elements<'e>>,
}

impl<'e> TileScan<'e> {
    pub fn of_one_step(inputs: Elements<'e>) -> Self {
        Self { prefixes: inputs, total: None }
    }
}

/// The total of some consecutive steps.
#[derive(Clone)]
struct Partial<'e> {
    total: Elements<'e>,
    /// Whether there are none, where the total has no identity to say so.
    is_empty: Option<Lanes<'e>>,
}

impl<'e> Partial<'e> {
    /// The total of these steps and those that follow.
    fn then(&self, combiner: &Combiner, next: &[Element<'e>]) -> Elements<'e> {
        let combined = combiner.emit(next[0].parts()[0].emitter(), &self.total, next);
        let Some(is_empty) = self.is_empty else { return combined };
        izip!(next, combined).map(|(&next, both)| Element::select(is_empty, next, both)).collect()
    }

    fn followed_by(&self, combiner: &Combiner, next: &Self) -> Self {
        let combined = self.then(combiner, &next.total);
        let Some(adds_nothing) = next.is_empty else {
            return Self { total: combined, is_empty: None };
        };
        let total = izip!(&self.total, combined)
            .map(|(&own, both)| Element::select(adds_nothing, own, both))
            .collect();
        Self { total, is_empty: self.is_empty.map(|is_empty| is_empty & adds_nothing) }
    }
}

struct Walk<'a, 'e, M> {
    scan: &'a Scan,
    stores: &'a [Node],
    /// What a total starts as. It means nothing unless the combiner has an identity.
    start: Elements<'e>,
    has_identity: bool,
    scan_tile: &'a mut dyn FnMut(&mut Evaluator<'e, M>, Elements<'e>) -> TileScan<'e>,
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Does the `stores` of `scan` for each tile of a loop, which `scan_tile` scans on its own.
    /// There is a scan in each of so many `lanes`, and it goes on from the total `before`, if any.
    pub fn scan(
        &mut self,
        (scan, stores): (&Scan, &[Node]),
        (over, lanes): (Loop<'e>, usize),
        before: Option<Elements<'e>>,
        scan_tile: &mut dyn FnMut(&mut Self, Elements<'e>) -> TileScan<'e>,
    ) {
        let types = self.graph.types(stores);
        let identity = scan.combiner.identity(self.emitter, &types);
        let has_identity = identity.is_some();
        let zeros = || types.iter().map(|&ty| Element::constant(self.emitter, ty, 0)).collect();
        let start = identity.unwrap_or_else(zeros).iter().map(|it| it.splat(lanes)).collect();
        let blocked = match scan.combiner.rounds(&types) {
            true => Blocked::nest(&[(over, over.var.extent)], SUM_BLOCK).remove(0),
            false => Blocked::uncut(over),
        };
        let before = before.map(|total| Partial { total, is_empty: None });
        let mut walk = Walk { scan, stores, start, has_identity, scan_tile };
        self.walk(&mut walk, (over, &blocked.lengths), before.as_ref());
    }

    /// Scans a block, in smaller ones of these `lengths`, and gives its own total.
    fn walk(
        &mut self,
        walk: &mut Walk<'_, 'e, M>,
        (over, lengths): (Loop<'e>, &[i64]),
        before: Option<&Partial<'e>>,
    ) -> Elements<'e> {
        let (combiner, has_identity) = (&walk.scan.combiner, walk.has_identity);
        let (first, start) = (self.limits(over).0, walk.start.clone());
        let lanes = start[0].lanes();
        let so_far = |total, at: Lanes<'e>| Partial {
            total,
            is_empty: (!has_identity).then(|| at.eq(first)),
        };
        let carry = |total: Elements<'e>| total.iter().map(|it| it.splat(lanes)).collect_vec();

        if let Some((&length, shorter)) = lengths.split_first() {
            return self.blocks(over, length, start, |this, block, total| {
                let so_far = so_far(total, this.limits(block).0);
                let all = before.map(|before| before.followed_by(combiner, &so_far));
                let own = this.walk(walk, (block, shorter), all.as_ref().or(Some(&so_far)));
                carry(so_far.then(combiner, &own))
            });
        }
        self.tiles(over, start, &mut |this, total| {
            let so_far = so_far(total, this.binding(over.var));
            let (outputs, inputs) = Scan::split(&this.graph, walk.stores);
            let inputs = this.values(&inputs, 0);
            let tile = (walk.scan_tile)(this, inputs);
            let in_block = so_far.then(combiner, &tile.prefixes);
            let prefixes =
                before.map_or_else(|| in_block.clone(), |it| it.then(combiner, &in_block));
            this.guarded(&outputs[0].guard, 0, |this| {
                for (output, prefix, &ty) in izip!(&outputs, prefixes, &walk.scan.types) {
                    this.store(output, &[element::apply(Elementwise::Convert, &[prefix], ty)], 0);
                }
            });
            carry(tile.total.map_or(in_block, |total| so_far.then(combiner, &total)))
        })
    }
}
