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
pub struct Partial<'e> {
    pub total: Elements<'e>,
    /// Whether there are none, where the total has no identity to say so.
    pub is_empty: Option<Lanes<'e>>,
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

/// The steps of a scan that one thread, or one team of threads, takes.
#[derive(Clone, Copy)]
pub struct Walk<'a, 'e> {
    pub scan: &'a Scan,
    pub stores: &'a [Node],
    pub over: Loop<'e>,
    /// The most values that the loop covers.
    pub length: i64,
    /// There is a scan in each of so many lanes.
    pub lanes: usize,
    /// False if only the total is wanted.
    pub stores_prefixes: bool,
}

impl<'a, 'e> Walk<'a, 'e> {
    pub fn new(scan: &'a Scan, stores: &'a [Node], over: Loop<'e>) -> Self {
        Self { scan, stores, over, length: over.var.extent, lanes: 1, stores_prefixes: true }
    }
}

type ScanTile<'a, 'e, M> = &'a mut dyn FnMut(&mut Evaluator<'e, M>, Elements<'e>) -> TileScan<'e>;

struct Walker<'a, 'b, 'e, M> {
    walk: Walk<'a, 'e>,
    /// What a total starts as. It means nothing unless the combiner has an identity.
    start: Elements<'e>,
    has_identity: bool,
    scan_tile: ScanTile<'b, 'e, M>,
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Takes a `walk` from the total `before`, if any, and gives the total of its own steps.
    /// `scan_tile` scans each tile on its own.
    pub fn scan(
        &mut self,
        walk: Walk<'_, 'e>,
        mut before: Option<Partial<'e>>,
        scan_tile: ScanTile<'_, 'e, M>,
    ) -> Elements<'e> {
        let (combiner, types) = (&walk.scan.combiner, self.graph.types(walk.stores));
        let identity = combiner.identity(self.emitter, &types);
        if let Some((before, identity)) = before.as_mut().zip(identity.as_ref())
            && let Some(is_empty) = before.is_empty.take()
        {
            izip!(&mut before.total, identity)
                .for_each(|(it, &none)| *it = Element::select(is_empty, none, *it));
        }
        let has_identity = identity.is_some();
        let zeros = || types.iter().map(|&ty| Element::constant(self.emitter, ty, 0)).collect();
        let start = identity.unwrap_or_else(zeros).iter().map(|it| it.splat(walk.lanes)).collect();
        let blocked = match combiner.rounds(&types) {
            true => Blocked::nest(&[(walk.over, walk.length)], SUM_BLOCK).remove(0),
            false => Blocked::uncut(walk.over),
        };
        let mut walker = Walker { walk, start, has_identity, scan_tile };
        self.walk(&mut walker, (walk.over, &blocked.lengths), before.as_ref())
    }

    /// Scans a block, in smaller ones of these `lengths`, and gives its own total.
    fn walk(
        &mut self,
        walker: &mut Walker<'_, '_, 'e, M>,
        (over, lengths): (Loop<'e>, &[i64]),
        before: Option<&Partial<'e>>,
    ) -> Elements<'e> {
        let Walker { walk, has_identity, .. } = *walker;
        let combiner = &walk.scan.combiner;
        let (first, start) = (self.limits(over).0, walker.start.clone());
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
                let own = this.walk(walker, (block, shorter), all.as_ref().or(Some(&so_far)));
                carry(so_far.then(combiner, &own))
            });
        }
        self.tiles(over, start, &mut |this, total| {
            let so_far = so_far(total, this.binding(over.var));
            let (outputs, inputs) = Scan::split(&this.graph, walk.stores);
            let inputs = this.values(&inputs, 0);
            let tile = (walker.scan_tile)(this, inputs);
            let in_block = so_far.then(combiner, &tile.prefixes);
            if walk.stores_prefixes {
                let prefixes =
                    before.map_or_else(|| in_block.clone(), |it| it.then(combiner, &in_block));
                this.guarded(&outputs[0].guard, 0, |this| {
                    for (output, prefix, &ty) in izip!(&outputs, prefixes, &walk.scan.types) {
                        this.store(
                            output,
                            &[element::apply(Elementwise::Convert, &[prefix], ty)],
                            0,
                        );
                    }
                });
            }
            carry(tile.total.map_or(in_block, |total| so_far.then(combiner, &total)))
        })
    }
}
