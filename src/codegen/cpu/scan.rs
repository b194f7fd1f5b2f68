//! The kernel for inclusive prefixes along an axis.

use itertools::{Itertools, izip};

use super::evaluate::{Evaluator, Loop, Role};
use super::grid::{Grid, wanted_tasks};
use crate::codegen::element::Element;
use crate::codegen::graph::Nest;
use crate::codegen::index::Var;
use crate::codegen::scalarize::{SHORTEST_REORDERED_SCAN, Scan};

impl Scan {
    /// Emits the scan, and gives the number of tasks.
    pub fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        let (graph, machine) = (&evaluator.graph, evaluator.machine);
        let Nest { vars, roots } = &self.nest;
        let (outputs, inputs) = Self::split(graph, roots);
        let types = inputs.iter().map(|&input| graph.ty(input)).collect_vec();
        let width = machine.common_width(graph, &graph.reachable(roots));

        // Lanes go across neighbouring scans if there are such, and otherwise along the one.
        let across =
            vars.last().filter(|&&var| outputs[0].offset.weight(var) == 1 && machine.optimize);
        let identity = self.combiner.identity(evaluator.emitter, &types);
        let is_wide =
            across.is_none() && identity.is_some() && self.along.extent >= SHORTEST_REORDERED_SCAN;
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
                let lanes = if is_wide { width } else { evaluator.lane_count(vars) };
                let zero = |&ty| Element::constant(evaluator.emitter, ty, 0);
                let start = identity.clone().unwrap_or_else(|| types.iter().map(zero).collect());
                let start = start.into_iter().map(|total| total.splat(lanes)).collect();
                evaluator.tiles(along, start, &mut |evaluator, totals| {
                    let inputs = evaluator.values(&inputs, 0);
                    let (prefixes, totals) = match &identity {
                        Some(identity) if is_wide => {
                            self.step_along(evaluator, &totals, inputs, identity)
                        }
                        _ => self.step_across(evaluator, &totals, inputs, identity.is_some()),
                    };
                    izip!(&outputs, prefixes)
                        .for_each(|(output, prefix)| evaluator.store(output, &[prefix], 0));
                    totals
                });
            });
        });
        grid.count()
    }

    /// One step of the scan in each lane: the prefixes, which are also the next totals.
    fn step_across<'e>(
        &self,
        evaluator: &Evaluator<'e>,
        totals: &[Element<'e>],
        inputs: Vec<Element<'e>>,
        has_identity: bool,
    ) -> (Vec<Element<'e>>, Vec<Element<'e>>) {
        let prefixes = match has_identity {
            true => self.combiner.emit(evaluator.emitter, totals, &inputs),
            false => self.step(evaluator.binding(self.along).eq(0), totals, inputs),
        };
        let prefixes = izip!(prefixes, totals)
            .map(|(prefix, total)| prefix.splat(total.lanes()))
            .collect_vec();
        (prefixes.clone(), prefixes)
    }

    /// A vector of steps of one scan, by doubling: the prefixes, and the next totals.
    fn step_along<'e>(
        &self,
        evaluator: &Evaluator<'e>,
        totals: &[Element<'e>],
        inputs: Vec<Element<'e>>,
        identity: &[Element<'e>],
    ) -> (Vec<Element<'e>>, Vec<Element<'e>>) {
        let lanes = evaluator.lane_count(&[self.along]);
        let combine = |left: &[_], right: &[_]| self.combiner.emit(evaluator.emitter, left, right);
        let pick = |elements: &[Element<'e>], picks: &[usize]| {
            let one =
                |element: &Element<'e>| element.map_parts(|part| part.pick(picks.iter().copied()));
            elements.iter().map(one).collect_vec()
        };
        let mut sums = inputs.into_iter().map(|input| input.splat(lanes)).collect_vec();
        for distance in (0..lanes.next_power_of_two().ilog2()).map(|round| 1 << round) {
            let picks =
                (0..lanes).map(|lane| lane.checked_sub(distance).unwrap_or(lanes)).collect_vec();
            let shift = |(sum, neutral): (&Element<'e>, &Element<'e>)| {
                let parts = izip!(sum.parts(), neutral.parts())
                    .map(|(part, fill)| part.shuffle(fill, &picks));
                Element::from_parts(sum.ty(), parts)
            };
            sums = combine(&izip!(&sums, identity).map(shift).collect_vec(), &sums);
        }
        let prefixes = combine(&pick(totals, &(0..lanes).collect_vec()), &sums);
        // Taken from the sums and not the prefixes, this leaves one op between two iterations.
        (prefixes, combine(totals, &pick(&sums, &vec![lanes - 1; totals[0].lanes()])))
    }
}
