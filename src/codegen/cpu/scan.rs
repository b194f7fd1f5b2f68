//! The kernel for inclusive prefixes along an axis.

use itertools::{Itertools, izip};

use super::evaluate::{Evaluator, Loop, Role};
use super::grid::{Grid, wanted_tasks};
use crate::codegen::element::Element;
use crate::codegen::evaluate::TileScan;
use crate::codegen::graph::Nest;
use crate::codegen::graph::index::Var;
use crate::codegen::graph::scalarize::{SHORTEST_REORDERED_SCAN, Scan};
use crate::types::ElementType::I32;

impl Scan {
    /// Emits the scan, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let (graph, machine) = (&evaluator.graph, evaluator.machine);
        let Nest { vars, roots } = &self.nest;
        let (outputs, _) = Self::split(graph, roots);
        let width = machine.common_width(graph, &graph.reachable(roots));

        // Lanes go across neighbouring scans if there are such, and otherwise along the one.
        let across =
            vars.last().filter(|&&var| outputs[0].offset.weight(var) == 1 && machine.optimize);
        let is_wide = across.is_none() && self.along.extent >= SHORTEST_REORDERED_SCAN;
        let along = Loop::whole(self.along, if is_wide { Role::Lanes(width) } else { Role::Plain });
        let role =
            |var: Var| if across == Some(&var) { Role::Lanes(4 * width) } else { Role::Plain };

        let work =
            graph.work(&Nest { vars: [&vars[..], &[self.along]].concat(), roots: roots.clone() });
        let wanted = if machine.optimize { wanted_tasks(work.saturating_mul(3)) } else { 1 };
        let grid = Grid::of(vars.iter().map(|&var| (var, role(var).step())), wanted);
        grid.each(evaluator, evaluator.tasks(), &mut |evaluator, _, block| {
            let loops = vars.iter().map(|&var| block.over(var, role(var))).collect_vec();
            evaluator.each(&loops, &mut |evaluator| {
                let lanes = evaluator.lane_count(vars);
                evaluator.scan((self, roots), (along, lanes), None, &mut |evaluator, inputs| {
                    match is_wide {
                        true => self.by_doubling(evaluator, inputs),
                        false => TileScan::of_one_step(inputs),
                    }
                });
            });
        });
        grid.count()
    }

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
