//! The kernel for inclusive prefixes along an axis.

use itertools::{Itertools, izip};

use super::evaluate::{Evaluator, Loop, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::evaluate::{Partial, TileScan, Walk};
use crate::codegen::graph::scalarize::Scan;
use crate::codegen::schedule::cpu::{Part, ScanNest, ScanPhase};
use crate::types::ElementType::I32;

pub fn emit(evaluator: &mut Evaluator, nest: &ScanNest) {
    let ScanNest { scan, part, .. } = nest;
    evaluator.each_task(&nest.tasks, &mut |evaluator, _, task| {
        evaluator.each(&task.loops(&nest.loops), &mut |evaluator| {
            let lanes = evaluator.lane_count(&scan.nest.vars);
            let mut walk = Walk {
                lanes,
                ..Walk::new(scan, &scan.nest.roots, Loop::whole(scan.along, nest.along))
            };
            let (mut before, mut totals) = (None, &[][..]);
            if let Some(Part { var, length, phase }) = part {
                let first = evaluator.binding(*var) * *length;
                walk.over.span = Span::Part(first, (first + *length).min(scan.along.extent));
                walk.length = *length;
                match phase {
                    ScanPhase::Reduce(slots) => (walk.stores_prefixes, totals) = (false, slots),
                    ScanPhase::Resume(loads) => {
                        before = Some(Partial {
                            total: evaluator.values(loads, 0),
                            is_empty: Some(first.eq(0)),
                        });
                    }
                }
            }
            let total = evaluator.scan(walk, before, &mut |evaluator, inputs| match nest.along {
                Role::Plain => TileScan::of_one_step(inputs),
                _ => scan.by_doubling(evaluator, inputs),
            });
            izip!(totals, total).for_each(|(slot, total)| evaluator.store(slot, &[total], 0));
        });
    });
}

impl Scan {
    /// Scans a vector of steps. In each round, a lane takes in the total of twice as many before it.
    fn by_doubling<'e>(&self, evaluator: &Evaluator<'e>, inputs: Vec<Element<'e>>) -> TileScan<'e> {
        let (emitter, lanes) = (evaluator.emitter, evaluator.lane_count(&[self.along]));
        let types = inputs.iter().map(|input| input.ty()).collect_vec();
        let identity = self.combiner.identity(emitter, &types);
        let mut sums = inputs.into_iter().map(|input| input.splat(lanes)).collect_vec();
        for distance in (0..lanes.next_power_of_two().ilog2()).map(|round| 1 << round) {
            let picks =
                (0..lanes).map(|lane| lane.checked_sub(distance).unwrap_or(lanes)).collect_vec();
            let shift = |(sum, fill): (&Element<'e>, &Element<'e>)| {
                let parts =
                    izip!(sum.parts(), fill.parts()).map(|(part, fill)| part.shuffle(fill, &picks));
                Element::from_parts(sum.ty(), parts)
            };
            let earlier = izip!(&sums, identity.as_ref().unwrap_or(&sums)).map(shift).collect_vec();
            let mut longer = self.combiner.emit(emitter, &earlier, &sums);
            if identity.is_none() {
                let is_done = emitter.iota(I32, lanes).lt(distance as i64);
                izip!(&mut longer, sums)
                    .for_each(|(new, old)| *new = Element::select(is_done, old, *new));
            }
            sums = longer;
        }
        let last = |sum: &Element<'e>| sum.map_parts(|part| part.extract(lanes - 1));
        TileScan { total: Some(sums.iter().map(last).collect()), prefixes: sums }
    }
}
